"""Settings of the nodes' Auto Scaling groups. EKS owns those, so no resource can hold them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.nodes.layout import DEPLOYMENT
from kubesynth.aws.part import AwsPart
from kubesynth.terraform.core import LocalExecProvisioner

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.random_id import Id

_SETTINGS = (
    # Rebalancing would end a node, and the deployment on it, just to even out the zones.
    "suspend-processes --scaling-processes AZRebalance",
    "update-auto-scaling-group --default-cooldown 60",
    "enable-metrics-collection --granularity 1Minute",
)


def tune_groups(part: AwsPart, caller: CallerOptions, groups: Mapping[str, str]) -> "dict[str, Id]":
    """`groups` maps each node group's name to its Auto Scaling group."""
    command = [*caller.aws_cli(part.region), "autoscaling"]
    where = ["--region", part.region, "--auto-scaling-group-name"]
    triggers = {}
    for name, group in groups.items():
        # Terraform appends the command to the interpreter, so no shell ever reads the name.
        provisioners = [
            LocalExecProvisioner(
                type="local-exec", interpreter=[*command, *setting.split(), *where], command=group
            )
            for setting in _SETTINGS
        ]
        suffix = "group_settings" if name == DEPLOYMENT else f"group_settings_{name}"
        keepers = {"group": group, "settings": "; ".join(_SETTINGS)}
        triggers[name] = part.add_trigger(suffix, keepers, provisioners=provisioners)
    return triggers
