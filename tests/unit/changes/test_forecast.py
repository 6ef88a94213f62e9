"""Terraform features that only a user's own code brings."""

import pytest

from kubesynth.terraform.references import as_mapping, split
from tests.support.diff_outputs import Verdict, stack


def vpc(cidr="10.0.0.0/16", sections=(), **arguments):
    resource = {"aws_vpc": {"main": {"cidr_block": cidr, **arguments}}}
    return stack(resource=resource, **dict(sections))


def with_local(value):
    return vpc("${local.net}.0.0/16", {"locals": {"net": value}})


def with_default(value):
    return vpc("${var.cidr}", {"variable": {"cidr": {"default": value}}})


def with_lookup(name, **more):
    return vpc("${data.aws_x.y.cidr}", {"data": {"aws_x": {"y": {"name": name, **more}}}})


def in_region(far, **arguments):
    providers = [{"region": "us-east-1"}, {"alias": "far", "region": far}]
    return vpc(sections={"provider": {"aws": providers}}, **arguments)


def removed(destroy):
    return stack(removed=[{"from": "aws_vpc.main", "lifecycle": {"destroy": destroy}}])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (vpc(), with_local("10.0")),
        (vpc(), with_default("10.0.0.0/16")),
        (vpc(), vpc(instance_tenancy="default")),
        (vpc(), vpc("10.1.0.0/16", lifecycle={"ignore_changes": ["cidr_block"]})),
        (vpc(), vpc(count=2)),
        (vpc(), removed(destroy=False)),
        (vpc(), stack(moved=[{"from": "aws_vpc.main", "to": "module.network.aws_vpc.this[0]"}])),
        (with_lookup("a"), with_lookup("a", depends_on=["x.y"])),
        (with_local("${local.net}"), with_local("${local.net}")),
        (in_region("eu-west-1"), in_region("eu-west-2")),
        (in_region("eu-west-1"), in_region("eu-west-1", region="us-east-1")),
    ],
)
def test_the_vpc_stays(old, new):
    assert Verdict(old, new).risks == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (with_local("10.0"), with_local("10.1"), "cidr_block changes"),
        (with_default("10.0.0.0/16"), with_default("10.1.0.0/16"), "cidr_block changes"),
        (with_lookup("a"), with_lookup("b"), "cidr_block may change"),
        (in_region("eu-west-1"), in_region("eu-west-1", provider="aws.far"), "region changes"),
        (in_region("eu-west-1"), in_region("eu-west-1", region="us-east-2"), "is replaced"),
        (vpc(), vpc(count=0), "loses instances"),
        (vpc(), vpc(for_each={"a": 1}), "loses instances"),
        (vpc(), removed(destroy=True), "is destroyed"),
    ],
)
def test_the_vpc_goes(old, new, words):
    [error] = Verdict(old, new).errors
    assert words in error


def test_moves_form_a_chain():
    moves = [{"from": "aws_vpc.b", "to": "aws_vpc.main"}, {"from": "aws_vpc.a", "to": "aws_vpc.b"}]
    old = stack(resource={"aws_vpc": {"a": {"cidr_block": "10.0.0.0/16"}}})
    assert Verdict(old, vpc(sections={"moved": moves})).risks == []


def test_prevent_destroy_makes_any_replacement_an_error():
    def role(name, **lifecycle):
        return stack(resource={"aws_iam_role": {"x": {"name": name, "lifecycle": lifecycle}}})

    assert Verdict(role("a"), role("b")).errors == []
    [error] = Verdict(role("a"), role("b", prevent_destroy=True)).errors
    assert "prevent_destroy forbids" in error


def test_a_new_address_for_something_harmless_only_warns():
    old, new = (stack(resource={"aws_route": {name: {"cidr": "x"}}}) for name in "ab")
    assert [risk.warning for risk in Verdict(old, new).risks] == [True]


@pytest.mark.parametrize(
    ("template", "parts"),
    [
        ("a $${b} c", ["a $${b} c"]),
        ('{"a": ${f({b = "}"})}}', ['{"a": ', 'f({b = "}"})', "}"]),
        ('${f("\\"${g("{")}")}${x.y}', ["", 'f("\\"${g("{")}")', "", "x.y", ""]),
        ("${never", ["${never"]),
    ],
)
def test_templates_split_where_terraform_splits_them(template, parts):
    assert split(template) == parts


def test_a_document_keeps_its_expressions():
    assert as_mapping('{"a": ${f("x: y")}, "b": "$${c}"}') == {"a": '${f("x: y")}', "b": "$${c}"}
    for text in ('${file("x")}', "{a: [", "&a {b: *a}"):
        assert as_mapping(text) == text
