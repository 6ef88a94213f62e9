"""The two engines that run CEL: the objects that each puts around the same expressions."""

from kubesynth.kubernetes.manifest import Manifest
from kubesynth.wait_for.engines import cel
from kubesynth.wait_for.engines.common import INJECT, VALIDATE, Policy
from kubesynth.wait_for.options import ADMISSION_GROUP, WaitForOptions, native_api

_KYVERNO_API = "policies.kyverno.io/v1"
# Unless the list is there and empty, Kyverno applies a policy on pods to their controllers too.
_NO_AUTOGEN: Manifest = {"autogen": {"podControllers": {"controllers": []}}}


def kyverno_manifests(options: WaitForOptions) -> list[Manifest]:
    """Kyverno's CEL policies."""
    return [
        {
            "apiVersion": _KYVERNO_API,
            "kind": "MutatingPolicy",
            "metadata": INJECT.kyverno_metadata(),
            "spec": _NO_AUTOGEN | cel.mutation_spec(options),
        },
        {
            "apiVersion": _KYVERNO_API,
            "kind": "ValidatingPolicy",
            "metadata": VALIDATE.kyverno_metadata(),
            "spec": {
                "validationActions": ["Deny"],
                "evaluation": {"background": {"enabled": False}},
                **cel.validation_spec(options),
            },
        },
    ]


def native_manifests(options: WaitForOptions) -> list[Manifest]:
    """Kubernetes' own admission policies, each with the binding that turns it on."""
    mutating_api = native_api(options.cluster_version).version
    return [
        *_bound(mutating_api, "MutatingAdmissionPolicy", INJECT, cel.mutation_spec(options)),
        *_bound(
            f"{ADMISSION_GROUP}/v1",
            "ValidatingAdmissionPolicy",
            VALIDATE,
            cel.validation_spec(options),
            validationActions=["Deny"],
        ),
    ]


def _bound(
    api: str, kind: str, policy: Policy, spec: Manifest, **binding: object
) -> list[Manifest]:
    metadata = policy.metadata({"kubernetes.io/description": policy.description})
    return [
        {"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec},
        {
            "apiVersion": api,
            "kind": f"{kind}Binding",
            "metadata": {"name": policy.name},
            "spec": {"policyName": policy.name, **binding},
        },
    ]
