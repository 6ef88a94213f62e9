"""Which controller objects manage a workload, told by the marks that they leave."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter

from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.ordering import prerequisites, reachable
from kubesynth.maintenance.controllers.pause_record import changed_fields
from kubesynth.maintenance.controllers.switches import SWITCHES
from kubesynth.maintenance.record import RECORD, UnreadableRecord

_FLUX_GROUPS = {
    "Kustomization": "kustomize.toolkit.fluxcd.io",
    "HelmRelease": "helm.toolkit.fluxcd.io",
}
_ARGO_MANAGERS = {"argocd-controller", "argocd-application-controller"}


def controller_name(ref: Ref) -> str:
    """Argo CD's marks may leave an Application's namespace, and even its name, unknown."""
    return str(ref) if ref.namespace else f"{ref.kind} {ref.name or '(name unknown)'}"


class Controllers:
    """`unread` says why a kind could not be listed. A mark may name an object that isn't here."""

    def __init__(self, resources: Iterable[Resource], unread: Mapping[str, str]) -> None:
        self.unread = unread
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
        return reachable(self._managing(workload), self._parents)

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
        """A parent puts back the fields that its source has, and leaves added ones alone."""
        resource = self.objects.get(ref)
        with suppress(UnreadableRecord):
            if resource and any(field.before is not None for field in changed_fields(resource)):
                return list(self._managing(resource))
        return []

    def _managing(self, resource: Resource) -> Iterator[Ref]:
        yield from self._argo(resource)
        marks = resource.labels | resource.annotations
        for kind, group in _FLUX_GROUPS.items():
            name = resource.labels.get(f"{group}/name")
            if name and marks.get(f"{group}/reconcile") != "disabled":
                yield Ref(resource.labels.get(f"{group}/namespace", "flux-system"), name, kind)
        if (owner := resource.controller) and owner.kind == "ApplicationSet":
            yield owner
        for autoscaler in self.autoscalers.get(resource.ref, ()):
            scaler = autoscaler.ref if autoscaler.kind == "ScaledObject" else autoscaler.controller
            if scaler and scaler.kind == "ScaledObject":
                yield scaler

    def _argo(self, resource: Resource) -> list[Ref]:
        listing = self._synced_by.get(resource.ref, [])
        tracked, _, tracks = resource.annotations.get(
            "argocd.argoproj.io/tracking-id", ""
        ).partition(":")
        # An operator may copy the annotation to what it makes. Argo CD ignores such a copy.
        if tracks and not (
            f"/{resource.kind}:" in tracks and tracks.endswith(f"/{resource.ref.name}")
        ):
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
