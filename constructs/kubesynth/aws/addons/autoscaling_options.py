"""The choice of what scales the nodes, and the checks of Karpenter against its cluster."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from kubesynth.aws.addons.autoscaler.spec import AutoscalerSettings
from kubesynth.aws.addons.karpenter.options import KarpenterOptions
from kubesynth.aws.nodes.layout import MOST_TAGS_ON_NODES
from kubesynth.catalog import karpenter
from kubesynth.core.options import is_token, one_of, rule
from kubesynth.core.versions import version_numbers
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import unused

_OF_THE_AUTOSCALER = (
    "cluster_autoscaler_chart_version",
    "cluster_autoscaler_image_tag",
    "autoscaler_helm_values",
)
_TAGS_OF_KARPENTER = (
    *("eks:eks-cluster-name", "karpenter.k8s.aws/ec2nodeclass"),
    *("karpenter.sh/nodeclaim", "karpenter.sh/nodepool"),
)


class AutoscalingSettings(AutoscalerSettings):
    autoscaling: Annotated[
        Literal["cluster-autoscaler", "karpenter", "none"],
        one_of("cluster-autoscaler", "karpenter", "none"),
    ] = Field(
        default="cluster-autoscaler",
        description="What adds nodes. The cluster autoscaler resizes the node groups. Karpenter "
        "leaves them as they are, and starts nodes of its own for deployments.",
    )
    karpenter: KarpenterOptions | None = Field(
        default=None, description="Karpenter's release and nodes, with `autoscaling: karpenter`."
    )

    def karpenter_options(self) -> KarpenterOptions:
        return self.karpenter or KarpenterOptions.model_construct()

    def karpenter_version(self) -> str:
        return self.karpenter_options().chart_version or karpenter.RELEASES[self._version()].version

    @rule
    def chart_fits_the_version(self) -> Iterator[Problem]:
        if self.autoscaling == "cluster-autoscaler":
            yield from super().chart_fits_the_version()

    @rule
    def options_need_their_autoscaler(self) -> Iterator[Problem]:
        reason = f"autoscaling is {self.autoscaling}"
        if self.autoscaling != "cluster-autoscaler":
            yield from unused(self, _OF_THE_AUTOSCALER, reason)
        if self.autoscaling != "karpenter" and self.karpenter is not None:
            message = f"has no effect while {reason}; set autoscaling to karpenter, or remove it"
            yield Problem(("karpenter",), message)

    @rule
    def karpenter_fits_the_version(self) -> Iterator[Problem]:
        if self.autoscaling != "karpenter":
            return
        version, newest = self._version(), karpenter.NEWEST_KUBERNETES
        pin, place = self.karpenter_options().chart_version, ("karpenter", "chart_version")
        release = karpenter.RELEASES[min(version, newest)]
        if pin is None and version > newest:
            yield Problem(
                ("kubernetes_version",),
                f"{version} is newer than the catalog ({newest}); set karpenter.chart_version to "
                "a release that supports it",
            )
        if pin is None or is_token(pin):
            return
        if pin.startswith("v"):
            yield Problem(place, f"{pin} is no tag of Karpenter's charts; leave out the v")
        elif version_numbers(pin) < version_numbers(release.oldest):
            yield Problem(
                place,
                f"{pin} doesn't fit kubernetes_version {version}; "
                f"use {release.oldest} or later, or remove this option",
            )
        elif version > newest and version_numbers(pin) <= version_numbers(release.version):
            message = f"{pin} supports Kubernetes up to {newest} at most; use a later release"
            yield Problem(place, message, warning=True)

    @rule
    def karpenters_image_fits_the_version(self) -> Iterator[Problem]:
        for problem in self.karpenter_options().as_group().pin_problems(self.kubernetes_version):
            yield problem.under("karpenter")

    @rule
    def tags_suit_karpenter(self) -> Iterator[Problem]:
        if self.autoscaling != "karpenter":
            return
        own = self.karpenter_options().tags
        places: dict[str, OptionPath] = {key: ("tags", key) for key in self.tags}
        places |= {key: ("karpenter", "tags", key) for key in own}
        for key, place in places.items():
            if key in _TAGS_OF_KARPENTER or key.startswith("kubernetes.io/cluster"):
                yield Problem(place, "is a tag that only Karpenter may give its nodes; remove it")
        if len(places) > MOST_TAGS_ON_NODES:
            yield Problem(
                ("karpenter", "tags") if own else ("tags",),
                f"{len(places)} tags leave no room for those that Karpenter gives a node; "
                f"keep {MOST_TAGS_ON_NODES}",
            )
