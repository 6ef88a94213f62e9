"""What a startup restores and resumes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.ordering import prerequisites
from kubesynth.maintenance.controllers import controller_name
from kubesynth.maintenance.pauses import read_pause, remaining_holds
from kubesynth.maintenance.plan import Plan, Step
from kubesynth.maintenance.record import (
    Record,
    UnreadableRecord,
    describe_size,
    may_be_held_for,
    read_record,
    size,
    size_to_restore,
)
from kubesynth.maintenance.view import View, holdable
from kubesynth.maintenance.wording import joined


class Resume(NamedTuple):
    # The services whose holds on a pause end, and those for which its workloads stay held.
    ended: set[str]
    needed_for: set[str]


@dataclass
class StartupPlan(Plan):
    resumes: dict[Ref, Resume] = field(default_factory=dict)
    # The workloads that stay at zero, each with its holds.
    still_held: dict[Ref, list[str]] = field(default_factory=dict)


def plan_startup(
    view: View,
    services: Collection[str],
    excluded: Collection[Ref] = (),
    *,
    everything: bool = False,
    kept_for: Mapping[Ref, set[str]] | None = None,
) -> StartupPlan:
    """The records say what to restore, since annotations may have changed during the shutdown.

    `kept_for` has the services for which this run has kept each pause so far.
    """
    graph, plan = view.graph, StartupPlan()
    resources = holdable(graph)
    dependents = {ref for service in services for ref in graph.dependents(service)}
    for ref, resource in resources.items():
        try:
            record = read_record(resource)
        except UnreadableRecord as error:
            is_ours = everything or ref in dependents or may_be_held_for(resource, services)
            if is_ours and ref not in excluded:
                plan.refusals[ref] = str(error)
            else:
                plan.warnings.append(f"{ref}: {error}")
            continue
        if record is None:
            continue
        released = [] if ref in excluded else [n for n in record.services if n in services]
        if others := [name for name in record.held_for if name not in released]:
            plan.still_held[ref] = others
        if released:
            plan.steps[ref] = _step(resource, record, released, others)
    plan.after = prerequisites(plan.steps, graph.providers)
    _plan_resumes(plan, view, services, kept_for or {})
    _note_unseen_pauses(plan, view, services)
    starting = {ref for ref, step in plan.steps.items() if step.sizes[1]}
    down = {ref for ref, resource in resources.items() if size(resource) == 0} - starting
    plan.warnings += _waits_in_vain(graph, starting, down)
    return plan


def _step(resource: Resource, record: Record, released: list[str], others: list[str]) -> Step:
    count, paused = size(resource), record.paused or []
    if others:
        return Step(f"stays held for {joined(others)}", released, (count, count), paused=paused)
    text = _describe_release(resource, record.saved_size) if record.held_for else "already started"
    notes = [f"puts whenScaled: {record.when_scaled} back"] if record.when_scaled else []
    return Step(text, released, (count, size_to_restore(resource)), notes, paused)


def _describe_release(resource: Resource, saved: int) -> str:
    now, then = (describe_size(resource, n) for n in (size(resource), size_to_restore(resource)))
    if size(resource):
        return f"{now} -> {then} (started while held; saved: {describe_size(resource, saved)})"
    return f"{now} -> {then}" if saved else f"stays {now}, as before the shutdown"


def _plan_resumes(
    plan: StartupPlan, view: View, services: Collection[str], kept_for: Mapping[Ref, set[str]]
) -> None:
    """A pause lasts while anything under it is held, also by a shutdown that paused nothing."""
    controllers = view.controllers
    needed_for: dict[Ref, set[str]] = defaultdict(set)
    for workload, holds in plan.still_held.items():
        for ref in controllers.over(view.graph.workloads[workload].resource):
            needed_for[ref].update(holds)
    for ref in reversed(controllers.parents_first(controllers.with_records)):
        try:
            record = read_pause(controllers.objects[ref])
        except UnreadableRecord as error:
            plan.refusals[ref] = str(error)
            continue
        ended = {*services, *(kept_for.get(ref, set()) - needed_for[ref])}
        if record and ended.intersection(record.held_for):
            holds = remaining_holds(record, ended, needed_for[ref])
            plan.resumes[ref] = Resume(ended, needed_for[ref])
            plan.controllers[ref] = f"keep paused for {joined(holds)}" if holds else "resume"


def _note_unseen_pauses(plan: StartupPlan, view: View, services: Collection[str]) -> None:
    unread = view.controllers.unread
    for ref, holds in view.store.absent.items():
        if set(services).isdisjoint(holds):
            continue
        if why := unread.get(ref.kind):
            plan.refusals[ref] = f"stays paused, since {why}; run startup as a user who may"
        else:
            plan.warnings.append(
                f"{ref} has been deleted, so its hold ends with nothing to restore"
            )
    unseen: set[Ref] = set()
    for ref, step in plan.steps.items():
        if why := next(filter(None, map(unread.get, step.paused)), None):
            plan.refusals[ref] = (
                f"its controller was paused, and can't be resumed, since {why}; "
                "run startup as a user who has that right"
            )
        else:
            unseen |= view.controllers.over(view.graph.workloads[ref].resource)
    plan.warnings += [
        f"{controller_name(ref)}: if it is paused, it stays so, since {unread[ref.kind]}"
        for ref in sorted(unseen)
        if ref.kind in unread and ref not in plan.refusals
    ]


def _waits_in_vain(graph: Graph, starting: Collection[Ref], down: Collection[Ref]) -> Iterator[str]:
    for ref in sorted(starting):
        for dependency in graph.dependencies[ref]:
            if dependency.providers and all(provider in down for provider in dependency.providers):
                yield (
                    f"{ref}: waits for {dependency.endpoint}, but {dependency.providers[0]} is at "
                    "zero and not started by this plan; its pods stay in Init until that is up"
                )
