"""Looks into, and merges, data that may hold anything, such as a chart's values."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final

from kubesynth.errors import OptionPath

# Stands for a value that isn't there, where None is a value.
ABSENT: Final = object()
_STEP = re.compile(r"\[(\d{1,18})\d*\]|((?:\\.|[^.\[\\])+)")
# The concrete types come first, since they are tested many times faster.
_MAPPINGS = (dict, Mapping)
_COLLECTIONS = (dict, list, tuple, Mapping)


def dig(value: Any, *path: str | int, default: Any = None) -> Any:
    """What is at the path. Data of any other shape gives the default."""
    for key in path:
        is_item = isinstance(value, list) and isinstance(key, int) and key < len(value)
        if not (is_item or (isinstance(value, _MAPPINGS) and key in value)):
            return default
        value = value[key]
    return value


def dig_text(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return "" if isinstance(found, dict | list | None) else str(found)


def dig_list(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def dig_mapping(value: Any, *path: str | int) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else dict(found) if isinstance(found, Mapping) else {}


def descend(value: Any, path: OptionPath = ()) -> Iterator[tuple[OptionPath, Any]]:
    """The value and everything in it, each with its path."""
    yield path, value
    if isinstance(value, _COLLECTIONS):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from descend(item, (*path, key))


def leaves(value: Any) -> Iterator[tuple[OptionPath, Any]]:
    """Each scalar but None, with its path."""
    for path, item in descend(value):
        if item is not None and not isinstance(item, _COLLECTIONS):
            yield path, item


def levels(value: Any) -> Iterator[list[Any]]:
    """The mappings and lists in parsed JSON, one depth at a time, with no recursion."""
    level = [value]
    while level:
        yield level
        level = [
            child
            for item in level
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, dict | list)
        ]


def map_strings(value: Any, change: Callable[[str], Any], *, keys: bool = False) -> Any:
    """A copy in which each string is changed, and with `keys` each key too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, _MAPPINGS):
        return {
            change(str(key)) if keys else key: map_strings(item, change, keys=keys)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_strings(item, change, keys=keys) for item in value]
    return value


def merged(values: Any, more: Any) -> Any:
    """As Helm does it: mappings merge, and anything else in `more` replaces."""
    if not (isinstance(values, Mapping) and isinstance(more, Mapping)):
        return more
    return {**values, **{key: merged(values.get(key), item) for key, item in more.items()}}


def helm_path(name: str) -> OptionPath:
    """The keys and indexes in a name as `--set` takes it, such as `env[0].a\\.b`."""
    return tuple(int(index) if index else _unescaped(key) for index, key in _STEP.findall(name))


def helm_set_value(text: str, is_text: bool = False) -> Any:
    """As `--set` reads a value, or with `is_text` as `--set-string` does."""
    if not is_text and re.fullmatch(r"\{(\\.|[^{}\\])*\}", text):
        return list(map(helm_set_value, re.findall(r"(?:\\.|[^,\\])+", text[1:-1])))
    if not is_text and re.fullmatch(r"(?i:true|false|null)|0|-?[1-9][0-9]{,17}", text):
        return json.loads(text.lower())
    return _unescaped(text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def put(holder: Any, path: OptionPath, value: Any) -> None:
    """As `--set` does it: whatever is in the way is replaced."""
    key, rest = path[0], path[1:]
    if isinstance(key, int):
        holder += [None] * (key + 1 - len(holder))
    if not rest:
        holder[key] = value
        return
    kind = list if isinstance(rest[0], int) else dict
    if not isinstance(holder[key] if isinstance(key, int) else holder.get(key), kind):
        holder[key] = kind()
    put(holder[key], rest, value)


def under(path: str | Sequence[str], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values at a path, dotted or key by key, which may be empty. No values give no keys."""
    nested = dict(values)
    keys = path.split(".") if isinstance(path, str) else path
    for key in reversed(keys) if path and values else ():
        nested = {key: nested}
    return nested
