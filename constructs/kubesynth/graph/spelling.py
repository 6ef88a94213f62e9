"""Finds the Service that a mistyped name may mean, without comparing it with every one."""

from bisect import bisect_left
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

_FEW = 50
_NEIGHBOURS = 2
_MOST_OFFERED = 3


class Spelling:
    """Finds the Service that a mistyped name may mean, without comparing it with every one."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = sorted(known)

    def suggest(self, name: str) -> str:
        """Prefers the same Service in another namespace, which is the usual slip."""
        prefix = name.partition(".")[0] + "."
        start = bisect_left(self._known, prefix)
        near = [n for n in self._known[start : start + _MOST_OFFERED] if n.startswith(prefix)]
        near = near or get_close_matches(name, self._candidates(name), n=1, cutoff=0.8)
        return f"did you mean {' or '.join(near)}?" if near else ""

    def _candidates(self, name: str) -> Iterable[str]:
        if len(self._known) <= _FEW:
            return self._known
        # A slip leaves the start or the end as it was, so one of the two orders puts it close.
        by_end = _around(name[::-1], self._reversed)
        return {*_around(name, self._known), *(each[::-1] for each in by_end)}

    @cached_property
    def _reversed(self) -> list[str]:
        return sorted(name[::-1] for name in self._known)


def suggest(name: str, known: Iterable[str]) -> str:
    return Spelling(known).suggest(name)


def _around(name: str, names: list[str]) -> list[str]:
    position = bisect_left(names, name)
    return names[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]
