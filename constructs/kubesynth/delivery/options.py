"""The options that every chart takes, and those that say which cluster a stack goes to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from kubesynth.core.options import one_of, rule
from kubesynth.errors import Problem
from kubesynth.terraform.options import S3Backend, StackOptions

if TYPE_CHECKING:
    from kubesynth.addons.kyverno.options import KyvernoOptions
    from kubesynth.aws.options import AwsAgentOptions

KUBECONFIG_OPTIONS = ("kubeconfig_path", "kubeconfig_context")
USUAL_KUBECONFIG = "~/.kube/config"


def _options_of(linked: object, field: str) -> Any:
    """Those of a linked construct of the kind that has `field`. None if they were refused.

    To check a config file without Node.js, the options stand in for the construct.
    """
    found = getattr(linked, "__dict__", {}).get("options", linked)
    return found if field in getattr(type(found), "model_fields", ()) else None


class DestinationOptions(StackOptions):
    agent: SkipJsonSchema[Any] = Field(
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

    def agent_options(self) -> "AwsAgentOptions | None":
        found: AwsAgentOptions | None = _options_of(self.agent, "install_agent")
        return found

    def state_backend(self) -> S3Backend | None:
        if self.backend and (agent := self.agent_options()):
            return self.backend.reached_as(agent.assume_role_arn, agent.profile)
        return self.backend

    def names_kubeconfig(self) -> bool:
        return self.kubeconfig_context is not None or "kubeconfig_path" in self.model_fields_set

    def kubeconfig(self) -> tuple[str, str | None]:
        return self.kubeconfig_path, self.kubeconfig_context

    def target(self, cluster: str | None) -> tuple[str, str] | None:
        path, context = self.kubeconfig()
        if not self.names_kubeconfig() and not (self.agent or getattr(self, "kyverno", None)):
            context = cluster
        # A relative path starts at each stack's own folder.
        is_certain = context and path.startswith(("/", "~"))
        return ("kubeconfig_context", f"the context {context} of {path}") if is_certain else None

    @rule
    def one_cluster_is_named(self) -> Iterator[Problem]:
        if self.agent is not None and self.names_kubeconfig():
            yield Problem(("agent",), "names a cluster, and so does the kubeconfig; remove one")


class ChartOptions(DestinationOptions):
    deliver: Annotated[Literal["manifests", "terraform"], one_of("manifests", "terraform")] = Field(
        default="manifests",
        description="Write a YAML file for kubectl, or a Terraform stack with the same objects.",
    )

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

    kyverno: SkipJsonSchema[Any] = Field(
        default=None,
        repr=False,
        description="The Kyverno that runs it. Terraform applies the chart after it, to the same "
        "cluster. Unset, under `project.cluster(name)`, the one of that cluster.",
    )

    def kyverno_options(self) -> "KyvernoOptions | None":
        found: KyvernoOptions | None = _options_of(self.kyverno, "admission_replicas")
        return found

    def kyvernos_cluster_is_unknown(self) -> bool:
        """True of one that joined a stack other than an agent's."""
        return bool(getattr(self.kyverno, "__dict__", {}).get("_cluster_is_unknown"))

    def kyverno_kind(self) -> Literal["MutatingPolicy", "ClusterPolicy"] | None:
        """The kind that Kyverno must serve, or None if the chart needs no Kyverno."""
        raise NotImplementedError

    @rule
    def kyverno_runs_the_policy(self) -> Iterator[Problem]:
        if (kyverno := self.kyverno_options()) and (kind := self.kyverno_kind()):
            yield from kyverno.problems_running(kind)
            if self.kyvernos_cluster_is_unknown():
                return
            through_kubeconfigs = self.names_kubeconfig() and kyverno.agent is None
            if through_kubeconfigs and self.kubeconfig() != kyverno.kubeconfig():
                yield Problem(
                    ("kubeconfig_context" if self.kubeconfig_context else "kubeconfig_path",),
                    "is not the kubeconfig and context that Kyverno is installed through, so they "
                    "may reach two clusters; give both the same",
                    warning=True,
                )
