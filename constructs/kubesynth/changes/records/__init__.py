"""The record of each resource type, which `diff` and `adopt` share."""

from typing import Final

from kubesynth.changes.record import Record
from kubesynth.changes.records import aws_cluster, aws_data, aws_network, others

RECORDS: Final = (
    aws_cluster.RESOURCES | aws_data.RESOURCES | aws_network.RESOURCES | others.RESOURCES
)
_NO_RECORD: Final = Record()


def record_of(kind: str) -> Record:
    """The Kubernetes provider has many types under two names, with and without `_v1`."""
    return RECORDS.get(kind) or RECORDS.get(f"{kind}_v1", _NO_RECORD)


def is_regional(kind: str) -> bool:
    return kind.startswith("aws_") and not kind.startswith("aws_iam_")
