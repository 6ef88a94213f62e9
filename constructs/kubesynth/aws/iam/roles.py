"""Builds the IAM roles of a cluster's machines and pods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kubesynth.aws.iam.policies import Statement, allow, trust_service
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import PodRole, PodRoleSettings, by_policy_name
from kubesynth.core.options import is_token
from kubesynth.core.trees import under
from kubesynth.terraform.core import Fn, TerraformResource

_ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"
_BEFORE_ISSUER = ":oidc-provider/"


def add_node_role(part: AwsPart, name: str, more_policies: Sequence[str]) -> Role:
    # Enough to join and to pull images. Each controller has a role of its own.
    managed = {
        "worker": part.aws_policy("AmazonEKSWorkerNodePolicy"),
        "registry": part.aws_policy("AmazonEC2ContainerRegistryPullOnly"),
    }
    managed |= by_policy_name([arn for arn in more_policies if arn not in managed.values()])
    return part.add_role("nodes", name=name, trust=trust_service("ec2"), managed=managed)


@dataclass(frozen=True)
class PodAccess:
    """What hands a `PodRole` to its pods, whoever creates their service account."""

    # None if the role is the user's own.
    role: Role | None
    # The pods start after these, and end before them.
    grants: list[TerraformResource]
    # For the service account.
    annotations: dict[str, str]
    # For a chart that creates it.
    helm_values: dict[str, Any]

    @property
    def annotated_arn(self) -> str | None:
        return self.annotations.get(_ROLE_ANNOTATION)


class PodRoles:
    """Gives the pods of one cluster their roles."""

    def __init__(self, settings: PodRoleSettings, oidc_provider_arn: str) -> None:
        self.settings, self._oidc_provider_arn = settings, oidc_provider_arn

    def for_part(self, settings: PodRoleSettings, oidc_provider_arn: str) -> "PodRoles":
        """For a part in this cluster's stack that names its cluster itself."""
        return PodRoles(settings, oidc_provider_arn)

    def add(self, part: AwsPart, wanted: PodRole, suffix: str = "") -> PodAccess:
        role = None if wanted.existing_arn else self._add_role(part, wanted, suffix)
        arn = role.arn if role else str(wanted.existing_arn)
        grants, annotations = [*role.grants] if role else [], {_ROLE_ANNOTATION: arn}
        account = {"create": True, "name": wanted.service_account, "annotations": annotations}
        values = under(wanted.values_path, account) if wanted.values_path else {}
        return PodAccess(role, grants, annotations, values)

    def _add_role(self, part: AwsPart, wanted: PodRole, suffix: str) -> Role:
        # The first has the role's own address.
        usual = {
            path.rpartition("/")[2] if index else "": part.aws_policy(path)
            for index, path in enumerate(wanted.aws_policies)
        }
        more = {key: arn for key, arn in wanted.policy_arns.items() if arn not in usual.values()}
        role = part.add_role(
            suffix,
            name=part.derived_name(self.settings.cluster_name, wanted.purpose),
            trust=self._trust_oidc(wanted),
            managed=usual | more,
            inline=wanted.policy,
        )
        if policy := wanted.added_policy:
            at, holder = f"{suffix}_custom".lstrip("_"), role.resource.name
            role.grants.append(part.add_policy(at, role=holder, name="custom", policy=policy))
        return role

    def _trust_oidc(self, wanted: PodRole) -> Statement:
        provider = self._oidc_provider_arn
        if is_token(provider):
            issuer = Fn.replace(provider, f"/^.*{_BEFORE_ISSUER}/", "")
        else:
            issuer = provider.partition(_BEFORE_ISSUER)[2]
        claims = {
            f"{issuer}:aud": "sts.amazonaws.com",
            f"{issuer}:sub": f"system:serviceaccount:{wanted.namespace}:{wanted.service_account}",
        }
        return allow(
            ["sts:AssumeRoleWithWebIdentity"],
            Principal={"Federated": provider},
            Condition={"StringEquals": claims},
        )


class DeploymentRole(AwsPart):
    """Holds the IAM role that deployments run as."""

    role: Role
