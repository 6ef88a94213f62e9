"""Changes to the subnets that a cluster runs in, and to its way out to the internet."""

from collections.abc import Iterator
from typing import Any

from kubesynth.aws.network.vpc_options import MOST_AUTOMATIC_ZONES
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.instances import without_key
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, listed
from kubesynth.terraform.references import references

_KEEP_THEM = (
    "Keep each subnet's place in the list, its CIDR block and its zone, and add new subnets at "
    "the end. If azs now names the zones that the subnets already have, in their order, "
    "`terraform plan` shows no replacement."
)


def cluster_subnets(forecast: Forecast) -> Iterator[Risk]:
    """A cluster takes other subnets only in its own VPC and zones, and holds on to those it has."""
    for cluster in forecast.updated("aws_eks_cluster"):
        argument = "vpc_config.subnet_ids"
        old, new = (set(map(str, listed(ids))) for ids in forecast.values(cluster, argument))
        if lost := list(filter(forecast.destroys, _subnets(at(cluster.old, argument)))):
            yield Risk(
                f"the cluster and its nodes are in subnets that the apply would destroy "
                f"({', '.join(lost)}). AWS deletes no subnet that is in use",
                _KEEP_THEM,
                subject=cluster.address,
                covers=lost,
            )
        elif old != new:
            yield Risk(
                f"{cluster.address} gets {'other' if old & new else 'wholly other'} subnets, which "
                "EKS refuses unless they are in the cluster's VPC and cover the same zones",
                "Check both before you apply. For another VPC, add a second cluster.",
                warning=bool(old & new),
                subject=cluster.address,
            )


def nat_subnet(forecast: Forecast) -> Iterator[Risk]:
    """The gateway goes first, and the nodes are offline until its subnet is back."""
    for address, old, _ in forecast.kept("aws_nat_gateway"):
        # With a gateway in each zone, they take the first subnets.
        count = old["count"] if isinstance(old.get("count"), int) else MOST_AUTOMATIC_ZONES
        used = _subnets(at(old, "subnet_id"))[:count]
        if lost := list(filter(forecast.destroys, used)):
            yield Risk(
                f"the NAT gateway's subnet is replaced ({', '.join(lost)}), and {address} with "
                "it. The nodes lose their way to the internet, and stay without one if the new "
                "subnet's addresses are still taken",
                _KEEP_THEM,
                subject=address,
                covers=[forecast.origin[address], *lost],
            )


def new_nat_address(forecast: Forecast) -> Iterator[Risk]:
    """Each further gateway has an address of its own. A real plan lists each as a new resource."""
    created = set(map(without_key, forecast.created))
    blocks = {without_key(found.address): found for found in forecast.updated("aws_nat_gateway")}
    for block, gateway in blocks.items():
        old, new = (1 if count is None else count for count in forecast.values(gateway, "count"))
        is_known = isinstance(old, int) and isinstance(new, int)
        if block in created or (new > old if is_known else new not in (old, 1)):
            yield Risk(
                f"{block} {'gets' if is_known else 'may get'} more gateways. Some of the "
                "cluster's traffic then comes from new addresses, and its open connections break",
                "If an allow list names the output nat_ips, add the new ones right after the "
                "apply. Apply while no deployment runs.",
                subject=block,
                warning=True,
                kills_deployments=True,
            )


def _subnets(value: Any) -> list[str]:
    return [address for address in references(value) if type_of(address) == "aws_subnet"]
