"""What kubesynth says when it can't go on, and how a script reports it."""

import re
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import TracebackType
from typing import ClassVar, Self

OptionPath = tuple[str | int, ...]

_OWNERS_NAMED = 3
# Control characters but tab and newline, those that reorder a line, and halves of a pair.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def path_text(path: OptionPath) -> str:
    steps = (f".{k}" if isinstance(k, str) and k.isprintable() else f"[{k!r}]" for k in path)
    return "".join(steps).removeprefix(".")


@dataclass(frozen=True)
class Problem:
    """One mistake. The message gives the value and the fix; the rest gives the place."""

    path: OptionPath
    message: str
    location: str = ""
    warning: bool = False

    def under(self, *parents: str | int) -> "Problem":
        return replace(self, path=(*parents, *self.path))

    def __str__(self) -> str:
        place = " ".join(filter(None, [self.location, path_text(self.path)]))
        return f"{place}: {self.message}" if place else self.message


class KubesynthError(Exception):
    """An expected failure, shown as its message with no traceback."""

    exit_code: ClassVar[int] = 1

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        error = super().__new__(cls, *args)
        _UncaughtErrorHook.cover(error)
        return error


class OperationError(KubesynthError):
    """The input was fine, but a check or an operation failed."""


class InputError(KubesynthError):
    """The input is wrong in one or more places."""

    exit_code = 2

    def __init__(self, problems: Iterable[Problem] | str) -> None:
        self.problems = [Problem((), problems)] if isinstance(problems, str) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def printable(text: str) -> str:
    """With each character that a terminal would obey spelled out, as JSON spells it."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Gives the warnings that are printed meanwhile, for a report that is read elsewhere."""
    token = _heard.set(heard := list[str]())
    try:
        yield heard
    finally:
        _heard.reset(token)
        if (outer := _heard.get()) is not None:
            outer += heard


def warn(message: Problem | str) -> None:
    if (heard := _heard.get()) is not None:
        heard.append(str(message))
    print(printable(f"warning: {message}"), file=sys.stderr)


class SharedWarnings:
    """Holds warnings back, so that one that several clusters have is printed once."""

    def __init__(self) -> None:
        self._held: list[tuple[Problem, list[str]]] = []
        self._owners: dict[str, list[str]] = {}

    def add(self, problem: Problem, owner: str | None = None, alias: object = None) -> bool:
        """Returns whether it is new. `alias` is another name that the owner has in messages.

        The path starts with the owner: a config file's cluster, or an app's stack or cluster.
        """
        path = problem.path[1:] if problem.path[:1] == ("clusters",) else problem.path
        owner = owner or str(path[0])
        if path[:1] in ((owner,), ("defaults",)):
            path = path[1:]
        text = str(Problem(path, problem.message))
        names = "|".join(re.escape(name) for name in (owner, alias) if isinstance(name, str))
        keys = (text, re.sub(rf"(?<![A-Za-z0-9])({names})(?![A-Za-z0-9])", "\0", text))
        owners = next(filter(None, map(self._owners.get, keys)), [])
        if is_new := not owners:
            self._held.append((problem, owners))
        self._owners |= dict.fromkeys(keys, owners)
        if owner not in owners:
            owners.append(owner)
        return is_new

    def print(self) -> None:
        for problem, owners in self._held:
            warn(used_by(problem, owners))
        self._held, self._owners = [], {}

    def print_repeats(self) -> None:
        """For warnings whose first copy was printed as it came."""
        for problem, owners in self._held:
            if len(owners) > 1:
                warn(used_by(replace(problem, message="the warning above is shared"), owners))


def used_by(problem: Problem, owners: list[str]) -> Problem:
    """With the names of the clusters or stacks that have it, unless its path tells."""
    if not owners or owners in ([*problem.path[:1]], [*problem.path[1:2]]):
        return problem
    names = ", ".join(owners[:_OWNERS_NAMED])
    if len(owners) > _OWNERS_NAMED:
        names += f" and {len(owners) - _OWNERS_NAMED} more"
    return replace(problem, message=f"{problem.message} (used by {names})")


def report(error: KubesynthError) -> int:
    """Print the error, and return the exit status that goes with it."""
    for item in error.problems if isinstance(error, InputError) else [error]:
        print(printable(f"error: {item}"), file=sys.stderr)
    return error.exit_code


def exit_quietly() -> None:
    """When Node.js has died, as by Ctrl-C, jsii trips over its pipe on the way out."""

    def hook(failure: "sys.UnraisableHookArgs") -> None:
        if not isinstance(failure.exc_value, BrokenPipeError):
            sys.__unraisablehook__(failure)

    sys.unraisablehook = hook


class _UncaughtErrorHook:
    """Makes `python app.py` end on our errors as the command does. Others keep their traceback.

    It is `sys.excepthook` only for as long as one of our errors exists.
    """

    def __init__(self) -> None:
        self._previous = sys.excepthook
        self._covered: set[int] = set()

    @classmethod
    def cover(cls, error: KubesynthError) -> None:
        current: object = sys.excepthook
        hook = current if isinstance(current, cls) else cls()
        hook._covered.add(id(error))
        sys.excepthook = hook
        weakref.finalize(error, hook._release, id(error))

    def _release(self, error_id: int) -> None:
        self._covered.discard(error_id)
        if not self._covered and sys.excepthook is self:
            sys.excepthook = self._previous

    def __call__(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if not isinstance(error, KubesynthError):
            self._previous(kind, error, trace)
            return
        status = report(error)
        if not hasattr(sys, "ps1"):  # An interactive prompt stays open.
            exit_quietly()
            sys.exit(status)
