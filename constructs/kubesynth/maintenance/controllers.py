"""Finds what would undo a shutdown, such as Argo CD, Flux, KEDA or Terraform."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter

from kubesynth.core.trees import dig
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.findings import some_of
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.ordering import prerequisites, reachable
from kubesynth.maintenance.pauses import (
    KEDA_PAUSED_COUNT,
    RESOURCE_SET_RECONCILE,
    SWITCHES,
    Settings,
    as_patch,
    changed_fields,
    to_pause,
    under_way,
)
from kubesynth.maintenance.record import RECORD, UnreadableRecord

_ARGO_MANAGERS = {"argocd-controller", "argocd-application-controller"}
# The field managers of the typed resources, of `kubernetes_manifest`, and of Helm's provider.
_TERRAFORM_MANAGERS = ("HashiCorp", "Terraform", "terraform-provider-")
_TERRAFORM = Ref("", "", "Terraform")
_RESOURCE_SET = "resourceset.fluxcd.controlplane.io"


def controller_name(ref: Ref) -> str:
    """Argo CD's marks may leave an Application's namespace, and even its name, unknown."""
    if ref == _TERRAFORM:
        return ref.kind
    return str(ref) if ref.name else f"{ref.kind} (name unknown)"


class Controllers:
    """Tells which objects manage a workload, by the marks that they leave.

    `unread` says why a kind could not be listed. A mark may name an object that isn't here.
    `targets` has the workloads that each object of an unknown kind names.
    """

    def __init__(
        self,
        resources: Iterable[Resource],
        unread: Mapping[str, str],
        targets: Mapping[Ref, Collection[Ref]] | None = None,
    ) -> None:
        self.unread = unread
        self.named_by: dict[Ref, list[Ref]] = defaultdict(list)
        for ref, workloads in sorted((targets or {}).items()):
            for workload in workloads:
                self.named_by[workload].append(ref)
        self.objects: dict[Ref, Resource] = {}
        self.autoscalers: dict[Ref, list[Resource]] = defaultdict(list)
        self._applications: dict[str, list[Ref]] = defaultdict(list)
        self._synced_by: dict[Ref, list[Ref]] = defaultdict(list)
        for resource in resources:
            if resource.kind in SWITCHES:
                self.objects[resource.ref] = resource
            if resource.kind in ("HorizontalPodAutoscaler", "ScaledObject"):
                target = resource.mapping("spec", "scaleTargetRef")
                name, kind = target.get("name", ""), target.get("kind") or "Deployment"
                self.autoscalers[Ref(resource.ref.namespace, name, kind)].append(resource)
            elif resource.kind == "Application":
                self._index_application(resource)

    @property
    def with_records(self) -> dict[Ref, Resource]:
        return {ref: each for ref, each in self.objects.items() if RECORD in each.annotations}

    def over(self, workload: Resource) -> set[Ref]:
        """Those that manage it, and those that would undo a pause of one of these."""
        # A ScaledJob is stopped by its own pause.
        first = [workload.ref] if workload.ref in self.objects else self._managing(workload)
        return reachable(first, self._parents)

    def managed(self, workloads: Iterable[Resource]) -> dict[Ref, list[Ref]]:
        """Each object that is over any of `workloads`, parents first, with those."""
        under = defaultdict(list)
        for workload in workloads:
            for ref in self.over(workload):
                under[ref].append(workload.ref)
        return {ref: under[ref] for ref in self.parents_first(under)}

    def parents_first(self, refs: Collection[Ref]) -> list[Ref]:
        edges = {ref: [each for each in self._parents(ref) if each in refs] for ref in refs}
        return list(TopologicalSorter(prerequisites(refs, edges)).static_order())

    def _parents(self, ref: Ref) -> list[Ref]:
        """A parent puts back the fields that its source has. A ResourceSet removes others too."""
        if (resource := self.objects.get(ref)) is None:
            return []
        with suppress(UnreadableRecord):
            if any(field.before is not None for field in changed_fields(resource)):
                return list(self._managing(resource))
        return [each for each in self._managing(resource) if each.kind == "ResourceSet"]

    def _managing(self, resource: Resource) -> Iterator[Ref]:
        yield from self._argo(resource)
        marks = resource.labels | resource.annotations
        for kind in ("Kustomization", "HelmRelease"):
            group = API_KINDS[kind].group
            name = resource.labels.get(f"{group}/name")
            if name and marks.get(f"{group}/reconcile") != "disabled":
                yield Ref(resource.labels.get(f"{group}/namespace", "flux-system"), name, kind)
        name = resource.labels.get(f"{_RESOURCE_SET}/name")
        if name and marks.get(RESOURCE_SET_RECONCILE) != "disabled":
            namespace = resource.labels.get(f"{_RESOURCE_SET}/namespace", resource.namespace)
            yield Ref(namespace, name, "ResourceSet")
        if (owner := resource.controller) and owner.kind == "ApplicationSet":
            yield owner
        for autoscaler in self.autoscalers.get(resource.ref, ()):
            scaler = autoscaler.ref if autoscaler.kind == "ScaledObject" else autoscaler.controller
            if scaler and scaler.kind == "ScaledObject":
                yield scaler

    def _argo(self, resource: Resource) -> list[Ref]:
        listing = self._synced_by.get(resource.ref, [])
        tracking_id = resource.annotations.get("argocd.argoproj.io/tracking-id", "")
        tracked, _, tracks = tracking_id.partition(":")
        # An operator may copy the annotation to what it makes. Argo CD ignores such a copy.
        is_own = f"/{resource.kind}:" in tracks and tracks.endswith(f"/{resource.ref.name}")
        if tracks and not is_own:
            return []
        name = tracked or resource.labels.get("argocd.argoproj.io/instance")
        entries = resource.mappings("metadata", "managedFields")
        is_marked = name or _ARGO_MANAGERS.intersection(each.get("manager") for each in entries)
        # Argo CD 2 tracks by this label, but Helm charts set it too.
        name = name or resource.labels.get("app.kubernetes.io/instance", "")
        named = self._applications.get(name, [])
        found = [ref for ref in named if ref in listing]
        if found or not is_marked:
            return found
        namespace, _, bare_name = name.rpartition("_")
        return named or ([] if tracked else listing) or [Ref(namespace, bare_name, "Application")]

    def _index_application(self, application: Resource) -> None:
        ref = application.ref
        self._applications[f"{ref.namespace}_{ref.name}"].append(ref)
        if application.status.get("controllerNamespace", ref.namespace) == ref.namespace:
            self._applications[ref.name].append(ref)
        for each in application.mappings("status", "resources"):
            synced = Ref(each.get("namespace", ""), each.get("name", ""), each.get("kind", ""))
            self._synced_by[synced].append(ref)


@dataclass(frozen=True)
class Rival:
    """What may start a stopped workload again, and the command that keeps it still."""

    ref: Ref
    product: str
    advice: str
    pause_command: str = ""
    resume_command: str = ""
    # Whether --pause-controllers takes care of it.
    can_pause: bool = False

    @property
    def name(self) -> str:
        return controller_name(self.ref)

    @property
    def sets_whole_spec(self) -> bool:
        """At any moment, and with no one's hand in it."""
        return self.ref.kind not in ("ScaledObject", "HorizontalPodAutoscaler", _TERRAFORM.kind)

    def as_json(self, workloads: list[Ref]) -> Json:
        return (
            self.ref.as_json()
            | {"pause": self.pause_command or None, "resume": self.resume_command or None}
            | {"advice": self.advice, "workloads": [ref.as_json() for ref in workloads]}
        )


