"""`kubesynth maintenance shutdown`: shows its plan, carries it out, and looks again."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from kubesynth.errors import InputError, OperationError
from kubesynth.graph.findings import some_of
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance.clients import (
    require_quiet,
    why_unsafe,
)
from kubesynth.maintenance.controllers import Rival, may_start_again
from kubesynth.maintenance.pauses import pause
from kubesynth.maintenance.record import hold
from kubesynth.maintenance.runner import Stopped
from kubesynth.maintenance.session import RESUME, Request, Session, open_session
from kubesynth.maintenance.shutdown_plan import Choices, ShutdownPlan, plan_shutdown
from kubesynth.maintenance.target import accepting, select
from kubesynth.maintenance.wording import caution, counted, joined, listed, say


def shut_down(
    request: Request,
    choices: Choices,
    *,
    strict: bool,
    accept: Sequence[str],
    include: Sequence[str],
) -> None:
    with open_session(request, "shutdown") as session:
        excluded = select(session.view.graph, request.exclude, "--exclude")
        is_accepted = accepting(session.view, [*accept, *request.exclude])
        choices = replace(choices, included=included(session.view.graph, include, session.services))
        session.look()
        plan = plan_shutdown(session.view, session.services, choices, excluded)
        session.adopt(plan)
        session.report |= session.view.coverage
        session.report["warnings"] = [*plan.warnings, *session.view.scan_gaps]
        _show(plan, joined(session.services))
        if plan.refusals:
            raise OperationError(listed("Nothing was changed:", plan.refusals))
        if session.will_ask(plan):
            say(*session.view.coverage_lines(), *map(str, plan.clients))
        if plan.is_empty:
            say(_why_idle(session))
        elif session.agreed(plan):
            _stop(session, plan, choices, excluded)
            plan = _confirm(session, plan, choices, excluded)
        say(*session.view.coverage_lines(), *may_start_again(plan.rivals), *map(str, plan.clients))
        if strict:
            require_quiet(why_unsafe(plan.clients, plan.rivals), is_accepted)


def included(graph: Graph, patterns: Sequence[str], services: Sequence[str]) -> frozenset[Ref]:
    """`shop/*` must not stop the database too."""
    servers = {ref for service in services for ref in graph.resolver.servers(service)}
    for pattern in patterns:
        if select(graph, [pattern], "--include") <= servers:
            raise InputError(f"--include: {pattern!r} is the service itself; name a client of it")
    return select(graph, patterns, "--include") - servers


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
    session.look()
    session.read_again()
    view = session.view
    now = plan_shutdown(view, session.services, choices, excluded)
    report = now.as_json()
    session.report |= {key: report[key] for key in ("rivals", "stillRunning")} | view.coverage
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
    text += f"\n  To pause it:\n    {rival.pause_command}"
    return f"{text}\n  To resume it after startup:\n    {rival.resume_command}"
