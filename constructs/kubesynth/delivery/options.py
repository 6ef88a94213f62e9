"""The options that every chart takes, and those that say which cluster a stack goes to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from kubesynth.core.file_names import USUAL_KUBECONFIG
from kubesynth.core.links import Given, Link, Member
from kubesynth.core.options import any_spelling, rule
from kubesynth.errors import Problem
from kubesynth.terraform.backends import Backend
from kubesynth.terraform.options import StackOptions

KUBECONFIG_OPTIONS = ("kubeconfig_path", "kubeconfig_context")


class AgentOptions(Protocol):
    """What the stacks on an agent's cluster read of its options, which are in a layer above."""

    kubernetes_version: str
    backend: Backend | None
    assume_role_arn: str | None
    plan_role_arn: str | None
    profile: str | None
    helm_releases: Mapping[str, Any]

    def controller_scheduling(self) -> dict[str, Any]: ...

    def why_homeless(self, pod: Mapping[str, Any]) -> str | None: ...

    def selection_problems(self, values: Mapping[str, Any]) -> Iterator[Problem]: ...


def is_delivered(given: Given) -> bool:
    """Like the next function, it reads options that are not checked yet."""
    return str(given.get("deliver")).strip().casefold() == "terraform"


def _names_no_kubeconfig(given: Given) -> bool:
    return all(given.get(name) is None for name in KUBECONFIG_OPTIONS)


def _agents_beside(member: Member, agents: Sequence[Member]) -> Sequence[Member]:
    """The one that it is in, or whose id is its cluster's name, or else whose `cluster_name` is."""
    if member.cluster is None:
        is_inside = member.holder in agents and _names_no_kubeconfig(member.given)
        return [member.holder] if member.holder and is_inside else []
    return [agent for agent in agents if agent.name.rpartition("/")[2] == member.cluster] or [
        agent for agent in agents if agent.options and agent.options.cluster_name == member.cluster
    ]


def _kyvernos_beside(member: Member, kyvernos: Sequence[Member]) -> Sequence[Member]:
    """That of its agent, or of its cluster. A stack `prod-kyverno` is prod's under any scope."""
    agent = member.neighbours.get("agent") if _names_no_kubeconfig(member.given) else None
    if agent and agent is member.holder:
        return []  # Kyverno's stack follows the one that the chart is in.
    stack = f"{member.cluster}-kyverno"
    return [k for k in kyvernos if agent and k.options and k.options.agent is agent] or [
        k
        for k in kyvernos
        if member.cluster and (k.cluster == member.cluster or k.name.partition("/")[0] == stack)
    ]


_AGENT = Link("agent", "AwsAgentStack", _agents_beside, is_filled_in=_names_no_kubeconfig)
_CHARTS_AGENT = replace(
    _AGENT, is_filled_in=lambda given: is_delivered(given) and _names_no_kubeconfig(given)
)
_KYVERNO = Link("kyverno", "Kyverno", _kyvernos_beside)


