"""Finds secrets in Helm values, which are written to the output as they are."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from kubesynth.core.options import Options, is_token
from kubesynth.core.suggestions import words_of
from kubesynth.errors import OptionPath, Problem

_USE_A_SECRET = "keep it in a Kubernetes Secret, or pass a sensitive Terraform variable"

_SECRET_TEXT = re.compile(
    r"(^|://)[\w.%+~\\-]*:(?!//)[^\s@]+@(?!sha\d)[\w\[]"  # A login, but not an image's digest.
    r"|PRIVATE KEY-----"
    r'|"auths"\s*:'
    r"|^Bearer (?=\S*\d|\S{16})[\w.~+/-]+=*$"
    r"""|(?i:authorization["']?\s*[:=]\s*["']?(bearer|basic|token)) [\w.~+/-]"""
)
# An Authorization header's scheme and credentials, and not a placeholder for them.
_HEADER_VALUE = re.compile(r"[\w-]+ [\w.~+/:-]+=*")
_SECRET_WORDS = re.compile(
    r"\b(pass(word|wd|phrase)?|secret|token|jwt|credentials?"
    r"|(access|api|encryption|license|private|ssh) ?key)\b"
)
# These name a secret, or say how it is used.
_ABOUT_A_SECRET = re.compile(
    r"^existing\b"
    r"|\b(name|ref|id|arn|path|file|dir|ur[il]|region|ttl|type|mode|policy|version)$"
)
_NOT_SECRET = re.compile(r"true|false|\d{0,5}", re.IGNORECASE)


class HelmValuesOptions(Options):
    """Checks every option whose name ends in `_helm_values`."""

    def secrets_in(self, field: str) -> Iterator[Problem]:
        return plain_secrets(field, getattr(self, field))


def plain_secrets(
    field: str, values: Mapping[str, Any], fix: str = _USE_A_SECRET, known: Collection[str] = ()
) -> Iterator[Problem]:
    """A warning for each, which never shows it. `known` are top-level values that hold one."""
    for path, name, text in _texts(values, (), ""):
        if _NOT_SECRET.fullmatch(text) or is_token(text):
            continue
        if path[0] in known or _holds_a_secret(name, text) or _is_named_as_a_secret(name):
            message = f"looks like a secret, and would be in the output as plain text; {fix}"
            yield Problem((field, *path), message, warning=True)


def _holds_a_secret(name: str, text: str) -> bool:
    is_header = name.lower().endswith("authorization") and _HEADER_VALUE.fullmatch(text.strip())
    return bool(is_header or _SECRET_TEXT.search(text))


def _is_named_as_a_secret(name: str) -> bool:
    words = " ".join(words_of(name))
    return bool(_SECRET_WORDS.search(words)) and not _ABOUT_A_SECRET.search(words)


def _texts(value: Any, path: OptionPath, name: str) -> Iterator[tuple[OptionPath, str, str]]:
    if isinstance(value, str):
        yield path, name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            # An environment variable in a list is a name and a value.
            called = value.get("name", key) if key == "value" else key
            yield from _texts(item, (*path, key), str(called))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _texts(item, (*path, index), "")
