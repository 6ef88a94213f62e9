"""All that one run of `kubesynth diff` has to say: the rules' risks, and the waivers of them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Final

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.listing import Change, list_changes, without_hidden_values
from kubesynth.changes.losses import unexplained_losses, with_refusal
from kubesynth.changes.previous import Previous
from kubesynth.changes.risk import Risk, folded
from kubesynth.changes.rules import RULES
from kubesynth.changes.trees import at, listed
from kubesynth.changes.unjudged import hand_written, not_judged
from kubesynth.core.file_names import USUAL_KUBECONFIG
from kubesynth.core.reading.documents import Document, read_documents
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, Problem
from kubesynth.output.files import TERRAFORM_DIR, Output

# kubectl refuses a context that it doesn't have, so the reader must fill this in.
_UNKNOWN_CONTEXT = "--context CONTEXT"
# One plain command: a whole step but for its comment, or one that advice quotes.
_STEP = re.compile(r"^kubectl (?!.*(?:--context| -- ))[^#|;&]*?(?=\s*$|\s+#)")
_QUOTED = re.compile(r"(?<=`)kubectl (delete|get) (?![^`]*--context)[^`]*(?=`)")


def assess(comparison: Comparison) -> list[Risk]:
    """Every risk, with errors last: the end of the output is what people read."""
    risks = [replace(risk, rule=name) for name, rule in RULES.items() for risk in rule(comparison)]
    risks += not_judged(comparison, risks)
    for name, forecast in comparison.forecasts.items():
        own = [risk for risk in risks if risk.place == name]
        own = with_refusal(forecast, own + unexplained_losses(forecast, own))
        risks = [risk for risk in risks if risk.place != name] + own
    risks = [with_context(risk, comparison) for risk in _despite_renames(risks, comparison)]
    return sorted(risks, key=lambda risk: (not risk.warning, risk.place))


def _despite_renames(risks: list[Risk], comparison: Comparison) -> Iterator[Risk]:
    """Less what a rename's own errors say: the state moves, and a new name replaces nearly all."""
    unpinned = {risk.place for risk in risks if risk.rule == "renamed-cluster"}
    for risk in risks:
        is_open = risk.rule == "wider-access" and not risk.warning
        if risk.place in unpinned and not (is_open or risk.rule == "renamed-cluster"):
            continue
        if not (risk.rule == "moved-state" and risk.place in comparison.renamed):
            yield risk


def with_context(risk: Risk, comparison: Comparison) -> Risk:
    """Names the cluster in each kubectl command, since the reader's current one may be any."""

    def aimed(command: re.Match[str]) -> str:
        return f"{command[0]} {_flags(risk, comparison)}"

    if not any("kubectl " in text for text in (risk.advice, *risk.steps)):
        return risk
    steps = tuple(_STEP.sub(aimed, step) for step in risk.steps)
    return replace(risk, advice=_QUOTED.sub(aimed, risk.advice), steps=steps)


def _flags(risk: Risk, comparison: Comparison) -> str:
    """A context has its cluster's name, unless the output gives another."""
    forecast = comparison.forecasts.get(risk.place)
    found: set[str] = set()
    if forecast:
        providers = ("provider.kubernetes", "provider.helm")
        bodies = (
            forecast.before(name) for name in forecast.old.blocks if name.startswith(providers)
        )
        found |= {_of_provider(at(body, "kubernetes") or body, risk.place) for body in bodies}
    if risk.place in comparison.clusters:
        found.add(f"--context {shlex.quote(risk.place)}")
    return found.pop() if len(found) == 1 else _UNKNOWN_CONTEXT


def _of_provider(settings: Any, stack: str) -> str:
    after = dict(pairwise(map(str, listed(at(settings, "exec.args")))))
    context = str(at(settings, "config_context") or after.get("--cluster-name", ""))
    path = str(at(settings, "config_path") or USUAL_KUBECONFIG)
    if not context or "${" in context + path:
        return _UNKNOWN_CONTEXT
    flags = f"--context {shlex.quote(context)}"
    if path == USUAL_KUBECONFIG:
        return flags
    if path.startswith("~/"):
        return f"{flags} --kubeconfig ~/{shlex.quote(path[2:])}"
    folder = "" if path.startswith("/") else f"{TERRAFORM_DIR}/stacks/{stack}/"
    return f"{flags} --kubeconfig {shlex.quote(folder + path)}"


PLAN_FAILED: Final = "plan-failed"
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
    # What synth said of the source.
    config_warnings: Sequence[str] = ()
    command: str = "diff"

    @classmethod
    def of(
        cls, previous: Previous, new: Output, waivers: Mapping[str, str], show_values: bool = False
    ) -> "Findings":
        comparison = Comparison(previous.output, new)
        of_files = list(hand_written(comparison, previous.hand_written))
        findings = cls.of_comparison(comparison, waivers, show_values, of_files)
        return replace(findings, notes=previous.notes, is_first=not previous.output)

    @classmethod
    def of_comparison(
        cls,
        comparison: Comparison,
        waivers: Mapping[str, str],
        show_values: bool = False,
        more: Sequence[Risk] = (),
    ) -> "Findings":
        risks = assess(comparison)
        risks = risks if show_values else without_hidden_values(risks, comparison)
        risks = sorted([*more, *risks], key=lambda risk: not risk.warning)
        ids = {risk.id for risk in risks}
        return cls(
            changes=list_changes(comparison, show_values),
            risks=[risk for risk in risks if risk.id not in waivers],
            waived=[(risk, waivers[risk.id]) for risk in risks if risk.id in waivers],
            stale_waivers={id: reason for id, reason in waivers.items() if id not in ids},
            notes=[],
        )

    @property
    def errors(self) -> list[Risk]:
        return [risk for risk in self.risks if not risk.warning]

    @property
    def warnings(self) -> list[Risk]:
        return [risk for risk in self.risks if risk.warning]

    @property
    def may_waive(self) -> bool:
        """No waiver helps a plan that fails."""
        return any(risk.rule != PLAN_FAILED for risk in self.errors)

    @property
    def waiting(self) -> str:
        """Said once, in place of in each advice to apply while no deployment runs."""
        command = "destroy" if self.command == "destroy" else "apply"
        text = f"`kubesynth {command}` waits until no deployment runs. Terraform alone doesn't."
        return text if any(risk.kills_deployments for risk in self.risks) else ""

    @property
    def failure(self) -> str:
        """Why the command fails, if it does."""
        count = len(folded(self.errors))
        if count and not self.may_waive:
            failed = len({risk.place for risk in self.errors})
            return f"{failed} plan{'s' * (failed > 1)} failed"
        changes = "1 change loses" if count == 1 else f"{count} changes lose"
        if any(risk.rule in ("endpoint-access", "wider-access") for risk in self.errors):
            return f"{changes} data, open{'s' * (count == 1)} access to everyone or can't apply"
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
