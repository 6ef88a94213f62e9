"""The file system with the environments' state, and the tables with their logs."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import Argument, Record, computed

_COPY_FIRST = "Undo the change. To move, add a second stack beside this one and copy the data."

RESOURCES = {
    "aws_efs_file_system": Record(
        [
            *computed("availability_zone_name", "creation_token", "encrypted", "kms_key_id"),
            Argument("performance_mode", "generalPurpose", kept_when_unset=True),
        ],
        Danger(
            "That loses every file on it, such as the environments' state", _COPY_FIRST, error=True
        ),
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
        ),
    ),
    "aws_efs_backup_policy": Record(
        ["file_system_id"],
        Danger("The file system is no longer backed up", "Back it up in another way."),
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
        Danger("That loses every item in the table", _COPY_FIRST, error=True),
    ),
}
