"""What describes one group of nodes."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from kubesynth.addons.egress_options import Egress
from kubesynth.aws.network.vpc_options import Zone, is_zone_id
from kubesynth.aws.nodes.user_data import UserData, user_data_problems
from kubesynth.aws.option_types import LATEST, SecurityGroup, SubnetIds, TagOptions
from kubesynth.catalog.aws import (
    DEFAULT_TYPES,
    FIRST_AL2023_WITH_A_PROXY,
    AmiFamily,
    addresses_per_interface,
    architecture_of,
    default_types,
    size_of,
)
from kubesynth.core.options import Options, any_spelling, is_token, rule
from kubesynth.core.quantities import GIBIBYTE
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import LabelKey, LabelValue
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, OR_TOKEN, matching, unused

# Ours stays the same when a group is replaced. EKS's has the name, which then changes.
GROUP_LABEL = "kubesynth/node-group"
EKS_GROUP_LABEL = "eks.amazonaws.com/nodegroup"
_LONGEST_KEY = 63


def _fits_eks(key: str) -> str:
    if key == GROUP_LABEL:
        raise ValueError(f"{key} is set by kubesynth, to a group's name; use another key")
    if len(key) > _LONGEST_KEY:
        raise ValueError(f"{key!r} is longer than the {_LONGEST_KEY} characters that EKS takes")
    return key


# Where pods can run is checked now, so labels and taints must be known now.
_KNOWN_FIRST = BeforeValidator(KNOWN_NOW.func)
NodeKey = Annotated[LabelKey, AfterValidator(_fits_eks), _KNOWN_FIRST]
NodeValue = Annotated[LabelValue, _KNOWN_FIRST]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
EFFECTS_IN_EKS: dict[Effect, str] = {
    "NoSchedule": "NO_SCHEDULE",
    "PreferNoSchedule": "PREFER_NO_SCHEDULE",
    "NoExecute": "NO_EXECUTE",
}


def _in_either_spelling(effect: object) -> object:
    return next((ours for ours, eks in EFFECTS_IN_EKS.items() if eks == effect), effect)


class Taint(Options):
    """Keeps pods off a group's nodes, unless they tolerate it."""

    key: NodeKey = Field(description="The taint's key.")
    value: NodeValue = Field(default="", description="The taint's value.")
    effect: Annotated[Effect, BeforeValidator(_in_either_spelling)] = Field(
        default="NoSchedule", description="What happens to a pod that doesn't tolerate it."
    )


_RELEASES = {
    "al2023": (r"1\.\d+\.\d+-\d{8}", "1.35.2-20260304"),
    "bottlerocket": (r"\d+\.\d+\.\d+-[0-9a-f]{8}", "1.54.0-5043decc"),
}

ImageId = Annotated[
    str,
    matching(
        r"ami-([0-9a-f]{8}|[0-9a-f]{17})", "an image's id", "give one such as ami-0123456789abcdef0"
    ),
]


InstanceType = Annotated[
    str,
    matching(
        r"(?!mac)[a-z][a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal[a-z0-9-]*)",
        "a Linux instance type",
        "give one such as t3.xlarge",
    ),
]

_RESERVED_IN_LABELS = ("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")
# What eksctl and terraform-aws-eks call each option.
_OTHER_NAMES = {
    "min_capacity": ("min_size", "minSize", "desired_size", "desiredCapacity"),
    "max_capacity": ("max_size", "maxSize"),
    "node_disk_size": ("disk_size", "volumeSize"),
    "capacity_type": ("spot",),
    "ami_family": ("ami_type",),
    "ami_release": ("ami_release_version", "release_version", "releaseVersion"),
    "ami_id": ("ami", "image_id"),
    "ssh_key_name": ("ssh", "key_name", "remote_access"),
    "azs": ("availabilityZones",),
    "security_group_ids": ("vpc_security_group_ids", "securityGroups"),
    "user_data": ("cloudinit_pre_nodeadm", "bootstrap_extra_args", "preBootstrapCommands"),
}
_MOST_TYPES = 20
_NODES_QUOTA = 450
# The least that the system, the kubelet and the DaemonSets keep of a node.
_KEPT_CPUS = 0.2
_KEPT_GIB = 0.35
_USABLE_MEMORY = 0.97


