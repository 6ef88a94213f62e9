"""Checks the node groups against the rest of their cluster."""

from collections.abc import Iterator

from kubesynth.aws.network.vpc_options import zones_outside
from kubesynth.aws.nodes.layout import MOST_TAGS_ON_NODES
from kubesynth.aws.nodes.user_data import size_problems
from kubesynth.aws.option_types import MOST_TAGS
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog import instances
from kubesynth.catalog.aws import architecture_of
from kubesynth.core.options import is_token
from kubesynth.errors import Problem

_GROUPS_QUOTA = 30


def groups_are_within_the_quota(spec: ClusterSpec) -> Iterator[Problem]:
    if (count := len(spec.groups)) > _GROUPS_QUOTA:
        message = f"{count} groups are above EKS's default quota of {_GROUPS_QUOTA}"
        yield Problem(("node_groups",), f"{message}; have it raised", warning=True)


def placement_names_groups(spec: ClusterSpec) -> Iterator[Problem]:
    for field, name in spec.written_placement:
        if name and name not in spec.groups:
            message = f"{name!r} is no node group; choose from {', '.join(spec.groups)}"
            yield Problem(("placement", field), message)


def types_exist_in_the_region(spec: ClusterSpec) -> Iterator[Problem]:
    region = spec.region
    if region is None or is_token(region) or region in instances.REGIONS_WITH_T3A:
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
            if instances.is_too_old(name) and (is_al2023 or architecture_of(name) != "arm64"):
                system = "Amazon Linux 2023" if is_al2023 else "Bottlerocket"
                message = f"{name} can't run {system}; choose a newer family"
                yield Problem(place, message, warning=bool(group.ami_id))
            elif instances.has_accelerator(name) and not group.ami_id:
                message = f"{name} has an accelerator, for which the nodes' image has no driver"
                yield Problem(place, f"{message}; choose a type without one", warning=True)


def releases_suit_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    for name, group in spec.groups.items():
        for problem in group.pin_problems(spec.kubernetes_version):
            yield problem.under("node_groups", name)


def user_data_fits(spec: ClusterSpec) -> Iterator[Problem]:
    egress = spec.node_egress()
    for name, group in spec.groups.items():
        for problem in size_problems(group.ami_family, group.user_data, egress, "EKS"):
            yield problem.under("node_groups", name)


NODE_CHECKS = (
    groups_are_within_the_quota,
    placement_names_groups,
    types_exist_in_the_region,
    zones_are_in_the_region,
    tags_fit_on_nodes,
    types_suit_the_images,
    releases_suit_the_cluster,
    user_data_fits,
)
