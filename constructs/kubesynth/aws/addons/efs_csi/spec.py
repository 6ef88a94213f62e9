"""What the EFS CSI driver takes, and says of itself."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from kubesynth.addons.spec import ChartRecord, Controller, Danger, DiffRules
from kubesynth.aws.addons.spec import AwsAddOnSpec
from kubesynth.aws.option_types import FileSystemId
from kubesynth.aws.pod_role import PodRole, PodRolePartOptions, PodRoleSettings
from kubesynth.catalog.charts import EFS_CSI_DRIVER, NFS_PROVISIONER
from kubesynth.core.options import any_spelling, is_token, rule
from kubesynth.core.versions import version_numbers
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import ChartVersion, Document, reserved_values

_SIDECARS = "public.ecr.aws/csi-components"
DIFF_RULES = DiffRules(
    on_removal=Danger(
        "Without the driver no pod can mount an EFS volume, such as the environments' state",
        "Undo the change, unless nothing uses such a volume or another install takes over.",
        error=True,
    )
)
_CHART = ChartRecord(
    EFS_CSI_DRIVER,
    DIFF_RULES,
    images={
        "image.repository": "public.ecr.aws/efs-csi-driver/amazon/aws-efs-csi-driver",
        "sidecars.csiProvisioner.image.repository": f"{_SIDECARS}/csi-provisioner",
        "sidecars.livenessProbe.image.repository": f"{_SIDECARS}/livenessprobe",
        "sidecars.nodeDriverRegistrar.image.repository": f"{_SIDECARS}/csi-node-driver-registrar",
    },
    # Its pods on the nodes talk only to mount targets, inside the VPC.
    env="controller.env",
    mounts={"controller.volumes": "controller.volumeMounts"},
    oldest=(3, 3),
)
ROLE = PodRole(
    "efs-csi",
    "kube-system",
    "efs-csi-controller-sa",
    "controller.serviceAccount",
    aws_policies=["service-role/AmazonEFSCSIDriverPolicy"],
)
SPEC = AwsAddOnSpec(
    "the EFS driver",
    [_CHART],
    provides=["state-storage"],
    conflicts={
        EFS_CSI_DRIVER.name: "is installed already, for create_efs_storage, and serves any file "
        "system; remove this, and configure that one with csi_driver_helm_values",
        # It would serve the same StorageClass.
        NFS_PROVISIONER.name: "can't run beside the EFS driver; remove it, or set "
        "create_efs_storage to false",
    },
    precedes_agent=True,
    controller=Controller("controller"),
    values_option=("csi_driver_helm_values",),
)


class CsiDriverSettings(PodRoleSettings):
    reclaim_policy: Annotated[Literal["Retain", "Delete"], any_spelling()] = Field(
        default="Retain", description="The reclaim policy of the `env0-state-sc` StorageClass."
    )
    csi_driver_chart_version: ChartVersion = Field(
        default=EFS_CSI_DRIVER.version, description="The aws-efs-csi-driver chart's version."
    )
    csi_driver_helm_values: Document = Field(default={}, description="More values for that chart.")

    @rule
    def csi_driver_knows_pod_identity(self) -> Iterator[Problem]:
        version, first = self.csi_driver_chart_version, "3.0.6"
        is_older = not is_token(version) and version_numbers(version) < version_numbers(first)
        if is_older and self.uses_pod_identity():
            message = f"{version} is too old for pod_roles: pod-identity; use {first} or later"
            yield Problem(("csi_driver_chart_version",), message)

    @rule
    def csi_driver_values_keep_the_wiring(self) -> Iterator[Problem]:
        reason = "remove it, since the IAM role trusts only our account"
        yield from reserved_values(
            self, "csi_driver_helm_values", {"controller.serviceAccount.name": reason}
        )


class EfsCsiDriverOptions(PodRolePartOptions, CsiDriverSettings):
    efs_id: FileSystemId = Field(description="The file system that holds the volumes.")
