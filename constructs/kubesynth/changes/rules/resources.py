"""What Terraform does to any resource or module, whatever its type."""

import json
from collections.abc import Iterator
from typing import Any

from kubesynth.changes.documents import Identity, type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.instances import is_forgotten
from kubesynth.changes.losses import loss_of
from kubesynth.changes.objects import manifest_of
from kubesynth.changes.record import HARMLESS
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import stack_rule
from kubesynth.changes.trees import at, canonical
from kubesynth.core.trees import map_strings
from kubesynth.terraform.references import REFERENCE


@stack_rule("prevent-destroy")
def protected_resource(forecast: Forecast) -> Iterator[Risk]:
    """prevent_destroy fails the whole plan."""
    for address, _, new in forecast.kept():
        origin = forecast.origin[address]
        cause = at(new, "lifecycle.prevent_destroy") and forecast.replacement(address)
        if cause and not loss_of(forecast, origin, replaced=True).error:
            yield Risk(
                forecast.name,
                f"{address} must be replaced, since {cause}, and prevent_destroy forbids that",
                "Undo the change, or remove prevent_destroy.",
                subject=address,
                covers=[origin],
            )


@stack_rule("module")
def module(forecast: Forecast) -> Iterator[Risk]:
    """The output doesn't say what a module holds."""
    moves = {str(at(move, "from")): at(move, "to") for move in forecast.new.instructions("moved")}
    for address, old in forecast.old.blocks.items():
        if not address.startswith("module.") or is_forgotten(address, forecast.new):
            continue
        new = forecast.new.blocks.get(address, forecast.new.blocks.get(str(moves.get(address))))
        if new is None:
            event = "is removed, which destroys every resource that no moved block takes out of it"
        elif changed := forecast.changed(Kept(address, old, new), also=("count", "for_each")):
            event = f"changes {', '.join(changed)}, which may replace or destroy its resources"
        else:
            continue
        advice = "Read `terraform plan` before you apply."
        yield Risk(forecast.name, f"{address} {event}", advice, warning=True, subject=address)


@stack_rule("changed-address")
def changed_address(forecast: Forecast) -> Iterator[Risk]:
    """Terraform knows a resource by its address, so it takes a rename for a delete and a create.

    The two run side by side, so for a thing with a fixed name either may undo the other.
    """
    if renames := _renames(forecast):
        harmful = [
            old
            for old in renames
            if loss_of(forecast, old).error or _name_in_cluster(old, forecast.old.resources[old])
        ]
        more = f" and {len(renames) - 1} more" if len(renames) > 1 else ""
        moves = [f"    {json.dumps({'from': old, 'to': new})}," for old, new in renames.items()]
        yield Risk(
            forecast.name,
            f"the address of {(harmful or list(renames))[0]}{more} changes with no moved block, so "
            "Terraform would destroy what is there and create it again",
            "Restore the construct's id, or tell Terraform of the move in your app:",
            ['stack.add_override("moved", [', *moves, "])"],
            warning=not harmful,
            subject=(harmful or list(renames))[0],
            covers=list(renames),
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
    likeness = _name_in_cluster(address, body) or map_strings(settings, without_addresses)
    return canonical([type_of(address), likeness])


def _name_in_cluster(address: str, body: Any) -> list[Any]:
    if type_of(address) == "helm_release":
        return [at(body, "namespace"), at(body, "name")]
    manifest = manifest_of(address, body)
    return list(Identity.of(manifest)) if manifest else []
