"""A KMS key, which a stack may have among its `extra_resources`, and the rights to use one."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import HARMLESS, Argument, Record, computed

RESOURCES = {
    "aws_kms_key": Record(
        [
            *("custom_key_store_id", "xks_key_id"),
            *computed("multi_region"),
            Argument("customer_master_key_spec", "SYMMETRIC_DEFAULT"),
            Argument("key_usage", "ENCRYPT_DECRYPT"),
        ],
        Danger(
            "The key stops working at once, and all that it encrypts is lost with it",
            "Undo the change, unless nothing is encrypted with the key.",
            error=True,
        ),
    ),
    "aws_kms_grant": Record(
        [
            *("constraints", "grantee_principal", "key_id", "name", "retiring_principal"),
            Argument("grant_creation_tokens", unordered=True),
            Argument("operations", unordered=True),
            Argument("retire_on_delete", False),
        ],
        Danger(
            "Its grantee can no longer use the key. If that is Auto Scaling, no node starts with "
            "a disk under that key",
            "Check that nothing still asks for the key.",
        ),
        replacement=HARMLESS,
    ),
}