def find_rivals(
    workloads: Collection[Resource], controllers: Controllers, context: str
) -> dict[Rival, list[Ref]]:
    """Parents first, each with the workloads that it may start."""
    rivals: dict[Rival, list[Ref]] = defaultdict(list)
    for ref, managed in controllers.managed(workloads).items():
        switchable = _switchable_rival(ref, controllers, context)
        for rival in filter(None, (switchable, *_despite_a_pause(ref, controllers))):
            rivals[rival] += managed
    for workload in workloads:
        for rival in _other_rivals(workload, controllers):
            rivals[rival].append(workload.ref)
    return dict(rivals)


def may_start_again(rivals: dict[Rival, list[Ref]]) -> list[str]:
    lines = (f"{some_of(list(map(str, refs)))} (by {each.name})" for each, refs in rivals.items())
    return [f"May start again: {line}" for line in dict.fromkeys(lines)]


def _despite_a_pause(ref: Ref, controllers: Controllers) -> Iterator[Rival]:
    if (resource := controllers.objects.get(ref)) is None:
        return
    product = SWITCHES[ref.kind].product
    if work := under_way(resource):
        yield Rival(ref, product, work)
    if not (owner := resource.controller) or owner.kind != "ApplicationSet":
        return
    if parent := controllers.objects.get(owner):
        if parent.mapping("spec", "strategy").get("type") == "RollingSync":
            advice = (
                "with RollingSync it starts syncs itself, which no pause prevents; stop the "
                "ApplicationSet controller, or deny them with a sync window"
            )
            yield Rival(owner, product, advice)
    elif why := controllers.unread.get(owner.kind):
        yield Rival(owner, product, f"kubesynth can't see whether it starts syncs, since {why}")


