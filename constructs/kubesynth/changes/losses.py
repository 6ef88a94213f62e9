"""What an apply may destroy, and whether a stack's guard makes Terraform refuse that plan.

Fails closed: each loss is a risk, unless its record calls that harmless.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kubesynth.addons.spec import HARMLESS, Danger
from kubesynth.catalog.eks_addons import KNOWN
from kubesynth.catalog.env0 import STATE_KEY_VALUE
from kubesynth.changes.charts import chart_name, chart_rules, helm_value
from kubesynth.changes.documents import Identity, Stack, manifest_of, type_of
from kubesynth.changes.forecast import Cause, Forecast, Kept
from kubesynth.changes.harmless import plain_tags
from kubesynth.changes.instances import loses_instances, moved_to
from kubesynth.changes.record import HOLDS_NONE
from kubesynth.changes.records import record_of
from kubesynth.changes.records.kubernetes import loss_of_object
from kubesynth.changes.records.others import CHARTS_WITHOUT_DATA
from kubesynth.changes.risk import Risk, keeping, some_of
from kubesynth.changes.trees import at, entries, listed
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import references

_PROVISIONER = Danger(
    "Its destroy-time provisioner runs if it is replaced, and is skipped if it leaves the stack",
    "Check what that command does.",
)


class _Loss(NamedTuple):
    address: str  # The old one.
    risk: Risk
    certain: bool = True


def loss_of(forecast: Forecast, old_address: str, replaced: bool = False) -> Danger:
    """What it costs to destroy or replace a resource: by its chart, its kind, or else its type."""
    kind, body = type_of(old_address), forecast.old.resources[old_address]
    record = record_of(kind)
    if kind == "helm_release" and (danger := chart_rules(forecast, old_address).on_removal):
        return danger
    if replaced and record.replacement:
        danger = record.replacement
    else:
        danger = loss_of_object(manifest_of(old_address, body)) or record.loss
    if kind == "helm_release" and chart_name(body) in CHARTS_WITHOUT_DATA:
        return HOLDS_NONE
    if _holds_records(forecast, old_address):
        return replace(danger, error=True)
    if danger is not HARMLESS:
        return danger
    if _has_last_command(body):
        return _PROVISIONER
    return HOLDS_NONE if _is_relied_on(forecast, old_address) else HARMLESS


def _is_relied_on(forecast: Forecast, address: str) -> bool:
    """We know what follows from our own triggers and tags, and not from the user's."""
    if address not in forecast.old.users_own:
        return False
    body = forecast.old.resources[address]
    if key := at(body, "key") or at(body, "tag.key"):
        return not plain_tags({key: ""}, None)
    # A record would say that its user is replaced.
    return forecast.destination[address] in forecast.used_by_unknown_types


def _holds_records(forecast: Forecast, address: str) -> bool:
    """Our own queues hold only notices, and logs and backups go with their owner's error."""
    kind, body = type_of(address), forecast.old.resources[address]
    if kind == "aws_cloudwatch_log_group" and not at(body, "skip_destroy"):
        clusters = forecast.old.of_type("aws_eks_cluster")
        return address in forecast.old.users_own or not any(map(forecast.destroys, clusters))
    if at(body, "backup_policy.status") == "ENABLED":
        return not any(map(forecast.destroys, references(body)))
    if kind == "aws_eks_addon":
        return str(at(body, "addon_name")) not in KNOWN and not at(body, "preserve")
    return kind == "aws_sqs_queue" and address in forecast.old.users_own


def unexplained_losses(forecast: Forecast, risks: list[Risk]) -> list[Risk]:
    """One risk for each loss that none of `risks` covers, at that severity or a higher one."""
    covered = {(address, risk.warning) for risk in risks for address in risk.covers}
    losses = {loss.address: loss for loss in _losses(forecast)}
    explained = {a for a, loss in losses.items() if covered & {(a, False), (a, loss.risk.warning)}}
    # A route goes with its table, and the table with its VPC: name the lesser ones with the cause.
    followers: dict[str, list[str]] = {}
    for address in losses:
        followers.setdefault(_root(forecast, address, losses, explained), []).append(address)
    return [
        _naming(losses[root].risk, [address for address in group if address != root])
        for root, group in followers.items()
        if root not in explained
    ]


