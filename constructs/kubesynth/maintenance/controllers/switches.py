"""For each kind of controller object, the fields that keep it still."""

from collections.abc import Callable
from typing import NamedTuple

from kubesynth.graph.objects import Json, Resource
from kubesynth.maintenance.record import RECORD

FieldPath = tuple[str, ...]
# Values by their place. None stands for a field that is absent.
Settings = dict[FieldPath, object]

KEDA_PAUSED_COUNT = "autoscaling.keda.sh/paused-replicas"
_KEDA_PAUSED = "autoscaling.keda.sh/paused"
_GO_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_GO_FALSE = ("0", "f", "F", "false", "False", "FALSE")
_SYNC_POLICY = "/spec/syncPolicy"
# All that a pause may set. Whoever can write a Lease must not get startup to set anything else.
PAUSE_PATHS = {
    ("spec", "syncPolicy", "automated"),
    ("spec", "ignoreApplicationDifferences"),
    ("spec", "preservedFields"),
    ("spec", "preservedFields", "annotations"),
    ("spec", "suspend"),
    ("metadata", "annotations", _KEDA_PAUSED),
}


class Switch(NamedTuple):
    product: str
    # What a pause must set. That is nothing when the object is still already.
    to_pause: Callable[[Resource], Settings]
    action: str


def _application(resource: Resource) -> Settings:
    # `enabled: false` would be dropped in silence by the CRD of an Argo CD that predates it.
    automated = resource.mapping("spec", "syncPolicy").get("automated")
    if automated is None or automated.get("enabled") is False or _is_skipped(resource):
        return {}
    return {("spec", "syncPolicy", "automated"): None}


def _is_skipped(application: Resource) -> bool:
    return application.annotations.get("argocd.argoproj.io/skip-reconcile") in _GO_TRUE


def _application_set(resource: Resource) -> Settings:
    """It would put back its Applications' sync policy, and remove their records."""
    settings: Settings = {}
    rules = resource.mappings("spec", "ignoreApplicationDifferences")
    pointers = [p for rule in rules if not rule.get("name") for p in rule.get("jsonPointers") or []]
    if _SYNC_POLICY not in pointers:
        rule = {"jsonPointers": [_SYNC_POLICY]}
        settings["spec", "ignoreApplicationDifferences"] = [*rules, rule]
    preserved = resource.mapping("spec", "preservedFields").get("annotations") or []
    if "preservedFields" not in resource.spec:
        settings["spec", "preservedFields"] = {"annotations": [RECORD]}
    elif RECORD not in preserved:
        settings["spec", "preservedFields", "annotations"] = [*preserved, RECORD]
    return settings


def _flux(resource: Resource) -> Settings:
    return {} if resource.spec.get("suspend") else {("spec", "suspend"): True}


def _scaled_object(resource: Resource) -> Settings:
    # With `paused-replicas: "0"` KEDA would scale down before the count and claims are safe.
    annotations = resource.annotations
    if KEDA_PAUSED_COUNT in annotations or annotations.get(_KEDA_PAUSED, "0") not in _GO_FALSE:
        return {}
    return {("metadata", "annotations", _KEDA_PAUSED): "true"}


SWITCHES = {
    "Application": Switch("Argo CD", _application, "turn off automated sync"),
    "ApplicationSet": Switch("Argo CD", _application_set, "let its Applications be paused"),
    "Kustomization": Switch("Flux", _flux, "suspend"),
    "HelmRelease": Switch("Flux", _flux, "suspend"),
    "ScaledObject": Switch("KEDA", _scaled_object, "pause"),
}


def to_pause(resource: Resource) -> Settings:
    return SWITCHES[resource.kind].to_pause(resource)


def under_way(resource: Resource) -> str | None:
    """The work that it has begun, which a pause does not end."""
    ref = resource.ref
    if ref.kind == "Application" and not _is_skipped(resource):
        phase = resource.mapping("status", "operationState").get("phase")
        if resource.data.get("operation") is not None or phase in ("Running", "Terminating"):
            command = f"argocd app terminate-op {ref.namespace}/{ref.name}"
            return f"a sync is under way, which no pause ends; wait for it, or run `{command}`"
    if SWITCHES[ref.kind].product == "Flux":
        conditions = resource.mappings("status", "conditions")
        states = [(each.get("type"), each.get("status"), each.get("reason")) for each in conditions]
        if ("Reconciling", "True", "Progressing") in states:
            return "a reconciliation is under way, which no pause ends; wait for it"
    return None


def value_at(resource: Resource, path: FieldPath) -> object:
    return resource.mapping(*path[:-1]).get(path[-1])


def as_patch(settings: Settings) -> Json:
    patch: Json = {}
    for (*parents, key), value in settings.items():
        place = patch
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = value
    return patch
