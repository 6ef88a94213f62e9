"""Judges a real plan by the rules for a forecast, so the same ids and waivers serve both."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import Documents, Stack, type_of
from kubesynth.changes.findings import assess
from kubesynth.changes.forecast import Cause, Forecast
from kubesynth.changes.instances import without_key
from kubesynth.changes.listing import Change, list_changes, without_hidden_values
from kubesynth.changes.losses import loss_of
from kubesynth.changes.plan_contents import NOT_KNOWN, PlanContents, Resource
from kubesynth.changes.plan_versions import versions_in
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at
from kubesynth.core.trees import dig_list, dig_mapping, map_strings
from kubesynth.terraform.references import REFERENCE, references


class Plan(PlanContents):
    def __init__(self, name: str, stack: Stack, document: Any) -> None:
        super().__init__(stack, document)
        self.name = name
        self._drift = {e["address"]: e["change"] for e in dig_list(document, "resource_drift")}
        self._forecast = _Forecast(self)

    def kills_deployments(self, risks: list[Risk]) -> bool:
        """A loss counts also where a greater one's risk speaks for it."""
        forecast = self._forecast
        lost = filter(forecast.destroys, forecast.old.resources)
        dangers = [loss_of(forecast, a, replaced=a not in forecast.deleted) for a in lost]
        return any(r.kills_deployments for r in risks) or any(d.kills_deployments for d in dangers)

    def judge(self) -> tuple[list[Change], list[Risk]]:
        comparison = _Comparison(self._forecast, self.has_state)
        # That rule is for what a forecast can't see into.
        risks = [risk for risk in assess(comparison) if risk.rule != "module"]
        risks = without_hidden_values(risks, comparison)
        risks += [
            Risk(
                f"{found.address} is made again, since its creation never finished",
                "If it has been in use all the same, keep it. Run this in the stack's folder:",
                [shlex.join(["terraform", "untaint", found.address])],
                place=self.name,
                warning=True,
                subject=found.address,
                rule="replaced",
            )
            for found in self.unfinished
        ]
        risks += self._found_nothing()
        if dig_list(self._document, "action_invocations"):
            problem = "the plan invokes actions, which kubesynth can't judge"
            advice = "Read `terraform plan` before you apply."
            risks.append(Risk(problem, advice, place=self.name, warning=True, rule="action"))
        return list(self._changes(comparison)), list(map(self._as_diff_names_it, risks))

    def _found_nothing(self) -> Iterator[Risk]:
        """With other credentials or another context, all that the state has seems deleted."""
        gone = [a for a, change in self._drift.items() if change["actions"] == ["delete"]]
        for provider, target in (
            ("aws", "account"),
            ("kubernetes", "cluster"),
            ("helm", "cluster"),
        ):
            found = any(r.before and r.entry["type"].startswith(provider) for r in self.resources)
            if not found and sum(type_of(a).startswith(provider) for a in gone) > 1:
                yield Risk(
                    f"nothing that the {provider} provider deployed exists, so it may reach "
                    f"another {target}. Terraform would create it all there, and forget the old",
                    f"Check that this is the right {target}.",
                    place=self.name,
                    warning=provider != "aws",
                    subject="" if provider == "aws" else provider,
                    rule="other-account" if provider == "aws" else "other-target",
                )

    def _as_diff_names_it(self, risk: Risk) -> Risk:
        """A forecast sees blocks and not instances, and one waiver must serve both."""
        block = without_key(risk.subject)
        stays = any(without_key(r.address) == block and r.after for r in self.resources)
        rule = "fewer-instances" if risk.rule == "destroyed" and stays else risk.rule
        return replace(risk, subject=block, rule=rule)

    def _changes(self, comparison: Comparison) -> Iterator[Change]:
        """Every action has a line, also one of which the two versions show nothing."""
        shown = {change.subject: change for change in list_changes(comparison)}
        for found in self.resources:
            notes = list(_notes(found, self._drift.get(found.address)))
            if not (found.action or notes):
                continue
            action = found.action or "change"
            change = shown.get(found.address) or Change("stack", self.name, action, found.address)
            yield replace(change, action=action, note=" ".join([*notes, change.note]).strip())
        for name, verb in self.changed_outputs.items():
            yield Change("stack", self.name, verb or "change", f"output.{name}")


class _Forecast(Forecast):
    """Guesses nothing: the plan says what is replaced, and what each reference comes to."""

    knows_replacements = True

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.name, *versions_in(plan), {})
        old, new = self.old.resources, self.new.resources
        self.destination = {address: address for address in old}
        self.origin = {address: address for address in new if address in old}
        self.created = [address for address in new if address not in old]
        self.deleted = [address for address in old if address not in new]
        self._planned = {found.address: found for found in plan.resources}

    def replacement(self, address: str) -> Cause | None:
        found = self._planned.get(address)
        if found is None or found.action != "replace" or address not in self.origin:
            return None
        for path in dig_list(found.entry, "change", "replace_paths"):
            # Deeper steps may be the keys of a secret.
            argument = str(path[0])
            sources = references(at(self.new.resources[address], argument))
            anew = (a for a in sources if a in self._planned and self._is_new(a))
            return Cause(argument, follows=next(anew, None))
        reason = str(found.entry.get("action_reason"))
        return _Reason(_REASONS.get(reason, "the plan says so"))

    def _is_new(self, address: str) -> bool:
        return self._planned[address].action in ("add", "replace")

    def _resolved(self, value: Any, is_new: bool) -> Any:
        def resolve(text: str) -> Any:
            code = re.fullmatch(r"\$\{(?:jsonencode\()?(.*?)\)?\}", text)
            reference = code and REFERENCE.fullmatch(code[1])
            if not reference or reference["address"] not in self._planned:
                return text
            found = at(self._planned[reference["address"]].after, reference["attribute"][1:])
            return found if isinstance(found, str | int) and found != NOT_KNOWN else text

        return map_strings(value, resolve)


_REASONS = {
    "replace_because_tainted": "it is tainted",
    "replace_by_request": "that was asked for",
    "replace_by_triggers": "one of its triggers changes",
}


class _Reason(Cause):
    def __str__(self) -> str:
        return self.argument


class _Comparison(Comparison):
    def __init__(self, forecast: Forecast, has_state: bool) -> None:
        super().__init__({}, {})
        self.new = Documents({forecast.name: forecast.new})
        if has_state:
            self.old = Documents({forecast.name: forecast.old})
            self.forecasts = {forecast.name: forecast}
        self._index()


def _notes(found: Resource, drift: Any) -> Iterator[str]:
    if previous := found.entry.get("previous_address"):
        yield f"(moved from {previous})"
    if "importing" in found.entry["change"]:
        yield "(is imported)"
    if "forget" in found.actions:
        yield "(leaves this configuration, and is not destroyed)"
    if drift and drift["actions"] == ["delete"]:
        yield "(was deleted outside Terraform)"
    elif drift and _differing(drift) & _differing(found.entry["change"]):
        yield "(was changed outside Terraform)"


def _differing(change: Any) -> set[str]:
    before, after = (dig_mapping(change, side) for side in ("before", "after"))
    return {key for key in after if (before.get(key) or None) != (after[key] or None)}
