"""What the cluster autoscaler takes, and says of itself."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kubesynth.addons.spec import ChartRecord, Controller, Danger, DiffRules
from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.addons.spec import AwsAddOnSpec, one_autoscaler
from kubesynth.aws.cluster.options import VersionOptions
from kubesynth.aws.pod_role import PodRole, PodRolePartOptions, PodRoleSettings
from kubesynth.catalog.charts import AUTOSCALER
from kubesynth.catalog.eks import NEWEST_KUBERNETES, RELEASES, chart_misfit
from kubesynth.core.options import is_token, rule
from kubesynth.core.versions import KubernetesVersion
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import ChartVersion, Document, matching, reserved_values

DIFF_RULES = DiffRules(
    on_removal=Danger(
        "Without it the node groups keep their present size, and pods that don't fit wait",
        "Check that something else scales the nodes, or that there are enough of them.",
    ),
    harmless=(
        *("extraArgs.v", "extraArgs.expander", "extraArgs.balance-similar-node-groups"),
        *("extraArgs.scale-down-*-time", "extraArgs.scale-down-delay-*", "extraArgs.scan-interval"),
        "extraArgs.scale-down-utilization-threshold",
    ),
)
_CHART_RECORD = ChartRecord(
    AUTOSCALER,
    DIFF_RULES,
    images={"image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler"},
    env="extraEnv",
    env_from_secrets="extraEnvSecrets",
    mounts={"extraVolumes": "extraVolumeMounts"},
)
ROLE = PodRole("autoscaler", "kube-system", "cluster-autoscaler", "rbac.serviceAccount")
SPEC = AwsAddOnSpec(
    "the autoscaler",
    [_CHART_RECORD],
    provides=["autoscaling"],
    conflicts=one_autoscaler(AUTOSCALER.name),
    controller=Controller(tolerations=()),
    values_option=("autoscaler_helm_values",),
    resizes_groups=True,
)

ImageTag = Annotated[
    str, matching(r"v\d+\.\d+\.\d+([-@][\w.:-]+)?", "an image's tag", "give one such as v1.35.2")
]
_CHART = ("cluster_autoscaler_chart_version",)
OPTIONS = (*_CHART, "cluster_autoscaler_image_tag", "autoscaler_helm_values")


class AutoscalerSettings(VersionOptions, CallerOptions, PodRoleSettings):
    cluster_autoscaler_chart_version: ChartVersion | None = Field(
        default=None,
        description="Unset, the chart for `kubernetes_version`: 9.59.0 for 1.35. "
        "Required for a version that `kubesynth versions` doesn't list.",
    )
    cluster_autoscaler_image_tag: ImageTag | None = Field(
        default=None, description="Unset, the newest known image for `kubernetes_version`."
    )
    autoscaler_helm_values: Document = Field(
        default={}, description="More values for the cluster-autoscaler chart."
    )

    def autoscaler_chart(self) -> str:
        return self.cluster_autoscaler_chart_version or RELEASES[self._version()].chart

    def autoscaler_image_tag(self) -> str:
        release = RELEASES.get(self._version())
        default = release.image_tag if release else f"v{self.kubernetes_version}.0"
        return self.cluster_autoscaler_image_tag or default

    def autoscaler_chart_problems(self) -> Iterator[Problem]:
        """No rule of its own, since a stack without the autoscaler needs no chart."""
        version, chart = self._version(), self.cluster_autoscaler_chart_version
        if chart is None and version > NEWEST_KUBERNETES:
            yield Problem(
                ("kubernetes_version",),
                f"{version} is newer than the catalog ({NEWEST_KUBERNETES}); set {_CHART[0]} to "
                f"a chart for it, or to {RELEASES[NEWEST_KUBERNETES].chart} with "
                f"cluster_autoscaler_image_tag v{version}.0 or later",
            )
        if chart is None or is_token(chart):
            return
        if misfit := chart_misfit(version, chart, self.cluster_autoscaler_image_tag):
            yield Problem(_CHART, misfit)

    @rule
    def image_fits_the_version(self) -> Iterator[Problem]:
        tag, start = self.cluster_autoscaler_image_tag, f"v{self.kubernetes_version}."
        if tag and not is_token(tag) and not tag.startswith(start):
            yield Problem(
                ("cluster_autoscaler_image_tag",),
                f"{tag} doesn't fit kubernetes_version {self.kubernetes_version}; "
                f"use a tag that starts with {start}",
            )

    @rule
    def autoscaler_values_keep_the_wiring(self) -> Iterator[Problem]:
        reasons = {
            "image.tag": "use cluster_autoscaler_image_tag, which is checked against the cluster",
            "rbac.serviceAccount.name": "remove it, since the IAM role trusts only our account",
            "autoDiscovery.clusterName": "remove it, since the IAM role can scale no other cluster",
        }
        yield from reserved_values(self, "autoscaler_helm_values", reasons)

    def _version(self) -> KubernetesVersion:
        return KubernetesVersion.parse(self.kubernetes_version)


class AutoscalerOptions(PodRolePartOptions, AutoscalerSettings):
    autoscaling_group_name: str | None = Field(
        default=None,
        min_length=1,
        description="The nodes' Auto Scaling group, to tune for the autoscaler. Unset, none is.",
    )

    @rule
    def chart_fits_the_version(self) -> Iterator[Problem]:
        yield from self.autoscaler_chart_problems()
