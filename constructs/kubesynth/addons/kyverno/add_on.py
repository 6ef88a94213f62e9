"""Kyverno, which runs the wait-for policy."""

from functools import partial
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.contract import AddOn
from kubesynth.addons.helm import WAIT_ONLY_TO_INSTALL
from kubesynth.addons.kyverno.options import KyvernoOptions
from kubesynth.addons.spec import Danger, DiffRules, HelmRelease
from kubesynth.catalog.kyverno import KYVERNO
from kubesynth.core.component import (
    placed_by_user,
    problems_at,
    project_of,
    takes_options,
    warn_once,
)
from kubesynth.core.trees import under
from kubesynth.delivery import destination
from kubesynth.delivery.options import KUBECONFIG_OPTIONS
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.part import stack_of
from kubesynth.terraform.part_options import changed
from kubesynth.terraform.stack import take_overrides

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release

_LOSES_POLICIES = Danger(
    "Helm deletes Kyverno's CRDs, and with them every policy in the cluster",
    "Undo the change, or destroy the policies' stacks first and save any other policy.",
    error=True,
)


class Kyverno(AddOn):
    """Joins the stack that the scope is in. Any other scope gets a stack for Kyverno alone."""

    diff_rules = DiffRules(
        on_removal=_LOSES_POLICIES,
        on_upgrade=Danger(
            "A new Kyverno may refuse policies that the old one ran, and has no way back",
            "Read the release notes of each minor version in between.",
        ),
        on_change={"crds.install": _LOSES_POLICIES},
        defaults={"crds.install": True},
    )

    options: KyvernoOptions
    release: "Release"

    @takes_options(KyvernoOptions)
    def __init__(self, scope: Construct, id: str, options: KyvernoOptions) -> None:
        destination.check_agent(options)
        self._cluster = _cluster_name(scope, id)
        self._cluster_is_unknown = False
        if destination.is_in_stack(scope):
            self.options = _joining(scope, id, options)
            # It goes where that stack's helm provider points.
            self._cluster_is_unknown = self.options.agent is None
            super().__init__(scope, id)
        elif destination.can_hold_stack(scope):
            if placed_by_user(self) and options.agent is None and not options.names_kubeconfig():
                options = _beside_its_agent(scope, id, options)
            if (agent := options.agent_options()) and "backend" not in options.model_fields_set:
                options = options.model_copy(update={"backend": agent.backend})
            self.options = options
            stack = destination.new_stack(scope, id, options)
            destination.connect(stack, options, "helm", self._cluster)
            if options.agent is None:  # For the Secrets of `egress`, and to remove them again.
                destination.connect(stack, options, "kubernetes", self._cluster)
            if agent:
                TargetCluster.of(stack).home = TargetCluster.of(options.agent)
            super().__init__(stack, KYVERNO.name)
        else:
            raise InputError(f"Kyverno {destination.NEEDS_A_STACK}")
        destination.kyvernos_in(self.stack).append(self)

    def serves(self, cluster: str | None, agent: object) -> bool:
        """Whether this is the Kyverno of `project.cluster(cluster)`, or of that agent."""
        if agent is not None and agent is self.options.agent:
            return True
        has_its_name = self.stack.node.id == f"{cluster}-{KYVERNO.name}"
        return cluster is not None and (cluster == self._cluster or has_its_name)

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


def _cluster_name(scope: Construct, id: str) -> str | None:
    """A project's stack `prod-kyverno` is prod's under any scope. A config file makes it so."""
    project, suffix = project_of(scope), f"-{KYVERNO.name}"
    if project and not destination.is_in_stack(scope) and id.endswith(suffix):
        return destination.cluster_of(scope) or id.removesuffix(suffix)
    return destination.cluster_of(scope)


def _joining(scope: Construct, id: str, options: KyvernoOptions) -> KyvernoOptions:
    if given := changed(options, "agent", "backend", *KUBECONFIG_OPTIONS):
        message = "belongs to the stack that Kyverno is in; use project.cluster(name) as its scope"
        raise InputError(Problem((name,), message) for name in given)
    stack = stack_of(scope)
    take_overrides(stack, options)
    return _with_agent(scope, id, options, stack) if destination.is_agent(stack) else options


def _beside_its_agent(scope: Construct, id: str, options: KyvernoOptions) -> KyvernoOptions:
    if agent := destination.agent_beside(scope):
        return _with_agent(scope, id, options, agent)
    if project := project_of(scope):
        # The place is known only now, and the agents only at the end.
        [place] = problems_at(scope, id, [Problem(("agent",), "")])
        project.last_steps.append(partial(_check_for_agents, scope, place))
    return options


def _check_for_agents(scope: Construct, place: Problem) -> list[Problem]:
    if destination.agent_beside(scope):
        message = "is constructed later, and its version picks the release; construct it first"
        return [Problem(place.path, message, place.location)]
    if destination.cluster_of(scope) and destination.agents_in(scope):
        message = (
            "is unset, so Kyverno goes to the context that has its cluster's name; "
            "give the AwsAgentStack, or kubeconfig_context"
        )
        return [Problem(place.path, message, place.location, warning=True)]
    return []


def _with_agent(
    scope: Construct, id: str, options: KyvernoOptions, agent: object
) -> KyvernoOptions:
    """Checks again what depends on the agent, since the options were checked without it."""
    linked = options.model_copy(update={"agent": agent})
    said = list(options.release_suits_the_cluster())
    found = [*linked.release_suits_the_cluster(), *linked.agent_has_no_kyverno()]
    found += linked.a_node_group_runs_it()
    if errors := [problem for problem in found if not problem.warning]:
        raise InputError(errors)
    for problem in problems_at(scope, id, [p for p in found if p not in said]):
        warn_once(scope, problem)
    return linked
