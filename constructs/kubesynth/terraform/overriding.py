"""Lays `overrides` and `extra_resources` over a synthesized stack. Needs no Node.js."""

import copy
import difflib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kubesynth.catalog.providers import PROVIDERS
from kubesynth.core.trees import map_strings
from kubesynth.core.versions import allowed_versions
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.blocks import Block, add_block, blocks_of, provider_of, remove_block
from kubesynth.terraform.hidden_options import hidden_options
from kubesynth.terraform.options import StackOptions
from kubesynth.terraform.references import refers_to, split

# These take no settings, or take them from the environment. Terraform finds the last ones by name.
_NEED_NO_BLOCK = (
    *("env0", "random", "terraform"),
    *("archive", "cloudinit", "external", "http", "local", "null", "time", "tls"),
)
_REQUIREMENT = ("source", "version")


def apply_overrides(stack: dict[str, Any], options: StackOptions) -> Iterator[Problem]:
    """Change the stack's JSON in place, and give what is wrong."""
    yield from _add_extras(stack, options.extra_resources)
    blocks = blocks_of(stack)
    originals: dict[str, Block] = {}
    for address, arguments in options.overrides.items():
        place = ("overrides", address)
        if address.startswith("provider.") and arguments and _pin(stack, address, arguments):
            arguments = {key: value for key, value in arguments.items() if key != "version"}
            if not arguments:
                continue
        if address not in blocks:
            yield Problem(place, _unknown_address(address, blocks))
        elif arguments is not None:
            originals[address] = copy.deepcopy(blocks[address])
            yield from _merge(blocks[address], arguments, place)
    for address in blocks.keys() & {*options.extra_resources, *originals}:
        _encode_policies(blocks[address])
    gone = [a for a, arguments in options.overrides.items() if arguments is None and a in blocks]
    yield from hidden_options(options, originals, gone, blocks)
    yield from _remove(stack, gone)


def _encode_policies(block: Block) -> None:
    """A provider takes an IAM policy only as text. Its expressions stay as they are written."""
    code: list[str] = []

    def set_aside(text: str) -> str:
        parts = split(text)
        for index in range(1, len(parts), 2):
            code.append(f"${{{parts[index]}}}")
            parts[index] = f"KUBESYNTH_CODE_{len(code) - 1}_"
        return "".join(parts)

    for name, value in block.items():
        if name.endswith("policy") and isinstance(value, dict) and "Statement" in value:
            text = json.dumps(map_strings(value, set_aside, keys=True), ensure_ascii=False)
            block[name] = re.sub(r"KUBESYNTH_CODE_(\d+)_", lambda found: code[int(found[1])], text)


def _pin(stack: dict[str, Any], address: str, arguments: Mapping[str, Any]) -> bool:
    """Terraform has deprecated `version` in a provider's block, so it narrows the requirement."""
    required = stack["terraform"]["required_providers"].get(address.split(".")[1])
    if required is None or arguments.get("version") is None:
        return False
    pin = str(arguments["version"])
    both = ", ".join(filter(None, [required.get("version"), pin]))
    required["version"] = pin if allowed_versions(both) == allowed_versions(pin) else both
    return True


def _merge(block: Block, arguments: Mapping[str, Any], place: OptionPath) -> Iterator[Problem]:
    for name, value in arguments.items():
        if value is None:
            block.pop(name, None)
        elif not isinstance(value, Mapping):
            block[name] = copy.deepcopy(value)
        elif isinstance(own := block.get(name), list) and len(own) > 1:
            message = f"is a list of {len(own)} in the stack; give a list, which replaces it"
            yield Problem((*place, name), message)
        elif own not in (None, []) or not _only_removes(value):
            # Terraform's JSON may write a single nested block as a list of one.
            target = own[0] if isinstance(own, list) and own else own
            if not isinstance(target, dict):
                target = block[name] = {}
            yield from _merge(target, value, (*place, name))


