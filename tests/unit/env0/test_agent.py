import json

import pytest

from kubesynth import Env0Agent, GcpNfsStack, Project
from kubesynth.core.options import check_options
from kubesynth.env0.options import Env0AgentOptions
from kubesynth.terraform.blocks import GUARD
from tests.support import stack_json
from tests.support.aws_stacks import resource, resources


def agent_on_gke(**options):
    project = Project()
    gke = GcpNfsStack(project.terraform, "gke", cluster_name="a", cluster_location="us-east1")
    Env0Agent(gke, "agent", depends_on=[gke.release], **options)
    return stack_json(project, "gke")


def test_the_agent_brings_its_own_providers():
    stack = agent_on_gke(hosted_state=False, project_ids=["b-1", "a-2"])
    assert stack["terraform"]["required_providers"]["env0"]["source"] == "env0/env0"
    assert resource(stack, "env0_agent_pool.agent") == {"name": "gke"}
    release = resource(stack, "helm_release.agent")
    assert (release["version"], release["namespace"]) == ("v5.5.6", "env0-agent")
    assert release["depends_on"] == ["helm_release.nfs"]
    assert [secret["name"] for secret in release["set_sensitive"]] == ["agentAccessToken"]
    # Named for the project, so that reordering the list moves nothing.
    assert resource(stack, "env0_agent_project_assignment.agent_a-2") == {
        "agent_id": "${env0_agent_pool.agent.id}",
        "project_id": "a-2",
        "depends_on": ["helm_release.agent"],
    }


def test_existing_secrets_come_as_sensitive_variables():
    stack = agent_on_gke(
        agent_token_variable="token",
        state_key_variable="key",
        agent_secret_variables={"a.b": "shared", "c": "shared"},
    )
    assert set(resources(stack)) == {"helm_release.agent", "helm_release.nfs", GUARD}
    assert {name: v["sensitive"] for name, v in stack["variable"].items()} == dict.fromkeys(
        ["token", "key", "shared"], True
    )
    secrets = resource(stack, "helm_release.agent")["set_sensitive"]
    assert {secret["name"]: secret["value"].partition(",")[0] for secret in secrets} == {
        "agentAccessToken": "${replace(var.token",
        "env0StateEncryptionKey": "${replace(var.key",
        "a.b": "${replace(var.shared",
        "c": "${replace(var.shared",
    }
    assert "length(var.key) > 0" in json.dumps(stack["variable"]["key"]["validation"])


def test_a_secret_of_the_agents_is_made_from_sensitive_variables():
    stack = agent_on_gke(agent_secrets={"registry": {"password": "login"}})
    [secret] = resources(stack, "kubernetes_secret_v1").values()
    assert (secret["metadata"]["name"], stack["variable"]["login"]["sensitive"]) == (
        "registry",
        True,
    )
    assert "var.login" in json.dumps(secret)


def test_text_is_escaped_for_terraform():
    stack = agent_on_gke(agent_pool_name="${a}", service_account_annotations={"a.b/C": "%{x}"})
    assert resource(stack, "env0_agent_pool.agent")["name"] == "$${a}"
    account = resource(stack, "kubernetes_service_account_v1.agent")
    assert account["metadata"]["annotations"] == {"a.b/C": "%%{x}"}


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ({"agent_helm_values": {"agentAccessToken": "s3cr3t"}}, "agentAccessToken"),
        ({"agent_helm_values": {"env0StateEncryptionKey": ""}}, "env0StateEncryptionKey"),
        ({"agent_secret_variables": {"env0StateEncryptionKey": "key"}}, "env0StateEncryptionKey"),
        ({"agent_token_variable": "Bearer.s3cr3t"}, "agent_token_variable"),
        ({"agent_token_variable": "count"}, "agent_token_variable"),
        ({"agent_token_variable": "token", "project_ids": ["a"]}, "project_ids"),
        ({"state_key_variable": "key", "hosted_state": False}, "state_key_variable"),
        ({"agent_helm_values": {"limits": {"cpu": 2}}}, "cpu"),
        ({"agent_helm_values": {"podAdditionalEnvVars": {"DEBUG": True}}}, "DEBUG"),
        ({"project_ids": ["a", "a"]}, "project_ids"),
        ({"agent_namespace": "Agents"}, "agent_namespace"),
    ],
)
def test_refused_without_showing_a_secret(options, place):
    checked, [problem] = check_options(Env0AgentOptions, options)
    assert checked is None
    assert problem.path[-1] == place
    assert "s3cr3t" not in str(problem)
