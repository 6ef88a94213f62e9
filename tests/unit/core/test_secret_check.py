"""No recognised secret reaches the output or a message, and each safe way works."""

import json

import cdk8s
import cdktf
import pytest
import yaml

from kubesynth import AwsAgentStack, HcloudCsi, InputError, Project
from kubesynth.catalog.env0 import SECRETS
from kubesynth.config.load import load_config
from kubesynth.core.exports import options_model
from kubesynth.core.options import check_options
from kubesynth.project import capture_output
from tests.support import call_cli
from tests.support.aws_stacks import agent_stack

SECRET = "Made-Up-123"
TOKEN = "gh" + "p_" + "MadeUp12" * 4
URL = f"http://me:{SECRET}@proxy:3128"
VALUES = {"env": [{"name": "API_TOKEN", "value": SECRET}]}
VARIABLE = "${secret_variable:mine}"
APP = {"chart": "oci://example.com/app", "version": "1.0.0", "namespace": "app"}
AGENT, CSI = "AwsAgentStack", "HcloudCsi"
REQUIRED = {
    AGENT: {"cluster_name": "prod"},
    CSI: {"kubernetes_version": "1.35"},
    "GcpNfsStack": {"cluster_name": "gke", "cluster_location": "europe-west1"},
    "Kyverno": {"kubeconfig_context": "dev"},
    "Vpc": {"cluster_name": "prod"},
}
SCRIPT = f"#!/bin/bash\nexport API_TOKEN={SECRET}\n"
PATCH = {"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": VALUES["env"][0]}


def checked(construct, **options):
    return check_options(options_model(construct), REQUIRED.get(construct, {}) | options)[1]


PLACES = [
    (AGENT, {"agent_helm_values": {"httpsProxy": URL}}, "agent_secret_variables"),
    (AGENT, {"agent_helm_values": {"agentAccessToken": SECRET}}, "agent_token_variable"),
    (AGENT, {"autoscaler_helm_values": VALUES}, "${secret_variable:"),
    (AGENT, {"csi_driver_helm_values": VALUES}, "${secret_variable:"),
    (AGENT, {"helm_releases": {"a": APP | {"values": VALUES}}}, "secret_variables"),
    (AGENT, {"addons": {"a": {"configuration_values": VALUES}}}, "${secret_variable:"),
    (AGENT, {"node_groups": {"deployment": {"user_data": [SCRIPT]}}}, "at boot"),
    (AGENT, {"overrides": {"provider.aws": {"secret_key": SECRET}}}, "environment variables"),
    (AGENT, {"extra_resources": {"aws_db_instance.a": {"password": SECRET}}}, "${var."),
    ("Vpc", {"tags": {"note": TOKEN}}, "take it out"),
    ("Calico", {"calico_helm_values": VALUES}, "${secret_variable:"),
    ("GcpNfsStack", {"nfs_helm_values": VALUES}, "${secret_variable:"),
    ("Kyverno", {"helm_values": VALUES}, "${secret_variable:"),
    (CSI, {"node": {"env": {"HTTPS_PROXY": URL}}}, "secretKeyRef"),
    (CSI, {"node": {"annotations": {"example.com/password": SECRET}}}, "take it out"),
    (CSI, {"patches": {"Deployment/hcloud-csi-controller": [PATCH]}}, "secretKeyRef"),
]


@pytest.mark.parametrize(("construct", "options", "way"), PLACES, ids=range(len(PLACES)))
def test_a_secret_is_one_error_that_names_the_safe_way_and_can_be_cleared(construct, options, way):
    [problem] = checked(construct, **options)
    assert not problem.warning and way in problem.message and "Made" not in str(problem)
    if "not_secret" in problem.message:
        path = str(problem).partition(": ")[0]
        assert checked(construct, **options, not_secret=[path]) == []


@pytest.mark.parametrize("name", SECRETS)
def test_the_agent_charts_own_secrets_are_known(name):
    [problem] = checked(AGENT, agent_helm_values={name: "TWFkZSB1cA=="})
    assert problem.path == ("agent_helm_values", name) and not problem.warning


def test_an_entry_that_clears_nothing_is_told():
    [problem] = checked(CSI, not_secret=["node.env.GONE"])
    assert problem.warning and problem.path == ("not_secret", 0)


@pytest.mark.parametrize(
    "options",
    [
        {"region": TOKEN},
        {"vpc_id": URL},
        {TOKEN: 1},
        {"tags": {"password": f"{SECRET}!"}},
        {"tags": {TOKEN: "a"}},
        {"admin_principal_arns": [TOKEN]},
        {"agent_secret_variables": {"a": SECRET}},
        {"agent_helm_values": {"limits": {"cpu": TOKEN}}},
        {"helm_releases": {"a": APP | {"version": TOKEN}}},
        {"helm_releases": {"a": APP | {"values": {"a": f"${{secret_variable:{SECRET}}}"}}}},
        {"overrides": {URL: {}}},
    ],
    ids=range(11),
)
def test_no_other_error_repeats_a_secret(options):
    problems = checked(AGENT, **options)
    assert problems and "Made" not in "".join(map(str, problems))


