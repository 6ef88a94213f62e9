"""Resolves a host as cluster DNS would: to a Service, and on to the workloads behind it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from kubesynth.core.trees import dig_list, dig_text
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.repository.cloudnative_pg import CLUSTER_LABEL, POOLER_LABEL, poolers
from kubesynth.graph.workloads import Workload
from kubesynth.wait_for.grammar import is_tcp

DEFAULT_CLUSTER_DOMAIN = "cluster.local"
# `example.com` has the shape of `service.namespace`. These endings mean a domain, unless the
# input has a namespace of that name. They decide only whether to report an unknown Service.
_DOMAINS = {"com", "net", "org", "io", "cloud", "internal", "local", "lan", "corp"}
_STATEFUL_POD = re.compile(r"(.+)-\d+")
_MOST_ALIASES = 16  # Resolvers give up on a longer chain of CNAMEs.
_POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name"
# The annotations that ask for a name or an address: external-dns, MetalLB, Cilium and kube-vip.
_PUBLISHING = re.compile(
    r"external-dns\..*/(internal-)?hostname|.*/loadBalancerIPs|lbipam\.cilium\.io/ips"
    r"|io\.cilium/lb-ipam-ips",
    re.IGNORECASE,
)
_FEW = 50
_NEIGHBOURS = 2
_MOST_OFFERED = 3


class Target(NamedTuple):
    """What a host names. A Service's `name` is always `service.namespace`; records store it."""

    name: str
    in_cluster: bool


@dataclass(frozen=True)
class Service:
    resource: Resource
    workloads: tuple[Ref, ...]

    @property
    def external_name(self) -> str:
        spec = self.resource.spec
        return str(spec.get("externalName", "")) if spec.get("type") == "ExternalName" else ""

    @property
    def is_headless(self) -> bool:
        return self.resource.spec.get("clusterIP") == "None"

    @property
    def ports(self) -> list[Json]:
        return self.resource.mappings("spec", "ports")

    @property
    def tcp_ports(self) -> list[str]:
        return [str(port.get("port")) for port in self.ports if is_tcp(port)]

    def accepts(self, port: int) -> bool:
        # With no virtual IP in between, a client reaches any port of the pod or host.
        return bool(self.external_name) or self.is_headless or str(port) in self.tcp_ports

    @property
    def selector(self) -> Mapping[str, object]:
        return self.resource.mapping("spec", "selector")

    def selects(self, pod: Resource) -> bool:
        return self.selector.items() <= pod.labels.items()

    @property
    def published_as(self) -> set[str]:
        """The names and addresses by which it is reached from outside, and so from inside too."""
        data, annotations = self.resource.data, self.resource.annotations
        given = dig_list(data, "status", "loadBalancer", "ingress")
        texts = [
            *(dig_text(each, key) for each in given for key in ("ip", "hostname")),
            *(value for key, value in annotations.items() if _PUBLISHING.fullmatch(str(key))),
            *dig_list(data, "spec", "externalIPs"),
            dig_text(data, "spec", "loadBalancerIP"),
        ]
        hosts = (host.strip().lower() for text in texts for host in str(text).split(","))
        return {host.removesuffix(".") for host in hosts if "." in host or ":" in host}


