"""Checks the node groups against their cluster, their subnets and their pods."""

from collections.abc import Iterator
from ipaddress import IPv4Network
from itertools import cycle

from kubesynth.addons.spec import chart_records
from kubesynth.aws.network.vpc_options import zones_outside
from kubesynth.aws.nodes.layout import MOST_TAGS_ON_NODES
from kubesynth.aws.nodes.placement import deployment_nodes
from kubesynth.aws.nodes.user_data import size_problems
from kubesynth.aws.option_types import MOST_TAGS
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.aws import (
    REGIONS_WITH_T3A,
    architecture_of,
    has_accelerator,
    is_too_old,
    size_of,
)
from kubesynth.catalog.env0 import NODE_CPUS, NODE_MEMORY_GIB
from kubesynth.core.options import is_token
from kubesynth.core.quantities import GIBIBYTE
from kubesynth.core.trees import dig
from kubesynth.env0.helm_values import deployment_request
from kubesynth.errors import Problem

_GROUPS_QUOTA = 30
# Addresses in each subnet.
_KEPT_BY_AWS = 5
_TINY = (".nano", ".micro")


def groups_are_within_the_quota(spec: ClusterSpec) -> Iterator[Problem]:
    if (count := len(spec.groups)) > _GROUPS_QUOTA:
        message = f"{count} groups are above EKS's default quota of {_GROUPS_QUOTA}"
        yield Problem(("node_groups",), f"{message}; have it raised", warning=True)


def placement_names_groups(spec: ClusterSpec) -> Iterator[Problem]:
    for field, name in spec.written_placement:
        if name and name not in spec.groups:
            message = f"{name!r} is no node group; choose from {', '.join(spec.groups)}"
            yield Problem(("placement", field), message)


def names_are_left_free(spec: ClusterSpec) -> Iterator[Problem]:
    for group in spec.groups.values():
        address = group.address("aws_eks_node_group")
        if dig(spec.by_hand, address, "node_group_name"):
            yield Problem(
                ("overrides", address, "node_group_name"),
                "leaves no name for a replacement, which starts beside the old group; remove it, "
                "and a running group keeps its name all the same",
                warning=True,
            )


def types_exist_in_the_region(spec: ClusterSpec) -> Iterator[Problem]:
    region = spec.region
    if region is None or is_token(region) or region in REGIONS_WITH_T3A:
        return
    for group in spec.groups.values():
        for index, name in group.listed_types() if group.chooses_types() else []:
            if name.startswith("t3a."):
                yield Problem(
                    (*group.place("instance_types"), index),
                    f"{name} is not known to exist in {region}, and the plan refuses a type that "
                    f"the zones lack; use {name.replace('t3a', 't3')}",
                    warning=True,
                )


def zones_are_in_the_region(spec: ClusterSpec) -> Iterator[Problem]:
    for name, group in spec.groups.items():
        yield from (p.under("node_groups", name) for p in zones_outside(spec.region, group.azs))


def tags_fit_on_nodes(spec: ClusterSpec) -> Iterator[Problem]:
    message = f"leave no room for those that EKS gives a node; keep {MOST_TAGS_ON_NODES}"
    if MOST_TAGS_ON_NODES < len(spec.tags) <= MOST_TAGS:
        yield Problem(("tags",), f"{len(spec.tags)} tags {message}")
    for group in spec.groups.values():
        if group.tags and (count := len(spec.tags | group.tags)) > MOST_TAGS_ON_NODES:
            yield Problem(group.place("tags"), f"{count} tags, with the cluster's, {message}")


def types_suit_the_images(spec: ClusterSpec) -> Iterator[Problem]:
    for group in spec.groups.values():
        is_al2023 = group.ami_family == "al2023"
        for index, name in group.listed_types():
            place = (*group.place("instance_types"), index)
            # Of the old families, only AL2023 is known to fail on the Arm one.
            if is_too_old(name) and (is_al2023 or architecture_of(name) != "arm64"):
                system = "Amazon Linux 2023" if is_al2023 else "Bottlerocket"
                message = f"{name} can't run {system}; choose a newer family"
                yield Problem(place, message, warning=bool(group.ami_id))
            elif has_accelerator(name) and not group.ami_id:
                message = f"{name} has an accelerator, for which the nodes' image has no driver"
                yield Problem(place, f"{message}; choose a type without one", warning=True)


def releases_suit_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    for name, group in spec.groups.items():
        for problem in group.pin_problems(spec.kubernetes_version, spec.egress):
            yield problem.under("node_groups", name)


