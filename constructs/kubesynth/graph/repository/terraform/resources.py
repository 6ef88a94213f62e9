"""Turns the resources of Terraform's Kubernetes, kubectl and Helm providers into objects."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from kubesynth.core.reading.documents import bare_scalar, read_documents
from kubesynth.core.trees import dig, dig_list, dig_mapping, dig_text, merged, under
from kubesynth.errors import InputError
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.findings import CHECK_LIVE, NOT_INSPECTED, Finding, note
from kubesynth.graph.manifests import Manifests, mentions_annotation
from kubesynth.graph.objects import COMPUTED, Json, Ref, is_computed
from kubesynth.graph.repository.generated import read_generated

_ASK_TERRAFORM = f"pipe in `terraform show -json`, or {CHECK_LIVE}"
_KINDS = {
    name.lower(): name
    for name, kind in API_KINDS.items()
    if kind.template is not None or name in ("Service", "ConfigMap")
}
# The provider's names for the blocks that may repeat, and the API's. Any other block is one object.
_LISTS = {"container": "containers", "init_container": "initContainers", "port": "ports"}
_LISTS |= {"volume": "volumes", "volume_mount": "volumeMounts", "host_aliases": "hostAliases"}
_LISTS |= {"env": "env", "env_from": "envFrom", "items": "items", "sources": "sources"}
_MAPS = ("annotations", "labels", "data", "selector", "node_selector")


class Instance(NamedTuple):
    address: str
    type: str
    values: Any
    location: str


def is_terraform(file: Path) -> bool:
    return file.name.removesuffix(".json").endswith((".tf", ".tofu"))


def is_shown_by_terraform(document: Any) -> bool:
    return bool(dig(document, "format_version") and dig(document, "terraform_version"))


def read_shown(document: Json, name: str, namespace: str) -> Manifests:
    """A state or a plan from `terraform show -json`. What it marks as sensitive is not kept."""
    unknown = {
        dig_text(each, "address"): dig(each, "change", "after_unknown")
        for each in dig_list(document, "resource_changes")
        if not dig(each, "deposed")
    }
    instances = []
    modules = [dig(document.get("planned_values") or document.get("values"), "root_module")]
    for module in modules:
        modules += dig_list(module, "child_modules")
        for each in dig_list(module, "resources"):
            if dig(each, "mode") == "managed" and not dig(each, "deposed_key"):
                address, values = dig_text(each, "address"), dig_mapping(each, "values")
                values = _masked(
                    _masked(values, unknown.get(address)), each.get("sensitive_values")
                )
                instances.append(Instance(address, dig_text(each, "type"), values, name))
    return read_instances(instances, namespace, CHECK_LIVE)


def _masked(value: Any, mask: Any) -> Any:
    if isinstance(mask, dict) and isinstance(value, dict):
        return {key: _masked(value.get(key), mask.get(key)) for key in value | mask}
    if isinstance(mask, list) and isinstance(value, list):
        return [_masked(each, dig(mask, index)) for index, each in enumerate(value)]
    return COMPUTED if mask is True else value


def read_instances(
    instances: Iterable[Instance], namespace: str, fix: str = _ASK_TERRAFORM
) -> Manifests:
    found = Manifests()
    for address, type_name, values, location in instances:
        if type_name == "module":
            found.findings.append(note(f"did not read {address} ({location}), which is not here"))
        for data in _objects(type_name, values):
            maker = Ref("", address, "Terraform")
            found.add(read_generated(data, maker, location, namespace, fix))
    return found


def resting_on_defaults(read: Manifests, without_defaults: Manifests) -> Iterator[Finding]:
    """A default is the best guess at a variable, but too little to call a wait checked."""
    named = {each.location for each in read.findings}
    doubtful = {each.location for each in without_defaults.findings if "a wait" in each.message}
    for each in read.resources:
        if each.location in doubtful and each.location not in named:
            message = "its waits rest on a variable's default, which a run may replace"
            yield Finding(NOT_INSPECTED, each.ref, f"{message}; {_ASK_TERRAFORM}", each.location)
    made = named | {each.location for each in read.resources}
    for each in without_defaults.resources:
        if each.location not in made and mentions_annotation(each.data):
            message = "has a wait, and is made only if a run replaces a variable's default"
            yield Finding(NOT_INSPECTED, each.ref, f"{message}; {_ASK_TERRAFORM}", each.location)


def _objects(type_name: str, values: Any) -> list[Any]:
    """COMPUTED stands for objects that we can't know."""
    match = re.fullmatch(r"kubernetes_(\w+?)(_v\d\w*)?", type_name)
    if kind := match and _KINDS.get(match[1].replace("_", "")):
        version = API_KINDS[kind].api_versions[0]
        return [_in_api_terms(values) | {"apiVersion": version, "kind": kind}]
    if type_name == "kubernetes_manifest":
        return [_plain(dig(values, "manifest"))]
    if type_name == "kubectl_manifest":
        moved = {"namespace": name} if (name := dig(values, "override_namespace")) else {}
        return [merged(each, under("metadata", moved)) for each in _yaml(dig(values, "yaml_body"))]
    if type_name == "helm_release":
        return [_release(_plain(values))]
    if type_name == "kubernetes_annotations":
        values = dig(values, "template_annotations")
        return [COMPUTED] if values == COMPUTED or mentions_annotation(values) else []
    # The provider's other kinds make no pod.
    return [COMPUTED] if not match and mentions_annotation(values) else []


