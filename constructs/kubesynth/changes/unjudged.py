"""Whatever changes and is not known to be harmless, in one warning for each resource."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from operator import eq
from typing import Any

from kubesynth.addons.spec import HARMLESS
from kubesynth.aws.pod_role import ROLE_ANNOTATION
from kubesynth.changes.additions import acts_on_what_runs, doubtful_resources
from kubesynth.changes.charts import quiet_in_addon, quiet_in_release, with_all_values
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.harmless import (
    Check,
    Quiet,
    always,
    becomes,
    first_of,
    gains,
    matches,
    our_commands,
    plain_tags,
    rises,
    same_image,
    unjudged,
    when,
)
from kubesynth.changes.hiding import Mask
from kubesynth.changes.listing import dotted
from kubesynth.changes.losses import loss_of
from kubesynth.changes.policies import switches_pod_roles
from kubesynth.changes.previous import HandWritten
from kubesynth.changes.records import is_regional, record_of, stands_alone
from kubesynth.changes.records.aws_cluster import ROLLED_OUT
from kubesynth.changes.records.kubernetes import is_hcloud_driver, quiet_fields
from kubesynth.changes.risk import Risk, some_of
from kubesynth.changes.rules.hcloud import upgraded
from kubesynth.changes.rules.kubernetes_objects import IMMUTABLE
from kubesynth.changes.rules.stacks import TARGETS
from kubesynth.changes.trees import Item, TreePath, at, entries, listed
from kubesynth.changes.wiring import gives_another_value, is_wiring, lost_outputs, quiet_wiring
from kubesynth.output.files import TERRAFORM_DIR
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import references

# By place and subject.
_Explained = dict[tuple[str, str], dict[str, Check]]

_CHECK_IT = "Check what that does before you apply."
_ANY_RESOURCE: Quiet = {
    "tags_all": always,
    "timeouts.*": matches(r"[1-9]\d+m|[1-9]\d*h\w*"),
    "lifecycle.create_before_destroy": always,
    "lifecycle.replace_triggered_by": lambda old, new: gains(new, old),
    "lifecycle.prevent_destroy": lambda old, new: not old,
    "lifecycle.ignore_changes": gains,
    "tags": plain_tags,
    "deletion_protection": becomes(True),
    "backup_retention_period snapshot_retention_limit allocated_storage": rises,
}
_ANY_PROVIDER: Quiet = {
    # The rule for regions can't compare one with the environment's.
    "region": lambda old, new: bool(old and new),
    "allowed_account_ids": always,
    # Under Pod Identity these only make the provider wait.
    "debug ignore_labels": lambda old, new: "_before_providers." in str(new or old),
    "max_retries retry_mode assume_role.session_name assume_role.duration registries": always,
    "default_tags.tags": plain_tags,
}
# Any other that one of our resources ignores would keep an option, or the guard, from working.
_IGNORED = (
    *("availability_zone", "node_group_name", "principal_arn", "scaling_config[0].desired_size"),
    *("tags", "tags_all", "vpc_id"),
)
_LOGIN = "*cluster_ca_certificate *exec *token"
_LOCKS = ("use_lockfile", "dynamodb_table", "lock_address")
_SETTINGS: Quiet = {
    "required_version required_providers.*.version": always,
    "required_providers.*.source": lambda old, new: not (old and new),
    # How the state is reached. A rule judges where it is.
    "backend.*.region backend.*.profile backend.*.assume_role backend.*.kms_*": always,
    "backend.*.impersonate_service_account": always,
    "backend.*.encrypt": becomes(True, None),
}
# Blocks that do nothing by themselves. What refers to one is compared with its value.
_PASSIVE = ("check", "data", "import", "local", "moved", "output", "removed", "var")
_SWITCH_OF_POD_ROLES: Quiet = {
    f"*{ROLE_ANNOTATION} metadata.annotations *_role_arn pod_identity_association": always,
    "preserve depends_on": always,
    "lifecycle.ignore_changes": lambda old, new: old == ["service_account_role_arn"] or not old,
    "assume_role_policy": switches_pod_roles,
}
# For a type with no record. Nearly every provider replaces a resource for one of these.
_IDENTITY = re.compile(
    r"(\w+_)?(name|name_prefix|identifier)|bucket(_prefix)?|engine|username|location|region"
    r"|availability_zone|(storage_)?encrypted|kms_key_(id|arn)|(cluster|replication_group)_id"
)
_DECLARES = re.compile(r'(?m)^\s*(resource|module)\s|"(resource|module)"\s*:')


def not_judged(comparison: Comparison, risks: list[Risk]) -> Iterator[Risk]:
    """`risks` are those of the rules, which may have explained an argument."""
    explained: _Explained = defaultdict(dict)
    for risk in risks:
        for subject, argument in risk.explains:
            explained[risk.place, subject][argument or "*"] = always
        if risk.rule == "pod-roles":
            for address in comparison.forecasts[risk.place].new.resources:
                explained[risk.place, address] |= _SWITCH_OF_POD_ROLES
        elif risk.rule == "other-target":
            for name in ("helm", "kubernetes"):
                explained[risk.place, f"provider.{name}"][_LOGIN] = always
    said: dict[tuple[str, str], list[Risk]] = {}
    in_stacks, in_objects = _in_stacks(comparison, explained), _in_objects(comparison, explained)
    for risk in (*in_stacks, *in_objects, *_in_files(comparison)):
        said.setdefault((risk.place, risk.subject), []).append(risk)
    return (min(found, key=lambda risk: risk.warning) for found in said.values())


def hand_written(
    comparison: Comparison, files: Mapping[tuple[str, str], HandWritten]
) -> Iterator[Risk]:
    """One that is the same as before can still override what changes in its stack."""
    for (stack, name), (old, new) in files.items():
        forecast = comparison.forecasts.get(stack)
        is_same = old == new and forecast and forecast.is_unchanged
        if is_same or stack not in comparison.new.stacks:
            continue
        event = "leaves" if new is None else "is a hand-written file in"
        risk = _risk(stack, name, f"{event} the stack's folder")
        if new is None and _DECLARES.search(old or "") and "override." not in name:
            problem = f"{risk.problem}. Terraform destroys what only that file declared"
            yield replace(risk, problem=problem, warning=False)
        else:
            yield replace(risk, advice="Terraform reads it. `kubesynth plan` judges what it does.")


def _risk(place: str, subject: str, event: str, name: str = "") -> Risk:
    problem = f"{name or subject} {event}, which is not judged"
    return Risk(
        problem, _CHECK_IT, place=place, subject=subject, warning=True, rule="unknown-change"
    )


def _changes(paths: Iterable[TreePath], mask: Mask) -> str:
    return f"changes {some_of([dotted(_without_indexes(path), mask) for path in paths], 3)}"


def _without_indexes(path: TreePath) -> TreePath:
    return tuple(s for s in path if not (isinstance(s, Item) and isinstance(s.label, int)))


def _in_files(comparison: Comparison) -> Iterator[Risk]:
    """An asset's path holds its hash, so what uses a changed one changes too."""
    for path, text in comparison.old.other_files.items():
        if comparison.new.other_files.get(path, text) != text:
            yield _risk(
                path.removeprefix(f"{TERRAFORM_DIR}/stacks/").split("/")[0], path, "changes"
            )


