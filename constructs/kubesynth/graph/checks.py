"""What is wrong with a graph: a wait that is refused, never happens or never ends."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from kubesynth.core.trees import dig, dig_list, dig_text
from kubesynth.graph.findings import CHECK_LIVE, NOT_INSPECTED, Finding
from kubesynth.graph.manifests import is_lost
from kubesynth.graph.model import Dependency, Graph, is_entry
from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.services import Service, Spelling
from kubesynth.graph.workloads import Workload
from kubesynth.wait_for.grammar import (
    ANNOTATION,
    TCP,
    TIMEOUT_ANNOTATION,
    MalformedTimeout,
    is_tcp,
    parse_timeout,
    split_entries,
)
from kubesynth.wait_for.protocols import MYSQL_PORT

_OWN_POD = ("localhost", "127.0.0.1", "::1")

_PORT_NAME = re.compile(r"[a-z\d-]*[a-z][a-z\d-]*")
_SIDECAR = re.compile("inject|sidecar|dapr")


class _Fault(NamedTuple):
    code: str
    message: str
    is_certain: bool = False


def check(graph: Graph, *, is_live: bool = False) -> list[Finding]:
    """Files may be a part of what is deployed, so only a live graph shows what is missing."""
    found = [*_duplicates(graph), *_annotated_services(graph)]
    spelling = Spelling(graph.resolver.services)
    faults: list[tuple[Ref, _Fault]] = []
    for ref, workload in graph.workloads.items():
        faults += [(ref, _Fault("misplaced-annotation", text)) for text in _misplaced(workload)]
        for each in graph.dependencies[ref]:
            if each.service:
                endless = _known_service(each, each.service, graph, is_live)
            else:
                endless = _no_service(each, workload, graph, spelling, is_live)
            faults += [
                (ref, fault._replace(message=f"waits for {each.endpoint}, {fault.message}"))
                for fault in endless
            ]
    faults += _malformed(graph)
    found += [
        Finding(code, ref, message, graph.workloads[ref].resource.location, is_certain=is_certain)
        for ref, (code, message, is_certain) in faults
    ]
    for cycle in graph.deadlocks(graph.workloads):
        message = f"a cold start deadlocks on {describe_cycle(cycle)}; remove one of these waits"
        location = graph.workloads[cycle[0]].resource.location
        found.append(Finding("cycle", cycle[0], message, location, tuple(cycle)))
    return found


def describe_cycle(cycle: list[Ref]) -> str:
    return "the cycle " + " -> ".join(map(str, cycle))


def stray_annotations(workload: Workload) -> dict[str, object]:
    """Values of the annotation that sit above the pod template, by their place."""
    path = workload.template_path
    places = [(*path[:depth], "metadata", "annotations") for depth in range(0, len(path), 2)]
    values = {".".join(p): workload.resource.mapping(*p).get(ANNOTATION) for p in places}
    effective = workload.pod_annotations.get(ANNOTATION)
    return {place: value for place, value in values.items() if is_lost(value, [effective])}


def _annotated_services(graph: Graph) -> Iterator[Finding]:
    """kustomize's commonAnnotations reach Services too, and then also the pods."""
    effective = {str(each.pod_annotations.get(ANNOTATION)) for each in graph.workloads.values()}
    for service in (each.resource for each in graph.resolver.services.values()):
        value = service.annotations.get(ANNOTATION)
        if str(value) not in effective and is_lost(value, effective):
            message = f"no pod gets {ANNOTATION} from a Service; move it to a pod template"
            yield Finding("misplaced-annotation", service.ref, message, service.location)


def _misplaced(workload: Workload) -> Iterator[str]:
    right_place = ".".join((*workload.template_path, "metadata", "annotations"))
    for place in stray_annotations(workload):
        yield f"{ANNOTATION} is in {place}, where no pod gets it; move it to {right_place}"
    if ANNOTATION in workload.pod_labels:
        yield f"{ANNOTATION} is a label here, so no pod waits; move it to {right_place}"
    timeout = workload.resource.annotations.get(TIMEOUT_ANNOTATION)
    if timeout and TIMEOUT_ANNOTATION not in workload.pod_annotations:
        yield f"no pod gets {TIMEOUT_ANNOTATION} from the workload; move it to {right_place}"
    for key in map(str, workload.pod_annotations):
        if meant := _misspelt(key):
            yield f"the policy doesn't read {key!r}; write {meant}"


@lru_cache(maxsize=1024)
def _misspelt(key: str) -> str:
    """The annotation that `key` was meant to be, if any."""
    known = (ANNOTATION, TIMEOUT_ANNOTATION)
    return "" if key in known else "".join(get_close_matches(key, known, n=1, cutoff=0.85))


def _malformed(graph: Graph) -> Iterator[tuple[Ref, _Fault]]:
    has_flux = any(each.group.endswith(".fluxcd.io") for each in graph.resources)
    for ref, error in graph.malformed.items():
        if has_flux and _lacks_only_variables(graph.workloads[ref].pod_annotations[ANNOTATION]):
            message = f"{ANNOTATION} has a Flux variable that the input doesn't set; {CHECK_LIVE}"
            yield ref, _Fault(NOT_INSPECTED, message)
        else:
            yield ref, _Fault("malformed-annotation", str(error))
    for ref in (ref for ref, dependencies in graph.dependencies.items() if dependencies):
        try:
            parse_timeout(graph.workloads[ref].pod_annotations.get(TIMEOUT_ANNOTATION))
        except MalformedTimeout as refusal:
            yield ref, _Fault("malformed-annotation", str(refusal))


