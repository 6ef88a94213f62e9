"""EKS access entries, the same for whoever runs the plan."""

from collections.abc import Mapping
from typing import Any

from kubesynth.aws.cluster.access_options import (
    AccessEntry,
    AccessOptions,
    PolicyAssociation,
    admin_name,
    on_whole_cluster,
)
from kubesynth.aws.part import AwsPart
from kubesynth.catalog.eks import ADMIN_POLICY
from kubesynth.core.options import is_token
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, Op, TerraformResourceLifecycle, Token
from kubesynth.terraform.text import literal


class ClusterAccess:
    """`grants` holds what must exist for as long as Terraform works inside the cluster."""

    def __init__(self, part: AwsPart, cluster_name: str, options: AccessOptions) -> None:
        self._part = part
        self._cluster_name = cluster_name
        self._creator_arn: str | None = None
        self.grants: list[Any] = []
        if options.enable_cluster_creator_admin_permissions:
            self._add_creator()
        for arn in options.admin_principal_arns:
            admin = AccessEntry.model_construct(principal_arn=arn)
            self._add_listed(admin_name(arn), admin, self._admin_policy())
        # Only these come before the nodes, whose create_before_destroy spreads to them. With that
        # flag, a policy whose scope changes would be granted again and then revoked.
        self.admin_grants = [*self.grants]
        for key, entry in options.cluster_access_entries.items():
            earlier = len(self.grants)
            self._add_listed(f"access_{key}", entry, entry.policy_associations)
            self.admin_grants += self.grants[earlier:] if entry.may_be_an_admin() else []

    def _add_creator(self) -> None:
        caller = self._part.add(aws.data_aws_caller_identity.DataAwsCallerIdentity)
        # For an assumed role this gives the role itself, with its path.
        session = self._part.add(
            aws.data_aws_iam_session_context.DataAwsIamSessionContext, arn=caller.arn
        )
        entry = self._add_entry(
            "creator",
            AccessEntry.model_construct(principal_arn=session.issuer_arn),
            lifecycle=TerraformResourceLifecycle(ignore_changes=["principal_arn"]),
        )
        self._creator_arn = arn = entry.principal_arn
        self._associate("creator", arn, self._admin_policy())

    def _add_listed(
        self, name: str, entry: AccessEntry, policies: Mapping[str, PolicyAssociation]
    ) -> None:
        arn, count = entry.principal_arn, None
        # EKS allows a principal one entry. A token may be unknown at plan time, as no count may.
        if self._creator_arn and not is_token(arn):
            count = Token.as_number(Fn.conditional(Op.eq(self._creator_arn, arn), 0, 1))
        resource = self._add_entry(name, entry, count=count)
        self._associate(name, arn, policies, count=count, depends_on=[resource])
        if not policies:
            self.grants.append(resource)

    def _add_entry(self, name: str, entry: AccessEntry, **config: Any) -> Any:
        is_standard = entry.type == "STANDARD"
        return self._part.add(
            aws.eks_access_entry.EksAccessEntry,
            name,
            cluster_name=self._cluster_name,
            principal_arn=entry.principal_arn,
            type=entry.type,
            # EKS fills in both for a node's entry, and refuses an update that would empty them.
            kubernetes_groups=literal(entry.kubernetes_groups) if is_standard else None,
            user_name=literal(entry.user_name) if is_standard else None,
            tags=self._part.tags(entry.tags),
            **config,
        )

    def _associate(
        self, name: str, arn: str, policies: Mapping[str, PolicyAssociation], **config: Any
    ) -> None:
        module = aws.eks_access_policy_association
        for key, policy in policies.items():
            scope = module.EksAccessPolicyAssociationAccessScope(
                type=policy.access_scope.type,
                namespaces=literal(policy.access_scope.namespaces) or None,
            )
            self.grants.append(
                self._part.add(
                    module.EksAccessPolicyAssociation,
                    f"{name}_{key}" if key else name,
                    cluster_name=self._cluster_name,
                    principal_arn=arn,
                    policy_arn=policy.policy_arn,
                    access_scope=scope,
                    **config,
                )
            )

    def _admin_policy(self) -> dict[str, PolicyAssociation]:
        return {"": on_whole_cluster(ADMIN_POLICY, self._part.partition)}
