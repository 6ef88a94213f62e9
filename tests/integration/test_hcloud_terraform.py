"""The Terraform form of the Hetzner CSI driver, on real API servers."""

import base64
import json
from pathlib import Path

import pytest

from kubesynth import HcloudCsi, Kyverno, Project
from tests.rig.api_proxy import ApiProxy
from tests.rig.service_monitors import install_service_monitors
from tests.rig.terraform import changes
from tests.support import stack_json
from tests.support.hcloud_samples import EVERY_OPTION, TOKEN, csi_objects, csi_project, of_kind

ENCODED_TOKEN = base64.b64encode(TOKEN.encode()).decode()
# With no controller manager a namespace never finishes terminating.
OPTIONS = {**EVERY_OPTION, "create_namespace": False}


def stack(cluster, **options):
    project = csi_project(
        cluster.version,
        deliver="terraform",
        kubeconfig_path=str(cluster.kubeconfig),
        kubeconfig_context="test",
        **options,
    )
    return stack_json(project, "edge-hcloud-csi")


def on_objects(cluster, verb, objects, *flags):
    items = "\n".join(map(json.dumps, objects))
    return cluster.kubectl(verb, "--filename=-", *flags, input=items).stdout


@pytest.fixture
def cluster(cluster):
    """Each test finds it without a driver."""
    yield cluster
    on_objects(cluster, "delete", csi_objects(cluster.version), "--ignore-not-found")
    cluster.kubectl("delete", "secrets,storageclasses", "--all", "--all-namespaces")


def stored(cluster, objects):
    """What the server holds of the objects, less what it makes up anew each time."""
    found = json.loads(on_objects(cluster, "get", objects, "--output=json"))["items"]
    for item in found:
        for key in ("uid", "resourceVersion", "creationTimestamp", "managedFields"):
            item["metadata"].pop(key, None)
        for key in ("clusterIP", "clusterIPs"):
            item.get("spec", {}).pop(key, None)
    return found


@pytest.mark.parametrize(
    ("version", "program", "providers", "options"),
    [
        ("1.34", "terraform", "bindings", OPTIONS),
        ("1.34", "tofu", "newest", {}),
        ("1.17", "terraform", "bindings", {}),
    ],
    ids=["every-option", "tofu-newest-provider", "old-cluster"],
)
def test_it_gives_what_the_manifests_give(
    version, program, providers, options, cluster, start_cluster, new_terraform
):
    if version != cluster.version:
        cluster = start_cluster(version)
    if options:
        cluster.create_namespace("storage")
        install_service_monitors(cluster)
    objects = csi_objects(version, **options)
    on_objects(cluster, "create", objects)
    from_manifests = stored(cluster, objects)
    on_objects(cluster, "delete", objects)
    terraform = new_terraform(program, providers, env={"TF_VAR_hcloud_token": f"{TOKEN}\n"})
    terraform.write(stack(cluster, **options)).init()

    applied = terraform.apply()

    assert "Warning" not in applied.stdout
    assert stored(cluster, objects) == from_manifests
    assert terraform.output() == {"hcloud_csi_driver_name": "csi.hetzner.cloud"}
    (secret,) = cluster.get("secrets", "--all-namespaces")["items"]
    assert list(secret["data"].values()) == [ENCODED_TOKEN]
    assert changes(terraform.plan()) == {}

    destroyed = terraform.destroy()

    assert on_objects(cluster, "get", [*objects, secret], "--ignore-not-found") == ""
    for shown in (applied.stdout, destroyed.stdout):
        assert "(sensitive value)" in shown
        assert TOKEN not in shown
        assert ENCODED_TOKEN not in shown


def test_an_upgrade_with_changed_options_applies_in_place(cluster, new_terraform):
    terraform = new_terraform(env={"TF_VAR_hcloud_token": "two words"})
    # Between these releases the containers change places, and a command gives way to arguments.
    before = {
        "driver_version": "2.4.0",
        "node": {"resources": {"requests": {"cpu": 0.5}}},
        "storage_classes": [{"name": "disk"}],
    }
    after = {
        "controller": {"resources": {"requests": {"cpu": 0.25}}},
        "storage_classes": [{"name": "disk", "reclaim_policy": "Retain"}],
    }

    refused = terraform.write(stack(cluster, **before)).init().apply(check=False)
    assert "has white space" in refused.stderr
    assert "two words" not in refused.stdout + refused.stderr
    terraform.env["TF_VAR_hcloud_token"] = TOKEN
    terraform.apply()

    terraform.env["TF_VAR_hcloud_token"] = TOKEN[::-1]
    planned = changes(terraform.write(stack(cluster, **after)).plan())
    shown = terraform.run("show", "plan").stdout
    terraform.apply("plan")

    assert planned.pop("kubernetes_storage_class_v1.hcloud-csi_disk") == "replace"
    assert set(planned.values()) == {"update"}
    assert "kubernetes_secret_v1.hcloud-csi_hcloud" in planned
    assert TOKEN not in shown
    assert TOKEN[::-1] not in shown
    assert cluster.get("storageclass", "disk")["reclaimPolicy"] == "Retain"
    for wanted in of_kind(csi_objects(cluster.version, **after), "Deployment", "DaemonSet"):
        fresh = on_objects(cluster, "replace", [wanted], "--dry-run=server", "--output=json")
        live = cluster.get(wanted["kind"], wanted["metadata"]["name"], "-n", "kube-system")
        assert live["spec"] == json.loads(fresh)["spec"]


def test_no_stack_goes_to_the_current_context(cluster, new_terraform, tmp_path):
    project = Project()
    options = {"kubernetes_version": "1.34", "deliver": "terraform"}
    HcloudCsi(project.cluster("prod"), "csi", **options)
    Kyverno(project.cluster("prod"), "kyverno")
    # Each file has a name that is special to Terraform.
    several, single = (tmp_path / f'{name} "${{a}}\\' for name in ("several", "single"))
    HcloudCsi(project.cluster("prod"), "several", kubeconfig_path=str(several), **options)
    HcloudCsi(project.cluster("prod"), "single", kubeconfig_path=str(single), **options)

    with ApiProxy(cluster) as dev:
        config = json.loads(cluster.kubeconfig.read_text())
        single.write_text(json.dumps(config))
        [other] = json.loads(dev.kubeconfig_for("admin").read_text())["clusters"]
        config["clusters"].append(other | {"name": "dev"})
        config["contexts"] = [
            {"name": name, "context": {"cluster": server, "user": "admin"}}
            for name, server in (("dev", "dev"), ("prod", "test"))
        ]
        several.write_text(json.dumps(config | {"current-context": "dev"}))
        for name in ("kyverno", "several", "single", "csi"):
            terraform = new_terraform(env={"TF_VAR_hcloud_token": TOKEN})
            usual = Path(terraform.env["HOME"], ".kube", "config")
            usual.parent.mkdir(parents=True)
            usual.write_text(several.read_text())
            stack = stack_json(project, f"prod-{name}")
            if name == "kyverno":  # Any chart shows where Helm goes.
                (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: a, version: 1.0.0}")
                stack["resource"] = {"helm_release": {"a": {"name": "a", "chart": str(tmp_path)}}}
            terraform.write(stack).init()

            terraform.plan() if name in ("several", "single") else terraform.apply()

            assert dev.calls == []
    secrets = cluster.get("secrets", "--all-namespaces")["items"]
    assert {secret["metadata"]["name"] for secret in secrets} == {
        "hcloud",
        "sh.helm.release.v1.a.v1",
    }
