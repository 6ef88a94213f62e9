"""The record that a paused controller object carries, and the patches that change it.

As with a count, one patch sets the record and the pause. A pause with no record is the user's.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, ValidationError

from kubesynth.graph.objects import Json, Resource
from kubesynth.maintenance.controllers.switches import (
    PAUSE_PATHS,
    FieldPath,
    Settings,
    as_patch,
    to_pause,
    value_at,
)
from kubesynth.maintenance.record import RECORD, Stored, timestamp, unreadable


class ChangedField(Stored):
    path: FieldPath
    before: Any
    during: Any


class PauseRecord(Stored):
    version: Literal[2]
    held_for: list[str] = Field(alias="heldFor", min_length=1)
    since: str
    fields: list[ChangedField]


def read_pause(resource: Resource) -> PauseRecord | None:
    text = resource.annotations.get(RECORD)
    if text is None:
        return None
    with suppress(ValidationError):
        record = PauseRecord.model_validate_json(text)
        if all(field.path in PAUSE_PATHS for field in record.fields):
            return record
    raise unreadable(text, "resume it")


def changed_fields(resource: Resource) -> list[ChangedField]:
    """Those that kubesynth has changed, and those that a pause would change now."""
    record = read_pause(resource)
    fields = {field.path: field for field in (record.fields if record else [])}
    for path, value in to_pause(resource).items():
        fields[path] = ChangedField(path=path, before=value_at(resource, path), during=value)
    return list(fields.values())


def pause(resource: Resource, services: Collection[str]) -> Json | None:
    """The patch that pauses it for `services`. None if that is done, or the user has paused it."""
    record, fields = read_pause(resource), changed_fields(resource)
    if not fields:
        return None
    held = PauseRecord(
        version=2,
        heldFor=sorted({*services, *(record.held_for if record else ())}),
        since=record.since if record else timestamp(),
        fields=fields,
    )
    settings = to_pause(resource)
    return _patch(held, settings) if settings or held != record else None


def remaining_holds(
    record: PauseRecord, services: Collection[str], needed_for: Collection[str]
) -> list[str]:
    """`needed_for` are the services for which its workloads stay held."""
    return sorted({*record.held_for} - {*services} | {*needed_for})


def resume(
    resource: Resource, services: Collection[str], needed_for: Collection[str] = ()
) -> Json | None:
    """The patch that drops the holds for `services`. Dropping the last one ends the pause."""
    record = read_pause(resource)
    if record is None or set(services).isdisjoint(record.held_for):
        return None
    if holds := remaining_holds(record, services, needed_for):
        kept = record.model_copy(update={"held_for": holds})
        return None if kept == record else _patch(kept, {})
    # A field that someone has set since then stays theirs.
    untouched = [field for field in record.fields if value_at(resource, field.path) == field.during]
    return _patch(None, {field.path: field.before for field in untouched})


def _patch(record: PauseRecord | None, settings: Settings) -> Json:
    text = record and record.model_dump_json(by_alias=True)
    return as_patch(settings | {("metadata", "annotations", RECORD): text})
