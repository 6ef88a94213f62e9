"""A file's values, each with the place where it was written."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from kubesynth.errors import OptionPath

Value: TypeAlias = "dict[str, Placed] | list[Placed] | str | None"


@dataclass(frozen=True, slots=True)
class Placed:
    """A scalar stays as it was typed, since only its option knows whether `1.30` is a number."""

    value: Value
    path: OptionPath
    line: int
    bare: bool = False
    # How many values this is with its aliases written out.
    size: int = 1
    # A null that stands where a shared value would be.
    sets_aside: bool = False
    # A key with nothing after it, as against a written null.
    is_blank: bool = False

    @property
    def entries(self) -> "dict[str, Placed]":
        return self.value if isinstance(self.value, dict) else {}

    def only(self, *keys: str) -> "Placed":
        return replace(self, value={k: v for k, v in self.entries.items() if k in keys})

    def nearest(self, path: OptionPath) -> "tuple[Placed, OptionPath]":
        """The last value on the way to `path`, and the part of the path that the file lacks."""
        placed = self
        for index, key in enumerate(path):
            if isinstance(placed.value, list) and isinstance(key, int) and key < len(placed.value):
                placed = placed.value[key]
            elif isinstance(key, str) and key in placed.entries:
                placed = placed.entries[key]
            else:
                return placed, path[index:]
        return placed, ()


def overlay(lower: Placed, upper: Placed) -> Placed:
    """Mappings merge key by key. Anything else in `upper` replaces what is under it."""
    if not (isinstance(lower.value, dict) and isinstance(upper.value, dict)):
        return replace(upper, sets_aside=True) if upper.value is None else upper
    merged = dict(lower.value)
    for key, placed in upper.value.items():
        merged[key] = overlay(merged[key], placed) if key in merged else placed
    return replace(upper, value=merged)
