"""The cluster, its nodes and its addons."""

from collections.abc import Iterator

from pydantic import Field

from kubesynth.aws.cluster.access_options import AccessOptions
from kubesynth.aws.cluster.addon_options import CoreAddonSettings
from kubesynth.aws.cluster.control_plane_options import ControlPlaneSettings
from kubesynth.aws.cluster.egress_options import EksEgressSettings
from kubesynth.aws.nodes.layout import NodeLayoutSettings
from kubesynth.aws.option_types import (
    SubnetIds,
    VpcId,
    has_too_few,
)
from kubesynth.core.options import rule
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import PartOptions


class EksSettings(
    CoreAddonSettings, AccessOptions, EksEgressSettings, NodeLayoutSettings, ControlPlaneSettings
):
    """The settings that `Eks` shares with the agent's stack."""


def spans_two_zones(field: str, subnet_ids: list[str]) -> Iterator[Problem]:
    if has_too_few(subnet_ids, 2):
        yield Problem((field,), f"{subnet_ids} is too few for EKS; give subnets in two zones")


class EksOptions(PartOptions, EksSettings):
    subnet_ids: SubnetIds = Field(
        description="Subnets in two or more zones, with a route to the internet."
    )
    vpc_id: VpcId | None = Field(default=None, description="Their VPC. Unset, it is looked up.")
    vpc_cidrs: list[str] = Field(
        default=[], description="That VPC's blocks, which `egress.proxy` is not used for."
    )
    subnet_zones: list[str] | None = Field(
        default=None,
        description="Their zones, by name or by id, which the plan checks `instance_types` "
        "against. Unset, it checks them against the whole region.",
    )
    groups_keep_to_zones: bool = Field(
        default=False,
        description="The plan refuses a group's own `subnet_ids` outside the zones of the "
        "cluster's. Set it if EFS has mount targets only there.",
    )

    @rule
    def subnets_span_two_zones(self) -> Iterator[Problem]:
        yield from spans_two_zones("subnet_ids", self.subnet_ids)

    @rule
    def the_vpc_is_reached_directly(self) -> Iterator[Problem]:
        if self.egress and self.egress.proxy and not self.vpc_cidrs:
            yield Problem(("vpc_cidrs",), "is required with egress.proxy; give the VPC's blocks")
