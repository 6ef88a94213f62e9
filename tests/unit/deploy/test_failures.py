import re

import pytest

from kubesynth.changes.documents import parse_output
from kubesynth.deploy import failures
from tests.support import ROOT
from tests.support.diff_outputs import aws

RELEASE = {"chart": "oci://registry.example.com/app", "version": "1.0.0", "namespace": "app"}
OPTIONS = {
    "addons": {"metrics-server": {}},
    "helm_releases": {"my-app": RELEASE},
    "node_groups": {"big-ones": {}},
    "extra_resources": {"aws_sqs_queue.mine": {"name": "mine"}},
}


@pytest.mark.parametrize(
    ("address", "option"),
    [
        ("aws_eks_addon.eks_metrics_server", "addons.metrics-server"),
        ("helm_release.release_my-app", "helm_releases.my-app"),
        ("aws_eks_node_group.eks_big-ones", "node_groups.big-ones"),
        (
            "aws_iam_role.autoscaler",
            "the options of the autoscaler, such as autoscaler_helm_values",
        ),
        ("aws_subnet.vpc_private_0", "cidr, azs"),
        ("aws_sqs_queue.mine", "extra_resources"),
    ],
)
def test_an_error_names_the_option_behind_its_resource(address, option):
    stack = parse_output(aws(**OPTIONS)).stacks["prod"]
    by_address = {"address": address, "summary": "No."}
    by_line = {"snippet": {"context": f"resource.{address}.tags"}, "summary": "No."}
    for diagnostic in (by_address, by_line):
        assert failures._error(stack, diagnostic).startswith(f"{address} (from {option}")


def test_the_guards_refusals_are_one_error_without_terraforms_advice():
    stack = parse_output(aws()).stacks["prod"]
    detail = 'Resource {}["{}"] has lifecycle.prevent_destroy set, so use the -target option.'
    refusals = [
        {"severity": "error", "summary": "No.", "detail": detail.format(failures.GUARD, key)}
        for key in ("vpc", "cluster")
    ]
    [said] = (failures._error(stack, each) for each in failures._errors_among(refusals))
    assert "(from deletion_protection)" in said
    assert "guard keeps: cluster, vpc." in said
    assert "-target" not in said


def test_every_option_that_an_error_may_name_exists():
    manual = (ROOT / "docs/reference/options.md").read_text()
    texts = re.sub(r"\{\w+\}", "", " ".join(failures._OPTIONS.values()))
    assert [name for name in re.findall(r"\w+_\w+", texts) if f"`{name}`" not in manual] == []
