"""Forecasts whether a stack's guard makes Terraform refuse the plan."""

from dataclasses import replace
from typing import Any

from kubesynth.catalog.env0 import STATE_KEY_VALUE
from kubesynth.changes.charts import helm_value
from kubesynth.changes.documents import Stack
from kubesynth.changes.forecast import Cause, Forecast
from kubesynth.changes.instances import moved_to
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, entries
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import references

_LIFT = "set deletion_protection to false for this one apply"
# The rules that explain what the guard would be protecting against.
_EXPLANATIONS = {
    *("agent-volume", "changed-address", "chart-value", "destroyed", "other-region"),
    *("replaced", "state-key", "storage-mode"),
}


def with_refusal(forecast: Forecast, risks: list[Risk]) -> list[Risk]:
    """The stack's risks. A refusal joins the error that explains it, or else is one of its own."""
    causes = _refused(forecast)
    if not causes:
        return risks
    verb = "will" if any(cause.certain for cause in causes) else "may"
    for risk in risks:
        if risk.rule in _EXPLANATIONS and not risk.warning:
            advice = f"Terraform {verb} refuse this plan, unless you {_LIFT}. {risk.advice}"
            return [replace(risk, advice=advice) if other is risk else other for other in risks]
    names = ", ".join(cause.argument for cause in causes)
    problem = f"Terraform {verb} refuse this plan, since the stack's guard keeps {names}"
    advice = f"Undo the change. If no environment's state is at stake, {_LIFT}."
    refusal = Risk(problem, advice, place=forecast.name, subject=GUARD, rule="deletion-protection")
    return [*risks, refusal]


def lifted(forecast: Forecast) -> list[str]:
    """What the old output guards and the new one lets go."""
    new = _guarded(forecast.new)
    instances = {key: f'{GUARD}["{key}"]' for key in _guarded(forecast.old) if key not in new}
    return [key for key, was in instances.items() if not new or moved_to(was, forecast.new) != was]


def _guarded(stack: Stack) -> dict[str, Any]:
    guard = stack.resources.get(GUARD)
    return dict(entries(at(guard, "for_each"))) if at(guard, "lifecycle.prevent_destroy") else {}


def _refused(forecast: Forecast) -> list[Cause]:
    new, free = _guarded(forecast.new), lifted(forecast)
    causes = (
        _change(forecast, key, old, new[key]) if key in new else Cause(key)
        for key, old in _guarded(forecast.old).items()
        if key not in free
    )
    return [cause for cause in causes if cause]


def _change(forecast: Forecast, key: str, old: Any, new: Any) -> Cause | None:
    if ".set_sensitive" not in str(old):
        return forecast.difference(key, old, new)
    # The agent's two values are worked out from its release, here as in Terraform.
    before, after = (
        next((stack.resources[a] for a in references(value) if a in stack.resources), None)
        for stack, value in ((forecast.old, old), (forecast.new, new))
    )
    state_keys = [helm_value(release, STATE_KEY_VALUE) for release in (before, after)]
    if key.startswith("state_key"):
        return forecast.difference(key, *state_keys)
    places = [
        None if state_key else [at(release, "namespace"), at(release, "name")]
        for release, state_key in zip((before, after), state_keys, strict=True)
    ]
    return forecast.difference(key, *places)
