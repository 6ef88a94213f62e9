"""Turns placed values into those that an app would pass. The option's type says what is text."""

import re
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from kubesynth.config.document import Placed
from kubesynth.errors import OptionPath, Problem

TRUE_WORDS = ("true", "yes", "on")
FALSE_WORDS = ("false", "no", "off")

_BOOLEANS = {
    spelling: word in TRUE_WORDS
    for word in TRUE_WORDS + FALSE_WORDS
    for spelling in (word, word.title(), word.upper())
}
_DIGITS = r"\d+(_\d+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}", re.ASCII)
_FLOAT = re.compile(rf"[-+]?({_DIGITS}(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_OTHER_BASE = re.compile(r"0(x[0-9a-fA-F]+|o[0-7]+)")
_LONGEST_NUMBER = 30
_ANYTHING = (Any, object, JsonValue)
_AMBIGUOUS = (
    "would change as a number, the way 1.30 becomes 1.3; put it in quotes to keep it as text, "
    "or write the number in its plainest form"
)


def to_python(placed: Placed, annotation: object) -> tuple[Any, list[Problem]]:
    """The value for an option of this type, and what is wrong with how it is written."""
    problems: list[Problem] = []
    return _convert(placed, annotation, (), problems), problems


def _convert(
    placed: Placed, annotation: object, path: OptionPath, problems: list[Problem]
) -> object:
    kinds = members(annotation)
    free_form = any(kind in _ANYTHING for kind in kinds)
    if isinstance(placed.value, dict) and (model := next(filter(is_model, kinds), None)):
        return _options(placed.value, model, path, problems)
    if isinstance(placed.value, dict | list):
        wanted = Mapping if isinstance(placed.value, dict) else Sequence
        inner = Any if free_form else _item_type(kinds, wanted)
        if isinstance(placed.value, dict):
            holds_options = any(map(is_model, members(inner)))
            return {
                key: _convert(entry, inner, (*path, key), problems)
                for key, entry in placed.value.items()
                if not (holds_options and entry.sets_aside)
            }
        return [_convert(v, inner, (*path, i), problems) for i, v in enumerate(placed.value)]
    if placed.value is None or (not placed.bare and (free_form or str in kinds)):
        return placed.value
    guess = _guess(placed.value)
    if free_form:
        respelled = type(guess) in (int, float) and str(guess) != placed.value
        if respelled or _OTHER_BASE.fullmatch(placed.value):
            problems.append(Problem(path, _AMBIGUOUS))
            return placed.value
        return guess
    # A word such as `no` must not reach a number's option as False, which Python counts as 0.
    is_text = str in kinds or isinstance(guess, bool)
    return placed.value if is_text and type(guess) not in kinds else guess


def _options(
    entries: dict[str, Placed], model: type[BaseModel], path: OptionPath, problems: list[Problem]
) -> dict[str, object]:
    options = {}
    for key, placed in entries.items():
        field = model.model_fields.get(key)
        annotation = field.annotation if field else str
        if field and placed.value is None and NoneType not in members(annotation):
            # A list whose entries are commented out is unset. A missing value is a slip.
            if not any(map(is_collection, members(annotation))):
                problems.append(Problem((*path, key), "has no value; give one, or remove the key"))
        else:
            options[key] = _convert(placed, annotation, (*path, key), problems)
    return options


def _guess(text: str) -> object:
    if len(text) > _LONGEST_NUMBER:
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _BOOLEANS.get(text, text)


def members(annotation: object) -> tuple[Any, ...]:
    """The plain types that an annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return members(arguments[0])
    if origin in (Union, UnionType):
        return tuple(kind for argument in arguments for kind in members(argument))
    return tuple(map(type, arguments)) if origin is Literal else (annotation,)


def is_model(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def is_collection(kind: object) -> bool:
    return is_model(kind) or get_origin(kind) is not None


def _item_type(kinds: tuple[Any, ...], container: type) -> object:
    """What the entries of a mapping or list are. Text, where the option takes no such thing."""
    for kind in kinds:
        if isinstance(origin := get_origin(kind), type) and issubclass(origin, container):
            return get_args(kind)[1 if container is Mapping else 0]
    return str
