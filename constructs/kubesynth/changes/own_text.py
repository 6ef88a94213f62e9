"""Recognises the text that kubesynth wrote: its own words, and the values of its typed options."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from types import CodeType

from kubesynth.core.options import Options, accepted_options
from kubesynth.terraform.references import REFERENCE, split

# These are typed, but take any text.
_FREE_FORM = re.compile(r"env|user_data|\w*annotations|patches|parameters|mount_options|not_secret")
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')


def is_own(text: str) -> bool:
    """Whether it is made only of strings in kubesynth's code, options' values and references."""
    words = _literals(len(sys.modules))
    typed, pattern = _typed(len(accepted_options))
    parts = split(text)
    return all(map(_is_own_expression, parts[1::2])) and all(
        part in words
        or part in typed
        or all(piece in words or len(piece) < 2 for piece in pattern.split(part))
        for part in parts[::2]
    )


def typed_texts() -> frozenset[str]:
    return _typed(len(accepted_options))[0]


def _is_own_expression(code: str) -> bool:
    is_code = code == "null" or (REFERENCE.search(code) and not re.search(r"<<|/\*|#", code))
    return bool(is_code) and all("${" not in t and is_own(t) for t in _QUOTED.findall(code))


@lru_cache(maxsize=1)
def _typed(count: int) -> tuple[frozenset[str], re.Pattern[str]]:
    texts = frozenset(filter(None, _texts(accepted_options[:count])))
    choice = "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
    return texts, re.compile(rf"(?<![^\W_])(?:{choice})(?![^\W_])")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Options):
        for name, field in type(value).model_fields.items():
            if not _FREE_FORM.fullmatch(name) and not re.search(r"\bAny\b", str(field.annotation)):
                yield from _texts(getattr(value, name))
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str | int):
        yield str(value)


@lru_cache(maxsize=1)
def _literals(_modules: int) -> frozenset[str]:
    """Of the modules that are loaded, as all are that wrote the new output."""
    names = [name for name in list(sys.modules) if name.startswith("kubesynth.")]
    return frozenset().union(*map(_literals_of, names))


@cache
def _literals_of(module: str) -> frozenset[str]:
    found = set()
    pending: list[object] = [sys.modules[module].__loader__.get_code(module)]  # type: ignore[union-attr]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.add(item)
        elif isinstance(item, CodeType | tuple | frozenset):
            pending += item.co_consts if isinstance(item, CodeType) else item
    return frozenset(found)