def _in_stacks(comparison: Comparison, explained: _Explained) -> Iterator[Risk]:
    # The login to an EKS cluster follows the caller and the region, which have their rules.
    callers = (
        [side.blocks.get("provider.aws") for side in (forecast.old, forecast.new)]
        for forecast in comparison.forecasts.values()
    )
    login = {_LOGIN: when(any(old != new for old, new in callers))}
    for name, forecast in comparison.with_added_stacks().items():
        if forecast.is_unchanged:
            continue
        for resource in forecast.kept():
            if resource.address in forecast.affected or forecast.replacement(resource.address):
                yield from _updated(forecast, resource, explained[name, resource.address])
        for address, doubt in doubtful_resources(forecast):
            if explained[name, address]:
                continue
            if module := re.match(r"module\.[\w-]+", address):  # In a plan. It may hold dozens.
                yield _risk(name, module[0], "adds resources that may act on what is there")
            else:
                yield _risk(name, address, f"is new, and {doubt}")
        for address, new in forecast.new.blocks.items():
            block = Kept(address, forecast.old.blocks.get(address), new)
            if address not in forecast.new.resources and block.old != new:
                quiet = first_of(explained[name, address], login)
                if event := _of_a_block(forecast, block, quiet):
                    yield _risk(name, address, event)
        yield from (_risk(name, address, "is removed") for address in lost_outputs(forecast))


