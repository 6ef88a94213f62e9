"""One stack of the new project, and what becomes of each resource that it takes."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kubesynth.adopt.state.reading import Deployed
from kubesynth.adopt.state.shedding import SETTINGS, Stage
from kubesynth.config.components import Component
from kubesynth.core.secrets import is_secret
from kubesynth.core.trees import map_strings
from kubesynth.terraform.blocks import terraform_name
from kubesynth.terraform.references import REFERENCE, as_written, split
from kubesynth.terraform.text import literal

_LONGEST_VARIABLE = 56
# In place of what only a plan can tell. It equals nothing in a state.
UNKNOWN = "\0unknown"
_TEXT = re.compile(r'"(?:\\.|[^"\\])*"')
_CALL = re.compile(r"(jsonencode|base64encode)\((.*)\)")
_WITHOUT = re.compile(r'replace\(([^,]*), "/([^"\\]*)/", ""\)')
_LINKS = ("_id", "_ids", "_arn", "security_groups", "for_each", "role")
# Their keys are not arguments.
_MAPS = ("tags", "labels", "annotations", "parameters", "for_each")


class Unfit(Exception):
    """The state holds something like a system of ours, but not enough of it. Gives the reason."""


class Explained(NamedTuple):
    value: Any
    # Why it is there, and what removing it would cost.
    reason: str
    stage: Stage = SETTINGS


class Target(NamedTuple):
    address: str
    key: str | int | None = None


@dataclass(eq=False)
class Takeover:
    component: Component
    cluster: str
    options: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    # The State's own set, which each new variable joins.
    variables: set[str] = field(default_factory=set)
    # By address, then by argument.
    overrides: dict[str, dict[str, Explained]] = field(default_factory=dict)
    removed: dict[str, str] = field(default_factory=dict)
    extras: dict[str, Explained] = field(default_factory=dict)

    moves: dict[Deployed, Target] = field(default_factory=dict)
    # Those of the moves that become extra resources, with the reason and the stage.
    kept: dict[Deployed, tuple[str, Stage]] = field(default_factory=dict)
    imported: dict[Deployed, str] = field(default_factory=dict)
    forgotten: dict[Deployed, str] = field(default_factory=dict)
    # Each release, and the option that takes its values.
    releases: dict[Deployed, str] = field(default_factory=dict)
    # The value of each sensitive variable.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    changes: dict[str, list[str]] = field(default_factory=dict)
    created: list[str] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def stack(self) -> str:
        return self.component.stack_name(self.cluster)

    @property
    def taken(self) -> list[Deployed]:
        return [*self.moves, *self.imported, *self.forgotten]

    def move(self, old: Deployed | None, name: str, key: str | None = None, kind: str = "") -> None:
        if old:
            self.moves[old] = Target(f"{kind or old.type}.{terraform_name(name)}", key)

    def keep(self, old: Deployed, name: str, reason: str, stage: Stage = SETTINGS) -> str:
        """Make it an extra resource, and return its address."""
        if old not in self.moves:
            taken = {target.address.partition(".")[2] for target in self.moves.values()}
            self.move(old, unused_name(terraform_name(name), taken))
            self.kept[old] = reason, stage
        return self.moves[old].address

    def take_release(self, release: Deployed, name: str) -> None:
        """One whose options are `<name>_chart_version` and `<name>_helm_values`."""
        self.move(release, name)
        self.releases[release] = f"{name}_helm_values"
        self.options[f"{name}_chart_version"] = release["version"]
        self.comments[f"{name}_chart_version"] = "Runs today. Without it, the chart is upgraded."

    def override(
        self, address: str, argument: str, value: Any, reason: str, stage: Stage = SETTINGS
    ) -> None:
        self.overrides.setdefault(address, {})[argument] = Explained(value, reason, stage)

    def keep_default_tags(self, old: Deployed) -> None:
        """Those that the provider has added to this resource, and so to all of them."""
        own, every = old["tags"] or {}, old["tags_all"] or {}
        if tags := {key: value for key, value in every.items() if key not in own}:
            reason = "The old provider's tags. Without this, every resource loses them."
            written = {
                literal(key): f"${{{self.declared_secret(f'tag_{key}', text)}}}"
                if is_secret(text, key)
                else literal(text)
                for key, text in tags.items()
            }
            self.override("provider.aws", "default_tags", {"tags": written}, reason)

    def secret(self, name: str, value: str) -> str:
        """The name of a new sensitive variable."""
        name = re.sub(r"[^a-z0-9]+", "_", name.lower())[:_LONGEST_VARIABLE].strip("_")
        name = unused_name(name, self.variables)
        self.variables.add(name)
        self.secrets[name] = value
        return name

    def declared_secret(self, name: str, value: str) -> str:
        """A reference to a new sensitive variable that no option declares."""
        name = self.secret(name, value)
        self.extras[f"variable.{name}"] = Explained(
            {"type": "string", "sensitive": True},
            "Keeps what may be a secret out of this file. An override refers to it, and fails "
            "without it.",
        )
        return f"var.{name}"

    def deployed_at(self, address: str) -> Deployed | None:
        return next((old for old, new in self.moves.items() if new.address == address), None)


def unused_name(name: str, taken: set[str]) -> str:
    names = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 3))]
    return next(candidate for candidate in names if candidate not in taken)


def evaluate(value: Any, takeover: Takeover) -> Any:
    """What an argument will be, given the resources that the stack takes over."""

    def evaluated(template: str) -> Any:
        parts = split(template)
        values = [_expression(code, takeover) for code in parts[1::2]]
        if parts[::2] == ["", ""]:
            return values[0]
        parts[::2] = [text.replace("$${", "${").replace("%%{", "%{") for text in parts[::2]]
        parts[1::2] = map(str, values)
        return "".join(parts)

    return map_strings(map_strings(value, as_written), evaluated, keys=True)


def _expression(text: str, takeover: Takeover) -> Any:
    if _TEXT.fullmatch(text):
        return json.loads(text)
    if reference := REFERENCE.fullmatch(text.replace("[0]", "")):
        deployed, path = takeover.deployed_at(reference["address"]), reference["attribute"][1:]
        return deployed[path] if deployed and re.fullmatch(r"[\w.]+", path) else UNKNOWN
    if without := _WITHOUT.fullmatch(text):
        return re.sub(without[2], "", str(_expression(without[1], takeover)))
    if call := _CALL.fullmatch(text):
        inner = _expression(call[2], takeover)
        if call[1] == "jsonencode":
            return json.dumps(inner)
        return base64.b64encode(str(inner).encode()).decode()
    return UNKNOWN


def as_argument(value: Any, name: str, owner: Deployed, takeover: Takeover) -> Any:
    """A state's value as configuration. An id becomes a reference, which orders a destroy."""
    if isinstance(value, list):
        return [as_argument(item, name, owner, takeover) for item in value]
    if isinstance(value, Mapping):
        return {
            literal(key): as_argument(item, name if name in _MAPS else key, owner, takeover)
            for key, item in value.items()
        }
    if isinstance(value, str) and (name.endswith(_LINKS) or name == "id"):
        attribute = "arn" if name.endswith("_arn") else "id"
        for old, new in takeover.moves.items():
            is_same_type = (old.type == "aws_iam_role") if name == "role" else _has_own_id(old)
            if old[attribute] == value and old is not owner and new.key is None and is_same_type:
                return f"${{{new.address}.{'name' if name == 'role' else attribute}}}"
    return literal(value)


def _has_own_id(old: Deployed) -> bool:
    return old.type.startswith("aws_") and old.type != "aws_efs_backup_policy"
