"""All that diff knows of one resource type: what replaces it, and what its loss costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Final

from kubesynth.addons.spec import Danger, DiffRules
from kubesynth.changes.discovery import modules_of
from kubesynth.changes.trees import at

HARMLESS: Final = Danger("", "")


@dataclass(frozen=True)
class Argument:
    """An argument whose change makes the provider replace the resource."""

    path: str
    # What it means when unset, so that spelling it out is no change.
    default: object = None
    # The provider keeps the deployed value when it is no longer given.
    kept_when_unset: bool = False
    unordered: bool = False
    # It can be turned on in place, and never off.
    one_way: bool = False

    def deciding_values(self, old: Any, new: Any) -> tuple[Any, Any]:
        """The two values whose difference replaces the resource."""
        before, after = at(old, self.path), at(new, self.path)
        if self.one_way:
            return bool(before), bool(before and after)
        if after is None and self.kept_when_unset:
            return None, None
        return self.default if before is None else before, self.default if after is None else after


def computed(*paths: str) -> list[Argument]:
    """Arguments that the provider fills in, and so keeps when they are no longer given."""
    return [Argument(path, kept_when_unset=True) for path in paths]


@dataclass(frozen=True)
class Record:
    replaced_by: Sequence[str | Argument]
    # What it costs to destroy one.
    loss: Danger
    # What it costs to replace one, if that is not the same.
    replacement: Danger | None = None

    @property
    def arguments(self) -> list[Argument]:
        return [Argument(item) if isinstance(item, str) else item for item in self.replaced_by]


def resource_records() -> dict[str, Record]:
    """By Terraform resource type."""
    return _table("RESOURCES")


def record_of(kind: str) -> Record | None:
    """The Kubernetes provider has many types under two names, with and without `_v1`."""
    return resource_records().get(kind) or resource_records().get(f"{kind}_v1")


def chart_records() -> dict[str, DiffRules]:
    """By the Helm chart's name."""
    return _table("CHARTS")


def kind_records() -> dict[str, Danger]:
    """What it costs to delete a Kubernetes object, by its kind."""
    return _table("KINDS")


def is_regional(kind: str) -> bool:
    return kind.startswith("aws_") and not kind.startswith("aws_iam_")


@cache
def _table(name: str) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for module in modules_of("kubesynth.changes.records"):
        found = getattr(module, name, {})
        assert not table.keys() & found.keys(), f"{module.__name__} repeats a record"
        table |= found
    return table
