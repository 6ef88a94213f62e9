"""Finds the differences that no list calls harmless, and the conditions that those lists use."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import collapse_addresses, ip_network
from typing import Any

from kubesynth.changes.trees import Item, TreePath, at, canonical, children, entries, listed
from kubesynth.core.quantities import amount_of
from kubesynth.core.versions import version_numbers

# Takes a value before and after, with None for unset, and says whether that change is harmless.
Check = Callable[[Any, Any], bool]
# By dotted paths with spaces between them, in which `*` is any text. The first that fits decides.
# A list's item is a step only if it has a name, as in `env.LOG_LEVEL`.
Quiet = Mapping[str, Check]

_BLOCK = re.compile(r"\d+(?:\.\d+){3}/\d+|(?<![\w:])[0-9a-f]*:[0-9a-f:]*:[0-9a-f]*/\d+")
_CALLER = re.compile(r"\b(?:(?:sg|pl)-[0-9a-f]+|(?:aws_\w+|data|local|module|var)\.[\w-]+)")
# What EKS, load balancers and autoscalers find resources by.
_SELECTING_TAG = re.compile(
    r"(kubernetes\.io|k8s\.io|k8s\.aws|karpenter\.sh|aws\.com)/|^(aws|eks):"
)
# What kubesynth's own provisioners ask of the AWS CLI.
_OUR_CALLS = re.compile(
    r" (autoscaling (suspend-processes --scaling-processes AZRebalance|enable-metrics-collection"
    r"|update-auto-scaling-group --default-cooldown \d+ --region)|iam create-service-linked-role"
    r"|eks (update-cluster-config|wait cluster-active) --region|ec2 describe-instances$)"
)


def unjudged(old: Any, new: Any, quiet: Quiet, path: TreePath = ()) -> Iterator[TreePath]:
    if canonical(old) == canonical(new):
        return
    dotted = ".".join(name for step in path if isinstance(name := _label(step), str)).lower()
    for patterns, check in quiet.items() if path else ():
        if any(fnmatchcase(dotted, pattern) for pattern in patterns.lower().split()):
            yield from () if check(old, new) else [path]
            return
    before, after = _parts(old), _parts(new)
    if before is None or after is None or not (before or after):
        yield path
        return
    if isinstance(old, list) != isinstance(new, list) and old and new:
        # Terraform takes a block alone or in a list of one.
        yield from unjudged(listed(old), listed(new), quiet, path)
        return
    for step in before | after:
        yield from unjudged(before.get(step), after.get(step), quiet, (*path, step))


def first_of(*lists: Quiet) -> Quiet:
    """All of them, in which an earlier one wins."""
    joined: dict[str, Check] = {}
    for quiet in lists:
        joined |= {paths: check for paths, check in quiet.items() if paths not in joined}
    return joined


def _label(step: str | Item) -> str | int:
    return step.label if isinstance(step, Item) else str(step)


def _parts(value: Any) -> dict[str | Item, Any] | None:
    """None for a value that is compared whole."""
    if not all(isinstance(item, dict) for item in listed(value)):
        return None
    parts = dict(children(value))
    if isinstance(value, list) and len(parts) < len(value):  # Two items share a name.
        return {Item(index): item for index, item in enumerate(value)}
    return parts


def always(old: Any, new: Any) -> bool:
    return True


def never(old: Any, new: Any) -> bool:
    return False


def when(condition: object) -> Check:
    return always if condition else never


def by_rule(old: Any, new: Any) -> bool:
    """A rule judges this value, as long as it is no expression."""
    return "${" not in canonical([old, new])


def becomes(*values: object) -> Check:
    return lambda old, new: canonical(new) in map(canonical, values)


def matches(pattern: str) -> Check:
    """Text of that form, or none."""
    return lambda old, new: new is None or bool(re.fullmatch(pattern, str(new)))


def is_new(old: Any, new: Any) -> bool:
    return old is None


def stays_set(old: Any, new: Any) -> bool:
    return new is not None


def gains(old: Any, new: Any) -> bool:
    """It keeps each item or entry that it had."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(new.get(key) == value for key, value in old.items())
    return all(item in listed(new) for item in listed(old))


