"""An encrypted EFS file system for the agent's state."""

from typing import TYPE_CHECKING

from constructs import Construct

from kubesynth.aws.keys import check_keys, protection
from kubesynth.aws.network.vpc import look_up_zones
from kubesynth.aws.options import EfsOptions
from kubesynth.aws.part import AwsPart
from kubesynth.core.component import takes_options
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, TerraformIterator, TerraformResource, Token
from kubesynth.terraform.part import Guard
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.aws_efs_backup_policy import EfsBackupPolicy
    from kubesynth.terraform.resource_types.aws_efs_file_system import EfsFileSystem
    from kubesynth.terraform.resource_types.aws_efs_mount_target import EfsMountTarget
    from kubesynth.terraform.resource_types.aws_security_group import SecurityGroup

_NFS_PORT = 2049


class Efs(AwsPart):
    """Give `efs_id` to EfsCsiDriver, with `ready` among its `depends_on`."""

    file_system: "EfsFileSystem"
    backup_policy: "EfsBackupPolicy"
    security_group: "SecurityGroup"
    mount_targets: "EfsMountTarget"

    @takes_options(EfsOptions)
    def __init__(self, scope: Construct, id: str, options: EfsOptions) -> None:
        super().__init__(scope, id, options, options.region)
        tags = self.tags({"Name": f"{options.cluster_name}-state-efs"})
        key = options.key_for("efs")
        check_keys(self, {"": key})
        module = aws.efs_file_system
        self.file_system = self.add(
            module.EfsFileSystem,
            encrypted=True,
            kms_key_id=key,
            lifecycle=protection(options),
            lifecycle_policy=[module.EfsFileSystemLifecyclePolicy(transition_to_ia="AFTER_7_DAYS")],
            tags=tags,
        )
        self.efs_id: str = self.file_system.id
        self.backup_policy = self.add(
            aws.efs_backup_policy.EfsBackupPolicy,
            file_system_id=self.efs_id,
            backup_policy=aws.efs_backup_policy.EfsBackupPolicyBackupPolicy(status="ENABLED"),
        )
        self.security_group = self.add(
            aws.security_group.SecurityGroup,
            name_prefix="state-efs-",
            description="Mount targets of the env zero state",
            vpc_id=options.vpc_id,
            ingress=[
                aws.security_group.SecurityGroupIngress(
                    description="NFS from the nodes",
                    protocol="tcp",
                    from_port=_NFS_PORT,
                    to_port=_NFS_PORT,
                    security_groups=options.security_group_ids,
                )
            ],
            tags=tags,
        )
        # EFS allows one target a zone. zipmap keeps a key's last value, and we want the first
        # subnet, so that adding subnets moves no target.
        zones = literal(options.subnet_zones) or look_up_zones(self, options.subnet_ids)
        keys, values = (Token.as_list(Fn.reverse(items)) for items in (zones, options.subnet_ids))
        each_zone = TerraformIterator.from_map(Token.as_any_map(Fn.zipmap(keys, values)))
        self.mount_targets = self.add(
            aws.efs_mount_target.EfsMountTarget,
            for_each=each_zone,
            file_system_id=self.efs_id,
            subnet_id=Token.as_string(each_zone.value),
            security_groups=[self.security_group.id],
        )
        self.ready: list[TerraformResource] = [self.mount_targets]
        guard = Guard.of(self.stack)
        guard.start_after([*self.ready, self.backup_policy])
        guard.keep(self, options.deletion_protection, file_system=self.efs_id)
