"""What holds data in AWS: file systems, tables and queues, and their keys."""

from kubesynth.addons.spec import HARMLESS, Danger
from kubesynth.changes.harmless import (
    always,
    becomes,
    never,
    rises,
    same_items,
)
from kubesynth.changes.policies import same_rights
from kubesynth.changes.record import COPY_FIRST, NAMES, Argument, Record, computed

_BUS = Argument("event_bus_name", "default")
_EVENTS = Danger("Its events are no longer delivered", "Check that nothing still waits for them.")

RESOURCES = {
    "aws_efs_file_system": Record(
        [
            *computed("availability_zone_name", "creation_token", "encrypted", "kms_key_id"),
            Argument("performance_mode", "generalPurpose", kept_when_unset=True),
        ],
        Danger(
            "That loses every file on it, such as the environments' state", COPY_FIRST, error=True
        ),
        reset=[Argument("throughput_mode", "bursting"), "provisioned_throughput_in_mibps"],
        quiet={
            "lifecycle_policy.transition_to_ia lifecycle_policy.transition_to_primary*": always,
            "throughput_mode": becomes("elastic"),
            "provisioned_throughput_in_mibps": rises,
        },
    ),
    "aws_efs_mount_target": Record(
        ["file_system_id", "subnet_id", *computed("ip_address", "ip_address_type", "ipv6_address")],
        Danger(
            "Nodes in its zone can't reach the file system, and their mounts hang",
            "Undo the change.",
            error=True,
        ),
        replacement=Danger(
            "Mounts in its zone break, and a running deployment can fail",
            "Apply while no deployment runs.",
            kills_deployments=True,
        ),
        quiet={"security_groups": same_items},
        skipped="subnet_id",
    ),
    "aws_efs_backup_policy": Record(
        ["file_system_id"],
        Danger("The file system is no longer backed up", "Back it up in another way."),
        quiet={"backup_policy.status": becomes("ENABLED")},
    ),
    "aws_dynamodb_table": Record(
        [
            "name",
            "hash_key",
            "range_key",
            "local_secondary_index",
            "restore_date_time",
            "restore_source_name",
            "restore_source_table_arn",
            "restore_to_latest_time",
        ],
        Danger("That loses every item in the table", COPY_FIRST, error=True),
        reset=[
            "stream_enabled global_secondary_index local_secondary_index",
            Argument("table_class", "STANDARD"),
        ],
        harmless="deletion_protection_enabled",
        quiet={
            "deletion_protection_enabled point_in_time_recovery.enabled": becomes(True),
            "table_class": always,
            "read_capacity write_capacity": rises,
        },
    ),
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
        quiet={"description": always, "enable_key_rotation": becomes(True), "policy": same_rights},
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
        quiet={"constraints grantee_principal operations retiring_principal": never},
    ),
    "aws_sqs_queue": Record(
        [*NAMES, Argument("fifo_queue", False)],
        Danger("The messages in it are lost", "Check that nothing still reads it."),
        quiet={"message_retention_seconds": rises, "visibility_timeout_seconds": rises},
    ),
    "aws_sqs_queue_policy": Record(
        ["queue_url"],
        Danger("Other services can no longer send to the queue", "Check that none needs to."),
        quiet={"policy": same_rights},
    ),
    "aws_cloudwatch_event_rule": Record([*NAMES, _BUS], _EVENTS),
    "aws_cloudwatch_event_target": Record(["rule", _BUS, *computed("target_id")], _EVENTS),
}
