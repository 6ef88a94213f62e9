"""What a change to a node group does to its running nodes, and the sizes that EKS refuses."""

import re
import shlex
from collections.abc import Iterator
from itertools import product
from typing import Any

from kubesynth.aws.nodes.options import GROUP_LABEL
from kubesynth.catalog.charts import AUTOSCALER
from kubesynth.changes.charts import group_name
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, canonical, listed
from kubesynth.core.versions import version_numbers
from kubesynth.terraform.references import as_written, is_fixed, references

_RELEASE = re.compile(r"\d+\.\d+\.\d+-(\w{8})")
# EKS gives the cluster's own to a template that names none.
_OWN = "cluster_security_group_id"
_SECURITY_GROUP = re.compile(rf"{_OWN}|sg-[0-9a-f]+|aws_security_group\.[\w-]+")
_BARRING = ("NO_EXECUTE", "NO_SCHEDULE")
# A change to any other argument gives a launch template a new version.
_UNVERSIONED = {"tags", "tags_all", "default_version", "depends_on", "lifecycle", "provider"}


def new_nodes(forecast: Forecast) -> Iterator[Risk]:
    """A deployment runs in a pod that can't move, so it dies with its node."""
    for group in forecast.kept("aws_eks_node_group"):
        old, new = forecast.values(group, "version")
        if cause := forecast.replacement(group.address):
            event = f"is replaced, since {cause}"
        elif old != new and new is not None:
            event = "replaces its nodes in turn, for the new Kubernetes version"
        elif changed := _template_changes(forecast, group):
            event = f"replaces its nodes in turn, for the launch template's {', '.join(changed)}"
        else:
            continue
        outcome, advice = "Running deployments are killed", "Apply while no deployment runs."
        if cause and at(group.new, "lifecycle.create_before_destroy"):
            outcome = f"The new group is ready before the old one is drained. {outcome}"
        if not (cause or at(group.new, "force_update_version")):
            outcome = (
                "A running deployment can fail the update: EKS stops with PodEvictionFailure "
                "after 15 minutes"
            )
            advice = "Apply while no deployment runs, or set force_node_update, which kills it."
        if _are_parted(forecast, group):
            outcome += ". Old and new nodes share no security group, so pods can lose DNS and EFS"
            advice += " First give the nodes both groups, and apply."
        if forecast.values(group, "capacity_type") == ("SPOT", "ON_DEMAND"):
            advice += " To keep the Spot nodes, which cost less, set capacity_type to SPOT."
        yield Risk(
            f"{group.address} {event}. {outcome}",
            advice,
            warning=True,
            subject=group.address,
            covers=[forecast.origin[group.address]],
            kills_deployments=True,
        )


def _are_parted(forecast: Forecast, group: Kept) -> bool:
    for address, *bodies in forecast.kept("aws_launch_template"):
        if address in references(at(group.new, "launch_template")):
            old, new = (
                {*_SECURITY_GROUP.findall(canonical(at(body, "vpc_security_group_ids") or _OWN))}
                for body in bodies
            )
            return bool(old and new and not old & new)
    return False


def lost_home(comparison: Comparison) -> Iterator[Risk]:
    """Within its own stack, a group that goes waits until the pods have been sent elsewhere."""
    for name, forecast in comparison.forecasts.items():
        groups = forecast.old.of_type("aws_eks_node_group")
        gone = [address for address in groups if address in forecast.deleted]
        is_renamed = any(type_of(address) == "aws_eks_node_group" for address in forecast.created)
        waits = any(a.endswith("_node_groups") for a in forecast.old.of_type("random_id"))
        if gone and is_renamed and not waits:
            yield Risk(
                f"{gone[0]} goes before the new group is ready, since the state is from before "
                "kubesynth kept that order",
                "Apply the upgrade of kubesynth first, with the groups as they were.",
                place=name,
                warning=True,
                subject=gone[0],
            )
        for address, (other, theirs) in product(gone, comparison.forecasts.items()):
            selector = canonical({GROUP_LABEL: group_name(groups[address])})[1:-1]
            releases = canonical(theirs.old.of_type("helm_release"))
            reads_it = any(block.endswith(f"-input-{name}") for block in theirs.old.blocks)
            if reads_it and selector in releases:
                yield Risk(
                    f"its pods select {address} of {name}, and have no node from that stack's "
                    "apply until this one's",
                    "Keep the group, move the pods with `placement`, and apply all stacks. Then "
                    "remove the group.",
                    place=other,
                    warning=True,
                    subject=address,
                )


