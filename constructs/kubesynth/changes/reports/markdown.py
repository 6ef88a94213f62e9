"""The report as a comment on a pull request: the verdict, the gist, the risks, and the details."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from kubesynth.changes.findings import WAIVERS_FILE, Findings
from kubesynth.changes.listing import Change
from kubesynth.changes.reports.text import change_lines, heading
from kubesynth.changes.risk import Risk, folded, some_of
from kubesynth.errors import printable

# GitHub takes 65,536 characters. Bytes are never fewer, and the rest is room for what must be
# said of a cut, and for a workflow's own marker.
_MOST_BYTES = 64_000
_MOST_STEPS = 40
_MOST_IDS = 100
_LEAD_LINES = 16
_WIDEST_LEAD = 200
_LONGEST_LINE = 1000
_DONE = {"add": "added", "change": "changed", "replace": "replaced", "remove": "removed"}
_TOKEN = re.compile(r"`(?P<quoted>[^`]+)`(?P<end>[.,;:]?)(?!\S)|\S+")
_PUNCTUATED = re.compile(r"(\(?)(.+?)(\)?[.,;:]?)")
_PLAIN = re.compile(r"[^\W\d_]+(['-][^\W\d_]+)*|\d{1,4}(\.\d+)*")
_LONGEST_TEXT = 1500


class _Page:
    """Takes blocks while they fit. The first come first, so the least urgent are cut."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.room = _MOST_BYTES
        self.is_cut = False

    def add(self, block: str) -> None:
        self.blocks.append(block)
        self.room -= _size(block)

    def add_section(self, title: str, blocks: Sequence[str]) -> None:
        if blocks:
            self.add(f"#### {title}")
        for shown, block in enumerate(blocks):
            if self.is_cut or _size(block) > self.room:
                self.add(f"{len(blocks) - shown} more left out.")
                self.is_cut = True
                return
            self.add(block)


def markdown_report(findings: Findings) -> str:
    page = _Page()
    page.add(_verdict(findings))
    lines = [line[:_WIDEST_LEAD] for line in change_lines(findings.changes)]
    if more := lines[_LEAD_LINES:]:
        lines[_LEAD_LINES:] = [f"... and {len(more)} more below"]
    if lines:
        page.add(_code_block(lines, "diff"))
    page.add_section("Errors", list(map(_risks, folded(findings.errors))))
    page.add_section("Warnings", list(map(_risks, folded(findings.warnings))))
    if findings.waiting:
        page.add(findings.waiting)
    of_config = [f"- Warning: {_prose(text)}" for text in findings.config_warnings]
    page.add_section("Warnings about the config", of_config)
    page.add_section("Waived", [_waived(risk, reason) for risk, reason in findings.waived])
    stale = [f"- {_code(id)} matches no risk. Remove it." for id in findings.stale_waivers]
    page.add_section("Stale waivers", stale)
    page.add_section("Notes", [f"- Note: {_prose(note)}." for note in findings.notes])
    if more:
        _add_changes(page, findings.changes)
    if page.is_cut:
        page.add(f"This is cut to fit a comment. `kubesynth {findings.command}` prints it all.")
    return "\n\n".join(page.blocks)


