"""The cluster autoscaler, its role, and the settings that it wants on the nodes' group."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from constructs import Construct

from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.autoscaler.spec import DIFF_RULES, AutoscalerOptions
from kubesynth.aws.addons.contract import AwsAddOn
from kubesynth.aws.addons.scaling_groups import tune_groups
from kubesynth.aws.cluster.scheduling import controller_scheduling
from kubesynth.aws.iam.policies import allow
from kubesynth.aws.nodes.layout import DEPLOYMENT
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import ServiceAccountRole
from kubesynth.catalog.charts import AUTOSCALER
from kubesynth.core.component import takes_options, with_options
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.part_options import part_options
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.aws.stack import AwsAgentStack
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


class Autoscaler(AwsAddOn):
    """Scales the groups that EKS has tagged for the cluster."""

    provides = ("autoscaling",)
    conflicts = ("karpenter",)
    diff_rules = DIFF_RULES
    _predates_contract = True

    role: Role
    release: "Release"
    group_settings: "Id | None"

    @takes_options(AutoscalerOptions)
    def __init__(self, scope: Construct, id: str, options: AutoscalerOptions) -> None:
        self._options = options
        cluster = (options, options.oidc_provider_arn)
        super().__init__(scope, id, depends_on=options.depends_on, cluster=cluster)

    @classmethod
    def for_stack(cls, stack: "AwsAgentStack") -> Self | None:
        groups = stack.eks.autoscaling_group_names
        if stack.options.autoscaling != "cluster-autoscaler":
            # The groups need their settings whatever scales them.
            part = AwsPart(stack, "scaling", stack.options, stack.options.region)
            tune_groups(part, stack.options, groups)
            return None
        options = part_options(
            AutoscalerOptions,
            stack.options,
            oidc_provider_arn=stack.eks.oidc_provider_arn,
            autoscaling_group_name=stack.eks.autoscaling_group_name,
        )
        autoscaler = with_options(cls, stack, "autoscaler", options)
        others = {name: group for name, group in groups.items() if name != DEPLOYMENT}
        tune_groups(autoscaler, options, others)
        return autoscaler

    def helm_release(self) -> HelmRelease:
        return HelmRelease(
            name="cluster-autoscaler",
            namespace="kube-system",
            create_namespace=False,
            repository=AUTOSCALER.repository,
            chart=AUTOSCALER.name,
            version=self._options.autoscaler_chart(),
            values={
                "autoDiscovery": {"clusterName": self.cluster_name},
                "awsRegion": self.region,
                "image": {"tag": self._options.autoscaler_image_tag()},
                **controller_scheduling(self.stack),
            },
            user_values=self._options.autoscaler_helm_values,
        )

    def iam_role(self) -> ServiceAccountRole:
        cluster_tag = f"aws:ResourceTag/k8s.io/cluster-autoscaler/{self.cluster_name}"
        # A cluster in another region may have the same name, and so the same tag.
        here = {"StringEquals": {"aws:RequestedRegion": self.region}}
        ours = {**here, "Null": {cluster_tag: "false"}}
        return ServiceAccountRole(
            purpose="autoscaler",
            service_account="cluster-autoscaler",
            values_path="rbac.serviceAccount",
            policy=[
                allow(_READ_ACTIONS, Resource="*", Condition=here),
                allow(_WRITE_ACTIONS, Resource="*", Condition=ours),
            ],
        )

    def after_release(self) -> Sequence[TerraformResource]:
        group = self._options.autoscaling_group_name
        tuned = tune_groups(self, self._options, {DEPLOYMENT: literal(group)} if group else {})
        self.group_settings = tuned.get(DEPLOYMENT)
        return []
