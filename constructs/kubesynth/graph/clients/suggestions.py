"""Picks the waits to suggest: all that the scan supports, short of a cycle."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from kubesynth.core.trees import dig_list, dig_text
from kubesynth.graph.clients.addresses import DATA_PORTS, DEFAULT_PORTS, as_port
from kubesynth.graph.clients.scan import Scan, Use
from kubesynth.graph.clients.settings import Strength, command_words
from kubesynth.graph.findings import NOT_INSPECTED, Finding, note, some_of
from kubesynth.graph.model import Graph, Link, is_entry
from kubesynth.graph.objects import Ref, StandIn
from kubesynth.graph.ordering import GrowingGraph
from kubesynth.graph.services import Service, Target
from kubesynth.graph.workloads import Workload
from kubesynth.wait_for.grammar import ANNOTATION, split_entries

# A probe is safe only where the client itself says that it speaks that protocol, without TLS.
_PROBES = {
    **dict.fromkeys(("postgres", "postgresql"), "postgres"),
    **dict.fromkeys(("redis", "valkey"), "redis"),
    **dict.fromkeys(("mysql", "mariadb"), "mysql"),
}
_API_SERVER = "kubernetes.default"
NO_SUCH_SERVICE = "the input has no such Service"
_CONTROLLERS = {"flux", "flux-operator", "argocd", "kyverno", "cert-manager", "keda", "istio"}
_CONTROLLERS |= {"external-secrets", "metallb", "longhorn", "calico", "cilium", "cnpg", "karpenter"}
_CONTROLLER_NAMESPACES = {
    "kube-system",
    *_CONTROLLERS,
    *(f"{each}-system" for each in _CONTROLLERS),
}
_LEADER_ELECTION = re.compile(r"--(enable-)?leader-elect(ion)?(=true)?")


@dataclass
class Candidate:
    """One wait that a workload might have. With an `objection`, it is not suggested."""

    waiter: Ref
    target: str
    entry: str
    uses: list[Use]
    objection: str = ""

    @property
    def strength(self) -> Strength:
        return min(use.strength for use in self.uses)

    @property
    def is_for_data(self) -> bool:
        """Whether it is for a database or a queue, which starts before its clients."""
        return as_port(self.entry.rpartition(":")[2]) in DATA_PORTS

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(use.place for use in sorted(self.uses, key=lambda u: u.strength)))


def _by_port(
    waiter: Ref, named: Service, uses: Sequence[Use], *, tcp_only: bool
) -> Iterator[Candidate]:
    """One for each port. `named` is the Service that `uses` name, which may be an alias."""
    ref = named.resource.ref
    host = ref.name if ref.namespace == waiter.namespace else f"{ref.name}.{ref.namespace}"
    target, server = uses[0].route[0].name, uses[0].service or named
    by_port: dict[int | None, list[Use]] = {}
    for use in uses:
        by_port.setdefault(_port(use, server), []).append(use)
    portless = by_port.pop(None, [])
    if not by_port:
        ports = ", ".join(server.tcp_ports) or "none"
        objection = f"its port is not clear, or is none of the Service's TCP ports ({ports})"
        yield Candidate(waiter, target, host, portless, objection)
    for port, found in by_port.items():
        address = f"{host}:{port}"
        entry = address if tcp_only else _with_probe(address, found)
        objection = "" if is_entry(entry) else "no annotation can name it"
        yield Candidate(waiter, target, entry, found + portless, objection)


def _port(use: Use, service: Service) -> int | None:
    address, ports = use.address, service.tcp_ports
    if address.port is not None:
        return address.port if service.accepts(address.port) else None
    default = DEFAULT_PORTS.get(_protocol(use))
    if default and (str(default) in ports or (not ports and service.accepts(default))):
        return default
    return as_port(ports[0]) if len(ports) == 1 else None


def _protocol(use: Use) -> str:
    """Without a driver's name, as in postgresql+asyncpg."""
    return use.address.scheme.partition("+")[0]


def _with_probe(address: str, uses: list[Use]) -> str:
    for use in uses:
        if use.address.is_probed and use.address.path and use.address.scheme == "http":
            return f"http://{address}{use.address.path}"
    schemes = {use.address.scheme for use in uses} - {"", "tcp"}
    if not schemes and address.endswith(f":{DEFAULT_PORTS['mysql']}"):
        schemes = {"mysql"}  # MySQL blocks a host that keeps connecting and saying nothing.
    probes = {_PROBES.get(scheme.partition("+")[0]) for scheme in schemes}
    is_plain = not any(word in scheme for scheme in schemes for word in ("ssl", "tls", "sentinel"))
    is_agreed = len(probes) == 1 and all(probes)
    return f"{probes.pop()}://{address}" if is_agreed and is_plain else address


@dataclass(frozen=True)
class Suggestion:
    workload: Workload
    waits: list[Candidate]

    @property
    def annotation(self) -> str:
        """The whole value: the entries that it has, and then the new ones."""
        present = split_entries(str(self.workload.pod_annotations.get(ANNOTATION) or ""))
        return ",".join([*present, *(wait.entry for wait in self.waits)])


@dataclass(frozen=True)
class Advice:
    suggestions: list[Suggestion]
    declined: list[Candidate]
    findings: list[Finding]


