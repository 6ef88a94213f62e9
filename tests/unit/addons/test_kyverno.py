"""Kyverno's release, and the cluster and order of its stack and of delivered charts."""

import json

import pytest

from kubesynth import (
    AwsAgentStack,
    GcpNfsStack,
    HcloudCsi,
    InputError,
    Kyverno,
    KyvernoWaitFor,
    Project,
    load_project,
)
from kubesynth.config.load import load_config
from kubesynth.output.files import ordered_stacks
from tests.support import problems, stack_json
from tests.support.aws_stacks import ACCOUNT, comes_after, resource

SMALL = {"create_efs_storage": False, "install_agent": False}
FLEET = f"""
    kubernetes_version: "1.35"
    backend: {{bucket: states, region: eu-west-1}}
    wait_for: {{deliver: terraform}}
clusters:
    prod:
        aws_agent:
            assume_role_arn: {ACCOUNT}:role/deployer
            node_groups: {{system: {{min_capacity: 2, taints: [{{key: a, effect: NoSchedule}}]}}}}
            placement: {{controllers: system}}
        kyverno: {{helm_values: {{features: {{}}}}}}
        wait_for:
        hcloud_csi: {{deliver: terraform, kubeconfig_path: ~/.kube/config}}
    edge:
        kyverno: {{kubeconfig_context: edge}}
        wait_for:
    native:
        kyverno:
        wait_for: {{engine: native, kubernetes_version: "1.36"}}
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Each stack's JSON, with the stacks that it depends on under "after"."""
    file = tmp_path_factory.mktemp("fleet") / "kubesynth.yaml"
    file.write_text(f"defaults:{FLEET}")
    return rendered(load_project(file))


def rendered(project):
    output = project.render()
    return {
        stack.name: json.loads(output[f"cdktf.out/stacks/{stack.name}/cdk.tf.json"].text)
        | {"after": sorted(stack.depends_on)}
        for stack in ordered_stacks(output)
    }


def cluster_of(stack):
    """The stack whose state gives the host, or else the kubeconfig's context."""
    providers = stack["provider"]
    found = (
        providers["helm"][0]["kubernetes"] if "helm" in providers else providers["kubernetes"][0]
    )
    if "host" in found:
        assert "config_path" not in found
        return found["host"].split("cross-stack-reference-input-")[1].split(".")[0]
    return f"context {found['config_context']}"


@pytest.mark.parametrize(
    ("name", "cluster", "after"),
    [
        ("prod-kyverno", "prod", ["prod"]),
        ("prod-wait-for", "prod", ["prod", "prod-kyverno"]),
        ("prod-hcloud-csi", "context prod", []),
        ("native-kyverno", "context native", []),
        ("edge-kyverno", "context edge", []),
        ("edge-wait-for", "context edge", ["edge-kyverno"]),
        ("native-wait-for", "context native", []),
    ],
)
def test_each_stack_has_its_cluster_and_its_turn(fleet, name, cluster, after):
    assert (cluster_of(fleet[name]), fleet[name]["after"]) == (cluster, after)


@pytest.mark.parametrize("name", ["prod-kyverno", "prod-wait-for"])
def test_a_stack_beside_the_agent_acts_as_its_role(fleet, name):
    stack, role = fleet[name], f"{ACCOUNT}:role/deployer"
    [agents_state] = stack["data"]["terraform_remote_state"].values()
    for place in (stack["provider"], stack["terraform"]["backend"], agents_state):
        assert role in json.dumps(place)


def test_kyverno_runs_with_the_controllers(fleet):
    ours, users = map(json.loads, resource(fleet["prod-kyverno"], "helm_release.kyverno")["values"])
    assert list(ours["global"]["nodeSelector"].values()) == ["system"]
    assert ours["global"]["tolerations"][0]["key"] == "a"
    assert users == {"features": {}}


def test_helm_waits_for_an_install_and_not_for_an_uninstall(fleet):
    release = resource(fleet["edge-kyverno"], "helm_release.kyverno")
    assert (release["atomic"], release["wait"]) == (True, False)


