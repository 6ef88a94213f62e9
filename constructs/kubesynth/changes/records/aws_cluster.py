"""An EKS cluster, its nodes, and the roles and entries that give access."""

import re
from typing import Any

from kubesynth.addons.spec import HARMLESS, Danger
from kubesynth.changes.harmless import (
    always,
    becomes,
    by_rule,
    compatible_version,
    gains,
    matches,
    our_commands,
    rises,
    same_items,
    within,
)
from kubesynth.changes.policies import same_rights
from kubesynth.changes.record import COPY_FIRST, HOLDS_NONE, NAMES, Argument, Record, computed
from kubesynth.changes.records.kubernetes import describes
from kubesynth.changes.trees import at, listed

_ACCESS = Danger(
    "Its principal loses that access to the cluster. If that is who runs Terraform, the apply "
    "fails half-way",
    "Apply as an admin who keeps their access.",
)
_PERMISSIONS = Danger("Its role loses those permissions", "Check that nothing still needs them.")


def _follows_eks(old: Any, new: Any) -> bool:
    """A first pin may be far behind EKS's default, which the output doesn't hold."""
    cluster = re.search(r'kube-proxy.*kubernetes_version": "([\d.]+)"', str(old))
    is_default = str(new).startswith("${data.aws_eks_addon_version")
    return is_default or compatible_version(f"{cluster[1]}.0" if cluster else old, new)


def _are_encrypted(old: Any, new: Any) -> bool:
    return bool(new) and all(at(disk, "ebs.encrypted") in (True, "true") for disk in listed(new))


# What is harmless in a launch template, if a group rolls for it and so has its warning.
ROLLED_OUT = {
    "image_id key_name user_data vpc_security_group_ids monitoring tag_specifications": always,
    "block_device_mappings": _are_encrypted,
}

