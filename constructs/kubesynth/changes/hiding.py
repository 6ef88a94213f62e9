"""Decides what a report may show: only what is known to be no secret."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, Final

import yaml

from kubesynth.changes.documents import (
    BOOKKEEPING,
    Identity,
    open_json,
    parse_output,
    raw_blocks,
    read_values,
    type_of,
)
from kubesynth.changes.records import record_of
from kubesynth.changes.trees import Item, TreePath, at, canonical, children
from kubesynth.core.options import typed_texts
from kubesynth.core.secrets import is_secret, may_hold_secrets
from kubesynth.core.secrets.harmless import cannot_be_secret, is_plain_name
from kubesynth.errors import InputError
from kubesynth.output.files import OutputFile
from kubesynth.terraform.references import REFERENCE, is_reference, split
from kubesynth.wait_for.engines.common import INJECT, VALIDATE

HIDDEN: Final = "(hidden)"
# Takes a path and what is there, and gives what to show in its place.
Hide = Callable[[TreePath, Any], str]

_SECRET_TYPES = ("kubernetes_secret", "aws_ssm_parameter", "aws_secretsmanager_secret_version")
# What a Secret says of itself, outside its data.
_SECRETS_IDENTITY = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
# The old output doesn't say who wrote what. These places hold a name or a choice, whoever did.
_IN_TERRAFORM = re.compile(
    r"((\w+_config|launch_template|block_device_mappings|ebs|ingress|egress|route|access_scope"
    r"|assume_role|metadata|backend|s3|kubernetes|required_providers\.\w+)\.)*"
    r"((\w+_)?(arn|cidr|cidr_block|type|mode|version|zone|namespace|group|context)s?"
    r"|(\w+_)?(vpc|subnet|group|image|account|system|kms_key)_ids?|(cluster|group|node_group)_name"
    r"|region|location|project|profile|bucket|chart|source|role|reclaim_policy|depends_on|from|to)"
    r"|metadata\.name|taint\.(key|effect)|backend\.s3\.key|set(_list|_sensitive)?\.(name|type)"
    r"|lifecycle\.(ignore_changes|replace_triggered_by)|provider|metadata_options\.\w+|backend\.local\.path"
    r"|backend\.(gcs\.(bucket|prefix)|remote\.(hostname|organization|workspaces\.name))"
    r"|(assume_role_)?policy\.Statement\.(Effect|(Not)?(Action|Resource)|Principal(\.\w+)?)"
)
_IN_KUBERNETES = re.compile(
    r"apiVersion|kind|metadata\.name(space)?|provisioner|(rules|subjects|roleRef)\.\w+"
    r"|spec\.(\w+\.)*((\w*[cC]ontainers|volumes|volumeMounts|ports|imagePullSecrets|env|\w+Ref)\.name"
    r"|(\w+KeyRef|tolerations|matchExpressions)\.key|hostPath\.path|mountPath|\w*[cC]ontainers\.image"
    r"|(serviceAccount|priorityClass|storageClass|secret)Name)"
)
_VARIABLES_NAME = re.compile(r"(?i)env(s|ironment|vars)?\.name$")
# The packages whose strings end up in the output.
_WRITERS = (
    *("addons", "aws", "catalog", "core", "delivery", "env0", "gcp", "hcloud", "kubernetes"),
    *("terraform", "wait_for"),
)
_LABELS = ("tags", "labels", "nodeSelector")
_PROGRAMS = ("expression", "messageExpression", "message", "jmesPath", "patchesJson6902", "key")
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')


@dataclass(frozen=True)
class Mask:
    """Hides the values in the versions of one Terraform block or Kubernetes object."""

    # Empty for an object in a manifest file.
    address: str
    # The places of the Secrets in it. The empty path hides it all.
    secrets: frozenset[TreePath]
    # What kubesynth writes, and so wrote before: an option's tags, the wait-for policy's programs.
    own: frozenset[TreePath]

    @classmethod
    def of(cls, address: str, *versions: Any, whole: bool = False) -> "Mask":
        parts = [part for version in versions for part in parts_of(version)]
        secrets = {
            p for p, part in parts if isinstance(part, dict) and part.get("kind") == "Secret"
        }
        if whole or address.startswith(_SECRET_TYPES) or any(at(v, "sensitive") for v in versions):
            secrets.add(())
        own = {
            path
            for path, part in parts
            if path[1:] and path[-2] in _LABELS and isinstance(part, str)
            if {path[-1], part} <= typed_texts()
        }
        names = {str(at(at(v, "manifest") or v, "metadata.name")) for v in versions if v}
        if names <= {INJECT.name, VALIDATE.name}:
            own |= {path for path, _ in parts if path and path[-1] in _PROGRAMS}
        return cls(address, frozenset(secrets), frozenset(own))

    def apply(self, value: Any, path: TreePath, hide: Hide = lambda *_: HIDDEN) -> Any:
        """The value as a report may show it."""
        if isinstance(value, str) and isinstance(opened := open_json(value), dict):
            return json.dumps(self.apply(opened, path, hide), ensure_ascii=False)
        if isinstance(value, dict):
            return {
                key if self.shows_step((*path, key)) else hide(path, key): self.apply(
                    item, (*path, key), hide
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            # In `--token abc`, one item is the next one's name.
            flags = [[item] if str(item).startswith("-") else [] for item in ["", *value]]
            return [
                self.apply(item, (*path, step, *flag), hide)
                for (step, item), flag in zip(children(value), flags, strict=False)
            ]
        return value if self._shows(value, path) else hide(path, value)

    def shows_step(self, path: TreePath) -> bool:
        """Whether the last key, or the name of the last item, may be shown."""
        *above, step = path
        if isinstance(step, Item):
            return isinstance(step.label, int) or self._shows(step.label, (*above, Item(0), "name"))
        if is_plain_name(str(step)):
            # Keys can be tokens too, as in a map from each token to its user.
            is_held = bool(above) and may_hold_secrets(str(above[-1]))
            return not is_held or may_hold_secrets(str(step)) or is_own(str(step))
        return is_own(str(step)) and not is_secret(step)

    def _shows(self, value: Any, path: TreePath) -> bool:
        if path[-1:] == (Item("order"),) or path[-2:-1] == (Item("order"),):  # A list's names.
            return self.shows_step((*path[: path.index(Item("order"))], Item(value)))
        inside = [path[len(root) :] for root in self.secrets if path[: len(root)] == root]
        if inside and not all(rest in _SECRETS_IDENTITY for rest in inside):
            return False
        if value is None or isinstance(value, bool) or value == "" or is_reference(str(value)):
            return True
        if path in (("//", "metadata", "path"), ("//", "metadata", "uniqueId")):  # cdktf's note.
            return True
        text = str(value)
        if self._holds_a_name(path) and re.fullmatch(r"[\w.:/*@+=,\\\[\]<>~-]{1,300}", text):
            return not is_secret(text)
        names = [str(step.label if isinstance(step, Item) else step) for step in path]
        # A variable's value may be used anywhere, so a number in it may be a password.
        is_variable = type_of(self.address) in ("var", "local")
        names = [self.address, *names] if is_variable or "output." in self.address else names
        if (is_recognised := is_secret(text)) or path in self.own:
            return not is_recognised
        if any(map(may_hold_secrets, names)):
            # An option may have named a Secret there, or one of its keys.
            return names[-1] in ("name", "key") and is_own(text) and not cannot_be_secret(value)
        if cannot_be_secret(value, *names):
            return not is_variable
        return is_own(text) or (names[-1:] in (["name"], ["Name"]) and _is_made_name(text))

    def _holds_a_name(self, path: TreePath) -> bool:
        place = ".".join(step for step in path if isinstance(step, str))
        kind = type_of(self.address.removeprefix("data."))
        if _VARIABLES_NAME.search(place) and isinstance(path[-2], Item):
            return True
        if kind in ("", "kubernetes_manifest"):
            return bool(_IN_KUBERNETES.fullmatch(place.removeprefix("manifest.")))
        if (kind, place) == ("aws_eks_cluster", "name"):
            return True
        is_core = kind in ("provider", "terraform", "moved", "removed", "import")
        return (is_core or record_of(kind).is_judged) and bool(_IN_TERRAFORM.fullmatch(place))


def parts_of(value: Any, path: TreePath = ()) -> Iterator[tuple[TreePath, Any]]:
    """The value and all that is in it, also inside JSON text."""
    value = open_json(value) if isinstance(value, str) else value
    yield path, value
    for step, item in children(value):
        yield from parts_of(item, (*path, step))


def is_own(text: str) -> bool:
    """Whether it is made only of strings in kubesynth's code, options' values and references."""
    words, typed = _literals(), typed_texts()
    parts = split(text)
    return all(map(_is_own_expression, parts[1::2])) and all(
        part in words
        or part in typed
        or all(piece in words or len(piece) < 2 for piece in _any_of(typed, part).split(part))
        for part in parts[::2]
    )


def _is_made_name(text: str) -> bool:
    """Such as `prod-nodes-71a9fb8a`: an option's value, kubesynth's words and a hash."""
    rest = _any_of(typed_texts(), text).sub("-", text)
    words = re.sub(r"-([0-9a-f]{8}|\d\d?)$", "", rest).replace("/", "-").split("-")
    return rest != text and _name_words().issuperset(filter(None, words))


@cache
def _name_words() -> frozenset[str]:
    names = (text for text in _literals() if re.fullmatch(r"[a-z/_-]+", text))
    return frozenset(word for name in names for word in re.split("[/_-]", name))


def _is_own_expression(code: str) -> bool:
    is_code = code == "null" or (REFERENCE.search(code) and not re.search(r"<<|/\*|#", code))
    return bool(is_code) and all("${" not in t and is_own(t) for t in _QUOTED.findall(code))


def _any_of(texts: frozenset[str], within: str) -> re.Pattern[str]:
    """A pattern of all of a fleet's texts would be slow to compile, and to run."""
    found = sorted((text for text in texts if text in within), key=len, reverse=True)
    choice = "|".join(map(re.escape, found)) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choice})(?![^\W_])")


