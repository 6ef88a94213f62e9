"""The spec that the options are normalized into, and the checks that read it."""

import pytest

from tests.support.aws_options import check
from tests.support.aws_stacks import agent_stack, resources


@pytest.mark.parametrize("bad", ["max_capacity", "coredns_version", "egress", "autoscaling"])
def test_a_bad_option_hides_no_check_that_can_do_without_it(bad):
    _, found = check(
        min_capacity=30,
        node_groups={"far": {"azs": ["eu-west-1a"]}},
        placement={"agent": "nowhere"},
        enable_cluster_creator_admin_permissions=False,
        **{bad: 3.5},
    )
    assert {problem.path for problem in found if not problem.warning} == {
        (bad,),
        ("node_groups", "far", "azs", 0),
        ("placement", "agent"),
        ("enable_cluster_creator_admin_permissions",),
        *([] if bad == "max_capacity" else [("min_capacity",)]),
    }


def test_a_group_knows_where_each_of_its_options_is_written():
    entries = {"system": {}, "deployment": {"max_capacity": 5}}
    first, other = check(min_capacity=1, node_groups=entries)[0].spec().groups.values()
    assert (first.suffix, first.min_capacity, first.max_capacity) == ("", 1, 5)
    assert first.place("min_capacity") == ("min_capacity",)
    assert first.place("max_capacity") == ("node_groups", "deployment", "max_capacity")
    assert (other.suffix, other.min_capacity) == ("system", 2)
    assert other.place("min_capacity") == ("node_groups", "system", "min_capacity")


def test_a_group_knows_the_addresses_of_its_resources():
    entries = {"9-Odd_name--x": {}}
    groups = check(node_groups=entries)[0].spec().groups.values()
    stack = agent_stack(node_groups=entries)
    for kind in ("aws_eks_node_group", "aws_launch_template"):
        assert {group.address(kind) for group in groups} == resources(stack, kind).keys()

    pinned = {"aws_eks_node_group.eks_9-Odd_name--x": {"node_group_name": "mine"}}
    [warning] = check(node_groups=entries, overrides=pinned)[1]
    assert "leaves no name for a replacement" in warning.message
