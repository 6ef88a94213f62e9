"""The managed node groups, with their templates, roles and security groups."""

from typing import Any

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.systems.roles import keep_rules, take_role
from kubesynth.adopt.state.takeover import Takeover, Unfit
from kubesynth.aws.nodes.layout import DEPLOYMENT

_OUR_POLICIES = {
    "AmazonEKSWorkerNodePolicy": "eks_nodes_worker",
    "AmazonEC2ContainerRegistryPullOnly": "eks_nodes_registry",
}
_RUNS = (
    "This group runs already. Without it, a plan fails if a zone has none of its instance types, "
    "or if no zone has one of them."
)
_IN_USE = (
    "The module's security groups carry all traffic between the nodes and the control plane. "
    "Without one, or one of its rules, that traffic stops while the overrides still name them."
)


def take_nodes(takeover: Takeover, state: State, cluster: Deployed, rules: list[str]) -> None:
    """`rules` are those of the control plane's security groups."""
    groups = [
        (group, template, role)
        for group in state.all("aws_eks_node_group", cluster_name=cluster["name"])
        if group.region_and_account == cluster.region_and_account
        and group.closeness(cluster) == len(cluster.modules)
        for template in state.all("aws_launch_template", id=group["launch_template.id"])
        for role in state.all("aws_iam_role", arn=group["node_role_arn"])
    ]
    if not groups:
        raise Unfit("the state has no node group for it with a launch template and a role")
    groups.sort(key=lambda found: found[0]["node_group_name"] != DEPLOYMENT)
    for index, (group, template, role) in enumerate(groups):
        own_name = group["node_group_name"]
        name = f"eks_{own_name}" if index else "eks"
        takeover.move(group, name)
        takeover.move(template, name)
        needed = [*rules, *_take_node_role(takeover, state, role, name, groups[0][2])]
        needed += keep_security_groups(takeover, state, cluster, template["vpc_security_group_ids"])
        if needed:
            reason = "Makes a destroy remove the nodes before what they need. Delete a line here "
            reason += "with its extra resource."
            takeover.override(f"aws_launch_template.{name}", "depends_on", needed, reason)
        takeover.override(f"aws_eks_node_group.{name}", "lifecycle", {"precondition": None}, _RUNS)
        sizes, marks = _sizes(group, template), _marks(group)
        if index == 0:
            takeover.options |= sizes
        if nested := {**sizes, **marks} if index else marks:
            options = takeover.options.setdefault("node_groups", {})
            options[own_name if index else DEPLOYMENT] = nested


def keep_security_groups(
    takeover: Takeover, state: State, cluster: Deployed, ids: list[str] | None
) -> list[str]:
    """Returns the addresses of their rules."""
    rules = []
    for group in state.beside(cluster, "aws_security_group"):
        if group["id"] in (ids or []):
            takeover.keep(group, f"module_{group.name}", _IN_USE)
            rules += keep_rules(takeover, state, group, group.name, _IN_USE)
    return rules


def _take_node_role(
    takeover: Takeover, state: State, role: Deployed, name: str, main_role: Deployed
) -> list[str]:
    if role is main_role:
        return take_role(takeover, state, role, "eks_nodes", _OUR_POLICIES)
    takeover.keep(role, f"module_{name}", "A group's own role. Without it, the group is replaced.")
    return take_role(takeover, state, role, name, {})


def _sizes(group: Deployed, template: Deployed) -> dict[str, Any]:
    sizes = {
        "instance_types": group["instance_types"],
        "capacity_type": group["capacity_type"],
        "min_capacity": group["scaling_config.min_size"],
        "max_capacity": group["scaling_config.max_size"],
        "node_disk_size": template["block_device_mappings.ebs.volume_size"] or None,
    }
    return {name: value for name, value in sizes.items() if value is not None}


def _marks(group: Deployed) -> dict[str, Any]:
    """The options that only `node_groups` has."""
    marks = {
        "ami_family": "bottlerocket" if "BOTTLEROCKET" in str(group["ami_type"]) else None,
        "labels": group["labels"],
        "taints": [{k: v for k, v in taint.items() if v} for taint in group["taint"] or []],
        "max_unavailable": group["update_config.max_unavailable"],
    }
    return {name: value for name, value in marks.items() if value}
