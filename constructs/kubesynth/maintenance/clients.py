"""The clients of a service that still run: declared ones, likely ones and connected ones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from kubesynth.errors import OperationError
from kubesynth.graph.checks import other_cluster_domain, stray_annotations
from kubesynth.graph.clients.connections import Sight, look, pooler_services
from kubesynth.graph.clients.scan import suspected_clients
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref
from kubesynth.graph.workloads import Workload
from kubesynth.maintenance.controllers import Rival
from kubesynth.maintenance.pauses import to_pause
from kubesynth.maintenance.record import HOLDABLE_KINDS, size
from kubesynth.maintenance.view import View
from kubesynth.maintenance.wording import listed
from kubesynth.wait_for.grammar import ANNOTATION, MalformedAnnotation

_WAYS_TO_STOP = {
    "DaemonSet": "give it a node selector that matches no node",
    "Job": "let it finish, or delete it",
    "Pod": "nothing would bring a bare pod back, so delete it yourself",
    "ScaledJob": "pass --pause-controllers, and let its Jobs finish",
}


@dataclass(frozen=True)
class Client:
    ref: Ref
    reasons: list[str]
    suspected: bool = False
    connected: bool = False

    def __str__(self) -> str:
        doubt = "suspected: " if self.suspected else ""
        return f"Still running: {self.ref} ({doubt}{'; '.join(self.reasons)})"

    def as_json(self) -> Json:
        flags = {"suspected": self.suspected, "connected": self.connected}
        return self.ref.as_json() | flags | {"reasons": self.reasons}


def undeclared_clients(graph: Graph, service: str) -> dict[Ref, Client]:
    """Those that use `service`, or seem to, although they don't wait for it by that name."""
    found = _undeclared(graph, service)
    known = {*found, *graph.dependents(service, direct_only=True)}
    if poolers := pooler_services(graph, known):
        for ref, evidence in suspected_clients(graph, poolers).items():
            if ref not in known and ref not in graph.resolver.servers(service):
                reasons = [f"{each}, which is a pooler for {service}" for each in evidence]
                found[ref] = Client(ref, reasons, suspected=True)
    return found


def _undeclared(graph: Graph, service: str) -> dict[Ref, Client]:
    servers, covered = set(graph.resolver.servers(service)), graph.resolver.covered(service)
    scanned = suspected_clients(graph, {service})
    found = {}
    for ref in graph.workloads:
        if ref in servers:
            continue
        other_names = {
            dependency.route[-1].name
            for dependency in graph.dependencies[ref]
            if servers.intersection(dependency.providers)
            and not dependency.passes_through(*covered)
        }
        if other_names:
            reasons = [f"reaches the same pods as {n}; name that Service too" for n in other_names]
            found[ref] = Client(ref, sorted(reasons))
        elif evidence := [*_faulty_waits(graph, ref, covered), *scanned.get(ref, ())]:
            found[ref] = Client(ref, evidence, suspected=True)
    return found


def look_for_clients(cluster: Cluster, graph: Graph, services: Collection[str]) -> Sight:
    """Also at the poolers that are known without it, since an idle one has no connection."""
    known = {
        ref
        for service in services
        for ref in (*_undeclared(graph, service), *graph.dependents(service, direct_only=True))
    }
    running = (ref for ref in known if graph.workloads[ref].pods)
    return look(cluster, graph, [*services, *pooler_services(graph, running)])


def running_clients(
    view: View, declared: dict[Ref, str], services: Collection[str], stopping: Collection[Ref]
) -> list[Client]:
    """`declared` are the dependents that are not being stopped, each with the reason."""
    graph = view.graph
    found = {ref: Client(ref, [reason]) for ref, reason in declared.items()}
    for service in services:
        found = undeclared_clients(graph, service) | found
    found = dict(_holders(view, services, {*declared, *stopping})) | found
    earlier = (each for each in view.sight.earlier if each.client in graph.workloads)
    for ref, _, _, evidence in (*view.sight.connections, *earlier):
        client = found.get(ref, Client(ref, []))
        reasons = list(dict.fromkeys([*client.reasons, evidence]))
        found[ref] = replace(client, reasons=reasons, connected=True)
    return [
        client
        for ref, client in sorted(found.items())
        if ref not in stopping and (ref not in graph.workloads or _runs(graph.workloads[ref]))
    ]


