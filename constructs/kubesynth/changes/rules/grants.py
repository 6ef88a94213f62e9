"""Wider access, which is a warning, and access for everyone, which is an error."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubesynth.aws.pod_role import ROLE_ANNOTATION
from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.env0 import SERVICE_ACCOUNT_VALUE
from kubesynth.changes.charts import helm_value, kept_releases
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.harmless import address_blocks, admits, admits_all_of, gains
from kubesynth.changes.policies import Right, gained, rights, switches_pod_roles
from kubesynth.changes.risk import Risk, some_of
from kubesynth.changes.trees import at, canonical, entries, listed
from kubesynth.terraform.references import is_fixed, references

_POLICIES = ("assume_role_policy", "policy", "access_policies", "inline_policy.policy")
_ROLE_GRANTS = re.compile(r"aws_iam_(\w+_)?policy_attachments?(_exclusive)?|aws_iam_\w+_policy")
_HOLDERS = ("role", "user", "group")
_ALL_RIGHTS = re.compile(r"policy/(AdministratorAccess|PowerUserAccess|IAMFullAccess)$")
_ANY_PRINCIPAL = re.compile(r"(identifiers|Principal(\W+AWS)?)\W+\*")
_HOPS = "metadata_options.http_put_response_hop_limit"
_EVERYONE = ("system:anonymous", "system:unauthenticated", "system:authenticated")
# The settings, of any type, that admit everyone.
_PUBLIC = {
    "acl": ("public-read", "public-read-write", "authenticated-read"),
    "authorization_type": ("NONE",),
    "member": ("allUsers", "allAuthenticatedUsers"),
    "members": ("allUsers", "allAuthenticatedUsers"),
    "principal": ("*",),
    "publicly_accessible": (True,),
}


def wider_access(comparison: Comparison) -> Iterator[Risk]:
    for name, forecast in comparison.with_added_stacks().items():
        if forecast.is_unchanged:
            continue
        risks = [*_boundaries(forecast), *_deployments(forecast)]
        for resource in (*forecast.kept(), *forecast.added()):
            if resource.address not in forecast.affected:
                continue
            old, new = forecast.settled(resource)
            if old == new or resource.address in forecast.new.imported():
                continue
            if found := list(_of_a_resource(forecast, Kept(resource.address, old, new))):
                explains = [path for risk in found for path in risk.explains]
                risks.append(replace(min(found, key=lambda r: r.warning), explains=explains))
        yield from (replace(risk, place=name) for risk in risks)
    yield from _bindings(comparison)


def _risk(subject: str, event: str, argument: str = "", everyone: bool = False) -> Risk:
    advice = "Name who needs the access." if everyone else "Check that this access is meant."
    explains = [(subject, argument)]
    return Risk(
        f"{subject} {event}", advice, subject=subject, warning=not everyone, explains=explains
    )


def _of_a_resource(forecast: Forecast, resource: Kept) -> Iterator[Risk]:
    address, old, new = resource
    kind = type_of(address)
    for argument, values in _PUBLIC.items():
        before, after = (any(v in values for v in listed(at(b, argument))) for b in (old, new))
        if after and not before and not (at(new, "source_arn") or at(new, "source_account")):
            yield _risk(address, f"is open to everyone, by its {argument}", argument, everyone=True)
    is_open = [
        at(b, "remote_access") and not at(b, "remote_access.source_security_group_ids")
        for b in (old, new)
    ]
    if is_open[1] and not is_open[0]:
        yield _risk(address, "opens SSH to the whole internet", "remote_access", everyone=True)
    yield from _policies(forecast, resource)
    yield from _ingress(forecast, resource)
    if kind == "aws_launch_template" and at(old, _HOPS) == 1 != at(new, _HOPS):
        yield _risk(address, "lets every pod use its node's role", _HOPS)
    if not old and _ROLE_GRANTS.fullmatch(kind):
        yield from _new_rights(forecast, resource)
    # On a new cluster, nobody has had less.
    if not forecast.updated("aws_eks_cluster"):
        return
    if kind == "aws_eks_cluster":
        if not admits_all_of(*(at(body, "vpc_config.security_group_ids") for body in (old, new))):
            yield _risk(
                address,
                "gets a security group, and admits whom that admits",
                "vpc_config.security_group_ids",
            )
    elif kind == "aws_eks_access_entry":
        if not gains(at(new, "kubernetes_groups"), at(old, "kubernetes_groups")):
            yield _risk(
                address,
                "joins a Kubernetes group, and gets what is bound to it",
                "kubernetes_groups",
            )
        if (
            not old
            and at(new, "type") not in (None, "STANDARD")
            and is_fixed(at(new, "principal_arn"))
        ):
            yield _risk(address, "lets its principal act as a node")
    elif kind == "aws_eks_access_policy_association" and not old:
        who, policy = (str(at(new, key)) for key in ("principal_arn", "policy_arn"))
        who = "a new principal" if "${" in who else who
        yield _risk(address, f"gives {who} the cluster's {policy.rpartition('/')[2]}")


def _policies(forecast: Forecast, resource: Kept) -> Iterator[Risk]:
    address, is_ours = resource.address, forecast.is_ours(resource.address)
    for argument in _POLICIES:
        old, new = at(resource.old, argument), at(resource.new, argument)
        if not isinstance(new, dict) and "${" not in str(new):
            continue
        more = gained(old, new)
        # A policy that only Terraform can read.
        is_open = [bool(_ANY_PRINCIPAL.search(str(side))) for side in (old, new)]
        if any(right.is_for_everyone for right in more) or (
            is_open == [False, True]
            and isinstance(new, str)
            and not re.search("[Cc]ondition|Deny", new)
        ):
            yield _risk(address, f"admits everyone in its {argument}", argument, everyone=True)
        elif resource.old and more and not (is_ours and switches_pod_roles(old, new)):
            event = "trusts callers" if argument == "assume_role_policy" else "allows actions"
            less = ", and no longer all that it did" if gained(new, old) else ""
            yield _risk(address, f"{event} that it didn't before{less}", argument)
        elif not resource.old and _names_a_new_account(forecast, more):
            yield _risk(address, "admits an account that the stack didn't name before", argument)


def _names_a_new_account(forecast: Forecast, granted: list[Right]) -> bool:
    accounts = {found for right in granted for found in re.findall(r"\b\d{12}\b", right.principal)}
    known = canonical(forecast.old.blocks) if accounts else ""
    return bool(forecast.old.resources) and any(account not in known for account in accounts)


def _new_rights(forecast: Forecast, grant: Kept) -> Iterator[Risk]:
    """A new role with its first rights widens nothing, unless they are all rights."""
    holders = references([at(forecast.new.resources[grant.address], k) for k in _HOLDERS])
    is_for_a_new_role = any(address in forecast.created for address in holders)
    actions = {right.action for right in rights(at(grant.new, "policy")) if right.allows}
    if actions & {"*", "iam:*"} or _ALL_RIGHTS.search(str(at(grant.new, "policy_arn"))):
        if forecast.old.resources:
            yield _risk(grant.address, "grants an administrator's rights")
    elif not is_for_a_new_role and forecast.old.resources:
        yield _risk(grant.address, "gives more rights to a role or user that exists")


def _ingress(forecast: Forecast, resource: Kept) -> Iterator[Risk]:
    address, kind = resource.address, type_of(resource.address)
    if kind in ("aws_security_group", "aws_default_security_group"):
        argument = "ingress"
    elif kind == "aws_vpc_security_group_ingress_rule" or (
        kind == "aws_security_group_rule" and at(resource.new, "type") == "ingress"
    ):
        argument = ""
    else:
        return
    old, new = (_without_words(at(b, argument) if argument else b) for b in resource[1:])
    was_open, is_open = ([rule for rule in side if _admits_everyone(rule)] for side in (old, new))
    if not gains(is_open, was_open):
        yield _risk(address, "admits the whole internet", argument, everyone=True)
    elif resource.old and not admits_all_of(old, new):
        less = "" if admits_all_of(new, old) else ", and no longer all that it did"
        yield _risk(address, f"admits callers that it didn't before{less}", argument)


def _without_words(rules: Any) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in entries(rule) if key not in ("description", "tags")}
        for rule in listed(rules)
    ]


def _admits_everyone(rule: Any) -> bool:
    return any(admits(address_blocks(rule), [everyone]) for everyone in ("0.0.0.0/0", "::/0"))


def _boundaries(forecast: Forecast) -> Iterator[Risk]:
    changes = forecast.changes("aws_iam_role", "permissions_boundary")
    if roles := {role.address: new for role, old, new in changes if old}:
        event = "is another one for" if all(roles.values()) else "no longer limits"
        yield Risk(
            f"the permissions boundary {event} {some_of(list(roles), 3)}",
            "Check that the roles may have all that their policies allow.",
            subject="permissions_boundary",
            warning=True,
        )


def _deployments(forecast: Forecast) -> Iterator[Risk]:
    for address, old, new in kept_releases(forecast, AGENT):
        before, after = (helm_value(body, SERVICE_ACCOUNT_VALUE) for body in (old, new))
        if after and before != after:
            event = "runs deployments as another service account, with that account's rights"
            yield _risk(address, event, f"values.{SERVICE_ACCOUNT_VALUE}")
    for account in forecast.updated("kubernetes_service_account_v1"):
        old, new = (
            dict(entries(at(body, "metadata.annotations"))).get(ROLE_ANNOTATION)
            for body in forecast.settled(account)
        )
        if old and new and old != new:
            yield _risk(account.address, "gives its pods another role", "metadata.annotations")


def _bindings(comparison: Comparison) -> Iterator[Risk]:
    for found in comparison.objects:
        if not (found.new and found.identity.kind.endswith("RoleBinding")):
            continue
        old, new = (listed(at(side, "subjects")) for side in (found.old, found.new))
        names = [at(subject, "name") for subject in new if subject not in old]
        others = comparison.objects_in(found.place)
        # A chart's binding comes with its role. Any other is to rights that exist.
        roles = [o.identity.name for o in others if o.identity.kind.endswith("Role") and not o.old]
        forecast = comparison.forecasts.get(found.place)
        is_ours = bool(forecast and found.address and forecast.is_ours(found.address))
        is_alone = at(found.new, "roleRef.name") not in roles and any(o.old for o in others)
        if any(name in _EVERYONE for name in names):
            risk = _risk(found.subject, "binds its role to everyone", "subjects", everyone=True)
        elif names and (found.old or (is_alone and not is_ours) or _is_admin(found.new)):
            risk = _risk(found.subject, "binds its role to someone new", "subjects")
        else:
            continue
        yield replace(risk, place=found.place)


def _is_admin(binding: Any) -> bool:
    return bool(at(binding, "roleRef.name") == "cluster-admin")