def advise(graph: Graph, *, tcp_only: bool = False) -> Advice:
    scan = Scan(graph)
    # Beside a live cluster's own workloads, a release would be the same pods a second time.
    is_live = any(not each.location for each in graph.resources)
    found = [
        candidate
        for ref, uses in scan.uses.items()
        if not (is_live and isinstance(graph.workloads[ref].resource, StandIn))
        for candidate in _candidates(graph, ref, uses, tcp_only)
    ]
    _decline_cycles(graph, found)
    accepted: dict[Ref, list[Candidate]] = defaultdict(list)
    for each in found:
        if not each.objection:
            accepted[each.waiter].append(each)
    return Advice(
        [Suggestion(graph.workloads[ref], waits) for ref, waits in accepted.items()],
        [each for each in found if each.objection],
        list(_blind_spots(graph, scan)),
    )


def _candidates(graph: Graph, ref: Ref, uses: list[Use], tcp_only: bool) -> Iterator[Candidate]:
    covered = {each.route[-1] for each in graph.dependencies[ref]}
    by_end: dict[Target, list[Use]] = defaultdict(list)
    for use in uses:
        is_own = (
            not (use.providers or use.is_data_server) and graph.likely_release(use.route[-1]) == ref
        )
        is_known = graph.resolver.first_service(use.route)
        is_host = use.address.is_surely_no_login or use.is_data_server
        if (is_known or is_host) and use.route[-1] not in covered and not is_own:
            by_end[use.route[-1]].append(use)
    by_end.pop(Target(_API_SERVER, True), None)
    for end, found in by_end.items():
        named = graph.resolver.first_service(found[0].route)
        if named is None:
            outside = "it is no Service of this cluster"
            yield Candidate(
                ref, end.name, "", found, NO_SUCH_SERVICE if end.in_cluster else outside
            )
        else:
            for candidate in _by_port(ref, named, found, tcp_only=tcp_only):
                candidate.objection = _objection(graph, candidate) or candidate.objection
                yield candidate


def _objection(graph: Graph, candidate: Candidate) -> str:
    if candidate.waiter in graph.malformed:
        return "the annotation is malformed; correct that first"
    servers = () if candidate.is_for_data else candidate.uses[0].providers
    if any(_is_controller(graph.workloads[ref]) for ref in (candidate.waiter, *servers)):
        return "a cluster's own controllers should neither wait nor be waited for"
    if candidate.strength is not Strength.PROBE and all(u.is_telemetry for u in candidate.uses):
        return "it is for monitoring, which should not hold a pod back"
    return ""


def _is_controller(workload: Workload) -> bool:
    """These retry by themselves, and one that waits may hold back what would end its wait."""
    spec, labels = workload.pod_spec, workload.resource.labels | workload.pod_labels
    words = (word for each in dig_list(spec, "containers") for word in command_words(each))
    return (
        workload.ref.namespace in _CONTROLLER_NAMESPACES
        or dig_text(labels, "app.kubernetes.io/part-of") in _CONTROLLERS
        or "control-plane" in labels
        or dig_text(spec, "priorityClassName").startswith("system-")
        or any(map(_LEADER_ELECTION.fullmatch, words))
    )


def _decline_cycles(graph: Graph, found: list[Candidate]) -> None:
    """The surest waits go in first, so that a cycle loses its least certain one."""
    edges = {
        ref: [server for each in dependencies for server in _servers(graph, each.route[-1])]
        for ref, dependencies in graph.dependencies.items()
    }
    open_waits = (each for each in found if not each.objection or each.strength is Strength.PROBE)
    for _, equally_sure in groupby(sorted(open_waits, key=_doubt), _doubt):
        wanted = [(each, _servers(graph, each.uses[0].route[-1])) for each in equally_sure]
        growing = GrowingGraph(edges, [(each.waiter, servers) for each, servers in wanted])
        for each, servers in wanted:
            closes_cycle = any(growing.would_close_cycle(each.waiter, s) for s in servers)
            if closes_cycle:
                each.objection = "it would close a cycle, and a cold start would never end"
            # A hand-written wait holds the pod back whether or not it becomes an entry.
            if not closes_cycle or each.strength is Strength.PROBE:
                growing.add(each.waiter, servers)
                edges[each.waiter] += servers


def _doubt(candidate: Candidate) -> tuple[Strength, bool]:
    return candidate.strength, not candidate.is_for_data


def _servers(graph: Graph, target: Target) -> tuple[Ref, ...]:
    if (service := graph.resolver.service(target)) and service.selector:
        return service.workloads
    release = graph.likely_release(target)
    return (release,) if release else ()


def _blind_spots(graph: Graph, scan: Scan) -> Iterator[Finding]:
    for ref, names in scan.missing_config_maps.items():
        if location := graph.workloads[ref].resource.location:  # A cluster says why by itself.
            message = f"uses ConfigMap {some_of(names)}, which the input lacks; add it, or --live"
            yield Finding(NOT_INSPECTED, ref, message, location)
    links: list[Sequence[Link]] = [*scan.uses.values(), *graph.dependencies.values()]
    reached = {server for each in links for link in each for server in link.providers}
    if unreached := [
        name
        for name, service in graph.resolver.services.items()
        if service.workloads
        and reached.isdisjoint(service.workloads)
        and not DATA_PORTS.isdisjoint(map(as_port, service.tcp_ports))
    ]:
        yield note(
            f"found no client of {some_of(unreached)}; an address in a Secret or an image shows "
            "only in the connections, which --live looks at"
        )
    if scan.using_secrets:
        users = some_of([f"{ref.namespace}/{ref.name}" for ref in scan.using_secrets])
        yield note(f"Secrets are never read, and may hold more addresses for {users}")
