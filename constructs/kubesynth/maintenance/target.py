"""The services and workloads that the user named on the command line."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from kubesynth.errors import InputError
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Ref
from kubesynth.graph.services import suggest
from kubesynth.maintenance.clients import undeclared_clients
from kubesynth.maintenance.wording import caution
from kubesynth.wait_for.grammar import MalformedAnnotation, may_hold_login, parse_annotation

_KUBECTL_PREFIX = re.compile(r"^(svc|services?)/")
_PORT = re.compile(r":\d+$")


@dataclass(frozen=True)
class Target:
    """With no `hosts`, it stands for every service that something is held for."""

    hosts: Sequence[str]
    namespace: str | None
    context: str | None
    cluster_domain: str


def parse_host(text: str) -> str:
    """Takes any host that an annotation does, and also `namespace/name` and `svc/name`."""
    host = _KUBECTL_PREFIX.sub("", text.strip())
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
    services = [graph.resolver.resolve(host, namespace).name for host in target.hosts]
    _require_known(graph, services, held_for)
    return list(dict.fromkeys(services)) or sorted(held_for)


def _require_known(graph: Graph, services: Iterable[str], held_for: Collection[str]) -> None:
    """After a typo, success would tell a script that the database may go down."""
    known = {*graph.target_names, *held_for}
    for service in services:
        if service not in known and not undeclared_clients(graph, service):
            fix = suggest(service, known) or "`kubesynth deps --live` lists the names in use"
            raise InputError(
                f"nothing waits for {service} or is held for it, and the cluster has no Service "
                f"of that name; {fix}"
            )


def select(graph: Graph, patterns: Iterable[str], flag: str) -> frozenset[Ref]:
    """Each pattern is [KIND/][NAMESPACE/]NAME, and may hold * and ?."""
    selected: set[Ref] = set()
    for pattern in patterns:
        # The form that plans print, `Deployment shop/web`, is taken too.
        parts = re.split(r"[/\s]+", pattern.strip().lower())
        matches = [ref for ref in graph.workloads if _matches(ref, parts)]
        if not matches:
            names = [f"{ref.namespace}/{ref.name}" for ref in graph.workloads]
            fix = suggest(pattern, names) or "write it as in web, shop/web or deployment/shop/web"
            raise InputError(f"{flag}: {pattern!r} matches no workload; {fix}")
        selected.update(matches)
    return frozenset(selected)


def _matches(ref: Ref, parts: list[str]) -> bool:
    short = API_KINDS[ref.kind].short_name if ref.kind in API_KINDS else ""
    kinds = {ref.kind.lower(), f"{ref.kind.lower()}s", short or ref.kind}
    spellings = [[ref.name], [ref.namespace, ref.name]]
    spellings += [[kind, *rest] for kind in kinds for rest in spellings]
    return any(len(each) == len(parts) and all(map(fnmatchcase, each, parts)) for each in spellings)
