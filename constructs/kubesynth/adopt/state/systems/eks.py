"""The aws module: an EKS cluster, and all that hangs on it."""

from collections.abc import Iterator
from typing import Any

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.systems.network import take_network
from kubesynth.adopt.state.systems.nodes import take_nodes
from kubesynth.adopt.state.systems.releases import take_add_ons, take_agent
from kubesynth.adopt.state.systems.roles import take_role
from kubesynth.adopt.state.systems.storage import take_efs
from kubesynth.adopt.state.takeover import Takeover, Unfit, unused_name
from kubesynth.aws.option_types import account_in
from kubesynth.catalog.eks import ADMIN_POLICY
from kubesynth.config.components import AWS_AGENT
from kubesynth.terraform.blocks import terraform_name

# Resources of the modules that stand for nothing in the cloud.
_BOOKKEEPING = {
    "null_resource": (
        *("autoscaling_settings", "sync_rules_and_sg_lifecycles", "validate_cluster_service_cidr"),
    ),
    "random_id": ("rule_change_forces_new_security_group",),
    "time_sleep": ("this",),
}
_CREATOR = "cluster_creator"


def take_eks(state: State, cluster: Deployed) -> Takeover:
    issuer = str(cluster["identity.oidc.issuer"]).removeprefix("https://")
    oidc_provider = state.first("aws_iam_openid_connect_provider", url=issuer)
    role = state.first("aws_iam_role", arn=cluster["role_arn"])
    if not (role and oidc_provider):
        raise Unfit("the state lacks its role or its OIDC provider, which the module creates")
    takeover = Takeover(AWS_AGENT, cluster["name"], variables=state.variables)
    takeover.move(cluster, "eks")
    takeover.move(oidc_provider, "eks")
    _take_control_plane(takeover, state, cluster)
    take_role(takeover, state, role, "eks_cluster", {"AmazonEKSClusterPolicy": "eks_cluster"})
    subnets = take_network(takeover, state, cluster)
    take_nodes(takeover, state, cluster)
    _take_access(takeover, state, cluster)
    take_efs(takeover, state, cluster, subnets)
    take_add_ons(takeover, state, cluster, oidc_provider)
    take_agent(takeover, state, cluster)
    takeover.keep_default_tags(cluster)
    roles = [old for old in takeover.moves if old.type == "aws_iam_role"]
    if len(boundaries := {role["permissions_boundary"] or None for role in roles}) == 1:
        takeover.options["permissions_boundary"] = boundaries.pop()
    for old in _bookkeeping(state, takeover):
        takeover.forgotten[old] = "it stands for nothing in the cloud"
    return takeover


def _take_control_plane(takeover: Takeover, state: State, cluster: Deployed) -> None:
    region, account = cluster.region_and_account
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
        "The private endpoint admits what it did. Without this, it admits the whole VPC."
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


def _take_access(takeover: Takeover, state: State, cluster: Deployed) -> None:
    entries: dict[str, dict[str, Any]] = {}
    has_creator = False
    for entry in state.beside(cluster, "aws_eks_access_entry", cluster_name=cluster["name"]):
        policies = state.beside(
            cluster,
            "aws_eks_access_policy_association",
            cluster_name=cluster["name"],
            principal_arn=entry["principal_arn"],
        )
        names = [policy["policy_arn"].rpartition("/")[2] for policy in policies]
        if entry.key == _CREATOR and names == [ADMIN_POLICY]:
            takeover.move(entry, "eks_creator")
            takeover.move(policies[0], "eks_creator")
            has_creator = True
            continue
        key = unused_name(_key(entry), set(entries))
        takeover.move(entry, f"eks_access_{key}")
        entries[key] = _entry(entry)
        for policy in policies:
            granted = entries[key].setdefault("policy_associations", {})
            name = unused_name(_key(policy).removeprefix(f"{_key(entry)}_"), set(granted))
            takeover.move(policy, f"eks_access_{key}_{name}")
            scope = {part: policy[f"access_scope.{part}"] for part in ("type", "namespaces")}
            granted[name] = {
                "policy_arn": policy["policy_arn"],
                "access_scope": {part: value for part, value in scope.items() if value},
            }
    takeover.options["enable_cluster_creator_admin_permissions"] = has_creator
    takeover.options["cluster_access_entries"] = entries
    accounts = {account_in(entry["principal_arn"]) for entry in entries.values()}
    others = accounts - {account_in(cluster["arn"])}
    takeover.options["other_account_ids"] = sorted(filter(None, others))


def _key(old: Deployed) -> str:
    return terraform_name(old.key if isinstance(old.key, str) else old.name)


def _entry(entry: Deployed) -> dict[str, Any]:
    options = {"principal_arn": entry["principal_arn"], "tags": entry["tags"]}
    if entry["type"] not in ("STANDARD", None):
        options["type"] = entry["type"]
    else:
        options["kubernetes_groups"] = entry["kubernetes_groups"]
        # EKS makes up a name from the ARN when none is given.
        if not str(entry["user_name"]).startswith("arn:"):
            options["user_name"] = entry["user_name"]
    return {name: value for name, value in options.items() if value}
