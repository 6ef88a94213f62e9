"""The instances that `count` and `for_each` give a resource, and the moves between addresses."""

import json
import re
from typing import Any

from kubesynth.changes.documents import Stack
from kubesynth.changes.trees import at

_KEY = re.compile(r"\[[^\]]*\]$")
_OF_A_LIST = re.compile(r"\$\{element\(\[([\w., -]+)\], count\.index\)\}")
_OF_A_RESOURCE = re.compile(r"\$\{element\(([\w.-]+?)(?:\.\*|\[\*\])(\.\w+), count\.index\)\}")
_AT_MOST_ONE = re.compile(r"\$\{([^?]*\? [01] : \(?)+[01]\)*\}")
_AT_LEAST_ONE = re.compile(r"\$\{length\((distinct\()?\[[^\[\]]+\]\)+\}")


def without_key(address: Any) -> str:
    return _KEY.sub("", str(address))


def destination(address: str, new: Stack) -> str | None:
    """A resource's address after all `moved` blocks; None if it leaves our sight unharmed."""
    moves = {without_key(source): without_key(to) for source, to in new.moves().items()}
    while address in moves and address not in new.resources:
        address = moves.pop(address)
    return None if is_forgotten(address, new) or address.startswith("module.") else address


def is_forgotten(address: str, new: Stack) -> bool:
    return any(
        without_key(at(block, "from")) == address and at(block, "lifecycle.destroy") is False
        for block in new.instructions("removed")
    )


def loses_instances(address: str, old: Any, new: Stack) -> bool | None:
    """Whether an instance of the old resource has no place left. None if an expression decides."""
    keys = {"[0]"} if _AT_MOST_ONE.fullmatch(str(at(old, "count"))) else _keys(old)
    if keys is None:
        return None
    answers = {_is_missing(moved_to(address + key, new), new) for key in keys}
    return True if True in answers else None if None in answers else False


def shared_instances(old: Any, new: Any, before: Any, after: Any) -> tuple[Any, Any]:
    """An argument's values in the instances that both versions have, where that can be read."""
    values = _by_index(before), _by_index(after)
    if at(old, "count") is None or at(new, "count") is None:
        return values[0][0], values[1][0]
    if len(values[0]) > 1:
        return values[0], values[1][: len(values[0])]
    return before, after


def _by_index(value: Any) -> list[Any]:
    if isinstance(value, str) and (items := _OF_A_LIST.fullmatch(value)):
        return [f"${{{item.strip()}}}" for item in items[1].split(",")]
    if isinstance(value, str) and (splat := _OF_A_RESOURCE.fullmatch(value)):
        return [f"${{{splat[1]}{splat[2]}}}"]
    return [value]


def moved_to(instance: str, new: Stack) -> str:
    moves = new.moves()
    while True:
        resource = without_key(instance)
        if instance in moves:
            instance = moves.pop(instance)
        elif resource in moves and resource not in new.resources:
            instance = moves.pop(resource) + instance.removeprefix(resource)
        else:
            return instance


def _is_missing(instance: str, new: Stack) -> bool | None:
    resource = without_key(instance)
    if resource not in new.resources:  # A real plan has each instance under its own address.
        return instance not in new.resources and destination(resource, new) is not None
    body, key = new.resources[resource], instance.removeprefix(resource)
    keys = _keys(body)
    # Terraform takes a lone resource and index 0 as one.
    wanted = {"", "[0]"} if key in ("", "[0]") else {key}
    if keys is not None:
        return not wanted & keys
    return False if "" in wanted and _AT_LEAST_ONE.fullmatch(str(at(body, "count"))) else None


def _keys(body: Any) -> set[str] | None:
    """What follows the address of each instance. None if an expression decides."""
    count, each = at(body, "count"), at(body, "for_each")
    if each is not None:
        names = each if isinstance(each, dict) else None
        return None if names is None else {f"[{json.dumps(n, ensure_ascii=False)}]" for n in names}
    if isinstance(count, int):
        return {f"[{index}]" for index in range(count)}
    return {""} if count is None else None
