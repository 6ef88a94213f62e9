"""What changes: each block, object and file, with its edits as they may be shown."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.hiding import HIDDEN, Mask, is_own, parts_of
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import Edit, Item, TreePath, canonical, edits, is_flat
from kubesynth.core.secrets.harmless import cannot_be_secret
from kubesynth.core.trees import ABSENT

Scope = Literal["stack", "cluster", "files"]
Action = Literal["add", "remove", "change", "replace"]
_WIDEST_VALUE = 160
_CONTEXT = 40
_GROUP = r"aws_(eks_node_group|launch_template)\.eks(_(?P<group>[\w-]+))?"
# The options that reach many places, or one of another name. By address and path.
_OPTIONS = {
    r"(aws_eks_cluster|aws_eks_node_group)\S+ version": "kubernetes_version",
    r"data\.aws_eks_addon_version\S+ kubernetes_version": "kubernetes_version",
    r"\S+ \S*?[tT]ags(?!\.Name$|.*(kubernetes|k8s)\.io/)(?P<key>[.\[].+)": "tags{key}",
    r"aws_ec2_tag\S+ for_each(?P<key>[.\[].+)": "tags{key}",
    r"terraform backend\.\w+\.(?P<key>bucket|region|dynamodb_table|organization)": "backend.{key}",
    r"data\.terraform_remote_state\S+ config\.bucket": "backend.bucket",
    r"provider\.aws (?P<key>region|profile)": "{key}",
    r"aws_iam_role\S+ permissions_boundary": "permissions_boundary",
    r"aws_eks_cluster\S+ name": "cluster_name",
    r"aws_eks_cluster\S+ vpc_config\.(?P<key>public_access_cidrs|endpoint_public_access)": "{key}",
    r"aws_eks_cluster\S+ enabled_cluster_log_types": "cluster_log_types",
    r"aws_cloudwatch_log_group\S+ retention_in_days": "cluster_log_retention_days",
    r"aws_vpc\S+ cidr_block": "cidr",
    rf"{_GROUP} (?P<key>instance_types|capacity_type)": "{group}{key}",
    rf"{_GROUP} scaling_config\.(?P<key>min|max)_size": "{group}{key}_capacity",
    rf"{_GROUP} block_device_mappings\S+volume_size": "{group}node_disk_size",
    r"helm_release\.(?P<key>agent|calico|csi_driver) version": "{key}_chart_version",
}


class ShownEdit(NamedTuple):
    path: str
    description: str
    # The option that writes there, where that is known.
    option: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.description}"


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
    added = [*comparison.added_stacks, *comparison.renamed]
    removed = [*comparison.removed_stacks, *comparison.renamed.values()]
    changes = [Change("stack", name, "add") for name in added]
    changes += [Change("stack", name, "remove") for name in removed]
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
    public, hidden = " ".join([place, comparison.renamed.get(place, ""), *names]), set()
    seen: dict[str, Any] = {}
    for address, body in blocks:
        if seen.get(address) == body:  # The old side has it too.
            continue
        seen[address] = body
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
        if address not in new.users_own:
            found = [edit._replace(option=_option(address, edit.path)) for edit in found]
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


def _option(address: str, path: str) -> str:
    for pattern, option in _OPTIONS.items():
        if found := re.fullmatch(pattern, f"{address} {path}"):
            names = found.groupdict()
            group = names.get("group")
            return option.format(
                key=names.get("key"), group=f"node_groups.{group}." if group else ""
            )
    return ""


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
    return [_shown_edit(edit, mask) for edit in found]


def _shown_edit(edit: Edit, mask: Mask | None) -> ShownEdit:
    label = dotted(edit.path, mask) or "value"
    sides = [side for side in (edit.old, edit.new) if side is not ABSENT]
    shown = [mask.apply(side, edit.path) for side in sides] if mask else sides
    if len(shown) == 1:
        verb = "added" if edit.old is ABSENT else "removed"
        return ShownEdit(label, f"{verb} {_cut(_text(shown[0]))}")
    are_lists = all(isinstance(side, list) and is_flat(side) for side in sides)
    if are_lists and (change := _list_change(sides, shown)):
        return ShownEdit(label, change)
    # A number that takes a secret's place, or gives way to one, is as likely a secret.
    is_hidden = HIDDEN in shown and all(s == HIDDEN or cannot_be_secret(s) for s in shown)
    if is_hidden or canonical(shown[0]) == canonical(shown[1]):
        return ShownEdit(label, f"changed {HIDDEN}")
    return ShownEdit(label, _value_change(*shown))


def _list_change(sides: list[Any], shown: list[Any]) -> str:
    gone, come = (
        [_cut(_text(text)) for item, text in zip(own, texts, strict=True) if item not in other]
        for own, texts, other in zip(sides, shown, sides[::-1], strict=True)
    )
    if {*gone, *come} == {HIDDEN} and gone and come:
        return f"changed {HIDDEN}"
    parts = [(verb, items) for verb, items in (("removed", gone), ("added", come)) if items]
    return "; ".join(f"{verb} {', '.join(items)}" for verb, items in parts)


def _value_change(old: Any, new: Any) -> str:
    texts = [_text(old), _text(new)]
    if max(map(len, texts)) > _WIDEST_VALUE:  # Start near the first difference.
        differing = (i for i, pair in enumerate(zip(*texts, strict=False)) if pair[0] != pair[1])
        start = max(next(differing, 0) - _CONTEXT, 0)
        texts = [_cut("..." * bool(start) + text[start:]) for text in texts]
    return " -> ".join(texts)


def _text(value: Any) -> str:
    return json.dumps(value, default=str).replace(f'"{HIDDEN}"', HIDDEN)


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST_VALUE else f"{text[:_WIDEST_VALUE]}..."


def dotted(path: TreePath, mask: Mask | None) -> str:
    text = ""
    for depth, step in enumerate(path, 1):
        name = str(step.label if isinstance(step, Item) else step)
        if mask and step != Item("order") and not mask.shows_step(path[:depth]):
            text += f"[{HIDDEN}]"
        elif not re.fullmatch(r"[\w-]+", name, re.ASCII):
            text += f"[{json.dumps(name)}]"
        else:
            text += f"[{name}]" if isinstance(step, Item) else f".{name}"
    return text.removeprefix(".")
