"""Reads what `terraform state pull` prints. No message quotes it, since it holds secrets."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from kubesynth.changes.trees import at
from kubesynth.core.reading import limits
from kubesynth.core.reading.limits import refusal
from kubesynth.core.trees import levels
from kubesynth.errors import InputError, Problem

_PULL = "save it with `terraform state pull`"
_MODULE_STEP = re.compile(r'module\.[\w-]+(?:\[(?:\d+|"(?:\\.|[^"\\])*")\])?')
_PROVIDER = re.compile(r'provider\["[^"]+"\]')


@dataclass(frozen=True, eq=False)
class Deployed:
    """One instance of a resource. `deployed["vpc_config.vpc_id"]` is None if it has none."""

    type: str
    name: str
    modules: tuple[str, ...]
    provider: str
    instance: dict[str, Any] = field(repr=False)

    def __getitem__(self, path: str) -> Any:
        return at(self.attributes, path)

    @property
    def attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = self.instance["attributes"]
        return attributes

    @property
    def key(self) -> str | int | None:
        return self.instance.get("index_key")

    @property
    def address(self) -> str:
        return instance_address(".".join([*self.modules, self.type, self.name]), self.key)

    @property
    def region_and_account(self) -> list[str]:
        return list(self["arn"].split(":")[3:5])

    def is_sensitive(self, attribute: str) -> bool:
        """Whether Terraform hides the attribute, or a part of it."""
        paths = self.instance.get("sensitive_attributes") or []
        return any(path and path[0].get("value") == attribute for path in paths)

    def closeness(self, other: "Deployed") -> int:
        """How many modules, from the root down, hold both."""
        pairs = [*zip(self.modules, other.modules, strict=False), (None, "")]
        return next(depth for depth, (own, theirs) in enumerate(pairs) if own != theirs)

    def depends_on(self, other: "Deployed") -> bool:
        modules = [step.partition("[")[0] for step in other.modules]
        address = ".".join([*modules, other.type, other.name])
        return address in (self.instance.get("dependencies") or [])


@dataclass
class State:
    terraform_version: str
    managed: list[Deployed]
    data: list[Deployed]
    # What no stack has taken yet, and the reasons that are known for leaving some of it.
    free: list[Deployed]
    reasons: dict[Deployed, str] = field(default_factory=dict)
    # The variables' names that are taken. All stacks read the same TF_VAR_, so none may share one.
    variables: set[str] = field(default_factory=set)

    def all(self, *types: str, **wanted: object) -> list[Deployed]:
        return [
            found
            for found in self.free
            if found.type in types and all(found[name] == value for name, value in wanted.items())
        ]

    def first(self, *types: str, **wanted: object) -> Deployed | None:
        return next(iter(self.all(*types, **wanted)), None)

    def beside(self, other: Deployed, type: str, /, **wanted: object) -> list[Deployed]:
        """Those in the same module. What users attach from their own code stays theirs."""
        return [found for found in self.all(type, **wanted) if found.modules == other.modules]

    def take(self, taken: Iterable[Deployed]) -> None:
        gone = set(taken)
        self.free = [found for found in self.free if found not in gone]


def instance_address(address: str, key: str | int | None) -> str:
    return address if key is None else f"{address}[{json.dumps(key, ensure_ascii=False)}]"


def parse_state(text: str, name: str) -> State:
    """Raises InputError for anything but a whole, plain state with nothing half applied."""
    document = _document(text, name)
    found: dict[str, list[Deployed]] = {"managed": [], "data": []}
    try:
        for resource in document["resources"]:
            found[resource["mode"]] += [_deployed(resource, i) for i in resource["instances"]]
    except (KeyError, TypeError, ValueError):
        raise refusal(name, f"has a resource that Terraform didn't write; {_PULL}") from None
    if problems := [p for deployed in found["managed"] for p in _unfinished(deployed, name)]:
        raise InputError(problems)
    for deployed in found["managed"]:
        _check_embedded_json(deployed, name)
    version = str(document.get("terraform_version", ""))
    return State(version, found["managed"], found["data"], free=list(found["managed"]))


def _document(text: str, name: str) -> dict[str, Any]:
    if not text.strip():
        raise refusal(name, f"is empty; {_PULL}, in the folder that applies the modules")
    if not re.match(r"\s*\{", text):
        raise refusal(name, f"is not a state; {_PULL}")
    try:
        document = _bounded_json(text, name)
    except ValueError as error:
        line = getattr(error, "lineno", None)
        raise refusal(name, f"is cut off or damaged; {_PULL}", line) from None
    keys = document.keys()
    if keys & {"encrypted_data", "encryption_version", "sops"}:
        raise refusal(name, "is encrypted; save it with `tofu state pull`, which decrypts it")
    if "format_version" in keys:
        raise refusal(name, f"is from `show -json`, which leaves out what a state needs; {_PULL}")
    if "backend" in keys:
        raise refusal(name, f"only says where the state is; {_PULL}")
    if "lineage" not in keys and "resources" not in keys:
        raise refusal(name, f"is not a state; {_PULL}")
    if document.get("version") != 4:
        raise refusal(name, "is not in format 4; apply it once with Terraform 0.13 or later")
    state: dict[str, Any] = document
    return state


def _bounded_json(text: str, name: str) -> Any:
    """Within the limits, so that no later walk needs to check. Raises ValueError for bad JSON."""
    limits.check_json_values(text, name)
    try:
        document = json.loads(text)
    except RecursionError:
        raise refusal(name, limits.TOO_DEEP) from None
    if any(islice(levels(document), limits.MOST_LEVELS, None)):
        raise refusal(name, limits.TOO_DEEP)
    return document


def _deployed(resource: dict[str, Any], instance: dict[str, Any]) -> Deployed:
    kind, name, provider = resource["type"], resource["name"], resource["provider"]
    if (type(kind), type(name), type(instance["attributes"])) != (str, str, dict):
        raise ValueError
    # Terraform 0.12 wrote provider.<name>.
    plain = _PROVIDER.search(provider)
    source = f'provider["registry.terraform.io/hashicorp/{kind.partition("_")[0]}"]'
    modules = tuple(_MODULE_STEP.findall(resource.get("module", "")))
    return Deployed(kind, name, modules, plain[0] if plain else source, instance)


def _check_embedded_json(deployed: Deployed, name: str) -> None:
    """AWS's resources hold policies and settings as JSON in a string."""
    for attribute, value in deployed.attributes.items() if deployed.type.startswith("aws_") else ():
        if isinstance(value, str) and re.match(r"\s*[{\[]", value):
            with contextlib.suppress(ValueError):
                _bounded_json(value, f"{name}: {deployed.address}.{attribute}")


def _unfinished(deployed: Deployed, name: str) -> list[Problem]:
    if deployed.instance.get("status") == "tainted":
        message = "is tainted, so an apply would replace it; apply or `terraform untaint` it first"
    elif deployed.instance.get("deposed"):
        message = "is left from a replacement that didn't finish; apply the old code first"
    else:
        return []
    return [Problem((), f"{deployed.address} {message}", name)]
