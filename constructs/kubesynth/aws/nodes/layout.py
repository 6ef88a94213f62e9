"""All of a cluster's node groups, and the choice of which runs what."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kubesynth.aws.nodes.options import NodeGroup, NodeGroupSettings
from kubesynth.aws.option_types import PolicyArns, SecurityGroup
from kubesynth.core.options import Options, is_token, rule
from kubesynth.core.tokens import is_list_token
from kubesynth.errors import Problem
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


class NodeSettings(NodeGroupSettings):
    """The options that it inherits are the flat ones, which describe the group `deployment`."""

    node_groups: dict[GroupName, NodeGroup] = Field(
        default={},
        description="More groups of nodes, by name. An entry named `deployment` adds to the group "
        "that `min_capacity`, `instance_types` and the like describe.",
    )
    placement: Placement | None = Field(
        default=None, description="Which group runs the agent, deployments and controllers."
    )
    node_policy_arns: PolicyArns = Field(
        default=[],
        description="More managed policies for the role of every node, such as Systems Manager's.",
    )
    node_security_group_ids: Annotated[list[SecurityGroup], NO_REPEATS] = Field(
        default=[],
        description="More security groups for every node, Karpenter's too. Each is an id, or an "
        "address in `extra_resources`. A change rolls the nodes.",
    )
    attach_cluster_security_group: bool = Field(
        default=True,
        description="False keeps the group that EKS makes off the nodes. The rules of "
        "`node_security_group_ids` and `control_plane_security_group_ids` must then carry all the "
        "cluster's traffic, and EFS admits the first of the nodes' groups.",
    )
    pods_use_node_role: bool = Field(
        default=False,
        description="True lets every pod, and so each deployment's code, use its node's IAM role "
        "through the metadata service. A change rolls the nodes.",
    )

    def metadata_hops(self) -> int:
        """One hop keeps the node's role from pods, and so from the code that deployments run."""
        return 2 if self.pods_use_node_role else 1

    def flat_fields(self) -> list[str]:
        """The flat options that count, since an entry named `deployment` doesn't set them."""
        entry = self.node_groups.get(DEPLOYMENT)
        taken = entry.model_fields_set if entry else set()
        return [field for field in NodeGroupSettings.model_fields if field not in taken]

    @rule
    def nodes_have_security_groups(self) -> Iterator[Problem]:
        place = ("node_security_group_ids",)
        if is_list_token(self.node_security_group_ids):
            yield Problem(place, "is a list that only Terraform knows; give each id by itself")
        if not (self.attach_cluster_security_group or self.node_security_group_ids):
            message = "is required while attach_cluster_security_group is false; give the nodes' "
            yield Problem(place, f"{message}groups, or remove that option")

    @rule
    def deployment_is_described_once(self) -> Iterator[Problem]:
        flat = self.flat_fields()
        for field in NodeGroupSettings.model_fields:
            is_twice = field not in flat and field in self.model_fields_set
            if is_twice and getattr(self, field) != getattr(self.node_groups[DEPLOYMENT], field):
                yield Problem(
                    ("node_groups", DEPLOYMENT, field),
                    f"differs from the {field} beside node_groups, which describes the same "
                    "group; remove one of them",
                )

    @rule
    def min_is_within_max(self) -> Iterator[Problem]:
        """Reads what is written: in the spec, a default stands in for a flat option that is bad."""
        for name in dict.fromkeys([DEPLOYMENT, *self.node_groups]):
            flat = self.flat_fields() if name == DEPLOYMENT else []
            low = self if "min_capacity" in flat else self.node_groups[name]
            high = self if "max_capacity" in flat else self.node_groups[name]
            least, most = low.min_capacity, high.max_capacity
            if least > most and not is_token([least, most]):
                message = f"{least} is above max_capacity ({most}); raise max_capacity"
                if "min_capacity" not in low.model_fields_set:
                    message += ", or set min_capacity"
                entry = () if low is self else ("node_groups", name)
                yield Problem((*entry, "min_capacity"), message)
