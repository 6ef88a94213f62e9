"""Changes to who may reach a cluster's private endpoint."""

import re
from collections.abc import Iterator
from typing import Any

from kubesynth.changes.forecast import Forecast
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import stack_rule
from kubesynth.changes.rules.aws_access import admits
from kubesynth.changes.trees import at, canonical
from kubesynth.terraform.references import references

_BLOCK = re.compile(r"\d+(?:\.\d+){3}/\d+")
_GROUP = re.compile(r"sg-[0-9a-f]+")


@stack_rule("private-access")
def private_access(forecast: Forecast) -> Iterator[Risk]:
    """The network changes first, so the same apply can fail on its Helm releases."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = (at(body, "vpc_config.security_group_ids") for body in cluster[1:])
        closes = not _sources(old) <= _sources(new) or any(
            _narrows(at(group.old, "ingress"), at(group.new, "ingress"))
            for group in forecast.updated("aws_security_group")
            if group.address in references(new)
        )
        if closes:
            yield Risk(
                forecast.name,
                f"{cluster.address} closes its private endpoint to some callers. Terraform and "
                "kubectl are locked out if they are among them",
                "Check that they run at an address that is still admitted.",
                warning=True,
                subject=cluster.address,
            )


def _narrows(old: Any, new: Any) -> bool:
    before, after = (_BLOCK.findall(canonical(rules)) for rules in (old, new))
    return not (admits(after, before) and _sources(old) <= _sources(new))


def _sources(value: Any) -> set[str]:
    """The security groups that a value names, and all that it looks up, such as a VPC's blocks."""
    return {*references(value), *_GROUP.findall(canonical(value))}
