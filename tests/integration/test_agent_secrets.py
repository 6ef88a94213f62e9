"""The agent's token and Secrets: real Terraform, Helm and API server, and a stand-in env zero."""

import base64
import json

import cdktf
import pytest
from cdktf_cdktf_provider_helm.provider import HelmProvider, HelmProviderKubernetes
from cdktf_cdktf_provider_kubernetes.provider import KubernetesProvider

from kubesynth import Env0Agent, Project
from tests.rig.helm import ChartRepository, releases
from tests.rig.terraform import PROGRAMS, refused
from tests.rig.web import serving
from tests.support.egress import CA, PROXY

NAMESPACE = "/api/v1/namespaces/other"
SECRET, RELEASE = "env0_agent_secret.agent", "helm_release.agent"
STATE_KEY = "random_password.agent_state_key"
PASSWORD = 'hunter2 "${x}" \\ ,\n'
VARIABLES = {
    "TF_VAR_token": "a-token",
    "TF_VAR_login": "me:hunter2%40",
    "TF_VAR_password": PASSWORD,
    "TF_VAR_registry": '{"auths": {}}',
}
ELSEWHERE = {"agent_token_variable": "token", "agent_namespace": "other"}
WITH_SECRETS = ELSEWHERE | {
    "agent_secrets": {"db": {"password": "password"}, "pull": {".dockerconfigjson": "registry"}},
    "agent_helm_values": {"initContainer": [{"args": ["{a,\\ ${b} ${secret_variable:password}"]}]},
    "egress": {"proxy": PROXY, "proxy_login_variable": "login", "private_ca": CA},
}


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(controllers=True, ready_pods=True)


def write_stack(terraform, cluster, second=None, **options):
    """Writes the stack's whole folder, and returns the stack."""
    project = Project()
    stack, kubeconfig = cdktf.TerraformStack(project.terraform, "agent"), str(cluster.kubeconfig)
    HelmProvider(stack, "helm", kubernetes=HelmProviderKubernetes(config_path=kubeconfig))
    KubernetesProvider(stack, "kubernetes", config_path=kubeconfig)
    Env0Agent(stack, "agent", **options)
    if second:
        Env0Agent(stack, "second", **second)
    for path, file in project.render().items():
        if (inside := path.removeprefix("cdktf.out/stacks/agent/")) != path:
            (terraform.folder / inside).parent.mkdir(parents=True, exist_ok=True)
            (terraform.folder / inside).write_text(file.text)
    written = json.loads((terraform.folder / "cdk.tf.json").read_text())
    for name in ("helm", "kubernetes"):
        written["terraform"]["required_providers"][name]["source"] = f"hashicorp/{name}"
    return written


