"""Objects as plain data, and as YAML in which every parser reads a string as that string."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

Manifest = dict[str, Any]

TOKEN_IN_MANIFEST = (
    "holds a Terraform token, which only Terraform can resolve; "
    'give a fixed value, or set deliver to "terraform"'
)


# YAML 1.1, 1.2 and Go each take other bare words for numbers, booleans and operators.
_SAFE_BARE = re.compile(r"(?:[A-Za-z/]|--?[A-Za-z])[ -~]*")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_SAFE_BLOCK = re.compile(r"[!-~][ -~\n]*")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style: str | None = '"'
    if _SAFE_BARE.fullmatch(text) and text.lower() not in _KEYWORDS:
        style = None
    elif "\n" in text and _SAFE_BLOCK.fullmatch(text) and not text.endswith("\n\n"):
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump_manifests(manifests: Iterable[object]) -> str:
    text: str = yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False, width=2**30)
    return text
