"""`pod_roles: pod-identity`. The switch itself runs in integration/test_aws_karpenter.py."""

import json

import pytest

from kubesynth import Autoscaler, AwsAgentStack, KubesynthError, Project
from kubesynth.aws.options import AwsAgentOptions
from kubesynth.core.options import check_options
from tests.support import stack_json
from tests.support.aws_stacks import ACCOUNT, comes_after, resource, resources
from tests.support.diff_outputs import STACK, Verdict, aws
from tests.support.egress import CA, PROXY

AGENT = "eks-pod-identity-agent"
AGENT_ADDON = "aws_eks_addon.eks_eks_pod_identity_agent"
ASSOCIATION = "aws_eks_pod_identity_association"
OWN_ROLE = f"{ACCOUNT}:role/own"
VENDORS = {"existing_arn": OWN_ROLE, "service_account": "scanner", "namespace": "vendor"}
OTHER_ACCOUNT = {"account_id": "999988887777", "other_account_ids": ["111122223333"]}
CHART = {"chart": "oci://registry.example.com/charts/app", "version": "1.0.0", "namespace": "app"}
ROLES = {
    "deployment_role_arn": OWN_ROLE,
    "addons": {
        "aws-ebs-csi-driver": {},
        "vendor_scanner": {"iam_role": VENDORS},
        AGENT: {"version": "v1.3.9-eksbuild.1"},
    },
    "helm_releases": {"app": {**CHART, "iam_role": {"policy_arns": [f"{ACCOUNT}:policy/app"]}}},
}


@pytest.fixture(scope="module")
def stack():
    return json.loads(aws(**ROLES, pod_roles="pod-identity")[STACK].text)


def problems(**options):
    given = {"cluster_name": "prod", "pod_roles": "pod-identity", **options}
    return {problem.path: problem for problem in check_options(AwsAgentOptions, given)[1]}


def test_every_role_has_an_association_after_the_agent_and_no_annotation(stack):
    found = resources(stack, ASSOCIATION)
    assert {f"{body['namespace']}/{body['service_account']}" for body in found.values()} == {
        *("kube-system/cluster-autoscaler", "kube-system/efs-csi-controller-sa", "app/app"),
        *("env0-agent/env0-deployment", "vendor/scanner"),
    }
    assert all(body["disable_session_tags"] for body in found.values())
    addons = resources(stack, "aws_eks_addon")
    own = {a: body for a, body in addons.items() if "pod_identity_association" in body}
    assert {body["addon_name"] for body in own.values()} == {"vpc-cni", "aws-ebs-csi-driver"}
    assert all(AGENT_ADDON in comes_after(stack, address) for address in [*found, *own])
    assert "role-arn" not in json.dumps(stack)
    assert not any("service_account_role_arn" in body for body in addons.values())


@pytest.mark.parametrize(
    ("name", "holder"), [("autoscaler", ""), ("csi_driver", "controller"), ("release_app", "")]
)
def test_a_release_restarts_its_pods_once_the_association_exists(stack, name, holder):
    assert f"{ASSOCIATION}.{name}" in comes_after(stack, f"helm_release.{name}")
    values = json.loads(resource(stack, f"helm_release.{name}")["values"][0])
    assert values.get(holder, values)["podAnnotations"] == {"kubesynth/pod-roles": "pod-identity"}


def test_a_listed_agent_keeps_its_address_and_settings_and_comes_before_the_nodes(stack):
    assert AGENT_ADDON in resources(json.loads(aws(**ROLES)[STACK].text))
    assert resource(stack, AGENT_ADDON)["addon_version"] == "v1.3.9-eksbuild.1"
    assert AGENT_ADDON in comes_after(stack, "aws_eks_node_group.eks")


def test_diff_says_what_restarts_and_what_may_not():
    irsa, identity = aws(**ROLES), aws(**ROLES, pod_roles="pod-identity")
    there, back = Verdict(irsa, identity), Verdict(identity, irsa)
    assert there.rules == back.rules == {"warning pod-roles"}
    there, back = (" ".join(verdict.text.split()) for verdict in (there, back))
    sure = (
        "restarts those of aws_eks_addon.eks_aws_ebs_csi_driver, aws_eks_addon.eks_vpc_cni, "
        "helm_release.autoscaler, helm_release.csi_driver, and those of helm_release.release_app if"
    )
    assert sure in there
    assert sure in back
    assert "Apply while no deployment runs" in back
    assert back.count("may not restart") == 2
    assert "helm_release.release_app may not restart" in back
    assert "aws_eks_addon.eks_vendor_scanner may not restart" in back


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"csi_driver_chart_version": "2.5.7"}, ("csi_driver_chart_version",)),
        ({**OTHER_ACCOUNT, "deployment_role_arn": OWN_ROLE}, ("deployment_role_arn",)),
        (
            {"addons": {"vendor_scanner": {"iam_role": {"existing_arn": OWN_ROLE}}}},
            ("addons", "vendor_scanner", "iam_role", "service_account"),
        ),
        ({"addons": {AGENT: {"needs": ["coredns"]}}}, ("addons", AGENT, "needs")),
    ],
)
def test_what_would_leave_pods_without_rights_is_refused(options, path):
    assert not problems(**options)[path].warning
    assert path not in problems(**options, pod_roles="irsa")


def test_the_agent_gets_the_proxy_and_must_pass_it_uninspected():
    found = problems(egress={"proxy": PROXY, "private_ca": CA})
    assert list(found) == [("egress", "private_ca")]
    assert "eks-auth.us-east-1.api.aws" in found["egress", "private_ca"].message


def test_a_part_follows_the_eks_of_its_stack_and_cant_differ():
    def build(**own):
        project = Project()
        agent = AwsAgentStack(
            project.terraform, "a", cluster_name="a", autoscaling="none", pod_roles="pod-identity"
        )
        eks = agent.eks
        Autoscaler(agent, "own", cluster_name="a", oidc_provider_arn=eks.oidc_provider_arn, **own)
        return stack_json(project, "a")

    assert AGENT_ADDON in comes_after(build(), f"{ASSOCIATION}.own")
    with pytest.raises(KubesynthError, match="differs from the pod-identity"):
        build(pod_roles="irsa")
