"""Where an add-on's controller should run."""

from typing import Any

from kubesynth.aws.cluster.eks import Eks
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import TerraformStack


def controller_scheduling(stack: TerraformStack) -> dict[str, Any]:
    """The `nodeSelector` and `tolerations` that `placement` asks of a controller, if any."""
    eks = TargetCluster.of(stack).creator
    return eks.controller_scheduling if isinstance(eks, Eks) else {}


def has_karpenter(stack: TerraformStack) -> bool:
    """Known from the stack's options, so also before Karpenter is added."""
    return getattr(getattr(stack, "options", None), "autoscaling", None) == "karpenter"
