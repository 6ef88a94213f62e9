"""The report for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from kubesynth.changes.findings import WAIVERS_FILE, Findings
from kubesynth.changes.listing import Change
from kubesynth.changes.risk import Risk
from kubesynth.core.terminal import print_styled

_SIGNS = {"add": "+", "remove": "-", "change": "~", "replace": "-/+"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "-/+": "red"}


def print_report(findings: Findings) -> None:
    for line in change_lines(findings.changes) or ["No changes."]:
        print_styled(line, _COLOURS.get(line.split()[0]))
    for risk, reason in findings.waived:
        _print_risk("waived", None, risk, [f"Reason: {reason}"])
    for risk in findings.risks:
        steps = [f"  {step}" for step in risk.steps]
        _print_risk(risk.severity, "yellow" if risk.warning else "red", risk, [risk.advice, *steps])
    if findings.errors:
        print(f"\nTo accept a risk, put its id and your reason in {WAIVERS_FILE}.", flush=True)


def _print_risk(label: str, colour: str | None, risk: Risk, details: list[str]) -> None:
    print_styled(f"\n{label}", colour, bold=True, end="")
    lines = [f": {risk.place}: {risk.problem}.", *details, f"id: {risk.id}"]
    print(*map(_one_line, lines), sep="\n  ", flush=True)


def change_lines(changes: Sequence[Change]) -> list[str]:
    lines = []
    for name, group in groupby(changes, heading):
        members = list(group)
        if members[0].subject:
            lines += [name, *(f"  {line}" for line in _member_lines(members))]
        else:
            lines.append(f"{_SIGNS[members[0].action]} {name}")
    return lines


def heading(change: Change) -> str:
    return "Other files" if change.scope == "files" else f"{change.scope.title()} {change.place}"


def _member_lines(changes: list[Change]) -> Iterator[str]:
    """Changes with the same edits share one list of them, as a new tag reaches dozens."""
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
