"""The options of EFS."""

from collections.abc import Iterator

from pydantic import Field

from kubesynth.aws.key_options import KeySettings
from kubesynth.aws.option_types import (
    SecurityGroupId,
    SubnetIds,
    VpcId,
)
from kubesynth.core.options import is_token, rule
from kubesynth.errors import Problem


class EfsOptions(KeySettings):
    vpc_id: VpcId = Field(description="The VPC of the subnets.")
    subnet_ids: SubnetIds = Field(
        min_length=1, description="The first subnet of each zone gets a mount target."
    )
    subnet_zones: list[str] | None = Field(
        default=None,
        description="Each subnet's zone. Unset, they are looked up, so the subnets must exist "
        "before the plan.",
    )
    security_group_ids: list[SecurityGroupId] = Field(
        min_length=1, description="The security groups of the nodes that mount it."
    )

    @rule
    def each_subnet_has_a_zone(self) -> Iterator[Problem]:
        zones, subnets = self.subnet_zones, self.subnet_ids
        if zones is not None and len(zones) != len(subnets) and not is_token([zones, subnets]):
            yield Problem(("subnet_zones",), f"{zones} doesn't match subnet_ids; give one for each")