def _lacks_only_variables(annotation: object) -> bool:
    entries = split_entries(str(annotation))
    others = [entry for entry in entries if "${" not in entry]
    return others != entries and all(map(is_entry, others))


def _known_service(
    dependency: Dependency, service: Service, graph: Graph, is_live: bool
) -> Iterator[_Fault]:
    ref, port = service.resource.ref, dependency.endpoint.port
    if service.external_name:
        message = f"but {ref} is an alias in a chain that leads nowhere; correct its externalName"
        yield _Fault("unknown-service", message, is_certain=True)
    elif not service.accepts(port):
        ports = ", ".join(service.tcp_ports) or "none"
        message = f"but {ref} has no such TCP port (it has: {ports}); use one that it has"
        # A port that is no number is a variable, which may stand for this one.
        yield _Fault("unknown-port", message, all(map(str.isdigit, service.tcp_ports)))
    elif name := _missing_port_name(service, port, graph):
        message = (
            f"but {ref} passes it to a port named {name}, which {service.workloads[0]} lacks; "
            "name a container's port so, or correct the targetPort"
        )
        servers = (graph.workloads[each] for each in service.workloads)
        marks = (key for each in servers for key in (*each.pod_annotations, *each.pod_labels))
        # A sidecar that a webhook adds may have it.
        yield _Fault("unknown-port", message, not any(_SIDECAR.search(str(key)) for key in marks))
    elif is_live and service.selector and not service.workloads:
        yield _Fault("no-server", f"but {ref} selects no pod or workload; check its selector")
    elif dependency.entry.scheme == TCP and port != MYSQL_PORT and _is_mysqls(service, port):
        message = f"which can get its host blocked by MySQL; write mysql://{dependency.endpoint}"
        yield _Fault("bare-mysql", message)


def _missing_port_name(service: Service, port: int, graph: Graph) -> str:
    """Kubernetes gives a port no endpoint in a pod that lacks the name of its targetPort."""
    tcp = (each for each in service.ports if each.get("port") == port and is_tcp(each))
    name = dig_text(next(tcp, None), "targetPort")
    if not _PORT_NAME.fullmatch(name) or service.is_headless:
        return ""
    for workload in (graph.workloads[ref] for ref in service.workloads):
        spec = workload.pod_spec
        # An operator, a chart or an unread template may give the pods more than we see.
        if workload.resource.group not in ("", "apps") or not dig_list(spec, "containers"):
            return ""
        for each in (spec, *(dig(pod.data, "spec") for pod in workload.pods)):
            sidecars = [c for c in dig_list(each, "initContainers") if dig(c, "restartPolicy")]
            for container in (*dig_list(each, "containers"), *sidecars):
                names = [dig_text(own, "name") for own in dig_list(container, "ports")]
                has_variable = "$" in f"{dig(container, 'ports')}{dig_text(container)}"
                if name in names or has_variable:
                    return ""
    return name if service.workloads else ""


def _is_mysqls(service: Service, port: int) -> bool:
    return any(
        each.get(key) in (MYSQL_PORT, "mysql", "mariadb")
        for each in service.ports
        if each.get("port") == port
        for key in ("targetPort", "name", "appProtocol")
    )


def _no_service(
    dependency: Dependency, workload: Workload, graph: Graph, spelling: Spelling, is_live: bool
) -> Iterator[_Fault]:
    (host, port), target, pod = dependency.endpoint, dependency.route[-1], workload.pod_spec
    if any(host in dig_list(each, "hostnames") for each in dig_list(pod, "hostAliases")):
        return
    if target.in_cluster:
        name, _, namespace = target.name.rpartition(".")
        fix = spelling.suggest(target.name)
        may_be_domain = host == target.name and namespace not in graph.resolver.namespaces
        # As in example.de, two letters may be a country's.
        is_certain = is_live and not (may_be_domain and len(namespace) == 2 and not fix)
        fix = fix or "check the name and namespace"
        if release := graph.likely_release(target):
            fix = f"if the chart of {release} makes it, add --live or the rendered chart"
        elif is_live and may_be_domain:
            fix += f" (a host outside the cluster is written {host}.:{port})"
        message = f"but there is no Service {namespace}/{name}; {fix}"
        yield _Fault("unknown-service", message, is_certain and not release)
    elif domain := other_cluster_domain(dependency):
        yield _Fault(
            "unknown-service",
            f"which is not under {graph.resolver.cluster_domain}; "
            f"check the name, or pass --cluster-domain {domain}",
        )
    elif host in _OWN_POD and not pod.get("hostNetwork"):
        for each in dig_list(pod, "containers"):
            if any(dig(own, "containerPort") == port for own in dig_list(each, "ports")):
                yield _Fault(
                    "cycle",
                    f"but its own container {dig(each, 'name')} starts only after the wait; "
                    "remove the wait, or make that container a native sidecar",
                )


def other_cluster_domain(dependency: Dependency) -> str:
    """The domain of a host that is written like a Service's full name but is not one here."""
    target = dependency.route[-1]
    return "" if target.in_cluster else target.name.partition(".svc.")[2]


def _duplicates(graph: Graph) -> Iterator[Finding]:
    kinds = {ref.kind for ref in graph.workloads} - {"Service"}
    seen: dict[Ref, Resource] = {}
    for resource in (r for r in graph.resources if r.is_a("Service") or r.kind in kinds):
        earlier = seen.get(resource.ref)
        # One with no location is live, and a file is meant to replace it.
        if earlier is not None and earlier.location and earlier.spec != resource.spec:
            message = (
                f"replaces a different definition at {earlier.location}; "
                "read one environment at a time, and build overlays first"
            )
            yield Finding("duplicate-object", resource.ref, message, resource.location)
        seen[resource.ref] = resource
