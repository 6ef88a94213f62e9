"""The rest of the commands that diff prints. These need only an API server, or a tiny stack."""

import json
import re
import shlex

import pytest
import yaml
from werkzeug import Request, Response

from kubesynth.changes.documents import parse_output
from kubesynth.changes.plan import Plan
from tests.rig.terraform import changes
from tests.rig.tools import run
from tests.rig.web import serving
from tests.support.crds import crd, install_crd
from tests.support.diff_outputs import Verdict, aws, document, gke, hetzner, stack


@pytest.fixture
def kubectl(cluster):
    """Runs a printed command, in which the cluster's context is `prod`."""
    cluster.kubectl("config", "rename-context", "test", "prod")
    yield lambda command: cluster.kubectl(*shlex.split(command)[1:]).stdout
    cluster.kubectl("config", "rename-context", "prod", "test")


def only(rule, old, new):
    [risk] = (risk for risk in Verdict(old, new).risks if risk.rule == rule)
    return risk


def quoted(risk):
    [command] = re.findall("`(kubectl .*?)`", risk.advice)
    return command


def test_calicos_crds_are_taken_over_from_helm(cluster, kubectl):
    installed = crd("operator.tigera.io/v1", "Installation")
    flags = "--server-side", "--field-manager=helm", "--filename=-"
    cluster.kubectl("apply", *flags, input=json.dumps(installed))
    # As the real one, it is too large for the annotation that a plain `kubectl apply` writes.
    schema = {"type": "object", "description": "x" * 300_000}
    newer = crd("operator.tigera.io/v1", "Installation", schema=schema)

    @Request.application
    def github(request):
        assert request.path == "/projectcalico/calico/v3.31.6/manifests/operator-crds.yaml"
        return Response(json.dumps(newer))

    old, new = (aws(enable_calico=True, calico_chart_version=v) for v in ("v3.30.4", "v3.31.6"))
    [step] = only("chart-upgrade", old, new).steps
    with serving(github) as url:
        command, swapped = re.subn("https://raw.githubusercontent.com", url, step)
        assert swapped
        kubectl(command)

    found = cluster.get("crd", installed["metadata"]["name"])
    assert found["spec"]["versions"] == newer["spec"]["versions"]


def test_only_our_pools_nodes_are_retired_and_nothing_waits(cluster, kubectl):
    install_crd(cluster, crd("karpenter.sh/v1", "NodeClaim"))
    for pool in ("deployment", "mine"):
        # Karpenter keeps a claim for as long as its node has a deployment.
        metadata = {"labels": {"karpenter.sh/nodepool": pool}, "finalizers": ["karpenter.sh/a"]}
        claim = {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim"}
        cluster.apply(claim | {"metadata": {"name": pool, **metadata}})
    old = aws(autoscaling="karpenter")
    larger = aws(autoscaling="karpenter", karpenter={"node_disk_size": 100})

    kubectl(quoted(only("chart-value", old, larger)))

    claims = [claim["metadata"] for claim in cluster.get("nodeclaims")["items"]]
    assert [claim["name"] for claim in claims if "deletionTimestamp" in claim] == ["deployment"]
    steps = [step for risk in Verdict(old, aws(autoscaling="none")).risks for step in risk.steps]
    assert "mine" in kubectl(steps[-1])


def test_what_leaves_the_manifests_is_deleted(cluster, kubectl, tmp_path):
    def names():
        found = cluster.get("services,daemonsets,storageclasses", "--all-namespaces")["items"]
        return {item["metadata"]["name"] for item in found} - {"kubernetes"}

    plain = {"storage_classes": [{"name": "fast"}]}
    old, new = hetzner(cluster="prod", **plain), hetzner(cluster="prod", metrics=False, **plain)
    [(path, file)] = old.items()
    (tmp_path / path).parent.mkdir(parents=True)
    cluster.kubectl("apply", "--filename=-", input=file.text)
    assert "fast" in kubectl(quoted(only("new-default-class", old, hetzner(cluster="prod"))))

    for step in only("left-in-cluster", old, new).steps:
        kubectl(step)
    assert names() == {"fast", "hcloud-csi-node"}

    (tmp_path / path).write_text(new[path].text)
    kubectl(quoted(only("removed-manifests", new, {})).replace("-f ", f"-f {tmp_path}/"))
    assert names() == set()


def test_the_addons_log_groups_are_imported(cloud):
    addon = {"amazon-cloudwatch-observability": {}}
    new = aws(addons=addon)
    whole = document(new)
    groups = whole["resource"]["aws_cloudwatch_log_group"]
    groups = {name: body for name, body in groups.items() if "insights" in body["name"]}
    before = document(new)
    for name, body in groups.items():
        del before["resource"]["aws_cloudwatch_log_group"][name]
        cloud.client("logs").create_log_group(logGroupName=body["name"])
    providers = {"aws": whole["terraform"]["required_providers"]["aws"]}
    terraform = cloud.terraform(
        {
            "terraform": {"required_providers": providers},
            "provider": {"aws": whole["provider"]["aws"]},
            "resource": {"aws_cloudwatch_log_group": groups},
        }
    )

    steps = only("shorter-retention", stack(**before), new).steps
    run(["sh", "-ec", "\n".join(steps)], env=terraform.env, cwd=terraform.folder)

    terraform.apply()
    found = cloud.client("logs").describe_log_groups()["logGroups"]
    assert [group["retentionInDays"] for group in found] == [365] * 4


def strings(**resources):
    """A stack of a type that has no record, with its `moved` and `removed` blocks."""
    extra = {k if "." in k else f"random_string.{k}": body for k, body in resources.items()}
    whole = document(gke(extra_resources=extra))
    return stack(
        terraform={"required_providers": {"random": {"source": "hashicorp/random"}}},
        resource={"random_string": whole["resource"]["random_string"]},
        **{section: whole[section] for section in ("moved", "removed") if section in whole},
    )


def test_the_advised_blocks_keep_what_is_renamed_or_removed(new_terraform):
    old, renamed = strings(a={"length": 4}, gone={"length": 5}), {"b": {"length": 4}}
    terraform = new_terraform().write(document(old)).init()
    terraform.apply()
    advised = {}
    for risk in Verdict(old, strings(**renamed)).risks:
        advised |= yaml.safe_load("\n".join(risk.steps))["extra_resources"]

    plan = terraform.write(document(strings(**renamed, **advised))).plan()

    actions = {found["address"]: found["change"]["actions"] for found in plan["resource_changes"]}
    assert actions == {"random_string.b": ["no-op"], "random_string.gone": ["forget"]}


def test_a_plans_commands_keep_an_instance_and_what_is_tainted(new_terraform):
    def keyed(*keys):
        return {"length": 4, "for_each": dict.fromkeys(keys, "")}

    terraform = new_terraform().write(document(strings(a=keyed("x y", "z"), b={"length": 4})))
    terraform.init().apply()
    terraform.run("taint", "random_string.b")
    new = strings(a=keyed("z"), b={"length": 4}, c={"length": 4})
    plan = Plan("prod", parse_output(new).stacks["prod"], terraform.write(document(new)).plan())

    steps = [step for risk in plan.judge()[1] for step in risk.steps]
    run(["sh", "-ec", "\n".join(steps)], env=terraform.env, cwd=terraform.folder)

    assert changes(terraform.plan()) == {"random_string.c": "create"}