RESOURCES = {
    "aws_eks_cluster": Record(
        [
            "name",
            "role_arn",
            "access_config.bootstrap_cluster_creator_admin_permissions",
            Argument("bootstrap_self_managed_addons", True),
            Argument("encryption_config", one_way=True),
            Argument("kubernetes_network_config.ip_family", "ipv4", kept_when_unset=True),
            *computed("kubernetes_network_config.service_ipv4_cidr"),
            "outpost_config",
        ],
        Danger(
            "That loses everything in the cluster",
            COPY_FIRST,
            error=True,
        ),
        reset=[
            "vpc_config.security_group_ids encryption_config outpost_config "
            "zonal_shift_config remote_network_config"
        ],
        quiet={
            "version": matches(r"1\.\d+"),
            "deletion_protection vpc_config.*public_access*": by_rule,
            "vpc_config.subnet_ids vpc_config.security_group_ids": always,
            # With STANDARD, EKS upgrades the cluster by itself once that support ends.
            "upgrade_policy.support_type": becomes("EXTENDED", None),
            "vpc_config.endpoint_private_access zonal_shift_config.enabled": becomes(True),
            "provisioner": our_commands,
            "enabled_cluster_log_types": gains,
        },
    ),
    "aws_eks_node_group": Record(
        [
            *("cluster_name", "node_role_arn", "remote_access"),
            *computed("node_group_name", "node_group_name_prefix", "instance_types"),
            *computed("capacity_type", "ami_type", "disk_size"),
            *computed("launch_template.id", "launch_template.name"),
            Argument("subnet_ids", unordered=True),
        ],
        Danger(
            "Pods are evicted, and a running deployment can fail",
            "Apply while no deployment runs, and check that the pods have somewhere to go.",
            kills_deployments=True,
        ),
        reset=["labels taint remote_access node_repair_config"],
        quiet={
            "version taint scaling_config.min_size scaling_config.max_size": by_rule,
            "scaling_config.desired_size": rises,
            "instance_types": same_items,
            "labels": lambda old, new: gains(old, new) and describes(old, new),
            "lifecycle.create_before_destroy": becomes(True),
            "release_version launch_template.version": always,
            "force_update_version node_repair_config": always,
            "update_config.max_unavailable": within(1, 10),
            "update_config.max_unavailable_percentage": within(1, 50),
        },
    ),
    "aws_launch_template": Record(
        NAMES,
        Danger(
            "A node group that still uses it can start no more nodes",
            "Check that nothing else uses it.",
        ),
        # A group that follows it is replaced, and has its own risk.
        replacement=HARMLESS,
        reset=[
            "description block_device_mappings metadata_options monitoring tag_specifications "
            "vpc_security_group_ids user_data image_id instance_type key_name ebs_optimized "
            "disable_api_stop disable_api_termination network_interfaces placement "
            "cpu_options credit_specification enclave_options hibernation_options "
            "instance_market_options license_specification maintenance_options "
            "private_dns_name_options kernel_id ram_disk_id "
            "capacity_reservation_specification"
        ],
        harmless="update_default_version",
        quiet={"description": always},
    ),
    "aws_autoscaling_group_tag": Record(
        ["autoscaling_group_name", "tag.key"], HARMLESS, quiet={"tag": always}
    ),
    "aws_eks_addon": Record(
        ["cluster_name", "addon_name"],
        Danger(
            "EKS removes the addon, or with `preserve` leaves it running and no longer updates it",
            "Check that no pod depends on it.",
        ),
        reset=["configuration_values service_account_role_arn pod_identity_association"],
        harmless="preserve resolve_conflicts_on_create resolve_conflicts_on_update",
        quiet={
            "addon_version": _follows_eks,
            "preserve": becomes(True),
            "resolve_conflicts_on_update": becomes("OVERWRITE", "PRESERVE"),
        },
    ),
    "aws_eks_pod_identity_association": Record(
        ["cluster_name", "namespace", "service_account"],
        Danger(
            "The pods of its service account lose their role once their credentials expire",
            "Check that none needs it, or give the account a role and restart them.",
        ),
    ),
    "aws_eks_access_entry": Record(
        ["cluster_name", "principal_arn", Argument("type", "STANDARD")],
        _ACCESS,
        quiet={"kubernetes_groups": by_rule},
    ),
    "aws_eks_access_policy_association": Record(
        [
            *("cluster_name", "principal_arn", "policy_arn", "access_scope.type"),
            Argument("access_scope.namespaces", unordered=True),
        ],
        _ACCESS,
    ),
    "aws_cloudwatch_log_group": Record(
        [
            *NAMES,
            Argument("log_group_class", "STANDARD", kept_when_unset=True),
        ],
        Danger("That loses the logs in it", "Export those that you must keep."),
        reset=["kms_key_id skip_destroy"],
        quiet={"retention_in_days": always, "skip_destroy": becomes(True)},
    ),
    "aws_iam_role": Record(
        [*NAMES, Argument("path", "/")],
        Danger(
            "Whatever assumes it loses access, and a policy that names it doesn't accept a new "
            "role of the same name",
            "Check what uses or trusts the role, also in other accounts.",
        ),
        reset=["path permissions_boundary", Argument("max_session_duration", 3600)],
        harmless="description force_detach_policies",
        quiet={
            "assume_role_policy": same_rights,
            "permissions_boundary": always,
            "max_session_duration": lambda old, new: rises(old or 3600, new),
        },
        defining="name description assume_role_policy",
    ),
    "aws_iam_instance_profile": Record(
        [*NAMES, Argument("path", "/")],
        Danger("Instances that have it lose their role", "Check that none still runs."),
    ),
    "aws_iam_role_policy": Record(["role", *NAMES], _PERMISSIONS, quiet={"policy": same_rights}),
    "aws_iam_role_policy_attachment": Record(
        ["role", "policy_arn"], _PERMISSIONS, defining="role policy_arn"
    ),
    "aws_iam_openid_connect_provider": Record(
        ["url"],
        Danger(
            "No pod can assume a role through it, so add-ons and deployments lose their access "
            "to AWS",
            "Undo the change.",
            error=True,
        ),
        replacement=Danger(
            "Roles outside this stack that trust it stop working", "Update their trust policies."
        ),
        skipped="url",
    ),
    "aws_iam_policy": Record(
        loss=HOLDS_NONE,
        quiet={"policy": same_rights},
        reset=[Argument("path", "/")],
        defining="name path description policy",
    ),
}
