"""Looks into JSON whose shape a user's override may have changed, and compares two such trees."""

import json
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from kubesynth.core.trees import ABSENT

_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)
_BESIDE_A_PLAIN_KEY = ("effect", "operator", "value", "values")


class Item(NamedTuple):
    """A step into a list: the item's name, key or kind, or else its index."""

    label: str | int


TreePath = tuple[str | Item, ...]


class Edit(NamedTuple):
    path: TreePath
    old: Any
    new: Any


def at(tree: Any, path: str) -> Any:
    """The value at a dotted path, or None. Terraform takes a block alone or in a list of one."""
    for key in path.split("."):
        if isinstance(tree, list) and len(tree) == 1:
            tree = tree[0]
        if not isinstance(tree, dict):
            return None
        tree = tree.get(key)
    return tree


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def entries(value: Any) -> Iterator[tuple[str, Any]]:
    """The keys and values of a mapping, or of a list of mappings."""
    for mapping in listed(value):
        if isinstance(mapping, dict):
            yield from ((str(key), item) for key, item in mapping.items())


def canonical(value: Any) -> str:
    """Equal for equal trees. Python's own `==` would take true for 1."""
    return _CANONICAL.encode(value)


def is_flat(value: Any) -> bool:
    """A scalar, or a list of them."""
    return not any(isinstance(item, dict | list) for item in listed(value))


def item_step(index: int, item: Any) -> Item:
    # A step is always shown, and a `key` that names no value may be a secret itself.
    is_pair = any(at(item, field) is not None for field in _BESIDE_A_PLAIN_KEY)
    name = at(item, "name") or (is_pair and at(item, "key")) or at(item, "kind")
    return Item(name if isinstance(name, str) else index)


def children(value: Any) -> list[tuple[str | Item, Any]]:
    """What a mapping or list holds, each with the step that leads to it."""
    if isinstance(value, list):
        return [(item_step(index, item), item) for index, item in enumerate(value)]
    return list(value.items()) if isinstance(value, dict) else []


def edits(old: Any, new: Any, path: TreePath = ()) -> Iterator[Edit]:
    """Each value that differs. An item that a list gains or loses is one edit."""
    if old is new or canonical(old) == canonical(new):
        return
    sides = [side for side in (old, new) if side is not ABSENT]
    if any(sides) and all(isinstance(side, dict) for side in sides):
        before, after = dict(entries(old)), dict(entries(new))
        for key in before | after:
            yield from edits(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif all(isinstance(side, list) for side in sides) and not all(map(is_flat, sides)):
        yield from _list_edits([] if old is ABSENT else old, [] if new is ABSENT else new, path)
    else:
        yield Edit(path, old, new)


def _list_edits(old: list[Any], new: list[Any], path: TreePath) -> Iterator[Edit]:
    for step, before, after in [*_by_name(old, new), *_by_position(old, new)]:
        if before is ABSENT or after is ABSENT:
            yield Edit((*path, step), before, after)
        else:
            yield from edits(before, after, (*path, step))
    orders = [[step.label for step, _ in _named(side)] for side in (old, new)]
    if orders[0] != orders[1] and Counter(orders[0]) == Counter(orders[1]):
        yield Edit((*path, Item("order")), *orders)


def _named(items: list[Any]) -> dict[tuple[Item, int], Any]:
    named = {}
    seen: Counter[Item] = Counter()
    for index, item in enumerate(items):
        if isinstance((step := item_step(index, item)).label, str):
            seen[step] += 1
            named[step, seen[step]] = item
    return named


def _by_name(old: list[Any], new: list[Any]) -> Iterator[tuple[Item, Any, Any]]:
    before, after = _named(old), _named(new)
    for key in before | after:
        yield key[0], before.get(key, ABSENT), after.get(key, ABSENT)


def _by_position(old: list[Any], new: list[Any]) -> Iterator[tuple[Item, Any, Any]]:
    """Items without a name, aligned so that an insertion doesn't show as a change to the rest."""
    before, after = (
        [(Item(i), item) for i, item in enumerate(side) if item_step(i, item) == Item(i)]
        for side in (old, new)
    )
    texts = [[canonical(item) for _, item in side] for side in (before, after)]
    for _, a, b, c, d in SequenceMatcher(None, texts[0], texts[1], autojunk=False).get_opcodes():
        for left, right in zip_longest(before[a:b], after[c:d]):
            yield (right or left)[0], left[1] if left else ABSENT, right[1] if right else ABSENT
