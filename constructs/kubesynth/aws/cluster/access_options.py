"""Who may use the cluster. Entries have the shape of terraform-aws-eks's `access_entries`."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kubesynth.aws.option_types import PrincipalArn, TagOptions, is_service_linked
from kubesynth.catalog.eks import ACCESS_POLICIES, ADMIN_POLICY
from kubesynth.core.options import Options, any_spelling, is_token, rule
from kubesynth.core.suggestions import respelling
from kubesynth.errors import OptionPath, Problem, path_text
from kubesynth.terraform.blocks import terraform_name
from kubesynth.terraform.part_options import KNOWN_NOW, matching

_RESERVED_PREFIXES = ("system:", "eks:", "aws:", "amazon:", "iam:")
_READER = "kubesynth_plan"
_SESSION_NAME = "{{SessionName}}"


def _can_have_an_entry(arn: str) -> str:
    if is_service_linked(arn):
        raise ValueError(
            f"{arn} is a service-linked role, for which EKS takes no access entry; remove it"
        )
    return arn


Principal = Annotated[PrincipalArn, AfterValidator(_can_have_an_entry)]
AccessPolicyArn = Annotated[
    str,
    matching(
        r"arn:aws[a-z-]*:eks::aws:cluster-access-policy/\w+",
        "an EKS access policy",
        "give one such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
    ),
]
Key = Annotated[str, KNOWN_NOW]


class AccessScope(Options):
    type: Annotated[Literal["cluster", "namespace"], any_spelling()] = Field(
        description="Where the policy applies."
    )
    namespaces: list[str] | None = Field(default=None, description="For the type `namespace`.")

    @rule
    def namespaces_go_with_their_type(self) -> Iterator[Problem]:
        if self.type == "namespace" and not self.namespaces:
            yield Problem(("namespaces",), "is required for the type namespace; list them")
        if self.type == "cluster" and self.namespaces:
            yield Problem(("type",), "cluster would not keep to the namespaces; use namespace")

    @rule
    def namespaces_can_exist(self) -> Iterator[Problem]:
        for index, name in enumerate(self.namespaces or []):
            if not is_token(name) and not re.fullmatch(r"[a-z0-9*-]{1,63}", name):
                message = f"{name!r} matches no namespace; use lower-case letters, digits, - and *"
                yield Problem(("namespaces", index), message)


class PolicyAssociation(Options):
    policy_arn: AccessPolicyArn = Field(description="The EKS access policy to grant.")
    access_scope: AccessScope = Field(description="The whole cluster, or some namespaces.")

    @rule
    def policy_exists(self) -> Iterator[Problem]:
        name = self.policy_arn.rpartition("/")[2]
        if name not in ACCESS_POLICIES and (meant := respelling(name, ACCESS_POLICIES)):
            message = f"{name} is no access policy that kubesynth knows; did you mean {meant}?"
            yield Problem(("policy_arn",), message, warning=True)


def on_whole_cluster(policy: str, partition: str) -> PolicyAssociation:
    return PolicyAssociation.model_construct(
        policy_arn=f"arn:{partition}:eks::aws:cluster-access-policy/{policy}",
        access_scope=AccessScope.model_construct(type="cluster"),
    )


class AccessEntry(TagOptions):
    principal_arn: Principal = Field(description="The IAM role or user.")
    type: Literal[
        "STANDARD", "EC2", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX"
    ] = Field(default="STANDARD", description="`STANDARD` for people and jobs, others for nodes.")
    kubernetes_groups: list[str] | None = Field(default=None, description="Its RBAC groups.")
    user_name: str | None = Field(default=None, description="Its name in Kubernetes.")
    policy_associations: dict[Key, PolicyAssociation] = Field(
        default={}, description="Its access policies, each under a key of your choice."
    )

    @rule
    def node_entries_are_bare(self) -> Iterator[Problem]:
        policies = [] if self.type == "EC2" else ["policy_associations"]
        for field in ("kubernetes_groups", "user_name", *policies):
            if self.type != "STANDARD" and getattr(self, field):
                yield Problem((field,), f"is refused on an entry of type {self.type}; remove it")

    @rule
    def nodes_have_a_role(self) -> Iterator[Problem]:
        arn = self.principal_arn
        if self.type != "STANDARD" and ":role/" not in arn and not is_token(arn):
            message = f"{arn} is refused on an entry of type {self.type}; give a role's ARN"
            yield Problem(("principal_arn",), message)

    @rule
    def groups_are_not_reserved(self) -> Iterator[Problem]:
        for index, group in enumerate(self.kubernetes_groups or []):
            if group.startswith(_RESERVED_PREFIXES):
                yield Problem(
                    ("kubernetes_groups", index),
                    f"{group} is reserved by EKS; for an admin, use admin_principal_arns",
                    # AWS documents the other prefixes only for user names.
                    warning=not group.startswith("system:"),
                )

    @rule
    def user_name_suits_eks(self) -> Iterator[Problem]:
        name = self.user_name or ""
        before, session, _ = name.partition(_SESSION_NAME)
        if name.startswith(_RESERVED_PREFIXES):
            prefix = name.partition(":")[0]
            message = f"{name!r} starts with {prefix}:, which EKS reserves; choose another name"
            yield Problem(("user_name",), message)
        elif session and ":" not in before and not is_token(before):
            message = f"{name!r} is refused by EKS; put a colon before {_SESSION_NAME}"
            yield Problem(("user_name",), message)

    @rule
    def each_policy_has_one_scope(self) -> Iterator[Problem]:
        keys: dict[str, str] = {}
        for key, association in self.policy_associations.items():
            if (first := keys.setdefault(association.policy_arn, key)) != key:
                yield Problem(
                    ("policy_associations", key),
                    f"has the policy of {first}, and EKS keeps one scope for a policy, so each "
                    "would undo the other; list all the namespaces in one",
                )

    def may_be_an_admin(self) -> bool:
        """A group or a name may have any rights, through the cluster's own RBAC."""
        return bool(self.kubernetes_groups or self.user_name) or any(
            grant.access_scope.type == "cluster"
            and (grant.policy_arn.endswith(ADMIN_POLICY) or is_token(grant.policy_arn))
            for grant in self.policy_associations.values()
        )