def _of_a_block(forecast: Forecast, block: Kept, quiet: Quiet) -> str | None:
    """What a changed block that is no resource does, unless that is known to be harmless."""
    address, old, new = block
    kind = address.partition(".")[0]
    if address.startswith("data.external."):
        return "runs a program in every plan"
    if kind in ("output", "var"):
        is_unmarked = at(old, "sensitive") and not at(new, "sensitive")
        is_shown = is_unmarked or str(new).count("nonsensitive(") > str(old).count("nonsensitive(")
        if is_shown:
            return "shows a value that was sensitive"
        return "changes its value" if gives_another_value(forecast, block) else None
    if kind == "module":  # One that changes has its rule.
        is_new = old is None and address not in forecast.new.moves().values()
        return "adds resources that the output doesn't show" if is_new else None
    if kind not in ("provider", "terraform"):
        return None if kind in _PASSIVE else "changes"
    if old is None:
        return None
    if kind == "provider":
        _, target = TARGETS.get(address.split(".")[1], ("", ()))
        quiet = first_of(quiet, {" ".join(target): always}, _ANY_PROVIDER)
        if eq(*forecast.settled(block)):  # Such as after a stack that it reads is renamed.
            return None
    else:
        is_locked = any(at(b, key) for _, b in entries(at(new, "backend")) for key in _LOCKS)
        quiet = first_of(
            quiet, {"backend.*.*lock* backend.*.dynamodb_table": when(is_locked)}, _SETTINGS
        )
    paths = list(unjudged(old, new, quiet))
    return _changes(paths, Mask.of(address, old, new)) if paths else None


def _updated(forecast: Forecast, resource: Kept, explained: Quiet) -> Iterator[Risk]:
    address, kind = resource.address, type_of(resource.address)
    origin, record = forecast.origin[address], record_of(kind)
    if forecast.replacement(address):
        if not our_commands(None, at(resource.new, "provisioner")):
            yield _risk(forecast.name, address, "runs its provisioner again")
        if loss_of(forecast, origin, replaced=True) is not HARMLESS:
            return
    old, new = forecast.settled(resource)
    if old == new:
        return
    if kind == "helm_release":
        old, new = with_all_values(old), with_all_values(new)
    old, new = record.as_applied(old), record.as_applied(new)
    quiet = first_of(explained, _quiet_in(forecast, resource), record.quiet_changes, _ANY_RESOURCE)
    paths = [path for path in unjudged(old, new, quiet) if not is_wiring(forecast, path, old, new)]
    if not paths:
        return
    risk = _risk(forecast.name, address, _changes(paths, Mask.of(address, old, new)))
    danger = loss_of(forecast, origin)
    is_known = record.is_judged or forecast.knows_replacements
    if is_known or all(path[0] in ("depends_on", "lifecycle", "provisioner") for path in paths):
        yield risk
    elif danger.error and any(_IDENTITY.fullmatch(str(path[0])) for path in paths):
        event = f"{risk.problem}, and probably replaces it. {danger.problem}"
        yield replace(risk, problem=event, advice=danger.advice, warning=False)
    else:
        advice = "`kubesynth plan` shows whether it does."
        yield replace(risk, problem=f"{risk.problem}, and may replace it", advice=advice)


