"""Matches the addresses in each workload's settings against the Services."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from kubesynth.graph.clients import setting_names
from kubesynth.graph.clients.addresses import (
    DATA_PORTS,
    Address,
    as_port,
    find_addresses,
    find_probes,
)
from kubesynth.graph.clients.settings import Setting, Settings, Strength
from kubesynth.graph.model import Graph, Link
from kubesynth.graph.objects import Ref, config_map_data, one_line
from kubesynth.graph.repository import cloudnative_pg
from kubesynth.graph.services import Service

# The Secrets in which CloudNativePG puts the address of a Cluster's primary.
_CLUSTER_SECRETS = ("app", "superuser")


@dataclass(frozen=True)
class Use(Link):
    """A sign that a workload talks to `route`. `place` has names only, and never a value."""

    address: Address
    place: str
    strength: Strength
    is_telemetry: bool = False
    is_data_server: bool = False


class Scan:
    """`uses` holds all that was seen, also what is annotated already or would make a cycle."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.uses: dict[Ref, list[Use]] = {}
        self.missing_config_maps: dict[Ref, list[str]] = {}
        self.using_secrets: list[Ref] = []
        config_maps = config_map_data(graph.resources)
        for ref, workload in graph.workloads.items():
            settings = Settings(workload, config_maps)
            uses = [use for each in settings.read() for use in self._in_setting(each, ref)]
            by_secret = [self._by_secret(*secret, ref) for secret in settings.secrets.items()]
            uses += filter(None, by_secret)
            self.uses[ref] = [use for use in uses if ref not in use.providers]
            if settings.missing_config_maps:
                self.missing_config_maps[ref] = sorted(settings.missing_config_maps)
            if not all(by_secret):
                self.using_secrets.append(ref)
        for each in graph.connections:
            if each.client in self.uses:
                self._add_connection(*each)

    def _add_connection(self, ref: Ref, name: str, port: int, evidence: str) -> None:
        """A setting or a wait knows better by which Service it reaches those pods."""
        route, service = self._graph.resolver.follow(name, ""), self._graph.resolver.services[name]
        links = (*self.uses[ref], *self._graph.dependencies[ref])
        others = {p for link in links if link.service is not service for p in link.providers}
        if others.isdisjoint(service.workloads):
            address = Address(name, port)
            self.uses[ref].append(Use(route, service, address, f"it {evidence}", Strength.OWN))

    def _in_setting(self, setting: Setting, ref: Ref) -> Iterator[Use]:
        if not setting.text or setting_names.rules_out_a_client(setting.name, setting.text):
            return
        probes = find_probes(setting.text) if setting.is_command else ()
        is_monitoring = setting_names.is_telemetry(setting.name) or "scrape_configs" in setting.text
        for address in (*probes, *find_addresses(setting.text, setting.name)):
            if address.port is None and not address.scheme:
                names = setting_names.port_names(setting.name)
                ports = (as_port(setting.neighbours.get(name)) for name in names)
                address = address._replace(port=next(filter(None, ports), None))
            route = self._graph.resolver.follow(address.host, ref.namespace, address.port)
            first = self._graph.resolver.service(route[0])
            if address.is_certain or _is_plausible(address, first):
                yield Use(
                    route,
                    self._graph.resolver.service(route[-1]),
                    address,
                    one_line(setting.place),
                    Strength.PROBE if address.is_probed else setting.strength,
                    is_monitoring or setting_names.is_telemetry(address.key),
                    not first
                    and address.is_data_server(setting.place.partition(" of ")[0], setting.text),
                )

    def _by_secret(self, secret: str, place: str, ref: Ref) -> Use | None:
        """The Secret's name is enough here."""
        cluster, _, role = secret.rpartition("-")
        route = self._graph.resolver.follow(f"{cluster}-rw", ref.namespace)
        service = self._graph.resolver.service(route[0])
        selector = service.selector if service else {}
        if role not in _CLUSTER_SECRETS or selector.get(cloudnative_pg.CLUSTER_LABEL) != cluster:
            return None
        address = Address(f"{cluster}-rw", cloudnative_pg.PORT, "postgres")
        place = one_line(f"{place}, from CloudNativePG's Secret {secret}")
        return Use(route, service, address, place, Strength.OWN)


@lru_cache(maxsize=1)
def scan_of(graph: Graph) -> Scan:
    """A shutdown asks several times about each reading, and for each service."""
    return Scan(graph)


def suspected_clients(graph: Graph, targets: Collection[str]) -> dict[Ref, list[str]]:
    """The workloads whose settings lead to one of `targets` or to its pods, with the evidence."""
    servers = {ref for name in targets for ref in graph.resolver.servers(name)}
    covered = {each for name in targets for each in graph.resolver.covered(name)}
    found = {}
    for ref, uses in scan_of(graph).uses.items():
        evidence = [
            f"{use.place} names {one_line(use.route[0].name)}"
            for use in uses
            if use.passes_through(*covered) or servers.intersection(use.providers)
        ]
        if evidence and ref not in servers:
            found[ref] = list(dict.fromkeys(evidence))
    return found


def _is_plausible(address: Address, service: Service | None) -> bool:
    """A word that nothing marks as an address counts if it is a full name, or has the port."""
    if "." in address.host or (service is None and address.port in DATA_PORTS):
        return True
    if service is None or address.port is None:
        return False
    return str(address.port) in service.tcp_ports or not service.tcp_ports