def _only_removes(value: object) -> bool:
    """An empty mapping doesn't: it asks for an empty block."""
    if isinstance(value, Mapping):
        return bool(value) and all(map(_only_removes, value.values()))
    return value is None


def _unknown_address(address: str, blocks: Mapping[str, Block]) -> str:
    kind = address.rpartition(".")[0]
    same_type = [other for other in blocks if other.rpartition(".")[0] == kind]
    nearest = difflib.get_close_matches(address, same_type or list(blocks), n=1, cutoff=0)
    guess = f"did you mean {nearest[0]}? To" if nearest else "to"
    return f"the stack has no {address}; {guess} add a resource, use extra_resources"


def _add_extras(stack: dict[str, Any], extras: Mapping[str, Block]) -> Iterator[Problem]:
    taken = blocks_of(stack)
    required = stack.setdefault("terraform", {}).setdefault("required_providers", {})
    # Providers first, since the others need them.
    for address in sorted(extras, key=lambda address: not address.startswith("provider.")):
        block, place = copy.deepcopy(extras[address]), ("extra_resources", address)
        if address in taken:
            yield Problem(place, "is in the stack already; rename it, or move it to overrides")
            continue
        if address.startswith("provider."):
            name = address.split(".")[1]
            given = {key: block.pop(key) for key in _REQUIREMENT if key in block}
            required[name] = {**_requirement(name), **required.get(name, {}), **given}
            if "source" not in required[name]:
                yield Problem(place, f"needs the provider's source; add `source: <owner>/{name}`")
        elif (needed := provider_of(address, block)) and needed not in required:
            if needed not in _NEED_NO_BLOCK:
                source = "" if needed in PROVIDERS else "its `source`, its `version` and "
                yield Problem(
                    place,
                    f"needs the provider {needed!r}, which this stack lacks; "
                    f"add `provider.{needed}` to extra_resources, with {source}its settings",
                )
            elif needed != "terraform":
                required[needed] = _requirement(needed)
        add_block(stack, address, block)


def _requirement(provider: str) -> dict[str, str]:
    if provider in PROVIDERS:
        return dict(zip(_REQUIREMENT, PROVIDERS[provider], strict=True))
    return {"source": f"hashicorp/{provider}"} if provider in _NEED_NO_BLOCK else {}


def _remove(stack: dict[str, Any], addresses: list[str]) -> Iterator[Problem]:
    blocks = blocks_of(stack)
    removed = {address: _depends_on(blocks[address]) for address in addresses}
    for address in addresses:
        if address.startswith("provider."):
            yield Problem(("overrides", address), "a provider can't be removed; give its settings")
            return
        remove_block(stack, address)
    blocks = blocks_of(stack)
    for block in blocks.values():
        if any(_target(entry) in removed for entry in _depends_on(block)):
            block["depends_on"] = list(_bridged(_depends_on(block), removed, set()))
    blocks |= {f"local.{name}": value for name, value in stack.get("locals", {}).items()}
    for address in addresses:
        users = [other for other, block in blocks.items() if refers_to(block, address)]
        message = "is null, which removes it, so an apply destroys it; to keep it, delete this line"
        if users:
            message = f"is null, which removes it, but {users[0]} refers to it; to keep it, "
            message += "delete this line"
        yield Problem(("overrides", address), message, warning=not users)


def _bridged(entries: list[Any], removed: Mapping[str, list[Any]], seen: set[str]) -> Iterator[Any]:
    """The entries, with what a removed resource waited for in its place."""
    for entry in entries:
        if (target := _target(entry)) not in seen:
            seen.add(target)
            yield from _bridged(removed[target], removed, seen) if target in removed else [entry]


def _depends_on(block: Block) -> list[Any]:
    entries = block.get("depends_on")
    return entries if isinstance(entries, list) else []


def _target(entry: object) -> str:
    return str(entry).strip("${}")
