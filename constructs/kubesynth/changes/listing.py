"""What changes: each block, object and file, with its edits as they may be shown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.edit_text import ShownEdit, shown_edit
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.hiding import HIDDEN, Mask, parts_of
from kubesynth.changes.own_text import is_own
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import edits
from kubesynth.core.secrets import cannot_be_secret

Scope = Literal["stack", "cluster", "files"]
Action = Literal["add", "remove", "change", "replace"]


@dataclass(frozen=True)
class Change:
    scope: Scope
    place: str
    action: Action
    # An address, an object or a file. Empty for a stack that comes or goes whole.
    subject: str = ""
    note: str = ""
    edits: Sequence[ShownEdit] = ()


def list_changes(comparison: Comparison, show_values: bool = False) -> list[Change]:
    """A secret file's values stay hidden even with `show_values`."""
    changes = [Change("stack", name, "add") for name in comparison.added_stacks]
    changes += [Change("stack", name, "remove") for name in comparison.removed_stacks]
    for forecast in comparison.forecasts.values():
        changes += _stack_changes(forecast, show_values)
    for name in comparison.clusters:
        changes += _cluster_changes(comparison, name, show_values)
    return [*changes, *_file_changes(comparison)]


def without_hidden_values(risks: list[Risk], comparison: Comparison) -> list[Risk]:
    """A rule may quote any value, so its words go through the same masks as the changes."""
    said: dict[str, str] = defaultdict(str)
    for risk in risks:
        said[risk.place] += "\n".join([risk.problem, risk.advice, *risk.steps, risk.subject, ""])
    hidden = {place: _hidden_in(text, place, comparison) for place, text in said.items()}

    def cleaned(text: str, place: str) -> str:
        for secret in hidden[place]:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
        return text

    return [
        replace(
            risk,
            problem=cleaned(risk.problem, risk.place),
            advice=cleaned(risk.advice, risk.place),
            steps=[cleaned(step, risk.place) for step in risk.steps],
            subject=cleaned(risk.subject, risk.place),
        )
        if hidden[risk.place]
        else risk
        for risk in risks
    ]


def _hidden_in(text: str, place: str, comparison: Comparison) -> list[str]:
    """The values in the text that its stack or cluster shows nowhere, the longest first."""
    blocks: list[tuple[str, Any]] = []
    for side in (comparison.old, comparison.new):
        blocks += side.stacks[place].blocks.items() if place in side.stacks else []
        blocks += [("", found.manifest) for found in side.clusters.get(place, {}).values()]
    names = [*(a for a, _ in blocks), *(str(o.identity) for o in comparison.objects_in(place))]
    public, hidden = " ".join([place, *names]), set()
    for address, body in blocks:
        for path, value in parts_of(body):
            if not (isinstance(value, str) and value in text) or value in public:
                continue
            if is_own(value) or cannot_be_secret(value):
                continue
            if Mask.of(address, body).apply(value, path) == value:
                public += f" {value}"
            hidden.add(value)
    return sorted((value for value in hidden if value not in public), key=len, reverse=True)


def _stack_changes(forecast: Forecast, show_values: bool) -> Iterator[Change]:
    name, old, new = forecast.name, forecast.old, forecast.new
    for address, body in new.blocks.items():
        is_resource = address in new.resources
        origin = forecast.origin.get(address) if is_resource else address
        if origin not in old.blocks:
            yield Change("stack", name, "add", address)
            continue
        found = _edits(address, old.blocks[origin], body, False, show_values)
        note = "" if origin == address else f"(moved from {origin})"
        if cause := is_resource and forecast.replacement(address):
            note = f"{note} is replaced: {cause}".lstrip()
            yield Change("stack", name, "replace", address, note, found)
        elif found or note:
            yield Change("stack", name, "change", address, note, found)
    for address in old.blocks:
        if forecast.destination.get(address, address) is None:
            note = "(leaves this configuration, and is not destroyed)"
            yield Change("stack", name, "change", address, note)
        elif address in forecast.deleted or not (address in old.resources or address in new.blocks):
            yield Change("stack", name, "remove", address)


def _cluster_changes(comparison: Comparison, name: str, show_values: bool) -> Iterator[Change]:
    old, new = (side.clusters.get(name, {}) for side in (comparison.old, comparison.new))
    for identity in new | old:
        if identity not in old or identity not in new:
            yield Change("cluster", name, "add" if identity in new else "remove", str(identity))
            continue
        before, after = old[identity], new[identity]
        is_secret = before.in_secret_file or after.in_secret_file
        if found := _edits("", before.manifest, after.manifest, is_secret, show_values):
            yield Change("cluster", name, "change", str(identity), edits=found)


def _file_changes(comparison: Comparison) -> Iterator[Change]:
    old, new = comparison.old.other_files, comparison.new.other_files
    for path in sorted(old | new):
        if old.get(path) != new.get(path):
            action: Action = "add" if path not in old else "change" if path in new else "remove"
            yield Change("files", "", action, path)


def _edits(address: str, old: Any, new: Any, is_secret: bool, show_values: bool) -> list[ShownEdit]:
    found = list(edits(old, new))
    hides = found and (is_secret or not show_values)
    mask = Mask.of(address, old, new, whole=is_secret) if hides else None
    return [shown_edit(edit, mask) for edit in found]
