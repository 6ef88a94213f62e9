"""Changes to Kubernetes objects, whether kubectl or Terraform delivers them."""

import re
from collections.abc import Iterator
from typing import Any

from kubesynth.changes.comparison import Comparison, KubernetesObject
from kubesynth.changes.records.kubernetes import KINDS
from kubesynth.changes.risk import Risk
from kubesynth.changes.rules.delivery import delete_command
from kubesynth.changes.trees import at, entries
from kubesynth.core.quantities import amount_of

_SELECTOR = {"spec.selector": None}
# The fields that the API server refuses to change, each with its value when unset.
IMMUTABLE: dict[str, dict[str, Any]] = {
    "ClusterRoleBinding": {"roleRef": None},
    "CSIDriver": {"spec.attachRequired": True, "spec.volumeLifecycleModes": ["Persistent"]},
    "DaemonSet": _SELECTOR,
    "Deployment": _SELECTOR,
    "IngressClass": {"spec.controller": None},
    "Job": {"spec.template": None},
    "PersistentVolumeClaim": {
        "spec.accessModes": None,
        "spec.storageClassName": None,
        "spec.volumeMode": "Filesystem",
    },
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority", "value": None},
    "ReplicaSet": _SELECTOR,
    "RoleBinding": {"roleRef": None},
    "RuntimeClass": {"handler": None},
    "Secret": {"type": "Opaque"},
    "StatefulSet": {
        **_SELECTOR,
        "spec.podManagementPolicy": "OrderedReady",
        "spec.serviceName": None,
        "spec.volumeClaimTemplates": None,
    },
    "StorageClass": {
        "parameters": None,
        "provisioner": None,
        "reclaimPolicy": "Delete",
        "volumeBindingMode": "Immediate",
    },
}
_DEFAULT = re.compile(r"storageclass\.(beta\.)?kubernetes\.io/is-default-class")
_CONSEQUENCES = {
    "StorageClass": "Existing volumes keep their data and their old settings.",
    "PersistentVolumeClaim": "That loses the volume's data, so copy it first.",
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "Its pods restart."),
}


def immutable_field(comparison: Comparison) -> Iterator[Risk]:
    """The API server refuses the update, so the object must be deleted and created again."""
    for found in comparison.objects:
        if not (found.old and found.new):
            continue
        versions = found.old, found.new
        changed = [
            field
            for field, default in IMMUTABLE.get(found.identity.kind, {}).items()
            if _differs(comparison, found, *(_given(at(m, field), default) for m in versions))
        ] + list(_fixed_by_value(found.identity.kind, *versions))
        if not changed:
            continue
        advice, steps = "Undo the change, or replace the object.", [_replace_command(found)]
        is_safe = False
        if found.address and comparison.forecasts[found.place].replacement(found.address):
            advice, steps = "Undo the change, or let Terraform delete and create the object.", []
            is_safe = changed == ["reclaimPolicy"] and at(found.new, "reclaimPolicy") == "Retain"
        yield Risk(
            f"{found.identity} changes {' and '.join(changed)}, which Kubernetes can't update",
            f"{advice} {_CONSEQUENCES.get(found.identity.kind, '')}".rstrip(),
            steps,
            warning=is_safe,
            place=found.place,
            subject=found.subject,
            covers=[found.address] if found.address else [],
        )


def _fixed_by_value(kind: str, old: Any, new: Any) -> Iterator[str]:
    """The fields that can change only from or to some values."""
    if kind == "PersistentVolumeClaim":
        field = "spec.resources.requests.storage"
        before, after = (amount_of(at(manifest, field)) for manifest in (old, new))
        if before and after and after < before:
            yield f"{field} to less"
    elif kind == "Service":
        before, after = (at(manifest, "spec.clusterIP") for manifest in (old, new))
        # An address that is no longer given stays as it is.
        if after and after != before and (before or after == "None"):
            yield "spec.clusterIP"
    elif kind in ("ConfigMap", "Secret") and at(old, "immutable") is True:
        fields = ("data", "binaryData", "stringData", "immutable")
        yield from (field for field in fields if at(old, field) != at(new, field))


def renamed_class(comparison: Comparison) -> Iterator[Risk]:
    """To replace a StorageClass is harmless only if it comes back under its name."""
    for name, forecast in comparison.forecasts.items():
        for found in comparison.objects_in(name):
            is_gone = found.identity.kind == "StorageClass" and not found.new
            if is_gone and found.address in forecast.origin:
                event = f"{found.identity} gets another name"
                yield Risk.of(KINDS["StorageClass"], event, found.subject, place=name)


def no_default_class(comparison: Comparison) -> Iterator[Risk]:
    classes = [found for found in comparison.objects if found.identity.kind == "StorageClass"]
    served = {found.place for found in classes if _is_default(found.new)}
    for found in classes:
        if found.new and _is_default(found.old) and found.place not in served:
            yield Risk(
                f"{found.identity} is no longer the default, so a new claim that names no class "
                "stays pending",
                "Check that the cluster has another default class.",
                place=found.place,
                warning=True,
                subject=found.subject,
            )


def new_default_class(comparison: Comparison) -> Iterator[Risk]:
    for found in comparison.objects:
        if (
            _is_default(found.new)
            and not _is_default(found.old)
            and comparison.existed(found.place)
        ):
            yield Risk(
                f"{found.identity} becomes the default, so any workload's new claim that names no "
                "class gets its volume there. Existing volumes stay where they are",
                "Check with `kubectl get storageclass` that no other class stays the default.",
                place=found.place,
                warning=True,
                subject=found.subject,
            )


def _is_default(storage_class: Any) -> bool:
    annotations = entries(at(storage_class, "metadata.annotations"))
    return any(_DEFAULT.fullmatch(key) and value == "true" for key, value in annotations)


def _given(value: Any, default: Any) -> Any:
    return default if value in (None, {}, []) else value


def _differs(comparison: Comparison, found: KubernetesObject, old: Any, new: Any) -> bool:
    if not found.address:
        return bool(old != new)
    # A field that follows a new resource is that resource's error.
    cause = comparison.forecasts[found.place].difference("", old, new)
    return cause is not None and not cause.follows


def _replace_command(found: KubernetesObject) -> str:
    if found.address:
        return f"terraform apply -replace={found.address}"
    return f"{delete_command(found.identity)}  # Then apply."
