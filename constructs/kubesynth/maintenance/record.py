"""The record that a held workload carries, and the patches that change it.

Each patch sets the record and the spec together, so no state exists in which a setting is lost.
"""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kubesynth.errors import OperationError
from kubesynth.graph.objects import Json, Resource

RECORD = "kubesynth/maintenance"
VERSIONS = (1, 2)
HOLDABLE_KINDS = ("Deployment", "StatefulSet", "CronJob")
_CLAIM_POLICY = "persistentVolumeClaimRetentionPolicy"


class UnreadableRecord(OperationError):
    pass


class Stored(BaseModel):
    """Every later release must read what this one stores, so a new field needs a new version."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")


class Record(Stored):
    version: Literal[1, 2]
    replicas: int | None = Field(default=None, ge=0)
    suspend: bool | None = None
    held_for: list[str] = Field(alias="heldFor")
    # Set from the last release until the pods are ready, so that a second run waits for them too.
    starting_for: str | None = Field(default=None, alias="startingFor")
    since: str
    # Version 2: the policy to put back, and the kinds of controller that were paused.
    when_scaled: Literal["Delete"] | None = Field(default=None, alias="whenScaled")
    paused: list[str] | None = None

    @property
    def saved_size(self) -> int:
        return int(not self.suspend) if self.replicas is None else self.replicas

    @property
    def services(self) -> list[str]:
        return self.held_for or [str(self.starting_for)]

    @property
    def lowest_version(self) -> int:
        """A release that knows only version 1 may restore a count, but must not half-restore."""
        return 2 if self.when_scaled or self.paused else 1


def size(resource: Resource) -> int:
    """The replica count. A CronJob counts as 1, or as 0 while it is suspended."""
    if resource.kind == "CronJob":
        return int(not resource.spec.get("suspend"))
    return int(resource.spec.get("replicas", 1))


def describe_size(resource: Resource, count: int) -> str:
    if resource.kind == "CronJob":
        return "scheduled" if count else "suspended"
    return str(count)


def read_record(resource: Resource) -> Record | None:
    text = resource.annotations.get(RECORD)
    if text is None:
        return None
    try:
        record = Record.model_validate_json(text)
    except ValidationError:
        raise unreadable(text, "set its size") from None
    saved = record.suspend if resource.kind == "CronJob" else record.replicas
    has_one_state = bool(record.held_for) != bool(record.starting_for)
    if saved is None or not has_one_state or record.version < record.lowest_version:
        raise unreadable(text, "set its size")
    return record


def may_be_held_for(resource: Resource, services: Collection[str]) -> bool:
    """Also tells of a record that can't be read."""
    return any(f'"{name}"' in (resource.annotations.get(RECORD) or "") for name in services)


def size_to_restore(resource: Resource) -> int:
    """If someone scaled a held workload, the larger count wins, so that no capacity is lost."""
    record = read_record(resource)
    return max(size(resource), record.saved_size if record and record.held_for else 0)


def would_delete_claims(resource: Resource) -> bool:
    policy = resource.mapping("spec", _CLAIM_POLICY).get("whenScaled")
    return policy == "Delete" and size_to_restore(resource) > 0


def hold(
    resource: Resource, services: Collection[str], paused: Collection[str] = ()
) -> Json | None:
    """The patch that stops `resource` for `services`, or None if that is done."""
    record = read_record(resource)
    holds = record.held_for if record else []
    keeps_claims = would_delete_claims(resource)
    held = Record(
        version=2,
        heldFor=sorted({*holds, *services}),
        since=record.since if record and holds else timestamp(),
        whenScaled="Delete" if keeps_claims else record.when_scaled if record else None,
        paused=sorted({*paused, *(record.paused or () if record else ())}) or None,
        **_spec(resource, size_to_restore(resource)),
    )
    if record and _annotate(held) == _annotate(record) and not (size(resource) or keeps_claims):
        return None
    policy = {_CLAIM_POLICY: {"whenScaled": "Retain"}} if keeps_claims else {}
    return _annotate(held) | {"spec": _spec(resource, 0) | policy}


def release(resource: Resource, services: Collection[str]) -> Json | None:
    """The patch that drops the holds for `services`. Dropping the last one restores the spec."""
    record = read_record(resource)
    if record is None or set(services).isdisjoint(record.held_for):
        return None
    if others := [name for name in record.held_for if name not in services]:
        return _annotate(record.model_copy(update={"held_for": others}))
    count = size_to_restore(resource)
    starting = record.model_copy(
        update={"held_for": [], "starting_for": record.held_for[0], "when_scaled": None}
    )
    starts_pods = count > 0 and resource.kind != "CronJob"
    # With the count back in the same write, no pod is surplus, so no claim is deleted.
    policy = {_CLAIM_POLICY: {"whenScaled": record.when_scaled}} if record.when_scaled else {}
    return _annotate(starting if starts_pods else None) | {"spec": _spec(resource, count) | policy}


def forget(resource: Resource, services: Collection[str]) -> Json | None:
    """The patch that removes the record once the pods are ready, unless it is held again."""
    record = read_record(resource)
    return _annotate(None) if record and record.starting_for in services else None


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def unreadable(text: str, repair: str) -> UnreadableRecord:
    try:
        version = json.loads(text)["version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        version = VERSIONS[0]
    if version not in VERSIONS:
        return UnreadableRecord(
            f"its {RECORD} record has version {version!r}, and this kubesynth reads up to version "
            f"{VERSIONS[-1]}; upgrade kubesynth"
        )
    return UnreadableRecord(
        f"its {RECORD} record is damaged ({text!r:.200}); {repair} by hand, then remove "
        "that annotation, and delete the Lease that has its copy"
    )


def _spec(resource: Resource, count: int) -> Json:
    return {"suspend": count == 0} if resource.kind == "CronJob" else {"replicas": count}


def _annotate(record: Record | None) -> Json:
    stored = record and record.model_copy(update={"version": record.lowest_version})
    text = stored and stored.model_dump_json(by_alias=True, exclude_none=True)
    return {"metadata": {"annotations": {RECORD: text}}}
