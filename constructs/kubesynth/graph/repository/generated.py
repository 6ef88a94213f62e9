"""Objects that a template makes, in which some values are COMPUTED. A ResourceSet's are such."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.trees import descend, dig, dig_list, dig_mapping, dig_text, map_strings
from kubesynth.errors import InputError
from kubesynth.graph.findings import CHECK_LIVE, NOT_INSPECTED, Finding
from kubesynth.graph.manifests import NOT_FOR_PODS, Manifests
from kubesynth.graph.objects import COMPUTED, Json, Ref, Resource, dotted, is_computed
from kubesynth.graph.workloads import pod_template_path
from kubesynth.wait_for.grammar import ANNOTATION, TIMEOUT_ANNOTATION, split_entries

_READ = ("inputs", "resources", "resourcesTemplate")
_ACTION = re.compile(r"<<(.*?)>>")
_INPUT = re.compile(r"-? *inputs\.([\w.]+)((?: *\| *(?:quote|int))*) *-?")
_CONTROL = re.compile(r"<<-? *(if|range|with|template|include)\b")


def read_generated(data: Any, maker: Ref, location: str, namespace: str, fix: str) -> Manifests:
    """Keeps what is known of the object `data`, which it changes, and names the rest."""
    kind = dig_text(data, "kind")
    if kind == "Secret":
        return Manifests()
    if not kind or is_computed(kind):
        message = f"may give pods a wait, but what it makes is computed or not known; {fix}"
        return Manifests([], [Finding(NOT_INSPECTED, maker, message, location)])
    resource = Resource(data, location, namespace, made_by=maker)
    gaps = list(_pod_gaps(resource))
    if resource.is_a("Service"):
        gaps += _service_gaps(data)
    for key in ("annotations", "labels"):
        _drop_computed(data, "metadata", key)
    metadata = data["metadata"] = dig_mapping(data, "metadata")
    # What is not known gets a name that no other object has, and that no host can name.
    if is_computed(name := metadata.get("name")) or not (name or metadata.get("generateName")):
        metadata["name"] = f"<{maker.name}>"
    if is_computed(metadata.get("namespace")):
        metadata["namespace"] = "<" + re.sub(r"\W", "-", location.rpartition("/")[0] or "?") + ">"
        if dig(data, *(pod_template_path(resource) or ()), "metadata", "annotations", ANNOTATION):
            gaps.append("its namespace is computed")
    found = [Finding(NOT_INSPECTED, resource.ref, f"{gap}; {fix}", location) for gap in gaps]
    return Manifests([resource], found)


def _pod_gaps(resource: Resource) -> Iterator[str]:
    data, path = resource.data, pod_template_path(resource)
    if path is None:
        for place, value in descend(data) if "." in resource.group else ():
            name = dotted(place)
            may_hold_wait = name in ("spec", "spec.values") or (
                name.lower().endswith("annotations") and not NOT_FOR_PODS.search(name)
            )
            if may_hold_wait and name != "metadata.annotations" and _may_hide(value, ANNOTATION):
                yield f"{name} is computed, and may hold a wait"
        _drop_computed(data, "spec")
        return
    may_hide_wait = _drop_computed(data, *path, "metadata", "annotations")
    _drop_computed(data, *path, "metadata", "labels")
    annotations = dig_mapping(data, *path, "metadata", "annotations")
    if is_computed(annotations.get(TIMEOUT_ANNOTATION)):
        del annotations[TIMEOUT_ANNOTATION]
        may_hide_wait = True
    if is_computed(wait := annotations.get(ANNOTATION)):
        annotations[ANNOTATION] = ",".join(
            e for e in split_entries(str(wait)) if not is_computed(e)
        )
        may_hide_wait = True
    if may_hide_wait:
        yield "a part of its pods' annotations is computed, and may be a wait"


def _service_gaps(data: Json) -> Iterator[str]:
    spec = dig_mapping(data, "spec")
    if any(map(is_computed, [spec.get("ports"), *dig_list(spec, "ports")])):
        spec["ports"] = [{"port": COMPUTED}]
    if not spec or is_computed(str(spec.get("selector"))):
        spec.pop("selector", None)
        yield "its selector is computed, so a cycle through it can't be seen"


def _may_hide(value: Any, key: str) -> bool:
    """Whether `value` is a mapping that may have `key`, although we don't see it."""
    names = value if isinstance(value, dict) else [value]
    return any(is_computed(n) and fnmatchcase(key, n.replace(COMPUTED, "*")) for n in names)


def _drop_computed(data: Json, *path: str) -> bool:
    """Leaves only what is known on the way to the mapping at `path`. Says if a wait may be lost."""
    hides = False
    for step in (*path, ANNOTATION):
        hides |= _may_hide(data, step)
        for name in [name for name in data if is_computed(name)]:
            del data[name]
        if step != ANNOTATION and is_computed(data.get(step)):
            del data[step]
            return True
        data = dig_mapping(data, step)
    return hides


def resource_set_objects(resource_set: Resource) -> Manifests:
    """The Flux Operator fills in each template once for each input."""
    spec = dig(resource_set.data, "spec")
    inputs = dig_list(spec, "inputs")
    if dig(spec, "inputsFrom") or not inputs:
        inputs = [*inputs, {}]
    made: dict[str, Any] = {}
    for given in inputs:
        fill = partial(_filled, given=given)
        objects = map_strings(dig_list(spec, "resources"), fill, keys=True)
        text = fill(dig_text(spec, "resourcesTemplate"))
        try:
            objects += [document.value for document in read_documents(text, "")]
        except InputError:
            objects.append(COMPUTED)
        made |= {json.dumps(each): each for each in objects if each is not None}
    rest = {key: each for key, each in resource_set.spec.items() if key not in _READ}
    found = Manifests([replace(resource_set, data=resource_set.data | {"spec": rest})])
    ref = resource_set.ref
    for data in made.values():
        found.add(read_generated(data, ref, resource_set.location, ref.namespace, CHECK_LIVE))
    return found


def _filled(text: str, given: Any) -> str:
    def value(action: re.Match[str]) -> str:
        match = _INPUT.fullmatch(action[1])
        return (match and dig_text(given, *match[1].split("."))) or COMPUTED

    return COMPUTED if _CONTROL.search(text) else _ACTION.sub(value, text)
