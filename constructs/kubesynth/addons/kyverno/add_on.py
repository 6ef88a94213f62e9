"""Kyverno, which runs the wait-for policy."""

from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.contract import AddOn
from kubesynth.addons.helm import WAIT_ONLY_TO_INSTALL
from kubesynth.addons.kyverno.spec import CHART, KyvernoOptions
from kubesynth.addons.spec import HelmRelease
from kubesynth.catalog.kyverno import KYVERNO
from kubesynth.core.component import member_of, takes_options
from kubesynth.core.trees import under
from kubesynth.delivery import destination
from kubesynth.delivery.options import KUBECONFIG_OPTIONS
from kubesynth.errors import InputError
from kubesynth.terraform.cluster import TargetCluster

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release


class Kyverno(AddOn):
    """Joins the stack that the scope is in. Any other scope gets a stack for Kyverno alone."""

    diff_rules = CHART.diff_rules

    options: KyvernoOptions
    release: "Release"

    @takes_options(KyvernoOptions)
    def __init__(self, scope: Construct, id: str, options: KyvernoOptions) -> None:
        member, self.options = member_of(self), options
        if destination.is_in_stack(scope):
            why_not = (
                "belongs to the stack that Kyverno is in; use project.cluster(name) as its scope"
            )
            destination.join_stack(scope, member, why_not, *KUBECONFIG_OPTIONS)
            super().__init__(scope, id)
        elif destination.can_hold_stack(scope):
            if (agent := options.agent_options()) and "backend" not in options.model_fields_set:
                self.options = options.model_copy(update={"backend": agent.backend})
            stack = destination.new_stack(scope, id, self.options, member)
            destination.connect(stack, member, "helm")
            if options.agent and options.agent.construct:
                TargetCluster.of(stack).home = TargetCluster.of(options.agent.construct)
            super().__init__(stack, KYVERNO.name)
        else:
            raise InputError(f"Kyverno {destination.NEEDS_A_STACK}")

    def helm_release(self) -> HelmRelease:
        options = self.options
        values: dict[str, Any] = {
            "admissionController": {"replicas": options.admission_replicas},
            # Kyverno registers its webhooks itself, so only this hook takes them away with it.
            "webhooksCleanup": {"enabled": True},
        }
        if agent := options.agent_options():
            values |= under("global", agent.controller_scheduling())
        return HelmRelease(
            name=KYVERNO.name,
            namespace=options.namespace,
            repository=KYVERNO.repository,
            chart=KYVERNO.name,
            version=str(options.chosen_chart()),
            values=values,
            user_values=options.helm_values,
        )

    def _release_arguments(self) -> dict[str, Any]:
        # Kubernetes can re-create an aggregated ClusterRole while Helm deletes its parts, and an
        # uninstall that waits for it never ends.
        return {**WAIT_ONLY_TO_INSTALL, "egress": self.options.egress}
