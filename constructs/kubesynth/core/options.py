"""The base of all options: declared once, frozen, and checked with every mistake reported."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    ValidationError,
)
from pydantic_core import core_schema

from kubesynth.core.option_errors import explain, without_secrets
from kubesynth.core.tokens import is_token
from kubesynth.errors import InputError, Problem

__all__ = ["Options", "any_spelling", "check_options", "is_token", "problems_of", "rule"]

T = TypeVar("T")
OptionsT = TypeVar("OptionsT", bound="Options")
RuleT = TypeVar("RuleT", bound=Callable[[Any], Iterator[Problem]])

if TYPE_CHECKING:
    _Model = BaseModel
else:

    class _Checked(type(BaseModel)):
        def __call__(cls, /, **raw):
            """Building options by hand fails with our errors, not pydantic's."""
            options, problems = check_options(cls, raw)
            if options is None:
                raise InputError(p.under(cls.__name__) for p in problems if not p.warning)
            return options

    class _Model(BaseModel, metaclass=_Checked):
        model_config = ConfigDict(defer_build=True)


class Options(_Model):
    # defer_build: a run pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


# These are typed, but take any text.
_FREE_FORM = re.compile(r"env|user_data|\w*annotations|patches|parameters|mount_options|not_secret")
_noted: ContextVar[frozenset[str] | None] = ContextVar("noted", default=None)


class _BadOptionRead(Exception):
    """A rule has read an option that is wrong itself, so it can say nothing."""


def rule(method: RuleT) -> RuleT:
    """Mark a method as a check across options. It is skipped only if one that it reads is bad."""
    method.__dict__["is_rule"] = True
    return method


def problems_of(
    subject: T, checks: Iterable[Callable[[T], Iterable[Problem]]]
) -> Iterator[Problem]:
    """Run every check. One that reads a bad option ends there, and the others go on."""
    for check in checks:
        with contextlib.suppress(_BadOptionRead):
            yield from check(subject)


def any_spelling() -> GetPydanticSchema:
    """Forgive case and `-` for `_` in a Literal, so that `on-demand` means `ON_DEMAND`."""

    def fold(text: str) -> str:
        return text.strip().casefold().replace("_", "-")

    def schema(choices: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        spellings = {fold(choice): choice for choice in get_args(choices)}
        return core_schema.no_info_before_validator_function(
            lambda v: spellings.get(fold(v), v) if isinstance(v, str) else v, handler(choices)
        )

    return GetPydanticSchema(schema)


def check_options(model: type[OptionsT], raw: object) -> tuple[OptionsT | None, list[Problem]]:
    """The options, or None if there is an error, with every error and warning. Prints nothing."""
    try:
        options = model.model_validate(raw)
    except ValidationError as error:
        problems = explain(error, model, raw)
        usable = _without_bad_fields(model, raw, error)
        return None, [without_secrets(p, raw) for p in [*problems, *_broken_rules(usable)]]
    note_typed_texts(_texts(options))
    problems = [without_secrets(problem, raw) for problem in _broken_rules(options)]
    return (options if all(problem.warning for problem in problems) else None), problems


@contextlib.contextmanager
def noting_typed_texts() -> Iterator[None]:
    """For a synth and its report, which prints a text only if it knows who wrote it."""
    token = _noted.set(frozenset())
    try:
        yield
    finally:
        _noted.reset(token)


def note_typed_texts(texts: Iterable[str]) -> None:
    if (noted := _noted.get()) is not None:
        _noted.set(noted.union(filter(None, texts)))


def typed_texts() -> frozenset[str]:
    """The values of the typed options that were accepted within `noting_typed_texts`."""
    return _noted.get() or frozenset()


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Options):
        for name in _typed_fields(type(value)):
            yield from _texts(getattr(value, name))
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str | int):
        yield str(value)


@functools.cache
def _typed_fields(model: type[Options]) -> list[str]:
    return [
        name
        for name, field in model.model_fields.items()
        if not _FREE_FORM.fullmatch(name) and not re.search(r"\bAny\b", str(field.annotation))
    ]


def _without_bad_fields(
    model: type[Options], raw: object, error: ValidationError
) -> Options | None:
    """The good fields alone. Reading any other raises _BadOptionRead."""
    if not isinstance(raw, Mapping):
        return None
    bad_keys = {item["loc"][0] for item in error.errors() if item["loc"]}
    bad_fields = []
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        keys = alias.choices if isinstance(alias, AliasChoices) else [alias]
        if any(key in bad_keys for key in [name, *keys] if isinstance(key, str)):
            bad_fields.append(name)
    lenient = _with_unchecked(model, tuple(bad_fields))
    try:
        usable = lenient.model_validate({k: v for k, v in raw.items() if k not in bad_keys})
    except ValidationError:
        return None
    for name in bad_fields:
        del usable.__dict__[name]
    return usable


@functools.cache
def _with_unchecked(model: type[Options], fields: tuple[str, ...]) -> type[Options]:
    def __getattr__(self: Options, name: str) -> Any:
        if name in fields:
            raise _BadOptionRead(name)
        return model.__getattr__(self, name)  # type: ignore[attr-defined]

    body = {
        "__module__": model.__module__,
        "__annotations__": dict.fromkeys(fields, Any),
        "__getattr__": __getattr__,
    }
    return type(model.__name__, (model,), body | dict.fromkeys(fields))


@functools.cache
def _rules_of(model: type[Options]) -> list[Callable[[Options], Iterable[Problem]]]:
    members = {k: v for base in reversed(model.__mro__) for k, v in vars(base).items()}
    return [m for m in members.values() if callable(m) and getattr(m, "is_rule", False)]


def _broken_rules(value: object) -> Iterator[Problem]:
    children: Mapping[Any, object] = {}
    if isinstance(value, Options):
        children = value.__dict__
        yield from problems_of(value, _rules_of(type(value)))
    elif isinstance(value, Mapping):
        children = value
    elif isinstance(value, list | tuple):
        children = dict(enumerate(value))
    for key, child in children.items():
        for problem in _broken_rules(child):
            yield problem.under(key)
