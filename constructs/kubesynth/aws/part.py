"""What the AWS parts share: region, partition, tags, derived names and IAM roles."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.aws.iam.policies import Statement, policy_text
from kubesynth.aws.option_types import RoleOptions, TagOptions
from kubesynth.catalog.aws import partition_of
from kubesynth.core.options import is_token
from kubesynth.core.tokens import STRING_TOKEN
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, TerraformLocal, TerraformResource
from kubesynth.terraform.part import Part
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.aws_iam_role import IamRole

_LONGEST_NAME = 64
_LONGEST_PURPOSE = 32
_DIGEST_LENGTH = 8


@dataclass(frozen=True)
class Role:
    resource: "IamRole"
    arn: str
    # The role's policies. What uses the role must outlive them, or it can't clean up.
    grants: list[TerraformResource]


class AwsPart(Part):
    def __init__(self, scope: Construct, id: str, options: TagOptions, region: str | None) -> None:
        super().__init__(scope, id)
        self.aws_options = options
        self._boundary = options.permissions_boundary if isinstance(options, RoleOptions) else None
        self._region = region

    @cached_property
    def region(self) -> str:
        return self._region or str(self.add(aws.data_aws_region.DataAwsRegion).region)

    @cached_property
    def partition(self) -> str:
        if self._region and not is_token(self._region):
            return partition_of(self._region)
        return str(self.add(aws.data_aws_partition.DataAwsPartition).partition)

    def tags(self, own: Mapping[str, str] | None = None) -> dict[str, str] | None:
        return literal({**self.aws_options.tags, **(own or {})}) or None

    def derived_name(self, cluster_name: str, purpose: str) -> str:
        """A name that fits IAM and EFS, and that no other cluster in the account gets.

        IAM is global and ignores case, so even a short name needs the digest.
        """
        label = purpose[:_LONGEST_PURPOSE]
        room = _LONGEST_NAME - _DIGEST_LENGTH - len(label) - 2
        if is_token(cluster_name) and not STRING_TOKEN.fullmatch(cluster_name):
            # cdktf warns of text around a token in a function's argument.
            cluster_name = Fn.join("", list(filter(None, STRING_TOKEN.split(cluster_name))))
        identity = [self.region, cluster_name, purpose]
        start = Fn.substr(cluster_name, 0, room) if is_token(cluster_name) else cluster_name[:room]
        if is_token(identity):
            digest = Fn.substr(Fn.sha256(Fn.join("/", identity)), 0, _DIGEST_LENGTH)
        else:
            digest = hashlib.sha256("/".join(identity).encode()).hexdigest()[:_DIGEST_LENGTH]
        return f"{start}-{label}-{digest}"

    def aws_policy(self, name: str) -> str:
        return f"arn:{self.partition}:iam::aws:policy/{name}"

    def add_local(self, name: str, suffix: str, value: Any) -> str:
        """The local, in HCL. The suffix, a user's name, comes last so that no two names clash."""
        name = f"{name}_of_{suffix}" if suffix else name
        self.add(TerraformLocal, name, expression=value)
        return f"local.{self._name_for(name)}"

    def look_up(self, binding: Any, suffix: str = "", **config: Any) -> str:
        """Add a data source, and give its address in HCL."""
        self.add(binding, suffix, **config)
        return f"data.{binding.TF_RESOURCE_TYPE}.{self._name_for(suffix)}"

    def add_role(
        self,
        suffix: str,
        *,
        name: str,
        trust: Statement | list[Statement],
        managed: Mapping[str, str] | None = None,
        inline: Sequence[Statement] | Mapping[str, Any] = (),
        **config: Any,
    ) -> Role:
        """`managed` maps the end of each attachment's address to its policy's ARN."""
        role = self.add(
            aws.iam_role.IamRole,
            suffix,
            name=name,
            assume_role_policy=policy_text(trust if isinstance(trust, list) else [trust]),
            permissions_boundary=self._boundary,
            tags=self.tags(),
            **config,
        )
        role_name = role.name
        grants = [
            self.add(
                aws.iam_role_policy_attachment.IamRolePolicyAttachment,
                "_".join(filter(None, [suffix, key])),
                role=role_name,
                policy_arn=arn,
            )
            for key, arn in (managed or {}).items()
        ]
        if inline:
            grants.append(self.add_policy(suffix, role=role_name, name="main", policy=inline))
        return Role(role, role.arn, grants)

    def add_policy(
        self, suffix: str, *, role: str, name: str, policy: Sequence[Statement] | Mapping[str, Any]
    ) -> Any:
        binding = aws.iam_role_policy.IamRolePolicy
        return self.add(binding, suffix, role=role, name=name, policy=policy_text(policy))