def test_an_app_finds_its_neighbours_by_name():
    project = Project()
    HcloudCsi(project.cluster("other"), "csi", kubernetes_version="1.35", deliver="terraform")
    AwsAgentStack(project.terraform, "agent", cluster_name="prod", **SMALL)
    Kyverno(project.cluster("prod"), "policies")
    KyvernoWaitFor(project.cluster("prod"), "by-name", deliver="terraform")
    KyvernoWaitFor(project.cluster("agent"), "by-id", deliver="terraform")
    KyvernoWaitFor(project.cluster("prod"), "named", deliver="terraform", kubeconfig_context="a")
    stacks = rendered(project)
    assert {name: cluster_of(stacks[name]) for name in stacks.keys() - {"agent"}} == {
        **dict.fromkeys(["prod-by-name", "prod-policies", "agent-by-id"], "agent"),
        "other-csi": "context other",
        "prod-named": "context a",
    }
    assert stacks["prod-by-name"]["after"] == ["agent", "prod-policies"]
    assert stacks["agent-by-id"]["after"] == ["agent", "prod-policies"]
    assert rendered(project) == stacks


def test_a_stack_is_refused_if_what_it_follows_is_constructed_later():
    project = Project()
    cluster, delivered = project.cluster("prod"), {"deliver": "terraform"}
    KyvernoWaitFor(cluster, "early", **delivered)
    HcloudCsi(cluster, "named", kubernetes_version="1.35", **delivered, kubeconfig_context="a")
    KyvernoWaitFor(cluster, "manifests")
    AwsAgentStack(project.terraform, "prod", cluster_name="prod", **SMALL)
    Kyverno(cluster, "kyverno")
    said = "is constructed later, and this follows it; construct"
    assert problems(project) == [
        f"prod.early.agent: {said} prod first",
        f"prod.early.kyverno: {said} prod/kyverno first",
    ]


def test_manifests_are_checked_against_neighbours_that_come_later():
    project = Project()
    KyvernoWaitFor(project.cluster("a"), "cel")
    KyvernoWaitFor(project.cluster("a"), "native", engine="native")
    AwsAgentStack(project.terraform, "a", cluster_name="a", kubernetes_version="1.31", **SMALL)
    Kyverno(project.cluster("a"), "kyverno")
    cel, native = problems(project)
    assert cel.startswith("a.cel.engine: needs Kyverno 1.17 or later")
    assert native.startswith("a.native.engine: 'native' needs Kubernetes 1.36 or later on EKS")


def test_a_chart_must_choose_between_two_agents_of_its_clusters_name():
    project = Project()
    for id in ("blue", "green"):
        agent = AwsAgentStack(project.terraform, id, cluster_name="prod", **SMALL)
    KyvernoWaitFor(project.cluster("prod"), "manifests")
    KyvernoWaitFor(project.cluster("prod"), "chosen", deliver="terraform", agent=agent)
    KyvernoWaitFor(project.cluster("prod"), "unsure", deliver="terraform")
    [error] = problems(project)
    assert error.startswith("prod.unsure.agent: is unset, and blue and green each fit")


def test_a_chart_does_not_repeat_the_error_of_its_agent():
    class Unfinished(AwsAgentStack):
        def _add_eks(self):
            raise InputError("has no cluster")

    project = Project()
    Unfinished(project.terraform, "prod", cluster_name="prod", **SMALL)
    KyvernoWaitFor(project.cluster("prod"), "wait-for", deliver="terraform")
    assert problems(project) == ["prod: has no cluster"]


def test_kyverno_in_the_agents_stack_is_an_add_on():
    project = Project()
    agent = AwsAgentStack(project.terraform, "prod", cluster_name="prod", **SMALL)
    kyverno = Kyverno(agent, "kyverno")
    KyvernoWaitFor(project.cluster("prod"), "wait-for", deliver="terraform")
    stacks = rendered(project)
    assert "aws_eks_addon.eks_coredns" in comes_after(stacks["prod"], "helm_release.kyverno")
    assert stacks["prod-wait-for"]["after"] == ["prod"]
    KyvernoWaitFor(agent, "too-early", deliver="terraform", kyverno=kyverno)
    Kyverno(agent, "elsewhere", kubeconfig_context="a")
    Kyverno(project.terraform, "by-name", agent="prod")
    early, elsewhere, by_name = problems(project)
    assert "can't plan a policy before its CRD exists" in early
    assert "kubeconfig_context: belongs to the stack" in elsewhere
    assert "agent: is a str" in by_name


