"""Turns Kubernetes manifests into resources of Terraform's Kubernetes provider."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from kubesynth.core.tokens import STRING_TOKEN
from kubesynth.terraform.blocks import terraform_name
from kubesynth.terraform.text import literal

Manifest = Mapping[str, Any]

# kubernetes_manifest would print a Secret in the plan, and can't tell that a changed
# StorageClass must be replaced.
_TYPED = {
    ("v1", "Secret"): "kubernetes_secret_v1",
    ("storage.k8s.io/v1", "StorageClass"): "kubernetes_storage_class_v1",
}
_RENAMED = {"stringData": "data", "data": "binary_data", "provisioner": "storage_provisioner"}
_FREE_FORM = {"labels", "annotations", "parameters", "data", "stringData"}


def resources(
    manifests: Iterable[Manifest], prefix: str, provider: str | None
) -> dict[str, dict[str, object]]:
    """A stack's `resource` section. Each object waits for the one before it."""
    section: dict[str, dict[str, object]] = {}
    previous = None
    for manifest in manifests:
        typed = _TYPED.get((manifest["apiVersion"], manifest["kind"]))
        kind = typed or "kubernetes_manifest"
        of_kind = section.setdefault(kind, {})
        metadata = manifest["metadata"]
        words = [prefix, *([] if typed else [manifest["kind"].lower()]), metadata["name"]]
        name = terraform_name("_".join(words))
        while name in of_kind:
            name = terraform_name(f"{name}_{metadata.get('namespace', '')}")
        body = _typed_arguments(manifest) if typed else _manifest_arguments(manifest)
        if provider:
            body["provider"] = provider
        if previous:
            body["depends_on"] = [previous]
        if "reclaim_policy" in body:
            # The provider plans an update for a new policy, and then changes nothing.
            trigger = f"{name}_reclaim_policy"
            section.setdefault("terraform_data", {})[trigger] = {"input": body["reclaim_policy"]}
            body["lifecycle"] = {"replace_triggered_by": [f"terraform_data.{trigger}"]}
        of_kind[name] = body
        previous = f"{kind}.{name}"
    return section


def _manifest_arguments(manifest: Manifest) -> dict[str, Any]:
    # As with other resources, an apply takes back a field that someone changed by hand.
    arguments: dict[str, Any] = {
        "manifest": literal(manifest),
        "field_manager": {"force_conflicts": True},
    }
    if manifest["apiVersion"] != "apps/v1":
        return arguments
    # A computed field is sent as written. Otherwise the provider merges the server's defaults in
    # by list position, which breaks when containers move, and it fails when the server respells
    # a value (0.5 as 500m) or drops an empty one.
    arguments["computed_fields"] = ["metadata.annotations", "metadata.labels", "spec.template"]
    if manifest["kind"] == "DaemonSet":
        # The server counts templates in an annotation, and the provider accepts a new count only
        # if our annotations changed too. One that is null is never sent.
        template = STRING_TOKEN.sub("", json.dumps(manifest.get("spec"), sort_keys=True))
        marker = f"template-{hashlib.sha256(template.encode()).hexdigest()[:12]}"
        arguments["manifest"]["metadata"].setdefault("annotations", {})[marker] = "${null}"
    return arguments


def _typed_arguments(manifest: Manifest) -> dict[str, Any]:
    fields = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}
    if manifest["kind"] == "StorageClass":
        fields.setdefault("allowVolumeExpansion", False)  # The provider's default is true.
    arguments: dict[str, Any] = literal(_as_blocks(fields))
    return arguments


def _as_blocks(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_blocks(item) for item in value]
    if isinstance(value, Mapping):
        return {
            _argument_name(key): item if key in _FREE_FORM else _as_blocks(item)
            for key, item in value.items()
        }
    return value


def _argument_name(key: str) -> str:
    return _RENAMED.get(key) or re.sub(r"(?=[A-Z])", "_", key).lower()
