"""What `deps` has to say about its input."""

from dataclasses import dataclass
from pathlib import Path

from kubesynth.graph.objects import Ref, one_line

NOT_INSPECTED = "not-inspected"
# Something to know that is no fault of the input. It never fails a run, and is not in the JSON.
NOTE = "note"
NOTHING = Ref("", "", "")
CHECK_LIVE = "check the cluster with --live"

# Each of these is a wait that is refused, never happens or never ends.
_ERRORS = ("malformed-annotation", "misplaced-annotation", "doubled-key", "not-injected", "cycle")
_OTHERS = ("unknown-service", "unknown-port", "no-server", "bare-mysql", "duplicate-object")
CODES = (*_ERRORS, *_OTHERS, "two-policies", NOT_INSPECTED)
_FILE = "File"
_MOST_NAMES = 5


@dataclass(frozen=True)
class Finding:
    code: str
    subject: Ref
    message: str
    location: str = ""
    also_concerns: tuple[Ref, ...] = ()
    # For the codes that are an error only when the input leaves no doubt.
    is_certain: bool = False

    @property
    def severity(self) -> str:
        if self.code == NOTE:
            return NOTE
        return "error" if self.is_certain or self.code in _ERRORS else "warning"

    @property
    def is_about_file(self) -> bool:
        return self.subject.kind == _FILE

    def __str__(self) -> str:
        subject = "" if self.subject.kind in (_FILE, "") else str(self.subject)
        place = " ".join(filter(None, (self.location, subject)))
        return one_line(": ".join(filter(None, (self.severity, place, self.message))))


def note(message: str) -> Finding:
    return Finding(NOTE, NOTHING, message)


def about_file(path: Path | str, message: str) -> Finding:
    return Finding(NOT_INSPECTED, Ref("", str(path), _FILE), message, str(path))


def some_of(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
