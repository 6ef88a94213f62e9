"""How pods get their rights in AWS."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kubesynth.aws.iam.policy_checks import policy_problems
from kubesynth.aws.option_types import PolicyArn, RoleArn
from kubesynth.core.options import Options, rule
from kubesynth.errors import OptionPath, Problem
from kubesynth.kubernetes.names import Namespace
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, Document, matching, unused

AccountName = Annotated[
    str,
    matching(
        r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?",
        "a service account's name",
        "use lower-case letters, digits, '-' and '.'",
    ),
]


class ServiceAccountRole(Options):
    """An IAM role that one service account may assume."""

    service_account: AccountName = Field(description="The service account's name.")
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


class IamRoleOptions(Options):
    """An IAM role that only one service account may assume."""

    policy_arns: Annotated[list[Annotated[PolicyArn, KNOWN_NOW]], NO_REPEATS] = Field(
        default=[], description="Managed policies, besides those that an addon is known to need."
    )
    policy: Document | None = Field(default=None, description="A policy document, likewise.")
    existing_arn: RoleArn | None = Field(
        default=None,
        description="Use this role in place of a new one. It must trust the service account.",
    )
    service_account: AccountName | None = Field(
        default=None,
        description="The account's name. Unset, that of a known addon, or the release's name.",
    )
    namespace: Namespace | None = Field(
        default=None, description="Its namespace. Unset, that of a known addon, or the release's."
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
