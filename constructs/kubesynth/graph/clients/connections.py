"""Who is connected to a Service, by the table of TCP sockets in each of its pods."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from ipaddress import IPv6Address, ip_address
from typing import NamedTuple

from kubesynth.core.trees import dig, dig_list, dig_text
from kubesynth.errors import OperationError
from kubesynth.graph.cluster import Cluster, Refused
from kubesynth.graph.findings import some_of
from kubesynth.graph.model import Connection, Graph
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.repository.cloudnative_pg import POOLER_LABEL
from kubesynth.graph.services import Service
from kubesynth.graph.workloads import Workload, pod_owner
from kubesynth.wait_for.grammar import is_tcp

# The kinds of a client that is no pod.
NODE, ADDRESS = "Node", "Address"
SAMPLES, SECONDS = 7, 3.0
_PARALLEL_PODS = 16
_COMMAND = ("cat", "/proc/net/tcp", "/proc/net/tcp6")
_ROW = re.compile(r"^ *\d+: \w+:(\w{4}) (\w{8}|\w{32}):(\w{4}) (\w\w) ", re.MULTILINE)
_LISTEN = "0A"
# ESTABLISHED, SYN_RECV, and CLOSE_WAIT, in which the server may still run the client's last query.
_OPEN = ("01", "03", "08")
_METRICS = re.compile("metrics|exporter|prometheus")
_POOLERS = re.compile(
    "pgbouncer|pgpool|pgcat|odyssey|proxysql|maxscale|mysql-?router|twemproxy|haproxy|pooler"
)


@dataclass
class Sight:
    connections: list[Connection] = field(default_factory=list)
    # Those of an earlier look that this one did not find.
    earlier: list[Connection] = field(default_factory=list)
    # The pods whose tables were read, and what could not be seen.
    pods: list[Ref] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """Empty if nothing was read."""
        pods = some_of([f"{ref.namespace}/{ref.name}" for ref in self.pods])
        clients = some_of(sorted({str(each.client) for each in self.connections}))
        return pods and (
            f"the connections of pod {pods}, for {SECONDS:g} seconds, and saw "
            f"{clients or 'no client'}; one that is idle or connects only briefly may not show"
        )


class _Socket(NamedTuple):
    port: int
    peer: str
    peer_port: int
    is_open: bool


@dataclass
class _Server:
    pod: Resource
    # The Service and its port for each of the pod's ports. Port 0 stands for all of them.
    ports: dict[int, tuple[str, int]] = field(default_factory=dict)
    # The number of samples in which each socket was seen.
    sockets: Counter[_Socket] = field(default_factory=Counter)
    samples: int = 0


def is_pooler(workload: Workload) -> bool:
    """By its main container, since an app may have a pooler as a sidecar."""
    main = dig(workload.pod_spec, "containers", 0)
    words = [workload.ref.name, dig_text(main, "name"), dig_text(main, "image")]
    return POOLER_LABEL in workload.pod_labels or bool(_POOLERS.search(" ".join(words)))


def pooler_services(graph: Graph, refs: Iterable[Ref]) -> list[str]:
    """The Services of the poolers among `refs`."""
    poolers = {ref for ref in refs if ref in graph.workloads and is_pooler(graph.workloads[ref])}
    return [name for name, each in graph.resolver.services.items() if poolers & {*each.workloads}]


def look(cluster: Cluster, graph: Graph, names: Iterable[str]) -> Sight:
    """At all that `names` cover, and then at each pooler that is connected. It never fails."""
    resolver, looker = graph.resolver, _Looker(cluster, graph)
    # Each Service, with the workloads that are no clients of it, such as replicas.
    pending: dict[str, Collection[Ref]] = {}
    for name in names:
        is_alias = name in resolver.services and resolver.services[name].external_name
        end = resolver.follow(name, "")[-1].name if is_alias else name
        covered = resolver.covered(end).intersection(resolver.services)
        pending |= dict.fromkeys(covered, resolver.servers(end))
        if not covered:
            looker.sight.gaps.append(f"{end} is no Service here, so its connections can't be read")
    done: set[str] = set()
    while pending:
        done.update(pending)
        poolers = pooler_services(graph, looker.read(pending))
        pending = {name: resolver.servers(name) for name in poolers if name not in done}
    looker.sight.gaps = list(dict.fromkeys(looker.sight.gaps))
    return looker.sight


class _Looker:
    def __init__(self, cluster: Cluster, graph: Graph) -> None:
        self.sight = Sight()
        self._cluster, self._graph = cluster, graph
        self._pods: dict[str, list[Resource]] = {}
        self._owners = {pod.ref: ref for ref, each in graph.workloads.items() for pod in each.pods}

    def read(self, services: Mapping[str, Collection[Ref]]) -> set[Ref]:
        """Adds to `sight`, and returns every peer, also those that are no clients."""
        try:
            servers = self._servers(services)
            with ThreadPoolExecutor(_PARALLEL_PODS) as pool:
                failures = list(pool.map(self._sample, servers))
            unread = defaultdict(list)
            for server, why in zip(servers, failures, strict=True):
                unread[why].append(f"{server.pod.namespace}/{server.pod.ref.name}")
            self.sight.gaps += [
                f"the connections of pod {some_of(pods)} were not read, since {why}"
                for why, pods in unread.items()
                if why
            ]
            known = self._addresses() if any(server.sockets for server in servers) else {}
        except OperationError as error:
            self.sight.gaps.append(f"the connections of {some_of([*services])}: {error}")
            return set()
        self.sight.pods += [server.pod.ref for server in servers if server.samples]
        found = [(server, each) for server in servers for each in self._clients(server, known)]
        self.sight.connections += [
            each
            for server, each in found
            if each.client not in (self._owner(server.pod), *services[each.service])
        ]
        return {each.client for _, each in found}

    def _servers(self, names: Collection[str]) -> list[_Server]:
        services = self._graph.resolver.services
        behind = {name: self._behind(services[name]) for name in names}

        def breadth(name: str) -> tuple[object, ...]:
            return (
                services[name].is_headless,
                len(behind[name]),
                "-rw." not in name,
                len(name),
                name,
            )

        # The table doesn't say by which Service a client came, so the narrowest is named.
        servers: dict[Ref, _Server] = {}
        for name in sorted(names, key=breadth):
            for pod in behind[name]:
                for target, port in _target_ports(pod, services[name].ports):
                    servers.setdefault(pod.ref, _Server(pod)).ports.setdefault(target, (name, port))
            if not behind[name]:
                self.sight.gaps.append(f"no running pod of {name} was found to ask")
        return list(servers.values())

    def _behind(self, service: Service) -> list[Resource]:
        """Its running pods."""
        ref = service.resource.ref
        if ref.namespace not in self._pods:
            listing = self._cluster.list_all("Pod", ref.namespace, whole_pods=True)
            self._pods[ref.namespace] = listing.resources
        pods = [pod for pod in self._pods[ref.namespace] if pod.status.get("phase") == "Running"]
        if service.selector:
            return list(filter(service.selects, pods))
        # Patroni, for one, lists the endpoints of its Service itself.
        try:
            endpoints = self._cluster.endpoints(ref)
        except Refused as error:
            self.sight.gaps.append(str(error))
            return []
        listed = {address for each in endpoints for address in dig_list(each, "addresses")}
        return [pod for pod in pods if pod.status.get("podIP") in listed]

    def _sample(self, server: _Server) -> str:
        """Returns why it could not. All containers of a pod see the same table."""
        pod = server.pod
        containers = [each["name"] for each in pod.mappings("spec", "containers")]
        for key in ("initContainerStatuses", "ephemeralContainerStatuses"):
            containers += [
                s["name"] for s in pod.mappings("status", key) if "running" in s["state"]
            ]
        errors = []
        while containers and server.samples < SAMPLES:
            try:
                table, error = self._cluster.run(pod.ref, containers[0], _COMMAND)
            except OperationError as refusal:
                if isinstance(refusal, Refused) and refusal.status == 403:
                    return f"you may not get and create pods/exec in namespace {pod.namespace}"
                table, error = "", str(refusal)
            # Without IPv6 there is no second file, so only the heading shows success.
            if "local_address" not in table:
                containers.pop(0)
                errors.append(error)
                continue
            server.sockets.update(_incoming(table, server.ports))
            server.samples += 1
            time.sleep(SECONDS / (SAMPLES - 1) if server.samples < SAMPLES else 0)
        return "" if containers else f"none of its containers could run `cat`: {errors[0]:.300}"

    def _addresses(self) -> dict[str, Ref]:
        """It has the pods of both before and after the samples, since some last only seconds."""
        pods = [pod for listed in self._pods.values() for pod in listed]
        found: dict[str, Ref] = {}
        for pod in (*pods, *self._cluster.list_all("Pod", whole_pods=True).resources):
            node = Ref("", dig_text(pod.spec, "nodeName"), NODE)
            owner = node if pod.spec.get("hostNetwork") else self._owner(pod)
            for key, ref in (("hostIP", node), ("podIP", owner)):
                listed = (each.get("ip") for each in pod.mappings("status", f"{key}s"))
                found |= dict.fromkeys(filter(None, (pod.status.get(key), *listed)), ref)
        return found

    def _owner(self, pod: Resource) -> Ref:
        return self._owners.get(pod.ref) or pod_owner(pod) or pod.ref

    def _clients(self, server: _Server, known: Mapping[str, Ref]) -> Iterable[Connection]:
        pod = server.pod
        found: dict[tuple[Ref, str, int], str] = {}
        for socket, samples in sorted(server.sockets.items(), key=lambda item: item[0].is_open):
            service, port = server.ports.get(socket.port) or (server.ports[0][0], socket.port)
            client = known.get(socket.peer) or Ref("", socket.peer, ADDRESS)
            evidence = f"is connected to {service}"
            if ip_address(socket.peer).is_loopback:
                if socket.is_open:
                    self.sight.gaps.append(
                        f"a connection to {service} comes from its own pod, as an exporter's does; "
                        "if it is a service mesh's or a port-forward's, that client goes unnamed"
                    )
            elif client.namespace:
                ended = f"was connected to {service} in the last minute"
                found[client, service, port] = evidence if socket.is_open else ended
            # A closed one may be of a pod that is gone, and a brief one a probe of the kubelet's.
            elif socket.is_open and client.kind == ADDRESS:
                found[client, service, port] = f"{evidence}, from outside the cluster"
            elif socket.is_open and (samples > 1 or socket.port not in _probed_ports(pod)):
                found[client, service, port] = (
                    f"{evidence}, for a pod on the host's network or a client of a NodePort or "
                    "LoadBalancer"
                )
        return [Connection(*key, evidence) for key, evidence in found.items()]


def _target_ports(pod: Resource, ports: list[Json]) -> Iterator[tuple[int, int]]:
    """The pod's own number for each port of a Service. What scrapes metrics is no client."""
    for each in ports or [{"port": 0}]:
        port = each.get("port", 0)
        if is_tcp(each) and not _METRICS.search(dig_text(each, "name")):
            yield _port_number(pod, each.get("targetPort") or port), port


