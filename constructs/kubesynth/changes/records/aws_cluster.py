"""An EKS cluster, its nodes, and who may reach it."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import HARMLESS, Argument, Record, computed

_ACCESS = Danger(
    "Its principal loses that access to the cluster. If that is who runs Terraform, the apply "
    "fails half-way",
    "Apply as an admin who keeps their access.",
)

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
            "Undo the change. To move, add a second stack beside this one and copy the data.",
            error=True,
        ),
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
        ),
    ),
    "aws_launch_template": Record(
        computed("name", "name_prefix"),
        Danger(
            "A node group that still uses it can start no more nodes",
            "Check that nothing else uses it.",
        ),
        # A group that follows it is replaced, and has its own risk.
        replacement=HARMLESS,
    ),
    "aws_autoscaling_group_tag": Record(["autoscaling_group_name", "tag.key"], HARMLESS),
    "aws_eks_addon": Record(
        ["cluster_name", "addon_name"],
        Danger(
            "EKS removes the addon, or with `preserve` leaves it running and no longer updates it",
            "Check that no pod depends on it.",
        ),
    ),
    "aws_eks_access_entry": Record(
        ["cluster_name", "principal_arn", Argument("type", "STANDARD")], _ACCESS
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
            *computed("name", "name_prefix"),
            Argument("log_group_class", "STANDARD", kept_when_unset=True),
        ],
        Danger("That loses the logs in it", "Export those that you must keep."),
    ),
}
