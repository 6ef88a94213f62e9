"""Whether the nodes hold their pods, and the subnets their nodes."""

from collections.abc import Iterator
from ipaddress import IPv4Network
from itertools import cycle
from typing import TYPE_CHECKING

from kubesynth.addons.spec import chart_records
from kubesynth.aws.nodes.placement import deployment_nodes
from kubesynth.catalog.env0 import NODE_CPUS, NODE_MEMORY_GIB
from kubesynth.catalog.instances import size_of
from kubesynth.core.options import is_token
from kubesynth.core.quantities import GIBIBYTE
from kubesynth.env0.helm_values import deployment_request
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import is_reshaped

if TYPE_CHECKING:
    from kubesynth.aws.options import AwsAgentOptions

_TINY = (".nano", ".micro")


def node_size_problems(options: "AwsAgentOptions") -> Iterator[Problem]:
    yield from _below_what_env_zero_asks(options)
    yield from _too_small_for_a_deployment(options)
    groups = options.groups()
    agent_home = options.placement and options.placement.agent
    for name in (name for name in groups if name in (options.controllers_group(), agent_home)):
        if tiny := [kind for kind in groups[name].instance_types if kind.endswith(_TINY)]:
            yield Problem(
                options.place(name, "instance_types"),
                f"a {tiny[0]} holds about 4 pods, and DaemonSets take most of them, so those "
                "that placement sends here may never start; go larger",
                warning=True,
            )


def subnet_problems(options: "AwsAgentOptions") -> Iterator[Problem]:
    """Only of a VPC that the stack makes. The plan checks an existing one."""
    if options.vpc_id:
        return
    needs = {name: g.addresses_needed(options.region) for name, g in options.groups().items()}
    yield from options.address_problems(sum(needs.values()))
    subnets = list(zip(options.private_subnets_cidr_blocks, cycle(options.azs)))
    zones = list(dict.fromkeys(zone for _, zone in subnets))
    for name, group in options.node_groups.items():
        place = ("node_groups", name, "azs")
        if group.subnet_ids and not is_token(group.subnet_ids):
            message = "can't be in the VPC that the stack creates; use azs, or set vpc_id"
            yield Problem(("node_groups", name, "subnet_ids"), message)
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


def _below_what_env_zero_asks(options: "AwsAgentOptions") -> Iterator[Problem]:
    for place, group in deployment_nodes(options.spec()).items():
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


def _too_small_for_a_deployment(options: "AwsAgentOptions") -> Iterator[Problem]:
    cpus, memory = (deployment_request(options.agent_helm_values, r) for r in ("cpu", "memory"))
    groups, region = deployment_nodes(options.spec()), options.region
    small = {at: group.types_without_room(region, cpus, memory) for at, group in groups.items()}
    fits_nowhere = all(
        small[place] == group.known_types(region) and not is_token(group.instance_types)
        for place, group in groups.items()
    )
    may_have_other_nodes = is_reshaped(options, "aws_eks_node_group") or any(
        (record := chart_records().get(release.chart_name())) and record.starts_nodes
        for release in options.helm_releases.values()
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