class Resolver:
    def __init__(
        self, resources: Sequence[Resource], workloads: Mapping[Ref, Workload], cluster_domain: str
    ) -> None:
        self._resources, self._workloads = resources, workloads
        self.cluster_domain = cluster_domain.lower().strip(".")
        self.services: dict[str, Service] = {}
        self._by_address: dict[str, str] = {}
        self.namespaces = {ref.namespace for ref in workloads}
        selectable = _LabelIndex(workloads)
        for resource in (each for each in resources if each.is_a("Service")):
            name = f"{resource.ref.name}.{resource.ref.namespace}"
            self.services[name] = Service(resource, selectable.selected_by(resource))
            self.namespaces.add(resource.ref.namespace)
            if address := resource.spec.get("clusterIP"):
                self._by_address[str(address)] = name
        # Services may share one address, each on its own ports.
        self._published: dict[str, list[str]] = defaultdict(list)
        for name, service in self.services.items():
            for host in service.published_as.difference(self.services):
                self._published[host].append(name)

    def resolve(self, host: str, namespace: str) -> Target:
        """What the lower-case `host` means to a pod in `namespace`."""
        if host in self._by_address:
            return Target(self._by_address[host], True)
        name = None if host in self._published else self._service_name(host, namespace)
        return Target(name or host.removesuffix("."), name is not None)

    def follow(self, host: str, namespace: str, port: int | None = None) -> tuple[Target, ...]:
        """The target of `host`, then each that an ExternalName or a published name leads to."""
        route = [self.resolve(host, namespace)]
        while target := self._after(route[-1], port):
            if target in route or len(route) > _MOST_ALIASES:
                break
            route.append(target)
        return tuple(route)

    def service(self, target: Target) -> Service | None:
        return self.services.get(target.name) if target.in_cluster else None

    def first_service(self, route: Iterable[Target]) -> Service | None:
        return next(filter(None, map(self.service, route)), None)

    def covered(self, name: str) -> set[str]:
        """`name`, the Services that it stands for, and the poolers in front of those.

        It is a Service, a host, or else a key of `databases`.
        """
        own = {name}
        if name not in self.services:
            own.update(self._published.get(name, ()), self.databases.get(name, ()))
        return own | {pooler for pooler, behind in self._poolers.items() if behind in own}

    def servers(self, name: str) -> tuple[Ref, ...]:
        """The workloads behind what `name` covers, and every pooler of their Cluster."""
        names = self.covered(name).intersection(self.services)
        owners = {ref for each in names.difference(self._poolers) for ref in self._owners(each)}
        clusters = {ref for ref in owners if ref.kind == "Cluster"}
        names |= {each for each in self._poolers if clusters.intersection(self._owners(each))}
        return tuple(sorted({ref for each in names for ref in self.services[each].workloads}))

    @cached_property
    def databases(self) -> dict[str, set[str]]:
        """Each workload's and owner's Services, by `name.namespace` and `kind/namespace/name`."""
        found = defaultdict(set)
        for name in self.services:
            for ref in self._owners(name):
                found[f"{ref.name}.{ref.namespace}"].add(name)
                found[f"{ref.kind.lower()}/{ref.namespace}/{ref.name}"].add(name)
        return dict(found)

    def _owners(self, name: str) -> Iterator[Ref]:
        """A database that has no pods just now is still known by its Services."""
        service = self.services[name]
        behind = self._poolers.get(name, "").rpartition(".")[0].rpartition("-")[0]
        resources = (service.resource, *(self._workloads[r].resource for r in service.workloads))
        yield from service.workloads
        yield from filter(None, (each.controller for each in resources))
        if cluster := behind or service.selector.get(CLUSTER_LABEL):
            yield Ref(service.resource.namespace, str(cluster), "Cluster")

    @cached_property
    def _poolers(self) -> dict[str, str]:
        """The Service of each of CloudNativePG's Poolers, with the Service behind it."""
        known = poolers(self._resources, self._workloads.values())
        found = {}
        for name, service in self.services.items():
            ref = service.resource.ref
            behind = (self._workloads[each].pod_labels for each in service.workloads)
            for labels in (service.selector, *behind):
                pooler = Ref(ref.namespace, str(labels.get(POOLER_LABEL, ref.name)), "Pooler")
                if pooler in known:
                    found[name] = f"{known[pooler]}.{ref.namespace}"
        return found

    def _after(self, target: Target, port: int | None) -> Target | None:
        if service := self.service(target):
            # DNS answers with a CNAME, to which no search path applies.
            alias = service.external_name.lower().removesuffix(".")
            return self.resolve(f"{alias}.", "") if alias else None
        names = self._published.get(target.name, [])
        if port is not None:
            names = [name for name in names if self.services[name].accepts(port)][:1]
        return Target(names[0], True) if len(names) == 1 else None

    def _service_name(self, host: str, namespace: str) -> str | None:
        for suffix in (f".svc.{self.cluster_domain}.", f".svc.{self.cluster_domain}", ".svc"):
            labels = host.removesuffix(suffix).split(".")
            if host.endswith(suffix) and len(labels) in (2, 3):
                return ".".join(labels[-2:])
        if host.endswith(".") or ":" in host or host == "localhost":
            return None
        if host in self.services:
            return host
        first, *rest = host.split(".")
        if not rest:
            return f"{host}.{namespace}"
        parent = ".".join(rest if len(rest) > 1 else [*rest, namespace])
        if _STATEFUL_POD.fullmatch(first) and parent in self.services:
            return parent
        if len(rest) == 1 and (rest[0] in self.namespaces or rest[0] not in _DOMAINS):
            return host
        return None


class _LabelIndex:
    """Matches selectors without comparing every Service with every workload."""

    def __init__(self, workloads: Mapping[Ref, Workload]) -> None:
        self._workloads = workloads
        self._holders: dict[tuple[str, str, str], set[Ref]] = defaultdict(set)
        for ref, workload in workloads.items():
            # Operators label running pods (role=primary), and Services select on that.
            for labels in (workload.pod_labels, *(pod.labels for pod in workload.pods)):
                for key, value in labels.items():
                    self._holders[ref.namespace, key, str(value)].add(ref)

    def selected_by(self, service: Resource) -> tuple[Ref, ...]:
        namespace = service.ref.namespace
        selector = service.mapping("spec", "selector")
        terms = sorted((self._matching(namespace, k, str(v)) for k, v in selector.items()), key=len)
        selected = set.intersection(*terms) if terms else set()
        # Charts often give a migration Job the server's labels; it serves nothing.
        servers = {ref for ref in selected if ref.kind not in ("Job", "CronJob")}
        return tuple(sorted(servers or selected))

    def _matching(self, namespace: str, key: str, value: str) -> set[Ref]:
        if key == _POD_NAME_LABEL and (pod := _STATEFUL_POD.fullmatch(value)):
            owner = Ref(namespace, pod[1], "StatefulSet")
            if owner in self._workloads:
                return {owner}
        return self._holders.get((namespace, key, value), set())


class Spelling:
    """Finds the Service that a mistyped name may mean, without comparing it with every one."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = sorted(known)

    def suggest(self, name: str) -> str:
        """Prefers the same Service in another namespace, which is the usual slip."""
        prefix = name.partition(".")[0] + "."
        start = bisect_left(self._known, prefix)
        near = [n for n in self._known[start : start + _MOST_OFFERED] if n.startswith(prefix)]
        near = near or get_close_matches(name, self._candidates(name), n=1, cutoff=0.8)
        return f"did you mean {' or '.join(near)}?" if near else ""

    def _candidates(self, name: str) -> Iterable[str]:
        if len(self._known) <= _FEW:
            return self._known
        # A slip leaves the start or the end as it was, so one of the two orders puts it close.
        by_end = _around(name[::-1], self._reversed)
        return {*_around(name, self._known), *(each[::-1] for each in by_end)}

    @cached_property
    def _reversed(self) -> list[str]:
        return sorted(name[::-1] for name in self._known)


def suggest(name: str, known: Iterable[str]) -> str:
    return Spelling(known).suggest(name)


def _around(name: str, names: list[str]) -> list[str]:
    position = bisect_left(names, name)
    return names[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]
