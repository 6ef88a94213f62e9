"""One edit in words: where it is, and what becomes of the value."""

import json
import re
from typing import Any, NamedTuple

from kubesynth.changes.hiding import HIDDEN, Mask
from kubesynth.changes.trees import Edit, Item, TreePath, canonical, is_flat
from kubesynth.core.secrets import cannot_be_secret
from kubesynth.core.trees import ABSENT

_WIDEST_VALUE = 160
_CONTEXT = 40


class ShownEdit(NamedTuple):
    path: str
    description: str

    def __str__(self) -> str:
        return f"{self.path}: {self.description}"


def shown_edit(edit: Edit, mask: Mask | None) -> ShownEdit:
    label = _dotted(edit.path, mask) or "value"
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


def _dotted(path: TreePath, mask: Mask | None) -> str:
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
