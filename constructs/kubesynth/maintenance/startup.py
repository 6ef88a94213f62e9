"""`kubesynth maintenance startup`: what it restores and resumes, and doing so."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from kubesynth.errors import OperationError
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.ordering import prerequisites
from kubesynth.maintenance.controllers import controller_name
from kubesynth.maintenance.diagnosis import Diagnosis
from kubesynth.maintenance.pauses import read_pause, remaining_holds, resume
from kubesynth.maintenance.plan import Plan, Step
from kubesynth.maintenance.record import (
    RECORD,
    Record,
    UnreadableRecord,
    describe_size,
    may_be_held_for,
    read_record,
    size,
    size_to_restore,
)
from kubesynth.maintenance.runner import Started
from kubesynth.maintenance.session import RESUME, Request, Session, Shortfall, open_session
from kubesynth.maintenance.target import select
from kubesynth.maintenance.view import View, doubt_of_holds, holdable
from kubesynth.maintenance.wording import caution, counted, joined, listed, say

_READINGS = 20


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


class _Outdated(Exception):
    """Another run has changed a record since the plan was made."""


def start_up(request: Request) -> None:
    with open_session(request, "startup") as session:
        services = session.services
        excluded = select(session.view.graph, request.exclude, "--exclude")
        plan = plan_startup(session.view, services, excluded, everything=not request.target.hosts)
        needed = {name for step in plan.steps.values() if step.sizes[1] for name in step.services}
        unserved = _unserved(session, sorted(needed), plan.steps)
        cautions, plan.warnings = plan.warnings, [*unserved, *plan.warnings]
        session.adopt(plan)
        _show(plan, services, unserved, cautions)
        doubt = doubt_of_holds(session.view, services if request.target.hosts else ())
        if plan.is_empty and not plan.refusals:
            if not request.dry_run:
                _release_deleted(session)
            if not doubt:
                say(_why_idle(plan, services))
        elif session.agreed(plan):
            _start(session, plan, excluded)
            outcome = "Restored what could be seen" if doubt else "Startup done"
            say(f"{outcome}: {counted(len(plan.steps), 'workload')} released.")
            for ref, holds in plan.still_held.items():
                if ref in plan.steps or any(name in services for name in holds):
                    say(f"Still held: {ref} (for {joined(holds)})")
        elif plan.refusals:
            raise OperationError(listed("Startup would not be complete:", plan.refusals))
        if doubt:
            raise OperationError(f"More may be held: {doubt}")


def _show(plan: StartupPlan, services: list[str], first: list[str], last: list[str]) -> None:
    for warning in first:
        caution(warning)
    if not plan.is_empty:
        title = f"Start up what is held for {joined(services)}:"
        say(title, *plan.step_lines(), *plan.controller_lines("Last"))
    for warning in (*last, *(f"{ref}: {reason}" for ref, reason in plan.refusals.items())):
        caution(warning)


def _why_idle(plan: StartupPlan, services: list[str]) -> str:
    if any(name in services for holds in plan.still_held.values() for name in holds):
        return f"Nothing to start: --exclude leaves all that is held for {joined(services)}."
    return f"Nothing is held for {joined(services)}." if services else "Nothing is held."


def _start(session: Session, plan: StartupPlan, excluded: Collection[Ref]) -> None:
    shortfall = session.run(plan, Started(plan.steps, session.services))
    _release_deleted(session)
    failures = shortfall.reasons | plan.refusals
    # Resumed any sooner, a controller would start the rest out of order.
    if shortfall.reasons:
        failures |= dict.fromkeys(plan.resumes, "stays paused until the workloads are up")
    elif session.view.controllers.with_records:  # another startup may have left a pause to this one
        failures |= _resume(session, plan.resumes, excluded)
    if failures:
        problem = listed("Startup is not complete:", failures)
        raise OperationError("\n".join([*_causes(session, shortfall), problem, f"{RESUME}."]))


def _release_deleted(session: Session) -> None:
    store = session.view.store
    for ref in store.absent:
        if ref.kind not in session.view.controllers.unread:
            store.release_absent(session.cluster, ref, session.services)


def _resume(
    session: Session, planned: Collection[Ref], excluded: Collection[Ref]
) -> dict[Ref, str]:
    """Reads and writes in turn, until a reading leaves nothing to write.

    Whether a pause is needed depends on the workloads, and a patch can't be made to depend on
    those. So only a later reading shows that no other run has ended or added a hold meanwhile.
    """
    kept_for: dict[Ref, set[str]] = defaultdict(set)
    touched: set[Ref] = set()
    for _ in range(_READINGS):
        session.read_again()
        controllers = session.view.controllers
        unread = controllers.unread
        if lost := {r: f"stays paused: {unread[r.kind]}" for r in planned if r.kind in unread}:
            return lost
        plan = plan_startup(session.view, session.services, excluded, kept_for=kept_for)
        changes = {
            ref: partial(_resume_as_planned, planned=controllers.objects[ref], holds=holds)
            for ref, holds in plan.resumes.items()
            if resume(controllers.objects[ref], *holds)
        }
        if not changes:
            held = (session.view.graph.workloads[ref].resource for ref in plan.still_held)
            return {
                ref: f"was resumed just as a shutdown held {refs[0]}; run that shutdown again"
                for ref, refs in controllers.managed(held).items()
                if ref in touched and ref not in controllers.with_records
            }
        for ref in changes:
            touched.add(ref)
            kept_for[ref] |= plan.resumes[ref].needed_for
        with suppress(_Outdated):
            if failures := session.switch(changes, plan):
                return failures
    return dict.fromkeys(changes, "something keeps changing its record")


def _resume_as_planned(resource: Resource, planned: Resource, holds: Resume) -> Json | None:
    if resource.annotations.get(RECORD) != planned.annotations[RECORD]:
        raise _Outdated
    return resume(resource, *holds)


def _causes(session: Session, shortfall: Shortfall) -> list[str]:
    dependencies = session.view.graph.dependencies
    awaited = {each.route[-1].name for ref in shortfall.timed_out for each in dependencies[ref]}
    return _unserved(session, sorted(awaited), shortfall.reasons)


def _unserved(session: Session, services: Iterable[str], own: Collection[Ref]) -> list[str]:
    """Leaves out a Service whose workload is among `own`, since that is reported by itself."""
    graph = session.view.graph
    diagnosis = Diagnosis(session.cluster, graph)
    known = graph.resolver.services
    names = [n for n in services if n in known and not any(r in own for r in known[n].workloads)]
    return list(filter(None, map(diagnosis.of_service, names)))
