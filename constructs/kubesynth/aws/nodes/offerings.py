"""A group's subnets, types and image, and the plan's checks that AWS has them."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kubesynth.aws.network.vpc import look_up_subnets
from kubesynth.aws.network.vpc_options import is_zone_id
from kubesynth.aws.nodes.options import NodeGroup
from kubesynth.aws.option_types import LATEST
from kubesynth.aws.part import AwsPart
from kubesynth.aws.spec import ClusterSpec, Group
from kubesynth.catalog.aws import REGIONS_WITH_T3A, TYPES_OF_EVERY_REGION, release_parameter
from kubesynth.core.options import is_token
from kubesynth.core.tokens import is_list_token
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, Token, postconditions


class GroupSubnets(NamedTuple):
    ids: list[str]
    zones: list[str] | None
    # Conditions in HCL, and the message for each.
    checks: dict[str, str]


@dataclass
class NodeSubnets:
    """The cluster's subnets, from which each group takes its own."""

    part: AwsPart
    ids: list[str]
    zones: list[str] | None
    groups_keep_to_zones: bool

    def of(self, group: Group) -> GroupSubnets:
        if group.subnet_ids:
            return self._its_own(group.name, group.subnet_ids)
        if group.azs:
            return self._in_zones(group.name, group.azs)
        return GroupSubnets(self.ids, self.zones, {})

    def _its_own(self, name: str, ids: list[str]) -> GroupSubnets:
        own, cluster = self._look_up(f"of_{name}", ids), self._cluster_subnets
        checks = {
            f"alltrue([for id in {own}.vpc_id : contains({cluster}.vpc_id, id)])": (
                f"The subnet_ids of the node group {name} must be in the cluster's VPC."
            )
        }
        if self.groups_keep_to_zones:
            outside = f"setsubtract({own}.availability_zone, {cluster}.availability_zone)"
            checks[f"length({outside}) == 0"] = (
                f'The node group {name} has a subnet in ${{join(", ", {outside})}}, where EFS has '
                "no mount target. Add a subnet there to private_subnet_ids, or choose others."
            )
        return GroupSubnets(ids, as_list(f"{own}.availability_zone"), checks)

    def _in_zones(self, name: str, wanted: list[str]) -> GroupSubnets:
        ids, zones = self.ids, self.zones
        if zones and not is_token(zones) and not is_list_token(ids) and set(wanted) <= set(zones):
            chosen = [id for id, zone in zip(ids, zones, strict=False) if zone in wanted]
            return GroupSubnets(chosen, wanted, {})
        if zones and not is_zone_id(wanted[0]) and not is_zone_id(zones[0]):
            has = self.part.add_local("cluster_zones", name, zones)
        else:
            attribute = "availability_zone_id" if is_zone_id(wanted[0]) else "availability_zone"
            has = f"{self._cluster_subnets}.{attribute}"
        check = {
            f"length(setsubtract({json.dumps(wanted)}, {has})) == 0": (
                f"A zone in the azs of the node group {name} has no subnet of the cluster. "
                f'Choose from ${{join(", ", distinct({has}))}}.'
            )
        }
        every = self.part.add_local("cluster_subnets", name, ids)
        inside = f"[for i, zone in {has} : {every}[i] if contains({json.dumps(wanted)}, zone)]"
        return GroupSubnets(as_list(inside), wanted, check)

    @cached_property
    def _cluster_subnets(self) -> str:
        return self._look_up("cluster", self.ids)

    def _look_up(self, suffix: str, ids: list[str]) -> str:
        """The subnets, as a splat in HCL."""
        found = look_up_subnets(self.part, suffix, ids)
        return f"data.aws_subnet.{found.friendly_unique_id}[*]"


def as_list(hcl: str) -> list[str]:
    return Token.as_list(Token.as_any(f"${{{hcl}}}"))


# Every zone has one of these. Without them, a place that lacks all of a group's types would look
# the same as one for which EC2 publishes nothing, and that one must not be refused.
_COMMON_TYPES = ["m4.large", "m5.large", "t3.micro"]


def instance_types_of(part: AwsPart, group: Group) -> list[str]:
    if group.chooses_types():
        return group.instance_types
    if not is_token(part.region):
        return group.known_types(part.region)
    has_all = Fn.contains(list(REGIONS_WITH_T3A), part.region)
    fewer = list(TYPES_OF_EVERY_REGION)
    return Token.as_list(Fn.conditional(has_all, group.instance_types, fewer))


