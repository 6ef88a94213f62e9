"""Refuses an assignment to a child that would never reach the output."""

import functools
from typing import Any, NoReturn, TypeVar, cast

from kubesynth.core.component import caller_location
from kubesynth.core.suggestions import respelling
from kubesynth.errors import InputError, Problem

BindingT = TypeVar("BindingT")


class MisspeltAttribute(InputError, AttributeError):
    pass


def strict(binding: BindingT, way_out: str = "add_override") -> BindingT:
    """A subclass whose instances, once constructed, refuse an attribute that they lack.

    `way_out` names the method that can set anything.
    """
    return cast(BindingT, _strict(binding, way_out)) if isinstance(binding, type) else binding


@functools.cache
def _strict(kind: Any, way_out: str) -> Any:
    def __init__(self: Any, *arguments: object, **keywords: object) -> None:
        kind.__init__(self, *arguments, **keywords)
        self._is_constructed = True

    def __setattr__(self: Any, name: str, value: object) -> None:
        is_known = name.startswith("_") or hasattr(kind, name) or name in vars(self)
        if self._is_constructed and not is_known:
            _refuse(kind, name, way_out)
        kind.__setattr__(self, name, value)

    def __getattribute__(self: Any, name: str) -> object:
        value = kind.__getattribute__(self, name)
        if not type(value).__name__.endswith("OutputReference") or name in vars(self):
            return value
        # jsii constructs a nested block, so this is a second handle on its object in Node.js.
        block: Any = object.__new__(strict(type(value), "the resource's add_override"))
        block.__jsii_ref__, block._is_constructed = value.__jsii_ref__, True
        return block

    members = {method.__name__: method for method in (__init__, __setattr__, __getattribute__)}
    return type(kind.__name__, (kind,), {**members, "_is_constructed": False})


def _refuse(kind: type, name: str, way_out: str) -> NoReturn:
    settable = [
        key
        for base in kind.__mro__
        for key, member in vars(base).items()
        if isinstance(member, property) and member.fset and not key.startswith("_")
    ]
    message = f"there is no such attribute, so the output would ignore it; use {way_out}"
    if meant := respelling(name, settable):
        message = f"there is no such attribute; did you mean {meant!r}?"
    raise MisspeltAttribute([Problem((kind.__name__, name), message, caller_location())])
