"""Finds the options whose values a stack's `overrides` take away. Needs no Node.js."""

import base64
import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kubesynth.core.options import Options
from kubesynth.core.suggestions import words_of
from kubesynth.core.trees import leaves
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.blocks import COMMENT, Block
from kubesynth.terraform.references import references

_NOT_ARGUMENTS = ("overrides", "extra_resources", "backend")
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
# Text this long is found by chance nowhere.
_DISTINCT_LENGTH = 24
# These say when and how often a resource is made, and set nothing in it.
_META = (COMMENT, "count", "for_each", "depends_on", "lifecycle")
# Each resource may use a part of these.
_CHOICES = ("azs", "private_subnet_ids")

_Leaf = tuple[OptionPath, Any]


def hidden_options(
    options: Options, originals: Mapping[str, Block], gone: list[str], blocks: Mapping[str, Block]
) -> Iterator[Problem]:
    """Each option that an override takes the effect from. `originals` are from before it.

    It looks for their values in what the override took away, so a new option is covered as it is.
    A match that may be chance is a warning.
    """
    given = list(leaves({k: v for k, v in _as_given(options).items() if k not in _NOT_ARGUMENTS}))
    cut_off: dict[str, OptionPath] = {address: (address,) for address in gone}
    for address, before in originals.items():
        old, new = _arguments(before), _arguments(blocks[address])
        hidden: dict[OptionPath, tuple[OptionPath, bool]] = {}
        for option, value in given:
            elsewhere = _belongs_elsewhere(option, address, blocks)
            if not elsewhere and (found := _taken_away(option, value, address, old, new)):
                hidden.setdefault(_name_of(option, options), found)
        for name, (path, is_sure) in hidden.items():
            # Where an entry has its own value, the flat option of that name doesn't apply.
            if not any(other != name and other[-1:] == name for other in hidden):
                yield _hiding((address, path[0]), name, "here", is_sure)
        for path, leaf in (leaf for leaf in old if leaf not in new):
            for other in blocks.keys() & references(leaf):
                if not any(other in references(_arguments(block)) for block in blocks.values()):
                    cut_off.setdefault(other, (address, path[0]))
    rest = [
        leaf for a, b in blocks.items() if a not in cut_off for leaf in _arguments(b) if cut_off
    ]
    for address, place in cut_off.items():
        old = _arguments(blocks[address])
        names = [
            _name_of(option, options)
            for option, value in given
            if (_taken_away(option, value, address, old, []) or [False])[-1]
            and not any(_carries(option, value, *leaf) for leaf in rest)
        ]
        for name in dict.fromkeys(names):
            yield _hiding(place, name, f"without {address}", True)


def _hiding(place: OptionPath, option: OptionPath, where: str, is_sure: bool) -> Problem:
    message = f"hides the option {'.'.join(map(str, option))}, which has no effect {where}; "
    return Problem(("overrides", *place), f"{message}remove one of them", warning=not is_sure)


def _arguments(block: Block) -> list[_Leaf]:
    return [(path, leaf) for path, leaf in leaves(block) if path[0] not in _META]


def _taken_away(
    option: OptionPath, value: Any, address: str, old: list[_Leaf], new: list[_Leaf]
) -> tuple[OptionPath, bool] | None:
    """The argument that had the option's value and lost it, and whether that is certain."""
    gained = [leaf for leaf in new if leaf not in old]
    if any(_carries(option, value, *leaf) for leaf in gained):
        return None
    may_be_lost = any(_carries(option, value, *leaf) for leaf in old if leaf not in new)
    holders = [leaf for leaf in old if may_be_lost and _carries(option, value, *leaf)]
    # An untouched argument with the value and more of the option's name is its own.
    kept = [_likeness(option, leaf[0]) for leaf in holders if leaf in new]
    for path, leaf in holders:
        is_lost = (path, leaf) not in new and _likeness(option, path) >= max(kept, default=0)
        if not is_lost or _is_namesake(option, address, path):
            continue
        if not isinstance(value, str):
            # Many arguments are true, and share one word with some option.
            enough = min(len(_words(option)), 2) if isinstance(value, bool) else 1
            likeness = _likeness(option, path)
            is_close = isinstance(leaf, str) or likeness >= enough
            return path, is_close and likeness > max(kept, default=-1)
        is_plain = value == leaf and len(value) < _DISTINCT_LENGTH and not _likeness(option, path)
        # To give one resource's tag another value is to make an exception.
        is_exception = path[-2:] == option[-2:] and path[0] == "tags" and path in dict(new)
        return path, not (is_plain or is_exception or option[0] in _CHOICES)
    # An option that is off often writes nothing.
    return next(((p, True) for p, _ in gained if value is False and p[-1:] == option), None)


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
    """Whether the argument only has the option's text, and is not what the option is for."""
    if option == ("cluster_name",) and path[-1] in ("name", "Name"):
        return not address.startswith("aws_eks_cluster.") or path != ("name",)
    if option[0] == "node_security_group_ids":
        return address.startswith("aws_security_group.")
    # A release, its chart and its namespace have plain names, which a cluster may have too.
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
    if value == leaf or f"var.{value}," in leaf or f"{value}.id" in leaf:
        return True
    if (isinstance(option[-1], int) or option[0] == "placement") and json.dumps(value) in leaf:
        return True
    if _BASE64.fullmatch(leaf):
        leaf = base64.b64decode(leaf).decode(errors="replace")
    # Many names are derived from the cluster's.
    is_distinct = len(value) >= _DISTINCT_LENGTH and option != ("cluster_name",)
    if (is_distinct or _words(option) == _words(path)) and value.strip() in leaf:
        return True
    # A choice that AWS spells its own way: bottlerocket is BOTTLEROCKET_x86_64.
    return is_related and leaf.split("_")[0].isupper() and leaf.startswith(value.upper())


@functools.cache
def _words(path: OptionPath) -> frozenset[str]:
    names = [key for key in path if isinstance(key, str)]
    return frozenset(words_of(names[-1]) if names else ())
