"""What EKS refuses of a cluster's version and subnets, and changes to its addons."""

from collections.abc import Iterator
from typing import Any

from kubesynth.aws.network.vpc_options import MOST_AUTOMATIC_ZONES
from kubesynth.aws.nodes.pod_fit import GROUP_LABEL
from kubesynth.catalog.eks_addons import known_addon
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, listed
from kubesynth.core.trees import dig_mapping
from kubesynth.core.versions import KubernetesVersion
from kubesynth.terraform.references import is_fixed, references

_ADDON = "aws_eks_addon"
_KEEP_THEM = (
    "Keep each subnet's place in the list, its CIDR block and its zone, and add new subnets at "
    "the end. If azs now names the zones that the subnets already have, in their order, "
    "`terraform plan` shows no replacement."
)


def version_step(forecast: Forecast) -> Iterator[Risk]:
    """EKS moves a control plane up, by one minor version at a time."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = map(_version, forecast.values(cluster, "version"))
        if old and new and new < old:
            yield Risk(
                f"{cluster.address} goes from Kubernetes {old} down to {new}, "
                "which an apply can't do",
                f"Keep kubernetes_version at {old}, or add a second cluster on {new}. Within 7 "
                "days of an upgrade, you can undo it outside Terraform with EKS's own rollback.",
                subject=f"{cluster.address}/{old}-{new}",
            )
        elif old and new and new.minor > old.minor + 1:
            yield Risk(
                f"{cluster.address} goes from Kubernetes {old} to {new}, "
                "and EKS upgrades one minor version at a time",
                "Set kubernetes_version, synthesize and apply for each step:",
                [f"1.{minor} -> 1.{minor + 1}" for minor in range(old.minor, new.minor)],
                subject=f"{cluster.address}/{old}-{new}",
            )


def stale_addon_pin(forecast: Forecast) -> Iterator[Risk]:
    """A pinned addon stays behind in an upgrade, and the plan says nothing of it."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = map(_version, forecast.values(cluster, "version"))
        if not (old and new and new > old):
            continue
        for addon in forecast.kept("aws_eks_addon"):
            before, pin = forecast.values(addon, "addon_version")
            is_ours = forecast.values(addon, "cluster_name") == forecast.values(cluster, "name")
            if is_ours and pin == before and is_fixed(pin):
                name = str(at(addon.new, "addon_name"))
                yield Risk(
                    f"the {name} addon stays pinned at {pin} while the cluster moves to {new}",
                    f"Remove {name.replace('-', '_')}_version to follow EKS's default, "
                    "or choose a version from:",
                    [
                        f"aws eks describe-addon-versions --addon-name {name} "
                        f"--kubernetes-version {new}"
                    ],
                    warning=True,
                    subject=addon.address,
                )


def _version(value: Any) -> KubernetesVersion | None:
    try:
        return KubernetesVersion.parse(value)
    except ValueError:  # An expression, or unset.
        return None


def volume_driver_removed(forecast: Forecast) -> Iterator[Risk]:
    for address in forecast.deleted:
        old = forecast.old.resources[address]
        if type_of(address) == _ADDON and known_addon(str(at(old, "addon_name"))).serves_volumes:
            yield Risk(
                f"{address} is destroyed. Without the driver no pod can mount its volumes, and "
                "deleting a claim no longer deletes the volume",
                "Undo the change, unless nothing uses such a volume.",
                subject=address,
                covers=[address],
            )


def addon_settings_stay(forecast: Forecast) -> Iterator[Risk]:
    """The provider keeps an addon's configuration when the argument goes away."""
    groups = [at(g, "node_group_name") for g in forecast.new.of_type("aws_eks_node_group").values()]
    for address, old, new in forecast.updated(_ADDON):
        settings = at(old, "configuration_values")
        if settings not in (None, "{}", {}) and at(new, "configuration_values") is None:
            group = dig_mapping(settings, "nodeSelector").get(GROUP_LABEL)
            is_homeless = group is not None and group not in groups
            outcome = f", which ties it to the removed group {group}" if is_homeless else ""
            yield Risk(
                f"{address} is no longer given a configuration, so it keeps the old one{outcome}",
                f"To clear it, apply `{at(new, 'addon_name')}: {{configuration_values: {{}}}}` "
                "under `addons`.",
                warning=not is_homeless,
                subject=address,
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


def _subnets(value: Any) -> list[str]:
    return [address for address in references(value) if type_of(address) == "aws_subnet"]
