"""Turns the text of manifests into objects, and finds the annotation in data of any shape."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from kubesynth.core.reading.documents import Document, DoubledKey, read_documents
from kubesynth.core.trees import descend, dig, dig_text
from kubesynth.errors import InputError, OptionPath
from kubesynth.graph.findings import Finding
from kubesynth.graph.objects import Resource, dotted
from kubesynth.wait_for.grammar import ANNOTATION, split_entries

# As a key, as Helm's --set escapes it, and as a JSON patch's path does.
_SPELLINGS = (ANNOTATION, ANNOTATION.replace(".", "\\."), ANNOTATION.replace("/", "~1"))
_MOST_TEXTS_IN_TEXTS = 3
UNREADABLE = object()


@dataclass
class Manifests:
    resources: list[Resource] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # The file, if it sets a wait outside any object, as a chart's values do.
    loose_wait_in: str = ""

    def add(self, other: "Manifests") -> None:
        self.resources += other.resources
        self.findings += other.findings


def parse_manifests(text: str, name: str, namespace: str) -> Manifests:
    """An object that names no namespace gets `namespace`."""
    found = Manifests()
    for document in read_documents(text, name):
        _refuse_joined_documents(document, name)
        resources = list(_resources(document.value, f"{name}:{document.line}", namespace))
        found.resources += resources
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


def mentions_annotation(value: Any) -> bool:
    return next(annotation_values(value), None) is not None


def annotation_values(
    value: Any, path: OptionPath = (), depth: int = 0
) -> Iterator[tuple[OptionPath, Any]]:
    """Each value, or UNREADABLE, with the path of the mapping or text that holds it."""
    for place, found in descend(value, path):
        if isinstance(found, dict):
            if ANNOTATION in found:
                yield place, found[ANNOTATION]
            elif _names_annotation(found):
                yield place, found["value"]
        elif isinstance(found, str) and _assigns_annotation(found):
            yield from _in_text(found, place, depth)


def _names_annotation(setting: dict[str, Any]) -> bool:
    return "value" in setting and any(
        dig_text(setting, key).rstrip('"').endswith(_SPELLINGS) for key in ("name", "key", "path")
    )


def _assigns_annotation(text: str) -> bool:
    """A text that ends with it, or with the timeout's name, is only its name."""
    return any(f"{each}{end}" in text.rstrip('"') for each in _SPELLINGS for end in ":=\"'\n ")


def _in_text(text: str, place: OptionPath, depth: int) -> Iterator[tuple[OptionPath, Any]]:
    """Charts often take their annotations as YAML in a string."""
    try:
        values = [document.value for document in read_documents(text, "")]
    except InputError:
        values = [text]
    for value in values:
        if isinstance(value, str) or depth == _MOST_TEXTS_IN_TEXTS:
            yield place, UNREADABLE
        else:
            yield from annotation_values(value, place, depth + 1)


def is_lost(stray: object, effective: Iterable[object]) -> bool:
    """Whether a value that no pod gets has an entry that none of the pods' own values has."""
    entries = set(split_entries(str(stray or "")))
    return bool(entries) and bool(entries.difference(*(split_entries(str(e)) for e in effective)))
