"""The options of all the add-ons of the agent's stack, and which ones they switch on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, get_args

from pydantic import Field

from kubesynth.aws.addons.autoscaler import spec as autoscaler
from kubesynth.aws.addons.calico import spec as calico
from kubesynth.aws.addons.efs_csi import spec as efs_csi
from kubesynth.aws.addons.karpenter import spec as karpenter_spec
from kubesynth.aws.addons.karpenter.options import KarpenterOptions
from kubesynth.aws.addons.listed.options import ListedAddOnSettings
from kubesynth.aws.addons.spec import Autoscaling, AwsAddOnSpec
from kubesynth.aws.spec import ClusterSpec
from kubesynth.core.options import one_of, problems_of, rule
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import unused


class AddOnSettings(
    calico.CalicoSettings,
    efs_csi.CsiDriverSettings,
    autoscaler.AutoscalerSettings,
    ListedAddOnSettings,
    calico.CalicoSwitch,
):
    create_efs_storage: bool = Field(
        default=True,
        description="Keep environments' state on EFS. False lets env zero keep it, encrypted. "
        "A change loses that state.",
    )
    autoscaling: Annotated[Autoscaling, one_of(*get_args(Autoscaling))] = Field(
        default="cluster-autoscaler",
        description="What adds nodes. The cluster autoscaler resizes the node groups. Karpenter "
        "leaves them as they are, and starts nodes of its own for deployments.",
    )
    karpenter: KarpenterOptions | None = Field(
        default=None, description="Karpenter's release and nodes, with `autoscaling: karpenter`."
    )

    def karpenter_options(self) -> KarpenterOptions | None:
        """None unless it is switched on."""
        if self.autoscaling != "karpenter":
            return None
        return self.karpenter or KarpenterOptions.model_construct()

    def add_ons(self) -> Iterator[AwsAddOnSpec]:
        """The built-in ones that are switched on, each with what these options say of it."""
        if self.autoscaling == "cluster-autoscaler":
            yield replace(autoscaler.SPEC, user_values=self.autoscaler_helm_values)
        if own := self.karpenter_options():
            yield karpenter_spec.described(own)
        if self.create_efs_storage:
            yield replace(efs_csi.SPEC, user_values=self.csi_driver_helm_values)
        if self.enable_calico:
            yield replace(calico.SPEC, user_values=self.calico_helm_values)

    def add_on_arns(self) -> Iterator[tuple[OptionPath, str | None]]:
        for index, arn in enumerate(self.karpenter.node_policy_arns if self.karpenter else ()):
            yield ("karpenter", "node_policy_arns", index), arn
        yield from self._listed_arns()

    def add_on_problems(self, spec: ClusterSpec) -> Iterator[Problem]:
        """The checks against the rest of the stack."""
        yield from problems_of(
            spec, [self._entries_fit_the_stack, self._egress_reaches_every_release]
        )
        if own := self.karpenter_options():
            yield from karpenter_spec.problems(own, spec)

    @rule
    def chart_fits_the_version(self) -> Iterator[Problem]:
        if self.autoscaling == "cluster-autoscaler":
            yield from self.autoscaler_chart_problems()

    @rule
    def options_need_their_autoscaler(self) -> Iterator[Problem]:
        reason = f"autoscaling is {self.autoscaling}"
        if self.autoscaling != "cluster-autoscaler":
            yield from unused(self, autoscaler.OPTIONS, reason)
        if self.autoscaling != "karpenter" and self.karpenter is not None:
            message = f"has no effect while {reason}; set autoscaling to karpenter, or remove it"
            yield Problem(("karpenter",), message)

    @rule
    def options_need_the_efs_driver(self) -> Iterator[Problem]:
        if not self.create_efs_storage:
            fields = ["csi_driver_chart_version", "csi_driver_helm_values"]
            yield from unused(self, fields, "create_efs_storage is false")

    @rule
    def options_need_calico(self) -> Iterator[Problem]:
        if not self.enable_calico:
            fields = ["calico_chart_version", "calico_helm_values"]
            yield from unused(self, fields, "enable_calico is false")