def _limit_changes(forecast: Forecast, limit: str) -> Iterator[tuple[Kept, int, int]]:
    for group, old, new in forecast.changes("aws_eks_node_group", f"scaling_config.{limit}_size"):
        if isinstance(old, int) and isinstance(new, int):
            yield group, old, new


def _keeps_its_size(forecast: Forecast, group: Kept) -> bool:
    old, new = forecast.values(group, "scaling_config.desired_size")
    return bool(old == new)


def raised_minimum(forecast: Forecast) -> Iterator[Risk]:
    """Terraform leaves the desired size alone, and EKS refuses a minimum above it."""
    for group, old, new in _limit_changes(forecast, "min"):
        if new > old and _keeps_its_size(forecast, group):
            old_most = forecast.values(group, "scaling_config.max_size")[0]
            yield Risk(
                f"the minimum of {group.address} rises from {old} to {new}, which EKS refuses "
                f"while the group's desired size is below {new}",
                f"If it has fewer than {new} nodes, resize it before you apply:",
                _resize_command(forecast, group, new),
                warning=not (isinstance(old_most, int) and old_most < new),
                subject=group.address,
            )


def lowered_minimum(forecast: Forecast) -> Iterator[Risk]:
    """Terraform leaves the desired size alone, so only the cluster autoscaler would lower it."""
    releases = forecast.new.of_type("helm_release").values()
    if any(at(release, "chart") == AUTOSCALER.name for release in releases):
        return
    for group, old, new in _limit_changes(forecast, "min"):
        # The size that a new group would get, which leaves the controllers a node.
        first = at(group.new, "scaling_config.desired_size")
        size = max(new, first) if isinstance(first, int) else new
        if size < old and _keeps_its_size(forecast, group):
            yield Risk(
                f"the minimum of {group.address} falls from {old} to {new}, but the group keeps "
                "its nodes, since no cluster autoscaler shrinks it",
                "Resize it after you apply, while no deployment runs:",
                _resize_command(forecast, group, size),
                warning=True,
                subject=group.address,
            )


def lowered_maximum(forecast: Forecast) -> Iterator[Risk]:
    """EKS refuses a maximum below the desired size, too."""
    for group, old, new in _limit_changes(forecast, "max"):
        if new < old:
            old_least = forecast.values(group, "scaling_config.min_size")[0]
            yield Risk(
                f"the maximum of {group.address} falls from {old} to {new}, and EKS refuses a "
                "maximum below the running size",
                f"If it has more than {new} nodes, resize it before you apply, while no "
                "deployment runs:",
                _resize_command(forecast, group, new),
                warning=not (isinstance(old_least, int) and new < old_least),
                subject=group.address,
            )


def no_nodes(forecast: Forecast) -> Iterator[Risk]:
    old, new = (list(stack.of_type("aws_eks_node_group")) for stack in (forecast.old, forecast.new))
    is_lost = old and not new and all(map(forecast.destroys, old))
    if is_lost and forecast.updated("aws_eks_cluster"):
        yield Risk(
            f"the cluster's last node group is destroyed ({', '.join(old)}), so no pod can run",
            "Undo the change, unless the cluster has nodes that this stack doesn't manage.",
            covers=old,
        )


def new_image(forecast: Forecast) -> Iterator[Risk]:
    for group, old, new in forecast.changes("aws_eks_node_group", "release_version"):
        if new is None:
            continue
        before, after = _age(group, old), _age(group, new)
        if before and after and after < before:
            yield Risk(
                f"{group.address} goes from the image {old} back to {new}, which EKS refuses",
                "Keep the newer release, or add a second group on the older one.",
                subject=group.address,
            )
        elif not _rolls(forecast, group):
            advice = "Apply while no deployment runs."
            if after and not before:
                advice += " EKS refuses a release that is older than the one the nodes have."
            yield Risk(
                f"{group.address} replaces its nodes in turn, unless they have "
                f"{new if after else 'the new image'} already",
                advice,
                warning=True,
                subject=group.address,
                kills_deployments=True,
            )


