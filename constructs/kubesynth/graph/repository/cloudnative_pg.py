"""The pods and Services that CloudNativePG makes for a Cluster or a Pooler."""

from kubesynth.core.trees import dig, dig_list, dig_mapping, dig_text
from kubesynth.graph.objects import Json, Ref, Resource, StandIn
from kubesynth.graph.workloads import Workload

CLUSTER_LABEL = "cnpg.io/cluster"
PORT = 5432

_POOLER_LABEL = "cnpg.io/poolerName"
_DEFAULT_SERVICES = ("rw", "ro", "r")
# What the primary's pod has, so that a Service of the user's own can select it.
_PRIMARY = {"cnpg.io/podRole": "instance", "cnpg.io/instanceRole": "primary", "role": "primary"}


def stand_ins(resource: Resource) -> list[Resource]:
    """Empty for an object of any other kind."""
    spec = dig(resource.data, "spec")
    if resource.is_a("Cluster"):
        selector = {CLUSTER_LABEL: resource.ref.name}
        metadata = _labelled(dig_mapping(spec, "inheritedMetadata"), selector | _PRIMARY)
        services = _cluster_services(resource.ref.name, dig(spec, "managed", "services"))
    elif resource.is_a("Pooler"):
        selector = {_POOLER_LABEL: resource.ref.name}
        metadata = _labelled(dig_mapping(spec, "template", "metadata"), selector)
        services = {resource.ref.name: _ports(dig(spec, "serviceTemplate"))}
    else:
        return []
    namespace = resource.ref.namespace
    return [
        StandIn.workload(resource, resource.ref, metadata),
        *(
            StandIn.service(resource, namespace, n, selector, ports)
            for n, ports in services.items()
        ),
    ]


def pooled_cluster(workload: Workload) -> Ref | None:
    """A pooler's settings are in a Secret, but its pods' labels name the Cluster."""
    labels = workload.pod_labels
    cluster = Ref(workload.ref.namespace, dig_text(labels, CLUSTER_LABEL), "Cluster")
    return cluster if _POOLER_LABEL in labels else None


def _labelled(metadata: Json, labels: Json) -> Json:
    return metadata | {"labels": dig_mapping(metadata, "labels") | labels}


def _cluster_services(cluster: str, managed: object) -> dict[str, list[Json]]:
    disabled = dig_list(managed, "disabledDefaultServices")
    services = {
        f"{cluster}-{end}": _ports(None) for end in _DEFAULT_SERVICES if end not in disabled
    }
    for template in (dig(each, "serviceTemplate") for each in dig_list(managed, "additional")):
        if name := dig_text(template, "metadata", "name"):
            services[name] = _ports(template)
    return services


def _ports(template: object) -> list[Json]:
    return dig_list(template, "spec", "ports") or [{"port": PORT}]
