"""The cluster's access entries."""

from typing import Any

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.takeover import Takeover, unused_name
from kubesynth.aws.account_options import account_in
from kubesynth.catalog.eks import ADMIN_POLICY
from kubesynth.terraform.blocks import terraform_name

_CREATOR = "cluster_creator"


def take_access(takeover: Takeover, state: State, cluster: Deployed) -> None:
    entries: dict[str, dict[str, Any]] = {}
    has_creator = False
    for entry in state.beside(cluster, "aws_eks_access_entry", cluster_name=cluster["name"]):
        policies = state.beside(
            cluster,
            "aws_eks_access_policy_association",
            cluster_name=cluster["name"],
            principal_arn=entry["principal_arn"],
        )
        is_admin = [policy["policy_arn"].rpartition("/")[2] for policy in policies] == [
            ADMIN_POLICY
        ]
        if entry.key == _CREATOR and is_admin:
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