def stale_image_pin(forecast: Forecast) -> Iterator[Risk]:
    """The provider sends a release only when it changes, and EKS's default is the newest."""
    for group in forecast.updated("aws_eks_node_group"):
        old, new = forecast.values(group, "release_version")
        if old == new and _age(group, new) and _rolls(forecast, group):
            yield Risk(
                f"{group.address} stays pinned at {new} while its nodes are replaced. They can "
                "get the newest image all the same, and EKS then refuses the way back",
                "Move ami_release to a newer release in the same apply.",
                warning=True,
                subject=group.address,
            )


def stale_own_image(forecast: Forecast) -> Iterator[Risk]:
    """EKS can't upgrade an image that isn't its own, and the plan says nothing of it."""
    for cluster, _, new in forecast.changes("aws_eks_cluster", "version"):
        for group in forecast.kept("aws_eks_node_group"):
            is_ours = forecast.values(group, "cluster_name") == forecast.values(cluster, "name")
            is_custom = forecast.values(group, "ami_type") == ("CUSTOM", "CUSTOM")
            if is_ours and is_custom and "image_id" not in _template_changes(forecast, group):
                yield Risk(
                    f"{group.address} keeps its own image while the cluster moves to {new}",
                    f"Set its ami_id to an image for {new}. Nodes may be three versions behind "
                    "at most.",
                    warning=True,
                    subject=group.address,
                )


def evicting_taint(forecast: Forecast) -> Iterator[Risk]:
    for group in forecast.updated("aws_eks_node_group"):
        old, new = (_keys(taints, "NO_EXECUTE") for taints in forecast.values(group, "taint"))
        if added := sorted(new - old):
            yield Risk(
                f"{group.address} gains the NoExecute taint {', '.join(added)}, which at once "
                "evicts every running pod that doesn't tolerate it, also a deployment",
                "Apply while no deployment runs, or use NoSchedule, which leaves running pods.",
                warning=True,
                subject=group.address,
                kills_deployments=True,
            )


def untolerated_taint(forecast: Forecast) -> Iterator[Risk]:
    """Synth checks the taints of its options against the pods. This is for any other."""
    groups = forecast.new.of_type("aws_eks_node_group").values()
    values = canonical([at(r, "values") for r in forecast.new.of_type("helm_release").values()])
    for group in forecast.updated("aws_eks_node_group"):
        old, new = (_keys(taints, *_BARRING) for taints in forecast.values(group, "taint"))
        is_chosen = canonical(group_name(group.new)) in values
        is_needed = is_chosen or all(_keys(at(other, "taint"), *_BARRING) for other in groups)
        if is_needed and any(canonical(key) not in values for key in new - old):
            yield Risk(
                f"{group.address} gains a taint that no release tolerates, so their new pods, "
                "also deployments, may find no node",
                "Give the taint in the group's `taints`, which checks that each pod has a place.",
                warning=True,
                subject=group.address,
            )


def _keys(taints: Any, *effects: str) -> set[str]:
    return {str(at(taint, "key")) for taint in listed(taints) if at(taint, "effect") in effects}


def _resize_command(forecast: Forecast, group: Kept, size: int) -> list[str]:
    least, most = (forecast.values(group, f"scaling_config.{n}_size")[1] for n in ("min", "max"))
    arguments = {
        "--cluster-name": forecast.values(group, "cluster_name")[0],
        "--nodegroup-name": as_written(str(at(group.old, "node_group_name"))),
        "--region": at(forecast.new.provider_of(group.address), "region"),
        "--scaling-config": f"minSize={least},maxSize={most},desiredSize={size}",
    }
    flags = [
        f"{flag} {shlex.quote(value) if is_fixed(value) else flag[2:].upper()}"
        for flag, value in arguments.items()
    ]
    command = " ".join(["aws eks update-nodegroup-config", *flags])
    return ["# A replaced group has another name, which `aws eks list-nodegroups` shows.", command]


def _template_changes(forecast: Forecast, group: Kept) -> list[str]:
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


def _rolls(forecast: Forecast, group: Kept) -> bool:
    old, new = forecast.values(group, "version")
    return old != new or bool(_template_changes(forecast, group))


def _age(group: Kept, release: Any) -> tuple[int, ...] | None:
    """Orders releases. AL2023's end in a date, and Bottlerocket's in a commit."""
    found = _RELEASE.fullmatch(str(release))
    if found is None:
        return None
    is_dated = found[1].isdigit() and not str(at(group.new, "ami_type")).startswith("BOTTLEROCKET")
    return (*version_numbers(release), int(found[1])) if is_dated else version_numbers(release)