def _port_number(pod: Resource, port: object) -> int:
    declared = (p for each in pod.mappings("spec", "containers") for p in dig_list(each, "ports"))
    named = (each["containerPort"] for each in declared if each.get("name") == port)
    return port if isinstance(port, int) else next(named, 0)


def _probed_ports(pod: Resource) -> set[int]:
    return {
        _port_number(pod, dig(container, f"{probe}Probe", way, "port") or 0)
        for container in pod.mappings("spec", "containers")
        for probe in ("startup", "readiness", "liveness")
        for way in ("tcpSocket", "httpGet", "grpc")
    }


def _incoming(table: str, ports: Collection[int]) -> set[_Socket]:
    rows = [(int(row[0], 16), row[1], int(row[2], 16), row[3]) for row in _ROW.findall(table)]
    if 0 in ports:
        ports = {*ports, *(port for port, _, _, state in rows if state == _LISTEN)}
    return {
        _Socket(port, _address(peer), peer_port, state in _OPEN)
        for port, peer, peer_port, state in rows
        if port in ports and state != _LISTEN
    }


def _address(digits: str) -> str:
    """The kernel prints each four bytes backwards. A dual-stack server has IPv4 inside IPv6."""
    packed = bytes.fromhex(digits)
    address = ip_address(b"".join(packed[n : n + 4][::-1] for n in range(0, len(packed), 4)))
    return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)