class DestinationOptions(StackOptions):
    links: ClassVar[Sequence[Link]] = (_AGENT,)

    agent: Annotated[SkipJsonSchema[Any], _AGENT.validator] = Field(
        default=None,
        repr=False,
        description="The AwsAgentStack whose cluster Terraform applies this to. Unset, under "
        "`project.cluster(name)`, the one with that id or `cluster_name`.",
    )
    kubeconfig_path: str = Field(
        default=USUAL_KUBECONFIG,
        description="The kubeconfig that Terraform uses. Beside an agent, only if you set this "
        "or the context.",
    )
    kubeconfig_context: str | None = Field(
        default=None,
        min_length=1,
        description="Its context. Unset, the one with the cluster's name, or the only one in a "
        "`kubeconfig_path` other than the default. The current context is never used.",
    )

    def agent_options(self) -> AgentOptions | None:
        """None without an agent, and for one whose own options were refused."""
        return self.agent.options if self.agent else None

    def state_backend(self) -> Backend | None:
        if self.backend and (agent := self.agent_options()):
            return self.backend.reached_as(
                agent.assume_role_arn, agent.profile, agent.plan_role_arn
            )
        return self.backend

    def names_kubeconfig(self) -> bool:
        return self.kubeconfig_context is not None or "kubeconfig_path" in self.model_fields_set

    def kubeconfig(self) -> tuple[str, str | None]:
        return self.kubeconfig_path, self.kubeconfig_context

    def _follows_a_neighbour(self) -> bool:
        return bool(self.agent)

    def target(self, cluster: str | None) -> tuple[str, str] | None:
        path, context = self.kubeconfig()
        if not self.names_kubeconfig() and not self._follows_a_neighbour():
            context = cluster
        # A relative path starts at each stack's own folder.
        is_certain = context and path.startswith(("/", "~"))
        return ("kubeconfig_context", f"the context {context} of {path}") if is_certain else None

    @rule
    def path_needs_no_shell(self) -> Iterator[Problem]:
        if re.match(r"\$(\w|\{[A-Z_]+\})", path := self.kubeconfig_path):
            message = f"{path} starts with a variable that Terraform doesn't fill in; use ~/ or /"
            yield Problem(("kubeconfig_path",), message)

    @rule
    def one_cluster_is_named(self) -> Iterator[Problem]:
        if self.agent is not None and self.names_kubeconfig():
            yield Problem(("agent",), "names a cluster, and so does the kubeconfig; remove one")


class ChartOptions(DestinationOptions):
    links: ClassVar[Sequence[Link]] = (_CHARTS_AGENT,)

    deliver: Annotated[Literal["manifests", "terraform"], any_spelling()] = Field(
        default="manifests",
        description="Write a YAML file for kubectl, or a Terraform stack with the same objects.",
    )

    def is_stack(self) -> bool:
        return self.deliver == "terraform"

    @rule
    def terraform_options_need_terraform(self) -> Iterator[Problem]:
        for name, field in DestinationOptions.model_fields.items():
            is_set = name != "not_secret" and getattr(self, name) != field.default
            if self.deliver != "terraform" and is_set:
                yield Problem(
                    (name,), 'has no effect on manifests; remove it, or set deliver to "terraform"'
                )


class PolicyChartOptions(ChartOptions):
    """Of a chart whose objects may be of Kyverno's kinds."""

    links: ClassVar[Sequence[Link]] = (_CHARTS_AGENT, _KYVERNO)

    kyverno: Annotated[SkipJsonSchema[Any], _KYVERNO.validator] = Field(
        default=None,
        repr=False,
        description="The Kyverno that runs it. Terraform applies the chart after it, to the same "
        "cluster. Unset, under `project.cluster(name)`, the one of that cluster.",
    )

    def agent_under(self, member: Member) -> AgentOptions | None:
        """The options of the agent whose cluster gets the chart, if one is known to."""
        agent = member.neighbours.get("agent")
        if not (agent or self.names_kubeconfig()) and self.kyverno and self.kyverno.options:
            agent = self.kyverno.options.agent
        return agent.options if agent else None

    def _follows_a_neighbour(self) -> bool:
        return bool(self.agent or self.kyverno)

    def kyverno_kind(self) -> Literal["MutatingPolicy", "ClusterPolicy"] | None:
        """The kind that Kyverno must serve, or None if the chart needs no Kyverno."""
        raise NotImplementedError

    @rule
    def kyverno_runs_the_policy(self) -> Iterator[Problem]:
        if self.kyverno and (kyverno := self.kyverno.options) and (kind := self.kyverno_kind()):
            yield from kyverno.problems_running(kind)
            has_kubeconfig = not (kyverno.agent or self.kyverno.is_guest)
            through_kubeconfigs = self.names_kubeconfig() and has_kubeconfig
            if through_kubeconfigs and self.kubeconfig() != kyverno.kubeconfig():
                yield Problem(
                    ("kubeconfig_context" if self.kubeconfig_context else "kubeconfig_path",),
                    "is not the kubeconfig and context that Kyverno is installed through, so they "
                    "may reach two clusters; give both the same",
                    warning=True,
                )
