"""Which driver a cluster gets, and that its objects fit together."""

import pytest

from kubesynth import InputError
from kubesynth.catalog.hcloud import RELEASES
from kubesynth.config.project import load_project
from kubesynth.hcloud.options import HcloudCsiOptions
from tests.support import manifests, problems
from tests.support.hcloud_samples import (
    EVERY_OPTION,
    MINORS,
    container,
    controller_pod,
    csi_objects,
    csi_project,
    node_pod,
    of_kind,
    variables,
)

DRIVER_OF = {
    "1.15": "1.1.5",
    **dict.fromkeys(["1.16", "1.17", "1.18", "1.19"], "1.5.3"),
    **dict.fromkeys(["1.20", "1.21", "1.22"], "1.6.0"),
    "1.23": "2.2.0",
    "1.24": "v2.4.0",
    "1.25": "v2.6.0",
    "1.26": "v2.7.1",
    "1.27": "v2.9.0",
    "1.28": "v2.10.1",
    "1.29": "v2.13.0",
    "1.30": "v2.17.0",
    "1.31": "v2.18.3",
    "1.32": "v2.20.2",
    **dict.fromkeys(["1.33", "1.34", "1.35", "1.36"], "v2.22.1"),
}


def flag(item, name, default=None):
    values = [arg.split("=", 1)[1] for arg in item.get("args", []) if arg.startswith(f"--{name}=")]
    return values[0] if values else default


def check_pod(pod, secret):
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    driver = container(pod)
    socket = variables(pod)["CSI_ENDPOINT"].removeprefix("unix://")
    folder, _, file = socket.rpartition("/")
    mounted, socket_volumes = set(), set()
    for item in pod["containers"]:
        mounts = {mount["mountPath"].rstrip("/"): mount["name"] for mount in item["volumeMounts"]}
        mounted |= set(mounts.values())
        socket_volumes.add(mounts[folder])
        if item is not driver:
            assert flag(item, "csi-address", "/run/csi/socket") == socket
        if registered := flag(item, "kubelet-registration-path"):
            assert registered == volumes[mounts[folder]]["hostPath"]["path"] + file
    assert mounted == set(volumes)
    assert len(socket_volumes) == 1
    if "livenessProbe" in driver:
        assert driver["livenessProbe"]["httpGet"]["port"] in {p["name"] for p in driver["ports"]}
        assert container(pod, "liveness-probe")
    if token := variables(pod).get("HCLOUD_TOKEN"):
        assert token == {"secretKeyRef": secret}


