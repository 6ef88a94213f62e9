"""Keeps users' text as text, in a language where every string is a template."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from cdktf import Fn

from kubesynth.core.tokens import STRING_TOKEN, is_list_token, is_token
from kubesynth.core.trees import map_strings

T = TypeVar("T")

# cdktf puts a function's argument between quotes as it is.
_QUOTE = r"\u0022"
# Terraform drops a leading byte order mark, and stops reading escapes after a lone carriage return.
_MISREAD = re.compile(r"[\r\ufeff]")
_SPECIAL = re.compile(r"[$%\r\ufeff]")
_OUTSIDE_ASCII = re.compile(r"[^ -~]")


def literal(value: T) -> T:
    """Escape every string and key, so that Terraform gives them back. Tokens still resolve."""
    return cast(T, map_strings(value, _literal_string, keys=True))


def yaml_document(value: object) -> str:
    """One line of YAML that evaluates to the value, with its keys, nulls and tokens.

    It is also JSON, unless it holds a character beyond U+FFFF: Helm refuses JSON's escape for it.
    """
    return _literal_string(_flow(value))


def _literal_string(text: str) -> str:
    parts = STRING_TOKEN.split(text)
    if len(parts) == 1 and not _MISREAD.search(text):
        return text.replace("${", "$${").replace("%{", "%%{")
    # `$${` won't do beside an expression: cdktf takes it for the start of one, and a `$` just
    # before an expression escapes it. So each such character becomes an expression itself.
    parts[::2] = [_SPECIAL.sub(_as_expression, part) for part in parts[::2]]
    return "".join(parts)


def _as_expression(characters: re.Match[str]) -> str:
    return f"${{{json.dumps(characters[0])}}}"


def _flow(value: Any) -> str:
    if isinstance(value, Mapping) and not any(str(key).startswith("&{TfToken[") for key in value):
        entries = sorted((str(key), item) for key, item in value.items())
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in entries) + "}"
    if isinstance(value, list | tuple) and not is_list_token(value):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and not STRING_TOKEN.fullmatch(value):
        return _quoted(value)
    return Fn.jsonencode(value) if is_token(value) else json.dumps(value)


def _quoted(text: str) -> str:
    parts = STRING_TOKEN.split(text)
    # Escapes also hide the text from Terraform's Unicode normalisation.
    parts[::2] = [
        _OUTSIDE_ASCII.sub(_unicode_escape, json.dumps(part, ensure_ascii=False)[1:-1])
        for part in parts[::2]
    ]
    parts[1::2] = [
        Fn.trimsuffix(Fn.trimprefix(Fn.jsonencode(token), _QUOTE), _QUOTE) for token in parts[1::2]
    ]
    return f'"{"".join(parts)}"'


def _unicode_escape(character: re.Match[str]) -> str:
    code = ord(character[0])
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
