"""Where the API serves each kind that kubesynth reads from a cluster."""

from typing import NamedTuple


class ApiKind(NamedTuple):
    plural: str
    group: str = ""
    # The newest first. An older one is tried when the server lacks it.
    versions: tuple[str, ...] = ("v1",)

    @property
    def full_name(self) -> str:
        """As kubectl takes it."""
        return f"{self.plural}.{self.group}".rstrip(".")

    @property
    def api_versions(self) -> list[str]:
        return [f"{self.group}/{version}".lstrip("/") for version in self.versions]


_V1_OR_EARLIER = ("v1", "v1beta1", "v1alpha1")

API_KINDS = {
    "Service": ApiKind("services"),
    "Pod": ApiKind("pods"),
    "ConfigMap": ApiKind("configmaps"),
    "Deployment": ApiKind("deployments", "apps"),
    "StatefulSet": ApiKind("statefulsets", "apps"),
    "DaemonSet": ApiKind("daemonsets", "apps"),
    "ReplicaSet": ApiKind("replicasets", "apps"),
    "Job": ApiKind("jobs", "batch"),
    "CronJob": ApiKind("cronjobs", "batch", ("v1", "v1beta1")),
    "HorizontalPodAutoscaler": ApiKind("horizontalpodautoscalers", "autoscaling"),
    "EndpointSlice": ApiKind("endpointslices", "discovery.k8s.io"),
    "Lease": ApiKind("leases", "coordination.k8s.io"),
    "Application": ApiKind("applications", "argoproj.io", ("v1alpha1",)),
    "ApplicationSet": ApiKind("applicationsets", "argoproj.io", ("v1alpha1",)),
    "Rollout": ApiKind("rollouts", "argoproj.io", ("v1alpha1",)),
    "Kustomization": ApiKind("kustomizations", "kustomize.toolkit.fluxcd.io", ("v1", "v1beta2")),
    "HelmRelease": ApiKind("helmreleases", "helm.toolkit.fluxcd.io", ("v2", "v2beta2", "v2beta1")),
    "ScaledObject": ApiKind("scaledobjects", "keda.sh", ("v1alpha1",)),
    "ClusterPolicy": ApiKind("clusterpolicies", "kyverno.io"),
    "MutatingPolicy": ApiKind("mutatingpolicies", "policies.kyverno.io", _V1_OR_EARLIER),
    "MutatingAdmissionPolicy": ApiKind(
        "mutatingadmissionpolicies", "admissionregistration.k8s.io", _V1_OR_EARLIER
    ),
    "Cluster": ApiKind("clusters", "postgresql.cnpg.io"),
    "Pooler": ApiKind("poolers", "postgresql.cnpg.io"),
}