def admin_name(principal_arn: str) -> str:
    """`admin_111122223333_ops` for that account's role `ops`. Part of a Terraform address."""
    *_, account, resource = principal_arn.split(":")
    return f"admin_{account}_{resource.rpartition('/')[2]}"


class AccessOptions(Options):
    enable_cluster_creator_admin_permissions: bool = Field(
        default=True, description="Make whoever runs the first apply an admin of the cluster."
    )
    admin_principal_arns: list[Annotated[Principal, KNOWN_NOW]] = Field(
        default=[],
        description="IAM roles and users that are admins. List all who run plans or applies.",
    )
    cluster_access_entries: dict[Key, AccessEntry] = Field(
        default={}, description="More EKS access entries, each under a key of your choice."
    )

    def entries_with_reader(self, role_arn: str | None) -> dict[str, AccessEntry]:
        """A plan reads Helm's records, which are Secrets. A listed role keeps its own entry."""
        entries = self.cluster_access_entries
        if not role_arn or any(arn == role_arn for _, arn, _ in self._principals()):
            return entries
        view = on_whole_cluster("AmazonEKSAdminViewPolicy", partition=role_arn.split(":")[1])
        reader = AccessEntry.model_construct(
            principal_arn=role_arn, policy_associations={"view": view}
        )
        return entries | {_READER: reader}

    @rule
    def readers_key_is_free(self) -> Iterator[Problem]:
        if _READER in self.cluster_access_entries:
            message = "is the key of the entry that plan_role_arn makes; choose another"
            yield Problem(("cluster_access_entries", _READER), message)

    @rule
    def roles_keep_their_paths(self) -> Iterator[Problem]:
        for place, arn, _ in self._principals():
            if ":role/AWSReservedSSO_" in arn:
                yield Problem(
                    place,
                    f"{arn} lacks its path, so EKS will call it an invalid principal; keep "
                    "role/aws-reserved/sso.amazonaws.com/ and any region in the ARN, as "
                    "`aws iam get-role` prints it",
                )
            elif ":role/AWSServiceRoleFor" in arn:
                message = f"{arn} is a service-linked role, which EKS refuses; remove it"
                yield Problem(place, message)

    @rule
    def each_principal_has_one_entry(self) -> Iterator[Problem]:
        places: dict[str, OptionPath] = {}
        names: dict[str, OptionPath] = {}
        for place, arn, name in self._principals():
            if (first := places.setdefault(arn, place)) != place:
                yield Problem(place, f"{arn} is also at {path_text(first)}; keep one of them")
            elif (first := names.setdefault(terraform_name(name), place)) != place:
                yield Problem(place, _same_address(first))

    @rule
    def associations_have_distinct_addresses(self) -> Iterator[Problem]:
        names: dict[str, OptionPath] = {}
        for key, entry in self.cluster_access_entries.items():
            for policy in entry.policy_associations:
                place = ("cluster_access_entries", key, "policy_associations", policy)
                if (first := names.setdefault(terraform_name(f"{key}_{policy}"), place)) != place:
                    yield Problem(place, _same_address(first))

    def _principals(self) -> Iterator[tuple[OptionPath, str, str]]:
        for index, arn in enumerate(self.admin_principal_arns):
            yield ("admin_principal_arns", index), arn, admin_name(arn)
        for key, entry in self.cluster_access_entries.items():
            yield ("cluster_access_entries", key), entry.principal_arn, f"access_{key}"


def _same_address(first: OptionPath) -> str:
    return (
        f"would get the Terraform address of {path_text(first)}; "
        "give one of them a key of its own in cluster_access_entries"
    )
