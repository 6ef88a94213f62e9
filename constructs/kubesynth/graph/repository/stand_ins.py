"""Puts workloads and Services in the place of objects that a controller will turn into them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.text_files import read_text
from kubesynth.core.trees import descend, dig, dig_list, dig_mapping, dig_text
from kubesynth.errors import InputError, OptionPath
from kubesynth.graph.findings import CHECK_LIVE, NOT_INSPECTED, Finding, note, some_of
from kubesynth.graph.manifests import (
    NOT_FOR_PODS,
    UNREADABLE,
    Manifests,
    annotation_values,
    is_lost,
)
from kubesynth.graph.objects import Ref, Resource, StandIn, config_map_data, dotted, is_computed
from kubesynth.graph.repository import app_template, cloudnative_pg
from kubesynth.graph.repository.gitops import argo_sources, value_files
from kubesynth.graph.workloads import pod_template_path
from kubesynth.wait_for.grammar import ANNOTATION, TIMEOUT_ANNOTATION

# Policies and definitions name the annotation and make no pod.
_RULE_GROUPS = ("kyverno.io", "admissionregistration.k8s.io", "apiextensions.k8s.io")
# What these hide is reported where they are followed.
_FOLLOWED_KINDS = ("Kustomization", "Application", "ApplicationSet")
_VALUES = ("spec", "values")


def with_stand_ins(resources: Sequence[Resource]) -> Manifests:
    found = Manifests()
    releases = _Releases(resources)
    services = {each.ref for each in resources if each.is_a("Service")}
    # kustomize's commonAnnotations reach every object of a build, and also its pods.
    common = {(each.location, _wait_of(each)) for each in resources if pod_template_path(each)}
    for resource in resources:
        made = releases.stand_ins(resource, found.findings)
        if not made:
            made = cloudnative_pg.stand_ins(resource) or [resource]
            is_common = (resource.location, _wait_of(resource)) in common
            found.findings += _unread_waits(resource, made[0], is_common)
        found.resources += [each for each in made if each is resource or each.ref not in services]
    if releases.unrendered:
        names = some_of(list(dict.fromkeys(releases.unrendered)))
        found.findings.append(note(f"read the values, but not the charts, of {names}"))
    return found


def _wait_of(resource: Resource, *path: str) -> str:
    return dig_text(resource.data, *path, "metadata", "annotations", ANNOTATION)


def _unread_waits(resource: Resource, read_as: Resource, is_common: bool) -> Iterator[Finding]:
    """A custom kind may pass a wait on to its pods from any place, even from its own metadata."""
    is_custom = "." in resource.group or resource.kind == "PodTemplate"
    if not is_custom or resource.group.endswith(_RULE_GROUPS):
        return
    if any(map(resource.is_a, _FOLLOWED_KINDS)):
        return
    path = pod_template_path(read_as)
    rest = {key: each for key, each in resource.data.items() if key not in ("metadata", "status")}
    waits = [wait for _, wait in annotation_values(rest)]
    # Beside a pod template, that is a misplaced annotation. Kubernetes' own kinds pass none on.
    if (path is None or read_as is not resource) and not is_common:
        waits += [] if resource.group.endswith(".k8s.io") else [_wait_of(resource)]
    read = [] if path is None else [_wait_of(read_as, *path)]
    if any(wait is UNREADABLE or is_lost(wait, read) for wait in waits):
        ref = Ref(resource.namespace, dig_text(resource.data, "metadata", "name"), resource.kind)
        message = f"has a wait, but the pods that get it are unknown; {CHECK_LIVE}"
        yield Finding(NOT_INSPECTED, ref, message, resource.location)


@dataclass
class _Values:
    """A wait that is read later replaces one at the same path, as it does for Helm."""

    waits: dict[str, list[Any]] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)

    def read(self, values: Any, path: OptionPath = ()) -> None:
        waits: dict[str, list[Any]] = {}
        for place, value in annotation_values(values, path):
            waits.setdefault(dotted(place), []).append(value)
        self.waits |= waits

    def read_yaml(self, text: str, name: str) -> None:
        try:
            for document in read_documents(text, name):
                self.read(document.value)
        except InputError as error:
            self.gaps.append(f"its values can't be read ({error})")

    def read_setting(self, name: str, value: Any) -> None:
        """One `--set name=value`, in which a backslash keeps a dot or a comma."""
        path, found, rest = re.sub(r'[\\"]', "", name).partition(f".{ANNOTATION}")
        if found and not rest:
            self.waits[path] = [value.replace("\\,", ",") if isinstance(value, str) else value]


class _Releases:
    """Reads the waits in the values of Flux's HelmReleases and Argo CD's Applications.

    Their charts are not rendered, so a release stands for all of its pods, or for a controller's.
    """

    def __init__(self, resources: Sequence[Resource]) -> None:
        self.unrendered: list[str] = []
        self._config_maps = config_map_data(resources)
        self._chart_tags = {
            dig_text(each.data, "metadata", "name"): dig_text(each.data, "spec", "ref", "tag")
            for each in resources
            if each.kind == "OCIRepository"
        }

    def stand_ins(self, resource: Resource, findings: list[Finding]) -> list[Resource]:
        """Empty for an object that is no release. Adds what it can't see to `findings`."""
        spec = dig(resource.data, "spec")
        if resource.is_a("HelmRelease"):
            values, namespace = self._flux_values(resource), dig_text(spec, "targetNamespace")
        elif resource.is_a("Application") and any(map(_is_helm, argo_sources(resource))):
            values, namespace = _argo_values(resource), dig_text(spec, "destination", "namespace")
        else:
            if resource.is_a("ApplicationSet"):
                message = f"the Applications that it generates are not known; {CHECK_LIVE}"
                findings.append(Finding(NOT_INSPECTED, resource.ref, message, resource.location))
            return []
        ref = resource.in_namespace(namespace).ref
        self.unrendered.append(f"{ref.namespace}/{ref.name}")
        waits = _usable_waits(values, resource, ref, findings)
        workloads = list(_workloads(resource, ref, values, waits))
        findings += [Finding(NOT_INSPECTED, ref, gap, resource.location) for gap in values.gaps]
        version = dig_text(spec, "chart", "spec", "version")
        version = version or self._chart_tags.get(dig_text(spec, "chartRef", "name"), "")
        return [*workloads, *app_template.services(resource, ref, version)]

    def _flux_values(self, release: Resource) -> _Values:
        spec, values, settings = dig(release.data, "spec"), _Values(), []
        for source in dig_list(spec, "valuesFrom"):
            kind, name = dig_text(source, "kind"), dig_text(source, "name")
            config_map = self._config_maps.get((release.namespace, name))
            key = dig_text(source, "valuesKey") or "values.yaml"
            text = dig(config_map, key) if kind == "ConfigMap" else None
            target = dig_text(source, "targetPath")
            if target and not re.search("annotations|wait-for", target, re.IGNORECASE):
                continue  # One value for another place, such as a password.
            if not isinstance(text, str):
                why = "Secrets are never read" if kind == "Secret" else "the input lacks them"
                values.gaps.append(f"takes values from {kind} {name}, and {why}; {CHECK_LIVE}")
            elif target:
                settings.append((target, text))
            else:
                values.read_yaml(text, f"ConfigMap {name}")
        values.read(dig(spec, "values"))
        # These win over the inline values. Flux takes a quoted one as text, without its quotes.
        for target, text in settings:
            values.read_setting(target, re.sub(r"""^(["'])(.*)\1$""", r"\2", text))
        values.read(dig(spec, "postRenderers"), ("postRenderers",))
        chart = dig(spec, "chart", "spec")
        if dig(chart, "sourceRef", "kind") in ("GitRepository", "Bucket") and not values.waits:
            # Unlike a published chart, one's own may have a wait in its templates.
            values.gaps.append(
                f"its chart {dig_text(chart, 'chart')} is not rendered; {CHECK_LIVE}"
            )
        return values


