"""Puts a chart's objects in a Terraform stack, on the Kubernetes provider."""

from collections.abc import Callable
from typing import Any

import jsii
from constructs import Construct, IValidation

from kubesynth.core.component import problems_at, project_of
from kubesynth.core.tokens import is_token
from kubesynth.delivery.destination import (
    NEEDS_A_STACK,
    can_hold_stack,
    check_agent,
    is_in_stack,
    kubeconfig_settings,
    new_stack,
)
from kubesynth.delivery.kubernetes_resources import resources
from kubesynth.delivery.neighbours import Placement, follow_kyverno, place, with_agent
from kubesynth.delivery.options import KUBECONFIG_OPTIONS, ChartOptions, PolicyChartOptions
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.bindings import kubernetes
from kubesynth.terraform.core import (
    Fn,
    TerraformElement,
    TerraformVariable,
    TerraformVariableValidationConfig,
)
from kubesynth.terraform.part import Part
from kubesynth.terraform.part_options import changed
from kubesynth.terraform.stack import Stack, add_output, take_overrides

ReadManifests = Callable[[], list[Any]]

_TERRAFORM_WITH_DATA_RESOURCE = "1.4.0"


class Delivery(Part):
    """Joins the stack that the scope is in. Any other scope gets a stack for this chart alone."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        options: ChartOptions,
        read_manifests: ReadManifests,
        *,
        finds_neighbours: bool = False,
    ) -> None:
        """With `finds_neighbours`, the agent and Kyverno of the scope's cluster count as given."""
        _check_links(options)
        provider = None
        if is_in_stack(scope):
            provider = self._join(scope, id, options)
        elif not can_hold_stack(scope):
            raise InputError([Problem(("deliver",), f'"terraform" {NEEDS_A_STACK}')])
        elif finds_neighbours and (project := project_of(scope)):
            options, _ = with_agent(scope, options)
            stack = new_stack(scope, id, options)
            super().__init__(stack, id)
            [at] = problems_at(scope, id, [Problem((), "")])
            project.last_steps.append(Placement(scope, stack, options, at).finish)
        else:
            stack = new_stack(scope, id, options)
            super().__init__(stack, id)
            place(scope, stack, options)
        self.add(_Objects, read_manifests=read_manifests, provider=provider)

    def _join(self, scope: Construct, id: str, options: ChartOptions) -> str | None:
        """Returns the chart's provider, unless that is the stack's own."""
        if given := changed(options, "backend", "agent"):
            message = "belongs to the stack that this chart is in; set it there"
            raise InputError(Problem((name,), message) for name in given)
        super().__init__(scope, id, by_path=True)
        take_overrides(self.stack, options)
        follow_kyverno(self.stack, options)
        if options.model_fields_set.isdisjoint(KUBECONFIG_OPTIONS):
            return None
        alias, kubeconfig = self.address_name, kubeconfig_settings(options, None)
        kubernetes.provider.KubernetesProvider(self, "provider", alias=alias, **kubeconfig)
        return f"kubernetes.{alias}"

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


def _check_links(options: ChartOptions) -> None:
    check_agent(options)
    kyverno = options.kyverno if isinstance(options, PolicyChartOptions) else None
    if kyverno is not None and not hasattr(type(kyverno), "serves"):
        kind = type(kyverno).__name__
        raise InputError([Problem(("kyverno",), f"is a {kind}; give the Kyverno itself")])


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
