"""Builds the IAM roles of a cluster's machines and pods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kubesynth._runtime.calls import add_plain_override
from kubesynth.aws.iam.policies import Statement, allow, trust_service
from kubesynth.aws.option_types import account_in
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import (
    IDENTITY_SERVICE,
    POD_MARK,
    ROLE_ANNOTATION,
    PodRole,
    PodRoleSettings,
    by_policy_name,
)
from kubesynth.core.options import is_token
from kubesynth.core.trees import merged, under
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, LocalExecProvisioner, TerraformResource, add_waits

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
    arn: str
    # The pods start after these, and end before them.
    grants: list[TerraformResource]
    # For the service account.
    annotations: dict[str, str]
    # For a chart that creates it.
    helm_values: dict[str, Any]

    @property
    def annotated_arn(self) -> str | None:
        return self.annotations.get(ROLE_ANNOTATION)


class PodRoles:
    """Gives the pods of one cluster their roles."""

    def __init__(self, settings: PodRoleSettings, oidc_provider_arn: str) -> None:
        self.settings, self._oidc_provider_arn = settings, oidc_provider_arn
        # The cluster's addon for Pod Identity, and all that must be ready before an association.
        self.agent: Any = None
        self.after: list[TerraformResource] = []
        # What the helm and kubernetes providers wait for, if they wait for the associations.
        self.before_providers: Any = None

    def for_part(self, settings: PodRoleSettings, oidc_provider_arn: str) -> "PodRoles":
        """For a part in this cluster's stack that names its cluster itself."""
        kind = self.settings.pod_roles
        if "pod_roles" in settings.model_fields_set and settings.pod_roles != kind:
            message = f"differs from the {kind} of the stack's Eks; set it there alone"
            raise InputError([Problem(("pod_roles",), message)])
        roles = PodRoles(settings.model_copy(update={"pod_roles": kind}), oidc_provider_arn)
        roles.after, roles.before_providers = self.after, self.before_providers
        return roles

    def add(
        self, part: AwsPart, wanted: PodRole, suffix: str = "", *, by_addon: bool = False
    ) -> PodAccess:
        """`by_addon` leaves the association to an EKS addon, which then restarts its own pods."""
        role = None if wanted.existing_arn else self._add_role(part, wanted, suffix)
        arn = role.arn if role else str(wanted.existing_arn)
        grants, annotations = [*role.grants] if role else [], {ROLE_ANNOTATION: arn}
        if self.settings.uses_pod_identity():
            annotations = {}
            grants.append(trusted := self._wait_for_iam(part, arn, suffix))
            if not by_addon:
                grants.append(self._associate(part, wanted, arn, suffix, trusted))
        return PodAccess(role, arn, grants, annotations, self._helm_values(wanted, annotations))

    def _helm_values(self, wanted: PodRole, annotations: dict[str, str]) -> dict[str, Any]:
        if not wanted.values_path:
            return {}
        account = {"create": True, "name": wanted.service_account, "annotations": annotations}
        values = under(wanted.values_path, account)
        if not self.settings.uses_pod_identity():
            return values
        # A pod keeps the credentials' source that it started with. This restarts it as the mark
        # comes or goes. Charts take it beside the account, or beside the `rbac` that holds that.
        marks = re.sub(r"(\brbac\.)?[^.]+$", "podAnnotations", wanted.values_path)
        return dict(merged(values, under(marks, {POD_MARK: self.settings.pod_roles})))

    def _wait_for_iam(self, part: AwsPart, arn: str, suffix: str) -> TerraformResource:
        """EKS refuses an association until it sees that the role trusts it."""
        name = f"{suffix}_trusts_eks".lstrip("_")
        after = [*self.after] or None
        return part.add_trigger(name, {"role": arn}, provisioners=[_pause()], depends_on=after)

    def _associate(
        self, part: AwsPart, wanted: PodRole, arn: str, suffix: str, after: TerraformResource
    ) -> TerraformResource:
        association: TerraformResource = part.add(
            aws.eks_pod_identity_association.EksPodIdentityAssociation,
            suffix,
            cluster_name=self.settings.cluster_name,
            namespace=wanted.namespace,
            service_account=wanted.service_account,
            role_arn=arn,
            # The tags would follow the pod into each role that it assumes, and most refuse them.
            disable_session_tags=True,
            tags=part.tags(),
            # A pod that starts before the cluster has heard of it gets no credentials, for good.
            provisioners=[_pause()],
            depends_on=[after],
        )
        if self.before_providers:
            add_waits(self.before_providers, [association])
        return association

    def _add_role(self, part: AwsPart, wanted: PodRole, suffix: str) -> Role:
        # The first has the role's own address.
        usual = {
            path.rpartition("/")[2] if index else "": part.aws_policy(path)
            for index, path in enumerate(wanted.aws_policies)
        }
        more = {key: arn for key, arn in wanted.policy_arns.items() if arn not in usual.values()}
        # Pods that started before a switch to Pod Identity keep their rights through the first.
        trust = [self._trust_oidc(wanted)]
        if self.settings.uses_pod_identity():
            trust.append(self._trust_eks(part))
        role = part.add_role(
            suffix,
            name=part.derived_name(self.settings.cluster_name, wanted.purpose),
            trust=trust,
            managed=usual | more,
            inline=wanted.policy,
        )
        if policy := wanted.added_policy:
            at, holder = f"{suffix}_custom".lstrip("_"), role.resource.name
            role.grants.append(part.add_policy(at, role=holder, name="custom", policy=policy))
        for resource in (role.resource, *role.grants):
            outlast_updates(resource)
        return role

    def _trust_eks(self, part: AwsPart) -> Statement:
        provider = self._oidc_provider_arn
        account = (
            Fn.element(Fn.split(":", provider), 4) if is_token(provider) else account_in(provider)
        )
        name = self.settings.cluster_name
        cluster = f"arn:{part.partition}:eks:{part.region}:{account}:cluster/{name}"
        return allow(
            ["sts:AssumeRole", "sts:TagSession"],
            Principal={"Service": IDENTITY_SERVICE},
            Condition={"ArnEquals": {"aws:SourceArn": cluster}},
        )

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


def outlast_updates(resource: TerraformResource) -> None:
    """For what needs the cluster and serves a release, so that one plan can remove both.

    An update of the cluster would wait for its removal, that for the release's, that for the helm
    provider, and that for the cluster: a cycle. Terraform spreads the flag to all that the
    resource depends on, so it suits nothing that waits for a release.
    """
    add_plain_override(resource, "lifecycle.create_before_destroy", True)


def _pause() -> LocalExecProvisioner:
    """IAM and EKS each take some seconds to act on a change, and neither says when it has."""
    return LocalExecProvisioner(type="local-exec", command="sleep 15")


class DeploymentRole(AwsPart):
    """Holds the IAM role that deployments run as."""

    role: Role
