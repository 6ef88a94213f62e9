"""Kubernetes objects as plain data, from a file or from the API."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple, Self

from kubesynth.core.trees import dig, dig_mapping, dig_text
from kubesynth.errors import InputError, OptionPath, Problem
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.wait_for.grammar import may_hold_login

Json = dict[str, Any]
# Stands for a value, or a part of a text, that only the tool which makes the object can know.
COMPUTED = "$(computed)"


class Ref(NamedTuple):
    namespace: str
    name: str
    kind: str

    def __str__(self) -> str:
        place = f"{self.namespace}/" if self.namespace else ""
        return one_line(f"{self.kind} {place}{self.name}")

    def as_json(self) -> Json:
        return {"kind": self.kind, "namespace": self.namespace, "name": self.name}

    def matches(self, pattern: str) -> bool:
        """Takes [KIND/][NAMESPACE/]NAME with * and ?, or the printed `Deployment shop/web`."""
        parts = re.split(r"[/\s]+", pattern.strip().lower())
        short = API_KINDS[self.kind].short_name if self.kind in API_KINDS else ""
        kinds = {self.kind.lower(), f"{self.kind.lower()}s", short or self.kind}
        spellings = [[self.name], [self.namespace, self.name]]
        spellings += [[kind, *rest] for kind in kinds for rest in spellings]
        return any(len(s) == len(parts) and all(map(fnmatchcase, s, parts)) for s in spellings)


@dataclass(frozen=True)
class Resource:
    """One object. Its readers take a missing field as empty, and refuse one of the wrong shape."""

    data: Json
    location: str = ""
    default_namespace: str = "default"
    # The Terraform resource or the ResourceSet in whose template it is written.
    made_by: Ref | None = field(default=None, kw_only=True)

    @cached_property
    def ref(self) -> Ref:
        metadata = self.mapping("metadata")
        name = metadata.get("name") or metadata.get("generateName")
        if not name:
            raise self.error(("metadata", "name"), f"this {self.kind} has no name; give it one")
        if "." in self.namespace:
            raise self.error(("metadata", "namespace"), dotted_namespace(self.namespace))
        return Ref(self.namespace, str(name), self.kind)

    @property
    def namespace(self) -> str:
        return str(dig(self.data, "metadata", "namespace") or self.default_namespace)

    @property
    def kind(self) -> str:
        return str(self.data["kind"])

    @property
    def group(self) -> str:
        return str(self.data.get("apiVersion", "")).rpartition("/")[0]

    def is_a(self, kind: str) -> bool:
        """Other API groups have kinds of the same name."""
        return self.kind == kind and self.group == API_KINDS[kind].group

    @property
    def version(self) -> str:
        return str(self.mapping("metadata")["resourceVersion"])

    @property
    def labels(self) -> Json:
        return self.mapping("metadata", "labels")

    @property
    def annotations(self) -> Json:
        return self.mapping("metadata", "annotations")

    @property
    def spec(self) -> Json:
        return self.mapping("spec")

    @property
    def status(self) -> Json:
        return self.mapping("status")

    @cached_property
    def controller(self) -> Ref | None:
        for owner in self.mappings("metadata", "ownerReferences"):
            # A static pod names its Node, which doesn't stand for it as a workload would.
            if owner.get("controller") and owner.get("kind") != "Node":
                return Ref(self.ref.namespace, str(owner.get("name")), str(owner.get("kind")))
        return None

    def in_namespace(self, namespace: str) -> "Resource":
        """The same object in `namespace`, unless that is empty."""
        if not namespace:
            return self
        metadata = dig_mapping(self.data, "metadata") | {"namespace": namespace}
        return replace(self, data=self.data | {"metadata": metadata})

    def mapping(self, *path: str) -> Json:
        found = self.data
        for depth, key in enumerate(path, 1):
            found = found.get(key) or {}
            if not isinstance(found, dict):
                raise self.error(
                    path[:depth], f"{_shown(found)} is not a mapping; write key: value"
                )
        return found

    def mappings(self, *path: str) -> list[Json]:
        found = self.mapping(*path[:-1]).get(path[-1]) or []
        if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
            raise self.error(path, f"{_shown(found)} is not a list of mappings; write - key: value")
        return found

    def error(self, path: tuple[str, ...], message: str) -> InputError:
        return InputError([Problem(path, message, self.location)])


@dataclass(frozen=True)
class StandIn(Resource):
    """A workload or Service that a controller will make out of `maker`."""

    maker: Resource | None = None
    # The mapping of `maker` that becomes the pods' annotations, if that is known.
    annotations_path: tuple[str, ...] = ()

    @classmethod
    def workload(
        cls, maker: Resource, ref: Ref, pod_metadata: Json, annotations_path: tuple[str, ...] = ()
    ) -> Self:
        template = {"metadata": pod_metadata, "spec": {"containers": []}}
        data: Json = {
            "kind": ref.kind,
            "metadata": {"name": ref.name},
            "spec": {"template": template},
        }
        data["apiVersion"] = maker.data.get("apiVersion")
        return cls(data, maker.location, ref.namespace, maker, annotations_path)

    @classmethod
    def service(
        cls,
        maker: Resource,
        namespace: str,
        name: str,
        selector: Json,
        ports: list[Json],
        template: object = None,
    ) -> Self:
        """`template` has the shape of a Service, and may publish it under a name or an address."""
        spec = dig_mapping(template, "spec") | {"selector": selector, "ports": ports}
        metadata = {"name": name, "annotations": dig_mapping(template, "metadata", "annotations")}
        data = {"kind": "Service", "metadata": metadata, "spec": spec}
        return cls(data, maker.location, namespace, maker)


def is_computed(value: object) -> bool:
    return isinstance(value, str) and COMPUTED in value


def _shown(value: object) -> str:
    return "the value" if may_hold_login(str(value)) else f"{value!r:.60}"


def dotted(path: OptionPath) -> str:
    return ".".join(map(str, path))


def one_line(text: str) -> str:
    """A name from an input must not start a line of its own, or send an escape code."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def dotted_namespace(namespace: str) -> str:
    return f"{namespace!r:.70} can't be a namespace; use letters, digits and dashes, with no dot"


def config_map_data(resources: Iterable[Resource]) -> dict[tuple[str, str], Json]:
    """By namespace and name."""
    return {
        (each.namespace, dig_text(each.data, "metadata", "name")): dig_mapping(each.data, "data")
        for each in resources
        if each.is_a("ConfigMap")
    }
