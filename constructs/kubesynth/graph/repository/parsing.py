"""Turns the text of manifests, or of `terraform show -json`, into objects."""

from collections.abc import Iterator
from typing import Any

from kubesynth.core.reading.documents import Document, DoubledKey, read_documents
from kubesynth.core.trees import dig
from kubesynth.errors import InputError
from kubesynth.graph.findings import Finding
from kubesynth.graph.manifests import UNREADABLE, Manifests, annotation_values
from kubesynth.graph.objects import Resource, dotted
from kubesynth.graph.repository.generated import resource_set_objects
from kubesynth.graph.repository.terraform.resources import is_shown_by_terraform, read_shown
from kubesynth.wait_for.grammar import ANNOTATION, split_entries


def parse_manifests(text: str, name: str, namespace: str) -> Manifests:
    """An object that names no namespace gets `namespace`."""
    found = Manifests()
    for document in read_documents(text, name):
        if is_shown_by_terraform(document.value):
            found.add(read_shown(document.value, name, namespace))
            continue
        _refuse_joined_documents(document, name)
        resources = list(_resources(document.value, f"{name}:{document.line}", namespace))
        for resource in resources:
            if resource.is_a("ResourceSet"):
                found.add(resource_set_objects(resource))
            else:
                found.resources.append(resource)
        if not resources and _sets_wait(document.value):
            found.loose_wait_in = name
        for doubled in document.doubled_keys:
            found.findings += _hidden_waits(document, doubled, name, namespace)
    return found


def _refuse_joined_documents(document: Document, name: str) -> None:
    """After `cat a.yaml b.yaml`, YAML would silently keep only the last object."""
    for doubled in document.doubled_keys:
        if doubled.path == ("kind",):
            raise InputError(
                f"{name}:{doubled.line}: a second `kind` in one document; "
                "put a line with --- between objects"
            )


def _hidden_waits(
    document: Document, doubled: DoubledKey, name: str, namespace: str
) -> Iterator[Finding]:
    key = doubled.path[-1]
    hidden = _entries({key: doubled.hidden_value})
    if not hidden - _entries({key: dig(document.value, *doubled.path)}):
        return
    # The outermost object that is no list of objects, on the way to the key.
    for depth in range(len(doubled.path)):
        owner = dig(document.value, *doubled.path[:depth])
        if dig(owner, "metadata", "name"):
            message = (
                f"{dotted(doubled.path[depth:])} is set twice, which drops the {ANNOTATION} "
                f"of line {doubled.hidden_line}; join the two"
            )
            location = f"{name}:{doubled.line}"
            subject = Resource({"kind": "Object"} | owner, location, namespace).ref
            yield Finding("doubled-key", subject, message, location)
            return


def _sets_wait(value: Any) -> bool:
    """Prose that only names the annotation, as a schema's does, sets none."""
    return any(wait is not UNREADABLE for _, wait in annotation_values(value))


def _entries(value: Any) -> set[str]:
    return {entry for _, text in annotation_values(value) for entry in split_entries(str(text))}


def _resources(value: Any, location: str, namespace: str) -> Iterator[Resource]:
    """Unpacks lists, and passes over what is no object, such as a values.yaml."""
    if isinstance(value, list):
        value = {"kind": "List", "items": value}
    if not isinstance(value, dict):
        return
    kind = value.get("kind")
    if isinstance(kind, str) and kind.endswith("List") and isinstance(value.get("items"), list):
        # The API leaves the kind out of the items of a DeploymentList.
        shared = {"kind": kind.removesuffix("List"), "apiVersion": value.get("apiVersion", "")}
        for item in value["items"]:
            if isinstance(item, dict):
                yield from _resources(shared | item, location, namespace)
    elif kind == "Secret":
        yield Resource({"kind": kind}, location, namespace)  # Nothing else of it is kept.
    elif isinstance(kind, str) and kind:
        yield Resource(value, location, namespace)
    elif "metadata" in value and "spec" in value:
        raise InputError(f"{location}: this object has no `kind`; add one, as in kind: Deployment")