def look_up_release(
    part: AwsPart, spec: ClusterSpec, nodes: NodeGroup, architecture: str, suffix: str = ""
) -> str:
    """The release that `ami_release` means. A pin that AWS doesn't publish stops the plan."""
    pin = None if nodes.ami_release == LATEST else nodes.ami_release
    message = f"The ami_release {pin} doesn't exist. Did you mean ${{self.insecure_value}}?"
    tells_release = pin and nodes.ami_family == "bottlerocket"
    checks = {f'self.insecure_value == "{pin}"': message}
    found = part.add(
        aws.data_aws_ssm_parameter.DataAwsSsmParameter,
        suffix,
        name=release_parameter(nodes.ami_family, spec.kubernetes_version, architecture, pin),
        lifecycle=postconditions(checks) if tells_release else None,
    )
    return pin or str(found.insecure_value)


def offering_checks(
    part: AwsPart, cluster_name: str, group: Group, types: list[str], zones: list[str] | None
) -> dict[str, str]:
    """A group's preconditions: no type that all its zones lack, and no zone that lacks all types.

    One zone may lack one type, as with the default in Tokyo. Without `zones`, the region decides.
    """

    def local(name: str, value: Any) -> str:
        return part.add_local(name, group.suffix, value)

    types = types if is_token(types) else sorted(types)
    wanted = local("instance_types", types)
    # Through a local, a subnet that is yet to be made doesn't put the look-up off to the apply.
    given = local("zones", zones) if zones else None
    offers = _look_up_offerings(part, group.suffix, types, given)
    kinds, locations = f"{offers}.instance_types", f"{offers}.locations"
    known = f"tolist(setintersection({given or locations}, {locations}))"
    places = local("offering_places", f"${{{known}}}")
    lacking = local(
        "lacking_types", f"${{setsubtract({wanted}, matchkeys({kinds}, {locations}, {places}))}}"
    )
    checks = {
        f"length({places}) == 0 || length({lacking}) == 0": (
            f'EC2 has no ${{join(", ", {lacking})}} in ${{join(", ", {places})}}. '
            "Change instance_types."
        )
    }
    if given:
        bare = local(
            "bare_zones", f"${{setsubtract({places}, matchkeys({locations}, {kinds}, {wanted}))}}"
        )
        running = _running_nodes(part, cluster_name, group, types)
        # EKS sometimes takes such a group, and one that runs must not become an error.
        checks[f"length({bare}) == 0 || length({lacking}) > 0 || length({running}) > 0"] = (
            f'No node can start in ${{join(", ", {bare})}}, where EC2 has none of '
            f'${{join(", ", {wanted})}}. Add a type to instance_types, or choose other zones.'
        )
    return checks


def check_some_type_exists(part: AwsPart, types: list[str]) -> None:
    """For a pool, which needs only one of its types in the region."""
    wanted, offered = part.add_local("instance_types", "", types), "self.instance_types"
    test = f"length({offered}) == 0 || length(setintersection({offered}, {wanted})) > 0"
    message = f'EC2 has none of ${{join(", ", {wanted})}} in this region. Change instance_types.'
    _look_up_offerings(part, "", types, None, lifecycle=postconditions({test: message}))


def _look_up_offerings(
    part: AwsPart, suffix: str, types: list[str], zones: str | None, **config: Any
) -> str:
    """A group's has no condition of its own, which would put it off until the subnets exist."""
    by_zone = (
        f'${{length(regexall("-az[0-9]+$", {zones}[0])) > 0 '
        '? "availability-zone-id" : "availability-zone"}'
    )
    module = aws.data_aws_ec2_instance_type_offerings
    asked = Token.as_list(Fn.concat([types, _COMMON_TYPES]))
    return part.look_up(
        module.DataAwsEc2InstanceTypeOfferings,
        suffix,
        location_type=by_zone if zones else "region",
        filter=[module.DataAwsEc2InstanceTypeOfferingsFilter(name="instance-type", values=asked)],
        **config,
    )


def _running_nodes(part: AwsPart, cluster_name: str, group: Group, types: list[str]) -> str:
    module = aws.data_aws_instances
    found = part.look_up(
        module.DataAwsInstances,
        group.suffix,
        instance_tags={"eks:cluster-name": cluster_name},
        filter=[
            module.DataAwsInstancesFilter(name="instance-type", values=types),
            # A replacement has a number after its name.
            module.DataAwsInstancesFilter(
                name="tag:eks:nodegroup-name", values=[group.name, f"{group.name}-?"]
            ),
        ],
    )
    return f"{found}.ids"
