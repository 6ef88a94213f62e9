"""The clients of a service that still run: those that the graph knows, and likely ones."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from kubesynth.errors import OperationError
from kubesynth.graph.checks import other_cluster_domain, stray_annotations
from kubesynth.graph.clients.scan import suspected_clients
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref
from kubesynth.graph.workloads import Workload
from kubesynth.maintenance.record import HOLDABLE_KINDS, size
from kubesynth.maintenance.wording import listed
from kubesynth.wait_for.grammar import ANNOTATION, MalformedAnnotation

_WAYS_TO_STOP = {
    "DaemonSet": "give it a node selector that matches no node",
    "Job": "let it finish, or delete it",
    "Pod": "nothing would bring a bare pod back, so delete it yourself",
}


@dataclass(frozen=True)
class Client:
    ref: Ref
    reasons: list[str]
    suspected: bool = False

    def __str__(self) -> str:
        doubt = "suspected: " if self.suspected else ""
        return f"Still running: {self.ref} ({doubt}{'; '.join(self.reasons)})"

    def as_json(self) -> Json:
        return self.ref.as_json() | {"suspected": self.suspected, "reasons": self.reasons}


def undeclared_clients(graph: Graph, service: str) -> dict[Ref, Client]:
    """Those that use `service`, or seem to, although they don't wait for it by that name."""
    servers = set(graph.resolver.servers(service))
    scanned = suspected_clients(graph, {service})
    found = {}
    for ref in graph.workloads:
        if ref in servers:
            continue
        other_names = {
            dependency.route[-1].name
            for dependency in graph.dependencies[ref]
            if servers.intersection(dependency.providers) and not dependency.passes_through(service)
        }
        if other_names:
            reasons = [f"reaches the same pods as {n}; name that Service too" for n in other_names]
            found[ref] = Client(ref, sorted(reasons))
        elif evidence := [*_faulty_waits(graph, ref, service), *scanned.get(ref, ())]:
            found[ref] = Client(ref, evidence, suspected=True)
    return found


def running_clients(
    graph: Graph, declared: dict[Ref, str], services: Collection[str], stopping: Collection[Ref]
) -> list[Client]:
    """`declared` are the dependents that are not being stopped, each with the reason."""
    found = {ref: Client(ref, [reason]) for ref, reason in declared.items()}
    for service in services:
        found = undeclared_clients(graph, service) | found
    return [
        client
        for ref, client in sorted(found.items())
        if ref not in stopping and _runs(graph.workloads[ref])
    ]


def require_quiet(reasons: dict[Ref, str], accepted: Collection[Ref]) -> None:
    if unsafe := {ref: reason for ref, reason in reasons.items() if ref not in accepted}:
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
    return not resource.spec.get("suspend")


def _faulty_waits(graph: Graph, ref: Ref, service: str) -> Iterator[str]:
    workload = graph.workloads[ref]
    annotation = str(workload.pod_annotations.get(ANNOTATION)).lower()
    if ref in graph.malformed and service.partition(".")[0] in annotation:
        yield str(graph.malformed[ref])
    for place, value in stray_annotations(workload).items():
        with suppress(MalformedAnnotation):
            if any(each.passes_through(service) for each in graph.resolve(value, ref)):
                yield f"names {service} in {place}; move that to the pod template"
    for dependency in graph.dependencies[ref]:
        name = dependency.route[-1].name
        if (domain := other_cluster_domain(dependency)) and f".{service}.svc." in f".{name}":
            yield f"waits for {name}; if that is this cluster, pass --cluster-domain {domain}"
