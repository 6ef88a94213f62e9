"""What Kyverno takes and says of itself, and whether a release fits a cluster and a policy."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from pydantic import Field

from kubesynth.addons.egress_options import EgressSettings
from kubesynth.addons.spec import AddOnSpec, ChartRecord, Danger, DiffRules
from kubesynth.catalog import kyverno as catalog
from kubesynth.catalog.kyverno import KYVERNO
from kubesynth.core.links import Member, Members
from kubesynth.core.options import is_token, rule
from kubesynth.core.trees import dig
from kubesynth.core.versions import KubernetesVersion, KubernetesVersionText
from kubesynth.delivery.options import DestinationOptions
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import Namespace
from kubesynth.terraform.part_options import ChartVersion, Document, reserved_values

_LOSES_POLICIES = Danger(
    "Helm deletes Kyverno's CRDs, and with them every policy in the cluster",
    "Undo the change, or destroy the policies' stacks first and save any other policy.",
    error=True,
)
CHART = ChartRecord(
    KYVERNO,
    DiffRules(
        on_removal=_LOSES_POLICIES,
        on_upgrade=Danger(
            "A new Kyverno may refuse policies that the old one ran, and has no way back",
            "Read the release notes of each minor version in between.",
        ),
        on_change={"crds.install": _LOSES_POLICIES},
        defaults={"crds.install": True},
    ),
    images={
        "global.image.registry": "reg.kyverno.io",
        "test.image.registry": "ghcr.io",
        "webhooksCleanup.image.registry": "ghcr.io",
    },
    env="global.extraEnvVars",
    mounts={
        f"{name}Controller.extraVolumes": f"{name}Controller.extraVolumeMounts"
        for name in ("admission", "background", "cleanup", "reports")
    },
    oldest=(3, 8),
)
SPEC = AddOnSpec("Kyverno", [CHART])


class KyvernoOptions(EgressSettings, DestinationOptions):
    """Kyverno's Helm release, in a version that suits the cluster."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        "replicas": "use admission_replicas",
        "values": "use helm_values",
        "version": "use chart_version",
    }

    kubernetes_version: KubernetesVersionText | None = Field(
        default=None,
        description="The cluster's version, which picks the release. Beside an agent, the "
        "agent's counts. With neither, the release is the newest.",
    )
    chart_version: ChartVersion | None = Field(
        default=None, description="Pins the chart. Chart 3.9 holds Kyverno 1.19, and so on."
    )
    namespace: Namespace = Field(
        default="kyverno", description="A namespace for Kyverno alone: no policy applies in it."
    )
    admission_replicas: int = Field(
        default=3,
        ge=1,
        strict=True,
        description="Pods that answer the API server. While none does, it refuses what a policy "
        "covers.",
    )
    helm_values: Document = Field(default={}, description="More values for the chart.")

    def cluster_version(self) -> KubernetesVersion | None:
        version = (self.agent_options() or self).kubernetes_version
        return KubernetesVersion.parse(version) if version else None

    def chosen_chart(self) -> str | None:
        """None for a cluster that no known release runs on."""
        release = catalog.release_for(self.cluster_version())
        return self.chart_version or (release.chart_version if release else None)

    def _minor(self) -> int | None:
        chart = self.chosen_chart()
        return None if chart is None or is_token(chart) else catalog.minor_in_chart(chart)

    def problems_running(self, kind: str) -> Iterator[Problem]:
        """What is wrong with the `engine` of a chart whose policies are of this kind."""
        if (minor := self._minor()) is None:
            return
        why = f"Kubernetes {self.cluster_version()} gets"
        gets = f"{'its chart_version gives' if self.chart_version else why} Kyverno 1.{minor}"
        fix = f"use 'cluster-policy', or {'a newer chart' if self.chart_version else 'upgrade'}"
        if kind == "ClusterPolicy":
            if minor >= catalog.FIRST_WITHOUT_CLUSTER_POLICY:
                message = f"{gets}, which may have no {kind}; use 'mutating-policy'"
                yield Problem(("engine",), message, warning=True)
        elif minor < catalog.FIRST_WITH_CEL_POLICIES:
            needed = f"needs Kyverno 1.{catalog.FIRST_WITH_CEL_POLICIES} or later"
            yield Problem(("engine",), f"{needed}, and {gets}; {fix}")
        elif minor < catalog.FIRST_TO_FAIL_CLOSED:
            message = f"{gets}, which admits a pod with no waits if the mutation errors; {fix}"
            yield Problem(("engine",), message, warning=True)

    def problems_beside(self, member: Member, members: Members) -> Iterator[Problem]:
        """In an app, a cluster's name that fits none of the agents may be a slip."""
        is_adrift = member.cluster and not (member.in_file or self.agent or self.names_kubeconfig())
        if is_adrift and members.of_kind["AwsAgentStack"]:
            message = (
                "is unset, so Kyverno goes to the context that has its cluster's name; "
                "give the AwsAgentStack, or kubeconfig_context"
            )
            yield Problem(("agent",), message, warning=True)

    @rule
    def release_suits_the_cluster(self) -> Iterator[Problem]:
        cluster, minor = self.cluster_version(), self._minor()
        if self.chosen_chart() is None:
            oldest = catalog.RELEASES[min(catalog.RELEASES)].oldest_kubernetes
            message = f"{cluster} is too old for Kyverno; upgrade to {oldest}, or pin chart_version"
            yield Problem(("kubernetes_version",), message)
        elif minor is None and not is_token(self.chart_version):
            yield Problem(
                ("chart_version",),
                f"{self.chart_version} is no chart that kubesynth knows; give the chart's version, "
                f"such as {catalog.KYVERNO.version}, and not Kyverno's own",
                warning=True,
            )
        elif cluster and (release := catalog.RELEASES.get(minor or 0)):
            _, oldest, newest = release
            if not oldest <= cluster <= newest:
                fix = "remove the pin" if self.chart_version else "try it on a spare cluster first"
                yield Problem(
                    ("chart_version",),
                    f"Kyverno 1.{minor} is tested on Kubernetes {oldest} to {newest}, and the "
                    f"cluster has {cluster}; {fix}",
                    warning=True,
                )

    @rule
    def namespace_suits_the_chart(self) -> Iterator[Problem]:
        if self.namespace == "kube-system":
            yield Problem(("namespace",), "is refused by Kyverno's chart; give it one of its own")

    @rule
    def values_are_safe(self) -> Iterator[Problem]:
        yield from reserved_values(self, "helm_values", {"namespaceOverride": "use namespace"})
        if not dig(self.helm_values, "webhooksCleanup", "enabled", default=True):
            yield Problem(
                ("helm_values", "webhooksCleanup", "enabled"),
                "leaves Kyverno's webhooks behind at an uninstall, and the API server then "
                "refuses what they cover; remove it",
                warning=True,
            )

    @rule
    def a_node_group_runs_it(self) -> Iterator[Problem]:
        if (agent := self.agent_options()) is None:
            return
        yield from (
            found.under("helm_values") for found in agent.selection_problems(self.helm_values)
        )
        own = {}
        for place in ("global", "admissionController"):
            for key in ("nodeSelector", "tolerations"):
                if value := dig(self.helm_values, place, key):
                    own[key] = value
        if reasons := agent.why_homeless(own):
            fix = "change these values" if own else "set the agent's placement.controllers"
            message = f"Kyverno can run nowhere: {reasons}; {fix}"
            yield Problem(("helm_values",) if own else (), message)

    @rule
    def agent_has_no_kyverno(self) -> Iterator[Problem]:
        agent = self.agent_options()
        for name, release in agent.helm_releases.items() if agent else ():
            if release.chart_name() == catalog.KYVERNO.name:
                yield Problem((), f"the agent's helm_releases.{name} is Kyverno too; remove one")
