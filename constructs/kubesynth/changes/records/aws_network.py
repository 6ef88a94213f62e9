"""The VPC and what is in it."""

from kubesynth.addons.spec import HARMLESS, Danger
from kubesynth.changes.harmless import (
    always,
    becomes,
    same_callers,
    same_source,
)
from kubesynth.changes.record import HOLDS_NONE, Argument, Record, computed

_ROUTING = Danger(
    "Traffic that takes this way is cut off", "Check that no node or load balancer depends on it."
)

RESOURCES = {
    "aws_vpc": Record(
        [
            "cidr_block",
            Argument("instance_tenancy", "default"),
            "ipv4_ipam_pool_id",
            "ipv4_netmask_length",
        ],
        Danger(
            "AWS deletes no VPC that is in use, and a cluster can't move to another",
            "Undo the change. To move, add a second stack beside this one.",
            error=True,
        ),
        reset=["instance_tenancy assign_generated_ipv6_cidr_block"],
        quiet={"enable_dns_* enable_network_address_usage_metrics": becomes(True)},
    ),
    "aws_subnet": Record(
        [
            "cidr_block",
            "vpc_id",
            "outpost_arn",
            Argument("ipv6_native", False),
            *computed("availability_zone", "availability_zone_id"),
        ],
        Danger(
            "AWS deletes no subnet that is in use",
            "Check that it holds no load balancer or other network interface.",
        ),
        reset=["map_public_ip_on_launch assign_ipv6_address_on_creation ipv6_cidr_block"],
        quiet={"map_public_ip_on_launch": becomes(False, None)},
    ),
    "aws_internet_gateway": Record(
        [], Danger("The VPC loses its way to the internet", "Undo the change.", error=True)
    ),
    "aws_eip": Record(
        [
            *computed("domain", "ipam_pool_id", "network_border_group", "public_ipv4_pool"),
            "address",
        ],
        Danger(
            "Its public address is released, and you can't count on getting it back",
            "Update every allow list that names the address.",
        ),
    ),
    "aws_nat_gateway": Record(
        [
            "allocation_id",
            "subnet_id",
            Argument("connectivity_type", "public"),
            *computed("availability_mode", "private_ip", "vpc_id"),
        ],
        Danger(
            "Connections through it break, and a running deployment can fail",
            "Apply while no deployment runs.",
            kills_deployments=True,
        ),
    ),
    "aws_route_table": Record(["vpc_id"], _ROUTING),
    "aws_route": Record(
        [
            "route_table_id",
            "destination_cidr_block",
            "destination_ipv6_cidr_block",
            "destination_prefix_list_id",
        ],
        _ROUTING,
        quiet={"nat_gateway_id": same_source},
    ),
    "aws_route_table_association": Record(
        ["subnet_id", "gateway_id"], _ROUTING, quiet={"route_table_id": same_source}
    ),
    "aws_security_group": Record(
        [
            Argument("description", "Managed by Terraform"),
            *computed("name", "name_prefix", "vpc_id"),
        ],
        Danger(
            "The traffic that it admits is refused, and AWS deletes no group that is in use",
            "Check what is attached to it.",
        ),
        quiet={
            "*gress.description revoke_rules_on_delete": always,
            "*gress.*cidr_blocks *gress.security_groups": same_callers,
        },
        defining="name description vpc_id",
    ),
    # Terraform only forgets the group, which AWS keeps.
    "aws_default_security_group": Record(computed("vpc_id", "name_prefix"), HARMLESS),
    "aws_ec2_tag": Record(["resource_id", "key"], HARMLESS, quiet={"value": always}),
    "aws_security_group_rule": Record(
        loss=HOLDS_NONE,
        quiet={"description": always},
        defining="description security_group_id type protocol from_port to_port self "
        "source_security_group_id cidr_blocks ipv6_cidr_blocks prefix_list_ids",
    ),
}
