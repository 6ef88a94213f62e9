"""What `deps` reads from a cluster. Beyond the graph's own kinds, it can do without each right."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kubesynth.core.trees import descend, dig_text
from kubesynth.errors import OperationError
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.clients.addresses import DATA_PORTS, as_port
from kubesynth.graph.clients.connections import look
from kubesynth.graph.clients.settings import uses_config_maps
from kubesynth.graph.cluster import GRAPH_KINDS, Cluster, CustomKind, Refused, resources_of
from kubesynth.graph.findings import NOT_INSPECTED, NOTHING, Finding, note, some_of
from kubesynth.graph.injection import POLICY_KINDS, is_annotated
from kubesynth.graph.manifests import Manifests, annotation_values
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.view import Subject
from kubesynth.graph.workloads import find_workloads

_PARALLEL_LISTS = 4
_MOST_SERVERS = 32
# Kubernetes' own groups, policies, which name the annotation and make no pod, and huge reports.
_PASSED_OVER = (".k8s.io", ".kyverno.io", ".aquasecurity.github.io")
# What these deploy is in the cluster itself, with their marks on it.
_DEPLOYERS = ("Application", "ApplicationSet", "Kustomization", "HelmRelease", "ResourceSet")
_SCALABLE = ("Deployment", "StatefulSet", "CronJob")
_In = TypeVar("_In")
_Out = TypeVar("_Out")


@dataclass
class CustomObjects:
    """What the objects of kinds that kubesynth doesn't know have to do with workloads."""

    # The values of the annotation that each holds, at any depth.
    waits: dict[Ref, list[Any]] = field(default_factory=dict)
    # The workloads that each names in its spec, as an autoscaler or a wrapped manifest does.
    targets: dict[Ref, set[Ref]] = field(default_factory=dict)
    # CloudNativePG's, each with only its Cluster and its type.
    poolers: list[Resource] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @property
    def gaps(self) -> list[str]:
        gap = (
            f"could not list {some_of(sorted(self.unread))}, so an object there that holds a wait "
            "or manages a workload goes unnamed"
        )
        return [gap] if self.unread else []

    def add(self, resource: Resource) -> None:
        body = {k: v for k, v in resource.data.items() if k not in ("metadata", "status")}
        text, ref = json.dumps(body), resource.ref
        if resource.is_a("Rollout") and resource.spec.get("replicas") == 0:
            return
        if resource.is_a("Pooler"):
            spec = {key: resource.spec.get(key) for key in ("cluster", "type")}
            self.poolers.append(Resource(resource.data | {"spec": spec}))
        # Walking every object of a large cluster would take seconds.
        if "wait-for" in text and (values := [value for _, value in annotation_values(body)]):
            self.waits[ref] = values
        # A Rollout names a Deployment only to take its pod template.
        if any(f'"{kind}"' in text for kind in _SCALABLE) and not resource.is_a("Rollout"):
            self.targets[ref] = set(_named_workloads(body, ref.namespace))


def _named_workloads(body: Any, namespace: str) -> Iterator[Ref]:
    for _, each in descend(body):
        if (kind := dig_text(each, "kind")) in _SCALABLE:
            named = each.get("metadata") or each
            yield Ref(dig_text(named, "namespace") or namespace, dig_text(named, "name"), kind)


def read_custom_objects(cluster: Cluster, known: Collection[str] = ()) -> CustomObjects:
    """Of every kind that the cluster has, less those of API_KINDS that are `known`."""
    found = CustomObjects()
    skipped = {API_KINDS[kind].full_name for kind in (*_DEPLOYERS, *known)}

    def kinds_in(api_version: str) -> list[CustomKind]:
        try:
            return cluster.kinds_in(api_version)
        except OperationError:
            found.unread.append(api_version)
            return []

    def read(kind: CustomKind) -> list[None]:
        try:
            for resource in cluster.each_of(kind):
                found.add(resource)
        except OperationError:
            found.unread.append(kind.full_name)
        return []

    try:
        groups = cluster.api_groups()
    except OperationError:
        return CustomObjects(unread=["the API groups"])
    custom = (g for g in groups if "." in g and not f".{g}".endswith(_PASSED_OVER))
    kinds = _in_each([version for group in custom for version in groups[group]], kinds_in)
    preferred = {kind.full_name: kind for kind in reversed(kinds)}
    _in_each([kind for name, kind in preferred.items() if name not in skipped], read)
    return found


