import cdktf
import pytest
from cdktf_cdktf_provider_helm.provider import HelmProvider
from constructs import Construct

from kubesynth import Env0Agent, InputError, PartGroup, Project
from kubesynth.env0.options import Env0AgentOptions
from kubesynth.terraform.part import MOVED
from tests.support import stack_json
from tests.support.aws_stacks import resources


@pytest.fixture
def project():
    return Project()


@pytest.fixture
def stack(project):
    stack = cdktf.TerraformStack(project.terraform, "s")
    HelmProvider(stack, "helm")
    return stack


def releases(project):
    return sorted(resources(stack_json(project, "s"), "helm_release"))


def test_the_same_options_give_the_same_address_however_they_are_passed(project, stack):
    Env0Agent(Construct(stack, "a"), "agent", Env0AgentOptions(agent_namespace="a"))
    Env0Agent(Construct(stack, "b"), "agent", {"agent_namespace": "b"})
    Env0Agent(Construct(stack, "c"), "agent", agent_namespace="c")
    assert releases(project) == [f"helm_release.{name}_agent" for name in "abc"]


def test_an_apps_own_constructs_count_as_released_unless_they_are_groups(project, stack):
    Env0Agent(Construct(stack, "blue"), "agent")
    Env0Agent(PartGroup(Construct(stack, "green"), "group"), "agent")
    first = Env0Agent(PartGroup(stack, "group"), "agent")
    Env0Agent(first, "inner")
    names = ["agent", "agent_inner", "blue_agent", "green_agent"]
    assert releases(project) == [f"helm_release.{name}" for name in names]


def test_two_parts_never_share_an_address(project, stack):
    for group in "ab":
        Env0Agent(PartGroup(stack, group), "agent")
    with pytest.raises(InputError, match=r"s\.b\.agent: two entries would share"):
        project.render()


def test_former_addresses_get_moved_blocks_beside_the_users_own(project, stack, monkeypatch):
    moved = {
        "helm_release.{part}_oldest": "helm_release.{part}",
        "helm_release.{part}_older": "helm_release.{part}",
        "random_id.{part}": "random_id.{part}_absent",
    }
    monkeypatch.setitem(MOVED, "Env0Agent", moved)
    Env0Agent(stack, "mine")
    stack.add_override("moved", [{"from": "random_id.a", "to": "random_id.b"}])
    assert [(block["from"], block["to"]) for block in stack_json(project, "s")["moved"]] == [
        ("helm_release.mine_oldest", "helm_release.mine_older"),
        ("helm_release.mine_older", "helm_release.mine"),
        ("random_id.a", "random_id.b"),
    ]
