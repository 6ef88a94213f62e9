"""The cluster autoscaler, its role, and the settings that it wants on the nodes' group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from constructs import Construct

from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.addons.autoscaler.spec import ROLE, SPEC, AutoscalerOptions
from kubesynth.aws.addons.contract import AwsAddOn, controller_scheduling
from kubesynth.aws.addons.options import AddOnSettings
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.iam.policies import allow
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import PodRole
from kubesynth.catalog.charts import AUTOSCALER
from kubesynth.core.component import takes_options, with_options
from kubesynth.terraform.core import LocalExecProvisioner, TerraformResource
from kubesynth.terraform.part_options import part_options
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release
    from kubesynth.terraform.resource_types.random_id import Id

_READ_ACTIONS = (
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeAutoScalingInstances",
    "autoscaling:DescribeLaunchConfigurations",
    "autoscaling:DescribeScalingActivities",
    "autoscaling:DescribeTags",
    "ec2:DescribeImages",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeLaunchTemplateVersions",
    "ec2:GetInstanceTypesFromInstanceRequirements",
    "eks:DescribeNodegroup",
)
_WRITE_ACTIONS = (
    "autoscaling:SetDesiredCapacity",
    "autoscaling:TerminateInstanceInAutoScalingGroup",
)
_SETTINGS = (
    # Rebalancing would end a node, and the deployment on it, just to even out the zones.
    "suspend-processes --scaling-processes AZRebalance",
    "update-auto-scaling-group --default-cooldown 60",
    "enable-metrics-collection --granularity 1Minute",
)


class Autoscaler(AwsAddOn):
    """Scales the groups that EKS has tagged for the cluster."""

    _spec = SPEC

    role: Role
    release: "Release"
    group_settings: "Id | None"

    @takes_options(AutoscalerOptions)
    def __init__(self, scope: Construct, id: str, options: AutoscalerOptions) -> None:
        self._options = options
        cluster = (options, options.oidc_provider_arn)
        super().__init__(scope, id, depends_on=options.depends_on, cluster=cluster)

    @classmethod
    def for_stack(cls, stack: Construct, settings: AddOnSettings, eks: Eks) -> Self | None:
        groups = {g.suffix: eks.autoscaling_group_names[g.name] for g in eks.spec.groups.values()}
        if settings.autoscaling != AUTOSCALER.name:
            # The groups need their settings whatever scales them.
            part = AwsPart(stack, "scaling", settings, settings.region)
            _tune_groups(part, settings, groups)
            return None
        options = part_options(
            AutoscalerOptions,
            settings,
            oidc_provider_arn=eks.oidc_provider_arn,
            autoscaling_group_name=eks.autoscaling_group_name,
        )
        autoscaler = with_options(cls, stack, "autoscaler", options)
        others = {suffix: group for suffix, group in groups.items() if suffix}
        _tune_groups(autoscaler, options, others)
        return autoscaler

    def helm_release(self) -> HelmRelease:
        return HelmRelease(
            name="cluster-autoscaler",
            namespace=ROLE.namespace,
            create_namespace=False,
            repository=AUTOSCALER.repository,
            chart=AUTOSCALER.name,
            version=self._options.autoscaler_chart(),
            values={
                "autoDiscovery": {"clusterName": self.cluster_name},
                "awsRegion": self.region,
                "image": {"tag": self._options.autoscaler_image_tag()},
                **SPEC.controller.values_for(controller_scheduling(self.stack)),
            },
            user_values=self._options.autoscaler_helm_values,
        )

    def iam_role(self) -> PodRole:
        cluster_tag = f"aws:ResourceTag/k8s.io/cluster-autoscaler/{self.cluster_name}"
        # A cluster in another region may have the same name, and so the same tag.
        here = {"StringEquals": {"aws:RequestedRegion": self.region}}
        ours = {**here, "Null": {cluster_tag: "false"}}
        return replace(
            ROLE,
            policy=[
                allow(_READ_ACTIONS, Resource="*", Condition=here),
                allow(_WRITE_ACTIONS, Resource="*", Condition=ours),
            ],
        )

    def after_release(self) -> Sequence[TerraformResource]:
        group = self._options.autoscaling_group_name
        tuned = _tune_groups(self, self._options, {"": literal(group)} if group else {})
        self.group_settings = tuned.get("")
        return []


def _tune_groups(
    part: AwsPart, caller: CallerOptions, groups: Mapping[str, str]
) -> "dict[str, Id]":
    """`groups` are Auto Scaling groups, by suffix. EKS owns them, so no resource holds these."""
    command = [*caller.aws_cli(part.region), "autoscaling"]
    where = ["--region", part.region, "--auto-scaling-group-name"]
    triggers = {}
    for suffix, group in groups.items():
        # Terraform appends the command to the interpreter, so no shell ever reads the name.
        provisioners = [
            LocalExecProvisioner(
                type="local-exec", interpreter=[*command, *setting.split(), *where], command=group
            )
            for setting in _SETTINGS
        ]
        name = f"group_settings_{suffix}" if suffix else "group_settings"
        keepers = {"group": group, "settings": "; ".join(_SETTINGS)}
        triggers[suffix] = part.add_trigger(name, keepers, provisioners=provisioners)
    return triggers