def read_cluster(cluster: Cluster, *, config_maps: bool) -> Manifests:
    resources = resources_of(cluster.snapshot(GRAPH_KINDS))
    resources += read_whole_pods(cluster, resources, also=is_annotated)
    jobs = cluster.snapshot_if_allowed(["ScaledJob"])
    resources += resources_of(jobs.listings)
    policies = cluster.snapshot_if_allowed(POLICY_KINDS)
    found = Manifests(resources + resources_of(policies.listings))
    custom = read_custom_objects(cluster, [listing.kind for listing in jobs.listings])
    found.findings += map(note, custom.gaps)
    workloads = find_workloads(resources)
    seen = {*workloads, *(each.resource.controller for each in workloads.values())}
    message = "has a wait, but it owns no pod or workload just now, so the wait is not checked"
    found.findings += [Finding(NOT_INSPECTED, r, message) for r in sorted({*custom.waits} - seen)]
    if policies.unread:
        reasons = "; ".join(policies.unread.values())
        found.findings.append(note(f"did not look for a second wait-for policy: {reasons}"))
    if config_maps:
        maps, unread = read_config_maps(cluster, resources)
        found.resources += maps
        if unread:
            message = (
                f"you may not list configmaps in {some_of(unread)}, so their addresses are "
                "missing from the suggestions"
            )
            found.findings.append(
                Finding(NOT_INSPECTED, NOTHING._replace(kind="ConfigMap"), message)
            )
    return found


def look_at_servers(cluster: Cluster, graph: Graph, subject: Subject | None) -> list[Finding]:
    """Unless asked, not at a web server: its ingress controller must not wait for it."""
    by_servers: dict[object, list[str]] = defaultdict(list)
    for name, service in graph.resolver.services.items():
        if subject:
            is_chosen = name == subject.name or not subject.workloads.isdisjoint(service.workloads)
        else:
            ports = (str(each.get(key)) for each in service.ports for key in ("port", "targetPort"))
            is_chosen = not DATA_PORTS.isdisjoint(map(as_port, ports))
        if is_chosen and not service.external_name:
            by_servers[service.workloads or name].append(name)
    groups = list(by_servers.values())
    sight = look(cluster, graph, [name for names in groups[:_MOST_SERVERS] for name in names])
    graph.connections = sight.connections
    notes = [f"read {sight.summary}"] if sight.pods else []
    notes += [f"{c.client} {c.evidence}" for c in sight.connections if not c.client.namespace]
    if rest := [names[0] for names in groups[_MOST_SERVERS:]]:
        notes.append(f"did not read the connections of {some_of(rest)}; pass --dependents-of")
    return list(map(note, notes + sight.gaps))


def read_whole_pods(
    cluster: Cluster,
    resources: Sequence[Resource],
    also: Callable[[Resource], bool] = lambda _: False,
) -> list[Resource]:
    """Again, with their specs: the pods that stand for a workload, and those that `also` picks."""
    pods = [each for each in resources if each.kind == "Pod"]
    wanted: set[Ref] = {pod.ref for pod in pods if also(pod)}
    wanted |= {w.resource.ref for w in find_workloads(resources).values() if not w.template_path}

    def read(namespace: str) -> list[Resource]:
        listing = cluster.list_all("Pod", namespace, whole_pods=True)
        return [pod for pod in listing.resources if pod.ref in wanted]

    return _in_each(sorted({ref.namespace for ref in wanted}), read)


def read_config_maps(
    cluster: Cluster, resources: Sequence[Resource]
) -> tuple[list[Resource], list[str]]:
    """Those of each namespace that uses any, and the namespaces in which that is forbidden."""
    workloads = find_workloads(resources)
    forbidden = []

    def read(namespace: str) -> list[Resource]:
        try:
            return cluster.list_all("ConfigMap", namespace).resources
        except Refused as error:
            if error.status != 403:
                raise
            forbidden.append(namespace)
            return []

    namespaces = {ref.namespace for ref, each in workloads.items() if uses_config_maps(each)}
    return _in_each(sorted(namespaces), read), sorted(forbidden)


def _in_each(places: Iterable[_In], read: Callable[[_In], list[_Out]]) -> list[_Out]:
    with ThreadPoolExecutor(_PARALLEL_LISTS) as pool:
        return [each for found in pool.map(read, places) for each in found]
