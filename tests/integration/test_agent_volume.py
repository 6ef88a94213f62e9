"""The agent with its state on a volume, on a real control plane: Helm's waits, both ways."""

import cdktf
import pytest
from cdktf_cdktf_provider_helm.provider import HelmProvider, HelmProviderKubernetes

from kubesynth import Env0Agent, Project
from tests.rig.helm import STATE_CLAIM, ChartRepository, finish_a_deployment, releases
from tests.rig.terraform import refused
from tests.rig.web import serving
from tests.support import stack_json

NAMESPACE = "/api/v1/namespaces/env0-agent"


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(controllers=True, ready_pods=True)


@pytest.fixture(scope="module")
def stage(cluster, new_terraform):
    """`stage(options, **overrides)` gives the one Terraform. The overrides are the release's."""
    terraform, charts = new_terraform(env={"TF_VAR_token": "a-token"}), ChartRepository()

    def stage(options=None, **overrides):
        project = Project()
        stack = cdktf.TerraformStack(project.terraform, "agent")
        kubeconfig = HelmProviderKubernetes(config_path=str(cluster.kubeconfig))
        HelmProvider(stack, "helm", kubernetes=kubeconfig)
        usual = {"hosted_state": False, "agent_token_variable": "token"}
        agent = Env0Agent(stack, "agent", **usual | (options or {}))
        for name, value in overrides.items():
            agent.release.add_override(name, value)
        output = stack_json(project, "agent")
        output["terraform"]["required_providers"]["helm"]["source"] = "hashicorp/helm"
        return charts.stage(terraform, output, url)

    with serving(charts) as url:
        yield stage


def test_an_install_still_waits_for_the_agents_pods(cluster, stage):
    cluster.may_start = lambda pod: False
    failed = stage(timeout=3, namespace="no-nodes").apply(check=False)
    assert failed.returncode and "deadline exceeded" in " ".join(failed.stderr.split())
    assert not refused(stage().destroy(check=False))


def test_the_guard_refuses_what_loses_the_volume(cluster, stage):
    cluster.may_start = lambda pod: True
    stage().apply()
    assert refused(stage().destroy(check=False)) == {"agent_volume", "state_key"}
    assert refused(stage({"hosted_state": True}).apply(check=False)) == {
        "agent_volume",
        "state_key",
    }
    assert refused(stage({"agent_namespace": "other"}).apply(check=False)) == {"agent_volume"}
    assert refused(stage(name="other").apply(check=False)) == {"agent_volume"}


def test_one_destroy_does_after_a_deployment_has_run(cluster, stage):
    cluster.may_start = lambda pod: True
    stage(timeout=60).apply()
    finish_a_deployment(cluster)
    stage({"deletion_protection": False}, timeout=60).destroy()
    assert releases(cluster) == {}
    # Still held, so an uninstall that waited for it would have failed.
    claim = cluster.request("GET", f"{NAMESPACE}/persistentvolumeclaims/{STATE_CLAIM}").json()
    assert "deletionTimestamp" in claim["metadata"]
