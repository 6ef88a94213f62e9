"""`kubesynth maintenance shutdown`, from end to end."""

from collections.abc import Collection, Sequence
from functools import partial

from kubesynth.errors import OperationError
from kubesynth.graph.findings import some_of
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance.clients import require_quiet
from kubesynth.maintenance.controllers.pause_record import pause
from kubesynth.maintenance.controllers.rivals import Rival, may_start_again
from kubesynth.maintenance.goals import Stopped
from kubesynth.maintenance.record import hold
from kubesynth.maintenance.session import RESUME, Request, Session, open_session
from kubesynth.maintenance.shutdown.planning import Choices, ShutdownPlan, plan_shutdown
from kubesynth.maintenance.target import select
from kubesynth.maintenance.wording import caution, counted, joined, listed, say


def shut_down(request: Request, choices: Choices, *, strict: bool, accept: Sequence[str]) -> None:
    with open_session(request, "shutdown") as session:
        excluded = select(session.view.graph, request.exclude, "--exclude")
        accepted = select(session.view.graph, accept, "--accept") | excluded
        plan = plan_shutdown(session.view, session.services, choices, excluded)
        session.adopt(plan)
        _show(plan, joined(session.services))
        if plan.refusals:
            raise OperationError(listed("Nothing was changed:", plan.refusals))
        if session.will_ask(plan):
            say(*map(str, plan.clients))
        if plan.is_empty:
            say(_why_idle(session))
        elif session.agreed(plan):
            _stop(session, plan, choices, excluded)
            plan = _confirm(session, plan, choices, excluded)
        say(*(f"Not checked: {gap}" for gap in session.view.scan_gaps))
        say(*may_start_again(plan.rivals), *map(str, plan.clients))
        if strict:
            reasons = {ref: "may be started again" for refs in plan.rivals.values() for ref in refs}
            require_quiet(reasons | {each.ref: "still running" for each in plan.clients}, accepted)


def _show(plan: ShutdownPlan, services: str) -> None:
    if not plan.is_empty:
        title = f"Shut down the dependents of {services}:"
        say(title, *plan.controller_lines("First"), *plan.step_lines())
    for rival, refs in plan.rivals.items():
        caution(_describe_rival(rival, refs))
    for warning in plan.warnings:
        caution(warning)


def _why_idle(session: Session) -> str:
    services = session.services
    if any(session.view.graph.dependents(service) for service in services):
        return f"Nothing to stop for {joined(services)}."
    return f"No dependents: nothing waits for {joined(services)}."


def _stop(
    session: Session, plan: ShutdownPlan, choices: Choices, excluded: Collection[Ref]
) -> None:
    if refusals := session.view.store.refusals(session.cluster, [*plan.pauses, *plan.steps]):
        raise OperationError(listed("Nothing was changed:", refusals))
    pauses = {ref: partial(_pause, services=services) for ref, services in plan.pauses.items()}
    _require_none(session.switch(pauses, plan), plan)
    threats = plan.threats
    if any(ref.kind == "StatefulSet" for ref in plan.steps):
        # A sync may have begun, or a pause ended, since the plan was made.
        session.read_again()
        now = plan_shutdown(session.view, session.services, choices, excluded)
        _require_none(now.refusals | _unpaused(session, now), plan)
        threats = now.threats
    goal = Stopped(plan.steps, choices.allow_rollouts, threats)
    _require_none(session.run(plan, goal).reasons, plan)


def _pause(resource: Resource, services: Collection[str]) -> Json:
    return pause(resource, services) or {}


def _unpaused(session: Session, now: ShutdownPlan) -> dict[Ref, str]:
    return {
        ref: "resumed or made during the shutdown"
        for ref, services in now.pauses.items()
        if pause(session.view.controllers.objects[ref], services)
    }


def _confirm(
    session: Session, done: ShutdownPlan, choices: Choices, excluded: Collection[Ref]
) -> ShutdownPlan:
    """Looks again: one may have come back, or been deployed, while the others stopped."""
    session.read_again()
    view = session.view
    now = plan_shutdown(view, session.services, choices, excluded)
    session.report |= {key: now.as_json()[key] for key in ("rivals", "stillRunning")}
    uncopied = {
        ref: "its Lease was deleted during the shutdown"
        for ref in (*now.pauses, *now.steps)
        if ref not in view.store.leases
    }
    started = {
        ref: "started or deployed during the shutdown"
        for ref, step in now.steps.items()
        if (workload := view.graph.workloads[ref]).pods or hold(workload.resource, step.services)
    }
    _require_none(uncopied | now.refusals | _unpaused(session, now) | started, now)
    say(f"Shutdown done: {counted(len(done.steps), 'workload')} held and stopped.")
    return now


def _require_none(failures: dict[Ref, str], plan: ShutdownPlan) -> None:
    if failures:
        say(*map(str, plan.clients))
        problem = listed("Shutdown is not complete:", failures)
        raise OperationError(f"{problem}\n{RESUME}, or startup to go back.")


def _describe_rival(rival: Rival, refs: list[Ref]) -> str:
    workloads = some_of(list(map(str, refs)))
    text = f"{rival.name}: {rival.product} may start {workloads} again; {rival.advice}"
    if not rival.pause_command:
        return text
    return "\n".join(
        [
            text,
            "  To pause it:",
            f"    {rival.pause_command}",
            "  To resume it after startup:",
            f"    {rival.resume_command}",
        ]
    )
