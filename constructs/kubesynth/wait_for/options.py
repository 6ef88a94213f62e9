"""The options of the wait-for policy, and which Kubernetes releases can run which engine."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from kubesynth.core.links import Member, Members
from kubesynth.core.options import any_spelling, is_token, rule
from kubesynth.core.versions import KubernetesVersion, KubernetesVersionText
from kubesynth.delivery.options import PolicyChartOptions
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import Namespace
from kubesynth.kubernetes.pod_options import Resources

ADMISSION_GROUP = "admissionregistration.k8s.io"

# The first whose webhook match conditions may use CEL's optional fields.
OLDEST_FOR_KYVERNO = KubernetesVersion(1, 29)
# The alpha API refuses the policy: 1.32 lacks transformList, and 1.33 variables in a JSON patch.
OLDEST_FOR_NATIVE = KubernetesVersion(1, 34)


class NativeApi(NamedTuple):
    """The API of MutatingAdmissionPolicy, and the API server flags that turn it on."""

    version: str
    flags: str = ""


def native_api(cluster: KubernetesVersion | None) -> NativeApi:
    if cluster and cluster >= (1, 36):
        return NativeApi(f"{ADMISSION_GROUP}/v1")
    version = f"{ADMISSION_GROUP}/v1beta1"
    return NativeApi(
        version, f"--feature-gates=MutatingAdmissionPolicy=true --runtime-config={version}=true"
    )


_IMAGE = re.compile(
    r"([A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?/)?[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*"
    r"(:\w[\w.-]{0,127})?(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?",
    re.ASCII,
)
_A_YEAR = 365 * 24 * 3600


def _check_image(image: str) -> str:
    if not is_token(image) and not _IMAGE.fullmatch(image):
        raise ValueError(
            f"{image!r} is not an image reference; write [registry/]name[:tag][@digest], "
            "as in registry.example.com/busybox:1.37"
        )
    return image


_Engine = Literal["mutating-policy", "cluster-policy", "native"]


class WaitForOptions(PolicyChartOptions):
    """A policy that holds a pod back until the endpoints in its annotation are ready."""

    engine: Annotated[_Engine, any_spelling()] = Field(
        default="mutating-policy",
        description="What runs the policy: Kyverno's CEL policies (1.17 and later), its deprecated "
        "ClusterPolicy, or Kubernetes' own admission policies, with no Kyverno.",
    )
    kubernetes_version: KubernetesVersionText | None = Field(
        default=None,
        description="The cluster's version. It picks the native engine's API; unset, v1beta1.",
    )
    image: Annotated[str, AfterValidator(_check_image)] = Field(
        default="busybox:1.37",
        description="The init containers' image. It needs busybox's sh, nc and other applets.",
    )
    timeout_seconds: int | None = Field(
        default=None,
        ge=1,
        le=_A_YEAR,
        strict=True,
        description="How long to wait for each endpoint before failing. Unset, for ever. "
        "A pod's wait-for-timeout annotation takes its place.",
    )
    repeat_timeout: bool = Field(
        default=True,
        description="Whether a wait that timed out and was restarted can time out again. If not, "
        "it reports once and then waits for ever, so the pod never sits in restart back-off.",
    )
    single_container: bool = Field(
        default=False,
        description="Whether one init container waits for all of a pod's entries in turn, which "
        "saves about a second for each entry after the first.",
    )
    retry_interval_seconds: int = Field(
        default=2, ge=1, le=3600, strict=True, description="The pause between two attempts."
    )
    resources: Resources | None = Field(
        default=None,
        description="The init containers' requests and limits. Unset, they copy cpu and memory "
        "from the pod's first container, which keeps its QoS class and its use of quota.",
    )
    exclude_namespaces: list[Namespace] = Field(
        default=[], description="Namespaces in which the annotation is neither used nor checked."
    )
    failure_policy: Annotated[Literal["Fail", "Ignore"], any_spelling()] | None = Field(
        default=None,
        description="What annotated pods get while the engine is down: refused (Fail), or admitted "
        "with no waits (Ignore). Unset, Fail. Kyverno's CLI needs Ignore for cluster-policy.",
    )

    @rule
    def cluster_runs_the_engine(self) -> Iterator[Problem]:
        version = self.cluster_version
        if self.engine != "native":
            if version and version < OLDEST_FOR_KYVERNO:
                yield Problem(
                    ("kubernetes_version",),
                    f"{version} can't evaluate the policy's match conditions; "
                    f"upgrade the cluster to {OLDEST_FOR_KYVERNO} or later before you apply it",
                )
        elif version and version < OLDEST_FOR_NATIVE:
            yield Problem(
                ("engine",),
                f"'native' needs Kubernetes {OLDEST_FOR_NATIVE} or later, and kubernetes_version "
                f"is {version}; use 'mutating-policy' or 'cluster-policy'",
            )
        elif (api := native_api(version)).flags:
            yield Problem(
                ("engine",),
                f"'native' uses {api.version}, which is off by default; on a managed cluster, such "
                f"as EKS, use a Kyverno engine, and elsewhere start the API server with "
                f"{api.flags}",
                warning=True,
            )

    def problems_beside(self, member: Member, members: Members) -> Iterator[Problem]:
        if self.engine != "native" or (agent := self.agent_under(member)) is None:
            return
        eks = agent.kubernetes_version
        if native_api(KubernetesVersion.parse(eks)).flags:
            yield Problem(
                ("engine",),
                "'native' needs Kubernetes 1.36 or later on EKS, which takes no API server flags, "
                f"so the policy can't be applied to this {eks} cluster; use 'mutating-policy'",
            )
        elif (api := native_api(self.cluster_version)).flags:
            yield Problem(
                ("engine",),
                f"'native' would use {api.version}, which EKS does not serve; "
                f'give the policy kubernetes_version: "{eks}" too',
            )

    def kyverno_kind(self) -> Literal["MutatingPolicy", "ClusterPolicy"] | None:
        if self.engine == "native":
            return None
        return "ClusterPolicy" if self.engine == "cluster-policy" else "MutatingPolicy"

    @property
    def cluster_version(self) -> KubernetesVersion | None:
        return KubernetesVersion.parse(self.kubernetes_version) if self.kubernetes_version else None