def gains_only(is_harmless: Callable[[Any], bool]) -> Check:
    """It keeps each item of a list, and each new one is harmless."""
    return lambda old, new: (
        gains(old, new) and all(item in listed(old) or is_harmless(item) for item in listed(new))
    )


def same_items(old: Any, new: Any) -> bool:
    return gains(old, new) and gains(new, old)


def rises(old: Any, new: Any) -> bool:
    before, after = amount_of(old), amount_of(new)
    return before is not None and after is not None and after >= before


def within(least: object, most: object = "1Ei") -> Check:
    """A number or a quantity in that range, or none."""
    low, high = (amount_of(bound) or 0 for bound in (least, most))
    return lambda old, new: new is None or ((n := amount_of(new)) is not None and low <= n <= high)


def plain_tags(old: Any, new: Any) -> bool:
    before, after = dict(entries(old)), dict(entries(new))
    changed = (key for key in before | after if before.get(key) != after.get(key))
    return not any(map(_SELECTING_TAG.search, changed)) and not isinstance(new, str)


def compatible_version(old: Any, new: Any) -> bool:
    """Another patch release, or a later minor one. Before 1.0, a minor may break anything."""
    before, after = (_version(side) for side in (old, new))
    if not (before and after):
        return False
    return before[:2] == after[:2] or (0 < before[0] == after[0] and before < after)


def later_patch(old: Any, new: Any) -> bool:
    before, after = (_version(side) for side in (old, new))
    return bool(before) and before[:2] == after[:2] and before <= after


def _version(text: Any) -> tuple[int, ...]:
    return version_numbers(text) if re.fullmatch(r"v?\d+\.\d+[\w.+-]*", str(text)) else ()


def same_image(old: Any, new: Any) -> bool:
    """The same program, from any registry, in a compatible version."""
    (name, _, was), (other, _, tag) = (
        str(image).partition("@")[0].rpartition("/")[2].partition(":") for image in (old, new)
    )
    return name == other and (was == tag or compatible_version(was, tag))


def our_commands(old: Any, new: Any) -> bool:
    """kubesynth's own provisioners only pause, or give the AWS CLI its arguments as a list."""

    def is_ours(provisioner: Any) -> bool:
        program = listed(at(provisioner, "local-exec.interpreter"))
        line = " ".join(map(str, [*program, at(provisioner, "local-exec.command")]))
        return bool(_OUR_CALLS.search(line) if program else re.fullmatch(r"sleep \d+", line))

    return all(map(is_ours, listed(new)))


def more_exceptions(old: Any, new: Any) -> bool:
    """Of the hosts that are reached without the proxy."""
    before, after = (
        re.findall(r"[^\s,'\"\[\]]+", str(at(side, "value") or side or "")) for side in (old, new)
    )
    return gains(before, after) and ("*" in before or "*" not in after)


def same_source(old: Any, new: Any) -> bool:
    """It comes from the same resource, or from an instance of that."""
    before, after = (set(_CALLER.findall(str(side))) for side in (old, new))
    return bool(before) and before == after


def address_blocks(value: Any) -> list[str]:
    """Also those inside an expression."""
    return _BLOCK.findall(canonical(value))


def admits(new: Any, old: Any) -> bool:
    """Whether the new CIDR blocks hold all of the old ones."""
    missing = [block for block in listed(old) if block not in listed(new)]
    with suppress(ValueError, TypeError):  # An expression.
        for block in map(ip_network, missing):
            given: list[Any] = [ip_network(text, strict=False) for text in listed(new)]
            alike = collapse_addresses(net for net in given if net.version == block.version)
            if not any(net.supernet_of(block) for net in alike):
                return False
        return True
    return False


def admits_all_of(new: Any, old: Any) -> bool:
    """The same for whole rules, which also name groups and look up blocks, such as a VPC's."""
    before, after = (set(_CALLER.findall(canonical(side))) for side in (old, new))
    return before <= after and admits(address_blocks(new), address_blocks(old))


def same_callers(old: Any, new: Any) -> bool:
    return admits_all_of(old, new) and admits_all_of(new, old)
