"""Runs every rule, and then reports each loss that no rule has explained."""

import re
import shlex
from dataclasses import replace
from itertools import pairwise
from typing import Any

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.losses import unexplained_losses
from kubesynth.changes.refusals import with_refusal
from kubesynth.changes.risk import Risk
from kubesynth.changes.rules import RULES
from kubesynth.changes.trees import at, listed
from kubesynth.output.files import TERRAFORM_DIR

# kubectl refuses a context that it doesn't have, so the reader must fill this in.
_UNKNOWN_CONTEXT = "--context CONTEXT"
# One plain command: a whole step but for its comment, or a deletion that advice quotes.
_STEP = re.compile(r"^kubectl (?!.*(?:--context| -- ))[^#|;&]*?(?=\s*$|\s+#)")
_QUOTED = re.compile(r"(?<=`)kubectl delete [^`]*(?=`)")


def assess(comparison: Comparison) -> list[Risk]:
    """Every risk, with errors last: the end of the output is what people read."""
    risks = [replace(risk, rule=name) for name, rule in RULES.items() for risk in rule(comparison)]
    for name, forecast in comparison.forecasts.items():
        own = [risk for risk in risks if risk.place == name]
        own = with_refusal(forecast, own + unexplained_losses(forecast, own))
        risks = [risk for risk in risks if risk.place != name] + own
    risks = [with_context(risk, comparison) for risk in risks]
    return sorted(risks, key=lambda risk: (not risk.warning, risk.place))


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
    path = str(at(settings, "config_path") or "~/.kube/config")
    if not context or "${" in context + path:
        return _UNKNOWN_CONTEXT
    flags = f"--context {shlex.quote(context)}"
    if path == "~/.kube/config":
        return flags
    if path.startswith("~/"):
        return f"{flags} --kubeconfig ~/{shlex.quote(path[2:])}"
    folder = "" if path.startswith("/") else f"{TERRAFORM_DIR}/stacks/{stack}/"
    return f"{flags} --kubeconfig {shlex.quote(folder + path)}"
