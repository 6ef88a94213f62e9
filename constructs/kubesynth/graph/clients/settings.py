"""What a workload is told: its environment, command lines and ConfigMaps, and never a Secret."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from kubesynth.core.trees import descend, dig, dig_list, dig_text
from kubesynth.graph.clients import setting_names
from kubesynth.graph.clients.addresses import UNKNOWN
from kubesynth.graph.objects import Json, StandIn, dotted
from kubesynth.graph.workloads import Workload
from kubesynth.wait_for.grammar import MARKER

_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(?:env:)?(\w+)(?::?[-=]?([^${}]{0,500}))?\}|\$(\w+)")
_OWN_NAMESPACE = re.compile(r"\$\((?:cat |< ?)/\S{0,60}/serviceaccount/namespace\)")
_LONGEST_VARIABLE = 1000
_SERVICE_HOST = "_SERVICE_HOST"
_IN_EVERY_NAMESPACE = "kube-root-ca.crt"


class Strength(IntEnum):
    """How surely a place shows that the workload needs a server. The surest comes first."""

    PROBE = 0
    OWN = 1
    SHARED = 2
    FILE = 3


class Setting(NamedTuple):
    place: str
    name: str
    text: str
    strength: Strength
    # The settings around it, by their plain names.
    neighbours: Mapping[str, str]
    is_command: bool = False


@dataclass
class Settings:
    """`config_maps` has the data of each, by namespace and name."""

    workload: Workload
    config_maps: Mapping[tuple[str, str], Json]
    missing_config_maps: set[str] = field(default_factory=set)
    # The Secrets that may hold an address: each one's name, and the place that uses it.
    secrets: dict[str, str] = field(default_factory=dict)

    def read(self) -> Iterator[Setting]:
        resource, spec = self.workload.resource, self.workload.pod_spec
        if isinstance(resource, StandIn) and resource.maker:
            yield from _chart_values(dig(resource.maker.data, "spec"))
        for key, role in (("initContainers", "init container"), ("containers", "container")):
            for container in dig_list(spec, key):
                if MARKER not in dig_list(container, "command"):
                    yield from self._container(container, f"{role} {dig_text(container, 'name')}")

    def _container(self, container: Any, owner: str) -> Iterator[Setting]:
        values: dict[str, str] = {}
        places: dict[str, tuple[str, Strength]] = {}
        for name, text, config_map in self._environment(container, owner):
            values[name] = self._expanded(text, values)
            source = f", from ConfigMap {config_map}" if config_map else ""
            strength = Strength.SHARED if config_map else Strength.OWN
            places[name] = f"env {name} of {owner}{source}", strength
        neighbours = {setting_names.plain(name): text for name, text in values.items()}
        for name, (place, strength) in places.items():
            yield Setting(place, name, values[name], strength, neighbours)
        command = self._expanded(" ".join(command_words(container)), values)
        yield Setting(f"the command of {owner}", "", command, Strength.OWN, neighbours, True)
        for config_map, key, text in self._files(container):
            place = f"{key} of ConfigMap {config_map}, mounted by {owner}"
            name = "" if "\n" in text or "." in key else key
            is_script = key.endswith(".sh") or text.startswith("#!")
            yield Setting(place, name, self._expanded(text, values), Strength.FILE, {}, is_script)

    def _environment(self, container: Any, owner: str) -> Iterator[tuple[str, str, str]]:
        """Each variable's name, text and ConfigMap, in the order in which they are set."""
        for source in dig_list(container, "envFrom"):
            reference = dig(source, "configMapRef")
            for key, text in self._data(reference).items():
                yield dig_text(source, "prefix") + key, str(text), dig_text(reference, "name")
            if secret := dig_text(source, "secretRef", "name"):
                self.secrets[secret] = f"envFrom of {owner}"
        for variable in dig_list(container, "env"):
            name, source = dig_text(variable, "name"), dig(variable, "valueFrom")
            if reference := dig(source, "configMapKeyRef"):
                text = dig_text(self._data(reference), dig_text(reference, "key"))
                yield name, text or UNKNOWN, dig_text(reference, "name")
            elif dig(source, "fieldRef", "fieldPath") == "metadata.namespace":
                yield name, self.workload.ref.namespace, ""
            else:
                secret = dig_text(source, "secretKeyRef", "name")
                key = dig_text(source, "secretKeyRef", "key")
                if secret and (setting_names.is_host(name) or setting_names.is_host(key)):
                    self.secrets[secret] = f"env {name} of {owner}"
                yield name, UNKNOWN if source else dig_text(variable, "value"), ""

    def _files(self, container: Any) -> Iterator[tuple[str, str, str]]:
        """The ConfigMap, key and text of each file that the container sees."""
        volumes = {dig_text(v, "name"): v for v in dig_list(self.workload.pod_spec, "volumes")}
        for mount in dig_list(container, "volumeMounts"):
            only = dig_text(mount, "subPath")
            for reference in _volume_config_maps(volumes.get(dig_text(mount, "name"))):
                data, items = self._data(reference), dig_list(reference, "items")
                paths = {dig_text(item, "key"): dig_text(item, "path") for item in items}
                for key, path in (paths or {key: key for key in data}).items():
                    if not only or f"{path}/".startswith(f"{only}/"):
                        yield dig_text(reference, "name"), key, dig_text(data, key)

    def _data(self, reference: Any) -> Json:
        name = dig_text(reference, "name")
        data = self.config_maps.get((self.workload.ref.namespace, name))
        is_needed = name not in ("", _IN_EVERY_NAMESPACE) and not dig(reference, "optional")
        if data is None and is_needed:
            self.missing_config_maps.add(name)
        return data or {}

    def _expanded(self, text: str, values: Mapping[str, str]) -> str:
        """Fills in variables as Kubernetes, a shell or a framework would."""

        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2] or match[4]
            if name not in values and name.endswith(_SERVICE_HOST):  # Kubernetes sets these.
                return name.removesuffix(_SERVICE_HOST).lower().replace("_", "-")
            found = values.get(name) or match[3] or UNKNOWN
            return found if len(found) <= _LONGEST_VARIABLE else UNKNOWN

        if "$" not in text:
            return text
        text = _OWN_NAMESPACE.sub(lambda _: self.workload.ref.namespace, text)
        return _VARIABLE.sub(value, text)


