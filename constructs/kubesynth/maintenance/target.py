"""The services and workloads that the user named on the command line."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from kubesynth.errors import InputError
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Ref
from kubesynth.graph.services import suggest
from kubesynth.maintenance.clients import undeclared_clients
from kubesynth.maintenance.view import View
from kubesynth.maintenance.wording import caution
from kubesynth.wait_for.grammar import MalformedAnnotation, may_hold_login, parse_annotation

_KUBECTL_PREFIX = re.compile(r"^(svc|services?)/")
_PORT = re.compile(r":\d+$")
_DATABASE = re.compile(r"([a-z]{2,})/([\w-]+/[\w.-]+)")
_KINDS = {kind.short_name: name.lower() for name, kind in API_KINDS.items() if kind.short_name}
# A node or an address is a client only while it is connected, so it need not match now.
_NO_POD = re.compile(r"(node|address)[/\s].+|[\d.*]+\.[\d*]+|.*:.*", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    """With no `hosts`, it stands for every service that something is held for."""

    hosts: Sequence[str]
    namespace: str | None
    context: str | None
    cluster_domain: str


def parse_host(text: str) -> str:
    """Takes any host that an annotation does, `namespace/name`, and `kind/namespace/name`."""
    host = _KUBECTL_PREFIX.sub("", text.strip())
    if database := _DATABASE.fullmatch(host.lower()):
        return f"{_KINDS.get(database[1], database[1])}/{database[2]}"
    if re.fullmatch(r"[\w-]+/[\w-]+", host):
        host = ".".join(reversed(host.split("/")))
    has_port = bool(_PORT.search(host))
    try:
        endpoints = parse_annotation(host if has_port or "://" in host else f"{host}:1")
    except MalformedAnnotation:
        endpoints = []
    if len(endpoints) != 1:
        shown = "a value with a login" if may_hold_login(text) else repr(text)
        raise InputError(
            f"SERVICE: {shown} is not one Service or host; write it as in mysql.dbaas, "
            "dbaas/mysql or db.example.com"
        )
    if has_port:
        caution(
            f"maintenance covers every port of {endpoints[0].host}, not only {endpoints[0].port}"
        )
    return endpoints[0].host


def resolve_services(
    target: Target, cluster: Cluster, graph: Graph, held_for: Collection[str]
) -> list[str]:
    namespace = target.namespace or cluster.namespace
    services = [_resolve(graph, host, namespace, held_for) for host in target.hosts]
    return list(dict.fromkeys(services)) or sorted(held_for)


def _resolve(graph: Graph, host: str, namespace: str, held_for: Collection[str]) -> str:
    """After a typo, success would tell a script that the database may go down."""
    resolver = graph.resolver
    name = host if "/" in host else resolver.resolve(host, namespace).name
    # `statefulset/db` has been read as a Service in the namespace `statefulset`.
    bare, _, kind = host.partition(".")
    known = {*graph.target_names, *held_for, *resolver.databases}
    for each in (name, f"{_KINDS.get(kind, kind)}/{namespace}/{bare}"):
        if each in known or resolver.servers(each) or undeclared_clients(graph, each):
            return each
    fix = suggest(name, known) or "`kubesynth deps --live` lists the names in use"
    raise InputError(
        f"nothing waits for {name} or is held for it, and the cluster has no Service or database "
        f"of that name; {fix}"
    )


def parts_held(graph: Graph, services: Collection[str], held_for: Iterable[str]) -> list[str]:
    """`services`, and what is held under any other name for the databases among them."""
    resolver = graph.resolver
    databases = [name for name in services if name not in resolver.services]
    wholes = [resolver.databases.get(name, set()) for name in databases]
    parts = {name: resolver.covered(name).intersection(resolver.services) for name in held_for}
    more = [name for name, own in parts.items() if own and any(own <= each for each in wholes)]
    return list(dict.fromkeys([*services, *sorted(more)]))


def accepting(view: View, patterns: Sequence[str]) -> Callable[[Ref], bool]:
    named = [pattern for pattern in patterns if not _NO_POD.fullmatch(pattern.strip())]
    select(view.graph, named, "--accept", view.custom.waits)
    return lambda ref: any(ref.matches(pattern) for pattern in patterns)


def select(
    graph: Graph, patterns: Iterable[str], flag: str, others: Collection[Ref] = ()
) -> frozenset[Ref]:
    selected: set[Ref] = set()
    for pattern in patterns:
        matches = [ref for ref in (*graph.workloads, *others) if ref.matches(pattern)]
        if not matches:
            names = [f"{ref.namespace}/{ref.name}" for ref in graph.workloads]
            fix = suggest(pattern, names) or "write it as in web, shop/web or deployment/shop/web"
            raise InputError(f"{flag}: {pattern!r} matches no workload; {fix}")
        selected.update(matches)
    return frozenset(selected)
