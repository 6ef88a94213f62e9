"""The aws module: an EKS cluster, and all that hangs on it."""

from collections.abc import Iterator

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.systems.access import take_access
from kubesynth.adopt.state.systems.add_ons import take_add_ons
from kubesynth.adopt.state.systems.agent import take_agent
from kubesynth.adopt.state.systems.efs import take_efs
from kubesynth.adopt.state.systems.network import take_network
from kubesynth.adopt.state.systems.nodes import keep_security_groups, take_nodes
from kubesynth.adopt.state.systems.roles import take_role
from kubesynth.adopt.state.takeover import Takeover, Unfit
from kubesynth.config.components import AWS_AGENT

# Resources of the modules that stand for nothing in the cloud.
_BOOKKEEPING = {
    "null_resource": (
        *("autoscaling_settings", "sync_rules_and_sg_lifecycles", "validate_cluster_service_cidr"),
    ),
    "random_id": ("rule_change_forces_new_security_group",),
    "time_sleep": ("this",),
}


def take_eks(state: State, cluster: Deployed) -> Takeover:
    issuer = str(cluster["identity.oidc.issuer"]).removeprefix("https://")
    oidc_provider = state.first("aws_iam_openid_connect_provider", url=issuer)
    role = state.first("aws_iam_role", arn=cluster["role_arn"])
    if not (role and oidc_provider):
        raise Unfit("the state lacks its role or its OIDC provider, which the module creates")
    takeover = Takeover(AWS_AGENT, cluster["name"])
    takeover.move(cluster, "eks")
    takeover.move(oidc_provider, "eks")
    _take_control_plane(takeover, state, cluster)
    take_role(takeover, state, role, "eks_cluster", {"AmazonEKSClusterPolicy": "eks_cluster"})
    subnets = take_network(takeover, state, cluster)
    rules = keep_security_groups(takeover, state, cluster, cluster["vpc_config.security_group_ids"])
    take_nodes(takeover, state, cluster, rules)
    take_access(takeover, state, cluster)
    take_efs(takeover, state, cluster, subnets)
    take_add_ons(takeover, state, cluster, oidc_provider)
    take_agent(takeover, state, cluster)
    takeover.keep_default_tags(cluster)
    for old in _bookkeeping(state, takeover):
        takeover.forgotten[old] = "it stands for nothing in the cloud"
    return takeover


def _take_control_plane(takeover: Takeover, state: State, cluster: Deployed) -> None:
    region, account = cluster["arn"].split(":")[3:5]
    takeover.options |= {
        "cluster_name": cluster["name"],
        "kubernetes_version": cluster["version"],
        "region": region,
        "account_id": account,
        "cluster_log_types": sorted(cluster["enabled_cluster_log_types"] or []),
        "endpoint_public_access": cluster["vpc_config.endpoint_public_access"],
        "deletion_protection": cluster["deletion_protection"] or None,
        "private_access_from_vpc": False,
    }
    takeover.comments["private_access_from_vpc"] = (
        "The API server admits what it did. Without this, kubesynth's own security group for it "
        "admits the whole VPC on port 443."
    )
    if key := cluster["encryption_config.provider.key_arn"]:
        takeover.options["kms_keys"] = {"secrets": key}
    if cluster["vpc_config.endpoint_public_access"]:
        takeover.options["public_access_cidrs"] = cluster["vpc_config.public_access_cidrs"]
    name = f"/aws/eks/{cluster['name']}/cluster"
    for logs in state.beside(cluster, "aws_cloudwatch_log_group", name=name):
        takeover.move(logs, "eks")
        takeover.options["cluster_log_retention_days"] = logs["retention_in_days"]


def _bookkeeping(state: State, takeover: Takeover) -> Iterator[Deployed]:
    """Those that are closer to what this stack takes than to anything of another cluster's."""
    others = [old for old in state.all("aws_eks_cluster") if old not in takeover.moves]
    for old in state.free:
        if old.name in _BOOKKEEPING.get(old.type, ()):
            own = max(map(old.closeness, takeover.moves))
            if own > max(map(old.closeness, others), default=0):
                yield old
