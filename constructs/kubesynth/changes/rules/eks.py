"""What EKS refuses, and what it does to running nodes."""

import shlex
from collections.abc import Iterator
from typing import Any

from kubesynth.catalog.charts import AUTOSCALER
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import stack_rule
from kubesynth.changes.trees import at
from kubesynth.core.versions import KubernetesVersion
from kubesynth.terraform.references import references

# A change to any other argument gives a launch template a new version.
_UNVERSIONED = {"tags", "tags_all", "default_version", "depends_on", "lifecycle", "provider"}


@stack_rule("version-step")
def version_step(forecast: Forecast) -> Iterator[Risk]:
    """EKS moves a control plane up, by one minor version at a time."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = map(_version, forecast.values(cluster, "version"))
        if old and new and new < old:
            yield Risk(
                forecast.name,
                f"{cluster.address} goes from Kubernetes {old} down to {new}, "
                "which an apply can't do",
                f"Keep kubernetes_version at {old}, or add a second cluster on {new}. Within 7 "
                "days of an upgrade, you can undo it outside Terraform with EKS's own rollback.",
                subject=f"{cluster.address}/{old}-{new}",
            )
        elif old and new and new.minor > old.minor + 1:
            yield Risk(
                forecast.name,
                f"{cluster.address} goes from Kubernetes {old} to {new}, "
                "and EKS upgrades one minor version at a time",
                "Set kubernetes_version, synthesize and apply for each step:",
                [f"1.{minor} -> 1.{minor + 1}" for minor in range(old.minor, new.minor)],
                subject=f"{cluster.address}/{old}-{new}",
            )


@stack_rule("new-nodes")
def new_nodes(forecast: Forecast) -> Iterator[Risk]:
    """A deployment runs in a pod that can't move, so it dies with its node."""
    for group in forecast.kept("aws_eks_node_group"):
        old, new = forecast.values(group, "version")
        if cause := forecast.replacement(group.address):
            event = f"is replaced, since {cause}"
        elif old != new and new is not None:
            event = "replaces its nodes in turn, for the new Kubernetes version"
        elif changed := template_changes(forecast, group):
            event = f"replaces its nodes in turn, for the launch template's {', '.join(changed)}"
        else:
            continue
        outcome, advice = "Running deployments are killed", "Apply while no deployment runs."
        if not (cause or at(group.new, "force_update_version")):
            outcome = (
                "A running deployment can fail the update: EKS stops with PodEvictionFailure "
                "after 15 minutes"
            )
            advice = "Apply while no deployment runs, or set force_node_update, which kills it."
        if forecast.values(group, "capacity_type") == ("SPOT", "ON_DEMAND"):
            advice += " To keep the Spot nodes, which cost less, set capacity_type to SPOT."
        yield Risk(
            forecast.name,
            f"{group.address} {event}. {outcome}",
            advice,
            warning=True,
            subject=group.address,
            covers=[forecast.origin[group.address]],
        )


