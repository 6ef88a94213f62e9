"""A printed kubectl command never goes to whichever context is current."""

import pytest

from kubesynth import AwsAgentStack, HcloudCsi
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.findings import with_context
from kubesynth.changes.risk import Risk
from tests.support.diff_outputs import Verdict, aws, cached, chart, hetzner, stack

DELETE = "kubectl delete jobs --all"


@cached
def beside_an_agent(project):
    AwsAgentStack(project.terraform, "prod", cluster_name="acme-prod")
    HcloudCsi(project.cluster("prod"), "csi", kubernetes_version="1.34", deliver="terraform")


def aimed(output, place, step=DELETE):
    [step] = with_context(Risk("", "", [step], place=place), Comparison(output, output)).steps
    return step.removeprefix(DELETE).strip()


def test_manifests_go_to_the_context_of_their_folders_name():
    old, new = (hetzner(storage_classes=[{"name": "a", "fs_type": fs}]) for fs in ("ext4", "xfs"))
    [risk] = Verdict(old, new).risks
    assert risk.steps == ("kubectl delete storageclass a --context edge  # Then apply.",)


def test_a_command_in_advice_names_it_too():
    [warning] = Verdict(chart({"kind": "Service", "metadata": {"name": "a"}}), {}).warnings
    assert "`kubectl delete -f cdk8s.out/edge --context edge`" in warning


def test_leaving_karpenter_deletes_only_that_clusters_pools():
    assert "kubectl delete nodepools --all --context prod\n" in (
        Verdict(aws(autoscaling="karpenter"), aws()).text
    )


def test_a_stack_beside_an_agent_goes_to_the_agents_cluster():
    assert aimed(beside_an_agent(), "prod-csi") == "--context acme-prod"


@pytest.mark.parametrize(
    ("provider", "flags"),
    [
        ({"config_path": "~/.kube/config", "config_context": "a b"}, "--context 'a b'"),
        ({"config_path": "~/k3s", "config_context": "a"}, "--context a --kubeconfig ~/k3s"),
        (
            {"config_path": "k3s", "config_context": "a"},
            "--context a --kubeconfig cdktf.out/stacks/prod/k3s",
        ),
        ({"config_path": "~/.kube/config"}, "--context CONTEXT"),
        ({"config_context": "${var.context}"}, "--context CONTEXT"),
        ([{"config_context": "a"}, {"alias": "b", "config_context": "b"}], "--context CONTEXT"),
    ],
)
def test_a_stack_goes_where_its_provider_does_or_asks(provider, flags):
    assert aimed(stack(provider={"kubernetes": provider}), "prod") == flags


@pytest.mark.parametrize("step", ["kubectl --context a get pods", "kubectl exec a -- b", "helm ls"])
def test_an_add_ons_own_step_is_not_broken(step):
    assert aimed(stack(), "prod", step) == step
