"""The options of all the add-ons of the agent's stack, and which ones they switch on."""

from collections.abc import Iterator

from kubesynth.aws.addons.autoscaler.spec import AutoscalerSwitch
from kubesynth.aws.addons.calico.spec import CalicoSettings, CalicoSwitch
from kubesynth.aws.addons.efs_csi.spec import CsiDriverSwitch
from kubesynth.aws.addons.karpenter.spec import KarpenterSwitch
from kubesynth.aws.addons.listed.options import ListedAddOnSettings
from kubesynth.aws.addons.spec import AwsAddOnSpec
from kubesynth.aws.spec import ClusterSpec
from kubesynth.core.options import problems_of, rule
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import unused


class AddOnSettings(
    CalicoSettings,
    CsiDriverSwitch,
    AutoscalerSwitch,
    KarpenterSwitch,
    ListedAddOnSettings,
    CalicoSwitch,
):
    def add_ons(self) -> list[AwsAddOnSpec]:
        """The built-in ones that are switched on, each with what these options say of it."""
        calico = self._calico() if self.enable_calico else None
        return list(filter(None, [self._autoscaler(), self._karpenter(), self._efs(), calico]))

    def add_on_arns(self) -> Iterator[tuple[OptionPath, str | None]]:
        yield from self._karpenter_arns()
        yield from self._listed_arns()

    def add_on_problems(self, spec: ClusterSpec) -> Iterator[Problem]:
        """The checks against the rest of the stack."""
        checks = (self._user_data_fits, self._a_deployment_fits, self._entries_fit_the_stack)
        return problems_of(spec, [*checks, self._egress_reaches_every_release])

    @rule
    def calico_options_need_calico(self) -> Iterator[Problem]:
        if not self.enable_calico:
            yield from unused(
                self, ["calico_chart_version", "calico_helm_values"], "enable_calico is false"
            )
