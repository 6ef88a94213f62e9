"""The cluster as one reading shows it."""

from dataclasses import dataclass, field

from kubesynth.graph.cluster import GRAPH_KINDS, Cluster, Listing, resources_of
from kubesynth.graph.findings import some_of
from kubesynth.graph.live import read_config_maps, read_whole_pods
from kubesynth.graph.model import Graph
from kubesynth.maintenance.controllers.finding import Controllers
from kubesynth.maintenance.controllers.switches import SWITCHES
from kubesynth.maintenance.store import Store, read_store


@dataclass(frozen=True)
class View:
    graph: Graph
    controllers: Controllers
    context: str = ""
    listings: list[Listing] = field(default_factory=list)
    # The namespaces whose ConfigMaps the scan for clients had to do without.
    unscanned: list[str] = field(default_factory=list)
    store: Store = field(default_factory=Store)

    @property
    def scan_gaps(self) -> list[str]:
        gap = (
            f"you may not list configmaps in {some_of(self.unscanned)}, so a client whose address "
            "is in one of them goes unnamed"
        )
        return [gap] if self.unscanned else []


def read_view(cluster: Cluster, cluster_domain: str, *, find_clients: bool) -> View:
    """Of all that it reads, only GRAPH_KINDS must be allowed."""
    listings = cluster.snapshot(GRAPH_KINDS)
    optional = cluster.snapshot_if_allowed((*SWITCHES, "HorizontalPodAutoscaler"))
    resources, others = resources_of(listings), resources_of(optional.listings)
    store = read_store(cluster, {each.ref for each in (*resources, *others)})
    resources = list(map(store.recover, resources))
    controllers = Controllers(map(store.recover, others), optional.unread)
    unscanned: list[str] = []
    if find_clients:
        resources += read_whole_pods(cluster, resources)
        config_maps, unscanned = read_config_maps(cluster, resources)
        resources += config_maps
    graph = Graph(resources, cluster_domain)
    return View(graph, controllers, cluster.context, listings, unscanned, store)