def _losses(forecast: Forecast) -> Iterator[_Loss]:
    for address in forecast.deleted:
        if (danger := loss_of(forecast, address)) is not HARMLESS:
            risk = _risk(forecast, address, "destroyed", "is destroyed", danger)
            if danger.error and type_of(address) != "helm_release" and not risk.steps:
                advice = f"{risk.advice} To keep it outside Terraform, use this:"
                risk = replace(risk, advice=advice, steps=keeping(address))
            yield _Loss(address, risk)
    for resource in forecast.kept():
        if found := [*_replacement(forecast, resource), *_lost_instances(forecast, resource)]:
            yield min(found, key=lambda loss: loss.risk.warning)


def _replacement(forecast: Forecast, resource: Kept) -> Iterator[_Loss]:
    origin = forecast.origin[resource.address]
    if cause := forecast.replacement(resource.address):
        danger = loss_of(forecast, origin, replaced=True)
        if danger is HARMLESS:
            return
        if not cause.certain:
            hint = "If the value stays the same, `terraform plan` shows no replacement."
            danger = replace(danger, advice=f"{danger.advice} {hint}")
        event = f"{'is' if cause.certain else 'may be'} replaced, since {cause}"
        yield _Loss(origin, _risk(forecast, origin, "replaced", event, danger), cause.certain)


def _lost_instances(forecast: Forecast, resource: Kept) -> Iterator[_Loss]:
    origin = forecast.origin[resource.address]
    loses = loses_instances(origin, resource.old, forecast.new)
    if loses is False or (loses is None and not _instances_differ(forecast, resource)):
        return
    if (danger := loss_of(forecast, origin)) is HARMLESS:
        return
    if not loses:
        # Only what holds data gets no benefit of the doubt.
        holds_data = loss_of(forecast, origin, replaced=True).error
        danger = Danger(danger.problem, "`terraform plan` shows which, if any.", error=holds_data)
    event = f"{'loses' if loses else 'may lose'} instances, since its count or for_each changes"
    yield _Loss(origin, _risk(forecast, origin, "fewer-instances", event, danger), bool(loses))


def _instances_differ(forecast: Forecast, resource: Kept) -> bool:
    return any(
        forecast.difference(key, at(resource.old, key), at(resource.new, key))
        for key in ("count", "for_each")
    )


def _risk(forecast: Forecast, old_address: str, rule: str, event: str, danger: Danger) -> Risk:
    manifest = manifest_of(old_address, forecast.old.resources[old_address])
    address = old_address if rule == "destroyed" else str(forecast.destination[old_address])
    name = f"{address} ({Identity.of(manifest)})" if manifest else address
    return replace(Risk.of(danger, f"{name} {event}", address, forecast.name), rule=rule)


def _root(forecast: Forecast, address: str, losses: dict[str, _Loss], explained: set[str]) -> str:
    """The lost resource that this one goes with, or else itself."""
    path = [address]
    while address not in explained and _is_minor(losses[address]):
        used = references(forecast.old.resources[address])
        parents = [a for a in used if a in losses and losses[a].certain and a not in path]
        if not parents:
            break
        path.append(address := parents[0])
    return address


def _is_minor(loss: _Loss) -> bool:
    """An error, a doubt, a release and a type with no record each need their own words."""
    kind = type_of(loss.address)
    is_plain = record_of(kind).is_judged and kind != "helm_release"
    return is_plain and loss.certain and loss.risk.warning


def _naming(risk: Risk, followers: list[str]) -> Risk:
    if not followers:
        return risk
    return replace(risk, problem=f"{risk.problem}. It takes with it {some_of(followers, 6)}")


def _has_last_command(body: Any) -> bool:
    provisioners = [item for _, found in entries(at(body, "provisioner")) for item in listed(found)]
    return any(at(provisioner, "when") == "destroy" for provisioner in provisioners)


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
