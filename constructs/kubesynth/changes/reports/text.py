"""The report for a terminal, and the list of changes that the comment shares with it."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from kubesynth.changes.findings import WAIVERS_FILE, Findings
from kubesynth.changes.hiding import HIDDEN
from kubesynth.changes.listing import Change, ShownEdit
from kubesynth.changes.risk import Risk, folded, some_of
from kubesynth.core.terminal import print_styled

_SIGNS = {"add": "+", "remove": "-", "change": "~", "replace": "-/+"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "-/+": "red"}
_ANY_TAGS = re.compile(r".*?[tT]ags(?=[.\[])")
# What only carries a change from one block to another.
_PLUMBING = ("data.", "local.", "output.", "random_id.", "var.")
_OFTEN = 3


def print_report(findings: Findings) -> None:
    for line in change_lines(findings.changes) or ["No changes."]:
        print_styled(line, _COLOURS.get(line.split()[0]))
    for risk, reason in findings.waived:
        _print_risks("waived", None, [risk], [f"Reason: {reason}"])
    for alike in folded(findings.risks):
        risk = alike[0]
        steps = [f"  {step}" for step in risk.steps]
        _print_risks(
            risk.severity, "yellow" if risk.warning else "red", alike, [risk.advice, *steps]
        )
    if findings.waiting:
        print(f"\n{findings.waiting}", flush=True)
    if findings.may_waive:
        print(f"\nTo accept a risk, put its id and your reason in {WAIVERS_FILE}.", flush=True)


def _print_risks(label: str, colour: str | None, alike: list[Risk], details: list[str]) -> None:
    print_styled(f"\n{label}", colour, bold=True, end="")
    places = some_of([risk.place for risk in alike], 6)
    lines = [f": {places}: {alike[0].problem}.", *details, *(f"id: {risk.id}" for risk in alike)]
    print(*map(_one_line, lines), sep="\n  ", flush=True)


def change_lines(changes: Sequence[Change]) -> list[str]:
    """One option often reaches dozens of resources or stacks. It comes first, and only once."""
    lifted = _lifted_edits(changes)
    lines = []
    places: dict[tuple[str, ...], list[Change]] = {}
    for name, group in groupby(_without(lifted, changes), heading):
        members = list(group)
        if members[0].subject:
            places.setdefault((members[0].scope, *member_lines(members)), []).append(members[0])
        else:
            lines.append(f"{_SIGNS[members[0].action]} {name}")
    last: list[str] = []
    for text, holders in lifted.items():
        is_order = text.startswith(("depends_on", "lifecycle"))
        (last if is_order else lines).extend(map(_one_line, [f"~ {text}", _where(holders)]))
    for (scope, *body), alike in places.items():
        names = some_of([change.place for change in alike], 6)
        lines.append(_one_line(f"{scope.title()}s {names}" if alike[1:] else heading(alike[0])))
        lines += [f"  {line}" for line in body]
    return lines + last


def _said(edit: ShownEdit) -> str:
    return f"{edit.option or _ANY_TAGS.sub('tags', edit.path, count=1)}: {edit.description}"


def _lifted_edits(changes: Sequence[Change]) -> dict[str, list[Change]]:
    """The options' edits and then the repeated ones, each with the changes that have it."""
    holders: dict[str, dict[tuple[str, str], Change]] = {}
    of_options = set()
    for change in sorted(changes, key=_is_plumbing):
        # Nothing says that two hidden values are the same.
        for edit in (edit for edit in change.edits if edit.description != f"changed {HIDDEN}"):
            holders.setdefault(_said(edit), {})[change.subject, change.place] = change
            of_options |= {_said(edit)} if edit.option else set()
    lifted = [text for text in holders if text in of_options or len(holders[text]) >= _OFTEN]
    lifted.sort(key=lambda text: (text not in of_options, -len(holders[text])))
    return {text: list(holders[text].values()) for text in lifted}


def _without(lifted: Container[str], changes: Sequence[Change]) -> Iterator[Change]:
    for change in changes:
        edits = [edit for edit in change.edits if _said(edit) not in lifted]
        if edits or change.note or not change.edits:
            yield replace(change, edits=edits)


def _where(holders: list[Change]) -> str:
    places = some_of([change.place for change in holders], 6)
    named = (c for c in holders if c.subject != "terraform" and not _is_plumbing(c))
    subjects = [change.subject for change in named]
    return f"    in {places}: {some_of(subjects, 2)}" if subjects else f"    in {places}"


def _is_plumbing(change: Change) -> bool:
    return change.subject.startswith(_PLUMBING)


def heading(change: Change) -> str:
    return "Other files" if change.scope == "files" else f"{change.scope.title()} {change.place}"


def member_lines(changes: Sequence[Change]) -> Iterator[str]:
    """Resources come before what only carries their values."""
    for _, group in groupby(sorted(changes, key=_is_plumbing), _is_plumbing):
        yield from _sharing_edits(group)


def _sharing_edits(changes: Iterable[Change]) -> Iterator[str]:
    """Edits come before what follows from them, and changes with the same edits share them."""
    titles: dict[tuple[str, ...], list[str]] = {}
    for change in changes:
        title = " ".join(filter(None, [_SIGNS[change.action], change.subject, change.note]))
        titles.setdefault(tuple(map(str, change.edits)), []).append(_one_line(title))
    plain = titles.pop((), [])
    for shared, group in titles.items():
        yield from group
        if len(group) > 1:
            yield f"    in each of these {len(group)}:"
        yield from (f"    {line}" for line in shared)
    yield from plain


def _one_line(text: str) -> str:
    """A name with a line break in it must not pass for a line of the report."""
    return text.replace("\n", "\\n")
