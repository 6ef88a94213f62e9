"""What reaches each release and node. `make check-charts` tries the values on the real charts."""

import json

import cdktf
import pytest

from kubesynth import AddOn, AwsAgentStack, Env0Agent, GcpNfsStack, HelmRelease, Kyverno, Project
from kubesynth.terraform.references import as_mapping
from tests.support import problems, stack_json
from tests.support.aws_stacks import agent_stack, comes_after, resource, resources
from tests.support.egress import CA, CLOSED, PROXY

MINE = {"repository": "https://a.example.org", "chart": "a", "version": "1.0.0", "namespace": "a"}
LOGIN = {"repository_username": "me", "repository_password_variable": "password"}


@pytest.fixture(scope="module")
def project():
    project = Project()
    agent = AwsAgentStack(
        project.terraform,
        "agent",
        cluster_name="prod",
        egress=CLOSED | {"exempt": ["open", "private"]},
        enable_calico=True,
        addons={"aws-ebs-csi-driver": {}},
        helm_releases={"open": MINE, "private": MINE | LOGIN},
        agent_helm_values={"customCertificates": ["mine"], "httpProxy": "http://other:80"},
        csi_driver_helm_values={"controller": {"env": [{"name": "NO_PROXY", "value": "*"}]}},
    )
    Kyverno(project.cluster("prod"), "kyverno", agent=agent)
    gke = GcpNfsStack(
        project.terraform, "gke", cluster_name="a", cluster_location="us-east1", egress=CLOSED
    )
    Env0Agent(gke, "agent", agent_token_variable="token", hosted_state=False)
    return project


@pytest.fixture(scope="module")
def stack(project):
    return stack_json(project, "agent")


def layers(stack, name):
    return [as_mapping(layer) for layer in resource(stack, f"helm_release.{name}")["values"]]


def test_every_chart_comes_from_the_mirror_unless_it_has_a_login(stack):
    sources = {
        name: body.get("repository") for name, body in resources(stack, "helm_release").items()
    }
    assert sources.pop("helm_release.release_private") == MINE["repository"]
    assert sources.pop("helm_release.agent_namespace") is None
    assert set(sources.values()) == {CLOSED["chart_mirror"]} and len(sources) == 5


def test_pods_and_nodes_reach_the_cluster_directly(stack):
    from_pods = layers(stack, "autoscaler")[0]["extraEnv"]["NO_PROXY"]
    user_data = stack["locals"]["eks_user_data_of_deployment"]
    for inside in ("169.254.169.254", "172.16.0.0/16", "service_ipv4_cidr", "eks.endpoint", ".svc"):
        assert inside in from_pods and inside in user_data
    assert ".efs.us-east-1.amazonaws.com,.amazonaws.com" in from_pods
    assert PROXY in user_data and CA in user_data
    assert '[host."https://mirror.example.com/v2/all"]' in user_data


def test_the_cni_has_the_proxy_before_a_node_starts(stack):
    patch = resource(stack, "kubernetes_env.eks_vpc_cni")
    assert {"name": "HTTPS_PROXY", "value": PROXY} in patch["env"]
    assert "kubernetes_env.eks_vpc_cni" in comes_after(stack, "aws_eks_node_group.eks")
    before = comes_after(stack, "kubernetes_env.eks_vpc_cni")
    assert {"aws_eks_addon.eks_vpc_cni", "aws_eks_access_policy_association.eks_creator"} <= before


def test_the_ebs_addon_has_the_proxy(stack):
    addon = resource(stack, "aws_eks_addon.eks_aws_ebs_csi_driver")
    assert as_mapping(addon["configuration_values"])["proxy"]["http_proxy"] == PROXY


def test_a_users_list_adds_to_ours_and_their_value_wins(stack):
    theirs = layers(stack, "agent")[1]
    assert theirs == {
        "customCertificates": ["env0-agent-private-ca", "mine"],
        "httpProxy": "http://other:80",
    }
    variables = layers(stack, "csi_driver")[1]["controller"]["env"]
    assert {"name": "HTTPS_PROXY", "value": PROXY} in variables
    assert [v["value"] for v in variables if v["name"] == "NO_PROXY"] == ["*"]


def test_kyverno_follows_its_agent_from_a_stack_of_its_own(project):
    stack = stack_json(project, "prod-kyverno")
    ours = layers(stack, "kyverno")[0]["global"]
    assert ours["image"] == {"registry": "mirror.example.com/all"}
    assert {"name": "HTTPS_PROXY", "value": PROXY} in ours["extraEnvVars"]
    assert "terraform_remote_state" in stack["data"]