class NodeGroupSettings(Options):
    min_capacity: Annotated[int, Field(ge=0), OR_TOKEN] = Field(
        default=2, description="The fewest nodes."
    )
    max_capacity: Annotated[int, Field(ge=1), OR_TOKEN] = Field(
        default=20, description="The most nodes."
    )
    instance_types: Annotated[list[InstanceType], NO_REPEATS] = Field(
        default=list(DEFAULT_TYPES),
        min_length=1,
        description="Node types, all x86 or all Arm. The default leaves out t3a in a region that "
        "lacks it. A new group prefers them in this order. Another set of types replaces the "
        "group, and another order changes nothing.",
    )
    capacity_type: Annotated[Literal["SPOT", "ON_DEMAND"], any_spelling()] = Field(
        default="ON_DEMAND",
        description="`SPOT` nodes cost less, but AWS may reclaim one, which kills the deployment "
        "that runs on it. A change replaces the nodes.",
    )
    node_disk_size: int = Field(
        default=50, ge=20, le=16384, description="Each node's encrypted gp3 disk, in GiB."
    )
    encrypt_disks: bool = Field(
        default=True,
        description="False leaves it to the account's default, unless `kms_keys` or `kms_key_arn` "
        "gives the disks a key. A change rolls the nodes.",
    )
    force_node_update: bool = Field(
        default=False,
        description="An update of the nodes fails if a pod, such as a running deployment, hasn't "
        "left its node after 15 minutes. True kills the pod and goes on.",
    )

    def chooses_types(self) -> bool:
        return "instance_types" in self.model_fields_set

    def known_types(self, region: str | None) -> list[str]:
        """The group's instance types, less any that only Terraform will know."""
        if self.chooses_types() or region is None or is_token(region):
            return [name for _, name in self.listed_types()]
        return list(default_types(region))

    def addresses_needed(self, region: str | None) -> int:
        """At its largest. The CNI fills one interface on a node, and a spare with its first pod."""
        if is_token(self.max_capacity):
            return 0
        each = max(map(addresses_per_interface, self.known_types(region)), default=0)
        return self.max_capacity * each * 2

    def types_without_room(self, region: str | None, cpus: Decimal, memory: Decimal) -> list[str]:
        """The types that surely can't hold a pod with these requests."""
        return [
            name
            for name in self.known_types(region)
            if (size := size_of(name))
            and (
                cpus > size.cpus - _KEPT_CPUS
                or memory / GIBIBYTE > size.memory_gib * _USABLE_MEMORY - _KEPT_GIB
            )
        ]

    @rule
    def max_is_within_the_quota(self) -> Iterator[Problem]:
        if self.max_capacity > _NODES_QUOTA:
            yield Problem(
                ("max_capacity",),
                f"{self.max_capacity} is above EKS's default quota of {_NODES_QUOTA} nodes in a "
                "group; lower it, or have the quota raised",
                warning=True,
            )

    @rule
    def nodes_share_an_architecture(self) -> Iterator[Problem]:
        known = {architecture_of(name): name for _, name in self.listed_types()}
        if len(known) > 1:
            yield Problem(
                ("instance_types",),
                f"{known['arm64']} is Arm and {known['x86_64']} is x86, "
                "but the nodes share one image; keep one kind",
            )

    @rule
    def types_suit_eks(self) -> Iterator[Problem]:
        if len(self.instance_types) > _MOST_TYPES:
            yield Problem(
                ("instance_types",),
                f"{len(self.instance_types)} types are more than the {_MOST_TYPES} that EKS "
                "documents for a group; remove some",
                warning=True,  # It is known to take more.
            )

    def listed_types(self) -> list[tuple[int, str]]:
        return [(i, name) for i, name in enumerate(self.instance_types) if not is_token(name)]


