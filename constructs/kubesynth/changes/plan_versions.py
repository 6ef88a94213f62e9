"""A real plan as the two versions of a stack, which is what the rules read.

They read a stack as it is written. So an argument that the plan leaves alone keeps its text on
both sides, and only one that changes gets its real values.
"""

import re
from copy import copy
from typing import Any

from kubesynth.addons.spec import chart_records
from kubesynth.changes.charts import chart_name
from kubesynth.changes.documents import Stack, opened_body
from kubesynth.changes.instances import without_key
from kubesynth.changes.plan_contents import NOT_KNOWN, UNKNOWN, PlanContents, Resource, is_empty
from kubesynth.changes.trees import at, canonical, listed
from kubesynth.core.trees import ABSENT, dig, map_strings
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import is_reference, references

_GENERATED_ID = re.compile(r"[a-z]+-[0-9a-f]{8,}")


def versions_in(plan: PlanContents) -> tuple[Stack, Stack]:
    return _Versions(plan).both()


class _Versions:
    def __init__(self, plan: PlanContents) -> None:
        self.stack, self.resources, self.unfinished = plan.stack, plan.resources, plan.unfinished
        self._ids = self._find_ids()
        # A part names its resources as it does its cluster or its release.
        self._our_parts = tuple(
            f"{found.address.partition('.')[2]}_"
            for found in self.resources
            if found.entry["type"] == "aws_eks_cluster"
            or chart_name(found.before) in chart_records()
        )

    def both(self) -> tuple[Stack, Stack]:
        sides = old, new = copy(self.stack), copy(self.stack)
        for side in sides:
            side.resources = {}
            side.blocks = {a: b for a, b in side.blocks.items() if a not in self.stack.resources}
        guarded: dict[Any, str] = {}
        for found in self.resources:
            if found.address.startswith(GUARD):  # The rules know it as one block.
                guarded |= {found.entry.get("index"): ""} if found.before else {}
                continue
            for side, body in zip(sides, self._bodies(found), strict=True):
                if body is not None:
                    side.resources[found.address] = side.blocks[found.address] = body
        if guarded:
            guard = self.stack.resources.get(GUARD)
            kept = {key: dig(guard, "for_each", key) for key in guarded}
            body = guard or {"lifecycle": {"prevent_destroy": True}}
            old.resources[GUARD] = {**body, "for_each": kept}
            new.resources |= {GUARD: guard} if guard else {}
        old.users_own = new.users_own = set(filter(self._is_users, old.resources | new.resources))
        return old, new

    def _is_users(self, address: str) -> bool:
        """Of one that the output no longer has, only the name tells."""
        if (block := without_key(address)) in self.stack.resources:
            return block in self.stack.users_own
        return not f"{block.partition('.')[2]}_".startswith(self._our_parts)

    def _bodies(self, found: Resource) -> tuple[Any, Any]:
        kind, after = found.entry["type"], found.after
        before = None if found in self.unfinished or "forget" in found.actions else found.before
        if after is None:
            return before and opened_body(kind, self._real(before)), None
        # A module's resources, and those of a hand-written file, are not in the output.
        written = self.stack.resources.get(without_key(found.address))
        given = written or opened_body(kind, self._real(after))
        given = {key: given[key] for key in given if key not in ("count", "for_each")}
        if before is None:
            return None, self._filled_in(given, after)
        if canonical(before) == canonical(after):
            return given, given
        if kind != "kubernetes_manifest":
            before, after = _without_zeros(before, after)
        old, new = self._as_written(given, before, after)
        if kind == "helm_release" and NOT_KNOWN in listed(after.get("values")):
            new = {**new, "values": given.get("values")}
        return opened_body(kind, old), opened_body(kind, new)

    def _as_written(self, given: Any, old: Any, new: Any) -> tuple[Any, Any]:
        """A value before and after, in the shape of the one that the stack gives."""
        if canonical(old) == canonical(new):
            return given, given
        if new == NOT_KNOWN:
            # What isn't given is only computed. A template's next version is the template's change.
            if given is ABSENT or self._is_latest_version(given, old):
                return given, given
            return self._real(old), map_strings(given, _marked_unknown)
        if _is_block(old) and _is_block(new) and not isinstance(given, str):
            sides = self._as_written(given[0] if _is_block(given) else given, old[0], new[0])
            return ([sides[0]], [sides[1]]) if _is_block(given) else sides
        if not (isinstance(old, dict) and isinstance(new, dict)) or isinstance(given, str):
            return self._real(old), self._real(new, given)
        keys = given if isinstance(given, dict) else {}
        pairs = {
            key: self._as_written(keys.get(key, ABSENT), old.get(key), new.get(key))
            for key in keys | old | new
        }
        before, after = (
            {key: pair[side] for key, pair in pairs.items() if pair[side] not in (ABSENT, None)}
            for side in (0, 1)
        )
        return (before, after) if before or after else (given, given)

    def _real(self, value: Any, given: Any = None) -> Any:
        """Without what is unset, and with a reference in place of each resource's id."""
        if isinstance(value, dict):
            items = {key: self._real(item, at(given, key)) for key, item in value.items()}
            return {key: item for key, item in items.items() if item is not None}
        if isinstance(value, list):
            items_given = listed(given)
            return [self._real(item, dig(items_given, i)) for i, item in enumerate(value)] or None
        if value == NOT_KNOWN and isinstance(given, str):
            return _marked_unknown(given)
        return self._ids.get(value, value) if isinstance(value, str) else value

    def _filled_in(self, given: Any, new: Any) -> Any:
        """A new resource, with the value of each expression that names no other resource."""
        if isinstance(given, dict):
            block = new[0] if _is_block(new) else new
            return {key: self._filled_in(item, dig(block, key)) for key, item in given.items()}
        used = set(references(given))
        is_known = not is_empty(new) and NOT_KNOWN not in canonical(new)
        if used and is_known and used.isdisjoint(self.stack.resources):
            return self._real(new)
        return given

    def _is_latest_version(self, given: Any, old: Any) -> bool:
        return any(
            given == f"${{{found.address}.latest_version}}"
            and str(at(found.before, "latest_version")) == str(old)
            for found in self.resources
        )

    def _find_ids(self) -> dict[str, str]:
        ids = {}
        for found in self.resources:
            id, arn = (str(at(found.before, key) or "") for key in ("id", "arn"))
            if arn and not found.entry.get("deposed"):
                ids[arn] = f"${{{found.address}.arn}}"
                if _GENERATED_ID.fullmatch(id):
                    ids[id] = f"${{{found.address}.id}}"
            if own := at(found.before, "vpc_config.cluster_security_group_id"):
                ids[own] = f"${{{found.address}.vpc_config[0].cluster_security_group_id}}"
        return ids


def _without_zeros(old: Any, new: Any) -> tuple[Any, Any]:
    """A state spells an unset argument as null, or as the zero of its type."""
    if not (old or new):
        return None, None
    if _is_block(old) and _is_block(new):
        before, after = _without_zeros(old[0], new[0])
        return [before], [after]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old, new
    pairs = {key: _without_zeros(old.get(key), new.get(key)) for key in old | new}
    return {k: pair[0] for k, pair in pairs.items()}, {k: pair[1] for k, pair in pairs.items()}


def _marked_unknown(text: str) -> str:
    """The old value may be the same reference, and must differ from the new one."""
    return f"{text} {UNKNOWN}" if is_reference(text) else text


def _is_block(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)
