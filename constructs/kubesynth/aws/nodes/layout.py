"""All of a cluster's node groups, and the choice of which runs what."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from kubesynth.aws.cluster.control_plane_options import VersionOptions
from kubesynth.aws.nodes.options import NodeGroup, NodeGroupSettings
from kubesynth.aws.nodes.pod_fit import GROUP_LABEL, tolerations_for
from kubesynth.aws.nodes.user_data import NodeEgress
from kubesynth.aws.option_types import ClusterOptions, PolicyArn
from kubesynth.core.options import Options, is_token, rule
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, matching

DEPLOYMENT = "deployment"
# AWS allows 50, and a node has its Name and five from EKS.
MOST_TAGS_ON_NODES = 44


GroupName = Annotated[
    str,
    KNOWN_NOW,
    matching(
        r"[0-9A-Za-z]([\w-]{0,61}[0-9A-Za-z])?",
        "a name for a node group",
        "use up to 63 letters, digits, '-' and '_', with a letter or digit at each end",
    ),
]


class Placement(Options):
    """Ties pods to a node group, and lets them past its taints."""

    agent: GroupName | None = Field(
        default=None, description="The group for the agent's own pods. Unset, any without taints."
    )
    deployments: GroupName | None = Field(
        default=None,
        description="The group for deployments. Unset, `deployment` if `agent` is set, and "
        "otherwise any without taints.",
    )
    controllers: GroupName | None = Field(
        default=None,
        description="The group for coredns and the add-ons' controllers. Unset, as `agent`.",
    )


class NodeLayoutSettings(NodeGroupSettings, VersionOptions, ClusterOptions):
    foreign_names: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("ami_family", "ami_release", "ami_id", "labels", "taints", "ssh_key_name", "user_data"),
        f"that is an option of a group; put it under node_groups.{DEPLOYMENT}",
    )

    node_groups: dict[GroupName, NodeGroup] = Field(
        default={},
        description="More groups of nodes, by name. An entry named `deployment` adds to the group "
        "that `min_capacity`, `instance_types` and the like describe.",
    )
    placement: Placement | None = Field(
        default=None, description="Which group runs the agent, deployments and controllers."
    )
    node_policy_arns: Annotated[list[Annotated[PolicyArn, KNOWN_NOW]], NO_REPEATS] = Field(
        default=[],
        description="More managed policies for the role of every node, such as Systems Manager's.",
    )

    def groups(self) -> dict[str, NodeGroup]:
        """Every group, with `deployment` first."""
        given = {
            field: getattr(self._source(DEPLOYMENT, field), field)
            for field in NodeGroup.model_fields
            if self._is_given(DEPLOYMENT, field)
        }
        others = {name: group for name, group in self.node_groups.items() if name != DEPLOYMENT}
        return {DEPLOYMENT: NodeGroup.model_construct(**given), **others}

    def place(self, name: str, field: str) -> OptionPath:
        """Where a group's option is written, or would be."""
        return (field,) if self._source(name, field) is self else ("node_groups", name, field)

    def node_egress(self) -> NodeEgress:
        return NodeEgress()

    def controllers_group(self) -> str | None:
        return (self.placement.controllers or self.placement.agent) if self.placement else None

    def controller_scheduling(self) -> dict[str, Any]:
        """What a controller's pod needs in its spec to follow `placement`."""
        name = self.controllers_group()
        if name is None or (group := self.groups().get(name)) is None:
            return {}
        tolerations = tolerations_for(group)
        selector = {"nodeSelector": {GROUP_LABEL: name}}
        return {**selector, "tolerations": tolerations} if tolerations else selector

    def groups_that_start_a_node(self) -> set[str]:
        """They begin with one even if their minimum is zero: an autoscaler can't start itself."""
        groups, starting = self.groups(), set[str]()
        untainted = [name for name, group in groups.items() if not group.barring_taints()]
        for home in (self.controllers_group(), self.placement and self.placement.agent):
            choices = [home] if home in groups else untainted or [DEPLOYMENT]
            if not any(name in starting or groups[name].min_capacity > 0 for name in choices):
                starting.add(choices[0])
        return starting

    def _source(self, name: str, field: str) -> NodeGroupSettings:
        entry = self.node_groups.get(name)
        is_flat = name == DEPLOYMENT and field in NodeGroupSettings.model_fields
        if entry is None or (is_flat and field not in entry.model_fields_set):
            return self
        return entry

    def _is_given(self, name: str, field: str) -> bool:
        source = self._source(name, field)
        is_about_nodes = source is not self or field in NodeGroupSettings.model_fields
        return is_about_nodes and field in source.model_fields_set

    @rule
    def deployment_is_described_once(self) -> Iterator[Problem]:
        entry = self.node_groups.get(DEPLOYMENT)
        for field in NodeGroupSettings.model_fields if entry else ():
            is_twice = self._source(DEPLOYMENT, field) is entry and field in self.model_fields_set
            if is_twice and getattr(self, field) != getattr(entry, field):
                yield Problem(
                    ("node_groups", DEPLOYMENT, field),
                    f"differs from the {field} beside node_groups, which describes the same "
                    "group; remove one of them",
                )

    @rule
    def min_is_within_max(self) -> Iterator[Problem]:
        for name in dict.fromkeys([DEPLOYMENT, *self.node_groups]):
            least = self._source(name, "min_capacity").min_capacity
            most = self._source(name, "max_capacity").max_capacity
            if least > most and not is_token([least, most]):
                message = f"{least} is above max_capacity ({most}); raise max_capacity"
                if not self._is_given(name, "min_capacity"):
                    message += ", or set min_capacity"
                yield Problem(self.place(name, "min_capacity"), message)