def why_unsafe(clients: Iterable[Client], rivals: Mapping[Rival, list[Ref]]) -> dict[Ref, str]:
    def why(client: Client) -> str:
        ref = client.ref
        if client.connected and ref.kind in HOLDABLE_KINDS:
            return f"still connected; shutdown stops it with --include {ref.namespace}/{ref.name}"
        return "still connected" if client.connected else "still running"

    reasons = {ref: "may be started again" for refs in rivals.values() for ref in refs}
    return reasons | {client.ref: why(client) for client in clients}


def require_quiet(reasons: Mapping[Ref, str], is_accepted: Callable[[Ref], bool]) -> None:
    if unsafe := {ref: reason for ref, reason in reasons.items() if not is_accepted(ref)}:
        title = "The service may still be in use; see to these, or --accept them:"
        raise OperationError(listed(title, unsafe))


def why_unstoppable(ref: Ref) -> str:
    way = _WAYS_TO_STOP.get(ref.kind, "stop it through the controller that owns its pods")
    return f"can't be stopped by kubesynth; {way}"


def _runs(workload: Workload) -> bool:
    """Or may start a pod at any moment."""
    resource = workload.resource
    if workload.pods:
        return True
    if resource.kind in HOLDABLE_KINDS:
        return size(resource) > 0
    if resource.kind == "DaemonSet":
        return not resource.mapping("spec", "template", "spec", "nodeSelector")
    if resource.kind == "ScaledJob":
        return bool(to_pause(resource))
    return not resource.spec.get("suspend")


def _holders(
    view: View, services: Collection[str], named: Collection[Ref]
) -> Iterator[tuple[Ref, Client]]:
    """The objects of unknown kinds that hold a wait for `services`, or for one of the `named`."""
    graph = view.graph
    covered = {name for service in services for name in graph.resolver.covered(service)}
    servers = {ref for service in services for ref in graph.resolver.servers(service)}
    needed = servers.union(named)
    bare_names = {name.partition(".")[0] for name in covered}
    # The owner of a dependent is named with it, and the database is no client of its own.
    owners = {graph.workloads[r].resource.controller for r in needed if r in graph.workloads}

    def may_lead_there(value: object, holder: Ref) -> bool:
        try:
            waits = graph.resolve(value, holder)
        except MalformedAnnotation:
            return True  # It is likely a template.
        # Its pods may be in another namespace than itself.
        return any(
            wait.passes_through(*covered)
            or needed.intersection(wait.providers)
            or (not wait.service and wait.endpoint.host in bare_names)
            for wait in waits
        )

    reason = "holds a wait for it, and is of a kind that may start pods at any time"
    for ref, values in view.custom.waits.items():
        if ref not in (*owners, *servers) and any(may_lead_there(value, ref) for value in values):
            yield ref, Client(ref, [reason])


def _faulty_waits(graph: Graph, ref: Ref, services: Collection[str]) -> Iterator[str]:
    workload = graph.workloads[ref]
    annotation = str(workload.pod_annotations.get(ANNOTATION)).lower()
    if ref in graph.malformed and any(each.partition(".")[0] in annotation for each in services):
        yield str(graph.malformed[ref])
    for place, value in stray_annotations(workload).items():
        with suppress(MalformedAnnotation):
            for each in graph.resolve(value, ref):
                if each.passes_through(*services):
                    yield f"names {each.route[0].name} in {place}; move that to the pod template"
    for dependency in graph.dependencies[ref]:
        name = dependency.route[-1].name
        is_alike = any(f".{service}.svc." in f".{name}" for service in services)
        if is_alike and (domain := other_cluster_domain(dependency)):
            yield f"waits for {name}; if that is this cluster, pass --cluster-domain {domain}"