def _other_rivals(workload: Resource, controllers: Controllers) -> Iterator[Rival]:
    """Those that have no switch."""
    owners = workload.mappings("metadata", "ownerReferences")
    refs = [Ref(workload.namespace, each["name"], each["kind"]) for each in owners]
    for ref in dict.fromkeys([*refs, *controllers.named_by.get(workload.ref, ())]):
        yield Rival(ref, "its operator", "pause that operator, and --accept the workload")
    managers = (each.get("manager", "") for each in workload.mappings("metadata", "managedFields"))
    if any(manager.startswith(_TERRAFORM_MANAGERS) for manager in managers):
        advice = (
            "hold back its runs until startup, or have it ignore the count with ignore_changes, "
            "and --accept the workload"
        )
        yield Rival(_TERRAFORM, "an apply", advice)
    for each in controllers.autoscalers.get(workload.ref, ()):
        # Any other autoscaler stands still while its target is at zero.
        if each.spec.get("minReplicas") == 0 and not each.controller:
            yield Rival(each.ref, "the autoscaler", "raise its minReplicas above 0")


def _switchable_rival(ref: Ref, controllers: Controllers, context: str) -> Rival | None:
    """None if it is known to be still."""
    product = SWITCHES[ref.kind].product
    resource = controllers.objects.get(ref)
    if resource is None:
        why = controllers.unread.get(ref.kind, "it is not in this cluster")
        advice = f"kubesynth can't see whether it is paused, since {why}"
        may_be_here = ref.kind in controllers.unread
        return Rival(ref, product, advice, *_blind_commands(ref, context if may_be_here else ""))
    if (count := resource.annotations.get(KEDA_PAUSED_COUNT, "0")) != "0":
        advice = f"it is pinned by {KEDA_PAUSED_COUNT}: {count}, which is left to you"
        return Rival(ref, product, advice)
    if not to_pause(resource):
        return None
    advice = "pass --pause-controllers, or pause it yourself"
    return Rival(ref, product, advice, *_commands(resource, context), can_pause=True)


def _blind_commands(ref: Ref, context: str) -> tuple[str, str]:
    if ref.kind == "ApplicationSet":
        return "", ""  # Its patch would replace lists that can't be seen.
    if ref.kind == "Application":
        name = f"{ref.namespace}/{ref.name}".strip("/") or "NAME"
        command = f"argocd app set {shlex.quote(name)} --sync-policy"
        return f"{command} none", f"{command} automated  # and its --self-heal and --auto-prune"
    metadata = {"name": ref.name, "namespace": ref.namespace}
    return _commands(Resource({"kind": ref.kind, "metadata": metadata}), context)


def _commands(resource: Resource, context: str) -> tuple[str, str]:
    ref = resource.ref
    words = ["kubectl", *(["--context", context] if context else []), "-n", ref.namespace]
    words += ["patch", API_KINDS[ref.kind].full_name, ref.name, "--type=merge"]
    # Flux takes away whatever kubectl's own field manager has set.
    words += ["--field-manager=kubesynth", "-p"]

    def command(settings: Settings) -> str:
        return shlex.join([*words, json.dumps(as_patch(settings), separators=(",", ":"))])

    settings = to_pause(resource)
    return command(settings), command({path: dig(resource.data, *path) for path in settings})
