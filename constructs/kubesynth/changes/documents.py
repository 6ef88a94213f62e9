"""Output files, parsed into Terraform blocks and Kubernetes objects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

from kubesynth.addons.spec import COMMENT_KEY
from kubesynth.changes.trees import at, entries, listed
from kubesynth.core.reading.documents import read_documents
from kubesynth.core.trees import map_strings, merged
from kubesynth.errors import InputError, Problem
from kubesynth.output.files import MANIFEST_DIR, TERRAFORM_DIR, Output, ordered_stacks
from kubesynth.terraform.references import SUCCESSOR, as_mapping, as_written

_STACK_FILE = re.compile(rf"{re.escape(TERRAFORM_DIR)}/stacks/([^/]+)/cdk\.tf\.json")
_CHART_FILE = re.compile(rf"{re.escape(MANIFEST_DIR)}/([^/]+)/[^/]+\.k8s\.yaml")
_JSON_OBJECT = re.compile(r'\{\s*("[^"]*"\s*:|\}$)')
# How cdktf names the data source through which one stack reads another.
OTHER_STACK = "data.terraform_remote_state.cross-stack-reference-input-"
BOOKKEEPING = (f"{TERRAFORM_DIR}/manifest.json", f"{MANIFEST_DIR}/.gitignore")
_DAMAGED = "is damaged, so it can't be compared; restore it from version control"
_NAMED_SECTIONS = {"variable": "var", "locals": "local", "output": "output", "module": "module"}
# A part names each child after its binding, as in `prod/vpc/Subnet.vpc_public_0`.
_OF_A_PART = re.compile(r"/[A-Z]\w*\.[\w-]+$")
_IN_MODULES = re.compile(r'^(module\.[\w-]+(\[("(\\.|[^"\\])*"|\d+)\])?\.)+(?!module\.)')
_TYPED = re.compile(r"kubernetes_(\w+?)(_v\d\w*)?")
_STORAGE_CLASS_FIELDS = {
    "storage_provisioner": "provisioner",
    "parameters": "parameters",
    "reclaim_policy": "reclaimPolicy",
    "volume_binding_mode": "volumeBindingMode",
}
# The fields that name an object in the same namespace: its kind, and the path to its name.
_NAMING_FIELDS = {
    "configMap": ("ConfigMap", "name"),
    "configMapKeyRef": ("ConfigMap", "name"),
    "configMapRef": ("ConfigMap", "name"),
    "imagePullSecrets": ("Secret", "name"),
    "persistentVolumeClaim": ("PersistentVolumeClaim", "claimName"),
    "secret": ("Secret", "secretName"),
    "secretKeyRef": ("Secret", "name"),
    "secretRef": ("Secret", "name"),
    "spec": ("ServiceAccount", "serviceAccountName"),
}


class Identity(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Any) -> "Identity":
        paths = "kind", "metadata.namespace", "metadata.name"
        return cls(*(str(at(manifest, path) or "") for path in paths))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}".replace(" /", " ")


class AnyOrder(list[Any]):
    """A list whose order the plan takes from what runs."""


class ManifestObject(NamedTuple):
    manifest: Any
    in_secret_file: bool


@dataclass
class Stack:
    """`blocks` holds all of a stack by address: `aws_vpc.vpc`, `var.token`, `provider.aws`."""

    resources: dict[str, Any] = field(default_factory=dict)
    blocks: dict[str, Any] = field(default_factory=dict)
    # What users' add-ons left in their releases' comments.
    diff_rules: dict[str, str] = field(default_factory=dict)
    # The resources that no part of kubesynth wrote.
    users_own: set[str] = field(default_factory=set)
    # The stacks that must be applied before it, and destroyed after it.
    needs: list[str] = field(default_factory=list)

    def of_type(self, kind: str) -> dict[str, Any]:
        return {a: body for a, body in self.resources.items() if type_of(a) == kind}

    def provider_of(self, address: str) -> Any:
        name = at(self.resources[address], "provider") or address.partition("_")[0]
        return self.blocks.get(f"provider.{name}")

    def stacks_read(self) -> list[str]:
        return [a.removeprefix(OTHER_STACK) for a in self.blocks if a.startswith(OTHER_STACK)]

    def instructions(self, kind: str) -> list[Any]:
        """The `moved`, `removed` or `import` blocks."""
        return listed(self.blocks.get(kind))

    def moves(self) -> dict[str, str]:
        return {str(at(move, "from")): str(at(move, "to")) for move in self.instructions("moved")}

    def imported(self) -> set[str]:
        return {str(at(block, "to")) for block in self.instructions("import")}


@dataclass
class Documents:
    stacks: dict[str, Stack] = field(default_factory=dict)
    # kubectl applies a cluster's folder as a whole, so an object's file doesn't matter.
    clusters: dict[str, dict[Identity, ManifestObject]] = field(default_factory=dict)
    other_files: dict[str, str] = field(default_factory=dict, repr=False)


@cache
def type_of(address: str) -> str:
    """Also of a resource in a module, as a plan names it."""
    return _IN_MODULES.sub("", address).partition(".")[0]


def parse_output(output: Output) -> Documents:
    documents = Documents()
    for path, file in sorted(output.items()):
        if match := _STACK_FILE.fullmatch(path):
            documents.stacks[match[1]] = copy(_shared_stack(file.text, path))
        elif match := _CHART_FILE.fullmatch(path):
            objects = documents.clusters.setdefault(match[1], {})
            for manifest in read_values(file.text, path):
                if not (isinstance(manifest, dict) and manifest.get("kind")):
                    raise InputError(f"{path} {_DAMAGED}")
                objects[Identity.of(manifest)] = ManifestObject(manifest, file.secret)
        elif path not in BOOKKEEPING:
            documents.other_files[path] = file.as_read().text.removeprefix("\ufeff")
    # Only the order of some advice depends on that file, so it may be damaged.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        for found in ordered_stacks(output):
            documents.stacks[found.name].needs = found.depends_on
    return documents


def read_values(text: str, path: str) -> list[Any]:
    """The documents in a file of the output."""
    try:
        return [found.value for found in read_documents(text.removeprefix("\ufeff"), path)]
    except InputError as error:
        raise InputError([Problem((), f"{path} {_DAMAGED}"), *error.problems]) from None


def raw_blocks(document: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each block of a stack as it is written: its address, what holds it, and its key there."""
    for section, content in document.items():
        if section in ("resource", "data"):
            prefix = "data." if section == "data" else ""
            for kind, of_kind in entries(content):
                yield from ((f"{prefix}{kind}.{name}", m, name) for m, name in _keys(of_kind))
        elif section == "provider":
            for mapping, name in _keys(content):
                several = isinstance(mapping[name], list)
                for index, body in enumerate(listed(mapping[name])):
                    alias = f".{at(body, 'alias')}" if at(body, "alias") else ""
                    holder, key = (mapping[name], index) if several else (mapping, name)
                    yield f"provider.{name}{alias}", holder, key
        elif prefix := _NAMED_SECTIONS.get(section, ""):
            yield from ((f"{prefix}.{name}", m, name) for m, name in _keys(content))
        elif section != "//":
            yield section, document, section


