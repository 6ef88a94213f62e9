"""`kubesynth maintenance status`: what is held, and whether it has stayed down."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.connection.contexts import load_connection
from kubesynth.graph.objects import Json
from kubesynth.maintenance.clients import (
    Client,
    look_for_clients,
    require_quiet,
    running_clients,
    why_unsafe,
)
from kubesynth.maintenance.controllers import find_rivals, may_start_again
from kubesynth.maintenance.record import may_be_held_for
from kubesynth.maintenance.target import Target, accepting, parts_held, resolve_services
from kubesynth.maintenance.view import (
    Hold,
    View,
    controller_holds,
    doubt_of_holds,
    held_services,
    read_view,
    workload_holds,
)
from kubesynth.maintenance.wording import joined, say, wrapping_errors

JSON_VERSION = 1


@wrapping_errors()
def show_status(target: Target, *, as_json: bool, strict: bool, accept: Sequence[str]) -> None:
    cluster = Cluster(load_connection(target.context))
    view = read_view(cluster, target.cluster_domain, find_clients=bool(target.hosts))
    held = held_services(view)
    services = resolve_services(target, cluster, view.graph, held)
    dependents = {ref for service in services for ref in view.graph.dependents(service)}
    is_accepted = accepting(view, accept)
    if target.hosts:
        view = replace(view, sight=look_for_clients(cluster, view.graph, services))
    # A hold for a whole database is one for each of its Services.
    wholes = [name for name in held if view.graph.resolver.covered(name).intersection(services)]
    names = [*parts_held(view.graph, services, held), *wholes]
    resources = {ref: each.resource for ref, each in view.graph.workloads.items()}
    resources |= view.controllers.objects

    def chosen(holds: Iterable[Hold]) -> list[Hold]:
        return [
            hold
            for hold in holds
            if not target.hosts
            or may_be_held_for(resources[hold.ref], names)
            or (hold.record is None and hold.ref in dependents)
        ]

    workloads, controllers = chosen(workload_holds(view)), chosen(controller_holds(view))
    clients = _unheld_clients(view, services, workloads) if target.hosts else []
    holds = workloads + controllers
    stopped = [resources[hold.ref] for hold in workloads if target.hosts and hold.is_held]
    rivals = find_rivals(stopped, view.controllers, view.context)
    doubt = doubt_of_holds(view, services if target.hosts else ())
    if as_json:
        report: Json = {
            "version": JSON_VERSION,
            "workloads": [_as_json(hold) for hold in workloads],
            "controllers": [_as_json(hold) for hold in controllers],
        }
        if target.hosts:
            report |= view.coverage
            report["stillRunning"] = [client.as_json() for client in clients]
            report["rivals"] = [rival.as_json(refs) for rival, refs in rivals.items()]
        print(json.dumps(report, indent=2))
    else:
        nothing = f"Nothing is held for {joined(services)}." if target.hosts else "Nothing is held."
        nothing = "No hold can be seen." if doubt else nothing
        print(f"Cluster: {cluster.name}\n{_as_table(holds) if holds else nothing}")
        say(*view.coverage_lines(), *may_start_again(rivals), *map(str, clients))
    if unreadable := [hold.ref for hold in holds if hold.record is None]:
        raise OperationError(f"a record can't be read, on {joined(unreadable)}")
    if doubt:
        raise OperationError(f"More may be held: {doubt}")
    if strict or (target.hosts and any(hold.is_held for hold in holds)):
        reasons = why_unsafe(clients, rivals)
        for hold in holds:
            if hold.is_broken or (target.hosts and hold.state == "starting"):
                reasons[hold.ref] = hold.detail
        require_quiet(reasons, is_accepted)


def _unheld_clients(view: View, services: list[str], holds: list[Hold]) -> list[Client]:
    graph = view.graph
    declared = {
        ref: f"waits for {service}, and is not held"
        for service in services
        for ref in graph.dependents(service, direct_only=True)
    }
    return running_clients(view, declared, services, {hold.ref for hold in holds})


def _as_table(holds: list[Hold]) -> str:
    rows = [("WORKLOAD", "FOR", "SAVED", "SINCE", "STATE")] + [
        (
            str(hold.ref),
            ",".join(hold.services) or "?",
            hold.saved,
            hold.record.since if hold.record else "?",
            ": ".join(filter(None, (hold.state, hold.detail))),
        )
        for hold in holds
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _as_json(hold: Hold) -> Json:
    record = hold.record and hold.record.model_dump(by_alias=True, exclude_none=True)
    return hold.ref.as_json() | {"state": hold.state, "detail": hold.detail, "record": record}
