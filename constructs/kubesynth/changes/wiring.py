"""Changes to how a stack's blocks name, await and check each other, and which are harmless."""

import re
from collections.abc import Iterator
from typing import Any

from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.harmless import Check, Quiet, always, gains
from kubesynth.changes.rules.ordering import prerequisites
from kubesynth.changes.trees import Item, TreePath, at, listed
from kubesynth.core.trees import dig
from kubesynth.terraform.references import references

_KEYS = ("aws_kms_key.", "data.aws_kms_key.")


def quiet_wiring(forecast: Forecast, resource: Kept) -> Quiet:
    kind = type_of(resource.address)
    quiet: dict[str, Check] = {"depends_on": lambda *_: _keeps_its_order(forecast, resource)}
    if kind.startswith("kubernetes_storage_class"):  # It may come before its driver, or outlive it.
        quiet["depends_on"] = always
    elif kind == "aws_eks_node_group":
        quiet["lifecycle.precondition"] = lambda *_: _checks_only_offerings(resource.new)
    elif kind == "aws_cloudwatch_log_group":
        quiet["kms_key_id"] = lambda old, new: _is_known_key(forecast, new)
    elif kind == "aws_dynamodb_table":
        quiet["server_side_encryption"] = lambda old, new: _is_known_key(
            forecast, at(new, "kms_key_arn")
        )
    return quiet


def _keeps_its_order(forecast: Forecast, resource: Kept) -> bool:
    """It still waits for each block that stays, if only through another."""
    named = (str(name).strip("${}") for name in listed(at(resource.old, "depends_on")))
    staying = {forecast.destination.get(name, name) for name in named} & forecast.new.blocks.keys()
    return staying <= prerequisites(forecast.new, resource.address)


def _checks_only_offerings(group: Any) -> bool:
    """Those are kubesynth's own conditions, which follow the group's types and zones."""
    checks = listed(at(group, "lifecycle.precondition"))
    return all("_lacking_types" in str(at(check, "condition")) for check in checks)


def _is_known_key(forecast: Forecast, key: Any) -> bool:
    """None, or one that the stack makes or looks up, so that a wrong one stops the plan."""
    keys = {a: body for a, body in forecast.new.blocks.items() if a.startswith(_KEYS)}
    # A forecast spells a data source out, in place of its name.
    is_named = "data.aws_kms_key" in str(key) or not keys.keys().isdisjoint(references(key))
    return key is None or is_named or any(key == at(body, "key_id") for body in keys.values())


def gives_another_value(forecast: Forecast, output: Kept) -> bool:
    """Unless it only grows, or follows its resources. Readers outside the project are unseen."""
    old, new = (at(side, "value") for side in (output.old, output.new))
    if old is None or gains(_items(old), _items(new)) or _follows(forecast, old, new):
        return False
    sources = set(references(old))
    counts = [[at(s.blocks.get(a), "count") for a in sources] for s in (forecast.old, forecast.new)]
    is_recounted = sources == set(references(new)) and counts[0] != counts[1]
    return not is_recounted and forecast.difference("value", old, new) is not None


def lost_outputs(forecast: Forecast) -> Iterator[str]:
    """Those that go while their resources stay. cdktf's own have no reader left."""
    for address, body in forecast.old.blocks.items():
        is_lost = address.startswith("output.") and address not in forecast.new.blocks
        is_own = not address.startswith("output.cross-stack-output-")
        if is_lost and is_own and not _follows(forecast, at(body, "value"), None):
            yield address


def _items(value: Any) -> Any:
    """kubesynth writes an output's list as an expression."""
    found = re.fullmatch(r"\$\{tolist\(\[(.*)\]\)\}", str(value))
    return found[1].split(", ") if found else value


def is_wiring(forecast: Forecast, path: TreePath, old: Any, new: Any) -> bool:
    """It takes up what an option creates, or lets go of what is destroyed, which has its risk."""
    return _follows(forecast, _at_path(old, path), _at_path(new, path))


def _follows(forecast: Forecast, was: Any, now: Any) -> bool:
    before, after = set(references(was)), set(references(now))
    names = [at(forecast.old.resources[address], "metadata.name") for address in forecast.deleted]
    if (now is None and was and was in names) or (before - after).intersection(forecast.deleted):
        return True
    return any(map(forecast.is_ours, (after - before).intersection(forecast.created)))


def _at_path(value: Any, path: TreePath) -> Any:
    for step in path:
        items = listed(value)
        if not isinstance(step, Item):
            value = dig(items[0] if len(items) == 1 else None, step)
        elif isinstance(step.label, int):
            value = dig(items, step.label)
        else:
            value = [item for item in items if step.label in (at(item, "name"), at(item, "key"))]
    return value
