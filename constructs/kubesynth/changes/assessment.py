"""Runs every rule, and then reports each loss that no rule has explained."""

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.contexts import with_context
from kubesynth.changes.discovery import modules_of
from kubesynth.changes.losses import unexplained_losses
from kubesynth.changes.refusals import with_refusal
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import Rule


def all_rules() -> list[Rule]:
    found = [item for m in modules_of("kubesynth.changes.rules") for item in vars(m).values()]
    return list(dict.fromkeys(item for item in found if isinstance(item, Rule)))


def assess(comparison: Comparison) -> list[Risk]:
    """Every risk, with errors last: the end of the output is what people read."""
    risks = [risk for rule in all_rules() for risk in rule.risks(comparison)]
    for name, forecast in comparison.forecasts.items():
        own = [risk for risk in risks if risk.place == name]
        own = with_refusal(forecast, own + unexplained_losses(forecast, own))
        risks = [risk for risk in risks if risk.place != name] + own
    risks = [with_context(risk, comparison) for risk in risks]
    return sorted(risks, key=lambda risk: (not risk.warning, risk.place))
