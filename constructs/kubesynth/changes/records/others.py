"""Helm releases, Kubernetes objects, env zero's pools, and what exists only in the state."""

from typing import Any

from kubesynth.addons.spec import HARMLESS, Danger
from kubesynth.changes.harmless import (
    always,
    becomes,
    by_rule,
    is_new,
    more_exceptions,
    our_commands,
    rises,
    within,
)
from kubesynth.changes.record import Argument, Record, computed
from kubesynth.changes.records.kubernetes import (
    HOLDS_DATA,
    describes,
    on_any_cloud_server,
    plain_mount_options,
)
from kubesynth.changes.trees import at

_METADATA = {"metadata.labels metadata.annotations": describes}
_NAME: list[str | Argument] = [*computed("metadata.name"), "metadata.generate_name"]
_NAMESPACED: list[str | Argument] = [*_NAME, Argument("metadata.namespace", "default")]
_OBJECT = Danger("The object is deleted from the cluster", "Check that nothing still uses it.")
_CHARACTERS = ("lower", "numeric", "special", "upper")


def _to_a_log_stack(old: Any, new: Any) -> bool:
    return old is None and "data.env0_organization" in str(at(new, "external_id"))


RESOURCES = {
    "helm_release": Record(
        ["name", Argument("namespace", "default")],
        Danger(
            "Helm uninstalls it, with any volume claim or CRD among its templates",
            "Check that nothing depends on it, and copy any data first.",
            error=True,
        ),
        reset=["repository_username repository_password postrender skip_crds disable_webhooks"],
        harmless="atomic wait timeout create_namespace",
        quiet={
            "timeout": within(60),
            "repository_username repository_password description max_history": always,
            "cleanup_on_fail wait_for_jobs": always,
            "force_update recreate_pods replace reset_values reuse_values": becomes(False, None),
        },
        skipped="values set_sensitive",
    ),
    "kubernetes_manifest": Record(
        [
            f"manifest.{key}"
            for key in ("apiVersion", "kind", "metadata.name", "metadata.namespace")
        ],
        _OBJECT,
        quiet={"computed_fields field_manager wait": always},
    ),
    "kubernetes_cluster_role_v1": Record(_NAME, _OBJECT, quiet=_METADATA),
    "kubernetes_cluster_role_binding_v1": Record([*_NAME, "role_ref"], _OBJECT, quiet=_METADATA),
    "kubernetes_namespace_v1": Record(_NAME, HOLDS_DATA, quiet=_METADATA),
    "kubernetes_persistent_volume_claim_v1": Record(
        [
            *_NAMESPACED,
            Argument("spec.access_modes", unordered=True),
            *("spec.resources.limits", "spec.selector"),
            *computed("spec.storage_class_name", "spec.volume_mode", "spec.volume_name"),
        ],
        HOLDS_DATA,
        quiet={**_METADATA, "spec.resources.requests.storage": rises},
    ),
    "kubernetes_secret_v1": Record(
        [*_NAMESPACED, Argument("type", "Opaque")],
        _OBJECT,
        reset=["metadata.labels metadata.annotations type"],
        quiet={**_METADATA, "data.*": is_new},
        skipped="data",
    ),
    "kubernetes_service_account_v1": Record(_NAMESPACED, _OBJECT, quiet=_METADATA),
    "kubernetes_storage_class_v1": Record(
        [
            *_NAME,
            *("allowed_topologies", "parameters", "storage_provisioner"),
            Argument("mount_options", unordered=True),
            Argument("volume_binding_mode", "Immediate"),
        ],
        _OBJECT,
        # Volumes outlive their class. One that comes back under another name has a rule.
        replacement=HARMLESS,
        quiet={
            **_METADATA,
            "reclaim_policy": by_rule,
            "allowed_topologies": on_any_cloud_server,
            "mount_options": plain_mount_options,
            "allow_volume_expansion": becomes(True),
        },
        reset=[
            "metadata.labels metadata.annotations mount_options allowed_topologies parameters "
            "volume_binding_mode"
        ],
    ),
    "kubernetes_env": Record(
        ["metadata.name", "metadata.namespace"],
        Danger(
            "The pods restart without these variables. With no proxy, the VPC CNI needs a route "
            "to EC2, or new pods get no address",
            "Check that the subnets have one.",
        ),
        quiet={"env.NO_PROXY": more_exceptions},
    ),
    # Moving to an existing token looks harmless, but that token may belong to this very pool.
    "env0_agent_pool": Record(
        [],
        Danger(
            "Its tokens and project assignments stop working",
            "To keep the pool, give it, its secret and its assignments each a `removed` block in "
            "extra_resources.",
        ),
        reset=["description logs"],
        quiet={"name description": always, "logs": _to_a_log_stack},
    ),
    "env0_agent_secret": Record(
        ["agent_id", "description"],
        Danger(
            "An agent that uses this token is signed out",
            "Apply while no deployment runs.",
            kills_deployments=True,
        ),
        reset=["description"],
    ),
    "env0_agent_project_assignment": Record(
        ["project_id"],
        Danger(
            "The project's deployments go to the organization's default agent, which may lack "
            "their state and their access",
            "Assign the project to an agent that can run them.",
        ),
    ),
    # What follows from a new value of these has its own risk.
    "terraform_data": Record(["triggers_replace"], HARMLESS, quiet={"input": always}),
    "random_id": Record(
        ["byte_length", "keepers", "prefix"], HARMLESS, quiet={"provisioner": our_commands}
    ),
    "random_password": Record(
        [
            *("keepers", "length", "override_special"),
            *(Argument(kind, True) for kind in (*_CHARACTERS, "number")),
            *(Argument(f"min_{kind}", 0) for kind in _CHARACTERS),
        ],
        Danger(
            "Its value is lost, and whatever was encrypted or locked with it stays so",
            "Save the value first if anything still needs it.",
        ),
        defining="length",
    ),
}
# Well-known charts that keep nothing in a volume, and whose removal deletes no CRD.
CHARTS_WITHOUT_DATA = (
    *("aws-for-fluent-bit", "aws-load-balancer-controller", "aws-node-termination-handler"),
    *("descheduler", "external-dns", "fluent-bit", "ingress-nginx", "kube-state-metrics"),
    *("metrics-server", "prometheus-node-exporter", "reloader"),
)
# Well-known charts that carry, admit or evict the pods of others.
CHARTS_FOR_EVERY_POD = (
    *("aws-vpc-cni", "chaos-mesh", "cilium", "coredns", "descheduler", "flannel", "gatekeeper"),
    *("istio-cni", "istiod", "kube-downscaler", "kube-janitor", "kured", "kyverno-policies"),
    *("linkerd-control-plane", "linkerd2-cni", "node-local-dns", "vertical-pod-autoscaler", "vpa"),
)
