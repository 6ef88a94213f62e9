"""What a customer's KMS key needs: a check during the plan, and the rights to use it."""

from collections.abc import Mapping
from typing import Any

from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.iam.policies import Statement, allow, policy_text
from kubesynth.aws.option_types import KeySettings, is_placeholder
from kubesynth.aws.part import AwsPart, Role
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import TerraformResourceLifecycle, Token, postconditions

_AUTO_SCALING = "autoscaling.amazonaws.com"
_DISK_OPERATIONS = (
    *("Decrypt", "DescribeKey", "Encrypt", "GenerateDataKey", "GenerateDataKeyWithoutPlaintext"),
    *("ReEncryptFrom", "ReEncryptTo"),
)
_USABLE = {
    'self.key_state == "Enabled"': "${self.arn} is ${self.key_state}. Enable it, or give another.",
    'self.key_spec == "SYMMETRIC_DEFAULT"': (
        "${self.arn} is an ${self.key_spec} key. AWS's services need a symmetric one."
    ),
    'self.key_manager == "CUSTOMER"': (
        "${self.arn} is a key that AWS manages for one service. Give one of your own."
    ),
}


def protection(options: KeySettings) -> TerraformResourceLifecycle | None:
    return TerraformResourceLifecycle(prevent_destroy=True) if options.deletion_protection else None


def check_keys(part: AwsPart, keys: Mapping[str, str | None]) -> None:
    """Stop the plan if a key is missing or unusable. `keys` are by the end of their address."""
    checked: set[str | None] = {None}
    for suffix, key in keys.items():
        if key not in checked and not is_placeholder(key):
            checked.add(key)
            lifecycle = postconditions(_USABLE)
            part.add(aws.data_aws_kms_key.DataAwsKmsKey, suffix, key_id=key, lifecycle=lifecycle)


def disk_key_statements(key: str) -> list[Statement]:
    """For a controller that makes encrypted volumes itself."""
    for_a_volume = {"Bool": {"kms:GrantIsForAWSResource": "true"}}
    return [
        allow([f"kms:{operation}" for operation in _DISK_OPERATIONS], Resource=key),
        allow(["kms:CreateGrant"], Resource=key, Condition=for_a_volume),
    ]


class DiskKey:
    """The key of the nodes' disks: the stack's, or else the account's default for EBS.

    Only the plan learns whether that default is the customer's own, and so needs rights.
    """

    def __init__(self, part: AwsPart, key: str | None) -> None:
        self._part, self._key = part, key
        self._if_own: dict[str, Any] = {}
        if key is None:
            default = part.look_up(aws.data_aws_ebs_default_kms_key.DataAwsEbsDefaultKmsKey)
            arn = f"{default}.key_arn"
            none_if_aws = f'endswith({arn}, "alias/aws/ebs") ? 0'
            keys = part.look_up(
                aws.data_aws_kms_key.DataAwsKmsKey,
                "default_key",
                count=Token.as_number(f"${{{none_if_aws} : 1}}"),
                key_id=f"${{{arn}}}",
            )
            is_own = f'contains({keys}[*].key_manager, "CUSTOMER")'
            # To `terraform import`, a data source with no instance is unknown, and no count may be.
            self._if_own = {"count": Token.as_number(f"${{{none_if_aws} : ({is_own} ? 1 : 0)}}")}
            self._key = Token.as_string(Token.as_any(f"${{{keys}[0].arn}}"))

    def grant_to_auto_scaling(self, cluster_name: str, caller: CallerOptions) -> Any:
        """Auto Scaling starts the nodes. Without this, each one ends before it boots."""
        part = self._part
        account = part.add(aws.data_aws_caller_identity.DataAwsCallerIdentity, "disks").account_id
        role = f"role/aws-service-role/{_AUTO_SCALING}/AWSServiceRoleForAutoScaling"
        return part.add(
            aws.kms_grant.KmsGrant,
            "disks",
            name=part.derived_name(cluster_name, "disks"),
            key_id=self._key,
            grantee_principal=f"arn:{part.partition}:iam::{account}:{role}",
            operations=["CreateGrant", *_DISK_OPERATIONS],
            depends_on=[_ensure_auto_scaling_role(part, caller, self._if_own)],
            **self._if_own,
        )

    def allow_the_default(self, part: AwsPart, role: Role | None) -> None:
        """For a controller that makes volumes. The stack's key is in its main policy."""
        if role and self._if_own:
            part.add(
                aws.iam_role_policy.IamRolePolicy,
                "default_key",
                role=role.resource.name,
                name="default-key",
                policy=policy_text(disk_key_statements(str(self._key))),
                **self._if_own,
            )


def _ensure_auto_scaling_role(part: AwsPart, caller: CallerOptions, count: dict[str, Any]) -> Any:
    """An account has it from its first group on. All groups share it, so no stack may own it."""
    create = ["iam", "create-service-linked-role", "--region", part.region, "--aws-service-name"]
    command = {
        "interpreter": [*caller.aws_cli(part.region), *create],
        "command": _AUTO_SCALING,
        # It fails if the role exists. After any other failure, the grant fails too.
        "on_failure": "continue",
    }
    trigger = part.add_trigger("auto_scaling_role", {"service": _AUTO_SCALING}, **count)
    trigger.add_override("provisioner", [{"local-exec": command}])
    return trigger
