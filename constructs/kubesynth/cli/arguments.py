"""What several commands have in common."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kubesynth._runtime import progress
from kubesynth.core.terminal import guarded_streams

_DURATION = re.compile(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s?)?")

Source = Annotated[
    Path | None,
    typer.Argument(
        help="A .py app or a config file. By default app.py, else kubesynth.yaml.",
        show_default=False,
    ),
]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder that holds cdktf.out and cdk8s.out.")
]
SkipSynth = Annotated[
    bool,
    typer.Option("--skip-synth", help="Take the output on disk as it is, and start no Node.js."),
]


class TableFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


TableFormatOption = Annotated[
    TableFormat, typer.Option("--format", "-o", case_sensitive=False, help="How to print it.")
]


def seconds_in(duration: str, option: str, *, may_be_zero: bool = False) -> float:
    match = _DURATION.fullmatch(duration) if duration else None
    hours, minutes, seconds = map(float, match.groups("0")) if match else (0, 0, 0)
    if (total := hours * 3600 + minutes * 60 + seconds) or (match and may_be_zero):
        return total
    what = "a time" if may_be_zero else "a time above zero"
    raise typer.BadParameter(
        f"{duration!r} is not {what}; write it as in 90s or 5m", param_hint=option
    )


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show a spinner on a terminal, and nothing when piped."""
    # Rich puts streams of its own in place, which need the guard again.
    with progress.working(label), guarded_streams():
        yield


@contextmanager
def synthesizing(label: str = "Synthesizing") -> Iterator[None]:
    """For a command that prints a report, in which nothing that an app prints may end up."""
    with working(label), redirect_stdout(sys.stderr):
        yield
