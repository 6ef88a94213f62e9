"""All that is known of one resource type: what replaces it, costs, and may change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kubesynth.addons.spec import Danger
from kubesynth.changes.harmless import Quiet, always, first_of
from kubesynth.changes.trees import at

_UNKNOWN = Danger(
    "kubesynth has no record of this type, so it may hold data",
    "Check that it holds none that you still need.",
    error=True,
)
COPY_FIRST = "Undo the change. To move, add a second stack beside this one and copy the data."
HOLDS_NONE = Danger("It holds no data, but something may depend on it", "Check that nothing does.")


@dataclass(frozen=True)
class Argument:
    """An argument of a resource, and how the provider compares its values."""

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


NAMES = computed("name", "name_prefix")


@dataclass(frozen=True)
class Record:
    """Any string of arguments may name several, with spaces between them."""

    # The arguments whose change makes the provider replace the resource.
    replaced_by: Sequence[str | Argument] = ()
    # What it costs to destroy one.
    loss: Danger = _UNKNOWN
    # What it costs to replace one, if that is not the same.
    replacement: Danger | None = None
    # Arguments that the provider resets when they are not given.
    reset: Sequence[str | Argument] = ()
    # Changes that are made in place, disturb nothing that runs, and can be undone.
    harmless: str = ""
    # More that `diff` passes, each on its condition. It reports any other change as not judged.
    quiet: Quiet = field(default_factory=dict)
    # Arguments that a takeover sees to in another way, or that a state spells in another way.
    skipped: str = ""
    # What an extra resource of this type needs, besides those that are reset.
    defining: str = ""

    @property
    def is_judged(self) -> bool:
        """Whether it says what replaces the resource, and what that costs."""
        return self.loss not in (_UNKNOWN, HOLDS_NONE)

    @cached_property
    def arguments(self) -> list[Argument]:
        return _arguments(self.replaced_by)

    @cached_property
    def quiet_changes(self) -> Quiet:
        """A replacing argument that differs, and replaces nothing, was only spelled another way."""
        paths = " ".join([self.harmless, *(argument.path for argument in self.arguments)])
        return first_of(self.quiet, {paths: always})

    def as_applied(self, body: dict[str, Any]) -> dict[str, Any]:
        """Without the arguments that only spell out their default."""
        return {
            key: value
            for key, value in body.items()
            if key not in self.resets or (value or False) != (self.resets[key] or False)
        }

    @cached_property
    def resets(self) -> dict[str, object]:
        """What a state holds for each argument in `reset` that was never given."""
        defaults = {argument.path: argument.default for argument in self.arguments}
        return {a.path: defaults.get(a.path, a.default) for a in _arguments(self.reset)}


def _arguments(items: Sequence[str | Argument]) -> list[Argument]:
    groups = (map(Argument, item.split()) if isinstance(item, str) else [item] for item in items)
    return [argument for group in groups for argument in group]
