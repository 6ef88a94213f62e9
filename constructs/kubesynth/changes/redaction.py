"""Hides values in two versions of an output file, for a difference that is shown line by line."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from kubesynth.changes.documents import BOOKKEEPING, Identity, parse_output, raw_blocks, read_values
from kubesynth.changes.hiding import HIDDEN, Mask
from kubesynth.changes.trees import canonical
from kubesynth.core.secrets import is_secret
from kubesynth.errors import InputError
from kubesynth.output.files import OutputFile


def redact(path: str, old: str, new: str) -> tuple[str, str] | None:
    """Both texts as they may be shown, with "" for a missing one. None if they may not be."""
    if path in BOOKKEEPING:
        return None if is_secret([old, new]) else (old, new)
    try:
        sides = [parse_output({path: OutputFile(text)} if text else {}) for text in (old, new)]
    except InputError:
        return None
    if any(side.other_files for side in sides):  # An asset may hold anything.
        return None
    before, after = set[str](), set[str]()
    _masked(path, old, new, before, after, HIDDEN)
    texts = (
        _masked(path, new, old, after, before, "(hidden, new)"),
        _masked(path, old, new, before, after, "(hidden, old)"),
    )
    # Writing them out again drops comments and layout, which may be all that differed.
    return None if texts[0] == texts[1] else texts[::-1]


def _masked(
    path: str, text: str, other: str, hidden: set[str], same: set[str], changed: str
) -> str:
    """Adds what it hides to `hidden`. What is not in `same` shows as `changed`."""

    def hide(*place_and_value: Any) -> str:
        hidden.add(found := canonical(place_and_value))
        return HIDDEN if found in same else changed

    documents = read_values(text, path)
    others = {name: at[key] for name, at, key in _blocks(path, read_values(other, path))}
    is_stack = path.endswith(".json")
    for name, holder, key in _blocks(path, documents):
        mask = Mask.of(name if is_stack else "", holder[key], others.get(name))
        holder[key] = mask.apply(holder[key], (), partial(hide, name))
    if is_stack:
        return "".join(json.dumps(stack, indent=2, ensure_ascii=False) for stack in documents)
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=10**6)


def _blocks(path: str, documents: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    for index, document in enumerate(documents):
        if path.endswith(".json"):
            yield from raw_blocks(document)
            yield from [("//", document, "//")] if "//" in document else []
        else:
            yield str(Identity.of(document)), documents, index


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A script keeps its lines, so that a change to one shows as that."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