def _workloads(
    release: Resource, ref: Ref, values: _Values, waits: list[tuple[str, Any]]
) -> Iterator[Resource]:
    """One for each of app-template's controllers. A release of any other chart is one."""
    controllers = app_template.controllers(release)
    places = {name: dotted(app_template.own_annotations(name)) for name in controllers}
    default = dotted(app_template.DEFAULT_ANNOTATIONS)
    others = [(place, wait) for place, wait in waits if place not in (default, *places.values())]
    is_whole = len(controllers) <= 1
    for place, _ in [] if is_whole else others:
        values.gaps.append(f"the pods that get the wait in {place} are unknown; {CHECK_LIVE}")
    for name in controllers or [""]:
        own = [wait for place, wait in waits if place == places.get(name)]
        own = own or [wait for place, wait in waits if place == default]
        own += [wait for _, wait in others if is_whole]
        # A value that is no text stays as it is, to be reported as malformed.
        odd = [each for each in own if not isinstance(each, str)]
        part = release if is_whole else app_template.part_of(release, name)
        annotations = {
            ANNOTATION: odd[0] if odd else ",".join(own),
            TIMEOUT_ANNOTATION: _timeout(dig(part.data, "spec")),
        }
        labels = {app_template.RELEASE_LABEL: ref.name, app_template.CONTROLLER_LABEL: name}
        metadata = {"annotations": annotations, "labels": labels}
        if is_whole:
            yield StandIn.workload(part, ref, metadata, _annotations_path(release, values))
        else:
            own_ref = ref if name == ref.name else ref._replace(name=f"{ref.name}/{name}")
            path = (*_VALUES, *app_template.own_annotations(name))
            yield StandIn.workload(part, own_ref, metadata, path)


