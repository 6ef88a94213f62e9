"""What Terraform does to any resource or module, such as one that is in use or exists."""

import re
from collections.abc import Iterator
from typing import Any

from kubesynth.addons.spec import HARMLESS
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import Stack, name_in_cluster, type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.instances import is_forgotten
from kubesynth.changes.losses import loss_of
from kubesynth.changes.risk import Risk, as_extra_resources, keeping
from kubesynth.changes.rules.delivery import import_command
from kubesynth.changes.trees import at, canonical
from kubesynth.core.trees import map_strings
from kubesynth.terraform.references import REFERENCE

_RELEASE_IT = "Undo the change, or leave it running outside this stack:"


def protected_resource(forecast: Forecast) -> Iterator[Risk]:
    """prevent_destroy fails the whole plan."""
    for address, _, new in forecast.kept():
        origin = forecast.origin[address]
        cause = at(new, "lifecycle.prevent_destroy") and forecast.replacement(address)
        if cause and not loss_of(forecast, origin, replaced=True).error:
            yield Risk(
                f"{address} must be replaced, since {cause}, and prevent_destroy forbids that",
                "Undo the change, or remove prevent_destroy.",
                subject=address,
                covers=[origin],
            )


def module(forecast: Forecast) -> Iterator[Risk]:
    """The output doesn't say what a module holds."""
    moves = forecast.new.moves()
    for address, old in forecast.old.blocks.items():
        if not address.startswith("module.") or is_forgotten(address, forecast.new):
            continue
        new = forecast.new.blocks.get(address, forecast.new.blocks.get(moves.get(address, "")))
        if new is None:
            event = "is removed, which destroys every resource that no moved block takes out of it"
        elif changed := forecast.changed(Kept(address, old, new), also=("count", "for_each")):
            event = f"changes {', '.join(changed)}, which may replace or destroy its resources"
        else:
            continue
        advice = "Read `terraform plan` before you apply."
        yield Risk(f"{address} {event}", advice, warning=new is not None, subject=address)


def changed_address(forecast: Forecast) -> Iterator[Risk]:
    """Terraform knows a resource by its address, so it takes a rename for a delete and a create.

    The two run side by side, so for a thing with a fixed name either may undo the other.
    """
    if renames := _renames(forecast):
        harmful = [
            old
            for old in renames
            if loss_of(forecast, old).error or name_in_cluster(old, forecast.old.resources[old])
        ]
        more = f" and {len(renames) - 1} more" if len(renames) > 1 else ""
        moves = [{"from": old, "to": new} for old, new in renames.items()]
        yield Risk(
            f"the address of {(harmful or list(renames))[0]}{more} changes with no moved block, so "
            "Terraform would destroy what is there and create it again",
            "Restore the old name, or add this to the stack's options. A stack of your own takes "
            'the same blocks through `add_override("moved", [...])`:',
            as_extra_resources("moved", moves),
            warning=not harmful,
            subject=(harmful or list(renames))[0],
            covers=list(renames),
            explains=[(address, "") for address in renames.values()],
        )


def _renames(forecast: Forecast) -> dict[str, str]:
    """Pairs each deleted resource with a created one that differs only in its address."""
    created: dict[str, list[str]] = {}
    for address in forecast.created:
        created.setdefault(_likeness(address, forecast.new.resources[address]), []).append(address)
    renames = {}
    for address in forecast.deleted:
        candidates = created.get(_likeness(address, forecast.old.resources[address]))
        if candidates and loss_of(forecast, address) is not HARMLESS:
            renames[address] = candidates.pop(0)
    return renames


def _likeness(address: str, body: Any) -> str:
    def without_addresses(text: str) -> str:
        return REFERENCE.sub("", text) if "${" in text else text

    settings = {key: body[key] for key in body.keys() - {"depends_on", "lifecycle", "tags"}}
    likeness = name_in_cluster(address, body) or map_strings(settings, without_addresses)
    return canonical([type_of(address), likeness])


def destroyed_but_looked_up(forecast: Forecast) -> Iterator[Risk]:
    """The look-up succeeds in the plan, and the apply then destroys what it found."""
    for address in forecast.deleted:
        name = at(forecast.old.resources[address], "name")
        if _looks_up(forecast.new, address, name) and not _has(forecast.new, address, name):
            yield Risk(
                f"{address} is destroyed, though the stack now looks it up as one that exists",
                _RELEASE_IT,
                keeping(address),
                subject=address,
                covers=[address],
            )


def created_but_exists(forecast: Forecast) -> Iterator[Risk]:
    for address in sorted(set(forecast.created) - forecast.new.imported()):
        name = at(forecast.new.resources[address], "name")
        if _looks_up(forecast.old, address, name) and not _has(forecast.old, address, name):
            yield Risk(
                f"{address} is created, though the stack has so far looked it up as one that "
                "exists. The provider can't create it twice",
                "Undo the change, or take it out of the state that manages it now, and import it "
                "here.",
                subject=address,
            )


def deleted_but_used(comparison: Comparison) -> Iterator[Risk]:
    for name in comparison.forecasts:
        objects = comparison.objects_in(name)
        staying = {found.identity for found in objects if found.new}
        users = comparison.users_in(name, new=True)
        for found in objects:
            if found.address and found.identity not in staying and found.identity in users:
                yield Risk(
                    f"Terraform destroys {found.identity}, which {users[found.identity]} still "
                    "uses",
                    _RELEASE_IT,
                    keeping(found.address),
                    place=name,
                    subject=found.subject,
                    covers=[found.address],
                )


def created_but_used(comparison: Comparison) -> Iterator[Risk]:
    """What the deployed objects use must exist, and Terraform can't create it twice."""
    for name, forecast in comparison.forecasts.items():
        objects = comparison.objects_in(name)
        managed = {found.identity for found in objects if found.old}
        users = comparison.users_in(name, new=False)
        for found in objects:
            is_new = found.identity not in managed and found.address not in forecast.new.imported()
            if found.address and is_new and found.identity in users:
                yield Risk(
                    f"Terraform creates {found.identity}, which {users[found.identity]} already "
                    "uses, and can't create it twice",
                    "After you synthesize, import it in the stack's folder:",
                    [import_command(found)],
                    place=name,
                    subject=found.subject,
                )


def _looks_up(stack: Stack, address: str, name: Any) -> bool:
    """By a data source of its type or, for a role, by its ARN."""
    if not isinstance(name, str):
        return False
    source = f"data.{type_of(address)}."
    if any(a.startswith(source) and at(b, "name") == name for a, b in stack.blocks.items()):
        return True
    arn = rf':role/([^"]*/)?{re.escape(name)}\\?"'
    return type_of(address) == "aws_iam_role" and bool(re.search(arn, canonical(stack.blocks)))


def _has(stack: Stack, address: str, name: Any) -> bool:
    return any(at(body, "name") == name for body in stack.of_type(type_of(address)).values())