@cache
def _literals() -> frozenset[str]:
    """Read and not imported, so they are the same whether or not this run has synthesized."""
    found = set()
    files = (file for name in _WRITERS for file in (Path(__file__).parents[1] / name).rglob("*.py"))
    pending: list[object] = [SourceFileLoader("", str(file)).get_code("") for file in files]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.add(item)
        elif isinstance(item, CodeType | tuple | frozenset):
            pending += item.co_consts if isinstance(item, CodeType) else item
    return frozenset(found)


def redact(path: str, old: str, new: str) -> tuple[str, str] | None:
    """Both texts as they may be shown, with "" for a missing one. None if they may not be."""
    if path in BOOKKEEPING:
        return None if is_secret([old, new]) else (old, new)
    try:
        sides = [parse_output({path: OutputFile(text)} if text else {}) for text in (old, new)]
    except InputError:
        return None
    if any(side.other_files for side in sides):  # An asset may hold anything.
        return None
    before, after = set[str](), set[str]()
    if new:
        _masked(path, old, new, before, after, HIDDEN)
    texts = (
        _masked(path, new, old, after, before, "(hidden, new)"),
        _masked(path, old, new, before, after, "(hidden, old)"),
    )
    # Writing them out again drops comments and layout, which may be all that differed.
    return None if texts[0] == texts[1] else texts[::-1]


def _masked(
    path: str, text: str, other: str, hidden: set[str], same: set[str], changed: str
) -> str:
    """Adds what it hides to `hidden`. What is not in `same` shows as `changed`."""

    def hide(*place_and_value: Any) -> str:
        hidden.add(found := canonical(place_and_value))
        return HIDDEN if found in same else changed

    documents = read_values(text, path)
    others = {name: held[key] for name, held, key in _blocks(path, read_values(other, path))}
    is_stack = path.endswith(".json")
    for name, holder, key in _blocks(path, documents):
        mask = Mask.of(name if is_stack else "", holder[key], others.get(name))
        holder[key] = mask.apply(holder[key], (), partial(hide, name))
    if is_stack:
        return "".join(json.dumps(stack, indent=2, ensure_ascii=False) for stack in documents)
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=10**6)


def _blocks(path: str, documents: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    for index, document in enumerate(documents):
        if path.endswith(".json"):
            yield from raw_blocks(document)
            yield from [("//", document, "//")] if "//" in document else []
        else:
            yield str(Identity.of(document)), documents, index


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A script keeps its lines, so that a change to one shows as that."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
