"""An add-on of the user's own."""

import json
import runpy

import cdktf
import pytest
from cdktf_cdktf_provider_aws.provider import AwsProvider
from cdktf_cdktf_provider_helm.provider import HelmProvider
from constructs import Construct

from kubesynth import (
    AddOn,
    AwsAddOn,
    AwsAgentStack,
    DiffRules,
    Eks,
    Env0Agent,
    HelmRelease,
    InputError,
    Project,
    ServiceAccountRole,
)
from kubesynth.project import capture_output
from tests.support import ROOT, problems, stack_json
from tests.support.aws_stacks import ACCOUNT, comes_after, document, resource, resources


def add_on(base=AddOn, release=(), role=None, **members):
    def helm_release(self):
        name = self.node.id[:20]
        source = {"repository": "https://charts.example.com", "chart": name, "version": "1.0.0"}
        return HelmRelease(**{"name": name, "namespace": "ops", **source, **dict(release)})

    if role:
        members["iam_role"] = lambda self: ServiceAccountRole(**role)
    return type("Mine", (base,), {"helm_release": helm_release, **members})


@pytest.fixture
def project():
    return Project()


@pytest.fixture
def stack(project):
    stack = cdktf.TerraformStack(project.terraform, "s")
    HelmProvider(stack, "helm")
    return stack


@pytest.fixture(scope="module")
def example():
    with capture_output() as outputs:
        app = runpy.run_path(str(ROOT / "examples" / "own_add_on" / "app.py"))
    return app, json.loads(outputs[0]["cdktf.out/stacks/agent/cdk.tf.json"].text)


def test_the_example_comes_between_the_cluster_and_the_agent(example):
    _, output = example
    assert comes_after(output, "helm_release.external_secrets") >= {
        "aws_eks_addon.eks_coredns",
        "aws_eks_access_policy_association.eks_creator",
        "aws_route.vpc_private",
        "aws_iam_role_policy.external_secrets",
    }
    assert "helm_release.external_secrets" in comes_after(output, "helm_release.agent")


def test_its_role_trusts_the_account_that_its_chart_makes(example):
    _, output = example
    role = resource(output, "aws_iam_role.external_secrets")
    [trust] = document(role["assume_role_policy"])["Statement"]
    subjects = trust["Condition"]["StringEquals"].values()
    assert "system:serviceaccount:external-secrets:external-secrets" in subjects
    [values] = resource(output, "helm_release.external_secrets")["values"]
    assert document(values)["serviceAccount"] == {
        "create": True,
        "name": "external-secrets",
        "annotations": {"eks.amazonaws.com/role-arn": "${aws_iam_role.external_secrets.arn}"},
    }


def test_its_diff_rules_travel_in_the_output(example):
    app, output = example
    comment = output["resource"]["helm_release"]["external_secrets"]["//"]
    assert DiffRules.from_comment(comment["diff_rules"]) == app["ExternalSecrets"].diff_rules


def test_beside_parts_it_gets_the_clusters_order_tags_and_boundary(project):
    stack = cdktf.TerraformStack(project.terraform, "s")
    AwsProvider(stack, "aws")
    shared = {"tags": {"Team": "a"}, "permissions_boundary": f"{ACCOUNT}:policy/b"}
    subnets = ["subnet-0a", "subnet-0b"]
    eks = Eks(
        stack, "eks", cluster_name="c" * 100, region="eu-west-1", subnet_ids=subnets, **shared
    )
    eks.connect_providers()
    role = {"service_account": "a", "values_path": "rbac.account"}
    values = {"rbac": {"account": {"annotations": {"mine": "kept"}}}}
    name = "x" * 80
    add_on(AwsAddOn, {"values": values}, role, precedes_agent=True)(stack, name)
    Env0Agent(stack, "agent")
    output = stack_json(project, "s")
    created = resource(output, f"aws_iam_role.{name}")
    assert created.items() >= shared.items()
    assert len(created["name"]) == 64
    [layer] = resource(output, f"helm_release.{name}")["values"]
    assert len(document(layer)["rbac"]["account"]["annotations"]) == 2
    first = {f"helm_release.{name}", "aws_eks_addon.eks_coredns"}
    assert comes_after(output, "helm_release.agent") >= first


