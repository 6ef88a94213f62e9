"""What a customer's KMS key needs: a check during the plan, and the rights to use it."""

from collections.abc import Mapping
from typing import Any

from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.iam.policies import Statement, allow
from kubesynth.aws.option_types import KeySettings, is_placeholder
from kubesynth.aws.part import AwsPart
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import TerraformResourceLifecycle, postconditions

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


def grant_to_auto_scaling(part: AwsPart, cluster_name: str, caller: CallerOptions, key: str) -> Any:
    """Auto Scaling starts the nodes. Without this, each one ends before it boots."""
    account = part.add(aws.data_aws_caller_identity.DataAwsCallerIdentity, "disks").account_id
    role = f"role/aws-service-role/{_AUTO_SCALING}/AWSServiceRoleForAutoScaling"
    return part.add(
        aws.kms_grant.KmsGrant,
        "disks",
        name=part.derived_name(cluster_name, "disks"),
        key_id=key,
        grantee_principal=f"arn:{part.partition}:iam::{account}:{role}",
        operations=["CreateGrant", *_DISK_OPERATIONS],
        depends_on=[_ensure_auto_scaling_role(part, caller)],
    )


def _ensure_auto_scaling_role(part: AwsPart, caller: CallerOptions) -> Any:
    """An account has it from its first group on. All groups share it, so no stack may own it."""
    create = ["iam", "create-service-linked-role", "--region", part.region, "--aws-service-name"]
    command = {
        "interpreter": [*caller.aws_cli(part.region), *create],
        "command": _AUTO_SCALING,
        # It fails if the role exists. After any other failure, the grant fails too.
        "on_failure": "continue",
    }
    trigger = part.add_trigger("auto_scaling_role", {"service": _AUTO_SCALING})
    trigger.add_override("provisioner", [{"local-exec": command}])
    return trigger
