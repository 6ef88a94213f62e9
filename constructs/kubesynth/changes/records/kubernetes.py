"""Helm releases and Kubernetes objects that Terraform manages."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import HARMLESS, Argument, Record, computed

_NAME: list[str | Argument] = [*computed("metadata.name"), "metadata.generate_name"]
_NAMESPACED: list[str | Argument] = [*_NAME, Argument("metadata.namespace", "default")]
_OBJECT = Danger("The object is deleted from the cluster", "Check that nothing still uses it.")
_HOLDS_DATA = Danger("That loses all that it holds", "Undo the change.", error=True)

RESOURCES = {
    "helm_release": Record(
        ["name", Argument("namespace", "default")],
        Danger(
            "Helm uninstalls it, with any volume claim or CRD among its templates",
            "Check that nothing depends on it, and copy any data first.",
        ),
    ),
    "kubernetes_manifest": Record(
        [
            f"manifest.{key}"
            for key in ("apiVersion", "kind", "metadata.name", "metadata.namespace")
        ],
        _OBJECT,
    ),
    "kubernetes_cluster_role_v1": Record(_NAME, _OBJECT),
    "kubernetes_cluster_role_binding_v1": Record([*_NAME, "role_ref"], _OBJECT),
    "kubernetes_namespace_v1": Record(_NAME, _HOLDS_DATA),
    "kubernetes_persistent_volume_claim_v1": Record(
        [
            *_NAMESPACED,
            Argument("spec.access_modes", unordered=True),
            *("spec.resources.limits", "spec.selector"),
            *computed("spec.storage_class_name", "spec.volume_mode", "spec.volume_name"),
        ],
        _HOLDS_DATA,
    ),
    "kubernetes_secret_v1": Record([*_NAMESPACED, Argument("type", "Opaque")], _OBJECT),
    "kubernetes_service_account_v1": Record(_NAMESPACED, _OBJECT),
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
    ),
}
KINDS = {
    **dict.fromkeys(
        ("CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"),
        _HOLDS_DATA,
    ),
    "StorageClass": Danger(
        "Existing volumes stay, but they can't grow, and a new claim of this class stays pending",
        "Check that no claim or StatefulSet names it.",
    ),
}