def _timeout(spec: Any) -> Any:
    found = (dig(each, TIMEOUT_ANNOTATION) for _, each in descend(spec))
    return next((each for each in found if each and not re.search("[{$]", str(each))), None)


def _is_helm(source: Any) -> bool:
    return bool(dig(source, "chart") or dig(source, "helm"))


def _argo_values(application: Resource) -> _Values:
    values = _Values()
    for source in argo_sources(application):
        helm = dig(source, "helm")
        for name, file in value_files(application, source):
            if file:
                values.read_yaml(read_text(file), str(file))
            else:
                shown = name.rpartition("/")[2].partition("?")[0] if "://" in name else name
                values.gaps.append(f"takes values from {shown}, which is not here; {CHECK_LIVE}")
        if dig(helm, "valuesObject"):
            values.read(dig(helm, "valuesObject"))
        else:
            values.read_yaml(dig_text(helm, "values"), "helm.values")
        for parameter in dig_list(helm, "parameters"):
            values.read_setting(dig_text(parameter, "name"), dig(parameter, "value"))
        for parameter in dig_list(helm, "fileParameters"):
            values.read_setting(dig_text(parameter, "name"), UNREADABLE)
    return values


def _usable_waits(
    values: _Values, release: Resource, ref: Ref, found: list[Finding]
) -> list[tuple[str, Any]]:
    """Those that may reach a pod, each with its place."""
    usable, strays = [], [("metadata.annotations", release.annotations.get(ANNOTATION))]
    for place, wait in ((place, wait) for place, waits in values.waits.items() for wait in waits):
        if wait is UNREADABLE or "{{" in str(wait) or is_computed(wait):
            values.gaps.append(f"the wait in {place} is a template; {CHECK_LIVE}")
        elif NOT_FOR_PODS.search(place):
            strays.append((place, wait))
        elif wait is not None:
            usable.append((place, wait))
    for place in (place for place, wait in strays if is_lost(wait, (w for _, w in usable))):
        message = f"{ANNOTATION} is in {place}, where no pod gets it; move it to the pods' own"
        found.append(
            Finding("misplaced-annotation", ref, f"{message} annotations", release.location)
        )
    return usable


def _annotations_path(release: Resource, values: _Values) -> tuple[str, ...]:
    """Where a patch can set the annotation of all the release's pods, if we know of a place."""
    own = dig_mapping(release.data, *_VALUES)
    places = [tuple(map(str, place)) for place, _ in annotation_values(own)]
    path: tuple[str, ...]
    if not values.waits:
        path = app_template.DEFAULT_ANNOTATIONS if app_template.controllers(release) else ()
        if not path and isinstance(own.get("podAnnotations"), dict):
            path = ("podAnnotations",)
    elif len(values.waits) == len(places) == 1 and ANNOTATION in dig_mapping(own, *places[0]):
        path = () if NOT_FOR_PODS.search(dotted(places[0])) else places[0]
    else:
        path = ()
    return (*_VALUES, *path) if path else ()
