"""A VPC that someone else made, checked during the plan."""

import json
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.catalog.eks import UNSUPPORTED_ZONE_IDS
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import (
    Fn,
    TerraformCount,
    TerraformLocal,
    TerraformResource,
    Token,
    postconditions,
)
from kubesynth.terraform.part import Part

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.data_aws_vpc import DataAwsVpc


def look_up_subnets(part: Part, suffix: str, ids: list[str], **config: Any) -> Any:
    count = TerraformCount.of(Fn.length_of(ids))
    id = Token.as_string(Fn.element(ids, count.index))
    return part.add(aws.data_aws_subnet.DataAwsSubnet, suffix, count=count, id=id, **config)


def look_up_zones(part: Part, subnet_ids: list[str], **config: Any) -> list[str]:
    """Each subnet's zone, through the data source `aws_subnet.<part>`."""
    subnets = look_up_subnets(part, "", subnet_ids, **config)
    return Token.as_list(Fn.lookup_nested(subnets, ["*", "availability_zone"]))


class ExistingVpc(Part):
    """Has the attributes of Vpc that the other parts use."""

    vpc: "DataAwsVpc"

    def __init__(self, scope: Construct, id: str, vpc_id: str, subnet_ids: list[str]) -> None:
        super().__init__(scope, id)
        self.vpc_id = vpc_id
        self.private_subnet_ids = subnet_ids
        self.egress: list[TerraformResource] = []
        unsupported = json.dumps(UNSUPPORTED_ZONE_IDS)
        self.private_subnet_zones = look_up_zones(
            self,
            subnet_ids,
            vpc_id=vpc_id,
            lifecycle=postconditions(
                {
                    f"!contains({unsupported}, self.availability_zone_id)": (
                        "${self.id} is in ${self.availability_zone_id}, which can't host EKS. "
                        "Remove it from private_subnet_ids."
                    )
                }
            ),
        )
        zones = self.add(TerraformLocal, "zones", expression=self.private_subnet_zones)
        self.vpc = self.add(
            aws.data_aws_vpc.DataAwsVpc,
            id=vpc_id,
            lifecycle=postconditions(
                {
                    "self.enable_dns_hostnames && self.enable_dns_support": (
                        "Nodes can't join without DNS. Turn on DNS hostnames and DNS resolution "
                        "in ${self.id}."
                    ),
                    f"length(distinct(local.{zones.friendly_unique_id})) >= 2": (
                        "All of private_subnet_ids are in one zone. EKS needs two."
                    ),
                }
            ),
        )
