"""What a shutdown stops, pauses or refuses."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kubesynth.graph.checks import describe_cycle
from kubesynth.graph.clients.scan import scan_of
from kubesynth.graph.findings import some_of
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.ordering import prerequisites
from kubesynth.maintenance import record
from kubesynth.maintenance.clients import (
    Client,
    running_clients,
    undeclared_clients,
    why_unstoppable,
)
from kubesynth.maintenance.controllers import Rival, find_rivals
from kubesynth.maintenance.losses import halted_rollout, losses
from kubesynth.maintenance.pauses import SWITCHES, pause, read_pause, to_pause
from kubesynth.maintenance.plan import Plan, Step
from kubesynth.maintenance.store import cannot_copy
from kubesynth.maintenance.view import View, holdable
from kubesynth.maintenance.wording import joined


@dataclass(frozen=True)
class Choices:
    direct_only: bool = False
    include_suspected: bool = False
    pause_controllers: bool = False
    allow_cycles: bool = False
    allow_rollouts: bool = False
    included: frozenset[Ref] = frozenset()


@dataclass
class ShutdownPlan(Plan):
    # The services for which each controller object is to be paused.
    pauses: dict[Ref, set[str]] = field(default_factory=dict)
    # What is not paused, with the workloads that each may start again.
    rivals: dict[Rival, list[Ref]] = field(default_factory=dict)
    clients: list[Client] = field(default_factory=list)
    # For each StatefulSet under a rival, why it must not have whenScaled: Delete.
    threats: dict[Ref, str] = field(default_factory=dict)

    def as_json(self) -> Json:
        rivals = [rival.as_json(refs) for rival, refs in self.rivals.items()]
        clients = [client.as_json() for client in self.clients]
        return super().as_json() | {"rivals": rivals, "stillRunning": clients}


def plan_shutdown(
    view: View, services: Sequence[str], choices: Choices, excluded: Collection[Ref] = ()
) -> ShutdownPlan:
    graph, plan = view.graph, ShutdownPlan()
    resources = holdable(graph)
    needs = _dependents(graph, services, choices)
    stopping = {ref: resources[ref] for ref in needs if ref in resources and ref not in excluded}
    left = {
        ref: "left out by --exclude" if ref in resources else why_unstoppable(ref)
        for ref in needs
        if ref not in stopping
    }
    # A ScaledJob has no count to hold, and is stopped by a pause.
    jobs = [ref for ref in left if ref.kind == "ScaledJob" and ref in view.controllers.objects]
    stilled = stopping | {ref: view.controllers.objects[ref] for ref in jobs if ref not in excluded}
    managers = {ref: view.controllers.over(resource) for ref, resource in stilled.items()}
    if choices.pause_controllers:
        _plan_pauses(plan, view, managers, needs)
    idle = [ref for ref in jobs if ref in plan.pauses and not graph.workloads[ref].pods]
    plan.clients = running_clients(view, left, services, {*stopping, *idle})
    plan.rivals = {
        rival: refs
        for rival, refs in find_rivals(stilled.values(), view.controllers, view.context).items()
        if rival.ref not in jobs and not (rival.can_pause and choices.pause_controllers)
    }
    plan.threats = _threats_to_claims(plan.rivals)
    for ref, resource in stopping.items():
        paused = sorted({each.kind for each in managers[ref] if each in plan.pauses})
        try:
            seen = [each.evidence for each in view.sight.connections if each.client == ref]
            plan.steps[ref] = _step(resource, needs[ref], paused, seen)
        except record.UnreadableRecord as error:
            plan.refusals[ref] = str(error)
            continue
        rollout = None if choices.allow_rollouts else halted_rollout(resource)
        threat = plan.threats.get(ref) if record.would_delete_claims(resource) else None
        if reason := rollout or threat:
            plan.refusals[ref] = reason
    if view.store.unread and plan.steps:
        plan.refusals[next(iter(plan.steps))] = cannot_copy(view.store.unread)
    plan.after = prerequisites(plan.steps, graph.waiters)
    for cycle in graph.deadlocks(plan.steps):
        message = f"startup would deadlock on {describe_cycle(cycle)}"
        if choices.allow_cycles:
            plan.warnings.append(message)
        else:
            plan.refusals[cycle[0]] = f"{message}; remove a wait, or pass --allow-cycles"
    plan.warnings += _blind_spots(view, {*needs, *(client.ref for client in plan.clients)})
    return plan


def _dependents(graph: Graph, services: Sequence[str], choices: Choices) -> dict[Ref, list[str]]:
    """Each dependent, with those of `services` that it needs."""
    needs = defaultdict(list)
    for service in services:
        suspects = undeclared_clients(graph, service) if choices.include_suspected else {}
        also = {*suspects, *choices.included.intersection(graph.workloads)}
        found = graph.dependents(service, direct_only=choices.direct_only, also=also)
        # A rewrite may have taken the wait from one that is held.
        found |= {r for r, each in holdable(graph).items() if _is_held_for(each, service)}
        for ref in found:
            needs[ref].append(service)
    return dict(sorted(needs.items()))


def _is_held_for(resource: Resource, service: str) -> bool:
    with suppress(record.UnreadableRecord):
        found = record.read_record(resource)
        return found is not None and service in found.held_for
    return record.may_be_held_for(resource, [service])


def _plan_pauses(
    plan: ShutdownPlan, view: View, managers: dict[Ref, set[Ref]], needs: dict[Ref, list[str]]
) -> None:
    controllers = view.controllers
    wanted: dict[Ref, set[str]] = defaultdict(set)
    for workload, refs in managers.items():
        for ref in refs:
            wanted[ref].update(needs[workload])
    for ref in controllers.parents_first(wanted):
        if why := controllers.unread.get(ref.kind):
            plan.refusals[ref] = f"can't be paused, since {why}; ask for that right"
        if (resource := controllers.objects.get(ref)) is None:
            continue
        try:
            earlier = read_pause(resource)
            if earlier or pause(resource, wanted[ref]):
                plan.pauses[ref] = wanted[ref]
                held = f"already paused for {joined(earlier.held_for)}" if earlier else ""
                plan.controllers[ref] = SWITCHES[ref.kind].action if to_pause(resource) else held
        except record.UnreadableRecord as error:
            plan.refusals[ref] = str(error)


def _step(resource: Resource, services: list[str], paused: list[str], seen: list[str]) -> Step:
    notes = [*losses(resource), *dict.fromkeys(seen)]
    if record.would_delete_claims(resource):
        notes.insert(0, "keeps its claims: whenScaled is Retain until startup puts Delete back")
    sizes = (record.size(resource), 0)
    return Step(_describe_hold(resource, services), services, sizes, notes, paused)


def _describe_hold(resource: Resource, services: list[str]) -> str:
    found, count = record.read_record(resource), record.size(resource)
    now, saved, zero = (
        record.describe_size(resource, n) for n in (count, record.size_to_restore(resource), 0)
    )
    if found is None or not found.held_for:
        return f"{now} -> {zero}" if count else f"{now} already, and stays so after startup"
    if count:
        return f"{now} -> {zero} (started while held; saved: {saved})"
    if {*services} <= {*found.held_for}:
        return f"already held (saved: {saved})"
    return f"already held for {joined(found.held_for)} (saved: {saved})"


def _threats_to_claims(rivals: dict[Rival, list[Ref]]) -> dict[Ref, str]:
    """One that puts Delete back while the pods end would have their claims deleted."""
    threats: dict[Ref, str] = {}
    for rival, refs in rivals.items():
        way = "pass --pause-controllers" if rival.can_pause else "set it to Retain at its source"
        threat = (
            f"has whenScaled: Delete, which {rival.product} ({rival.name}) could put back "
            f"as its pods stop, and that deletes their claims; {way}, or --exclude it"
        )
        if rival.sets_whole_spec:
            threats = {ref: threat for ref in refs if ref.kind == "StatefulSet"} | threats
    return threats


def _blind_spots(view: View, named: Collection[Ref]) -> Iterator[str]:
    for ref, error in view.graph.malformed.items():
        if ref not in named:
            yield f"{ref}: keeps running, and may be a dependent: {error}"
    if secretive := [ref for ref in scan_of(view.graph).using_secrets if ref not in named]:
        yield (
            "Secrets are never read, so a client whose address is only in one is named only if it "
            f"is seen connected; they hold settings of {some_of([str(ref) for ref in secretive])}"
        )
    if why := view.controllers.unread.get("HorizontalPodAutoscaler"):
        yield f"an autoscaler that would undo this goes unnamed, since {why}"
