"""The cluster, its nodes and its addons."""

from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.addons.calico.spec import CalicoSwitch
from kubesynth.aws.cluster.access_options import AccessOptions
from kubesynth.aws.cluster.control_plane_options import ControlPlaneSettings
from kubesynth.aws.cluster.egress_options import EksEgressSettings
from kubesynth.aws.key_options import KeySettings
from kubesynth.aws.nodes.layout import NodeLayoutSettings
from kubesynth.aws.option_types import RoleOptions


class EksSettings(
    CalicoSwitch,
    AccessOptions,
    EksEgressSettings,
    NodeLayoutSettings,
    ControlPlaneSettings,
    CallerOptions,
    RoleOptions,
    KeySettings,
):
    """The settings that `Eks` shares with the agent's stack."""
