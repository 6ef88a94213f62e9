"""Karpenter's release, and the pool of nodes that it starts for deployments."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from kubesynth.aws.nodes.options import GROUP_LABEL, InstanceType, NodeGroup, NodeValue, Taint
from kubesynth.aws.nodes.user_data import UserData, user_data_problems
from kubesynth.aws.option_types import LATEST, PolicyArns, SecurityGroup, TagOptions
from kubesynth.catalog.aws import AmiFamily
from kubesynth.catalog.karpenter import LAUNCHER, POOL_LABEL
from kubesynth.core.options import Options, any_spelling, rule
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import LabelKey
from kubesynth.terraform.part_options import (
    KNOWN_NOW,
    NO_REPEATS,
    ChartVersion,
    Document,
    reserved_values,
)

POOL = "deployment"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ARCHITECTURE = "kubernetes.io/arch"
ZONE, REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
INSTANCE = "karpenter.k8s.aws/instance"
# Older names, which Karpenter reads as the present ones.
ALIASES = {
    "beta.kubernetes.io/arch": ARCHITECTURE,
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "topology.ebs.csi.aws.com/zone": ZONE,
}

_KARPENTER_DOMAINS = ("karpenter.sh", "karpenter.k8s.aws")
_OF_INSTANCES = (
    *("category", "family", "generation", "size", "cpu", "cpu-manufacturer", "memory"),
    *("cpu-sustained-clock-speed-mhz", "ebs-bandwidth", "network-bandwidth", "local-nvme"),
    *("hypervisor", "encryption-in-transit-supported", "capability-flex", "tenancy"),
    *("gpu-name", "gpu-manufacturer", "gpu-count", "gpu-memory"),
    *("accelerator-name", "accelerator-manufacturer", "accelerator-count"),
)
_CHOOSING_LABELS = {
    *(f"{INSTANCE}-{name}" for name in _OF_INSTANCES),
    *(f"karpenter.k8s.aws/capacity-reservation-{end}" for end in ("id", "type", "interruptible")),
    *(f"karpenter.k8s.aws/placement-group-{end}" for end in ("id", "partition")),
    *(*ALIASES, *ALIASES.values(), "topology.k8s.aws/zone-id", CAPACITY_TYPE),
}
_AS_TEXT = BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)


class NodeRequirement(Options):
    """Narrows the instances that Karpenter chooses from, by a label that they would have."""

    key: Annotated[str, KNOWN_NOW] = Field(
        description="The label, such as `karpenter.k8s.aws/instance-cpu`."
    )
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"] = Field(
        default="In", description="How the label compares with `values`."
    )
    values: list[Annotated[str | int, KNOWN_NOW, _AS_TEXT]] = Field(
        default=[], description="What it is compared with."
    )

    @rule
    def key_chooses_instances(self) -> Iterator[Problem]:
        if self.key == CAPACITY_TYPE:
            yield Problem(("key",), f"{self.key} can't be set here; use capacity_type")
        elif self.key not in _CHOOSING_LABELS:
            yield Problem(
                ("key",),
                f"{self.key!r} is not known to choose instances; see Karpenter's well-known "
                "labels, such as karpenter.k8s.aws/instance-family",
                warning=not _is_restricted(self.key),
            )

    @rule
    def values_suit_the_operator(self) -> Iterator[Problem]:
        count, is_number = len(self.values), all(str(v).isdecimal() for v in self.values)
        if self.operator.startswith(("Gt", "Lt")) and not (count == 1 and is_number):
            yield Problem(("values",), f"{self.values} doesn't suit {self.operator}; give a number")
        elif self.operator in ("In", "NotIn") and not count:
            yield Problem(("values",), f"is required with {self.operator}; give one or more")
        elif self.operator.endswith(("Exists", "Exist")) and count:
            yield Problem(("values",), f"has no effect with {self.operator}; remove it")


class KarpenterOptions(TagOptions):
    """Karpenter, and the pool of nodes that it starts for deployments."""

    chart_version: ChartVersion | None = Field(
        default=None,
        description="Karpenter's release, and that of its CRDs. Unset, the one that "
        "`kubesynth versions` lists for `kubernetes_version`.",
    )
    helm_values: Document = Field(default={}, description="More values for Karpenter's chart.")
    instance_types: Annotated[list[InstanceType], NO_REPEATS] = Field(
        default=[],
        description="The types to choose from. With neither this nor `requirements`, any x86 "
        "type of the c, m and r families from generation 5 on, with 8 GiB or more.",
    )
    requirements: list[NodeRequirement] = Field(
        default=[], max_length=50, description="Choose the types by their properties."
    )
    capacity_type: Annotated[Literal["SPOT", "ON_DEMAND"], any_spelling()] = Field(
        default="ON_DEMAND",
        description="AWS may reclaim a `SPOT` node, which kills the deployment that runs on it. "
        "`SPOT` falls back to `ON_DEMAND` when there is none.",
    )
    max_cpus: int = Field(default=160, ge=1, description="The most CPUs of all its nodes together.")
    idle_seconds: int = Field(
        default=300, ge=0, description="How long an empty node waits for another deployment."
    )
    dedicated: bool = Field(
        default=True,
        description="Taint the nodes, so that only deployments run there. False admits any pod, "
        "and a node then stays until its last pod has ended.",
    )
    ami_family: Annotated[AmiFamily, any_spelling()] = Field(
        default="al2023", description="The nodes' operating system."
    )
    ami_release: Annotated[str, KNOWN_NOW] = Field(
        default=LATEST,
        description="A release of the image to pin, written as for a node group. With `latest`, "
        "each new node gets the newest.",
    )
    node_disk_size: int = Field(
        default=50, ge=20, le=16384, description="Each node's encrypted gp3 disk, in GiB."
    )
    labels: dict[Annotated[LabelKey, BeforeValidator(KNOWN_NOW.func)], NodeValue] = Field(
        default={}, max_length=100, description="The nodes' Kubernetes labels."
    )
    tags: dict[str, str] = Field(
        default={}, description="Tags for the nodes, besides the cluster's."
    )
    security_group_ids: Annotated[list[SecurityGroup], KNOWN_NOW, NO_REPEATS] = Field(
        default=[], description="Security groups for the nodes, besides those that every node has."
    )
    user_data: UserData = Field(
        default=[], description="As for a node group, but scripts for AL2023 only in ASCII."
    )
    node_policy_arns: PolicyArns = Field(
        default=[], description="More managed policies for the nodes' role."
    )

    def capacity_types(self) -> list[str]:
        return ["spot", "on-demand"] if self.capacity_type == "SPOT" else ["on-demand"]

    def as_group(self, capacity_type: str = "on-demand") -> NodeGroup:
        """Its nodes as a scheduler sees them, whatever their instance type."""
        taints = [Taint.model_construct(key="dedicated", value=POOL)] if self.dedicated else []
        return NodeGroup.model_construct(
            instance_types=[],
            ami_family=self.ami_family,
            ami_release=self.ami_release,
            user_data=self.user_data,
            taints=taints,
            security_group_ids=self.security_group_ids,
            labels={**self.labels, POOL_LABEL: POOL, CAPACITY_TYPE: capacity_type},
        )

    @rule
    def image_and_user_data_suit_the_family(self) -> Iterator[Problem]:
        group = NodeGroup.model_construct(ami_family=self.ami_family, ami_release=self.ami_release)
        yield from group.release_is_of_the_family()
        yield from user_data_problems(self.ami_family, self.user_data, LAUNCHER)

    @rule
    def labels_suit_karpenter(self) -> Iterator[Problem]:
        for key in self.labels:
            if _is_restricted(key) or key == GROUP_LABEL:
                message = "is a label that Karpenter or kubesynth keeps; use your own"
                yield Problem(("labels", key), message)

    @rule
    def values_keep_the_wiring(self) -> Iterator[Problem]:
        reasons = {
            "serviceAccount.name": "remove it, since the IAM role trusts only our account",
            "settings.clusterName": "remove it, since the IAM role can serve no other cluster",
            "settings.interruptionQueue": "remove it, since the IAM role can read no other queue",
        }
        yield from reserved_values(self, "helm_values", reasons)


def _is_restricted(label: str) -> bool:
    """Karpenter refuses an unknown label only in its own domains."""
    is_its_own = label.partition("/")[0].endswith(_KARPENTER_DOMAINS)
    return label == "kubernetes.io/hostname" or (is_its_own and label not in _CHOOSING_LABELS)
