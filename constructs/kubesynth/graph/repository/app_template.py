"""bjw-s's app-template, the chart behind most releases in Flux repositories.

Its values spell out the workloads and Services. Only the plain case is read: one controller.
"""

from collections.abc import Iterator
from typing import Any

from kubesynth.core.trees import dig, dig_mapping, dig_text
from kubesynth.graph.objects import Json, Ref, Resource, StandIn

RELEASE_LABEL = "app.kubernetes.io/instance"


def annotations_path(values: Json) -> tuple[str, ...]:
    if not (name := _only_controller(values)):
        return ()
    own = ("controllers", name, "pod", "annotations")
    # A controller's own annotations replace the default ones.
    return own if dig(values, *own) else ("defaultPodOptions", "annotations")


def services(release: Resource, ref: Ref) -> Iterator[Resource]:
    """An only Service has the release's name. With more, the chart's versions differ."""
    spec = dig(release.data, "spec")
    values = dig_mapping(spec, "values")
    declared = list(dig_mapping(values, "service").values())
    if not _only_controller(values) or len(declared) != 1 or dig(values, "global"):
        return
    moved = dig(spec, "targetNamespace") and not dig(spec, "releaseName")
    name = f"{ref.namespace}-{ref.name}" if moved else dig_text(spec, "releaseName") or ref.name
    name = dig_text(declared[0], "forceRename") or name
    ports = [_port(each) for each in dig_mapping(declared[0], "ports").values()]
    if dig(declared[0], "enabled") is not False:
        yield StandIn.service(release, ref.namespace, name, {RELEASE_LABEL: ref.name}, ports)


def _only_controller(values: Json) -> str:
    controllers = dig_mapping(values, "controllers")
    names = [name for name, each in controllers.items() if dig_mapping(each, "containers")]
    return names[0] if len(names) == len(controllers) == 1 else ""


def _port(declared: Any) -> Json:
    protocol = dig_text(declared, "protocol")
    return {"port": dig(declared, "port"), "protocol": protocol if protocol == "UDP" else "TCP"}
