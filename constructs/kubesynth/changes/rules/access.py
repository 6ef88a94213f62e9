"""Changes to who may reach a cluster, to a stack's account, and to who calls AWS for it."""

from collections.abc import Iterator
from typing import Any

from kubesynth.aws.option_types import account_in, without_path
from kubesynth.catalog.eks import ADMIN_POLICY
from kubesynth.changes.documents import Stack
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.harmless import admits, admits_all_of, gains
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, listed
from kubesynth.terraform.references import references

_EVERYONE = ["0.0.0.0/0"]


def no_admin(forecast: Forecast) -> Iterator[Risk]:
    admins = _admin_grants(forecast.old)
    is_lost = admins and all(map(forecast.destroys, admins)) and not _admin_grants(forecast.new)
    if is_lost and forecast.updated("aws_eks_cluster"):
        yield Risk(
            f"the cluster loses its last admin ({', '.join(admins)}), so Terraform can no longer "
            "manage what runs in it",
            "Name an admin in admin_principal_arns.",
            covers=admins,
        )


def endpoint_access(forecast: Forecast) -> Iterator[Risk]:
    """The cluster changes first, so the same apply can fail on its Helm releases."""
    for cluster in forecast.updated("aws_eks_cluster"):
        was_open, is_open = (
            value is not False
            for value in forecast.values(cluster, "vpc_config.endpoint_public_access")
        )
        old, new = forecast.values(cluster, "vpc_config.public_access_cidrs")
        old, new = old or _EVERYONE, new or _EVERYONE
        if is_open and admits(new, _EVERYONE) and not (was_open and admits(old, _EVERYONE)):
            yield Risk(
                f"{cluster.address} opens its public endpoint to the whole internet",
                "List who may reach it in public_access_cidrs.",
                subject=cluster.address,
            )
        elif was_open and not (is_open and admits(new, old)):
            to_whom = " to some addresses" if is_open else ""
            to_whom += ", and opens it to others" if is_open and not admits(old, new) else ""
            yield Risk(
                f"{cluster.address} closes its public endpoint{to_whom}. Terraform and kubectl are "
                "locked out if they run there",
                "Check that they run in the VPC, or at an address that is still admitted.",
                warning=True,
                subject=cluster.address,
            )
        elif is_open and not (was_open and admits(old, new)):
            yield Risk(
                f"{cluster.address} opens its public endpoint to more addresses",
                "Check that this access is meant.",
                warning=True,
                subject=cluster.address,
            )


def fewer_groups(forecast: Forecast) -> Iterator[Risk]:
    for entry, old, new in forecast.changes("aws_eks_access_entry", "kubernetes_groups"):
        if not gains(old, new):
            yield Risk(
                f"{entry.address} leaves a Kubernetes group, and loses what is bound to it",
                "Check that its principal no longer needs that access.",
                warning=True,
                subject=entry.address,
            )


def _admin_grants(stack: Stack) -> list[str]:
    return [
        address
        for address, body in stack.of_type("aws_eks_access_policy_association").items()
        if str(at(body, "policy_arn")).endswith(f"/{ADMIN_POLICY}")
        and at(body, "access_scope.type") == "cluster"
    ]


def private_access(forecast: Forecast) -> Iterator[Risk]:
    """The network changes first, so the same apply can fail on its Helm releases."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = (at(body, "vpc_config.security_group_ids") for body in cluster[1:])
        narrowed = [
            (group.address, "ingress")
            for group in forecast.updated("aws_security_group")
            if group.address in references(new)
            and not admits_all_of(at(group.new, "ingress"), at(group.old, "ingress"))
        ]
        if narrowed or not admits_all_of(new, old):
            yield Risk(
                f"{cluster.address} closes its private endpoint to some callers. Terraform and "
                "kubectl are locked out if they are among them",
                "Check that they run at an address that is still admitted.",
                explains=narrowed,
                warning=True,
                subject=cluster.address,
            )


def account_of(provider: Any) -> str | None:
    """The one account that an AWS provider's settings allow, if they tell it."""
    allowed = [str(account) for account in listed(at(provider, "allowed_account_ids"))]
    if len(allowed) == 1 and allowed[0].isdigit():
        return allowed[0]
    return account_in(at(provider, "assume_role.role_arn"))


def other_account(forecast: Forecast) -> Iterator[Risk]:
    old, new = map(account_of, _providers(forecast))
    if old and new and old != new:
        yield Risk(
            f"the account changes from {old} to {new}. Terraform moves nothing: it finds no "
            "resource in the new account, creates them again, and forgets those in the old one",
            f"Undo the change, unless {old} was a mistake and the stack is in {new}. To move, add "
            "a second stack and copy the data.",
        )


def any_account(forecast: Forecast) -> Iterator[Risk]:
    old, new = _providers(forecast)
    is_open = new and not (at(new, "allowed_account_ids") or account_of(new))
    if is_open and at(old, "allowed_account_ids"):
        yield Risk(
            "the stack no longer names its account, so a plan accepts any credentials",
            "Keep account_id.",
            warning=True,
        )


def new_caller(forecast: Forecast) -> Iterator[Risk]:
    """The plan reads the releases as the new caller, before any entry could be made for it."""
    old, new = _providers(forecast)
    was, role = (at(provider, "assume_role.role_arn") for provider in (old, new))
    profile_decides = not role and at(old, "profile") != at(new, "profile")
    if not forecast.updated("aws_eks_cluster") or (was == role and not profile_decides):
        return
    grants = (forecast.old.resources[address] for address in _admin_grants(forecast.old))
    admins = [str(at(grant, "principal_arn")) for grant in grants]
    if role and without_path(str(role)) in map(without_path, admins):
        return
    # The output doesn't tell who created the cluster, unless a role was set.
    may_be_the_creator = not was and any("${" in admin for admin in admins)
    yield Risk(
        f"Terraform now reaches the cluster as {role or 'another caller'}, and the creator's "
        "access entry stays as it is. Unless that caller is an admin already, the plan fails "
        "with Unauthorized",
        "First add the new caller to admin_principal_arns, and apply as the old one. Then change "
        "the caller.",
        warning=not role or may_be_the_creator or "${" in str(role),
    )


def _providers(forecast: Forecast) -> tuple[Any, Any]:
    return forecast.old.blocks.get("provider.aws"), forecast.new.blocks.get("provider.aws")
