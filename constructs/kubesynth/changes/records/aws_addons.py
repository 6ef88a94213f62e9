"""The charts of the built-in add-ons, whose rules are beside their code."""

from kubesynth.aws.addons.autoscaler import spec as autoscaler
from kubesynth.aws.addons.calico import spec as calico
from kubesynth.aws.addons.efs_csi import spec as efs_csi
from kubesynth.catalog.charts import AUTOSCALER, CALICO, EFS_CSI_DRIVER

CHARTS = {
    AUTOSCALER.name: autoscaler.DIFF_RULES,
    CALICO.name: calico.DIFF_RULES,
    EFS_CSI_DRIVER.name: efs_csi.DIFF_RULES,
}
