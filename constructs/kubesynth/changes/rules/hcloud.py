"""What the volumes of Hetzner's CSI driver depend on."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import Identity
from kubesynth.changes.harmless import compatible_version, gains
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, canonical, entries, listed

_IMAGE = re.compile(r"(?:^|/)hcloud-csi-driver:v?(\d+)\.")
_POD = "spec.template.spec"
_REQUIRED = f"{_POD}.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
# The driver's releases keep off dedicated servers by these labels, and those have no volumes.
_OWN_LABELS = "instance.hetzner.cloud/"


class _Workload(NamedTuple):
    place: str
    old: Any
    new: Any


def major_version(comparison: Comparison) -> Iterator[Risk]:
    """Driver 2 has another Secret and controller, and can't mount what driver 1 attached."""
    for place, before, after in _workloads(comparison, "DaemonSet"):
        old, new = _major(before), _major(after)
        if new < old:
            yield Risk(
                f"the Hetzner CSI driver goes from {old}.x down to {new}.x, which Hetzner has no "
                "procedure for",
                "Keep the present release with driver_version.",
                place=place,
                subject=f"{old}-{new}",
            )
        elif new > old:
            namespace = f"--namespace {Identity.of(before).namespace}"
            yield Risk(
                f"the Hetzner CSI driver goes from {old}.x to {new}.x, which doesn't apply over "
                "the old install, and can't mount the volumes that are attached now",
                "Take these steps before you apply:",
                [
                    "# Have the token in the Secret that the controller names: by default hcloud.",
                    "kubectl delete csidriver csi.hetzner.cloud",
                    f"kubectl delete statefulset hcloud-csi-controller {namespace}",
                    f"kubectl delete daemonset hcloud-csi-node {namespace}",
                    "# Run fix-volumeattachments.sh, from Hetzner's guide "
                    '"Upgrading From v1 to v2".',
                ],
                place=place,
                subject=f"{old}-{new}",
            )


def topology(comparison: Comparison) -> Iterator[Risk]:
    """A volume's node affinity is fixed, and holds every topology key of its day."""
    for place, old, new in _workloads(comparison, "DaemonSet"):
        if _has_robot_topology(old) and not _has_robot_topology(new):
            yield Risk(
                "the Hetzner CSI driver stops reporting its provided-by topology, so existing "
                "volumes then match no node",
                "Keep robot_topology on for as long as a volume that was made with it exists.",
                place=place,
            )


def fewer_nodes(comparison: Comparison) -> Iterator[Risk]:
    for place, old, new in _workloads(comparison, "DaemonSet"):
        selectors = [dict(entries(at(side, f"{_POD}.nodeSelector"))) for side in (old, new)]
        terms = [_required_terms(side) for side in (old, new)]
        is_narrower = any(selectors[0].get(key) != value for key, value in selectors[1].items())
        if is_narrower or (all(terms[1]) and any(term not in terms[1] for term in terms[0])):
            yield Risk(
                "the Hetzner CSI node plugin may leave some nodes, which then can't mount or "
                "release a volume",
                "Check that every node that runs a pod with a volume still matches.",
                place=place,
                warning=True,
            )


def token(comparison: Comparison) -> Iterator[Risk]:
    """Only the cluster knows whether a Secret that the output lacks is there."""
    for place, old, new in _workloads(comparison, "Deployment", "StatefulSet"):
        sources = [
            (Identity.of(side).namespace, at(_variable(side, "HCLOUD_TOKEN"), "valueFrom"))
            for side in (old, new)
        ]
        objects = comparison.objects_in(place)
        written = {o.identity: canonical(comparison.written(o)) for o in objects if o.new}
        namespace, source = sources[1]
        secret = Identity("Secret", namespace, str(at(source, "secretKeyRef.name")))
        is_there = f"{canonical(at(source, 'secretKeyRef.key'))}: " in written.get(secret, "")
        if sources[0] != sources[1] and not is_there and _major(old) == _major(new):
            yield Risk(
                f"the Hetzner CSI controller reads its token from another place, in {secret}, "
                "where the output doesn't put it",
                "Put the token there before you apply.",
                place=place,
                warning=True,
            )


def upgraded(comparison: Comparison) -> set[str]:
    """The places whose driver moves to a compatible release, with that one's flags and rights."""
    images = (
        (place, *(str(at(_containers(side)[0], "image")).rpartition(":")[2] for side in sides))
        for place, *sides in _workloads(comparison, "DaemonSet")
    )
    return {place for place, old, new in images if old != new and compatible_version(old, new)}


def _workloads(comparison: Comparison, *kinds: str) -> Iterator[_Workload]:
    """By place, since the new driver may be in another namespace or of another kind."""
    found = [o for o in comparison.objects if o.identity.kind in kinds]
    old = {item.place: item.old for item in found if _major(item.old)}
    new = {item.place: item.new for item in found if _major(item.new)}
    for place, before in old.items():
        # A switch of `deliver` moves it between a cluster's folder and its stack.
        heirs = [
            other
            for other in new.keys() - old.keys()
            if other.startswith(f"{place}-") or place.startswith(f"{other}-")
        ]
        if heir := place if place in new else min(heirs, default=None):
            yield _Workload(heir, before, new[heir])


def _containers(manifest: Any) -> list[Any]:
    containers = listed(at(manifest, f"{_POD}.containers"))
    return [container for container in containers if _IMAGE.search(str(at(container, "image")))]


def _major(manifest: Any) -> int:
    """0 for an object that isn't the driver."""
    matches = (_IMAGE.search(at(container, "image")) for container in _containers(manifest))
    return next((int(match[1]) for match in matches if match), 0)


def _variable(manifest: Any, name: str) -> Any:
    """Of a name that is given twice, the last counts."""
    variables = [item for c in _containers(manifest) for item in listed(at(c, "env"))]
    return next((item for item in reversed(variables) if at(item, "name") == name), None)


def _has_robot_topology(manifest: Any) -> bool:
    value = at(_variable(manifest, "ENABLE_PROVIDED_BY_TOPOLOGY"), "value")
    return str(value).lower() in ("1", "t", "true")


def _keeps_off_dedicated_servers(requirement: Any) -> bool:
    is_own = str(at(requirement, "key")).startswith(_OWN_LABELS)
    values = [str(value).lower() for value in listed(at(requirement, "values"))]
    return is_own and at(requirement, "operator") == "NotIn" and gains(values, ["robot", "true"])


def _required_terms(manifest: Any) -> list[list[Any]]:
    """A node must meet all of any one term. An empty one admits every node."""
    return [
        [
            requirement
            for _, requirements in entries(term)
            for requirement in listed(requirements)
            if not _keeps_off_dedicated_servers(requirement)
        ]
        for term in listed(at(manifest, f"{_REQUIRED}.nodeSelectorTerms")) or [{}]
    ]