@stack_rule("stale-addon-pin")
def stale_addon_pin(forecast: Forecast) -> Iterator[Risk]:
    """A pinned addon stays behind in an upgrade, and the plan says nothing of it."""
    for cluster in forecast.updated("aws_eks_cluster"):
        old, new = map(_version, forecast.values(cluster, "version"))
        if not (old and new and new > old):
            continue
        for addon in forecast.kept("aws_eks_addon"):
            before, pin = forecast.values(addon, "addon_version")
            is_ours = forecast.values(addon, "cluster_name") == forecast.values(cluster, "name")
            if is_ours and pin == before and _is_fixed(pin):
                name = str(at(addon.new, "addon_name"))
                yield Risk(
                    forecast.name,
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


@stack_rule("raised-minimum")
def raised_minimum(forecast: Forecast) -> Iterator[Risk]:
    """Terraform leaves the desired size alone, and EKS refuses a minimum above it."""
    for group in forecast.updated("aws_eks_node_group"):
        old, new = forecast.values(group, "scaling_config.min_size")
        desired = forecast.values(group, "scaling_config.desired_size")
        if not (isinstance(old, int) and isinstance(new, int) and new > old):
            continue
        if desired[0] != desired[1]:  # Terraform sets the size itself.
            continue
        old_most = forecast.values(group, "scaling_config.max_size")[0]
        yield Risk(
            forecast.name,
            f"the minimum of {group.address} rises from {old} to {new}, which EKS refuses while "
            f"the group's desired size is below {new}",
            f"If it has fewer than {new} nodes, resize it before you apply:",
            [_resize_command(forecast, group, new)],
            warning=not (isinstance(old_most, int) and old_most < new),
            subject=group.address,
        )


@stack_rule("lowered-minimum")
def lowered_minimum(forecast: Forecast) -> Iterator[Risk]:
    """Terraform leaves the desired size alone, so only the cluster autoscaler would lower it."""
    if any(
        type_of(address) == "helm_release" and at(body, "chart") == AUTOSCALER.name
        for address, body in forecast.new.resources.items()
    ):
        return
    for group in forecast.updated("aws_eks_node_group"):
        old, new = forecast.values(group, "scaling_config.min_size")
        desired = forecast.values(group, "scaling_config.desired_size")
        if not (isinstance(old, int) and isinstance(new, int)) or desired[0] != desired[1]:
            continue
        # The size that a new group would get, which leaves the controllers a node.
        first = at(group.new, "scaling_config.desired_size")
        size = max(new, first) if isinstance(first, int) else new
        if size < old:
            yield Risk(
                forecast.name,
                f"the minimum of {group.address} falls from {old} to {new}, but the group keeps "
                "its nodes, since no cluster autoscaler shrinks it",
                "Resize it after you apply, while no deployment runs:",
                [_resize_command(forecast, group, size)],
                warning=True,
                subject=group.address,
            )


@stack_rule("lowered-maximum")
def lowered_maximum(forecast: Forecast) -> Iterator[Risk]:
    """EKS refuses a maximum below the desired size, too."""
    for group in forecast.updated("aws_eks_node_group"):
        old, new = forecast.values(group, "scaling_config.max_size")
        if isinstance(old, int) and isinstance(new, int) and new < old:
            old_least = forecast.values(group, "scaling_config.min_size")[0]
            yield Risk(
                forecast.name,
                f"the maximum of {group.address} falls from {old} to {new}, and EKS refuses a "
                "maximum below the running size",
                f"If it has more than {new} nodes, resize it before you apply, while no "
                "deployment runs:",
                [_resize_command(forecast, group, new)],
                warning=not (isinstance(old_least, int) and new < old_least),
                subject=group.address,
            )


@stack_rule("no-nodes")
def no_nodes(forecast: Forecast) -> Iterator[Risk]:
    old, new = (
        [address for address in stack.resources if type_of(address) == "aws_eks_node_group"]
        for stack in (forecast.old, forecast.new)
    )
    is_lost = old and not new and all(map(forecast.destroys, old))
    if is_lost and forecast.updated("aws_eks_cluster"):
        yield Risk(
            forecast.name,
            f"the cluster's last node group is destroyed ({', '.join(old)}), so no pod can run",
            "Undo the change, unless the cluster has nodes that this stack doesn't manage.",
            covers=old,
        )


def _resize_command(forecast: Forecast, group: Kept, size: int) -> str:
    least, most = (forecast.values(group, f"scaling_config.{n}_size")[1] for n in ("min", "max"))
    arguments = {
        "--cluster-name": forecast.values(group, "cluster_name")[0],
        "--nodegroup-name": forecast.values(group, "node_group_name")[0],
        "--region": at(forecast.new.provider_of(group.address), "region"),
        "--scaling-config": f"minSize={least},maxSize={most},desiredSize={size}",
    }
    flags = [
        f"{flag} {shlex.quote(value) if _is_fixed(value) else flag[2:].upper()}"
        for flag, value in arguments.items()
    ]
    return " ".join(["aws eks update-nodegroup-config", *flags])


def template_changes(forecast: Forecast, group: Kept) -> list[str]:
    old_version, version = (at(body, "launch_template.version") for body in (group.old, group.new))
    if forecast.difference("version", old_version, version):
        return ["version"]
    return [
        argument
        for address, old, new in forecast.kept("aws_launch_template")
        if address in references(version)
        for argument in sorted((old.keys() | new.keys()) - _UNVERSIONED)
        if forecast.difference(argument, old.get(argument), new.get(argument))
    ]


def _is_fixed(value: Any) -> bool:
    return isinstance(value, str) and "${" not in value


def _version(value: Any) -> KubernetesVersion | None:
    try:
        return KubernetesVersion.parse(value)
    except ValueError:  # An expression, or unset.
        return None
