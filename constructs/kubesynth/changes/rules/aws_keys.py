"""Changes to what protects stored data: its key, its retention, and the guard against deletion."""

from collections.abc import Iterator
from typing import Any

from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.harmless import Check
from kubesynth.changes.losses import lifted
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, listed
from kubesynth.core.trees import descend
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import references

_SECRETS_KEY = "encryption_config.provider.key_arn"
# Where a key can change in place, and what goes on needing the old one.
_STILL_UNDER_THE_OLD_KEY = {
    "aws_cloudwatch_log_group": ("kms_key_id", "The logs that it holds"),
    "aws_dynamodb_table": ("server_side_encryption.kms_key_arn", "Its backups"),
}


def _stops(*on: object) -> Check:
    return lambda old, new: old in on and new not in on


def _falls(old: Any, new: Any) -> bool:
    return isinstance(old, int) and isinstance(new, int) and new < old


def _expires(old: Any, new: Any) -> bool:
    return old != new and any("expiration" in path[-1:] for path, _ in descend(new))


_FOUR_DAYS = 345_600
# By argument, on any type: the change that loses data or backups, and what it does.
_LOSING: dict[str, tuple[Check, str]] = {
    "backup_policy.status": (_stops("ENABLED"), "stops its backups"),
    "point_in_time_recovery.enabled": (_stops(True), "stops its backups, and AWS deletes them"),
    "versioning.enabled": (_stops(True), "stops keeping old versions"),
    "versioning_configuration.status": (_stops("Enabled"), "stops keeping old versions"),
    "backup_retention_period": (_falls, "keeps backups for less time, so older ones are deleted"),
    "snapshot_retention_limit": (
        lambda old, new: _falls(old, new or 0),
        "keeps fewer backups, so older ones are deleted",
    ),
    "rule.lifecycle.delete_after": (_falls, "keeps backups for less time"),
    "message_retention_seconds": (
        lambda old, new: _falls(old or _FOUR_DAYS, new or _FOUR_DAYS),
        "keeps messages for less time, so older ones expire",
    ),
    "ttl": (lambda old, new: bool(at(new, "enabled")) and old != new, "lets its items expire"),
    "rule": (_expires, "lets objects expire"),
    "lifecycle_rule": (_expires, "lets objects expire"),
}


def lost_data(forecast: Forecast) -> Iterator[Risk]:
    """Settings that delete data or backups while the resource stays."""
    if forecast.is_unchanged:
        return
    advice = "Undo the change, or first copy what you must keep."
    # A bucket's rules are a resource of their own.
    rules = [
        found
        for found in forecast.added()
        if type_of(found.address) == "aws_s3_bucket_lifecycle_configuration"
        and not set(references(found.new)).intersection(forecast.created)
    ]
    for resource in (*forecast.kept(), *rules):
        if resource.address not in forecast.affected:
            continue
        address, (old, new) = resource.address, forecast.settled(resource)
        for path, (loses, event) in _LOSING.items() if old != new else ():
            if loses(at(old, path), at(new, path)):
                explains = [(address, path if old else "")]
                yield Risk(f"{address} {event}", advice, subject=address, explains=explains)
                break


def secrets_key(forecast: Forecast) -> Iterator[Risk]:
    """A cluster takes a key once. Removing it replaces the cluster, which is that risk's to say."""
    for cluster, old, new in forecast.changes("aws_eks_cluster", _SECRETS_KEY):
        if old:
            yield Risk(
                f"{cluster.address} gets another key for its Secrets, which EKS can't do. It goes "
                "on using the old key, and is lost if that is deleted",
                "Keep the old key for Secrets with kms_keys.secrets.",
                subject=cluster.address,
            )
        elif new:
            yield Risk(
                f"{cluster.address} gets a key for its Secrets, which can never be changed or "
                "removed. If the key is deleted, the cluster is lost",
                "Check the key. After the apply, write the existing Secrets again:",
                ["kubectl annotate secrets --all --all-namespaces --overwrite kms-key=added"],
                warning=True,
                subject=cluster.address,
            )


def old_key(forecast: Forecast) -> Iterator[Risk]:
    advice = "Keep the old key enabled."
    for kind, (argument, what) in _STILL_UNDER_THE_OLD_KEY.items():
        for resource, old, _ in forecast.changes(kind, argument):
            if old:
                problem = (
                    f"{resource.address} leaves its key. {what} can be read only with that key"
                )
                yield Risk(problem, advice, warning=True, subject=resource.address)
    for resource, old, new in forecast.changes("aws_efs_file_system", "kms_key_id"):
        if old and not new:
            problem = f"{resource.address} no longer names its key, but stays encrypted with it"
            yield Risk(problem, advice, warning=True, subject=resource.address)


def shorter_retention(forecast: Forecast) -> Iterator[Risk]:
    for group, old, new in forecast.changes("aws_cloudwatch_log_group", "retention_in_days"):
        # Unset and 0 both mean for ever.
        if new and not (isinstance(old, int) and isinstance(new, int) and 0 < old < new):
            yield Risk(
                f"{group.address} now keeps logs for {new} days, and CloudWatch deletes older ones",
                "Export those that you must keep.",
                warning=not (isinstance(new, int) and isinstance(old, int | None)),
                subject=group.address,
            )
    for addon in forecast.kept("aws_eks_addon"):
        new_groups = [
            address
            for address in listed(addon.new.get("depends_on"))
            if address in forecast.created and type_of(address) == "aws_cloudwatch_log_group"
        ]
        if new_groups:
            yield Risk(
                f"{addon.address} may have made its new log groups already, which fails the apply. "
                "Once they are imported, CloudWatch deletes the logs that are past their retention",
                "Export the logs that you must keep. After you synthesize, import each group that "
                "exists, in the stack's folder:",
                [
                    f"terraform import {a} {forecast.new.resources[a].get('name')}"
                    for a in new_groups
                ],
                warning=True,
                subject=addon.address,
            )


def deletion_protection(forecast: Forecast) -> Iterator[Risk]:
    advice = "Turn it on again after the apply or the destroy that needs it off."
    flags = forecast.changes("aws_eks_cluster", "deletion_protection")
    # Unset, EKS keeps its flag.
    clusters = [cluster.address for cluster, old, new in flags if old and new is False]
    if names := lifted(forecast):
        problem = f"Terraform no longer refuses to lose the stack's {', '.join(names)}"
        subject = clusters.pop(0) if clusters else GUARD
        yield Risk(problem, advice, warning=True, subject=subject)
    for address in clusters:
        problem = f"{address} is no longer protected from deletion"
        yield Risk(problem, advice, warning=True, subject=address)
