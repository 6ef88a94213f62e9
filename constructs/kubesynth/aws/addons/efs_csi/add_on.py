"""The EFS CSI driver, its role, and the StorageClass that the agent's chart asks for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from constructs import Construct

from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.contract import AwsAddOn, controller_scheduling
from kubesynth.aws.addons.efs_csi.spec import ROLE, SPEC, CsiDriverSettings, EfsCsiDriverOptions
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.part import Role
from kubesynth.aws.pod_role import PodRole
from kubesynth.aws.storage.efs import Efs
from kubesynth.catalog.charts import EFS_CSI_DRIVER
from kubesynth.catalog.env0 import STORAGE_CLASS
from kubesynth.core.component import takes_options, with_options
from kubesynth.core.trees import merged
from kubesynth.terraform.bindings import kubernetes
from kubesynth.terraform.core import TerraformResource, TerraformResourceLifecycle, address_of
from kubesynth.terraform.part_options import part_options

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release
    from kubesynth.terraform.resource_types.kubernetes_storage_class_v1 import StorageClassV1


class EfsCsiDriver(AwsAddOn):
    """Whatever claims a volume should have `ready` as its `depends_on`."""

    _spec = SPEC

    role: Role
    release: "Release"
    storage_class: "StorageClassV1"

    @takes_options(EfsCsiDriverOptions)
    def __init__(self, scope: Construct, id: str, options: EfsCsiDriverOptions) -> None:
        self._options = options
        cluster = (options, options.oidc_provider_arn)
        super().__init__(scope, id, depends_on=options.depends_on, cluster=cluster)

    @classmethod
    def for_stack(cls, stack: Construct, settings: CsiDriverSettings, eks: Eks, efs: Efs) -> Self:
        options = part_options(
            EfsCsiDriverOptions,
            settings,
            efs_id=efs.efs_id,
            oidc_provider_arn=eks.oidc_provider_arn,
            depends_on=efs.ready,
        )
        return with_options(cls, stack, "csi_driver", options)

    def helm_release(self) -> HelmRelease:
        placed = SPEC.controller.values_for(controller_scheduling(self.stack))
        return HelmRelease(
            name="aws-efs-csi-driver",
            namespace=ROLE.namespace,
            create_namespace=False,
            repository=EFS_CSI_DRIVER.repository,
            chart=EFS_CSI_DRIVER.name,
            version=self._options.csi_driver_chart_version,
            values=merged({"controller": {"regionalStsEndpoints": True}}, placed),
            user_values=self._options.csi_driver_helm_values,
        )

    def iam_role(self) -> PodRole:
        return ROLE

    def after_release(self) -> Sequence[TerraformResource]:
        options = self._options
        # The provider plans an update for a new policy, and then changes nothing.
        policy = self.add_trigger("reclaim_policy", {"policy": options.reclaim_policy})
        module = kubernetes.storage_class_v1
        self.storage_class = self.add(
            module.StorageClassV1,
            metadata=module.StorageClassV1Metadata(name=STORAGE_CLASS),
            storage_provisioner="efs.csi.aws.com",
            reclaim_policy=options.reclaim_policy,
            allow_volume_expansion=True,
            parameters={
                "provisioningMode": "efs-ap",
                "fileSystemId": options.efs_id,
                "directoryPerms": "700",
            },
            lifecycle=TerraformResourceLifecycle(replace_triggered_by=[address_of(policy)]),
            depends_on=self.prerequisites or None,
        )
        return [self.storage_class]