def command_words(container: Any) -> list[str]:
    return [str(word) for key in ("command", "args") for word in dig_list(container, key)]


def uses_config_maps(workload: Workload) -> bool:
    return any(
        isinstance(value, dict) and value.get("name") != _IN_EVERY_NAMESPACE
        for place, value in descend(workload.pod_spec)
        if place and place[-1] in ("configMap", "configMapRef", "configMapKeyRef")
    )


def _volume_config_maps(volume: Any) -> list[Any]:
    sources = [volume, *dig_list(volume, "projected", "sources")]
    return [dig(source, "configMap") for source in sources if dig(source, "configMap")]


def _chart_values(spec: Any) -> Iterator[Setting]:
    """A release's values hold its environment and arguments, in a shape that its chart picks."""
    for place, value in descend(spec):
        if {"values", "valuesObject"}.isdisjoint(place) or not isinstance(value, dict):
            continue
        if any(str(key).lower().endswith("annotations") for key in place):
            continue
        texts = {key: dig_text(value, key) for key in value}
        if "name" in texts and "value" in texts:
            texts = {texts["name"]: texts["value"]}
        neighbours = {setting_names.plain(key): text for key, text in texts.items()}
        for key, text in texts.items():
            yield Setting(dotted((*place, key)), key, text, Strength.OWN, neighbours)
        command = " ".join(command_words(value))
        yield Setting(f"the command in {dotted(place)}", "", command, Strength.OWN, {}, True)
    for source in [dig(spec, "source"), *dig_list(spec, "sources")]:
        text = dig_text(source, "helm", "values")
        yield Setting("helm.values", "", text, Strength.FILE, {})