def _verdict(findings: Findings) -> str:
    counts = {
        "error": len(folded(findings.errors)),
        "warning": len(folded(findings.warnings)),
        "config warning": len(findings.config_warnings),
        "waived risk": len(findings.waived),
        "stale waiver": len(findings.stale_waivers),
    }
    found = [f"{count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count]
    title = ", ".join(found) or ("no risks found" if findings.changes else "no changes")
    if findings.is_first and not found:
        title = "a new project, with nothing to compare"
    lines = [f"### kubesynth {findings.command}: {title}"]
    if findings.errors:
        how = f" To accept one, put its id and your reason in `{WAIVERS_FILE}`."
        lines += ["", "> [!CAUTION]", f"> **{findings.failure}.**{how * findings.may_waive}"]
    elif findings.warnings or findings.config_warnings:
        lines += ["", "> [!WARNING]", "> Read the warnings before you apply."]
    return "\n".join(lines)


def _risks(alike: list[Risk]) -> str:
    risk = alike[0]
    parts = [
        f"- **{_code(some_of([other.place for other in alike], 6))}**: {_prose(risk.problem)}.",
        f"Advice: {_prose(risk.advice)}",
    ]
    if risk.steps:
        more = len(risk.steps) - _MOST_STEPS
        # Half a command could do harm, so a long one goes whole.
        steps = [
            step if len(step) < 4 * _LONGEST_LINE else "# A long command is left out."
            for step in risk.steps[:_MOST_STEPS]
        ]
        parts.append(_code_block([*steps, *[f"# {more} more left out."] * (more > 0)], "sh"))
    ids = ", ".join(_code(other.id) for other in alike[:_MOST_IDS])
    parts.append(f"Id{'s' * (len(alike) > 1)}: {ids}{' and more' * (len(alike) > _MOST_IDS)}")
    return "\n\n".join(parts).replace("\n", "\n  ").replace("\n  \n", "\n\n")


def _waived(risk: Risk, reason: str) -> str:
    problem = f"- **{_code(risk.place)}** ({risk.severity}): {_prose(risk.problem)}."
    return f"{problem}\n\n  Reason: {_prose(reason)}"


def _add_changes(page: _Page, changes: Sequence[Change]) -> None:
    places = [(name, list(group)) for name, group in groupby(changes, heading)]
    # Each place gets an equal share of the room, so that a large one hides no other.
    bare = sum(_size(_details(name, group, 0)) for name, group in places)
    share = max(page.room - bare - 100, 0) // max(len(places), 1)
    whole = [_details(name, group, None) for name, group in places]
    fits = sum(map(_size, whole)) + 100 <= page.room
    page.add_section("Changes", whole if fits else [_details(*place, share) for place in places])
    page.is_cut |= bool(places) and not fits


def _details(name: str, changes: list[Change], room: int | None) -> str:
    """Folded, with as many lines as fit in `room` bytes."""
    if not changes[0].subject:
        kind, _, place = name.partition(" ")
        return f"{kind} {_code(place)} is {_DONE[changes[0].action]}."
    actions = Counter[str](change.action for change in changes)
    tally = ", ".join(f"{actions[action]} {_DONE[action]}" for action in _DONE if actions[action])
    lines = [line[:_LONGEST_LINE] for line in change_lines(changes)]
    shown = len(lines) if room is None else _count_that_fit(lines, room)
    lines[shown:] = [f"... {len(lines) - shown} more lines"] * (shown < len(lines))
    title = html.escape(" ".join(printable(name[:200]).split()))
    summary = f"<summary><code>{title}</code>: {tally}</summary>"
    return f"<details>\n{summary}\n\n{_code_block(lines, 'diff')}\n\n</details>"


def _count_that_fit(lines: list[str], room: int) -> int:
    for count, line in enumerate(lines):
        if (room := room - _size(printable(line))) < 0:
            return count
    return len(lines)


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _prose(text: str) -> str:
    """One line, with all but plain words and numbers as code. It must not start a line.

    A backslash doesn't stop GitHub from linking `@name`, `#12` or an address. Only code does.
    """
    return " ".join(_word(token) for token in _TOKEN.finditer(_clipped(text)))


def _code(text: str) -> str:
    text = _clipped(text)
    fence = _fence(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _code_block(lines: Sequence[str], language: str) -> str:
    text = printable("\n".join(lines))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _word(token: re.Match[str]) -> str:
    if token["quoted"]:
        return _code(token["quoted"]) + token["end"]
    parts = _PUNCTUATED.fullmatch(token[0])
    assert parts, "its middle part matches any word"
    return token[0] if _PLAIN.fullmatch(parts[2]) else parts[1] + _code(parts[2]) + parts[3]


def _clipped(text: str) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}..."


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
