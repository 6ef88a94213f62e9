"""What an add-on for EKS says of itself besides: the nodes that it adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from kubesynth.addons.spec import AddOnSpec
from kubesynth.aws.nodes.options import NodeGroup
from kubesynth.core.options import Options, any_spelling

# Each but the last is its chart's name.
Autoscaling = Literal["cluster-autoscaler", "karpenter", "none"]


class AutoscalingChoice(Options):
    autoscaling: Annotated[Autoscaling, any_spelling()] = Field(
        default="cluster-autoscaler",
        description="What adds nodes. The cluster autoscaler resizes the node groups. Karpenter "
        "leaves them as they are, and starts nodes of its own for deployments.",
    )


@dataclass(frozen=True)
class Pool:
    """Nodes that an add-on starts for deployments, which then run on no group."""

    name: str
    # The nodes' label that holds that name.
    label: str
    # The add-on's title, and the value of `autoscaling` that is also the option with its settings.
    owner: str
    option: str
    # The nodes as a scheduler sees them, for each capacity type. The last can always be had.
    nodes: Sequence[NodeGroup]
    instance_types: Sequence[str]


@dataclass(frozen=True)
class AwsAddOnSpec(AddOnSpec):
    resizes_groups: bool = False
    pool: Pool | None = None


def one_autoscaler(chosen: str) -> dict[str, str]:
    """The `conflicts` of a choice of `autoscaling`."""
    message = f"can't run beside the stack's {chosen}; remove it, or set autoscaling to none"
    return dict.fromkeys(get_args(Autoscaling)[:-1], message)