def test_secrets_come_first_change_quietly_and_leave_the_namespace(cluster, new_terraform):
    terraform, charts = new_terraform(env=VARIABLES), ChartRepository()

    def secret(name):
        return cluster.request("GET", f"{NAMESPACE}/secrets/{name}").json()

    def text(name, key):
        return base64.b64decode(secret(name)["data"][key]).decode()

    def values():
        return releases(cluster)["env0-agent"].values

    with serving(charts) as url:
        charts.stage(terraform, write_stack(terraform, cluster, **WITH_SECRETS), url)
        printed = terraform.apply().stdout
        assert printed.index("kubernetes_secret_v1.agent_db: Creation complete") < printed.index(
            "helm_release.agent: Creating"
        )
        assert text("db", "password") == PASSWORD
        assert text("env0-agent-private-ca", "private-ca-1.crt") == CA
        assert secret("pull")["type"] == "kubernetes.io/dockerconfigjson"
        assert values()["httpsProxy"] == "http://me:hunter2%40@proxy.example.com:3128"

        assert values()["initContainer"] == [{"args": ["{a,\\ ${b} " + PASSWORD]}]

        before = values()["agentAdditionalAnnotations"]
        terraform.env["TF_VAR_password"] = "hunter2 again"
        printed += terraform.apply().stdout
        assert text("db", "password") == "hunter2 again"
        assert values()["agentAdditionalAnnotations"] != before

        charts.stage(terraform, write_stack(terraform, cluster, **ELSEWHERE), url)
        printed += terraform.apply().stdout
    assert secret("db")["code"] == 404
    assert cluster.request("GET", NAMESPACE).json()["status"]["phase"] == "Active"
    assert "httpsProxy" not in values()
    assert "hunter2" not in printed
    cluster.request("DELETE", f"{NAMESPACE}/secrets", labelSelector="owner=helm").raise_for_status()


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_guard_keeps_each_agents_key_whatever_its_source(cluster, new_terraform, program):
    terraform, charts = new_terraform(program, env=VARIABLES), ChartRepository()
    first = {"agent_token_variable": "token", "agent_namespace": program}
    second = {"agent_token_variable": "login", "agent_namespace": f"{program}-second"}

    def stage(second=second, **options):
        return charts.stage(
            terraform, write_stack(terraform, cluster, second, **first | options), url
        )

    def plan(key="b3RoZXI=", **options):
        terraform.env["TF_VAR_key"] = key
        result = stage(**options).run("plan", check=False)
        assert own_key not in result.stdout + result.stderr
        return refused(result)

    with serving(charts) as url:
        stage().apply()
        state = json.loads(terraform.run("show", "-json").stdout)["values"]["root_module"]
        values = {found["address"]: found["values"] for found in state["resources"]}
        own_key = base64.b64encode(values[STATE_KEY]["result"].encode()).decode()

        assert refused(terraform.run("plan", f"-replace={STATE_KEY}", check=False)) == {"state_key"}
        assert plan(state_key_variable="key") == {"state_key"}
        assert plan(own_key, state_key_variable="key", agent_namespace="moved") == set()
        # One part's option lifts only that part's share of the guard.
        assert plan(
            state_key_variable="key",
            deletion_protection=False,
            second=second | {"hosted_state": False},
        ) == {"state_key of second", "agent_volume of second"}
        stage(second | {"deletion_protection": False}, deletion_protection=False).destroy()
    assert releases(cluster) == {}


def steps_of(result):
    """What Terraform started and finished, in order."""
    events = map(json.loads, result.stdout.splitlines())
    return [
        (event["type"], event["hook"]["action"], event["hook"]["resource"]["addr"])
        for event in events
        if event["type"] in ("apply_start", "apply_complete")
    ]


def test_the_old_token_is_revoked_only_once_the_agent_has_the_new_one(
    cluster, new_terraform, tmp_path
):
    terraform, charts = new_terraform(), ChartRepository()
    terraform.add_stand_in("env0/env0", tmp_path)

    def valid_tokens():
        return {json.loads(f.read_text())["secret"] for f in tmp_path.glob("agent_secret.*")}

    def agents_token():
        return releases(cluster)["env0-agent"].values["agentAccessToken"]

    with serving(charts) as url:
        as_released = write_stack(terraform, cluster)
        del as_released["resource"]["env0_agent_secret"]["agent"]["lifecycle"]
        charts.stage(terraform, as_released, url).apply()
        first = agents_token()

        rotated = write_stack(terraform, cluster, agent_token_rotation="2027-01")
        failing = json.loads(json.dumps(rotated))
        failing["resource"]["helm_release"]["agent"]["postrender"] = {"binary_path": "false"}
        assert terraform.write(failing).apply(check=False).returncode
        assert agents_token() == first
        (second,) = valid_tokens() - {first}
        assert valid_tokens() == {first, second}

        retried = steps_of(terraform.write(rotated).apply("-json"))
        assert retried.index(("apply_complete", "update", RELEASE)) < retried.index(
            ("apply_start", "delete", SECRET)
        )
        assert valid_tokens() == {second} == {agents_token()}

        again = terraform.write(write_stack(terraform, cluster, agent_token_rotation=2)).apply(
            "-json"
        )
        assert steps_of(again) == [
            (event, *step)
            for step in (("create", SECRET), ("update", RELEASE), ("delete", SECRET))
            for event in ("apply_start", "apply_complete")
        ]
        assert valid_tokens() == {agents_token()} != {second}
