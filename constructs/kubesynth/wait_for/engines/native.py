"""Kubernetes' own admission policies, each with the binding that turns it on."""

from kubesynth.kubernetes.manifest import Manifest
from kubesynth.wait_for.engines import cel
from kubesynth.wait_for.engines.common import INJECT, VALIDATE, Policy
from kubesynth.wait_for.options import ADMISSION_GROUP, WaitForOptions, native_api


def manifests(options: WaitForOptions) -> list[Manifest]:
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