def test_it_waits_until_what_it_needs_is_ready(project, stack):
    def after_release(self):
        return [self.add_trigger("issuer", {"a": "b"}, depends_on=[self.release])]

    add_on(provides=["certificates"], after_release=after_release)(stack, "first")
    add_on(needs=["certificates"])(stack, "second")
    add_on(needs=["second"])(Construct(stack, "nested"), "third")
    assert comes_after(stack_json(project, "s"), "helm_release.third") == {
        "helm_release.first",
        "random_id.first_issuer",
        "helm_release.second",
    }


@pytest.mark.parametrize("in_a_list", [False, True])
def test_a_secret_that_the_provider_would_not_mask_empties_the_plans_copy(
    project, stack, in_a_list
):
    secret = "${secret_variable:login}"
    add_on(release={"values": {"a": [secret] if in_a_list else secret}})(stack, "mine")
    release = resource(stack_json(project, "s"), "helm_release.mine")
    assert [each["name"] for each in release["set_sensitive"]] == ["a[0]" if in_a_list else "a"]
    assert ("set_wo_revision" in release) == in_a_list


def test_with_no_chart_it_is_ready_with_its_resources(project, stack):
    def before_release(self):
        return [self.add_trigger("", {"a": "b"})]

    plain = add_on(helm_release=lambda self: None, before_release=before_release)(stack, "plain")
    assert (plain.release, len(plain.ready)) == (None, 1)
    assert list(resources(stack_json(project, "s"))) == ["random_id.plain"]


def test_every_mistake_is_reported_together(project, stack):
    add_on(conflicts=["late"])(stack, "early")
    add_on()(stack, "late")
    add_on(conflicts=["early"])(stack, "rival")
    add_on(needs=["storage"])(stack, "needy")
    add_on(release={"name": "early"})(stack, "twin")
    add_on(release={"version": "latest"})(stack, "loose")
    add_on(conflicts="early")(stack, "text")
    add_on(role={"service_account": "a"})(stack, "cloudless")
    add_on(helm_release=lambda self: {"chart": "a"})(stack, "dict")
    AddOn(stack, "empty")
    assert [problem.partition(";")[0].partition(",")[0] for problem in problems(project)] == [
        "s.late: can't run on one cluster with the add-on 'early'",
        "s.rival: can't run on one cluster with the add-on 'early'",
        "s.needy: needs 'storage'",
        "s.twin: 'early' installs early in ops already",
        "s.loose.HelmRelease.version: 'latest' is not a chart's version",
        "s.text.conflicts: is text",
        "s.cloudless: only an AwsAddOn gets its iam_role",
        "s.dict.helm_release: must be a method that returns a HelmRelease",
        "s.empty: installs nothing",
    ]


def test_a_built_in_add_on_has_conflicts_too(project):
    agent = AwsAgentStack(project.terraform, "s", cluster_name="a", create_efs_storage=False)
    add_on()(agent, "karpenter")
    assert "with the add-on 'autoscaler'" in problems(project)[0]


def test_a_role_needs_an_eks_cluster(stack):
    with pytest.raises(InputError, match=r"test_contract\.py:\d+ s\.mine: has no EKS cluster"):
        add_on(AwsAddOn)(stack, "mine")


def test_in_a_refused_stack_it_reports_the_stacks_mistake(project):
    agent = AwsAgentStack(project.terraform, "s", cluster_name="a", min_capacty=1)
    with pytest.raises(InputError, match="min_capacity"):
        add_on(AwsAddOn)(agent, "mine")


def test_a_roles_policy_is_checked_in_either_form():
    statements = [{"Effect": "Allow", "Action": "GetObject", "Resource": "*"}]
    with pytest.raises(InputError, match=r"policy\[0\]\.Action: 'GetObject' is not an action"):
        ServiceAccountRole(service_account="a", policy=statements)
    with pytest.raises(InputError, match=r"policy\.Statement\[0\]\.Action: "):
        ServiceAccountRole(service_account="a", policy={"Statement": statements})