def _keys(value: Any) -> list[tuple[dict[str, Any], str]]:
    return [(m, key) for m in listed(value) if isinstance(m, dict) for key in m]


@lru_cache(maxsize=256)
def _shared_stack(text: str, path: str) -> Stack:
    """Most stacks are the same on both sides, which then share its blocks. Never change those."""
    return read_stack(text, path)


def read_stack(text: str, path: str) -> Stack:
    values = read_values(text, path)
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{path} {_DAMAGED}")
    stack = Stack()
    for address, holder, key in raw_blocks(values[0]):
        body, kind = holder[key], type_of(address)
        if kind == "local" and SUCCESSOR.fullmatch(address):  # It repeats its group's arguments.
            continue
        if kind in ("var", "output", "module"):
            body = _bare(body)
        elif "." in address and kind not in ("local", "provider"):
            if rules := at(body, f"//.{COMMENT_KEY}"):
                stack.diff_rules[address] = str(rules)
            if not _OF_A_PART.search(str(at(body, "//.metadata.path"))):
                stack.users_own.add(address)
            body = opened_body(kind, body)
            if kind != "data":
                stack.resources[address] = body
        stack.blocks[address] = body
    return stack


def _bare(body: Any) -> dict[str, Any]:
    return {key: value for key, value in entries(body) if key != "//"}


