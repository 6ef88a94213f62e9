"""`kubesynth maintenance startup`: shows its plan, and carries it out."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from kubesynth.errors import OperationError
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance.diagnosis import Diagnosis
from kubesynth.maintenance.pauses import resume
from kubesynth.maintenance.record import (
    RECORD,
)
from kubesynth.maintenance.runner import Started
from kubesynth.maintenance.session import RESUME, Request, Session, Shortfall, open_session
from kubesynth.maintenance.startup_plan import Resume, StartupPlan, plan_startup
from kubesynth.maintenance.target import select
from kubesynth.maintenance.view import doubt_of_holds
from kubesynth.maintenance.wording import caution, counted, joined, listed, say

_READINGS = 20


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