@pytest.mark.parametrize(
    "clusters",
    [
        f"{TOKEN}: {{wait_for: {{}}}}",
        f"{TOKEN}: {{aws_agent: {{max_capacity: 0}}, log_storage: {{}}, hcloud_csi: {{}}}}",
        f"a: {{aws_agent: {{tags: {{password: !{SECRET} }}}}}}",
    ],
    ids=["name", "name with other errors", "tag"],
)
def test_a_config_files_own_errors_repeat_no_secret(clusters, tmp_path):
    (file := tmp_path / "kubesynth.yaml").write_text(f"clusters: {{{clusters}}}")
    with pytest.raises(InputError) as refused:
        load_config(file)
    assert "Made" not in str(refused.value)


def test_an_apps_cluster_or_stack_is_not_named_by_a_secret():
    project = Project()
    with capture_output(), pytest.raises(InputError) as refused:
        HcloudCsi(project.cluster(TOKEN), "csi")
        AwsAgentStack(project.terraform, TOKEN, cluster_name="prod")
        project.synth()
    assert "looks like a secret" in str(refused.value) and "Made" not in str(refused.value)


def test_a_key_is_not_taken_for_a_variables_name():
    [problem] = checked(AGENT, agent_secret_variables={"a": "f1e2d3c4" * 4})
    assert "never the secret itself" in problem.message


def test_a_secret_variable_is_refused_where_it_would_stay_text():
    [problem] = checked(CSI, node={"env": {"A": VARIABLE}})
    assert not problem.warning and "secretKeyRef" in problem.message


def test_a_secret_variable_is_declared_once_and_serves_every_place():
    stack = agent_stack(
        autoscaler_helm_values={"extraEnv": {"URL": f"https://me:{VARIABLE}@host/a,b"}},
        addons={"external-dns": {"configuration_values": {"token": VARIABLE}}},
        node_groups={"deployment": {"user_data": f"#!/bin/bash\nTOKEN={VARIABLE}\n"}},
    )
    assert stack["variable"]["mine"]["sensitive"] is True
    [hidden] = stack["resource"]["helm_release"]["autoscaler"]["set_sensitive"]
    assert hidden["name"] == "extraEnv.URL" and hidden["value"].endswith(r"@host/a\,b")
    addon = stack["resource"]["aws_eks_addon"]["eks_external_dns"]
    assert "${jsonencode(var.mine)}" in addon["configuration_values"]
    assert "TOKEN=${var.mine}\n" in "".join(map(str, stack["locals"].values()))
    assert "secret_variable" not in json.dumps(stack)


def test_karpenters_user_data_is_hidden_from_plans_when_it_has_a_secret_variable():
    pool = {"user_data": f"#!/bin/bash\nTOKEN={VARIABLE}\n"}
    stack = agent_stack(autoscaling="karpenter", karpenter=pool)
    nodes = stack["resource"]["helm_release"]["karpenter_nodes"]
    assert [hidden["name"] for hidden in nodes["set_sensitive"]] == ["nodeClass.spec.userData"]
    assert "TOKEN=${var.mine}\n" in "".join(map(str, stack["locals"].values()))


def test_the_command_writes_nothing(tmp_path):
    config = {"clusters": {"edge": {"hcloud_csi": REQUIRED[CSI] | {"node": {"env": {"A": URL}}}}}}
    (tmp_path / "kubesynth.yaml").write_text(yaml.safe_dump(config | {TOKEN: 1}))
    for command in ("validate", "synth"):
        result = call_cli(command, cwd=tmp_path)
        assert (
            result.returncode == 2 and "hcloud_csi.node.env.A: looks like a secret" in result.stderr
        )
        assert "Made" not in result.stdout + result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["kubesynth.yaml"]


def refused(project):
    try:
        with capture_output():
            project.synth()
    except InputError as error:
        assert "Made" not in str(error)
        return [str(problem).partition(": ")[0] for problem in error.problems]
    return []


def test_what_an_app_adds_past_the_options_is_found_in_the_output():
    project = Project()
    values = {"demoPassword": "guest", "existingSecret": {"password": "db-password"}}
    stack = AwsAgentStack(
        project.terraform,
        "prod",
        cluster_name="prod",
        helm_releases={"app": APP | {"values": values}},
        node_groups={"deployment": {"user_data": "#!/bin/bash\nDEMO_TOKEN=guest\n"}},
        not_secret=["helm_releases.app.values.demoPassword", "node_groups.deployment.user_data"],
    )
    more = [{"name": "demoPassword", "value": SECRET}]
    stack.helm_releases["app"].release.add_override("set", more)
    cdktf.TerraformLocal(stack, "mine", URL).override_logical_id("mine")
    csi = HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35")
    for chart in (csi, cdk8s.Chart(project.cluster("edge"), "mine.secret")):
        metadata = cdk8s.ApiObjectMetadata(name="mine")
        secret = cdk8s.ApiObject(chart, "mine", api_version="v1", kind="Secret", metadata=metadata)
        secret.add_json_patch(cdk8s.JsonPatch.add("/stringData", {"a": SECRET}))
    paths = refused(project)
    assert paths == [
        "edge.Secret/mine.stringData.a",
        "prod.helm_release.release_app.set[0].value",
        "prod.locals.mine",
    ]
    project.not_secret += paths
    assert refused(project) == []
