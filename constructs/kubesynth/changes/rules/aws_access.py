"""Changes that lock Terraform, or anyone else, out of a cluster."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import collapse_addresses, ip_network
from typing import Any

from kubesynth.changes.documents import Stack, type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import stack_rule
from kubesynth.changes.trees import at, listed

_ADMIN_POLICY = "/AmazonEKSClusterAdminPolicy"
_EVERYONE = ["0.0.0.0/0"]


@stack_rule("no-admin")
def no_admin(forecast: Forecast) -> Iterator[Risk]:
    admins = admin_grants(forecast.old)
    is_lost = admins and all(map(forecast.destroys, admins)) and not admin_grants(forecast.new)
    if is_lost and forecast.updated("aws_eks_cluster"):
        yield Risk(
            forecast.name,
            f"the cluster loses its last admin ({', '.join(admins)}), so Terraform can no longer "
            "manage what runs in it",
            "Name an admin in admin_principal_arns.",
            covers=admins,
        )


@stack_rule("endpoint-access")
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
                forecast.name,
                f"{cluster.address} opens its public endpoint to the whole internet",
                "List who may reach it in public_access_cidrs.",
                subject=cluster.address,
            )
        elif was_open and not (is_open and admits(new, old)):
            yield Risk(
                forecast.name,
                f"{cluster.address} closes its public endpoint"
                f"{' to some addresses' if is_open else ''}. Terraform and kubectl are locked out "
                "if they run there",
                "Check that they run in the VPC, or at an address that is still admitted.",
                warning=True,
                subject=cluster.address,
            )


@stack_rule("fewer-groups")
def fewer_groups(forecast: Forecast) -> Iterator[Risk]:
    for entry in forecast.updated("aws_eks_access_entry"):
        old, new = map(listed, forecast.values(entry, "kubernetes_groups"))
        if any(group not in new for group in old):
            yield Risk(
                forecast.name,
                f"{entry.address} leaves a Kubernetes group, and loses what is bound to it",
                "Check that its principal no longer needs that access.",
                warning=True,
                subject=entry.address,
            )


def admin_grants(stack: Stack) -> list[str]:
    return [
        address
        for address, body in stack.resources.items()
        if type_of(address) == "aws_eks_access_policy_association"
        and str(at(body, "policy_arn")).endswith(_ADMIN_POLICY)
        and at(body, "access_scope.type") == "cluster"
    ]


def admits(new: Any, old: Any) -> bool:
    """Whether the new blocks hold all of the old ones."""
    if all(block in listed(new) for block in listed(old)):
        return True
    with suppress(ValueError, TypeError):  # An expression, or IPv4 beside IPv6.
        before, after = ([ip_network(block) for block in listed(side)] for side in (old, new))
        return _collapsed(before + after) == _collapsed(after)
    return False


def _collapsed(networks: list[Any]) -> list[Any]:
    return list(collapse_addresses(networks))