def _quiet_in(forecast: Forecast, resource: Kept) -> Quiet:
    """What is harmless, as far as that depends on more than the resource's type."""
    address, kind = resource.address, type_of(resource.address)
    is_ours = forecast.is_ours(address)
    # Rules judge these, and the instances that go.
    quiet: dict[str, Check] = {
        "region": when(is_regional(kind)),
        "provider": when(kind.partition("_")[0] in TARGETS),
        "count for_each": always if is_ours else _same_instances(kind),
        **quiet_wiring(forecast, resource),
    }
    if is_ours and GUARD in forecast.old.resources | forecast.new.resources:  # It has a rule.
        quiet["lifecycle.prevent_destroy"] = when(
            kind in ("aws_eks_cluster", "aws_efs_file_system")
        )
    if is_ours:
        quiet["lifecycle.ignore_changes"] = lambda old, new: (
            gains(old, new) and gains(new, [*listed(old), *_IGNORED])
        )
    if loss_of(forecast, forecast.origin[address], replaced=True) is HARMLESS:
        quiet["lifecycle.replace_triggered_by"] = always
    if kind == "aws_iam_role":  # A rule judges a boundary's change and its removal.
        # The option gives one to each of our roles, and an override to only one.
        roles = (body for a, body in forecast.new.of_type(kind).items() if forecast.is_ours(a))
        is_on_all = all(at(role, "permissions_boundary") for role in roles)
        quiet["permissions_boundary"] = lambda old, new: bool(old) or is_on_all
    elif kind == "aws_launch_template":
        groups = forecast.kept("aws_eks_node_group")
        if any(address in references(at(g.new, "launch_template.version")) for g in groups):
            quiet |= ROLLED_OUT
    elif kind == "aws_eks_addon":
        quiet |= quiet_in_addon(forecast, resource.new)
    elif kind == "kubernetes_manifest" and at(resource.new, "manifest.kind"):
        quiet["manifest"] = always  # It is judged as an object.
    elif kind == "helm_release":
        quiet |= quiet_in_release(forecast, forecast.origin[address])
    return quiet


def _same_instances(kind: str) -> Check:
    """Those that stay keep their values, and a new one is as harmless as a new resource."""

    def check(old: Any, new: Any) -> bool:
        if isinstance(old, dict) and isinstance(new, dict):
            is_same = all(old[key] == new[key] for key in old.keys() & new.keys())
            return is_same and (stands_alone(kind) or new.keys() <= old.keys())
        grows = isinstance(new, int) and new > (old if isinstance(old, int) else 1)
        return stands_alone(kind) or not grows

    return check


def _in_objects(comparison: Comparison, explained: _Explained) -> Iterator[Risk]:
    upgrades = upgraded(comparison)
    for found in comparison.objects:
        name = str(found.identity)
        if not found.new or found.old == found.new:
            continue
        if not found.old:
            if acts_on_what_runs(comparison, found):
                yield _risk(found.place, found.subject, "is new, and acts on what runs there", name)
        elif not found.address or type_of(found.address) == "kubernetes_manifest":
            fixed = {" ".join(IMMUTABLE.get(found.identity.kind, ())): always}
            is_upgraded = found.place in upgrades and is_hcloud_driver(found.new)
            quiet = first_of(
                explained[found.place, found.subject],
                fixed,
                {"rules *.args": always, "*.image": same_image} if is_upgraded else {},
                quiet_fields(found.old, found.new),
            )
            if paths := list(unjudged(found.old, found.new, quiet)):
                mask = Mask.of("", found.old, found.new)
                yield _risk(found.place, found.subject, _changes(paths, mask), name)
