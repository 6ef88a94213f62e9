"""The cluster, its nodes and its addons."""

from collections.abc import Mapping
from typing import ClassVar

from kubesynth.addons.egress_options import Egress, EgressSettings
from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.addons.calico.spec import CalicoSwitch
from kubesynth.aws.cluster.access_options import AccessOptions
from kubesynth.aws.cluster.control_plane_options import ControlPlaneSettings, VersionOptions
from kubesynth.aws.key_options import KeySettings
from kubesynth.aws.nodes.layout import DEPLOYMENT, NodeSettings
from kubesynth.aws.option_types import RoleOptions


class EksSettings(
    AccessOptions,
    EgressSettings,
    NodeSettings,
    ControlPlaneSettings,
    VersionOptions,
    CallerOptions,
    RoleOptions,
    KeySettings,
    CalicoSwitch,
):
    """The settings that `Eks` shares with the agent's stack."""

    foreign_names: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("ami_family", "ami_release", "ami_id", "labels", "taints", "ssh_key_name", "user_data"),
        f"that is an option of a group; put it under node_groups.{DEPLOYMENT}",
    ) | {name: f"put it under egress, as egress.{name}" for name in Egress.model_fields}
