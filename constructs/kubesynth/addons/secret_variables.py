"""The sensitive variables that hold the secrets of a release, an addon or user data."""

from collections.abc import Mapping
from typing import Any

from kubesynth.core.secret_check import SECRET_VARIABLE
from kubesynth.terraform.core import TerraformVariable
from kubesynth.terraform.part import Part


def secret_variable(part: Part, name: str, description: str) -> TerraformVariable:
    """The stack's variable of this name. The first part that asks for it declares it."""
    declared: dict[str, TerraformVariable] = vars(part.stack).setdefault("_secret_variables", {})
    if name not in declared:
        variable = declared[name] = part.add(
            TerraformVariable, name, type="string", sensitive=True, description=description
        )
        variable.override_logical_id(name)
        variable.add_validation(
            condition=f"${{length(var.{name}) > 0}}", error_message="The secret is empty."
        )
    return declared[name]


def with_secret_variables(part: Part, value: Any) -> Any:
    """The text or the tree, with a token in place of each `${secret_variable:NAME}`."""
    if isinstance(value, Mapping):
        return {key: with_secret_variables(part, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_secret_variables(part, item) for item in value]
    if not isinstance(value, str):
        return value
    return SECRET_VARIABLE.sub(
        lambda found: str(secret_variable(part, found[1], "A secret of yours").string_value), value
    )
