"""What pods may do in AWS: one `PodRole`, and the ways in which users spell it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from kubesynth.aws.iam.policy_checks import policy_problems
from kubesynth.aws.option_types import (
    ClusterOptions,
    OidcProviderArn,
    PolicyArn,
    PolicyArns,
    RoleArn,
    RoleOptions,
)
from kubesynth.core.options import Options, any_spelling, rule
from kubesynth.errors import InputError, OptionPath, Problem
from kubesynth.kubernetes.names import Namespace
from kubesynth.terraform.part_options import (
    Document,
    PartOptions,
    matching,
    unused,
)

ROLE_ANNOTATION: Final = "eks.amazonaws.com/role-arn"
# The EKS addon from which pods get their credentials under Pod Identity.
IDENTITY_AGENT: Final = "eks-pod-identity-agent"
IDENTITY_SERVICE: Final = "pods.eks.amazonaws.com"
# An annotation of a chart's pods, which they have only under Pod Identity.
POD_MARK: Final = "kubesynth/pod-roles"

# Unlike `ObjectName`, it may be a token.
KubernetesName = Annotated[
    str,
    matching(
        r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?",
        "a name that Kubernetes accepts",
        "use lower-case letters, digits, '-' and '.'",
    ),
]


@dataclass(frozen=True)
class PodRole:
    """The rights of one service account. `PodRoles` in iam/roles.py builds it."""

    # The role is named `<cluster>-<purpose>-<digest>`.
    purpose: str
    namespace: str
    service_account: str
    # Where a chart takes the account's `create`, `name` and `annotations`.
    values_path: str | None = None
    # AWS's managed policies, by their paths.
    aws_policies: Sequence[str] = ()
    # Other managed policies, each under the end of its attachment's address.
    policy_arns: Mapping[str, str] = field(default_factory=dict)
    # A document, or statements.
    policy: Mapping[str, Any] | Sequence[dict[str, Any]] = ()
    # A user's document, beside a `policy` of ours.
    added_policy: Mapping[str, Any] | None = None
    # A role of the user's, in place of a new one.
    existing_arn: str | None = None


def by_policy_name(arns: Sequence[str]) -> dict[str, str]:
    """`aws_ReadOnlyAccess`: the owner and the name, which is unique there whatever its path."""
    return {f"{arn.split(':')[4]}_{arn.rpartition('/')[2]}": arn for arn in arns}


class PodRoleSettings(RoleOptions, ClusterOptions):
    """What holds for all the pods' roles of one cluster."""

    pod_roles: Annotated[Literal["irsa", "pod-identity"], any_spelling()] = Field(
        default="irsa",
        description="How pods get their IAM roles: by an annotation on their service account, or "
        "by an association of EKS Pod Identity. A change restarts the controllers. An add-on "
        "follows the `Eks` of its stack.",
    )

    def uses_pod_identity(self) -> bool:
        return self.pod_roles == "pod-identity"


class PodRolePartOptions(PartOptions):
    """Of a part with a `PodRole`, whose cluster may be in another stack."""

    oidc_provider_arn: OidcProviderArn = Field(description="The cluster's OIDC provider.")


class ServiceAccountRole(Options):
    """An IAM role that one service account may assume."""

    service_account: KubernetesName = Field(description="The service account's name.")
    namespace: Namespace | None = Field(
        default=None, description="The account's namespace. Unset, the release's."
    )
    values_path: str | None = Field(
        default="serviceAccount",
        min_length=1,
        description="Where the chart takes the account's `create`, `name` and `annotations`, "
        "which are filled in. `None` leaves the values alone.",
    )
    policy_arns: dict[str, PolicyArn] = Field(
        default={}, description="Managed policies, each under a name that ends its address."
    )
    policy: Document | list[Document] = Field(
        default=[], description="A policy document, or a list of statements."
    )
    purpose: Annotated[str, matching(r"[\w.-]+", "fit for IAM", "use a word")] | None = Field(
        default=None,
        description="The role is named `<cluster>-<purpose>-<digest>`. Unset, the add-on's id.",
    )

    def pod_role(self, purpose: str, namespace: str | None) -> PodRole:
        """The arguments stand for what is unset."""
        if not (namespace := self.namespace or namespace):
            raise InputError([Problem(("iam_role", "namespace"), "is required with no release")])
        return PodRole(
            self.purpose or purpose,
            namespace,
            self.service_account,
            self.values_path,
            policy_arns=self.policy_arns,
            policy=self.policy,
        )

    @rule
    def policy_suits_iam(self) -> Iterator[Problem]:
        given = self.policy
        document = given if isinstance(given, dict) else {"Statement": given}
        for problem in policy_problems(document, None) if given else ():
            inside = problem.path if document is given else problem.path[1:]
            yield replace(problem, path=("policy", *inside))


class IamRoleOptions(Options):
    """An IAM role that only one service account may assume."""

    policy_arns: PolicyArns = Field(
        default=[], description="Managed policies, besides those that an addon is known to need."
    )
    policy: Document | None = Field(default=None, description="A policy document, likewise.")
    existing_arn: RoleArn | None = Field(
        default=None,
        description="Use this role in place of a new one. It must trust the service account, or "
        "with `pod_roles: pod-identity`, EKS.",
    )
    service_account: KubernetesName | None = Field(
        default=None,
        description="The account's name. Unset, that of a known addon, or the release's name.",
    )
    namespace: Namespace | None = Field(
        default=None, description="Its namespace. Unset, that of a known addon, or the release's."
    )

    def pod_role(self, purpose: str, namespace: str, service_account: str) -> PodRole:
        """The arguments stand for what is unset."""
        return PodRole(
            purpose,
            self.namespace or namespace,
            self.service_account or service_account,
            policy_arns=by_policy_name(self.policy_arns),
            policy=self.policy or (),
            existing_arn=self.existing_arn,
        )

    def has_rights(self) -> bool:
        return bool(self.policy_arns or self.policy or self.existing_arn)

    def arns(self) -> Iterator[tuple[OptionPath, str | None]]:
        yield ("existing_arn",), self.existing_arn
        for index, arn in enumerate(self.policy_arns):
            yield ("policy_arns", index), arn

    @rule
    def role_has_one_source(self) -> Iterator[Problem]:
        if self.existing_arn:
            yield from unused(self, ["policy_arns", "policy"], "existing_arn names a role")

    @rule
    def policy_suits_iam(self) -> Iterator[Problem]:
        for problem in policy_problems(self.policy, None) if self.policy is not None else ():
            yield problem.under("policy")