def test_on_gke_the_nfs_server_takes_the_mirrors_and_the_agent_the_proxy(project):
    stack = stack_json(project, "gke")
    assert layers(stack, "agent")[0]["httpsProxy"] == PROXY
    image = layers(stack, "nfs")[0]["image"]["repository"]
    assert image == "mirror.example.com/all/sig-storage/nfs-provisioner"


def test_a_login_is_in_no_value_that_a_plan_shows():
    egress = {"proxy": PROXY, "proxy_login_variable": "login"}
    stack = agent_stack(egress=egress, autoscaling="karpenter")
    assert stack["variable"]["login"]["sensitive"]
    assert len(stack["variable"]["login"]["validation"]) == 2
    shown = [body.get("values") for body in resources(stack, "helm_release").values()]
    assert "var.login" not in json.dumps([shown, resources(stack, "kubernetes_env")])
    hidden = {s["name"]: s["value"] for s in resource(stack, "helm_release.agent")["set_sensitive"]}
    assert hidden["httpsProxy"] == "http://${var.login}@proxy.example.com:3128"


def test_the_agents_own_no_proxy_adds_to_the_clusters():
    stack = agent_stack(egress={"proxy": PROXY}, agent_helm_values={"noProxy": "a.example.com"})
    ours, theirs = layers(stack, "agent")
    assert theirs["noProxy"].startswith("localhost,") and "172.16.0.0/16" in theirs["noProxy"]
    assert theirs["noProxy"].endswith(",a.example.com") and ours["httpsProxy"] == PROXY


def agent_on_gke(no_proxy):
    project = Project()
    stack = GcpNfsStack(project.terraform, "gke", cluster_name="a", cluster_location="us-east1")
    options = {"egress": {"proxy": PROXY}, "agent_helm_values": {"noProxy": no_proxy}}
    Env0Agent(stack, "agent", agent_token_variable="token", hosted_state=False, **options)
    return project


@pytest.mark.parametrize(("own", "more"), [("", ""), (None, ""), ([], ""), (["a", "b"], ",a,b")])
def test_no_form_of_the_agents_no_proxy_takes_ours_away(own, more):
    ours, theirs = layers(stack_json(agent_on_gke(own), "gke"), "agent")
    assert theirs["noProxy"] == ours["noProxy"] + more


def test_the_agents_no_proxy_is_not_a_mapping():
    [problem] = problems(agent_on_gke({"a": "b"}))
    assert "agent_helm_values.noProxy: is a mapping" in problem


def test_an_add_on_or_an_old_chart_that_is_missed_gets_a_warning(capsys):
    class Mine(AddOn):
        def helm_release(self):
            return HelmRelease(name="mine", **MINE)

    project = Project()
    stack = AwsAgentStack(
        project.terraform, "a", cluster_name="a", egress=CLOSED, csi_driver_chart_version="3.0.3"
    )
    Mine(stack, "mine")
    project.render()
    printed = capsys.readouterr().err
    assert "release mine 1.0.0 doesn't get egress.proxy or egress.private_ca" in printed
    assert "release aws-efs-csi-driver 3.0.3 doesn't get egress.private_ca" in printed


@pytest.mark.parametrize(
    ("repository", "egress", "source", "warns"),
    [
        ("oci://{}/charts", {"proxy": PROXY}, "oci://${var.a}/charts", False),
        ("oci://{}/charts", CLOSED, "oci://${var.a}/charts", True),
        ("{}", CLOSED, "${var.a}", True),
        ("{}", CLOSED | {"exempt": ["mine"]}, "${var.a}", False),
        ("https://a.example.org/{}", CLOSED, CLOSED["chart_mirror"], False),
    ],
)
def test_a_repository_may_hold_a_token(capsys, repository, egress, source, warns):
    project = Project()
    stack = GcpNfsStack(
        project.terraform, "gke", cluster_name="a", cluster_location="us-east1", egress=egress
    )
    url = repository.format(cdktf.TerraformVariable(stack, "a").string_value)

    class Mine(AddOn):
        def helm_release(self):
            return HelmRelease(name="mine", **MINE | {"repository": url})

    Mine(stack, "mine")
    assert resource(stack_json(project, "gke"), "helm_release.mine")["repository"] == source
    assert ("mine doesn't get egress.chart_mirror" in capsys.readouterr().err) == warns
