"""What `deps` reads from a cluster. Beyond the graph's own kinds, it can do without each right."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from kubesynth.graph.checks import POLICY_KINDS, is_annotated
from kubesynth.graph.clients.settings import uses_config_maps
from kubesynth.graph.cluster import GRAPH_KINDS, Cluster, Refused, resources_of
from kubesynth.graph.findings import NOT_INSPECTED, NOTHING, Finding, note, some_of
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.workloads import find_workloads

_PARALLEL_LISTS = 4


def read_cluster(cluster: Cluster, *, config_maps: bool) -> Manifests:
    resources = resources_of(cluster.snapshot(GRAPH_KINDS))
    resources += read_whole_pods(cluster, resources, also=is_annotated)
    policies = cluster.snapshot_if_allowed(POLICY_KINDS)
    found = Manifests(resources + resources_of(policies.listings))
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

    return _in_each({ref.namespace for ref in wanted}, read)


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

    found = _in_each({ref.namespace for ref, w in workloads.items() if uses_config_maps(w)}, read)
    return found, sorted(forbidden)


def _in_each(namespaces: Iterable[str], read: Callable[[str], list[Resource]]) -> list[Resource]:
    with ThreadPoolExecutor(_PARALLEL_LISTS) as pool:
        return [each for found in pool.map(read, sorted(namespaces)) for each in found]
