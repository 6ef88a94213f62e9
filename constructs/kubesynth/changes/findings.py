"""All that one run of `kubesynth diff` has to say, with the risks that a team has waived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from kubesynth.changes.assessment import assess
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.listing import Change, list_changes, without_hidden_values
from kubesynth.changes.previous import Previous
from kubesynth.changes.risk import Risk
from kubesynth.core.reading.documents import Document, read_documents
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, Problem
from kubesynth.output.files import Output

WAIVERS_FILE: Final = "kubesynth-waivers.yaml"


@dataclass(frozen=True)
class Findings:
    changes: Sequence[Change]
    # Those that no waiver accepts, with errors last.
    risks: Sequence[Risk]
    waived: Sequence[tuple[Risk, str]]
    # The reason of each waiver that matches no risk, by its id.
    stale_waivers: Mapping[str, str]
    notes: Sequence[str]
    # Whether this is the project's first commit, which has no old output.
    is_first: bool = False

    @classmethod
    def of(
        cls, previous: Previous, new: Output, waivers: Mapping[str, str], show_values: bool = False
    ) -> "Findings":
        comparison = Comparison(previous.output, new)
        risks = assess(comparison)
        risks = risks if show_values else without_hidden_values(risks, comparison)
        ids = {risk.id for risk in risks}
        return cls(
            changes=list_changes(comparison, show_values),
            risks=[risk for risk in risks if risk.id not in waivers],
            waived=[(risk, waivers[risk.id]) for risk in risks if risk.id in waivers],
            stale_waivers={id: reason for id, reason in waivers.items() if id not in ids},
            notes=previous.notes,
            is_first=not previous.output,
        )

    @property
    def errors(self) -> list[Risk]:
        return [risk for risk in self.risks if not risk.warning]

    @property
    def warnings(self) -> list[Risk]:
        return [risk for risk in self.risks if risk.warning]

    @property
    def failure(self) -> str:
        """Why the command fails, if it does."""
        count = len(self.errors)
        changes = "1 change loses" if count == 1 else f"{count} changes lose"
        return f"{changes} data or can't apply" if count else ""


def read_waivers(path: Path) -> dict[str, str]:
    """The reason for each accepted risk, by its id. Raises InputError with all mistakes."""
    documents = read_documents(read_text(path), str(path))
    problems = [problem for document in documents for problem in _mistakes(document, path)]
    if problems:
        raise InputError(problems)
    return {id: " ".join(why.split()) for found in documents for id, why in found.value.items()}


def _mistakes(document: Document, path: Path) -> list[Problem]:
    if not isinstance(document.value, dict):
        message = "is not a mapping; write each waiver as `the risk's id: your reason`"
        return [Problem((), message, f"{path}:{document.line}")]
    unexplained = [
        Problem((id,), "needs a reason; say in words why", f"{path}:{document.line_of((id,))}")
        for id, reason in document.value.items()
        if not (isinstance(reason, str) and reason.strip())
    ]
    return unexplained + [
        Problem(key.path, "is waived twice; keep one", f"{path}:{key.line}")
        for key in document.doubled_keys
    ]
