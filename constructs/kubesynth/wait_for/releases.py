"""Which Kubernetes releases can run which engine."""

from typing import NamedTuple

from kubesynth.core.versions import KubernetesVersion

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
