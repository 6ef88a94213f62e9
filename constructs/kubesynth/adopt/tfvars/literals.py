"""What HCL's strings, heredocs, numbers and operators mean to Terraform."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal, DecimalException
from typing import Any

Scalar = str | Decimal | bool | None

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$(\$\{)|%(%\{)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_TEMPLATE = re.compile(r"(?<!\$)\$\{|(?<!%)%\{")
_LARGEST_EXPONENT = 100
_OPERATORS: dict[str, tuple[type, Callable[[Any, Any], Scalar]]] = {
    "+": (Decimal, operator.add),
    "-": (Decimal, operator.sub),
    "*": (Decimal, operator.mul),
    "/": (Decimal, operator.truediv),
    "%": (Decimal, operator.mod),
    "<": (Decimal, operator.lt),
    "<=": (Decimal, operator.le),
    ">": (Decimal, operator.gt),
    ">=": (Decimal, operator.ge),
    "&&": (bool, operator.and_),
    "||": (bool, operator.or_),
    "==": (object, lambda a, b: type(a) is type(b) and a == b),
    "!=": (object, lambda a, b: type(a) is not type(b) or a != b),
}


class NotFixed(Exception):
    """A value that only Terraform can work out."""


def unescaped(source: str) -> str:
    """Raises ValueError for an escape that Terraform refuses."""

    def meaning(match: re.Match[str]) -> str:
        if (escape := match[1]) is None:
            return match[2] or match[3]
        if escape in _ESCAPED:
            return _ESCAPED[escape]
        character = chr(min(int(escape[1:], 16), 2**21))
        return character.encode().decode()  # Half of a surrogate pair fails here.

    return _ESCAPE.sub(meaning, source)


def heredoc(source: str) -> str:
    opening, *lines, _ = source.split("\n")
    if opening.startswith("<<-"):
        indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
        lines = [line[indent:] if line.strip() else line for line in lines]
    text = "".join(f"{line}\n" for line in lines)
    if _TEMPLATE.search(text):
        raise NotFixed
    return text.replace("$${", "${").replace("%%{", "%{")


def number(source: str) -> Decimal:
    try:
        return Decimal(source)
    except DecimalException:
        raise NotFixed from None


def operate(left: Scalar, symbol: str, right: Scalar) -> Scalar:
    kind, function = _OPERATORS[symbol]
    if not (isinstance(left, kind) and isinstance(right, kind)):
        raise NotFixed
    try:
        return function(left, right)
    except DecimalException:
        raise NotFixed from None


def as_text(value: Scalar) -> str:
    """As Terraform's `tostring`, for which 1.50 is "1.5"."""
    if isinstance(value, Decimal):
        if abs(value.adjusted()) > _LARGEST_EXPONENT:
            raise NotFixed
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if value is None:
        raise NotFixed
    return str(value).lower() if isinstance(value, bool) else value
