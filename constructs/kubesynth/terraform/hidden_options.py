"""Finds the options that an override hides, by looking for their values in what it took away.

No option is listed here, so a new one is covered as it is.
"""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kubesynth.core.options import Options
from kubesynth.core.suggestions import words_of
from kubesynth.core.trees import leaves
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.blocks import COMMENT, Block

_NOT_ARGUMENTS = ("overrides", "extra_resources", "backend")
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
# Text this long is found by chance nowhere.
_DISTINCT_LENGTH = 24


def hidden_options(
    options: Options, address: str, before: Block, blocks: Mapping[str, Block]
) -> Iterator[Problem]:
    """A warning for each option whose value was in `before` and is no longer in the block."""
    given = {k: v for k, v in _as_given(options).items() if k not in _NOT_ARGUMENTS}
    old, new = (
        [(path, leaf) for path, leaf in leaves(block) if COMMENT not in path]
        for block in (before, blocks[address])
    )
    lost = [leaf for leaf in old if leaf not in new]
    gained = [leaf for leaf in new if leaf not in old]
    kept = [leaf for leaf in old if leaf in new]
    hidden: dict[OptionPath, OptionPath] = {}
    for option, value in leaves(given):
        if _belongs_elsewhere(option, address, blocks):
            continue
        if any(_carries(option, value, *leaf) for leaf in gained):
            continue
        places = [path for path, leaf in lost if _carries(option, value, path, leaf)]
        if places:
            # An untouched argument with the value and more of the option's name is its own.
            own = [_likeness(option, leaf[0]) for leaf in kept if _carries(option, value, *leaf)]
            places = [
                path
                for path in places
                if _likeness(option, path) >= max(own, default=0)
                and not _is_namesake(option, address, path)
            ]
        # An option that is off often writes nothing.
        places += [path for path, _ in gained if value is False and path[-1:] == option]
        if places:
            hidden.setdefault(_name_of(option, options), places[0][:1])
    for name, place in hidden.items():
        # Where an entry has its own value, the flat option of that name doesn't apply.
        if not any(other != name and other[-1:] == name for other in hidden):
            message = f"hides the option {'.'.join(map(str, name))}, which has no effect here; "
            yield Problem(place, f"{message}remove one of them", warning=True)


def _as_given(value: Any) -> Any:
    """Only what the user set, as plain data."""
    if isinstance(value, Options):
        own = {name: item for name, item in value if name in value.model_fields_set}
        return {name: _as_given(item) for name, item in own.items()}
    if isinstance(value, Mapping):
        return {key: _as_given(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_given(item) for item in value]
    return value if isinstance(value, str | int | float) else None


def _name_of(path: OptionPath, options: Any) -> OptionPath:
    """The path as far as the last option on it, without the keys and indexes inside that one."""
    end = 0
    for depth, key in enumerate(path):
        if isinstance(key, int):
            break
        if isinstance(options, Options):
            options, end = getattr(options, key), depth + 1
        else:
            options = options[key]
    return path[:end]


def _belongs_elsewhere(option: OptionPath, address: str, blocks: Mapping[str, Block]) -> bool:
    """An entry such as `node_groups.system` has its own resources, which are named after it."""
    kind = address.rpartition(".")[0]
    for key in option[1:-1]:
        end = f"_{key}".replace("-", "_")
        named = [
            a for a in blocks if a.startswith(f"{kind}.") and a.replace("-", "_").endswith(end)
        ]
        if isinstance(key, str) and named and address not in named:
            return True
    return False


def _is_namesake(option: OptionPath, address: str, path: OptionPath) -> bool:
    """A release, its chart and its namespace have plain names, which a cluster may have too."""
    if not address.startswith("helm_release."):
        return False
    if path == ("name",):
        return not _words(option) <= {"release", "name"}
    return path in (("chart",), ("namespace",)) and not _likeness(option, path)


def _likeness(option: OptionPath, path: OptionPath) -> int:
    return len(_words(option) & _words(path))


def _carries(option: OptionPath, value: Any, path: OptionPath, leaf: Any) -> bool:
    """Whether an argument's value comes from the option's."""
    is_related = _likeness(option, path) > 0
    if isinstance(leaf, str) and f"{json.dumps(option[-1])}: {json.dumps(value)}" in leaf:
        return True  # In a document, such as Helm's values.
    if not isinstance(value, str):
        return is_related and json.dumps(value) == json.dumps(leaf).strip('"')
    if not (value and isinstance(leaf, str)):
        return False
    if value == leaf or f"var.{value}," in leaf:
        return True
    if isinstance(option[-1], int) and json.dumps(value) in leaf:
        return True
    if _BASE64.fullmatch(leaf):
        leaf = base64.b64decode(leaf).decode(errors="replace")
    if (len(value) >= _DISTINCT_LENGTH or _words(option) == _words(path)) and value.strip() in leaf:
        return True
    # A choice that AWS spells its own way: bottlerocket is BOTTLEROCKET_x86_64.
    return is_related and leaf.split("_")[0].isupper() and leaf.startswith(value.upper())


def _words(path: OptionPath) -> set[str]:
    names = [key for key in path if isinstance(key, str)]
    return set(words_of(names[-1])) if names else set()
