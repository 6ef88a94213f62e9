"""The blocks of a synthesized stack, by address. Needs no Node.js."""

import re
from collections.abc import Mapping
from typing import Any

# Terraform's refusal shows little more than this address, so it names the way out.
GUARD = "random_id.unless_deletion_protection_is_false"


def terraform_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


def own_variable(name: str, stack: str) -> str:
    """The environment variable that gives one stack its own value."""
    return f"{name}__{re.sub(r'[^A-Za-z0-9]', '_', stack)}"


Block = dict[str, Any]

COMMENT = "//"
# Terraform gives these no name.
NAMELESS = ("import", "moved", "removed")
_NAMED_SECTIONS = ("variable", "output", "module")


def blocks_of(stack: Mapping[str, Any]) -> dict[str, Block]:
    """The stack's own mappings, so that a change to one changes the stack."""
    found: dict[str, Block] = {}
    for section, prefix in (("resource", ""), ("data", "data.")):
        for kind, named in stack.get(section, {}).items():
            found |= {f"{prefix}{kind}.{name}": block for name, block in named.items()}
    for section in _NAMED_SECTIONS:
        found |= {f"{section}.{name}": block for name, block in stack.get(section, {}).items()}
    for name, blocks in stack.get("provider", {}).items():
        for block in blocks if isinstance(blocks, list) else [blocks]:
            found[".".join(filter(None, ["provider", name, block.get("alias")]))] = block
    return found


def add_block(stack: dict[str, Any], address: str, block: Block) -> None:
    first, name, *alias = address.split(".")
    if first in NAMELESS:
        stack.setdefault(first, []).append(block)
        return
    if first == "provider":
        providers = stack.setdefault("provider", {}).setdefault(name, [])
        providers.append({**block, "alias": alias[0]} if alias else block)
        return
    *parents, name = _path_of(address)
    for key in parents:
        stack = stack.setdefault(key, {})
    stack[name] = block


def remove_block(stack: dict[str, Any], address: str) -> None:
    _remove(stack, _path_of(address))


def provider_of(address: str, block: Block) -> str | None:
    """The provider that a resource or a data source needs. None for any other block."""
    section, kind, *_ = _path_of(address)
    if section not in ("resource", "data"):
        return None
    return str(block.get("provider") or kind.partition("_")[0]).partition(".")[0]


def _path_of(address: str) -> list[str]:
    parts = address.split(".")
    is_section = parts[0] in ("data", "provider", *NAMELESS, *_NAMED_SECTIONS)
    return parts if is_section else ["resource", *parts]


def _remove(holder: dict[str, Any], path: list[str]) -> None:
    """Terraform refuses a section or a type with nothing in it."""
    if path[1:]:
        _remove(holder[path[0]], path[1:])
    if not path[1:] or not holder[path[0]]:
        del holder[path[0]]
