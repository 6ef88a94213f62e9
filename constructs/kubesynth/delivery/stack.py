"""Puts a chart's objects in a Terraform stack, on the Kubernetes provider."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jsii
from constructs import Construct, IValidation

from kubesynth.core.links import Member
from kubesynth.core.tokens import STRING_TOKEN, is_token
from kubesynth.delivery import destination
from kubesynth.delivery.options import KUBECONFIG_OPTIONS, ChartOptions, PolicyChartOptions
from kubesynth.errors import InputError, Problem
from kubesynth.kubernetes.manifest import Manifest
from kubesynth.terraform.bindings import kubernetes
from kubesynth.terraform.blocks import terraform_name
from kubesynth.terraform.core import (
    Fn,
    TerraformElement,
    TerraformVariable,
    TerraformVariableValidationConfig,
)
from kubesynth.terraform.part import Part
from kubesynth.terraform.stack import Stack, add_output
from kubesynth.terraform.text import literal

ReadManifests = Callable[[], list[Any]]

_TERRAFORM_WITH_DATA_RESOURCE = "1.4.0"


class Delivery(Part):
    """Joins the stack that the scope is in. Any other scope gets a stack for this chart alone."""

    def __init__(
        self, scope: Construct, id: str, member: Member, read_manifests: ReadManifests
    ) -> None:
        options: ChartOptions = member.options
        kyverno = options.kyverno if isinstance(options, PolicyChartOptions) else None
        provider = None
        if destination.is_in_stack(scope):
            why_not = "belongs to the stack that this chart is in; set it there"
            destination.join_stack(scope, member, why_not)
            super().__init__(scope, id, by_path=True)
            provider = self._own_provider(options)
        elif destination.can_hold_stack(scope):
            stack = destination.new_stack(scope, id, options, member)
            super().__init__(stack, id)
            if not kyverno or kyverno.construct:  # Or its errors are gathered.
                destination.connect(stack, _leader(member, kyverno), "kubernetes")
        else:
            raise InputError([Problem(("deliver",), f'"terraform" {destination.NEEDS_A_STACK}')])
        if isinstance(options, PolicyChartOptions) and options.kyverno_kind() and kyverno:
            self._follow(kyverno.construct)
        self.add(_Objects, read_manifests=read_manifests, provider=provider)

    def _own_provider(self, options: ChartOptions) -> str | None:
        """For a chart that names another cluster than its stack's."""
        if options.model_fields_set.isdisjoint(KUBECONFIG_OPTIONS):
            return None
        alias, kubeconfig = self.address_name, destination.kubeconfig_settings(options, None)
        kubernetes.provider.KubernetesProvider(self, "provider", alias=alias, **kubeconfig)
        return f"kubernetes.{alias}"

    def _follow(self, kyverno: Part | None) -> None:
        """Terraform can plan a policy only once its CRD exists, which takes an earlier stack."""
        if kyverno and kyverno.stack is self.stack:
            message = (
                "is in this stack, and Terraform can't plan a policy before its CRD exists; "
                "use project.cluster(name) as the chart's scope"
            )
            raise InputError([Problem(("kyverno",), message)])
        if kyverno:
            self.stack.add_dependency(kyverno.stack)

    def secret_variable(self, name: str, description: str) -> str:
        """Declare a sensitive variable that holds one word. Returns it, trimmed, for a Secret."""
        one_word = TerraformVariableValidationConfig(
            condition=f'${{can(regex("^[[:graph:]]+$", trimspace(var.{name})))}}',
            error_message=f"The value of {name} is empty, or has white space or a character "
            "outside ASCII in it. Copy it again.",
        )
        variable = TerraformVariable(
            self,
            f"variable.{name}",
            type="string",
            description=description,
            sensitive=True,
            nullable=False,
            validation=[one_word],
        )
        variable.override_logical_id(name)
        return Fn.trimspace(variable.string_value)

    def output(self, name: str, value: str, description: str) -> None:
        add_output(self, name, value, description)


def _leader(chart: Member, kyverno: Member | None) -> Member:
    """Whose cluster the chart goes to. A policy that names none goes where its Kyverno goes."""
    if kyverno is None or chart.options.agent or chart.options.names_kubeconfig():
        return chart
    if kyverno.is_guest and not kyverno.options.agent:
        message = (
            f"is unset, and Kyverno is in the stack {kyverno.construct.stack.node.id}, whose "
            "cluster kubesynth can't reach from another stack; give that cluster's context"
        )
        raise InputError([Problem(("kubeconfig_context",), message)])
    return kyverno


@jsii.implements(IValidation)
class _Objects(TerraformElement):
    """Reads the chart at synth time, so that later patches and added objects reach the stack."""

    def __init__(
        self, scope: Construct, id: str, read_manifests: ReadManifests, provider: str | None
    ) -> None:
        super().__init__(scope, id)
        self._read_manifests = read_manifests
        self._provider = provider
        self._errors: list[str] = []
        self.node.add_validation(self)

    def to_terraform(self) -> Any:
        # Node.js calls this and can't pass an exception on. Validation comes after, and can.
        try:
            manifests = self._read_manifests()
        except RuntimeError as error:
            self._errors = [str(error).strip()]
            return {}
        names = [manifest.get("metadata", {}).get("name") for manifest in manifests]
        if not all(name and isinstance(name, str) and not is_token(name) for name in names):
            self._errors = ["an object's name is part of its address; give each a fixed name"]
            return {}
        self._errors = []
        section = resources(manifests, self.friendly_unique_id, self._provider)
        if "terraform_data" in section and isinstance(self.cdktf_stack, Stack):
            self.cdktf_stack.require_terraform(_TERRAFORM_WITH_DATA_RESOURCE)
        return {"resource": section}

    def validate(self) -> list[str]:
        if self._provider or any(
            provider.terraform_resource_type == "kubernetes" and not provider.alias
            for provider in self.cdktf_stack.all_providers()
        ):
            return self._errors
        return [
            *self._errors,
            "the stack has no Kubernetes provider; add one, or kubeconfig_context",
        ]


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