def _in_api_terms(block: Any) -> Any:
    if not isinstance(block, dict):
        return _plain(block)
    found: Json = {}
    for key, value in block.items():
        name = re.sub("_(.)", lambda match: match[1].upper(), key)
        if value is None or value in ("", []):  # A state has every argument, set or not.
            continue
        if key in _MAPS and isinstance(value, dict):
            found[name] = {k: _as_text(v) for k, v in _plain(value).items() if v is not None}
        elif key in _LISTS:
            found[_LISTS[key]] = [_in_api_terms(each) for each in _blocks(value)]
            if not isinstance(value, dict | list):  # The number in a block of the same name.
                found[name] = found.pop(_LISTS[key])[0]
        elif isinstance(dig(value, 0), dict):
            found[name] = _in_api_terms(value[0])
        else:
            found[name] = _in_api_terms(value)
        if key.endswith("port") and isinstance(found.get(name), str):
            found[name] = bare_scalar(found[name])
    return found


def _blocks(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return bare_scalar(str(value)) if isinstance(value, Decimal) else value


def _yaml(text: Any) -> list[Any]:
    try:
        return [each.value for each in read_documents(str(text), "") if each.value is not None]
    except InputError:
        return [COMPUTED]


def _release(given: Json) -> Json:
    """As Flux would hold it. A layer of values that is not known leaves the key COMPUTED."""
    layers = [each for text in _blocks(given.get("values") or []) for each in _yaml(text)]
    for argument in ("set", "set_sensitive"):
        for each in _blocks(given.get(argument) or []):
            name = dig_text(each, "name").replace('"', "") or COMPUTED
            *path, key = (part.replace("\\", "") for part in re.split(r"(?<!\\)\.", name))
            value = dig_text(each, "value").replace("\\,", ",") if argument == "set" else COMPUTED
            layers.append(COMPUTED if is_computed(name) else under(path, {key: value}))
    values: Json = {}
    for layer in layers:
        values = merged(values, layer if isinstance(layer, dict) else {COMPUTED: COMPUTED})
    chart = {"chart": given.get("chart"), "version": given.get("version")}
    return {
        "apiVersion": API_KINDS["HelmRelease"].api_versions[0],
        "kind": "HelmRelease",
        "metadata": {"name": given.get("name"), "namespace": given.get("namespace")},
        "spec": {"chart": {"spec": chart}, "values": values},
    }
