"""What a run prints: shared phrases, lines broken between words, and its progress."""

import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import IO, TYPE_CHECKING

from kubesynth.core.terminal import guarded_streams, progress_console
from kubesynth.errors import InputError, OperationError, printable, warn
from kubesynth.graph.objects import Ref

if TYPE_CHECKING:
    import rich.progress


# A line that starts so is a command to copy, and stays whole.
_COMMANDS = ("kubectl ", "argocd ")
_NARROWEST = 40
_ROWS = 10


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def listed(title: str, reasons: Mapping[Ref, str]) -> str:
    return "\n  ".join([title, *(f"{ref}: {reason}" for ref, reason in reasons.items())])


def say(*lines: str) -> None:
    for line in lines:
        print(wrapped(line, sys.stdout), flush=True)


def caution(message: str) -> None:
    warn(wrapped(message, sys.stderr, "warning: "))


@contextmanager
def wrapping_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OperationError) as error:
        kind = InputError if isinstance(error, InputError) else OperationError
        raise kind(wrapped(str(error), sys.stderr, "error: ")) from None


def wrapped(text: str, stream: IO[str], prefix: str = "") -> str:
    """To fit a terminal, after `prefix`. Piped text keeps its long lines, for grep."""
    if not stream.isatty():
        return text
    width = max(os.get_terminal_size(stream.fileno()).columns or 80, _NARROWEST)
    return "\n".join(_fill(line, width) for line in (prefix + text).split("\n"))[len(prefix) :]


def _fill(line: str, width: int) -> str:
    words = line.lstrip()
    if words.startswith(_COMMANDS):
        return line
    indent = " " * (len(line) - len(words) + 4)
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._finished = 0

    def waiting(self, ref: Ref, text: str) -> None:
        self._print(f"  {ref}: {text}")

    def finished(self, ref: Ref, text: str) -> None:
        self._finished += 1
        self._print(f"[{self._finished}/{self._total}] {ref}: {text}")

    def _print(self, line: str) -> None:
        print(line, flush=True)


class _LiveProgress(Progress):
    """Finished workloads scroll up; the longest waits stay in view beside a bar."""

    def __init__(self, total: int, display: "rich.progress.Progress") -> None:
        super().__init__(total)
        self._display = display
        self._bar = display.add_task("", total=total, waits="")
        self._waits: dict[Ref, str] = {}

    def waiting(self, ref: Ref, text: str) -> None:
        self._waits[ref] = printable(f"{ref}: {text}")
        self._show()

    def finished(self, ref: Ref, text: str) -> None:
        self._waits.pop(ref, None)
        super().finished(ref, text)
        self._show()

    def _print(self, line: str) -> None:
        console = self._display.console
        console.print(wrapped(printable(line), console.file), highlight=False, soft_wrap=True)

    def _show(self) -> None:
        waits = "\n".join(islice(self._waits.values(), _ROWS))
        self._display.update(self._bar, completed=self._finished, waits=waits)


@contextmanager
def show_progress(total: int) -> Iterator[Progress]:
    """Live on a terminal, and one line for each change anywhere else."""
    if not sys.stdout.isatty():
        yield Progress(total)
        return
    from rich import progress

    display = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(bar_width=12),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[waits]}", markup=False),
        console=progress_console(sys.stdout),
        transient=True,
    )
    # Rich puts streams of its own in place.
    with display, guarded_streams():
        yield _LiveProgress(total, display)