class NodeGroup(TagOptions, NodeGroupSettings):
    """One managed group of nodes."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        name: f"that is another tool's name; use {ours}"
        for ours, names in _OTHER_NAMES.items()
        for name in names
    } | dict.fromkeys(
        ("iam", "iam_role_additional_policies", "node_policy_arns"),
        "all groups share one role; put node_policy_arns beside node_groups",
    )

    ami_family: Annotated[AmiFamily, any_spelling()] = Field(
        default="al2023", description="The nodes' operating system. A change replaces the nodes."
    )
    ami_release: str | None = Field(
        default=None,
        description="A release of the image to pin, or `latest` to roll each new one at the next "
        "apply. Unset, the nodes get the newest whenever something else replaces them.",
    )
    ami_id: ImageId | None = Field(
        default=None,
        description="An image of your own, built from EKS's image of `ami_family`. The nodes keep "
        "its Kubernetes version until you give another.",
    )
    labels: dict[NodeKey, NodeValue] = Field(
        default={}, description="The nodes' Kubernetes labels."
    )
    taints: list[Taint] = Field(default=[], max_length=50, description="The nodes' taints.")
    tags: dict[str, str] = Field(
        default={}, description="Tags for the group and its nodes, besides the cluster's."
    )
    azs: Annotated[list[Zone], NO_REPEATS] = Field(
        default=[],
        description="Use only the cluster's subnets in these zones. A change replaces the nodes.",
    )
    subnet_ids: SubnetIds = Field(
        default=[],
        description="Other subnets of the cluster's VPC to use. A change replaces the nodes.",
    )
    security_group_ids: Annotated[list[SecurityGroup], NO_REPEATS] = Field(
        default=[], description="Security groups for the nodes, besides those that every node has."
    )
    ssh_key_name: Annotated[str, Field(min_length=1, max_length=255)] | None = Field(
        default=None,
        description="An EC2 key pair for logging in to the nodes. It opens no port: give one of "
        "`security_group_ids` a rule for that.",
    )
    max_unavailable: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="How many nodes an update replaces at once. Unset, half of them.",
    )
    user_data: UserData = Field(
        default=[],
        description="One text or several. For AL2023 each is a script, a `#cloud-config`, a "
        "NodeConfig or a MIME archive, and for Bottlerocket it is TOML. A change rolls the nodes.",
    )

    def barring_taints(self) -> list[Taint]:
        return [taint for taint in self.taints if taint.effect != "PreferNoSchedule"]

    def pin_problems(self, kubernetes_version: str, egress: Egress | None) -> Iterator[Problem]:
        release = self.ami_release or ""
        # Only AL2023's releases name a version of Kubernetes.
        is_pin = self.ami_family == "al2023" and release.startswith("1.")
        if is_pin and not release.startswith(f"{kubernetes_version}."):
            yield Problem(
                ("ami_release",),
                f"{release} is not for kubernetes_version {kubernetes_version}; "
                f"pin a {kubernetes_version} release, or use {LATEST}",
            )
        elif is_pin and egress and egress.proxy and release[-8:] < FIRST_AL2023_WITH_A_PROXY:
            yield Problem(
                ("ami_release",),
                f"{release} ignores egress.proxy; pin a release from "
                f"{FIRST_AL2023_WITH_A_PROXY} on, or use {LATEST}",
            )

    @rule
    def release_is_of_the_family(self) -> Iterator[Problem]:
        release, (form, example) = self.ami_release, _RELEASES[self.ami_family]
        if release not in (None, LATEST) and not (
            is_token(release) or re.fullmatch(form, str(release))
        ):
            yield Problem(
                ("ami_release",),
                f"{release!r} is not a release of {self.ami_family}; "
                f"give {LATEST}, or one such as {example}",
            )

    @rule
    def image_is_chosen_once(self) -> Iterator[Problem]:
        if self.ami_id:
            yield from unused(self, ["ami_release"], "ami_id names an image of your own")

    @rule
    def labels_suit_eks(self) -> Iterator[Problem]:
        for key, value in self.labels.items():
            if reserved := next((part for part in _RESERVED_IN_LABELS if part in key), None):
                message = f"EKS refuses a label with {reserved} in its key; use your own domain"
                yield Problem(("labels", key), message)
            elif not value:
                yield Problem(("labels", key), "is empty, which EKS refuses; give a value")

    @rule
    def taints_differ(self) -> Iterator[Problem]:
        seen = [(taint.key, taint.effect) for taint in self.taints]
        for index, (key, effect) in enumerate(seen):
            if seen.index((key, effect)) < index:
                yield Problem(("taints", index), f"{key} has the effect {effect} twice; remove one")

    @rule
    def subnets_are_chosen_once(self) -> Iterator[Problem]:
        if self.azs and self.subnet_ids:
            yield Problem(("azs",), "has no effect while subnet_ids is set; remove one of them")
        if len(set(map(is_zone_id, self.azs))) > 1:
            yield Problem(("azs",), f"{self.azs} mixes zones' names and ids; use one kind")

    @rule
    def user_data_suits_the_family(self) -> Iterator[Problem]:
        yield from user_data_problems(self.ami_family, self.user_data)