def user_data_fits(spec: ClusterSpec) -> Iterator[Problem]:
    egress = spec.egress
    for name, group in spec.groups.items():
        for problem in size_problems(group.ami_family, group.user_data, egress, "EKS"):
            yield problem.under("node_groups", name)


def subnets_hold_the_nodes(spec: ClusterSpec) -> Iterator[Problem]:
    """Only of a VPC that the stack makes. The plan checks an existing one."""
    if (vpc := spec.own_vpc) is None:
        return
    needs = {name: g.addresses_needed(spec.region) for name, g in spec.groups.items()}
    blocks = vpc.subnet_blocks("private_subnets_cidr_blocks")
    if len(blocks) > 1 and not is_token(blocks):
        held = sum(IPv4Network(block).num_addresses - _KEPT_BY_AWS for block in blocks)
        if held < (needed := sum(needs.values())):
            yield Problem(
                ("private_subnets_cidr_blocks",),
                f"hold {held} addresses in all, and pods take theirs from the same subnets, so "
                f"the nodes need {needed} or more at max_capacity; use larger subnets, or lower "
                "max_capacity",
                warning=True,
            )
    subnets = list(zip(blocks, cycle(vpc.azs)))
    zones = list(dict.fromkeys(zone for _, zone in subnets))
    for name, group in spec.groups.items():
        place = group.place("azs")
        if group.subnet_ids and not is_token(group.subnet_ids):
            message = "can't be in the VPC that the stack creates; use azs, or set vpc_id"
            yield Problem(group.place("subnet_ids"), message)
        elif zones and (stray := [zone for zone in group.azs if zone not in zones]):
            yield Problem(
                place, f"{stray[0]} has no private subnet; choose from {', '.join(zones)}"
            )
        elif zones and group.azs and not is_token(subnets):
            held = sum(IPv4Network(b).num_addresses for b, zone in subnets if zone in group.azs)
            if held < needs[name]:
                yield Problem(
                    place,
                    f"have {held} addresses, and the group needs {needs[name]} or more at "
                    "max_capacity; add a zone, or lower max_capacity",
                    warning=True,
                )


def types_are_what_env_zero_asks(spec: ClusterSpec) -> Iterator[Problem]:
    for place, group in deployment_nodes(spec).items():
        for index, kind in enumerate(group.instance_types):
            size = size_of(kind)
            if kind.endswith((*_TINY, ".small", ".medium")) or (
                size and size.memory_gib < NODE_MEMORY_GIB
            ):
                yield Problem(
                    (*place, index),
                    f"{kind} is below the {NODE_CPUS} CPUs and {NODE_MEMORY_GIB} GiB that env zero "
                    "asks for; go larger",
                    warning=True,
                )


def a_deployment_fits_a_node(spec: ClusterSpec) -> Iterator[Problem]:
    if spec.agent is None or spec.pool:  # A pool's owner has its own rules.
        return
    cpus, memory = (deployment_request(spec.agent.agent_helm_values, r) for r in ("cpu", "memory"))
    groups, region = deployment_nodes(spec), spec.region
    small = {at: group.types_without_room(region, cpus, memory) for at, group in groups.items()}
    fits_nowhere = all(
        small[place] == group.known_types(region) and not is_token(group.instance_types)
        for place, group in groups.items()
    )
    may_have_other_nodes = spec.is_reshaped("aws_eks_node_group") or any(
        (record := chart_records().get(chart)) and record.starts_nodes
        for chart in spec.listed_charts
    )
    result = "none would ever start" if fits_nowhere else "such nodes would stand idle"
    for place in filter(small.get, small):
        yield Problem(
            place,
            f"no deployment fits a node of {' or '.join(small[place])}, and {result}: each asks "
            f"for {float(cpus):g} CPUs and {float(memory / GIBIBYTE):.3g} GiB; choose larger "
            "types, or lower the limits or requests in agent_helm_values",
            warning=not fits_nowhere or may_have_other_nodes,
        )


def placed_pods_have_room(spec: ClusterSpec) -> Iterator[Problem]:
    homes = (spec.placement.controllers, spec.placement.agent)
    for group in (group for name, group in spec.groups.items() if name in homes):
        if tiny := [kind for kind in group.instance_types if kind.endswith(_TINY)]:
            yield Problem(
                group.place("instance_types"),
                f"a {tiny[0]} holds about 4 pods, and DaemonSets take most of them, so those "
                "that placement sends here may never start; go larger",
                warning=True,
            )