def check_references(objects, secret):
    names = {(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in objects}
    assert len(names) == len(objects)
    workloads = of_kind(objects, "Deployment", "StatefulSet", "DaemonSet")

    def selected(labels):
        (found,) = (
            workload
            for workload in workloads
            if labels.items() <= workload["spec"]["template"]["metadata"]["labels"].items()
        )
        return found

    for workload in workloads:
        pod = workload["spec"]["template"]["spec"]
        check_pod(pod, secret)
        assert selected(workload["spec"]["selector"]["matchLabels"]) is workload
        if account := pod.get("serviceAccountName"):
            assert ("ServiceAccount", workload["metadata"]["namespace"], account) in names
    assert "HCLOUD_TOKEN" in variables(controller_pod(objects))
    for binding in of_kind(objects, "ClusterRoleBinding", "RoleBinding"):
        role, (subject,) = binding["roleRef"], binding["subjects"]
        assert (role["kind"], binding["metadata"].get("namespace"), role["name"]) in names
        assert (subject["kind"], subject["namespace"], subject["name"]) in names
        assert subject["name"] == controller_pod(objects)["serviceAccountName"]
    for service in of_kind(objects, "Service"):
        workload = selected(service["spec"]["selector"])
        assert service["metadata"]["name"] == f"{workload['metadata']['name']}-metrics"
        pod = workload["spec"]["template"]["spec"]
        ports = {port["name"]: port["containerPort"] for port in container(pod)["ports"]}
        (port,) = service["spec"]["ports"]
        number = ports[port["targetPort"]] if "targetPort" in port else port["port"]
        assert number == ports["metrics"]
        assert variables(pod)["METRICS_ENDPOINT"].endswith(f":{number}")
    (driver,) = of_kind(objects, "CSIDriver")
    assert {c["provisioner"] for c in of_kind(objects, "StorageClass")} == {
        driver["metadata"]["name"]
    }


@pytest.mark.parametrize("version", MINORS)
def test_each_minor_gets_one_driver_in_both_pods_and_every_reference_resolves(version):
    objects = csi_objects(version)

    tags = {container(pod(objects))["image"].split(":")[1] for pod in (controller_pod, node_pod)}
    assert tags == {DRIVER_OF[version]}
    split = DRIVER_OF[version].removeprefix("v").startswith("2.")
    check_references(objects, {"name": "hcloud" if split else "hcloud-csi", "key": "token"})
    assert ("HCLOUD_TOKEN" in variables(node_pod(objects))) != split
    assert ("serviceAccountName" in node_pod(objects)) != split
    # Before 2.5.0 there was no chart, whose labels dashboards select by.
    (plugin,) = of_kind(objects, "DaemonSet")
    labels = plugin["spec"]["template"]["metadata"]["labels"]
    assert ("app.kubernetes.io/name" in labels) == (version >= "1.25")
    assert ("securityContext" in container(controller_pod(objects))) != split
    (driver,) = of_kind(objects, "CSIDriver")
    assert driver["apiVersion"].endswith("v1beta1") == (version in ("1.15", "1.16", "1.17"))


def test_references_resolve_with_every_option():
    check_references(csi_objects(**EVERY_OPTION), {"name": "hetzner", "key": "api-token"})


@pytest.mark.parametrize(
    ("version", "start"),
    [
        ("1.22", {}),
        ("1.23", {"command": ["/bin/hcloud-csi-driver-node"]}),
        ("1.29", {"command": ["/bin/hcloud-csi-driver-node"]}),
        ("1.30", {"args": ["-node"]}),
    ],
)
def test_the_driver_starts_as_its_image_expects(version, start):
    driver = container(node_pod(csi_objects(version)))
    assert {key: driver[key] for key in ("command", "args") if key in driver} == start


@pytest.mark.parametrize(
    ("pasted", "driver"),
    [
        ("1.30", "2.17.0"),
        ("v1.30.4", "2.17.0"),
        ("1.30.4+k3s1", "2.17.0"),
        (1.23, "2.2.0"),
    ],
)
@pytest.mark.parametrize("name", ["kubernetes_version", "kube_version"])
def test_versions_are_taken_as_pasted(name, pasted, driver):
    assert HcloudCsiOptions(**{name: pasted}).release.version == driver


@pytest.mark.parametrize(
    ("version", "complaint"), [("1.9", "use 1.15 or newer"), (1.20, 'in quotes, as in "1.20"')]
)
def test_versions_are_not_decimal_numbers(version, complaint):
    (problem,) = problems(csi_project(version))
    assert complaint in problem


@pytest.mark.parametrize("key", ["kubernetes_version", "kube_version"])
def test_a_bare_1_30_in_a_file_means_1_30(key, tmp_path):
    config = tmp_path / "kubesynth.yaml"
    config.write_text(f"clusters:\n  edge:\n    hcloud_csi:\n      {key}: 1.30\n")

    objects = manifests(load_project(config), "edge", "hcloud-csi")

    assert container(node_pod(objects))["image"].endswith(":v2.17.0")


def test_a_newer_cluster_gets_the_newest_driver_and_a_warning(capsys):
    image = container(node_pod(csi_objects("1.99")))["image"]

    assert image.endswith(f":v{RELEASES[-1].version}")
    assert "1.99 is newer than" in capsys.readouterr().err


@pytest.mark.parametrize("driver", [None, "2.22.1", "1.5.3"])
def test_the_version_is_required(driver):
    (problem,) = problems(csi_project(None, driver_version=driver))
    assert "kubernetes_version: is required" in problem


def test_a_pinned_driver_uses_only_fields_that_the_cluster_knows(capsys):
    objects = csi_objects("1.24", driver_version="v2.22.1")

    assert container(node_pod(objects))["image"].endswith(":v2.22.1")
    assert "seLinuxMount" not in of_kind(objects, "CSIDriver")[0]["spec"]
    assert capsys.readouterr().err == ""


def test_a_driver_whose_api_is_gone_is_refused():
    (problem,) = problems(csi_project("1.22", driver_version="1.5.3"))
    assert "that Kubernetes 1.22 doesn't serve; set driver_version to 1.6.0" in problem


@pytest.mark.parametrize("name", ["kubernetes_version", "kube_version"])
@pytest.mark.parametrize("version", ["1.15", "1.18", "1.22"])
def test_a_1x_driver_needs_the_line_that_the_error_gives(version, name, tmp_path):
    config = tmp_path / "kubesynth.yaml"
    text = f"clusters:\n  edge:\n    hcloud_csi:\n      {name}: {version}\n"
    config.write_text(text)
    with pytest.raises(InputError, match="no volume mounts") as refused:
        load_project(config)

    config.write_text(f"{text}      {str(refused.value).split('`')[1]}\n")

    objects = manifests(load_project(config), "edge", "hcloud-csi")
    assert container(node_pod(objects))["image"].endswith(f":{DRIVER_OF[version]}")


def test_a_tag_cannot_bring_in_a_1x_driver():
    (problem,) = problems(csi_project(image_tag="1.6.0"))
    assert "set driver_version to 1.6.0" in problem


@pytest.mark.parametrize("release", ["2.0.0", "v2.0.1"])
def test_the_releases_with_a_wrong_topology_are_refused(release):
    (problem,) = problems(csi_project(driver_version=release))
    assert "wrong topology that can't be changed afterwards; use 2.1.0" in problem


def test_the_catalog_is_in_order():
    versions = [[*map(int, release.version.split("."))] for release in RELEASES]
    minors = [release.last_minor for release in RELEASES if release.last_minor]
    assert versions == sorted(versions)
    assert minors == sorted(set(minors))