def test_a_policy_names_the_cluster_of_a_kyverno_in_any_other_stack(capsys):
    project = Project()
    gke = GcpNfsStack(project.terraform, "gke", cluster_name="a", cluster_location="us-east1")
    options = {"deliver": "terraform", "kyverno": Kyverno(gke, "kyverno")}
    KyvernoWaitFor(project.cluster("x"), "named", **options, kubeconfig_context="gke")
    stack = rendered(project)["x-named"]
    assert (cluster_of(stack), stack["after"]) == ("context gke", ["gke"])
    assert capsys.readouterr().err == ""
    KyvernoWaitFor(project.cluster("x"), "adrift", **options)
    [error] = problems(project)
    assert error.startswith(
        "x.adrift.kubeconfig_context: is unset, and Kyverno is in the stack gke"
    )


def test_an_app_is_told_when_kyverno_may_miss_the_agent(capsys):
    project = Project()
    Kyverno(project.cluster("adrift"), "kyverno")
    Kyverno(project.cluster("prod"), "kyverno")
    AwsAgentStack(project.terraform, "prod", cluster_name="prod", **SMALL)
    [error] = problems(project)
    assert error.startswith("prod.kyverno.agent: is constructed later")
    assert (
        "adrift.kyverno.agent: is unset, so Kyverno goes to the context" in capsys.readouterr().err
    )


def test_an_app_gets_the_release_of_its_agents_version():
    project = Project()
    AwsAgentStack(project.terraform, "a", cluster_name="a", kubernetes_version="1.31", **SMALL)
    Kyverno(project.cluster("a"), "kyverno")
    assert resource(stack_json(project, "a-kyverno"), "helm_release.kyverno")["version"] == "3.6.4"
    KyvernoWaitFor(project.cluster("a"), "wait-for", deliver="terraform")
    [error] = problems(project)
    assert error.startswith("a.wait-for.engine: needs Kyverno 1.17 or later")


@pytest.mark.parametrize(
    ("cluster", "said"),
    [
        ("kubernetes_version: 1.33, kyverno: , wait_for: ", None),
        ("kubernetes_version: 1.31, kyverno: , wait_for: {engine: cluster-policy}", None),
        ("kubernetes_version: 1.31, kyverno: , wait_for: ", "error: needs Kyverno 1.17"),
        ("kubernetes_version: 1.32, kyverno: , wait_for: ", "warning: admits a pod with no waits"),
        ("kyverno: {chart_version: 3.6.4}, wait_for: ", "error: chart_version gives Kyverno 1.16"),
        ("kyverno: {chart_version: 3.10.0}, wait_for: {engine: cluster-policy}", "warning: no Clu"),
        ("kubernetes_version: 1.36, kyverno: ", "warning: tested on Kubernetes 1.33 to 1.35"),
        ("kubernetes_version: 1.28, kyverno: ", "error: too old for Kyverno"),
        ("kyverno: {chart_version: v1.19.0}", "warning: not Kyverno's own"),
        ("kyverno: {namespace: kube-system}", "error: refused by Kyverno's chart"),
        ("kyverno: {helm_values: {webhooksCleanup: {enabled: no}}}", "warning: webhooks behind"),
        ("kyverno: {helm_values: {webhooksCleanup: {enabled: null}}}", "warning: webhooks behind"),
        ("kyverno: , wait_for: {deliver: terraform, kubeconfig_context: a}", "warning: two clus"),
        (
            "kyverno: , aws_agent: {helm_releases: "
            "{k: {chart: 'oci://a/kyverno', version: 3.9.0, namespace: k}}}",
            "error: helm_releases.k is Kyverno too",
        ),
    ],
)
def test_a_file_is_checked(tmp_path, capsys, cluster, said):
    file = tmp_path / "kubesynth.yaml"
    file.write_text(f"clusters: {{prod: {{{cluster}}}}}")
    try:
        load_config(file)
        lines = capsys.readouterr().err.splitlines()
    except InputError as error:
        lines = [f"error: {problem}" for problem in error.problems]
    severity, _, words = (said or "").partition(" ")
    assert [line.startswith(severity) and words in line for line in lines] == [True] * bool(said)