def opened_body(kind: str, body: Any) -> dict[str, Any]:
    """With Helm values and JSON policies as trees, so that a change to one value shows as that."""
    opened: dict[str, Any] = map_strings(_bare(body), open_json)
    if kind == "kubernetes_manifest" and "manifest" in opened:
        opened["manifest"] = _without_nulls(opened["manifest"])
    if kind == "aws_eks_node_group":
        # The name stays an expression, which tells it from one that an override has fixed.
        if sizes := opened.get("scaling_config"):
            opened["scaling_config"] = map_strings(sizes, as_written)
        if isinstance(types := opened.get("instance_types"), str):
            types = as_written(types)
            opened["instance_types"] = AnyOrder(sorted(types)) if isinstance(types, list) else types
    if kind == "helm_release":
        layers = map_strings(listed(opened.get("values")), as_mapping)
        are_known = all(isinstance(layer, dict) for layer in layers)
        opened["values"] = reduce(merged, layers, {}) if are_known else layers
        if not opened["values"]:
            del opened["values"]
    return opened


def _without_nulls(value: Any) -> Any:
    """Delivery adds null annotations for the provider's sake. They never reach the cluster."""
    if not isinstance(value, dict):
        return value
    kept = {key: _without_nulls(item) for key, item in value.items() if item != "${null}"}
    return {key: item for key, item in kept.items() if item != {} or key != "annotations"}


def open_json(text: str) -> Any:
    return as_mapping(text) if _JSON_OBJECT.match(text) else text


def objects_used_by(manifest: Any) -> set[Identity]:
    """Its namespace, and what its pods can't start without."""
    namespace = Identity.of(manifest).namespace
    used = {Identity(kind, namespace, name) for kind, name in _named_in(manifest)}
    parameters = dict(entries(at(manifest, "parameters")))  # A class names its passphrase's Secret.
    for key in filter(lambda key: key.endswith("-secret-name"), parameters):
        used.add(Identity("Secret", str(parameters.get(f"{key}space")), str(parameters[key])))
    return used | {Identity("Namespace", "", namespace)} if namespace else used


def _named_in(value: Any) -> Iterator[tuple[str, str]]:
    for key, item in entries(value):
        if key in _NAMING_FIELDS:
            kind, path = _NAMING_FIELDS[key]
            names = [at(one, path) for one in listed(item) if not at(one, "optional")]
            yield from ((kind, name) for name in names if isinstance(name, str))
        yield from _named_in(item)


def name_in_cluster(address: str, body: Any) -> list[Any]:
    """Empty for what is neither a release nor an object."""
    if type_of(address) == "helm_release":
        return [at(body, "namespace"), at(body, "name")]
    manifest = manifest_of(address, body)
    return list(Identity.of(manifest)) if manifest else []


def import_id(manifest: Any) -> str:
    """By which Terraform imports an object as a `kubernetes_manifest`."""
    fields = {"apiVersion": at(manifest, "apiVersion"), **Identity.of(manifest)._asdict()}
    return ",".join(f"{key}={value}" for key, value in fields.items() if value)


def manifest_of(address: str, body: Any) -> Any:
    """None for other providers' resources. A typed resource gives only what the rules read."""
    typed = _TYPED.fullmatch(type_of(address))
    if typed is None:
        return None
    if typed[1] == "manifest":
        return at(body, "manifest") if at(body, "manifest.kind") else None
    manifest = {"kind": typed[1].title().replace("_", ""), "metadata": at(body, "metadata")}
    if typed[1].endswith("role_binding"):
        manifest |= {"subjects": at(body, "subject"), "roleRef": at(body, "role_ref")}
    if typed[1] == "storage_class":
        manifest |= {field: at(body, name) for name, field in _STORAGE_CLASS_FIELDS.items()}
    return manifest
