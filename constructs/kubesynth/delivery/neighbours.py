"""Places a delivered chart's stack after the agent's and Kyverno's, on their cluster."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.core.component import project_of
from kubesynth.delivery.destination import agent_beside, cluster_of, connect, is_agent, kyvernos_in
from kubesynth.delivery.options import ChartOptions, PolicyChartOptions
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.core import TerraformStack
from kubesynth.terraform.stack import Stack

if TYPE_CHECKING:
    from kubesynth.addons.kyverno.add_on import Kyverno
    from kubesynth.aws.options import AwsAgentOptions

_PROVIDER = "provider.kubernetes"


class Placement:
    """Connects a chart's stack at once, and again if a neighbour is constructed after the chart."""

    def __init__(self, scope: Construct, stack: Stack, options: ChartOptions, at: Problem) -> None:
        self._scope, self._stack, self._options, self._at = scope, stack, options, at
        self._is_settled = _names_cluster(options) or cluster_of(scope) is None
        self._first_settings: object = None
        if self._is_settled:
            place(scope, stack, options)
        elif getattr(options, "kyverno", None) is None:
            connect(stack, options, "kubernetes", cluster_of(scope))
            self._first_settings = self._provider_settings()

    def finish(self) -> list[Problem]:
        """For when every construct exists."""
        options = self._options
        problems: list[Problem] = []
        # An app that changed the provider has chosen the cluster.
        is_open = not self._is_settled and self._provider_settings() == self._first_settings
        if is_open:
            options, problems = with_agent(self._scope, options)
        if options.state_backend() != self._options.state_backend():
            message = "is reached without the agent's role and profile; construct the agent first"
            problems.append(Problem(("backend",), message, warning=True))
        options, with_its_kyverno = with_kyverno(self._scope, self._stack, options)
        problems += with_its_kyverno
        try:
            if is_open and (_kyverno_of(options) or options.agent):
                self._stack.node.try_remove_child(_PROVIDER)
                place(self._scope, self._stack, options)
            else:
                follow_kyverno(self._stack, options)
        except InputError as error:
            problems += error.problems
        return [replace(p.under(*self._at.path), location=self._at.location) for p in problems]

    def _provider_settings(self) -> object:
        provider: Any = self._stack.node.try_find_child(_PROVIDER)
        return provider.to_terraform() if provider else None


def _names_cluster(options: ChartOptions) -> bool:
    return options.agent is not None or options.names_kubeconfig()


def with_agent(scope: Construct, options: ChartOptions) -> tuple[ChartOptions, list[Problem]]:
    """Fills in the agent that has the name of the scope's cluster, if no cluster is named."""
    if _names_cluster(options):
        return options, []
    try:
        return options.model_copy(update={"agent": agent_beside(scope)}), []
    except InputError as error:
        # With no one agent to follow, the chart can still go through the kubeconfig.
        return options, [replace(problem, warning=True) for problem in error.problems]


def with_kyverno(
    scope: Construct, stack: Construct, options: ChartOptions
) -> tuple[ChartOptions, list[Problem]]:
    """Fills in the Kyverno of the scope's cluster, or of the chart's agent."""
    if not isinstance(options, PolicyChartOptions) or options.kyverno is not None:
        return options, []
    beside = [k for k in kyvernos_in(stack) if k.serves(cluster_of(scope), options.agent)]
    options = options.model_copy(update={"kyverno": beside[0] if beside else None})
    return options, list(options.kyverno_runs_the_policy())


def agent_under(scope: Construct, options: PolicyChartOptions) -> "AwsAgentOptions | None":
    """The options of the agent whose cluster gets the chart, if one is known to."""
    agent = with_agent(scope, options)[0].agent_options()
    if agent or options.names_kubeconfig():
        return agent
    if holder := next(filter(is_agent, scope.node.scopes), None):
        return vars(holder).get("options")
    kyverno = options.kyverno_options()
    return kyverno.agent_options() if kyverno else None


def manifests_problems(scope: Construct, options: PolicyChartOptions) -> list[Problem]:
    """A chart that kubectl applies is never placed, but its cluster's Kyverno must run it."""
    project = project_of(scope)
    beside, _ = with_agent(scope, options)
    return with_kyverno(scope, project.terraform, beside)[1] if project else []


def place(scope: Construct, stack: Stack, options: ChartOptions) -> None:
    """A policy that names no cluster goes where its Kyverno goes."""
    kyverno = _kyverno_of(options)
    if kyverno is None or _names_cluster(options):
        connect(stack, options, "kubernetes", cluster_of(scope))
    elif isinstance(options, PolicyChartOptions) and options.kyvernos_cluster_is_unknown():
        message = (
            f"is unset, and Kyverno is in the stack {kyverno.stack.node.id}, whose cluster "
            "kubesynth can't reach from another stack; give that cluster's context"
        )
        raise InputError([Problem(("kubeconfig_context",), message)])
    else:
        connect(stack, kyverno.options, "kubernetes", kyverno._cluster)
    follow_kyverno(stack, options)  # Last, so that the stack's dependencies have one order.


def _kyverno_of(options: ChartOptions) -> "Kyverno | None":
    if not isinstance(options, PolicyChartOptions) or options.kyverno_options() is None:
        return None
    kyverno: Kyverno = options.kyverno
    return kyverno


def follow_kyverno(stack: TerraformStack, options: ChartOptions) -> None:
    """Terraform can plan a policy only once its CRD exists, which takes an earlier stack."""
    kyverno = _kyverno_of(options)
    if not (kyverno and isinstance(options, PolicyChartOptions) and options.kyverno_kind()):
        return
    if kyverno.stack is stack:
        message = (
            "is in this stack, and Terraform can't plan a policy before its CRD exists; "
            "use project.cluster(name) as the chart's scope"
        )
        raise InputError([Problem(("kyverno",), message)])
    stack.add_dependency(kyverno.stack)
