"""The cdktf names that other packages use, so that a move to its fork stays inside this one."""

from collections.abc import Mapping

from cdktf import (
    App,
    Fn,
    LocalExecProvisioner,
    Op,
    Postcondition,
    TerraformAsset,
    TerraformCount,
    TerraformElement,
    TerraformIterator,
    TerraformLocal,
    TerraformOutput,
    TerraformResource,
    TerraformResourceLifecycle,
    TerraformStack,
    TerraformVariable,
    TerraformVariableValidationConfig,
    Token,
)

__all__ = [
    "App",
    "Fn",
    "LocalExecProvisioner",
    "Op",
    "TerraformAsset",
    "TerraformCount",
    "TerraformElement",
    "TerraformIterator",
    "TerraformLocal",
    "TerraformOutput",
    "TerraformResource",
    "TerraformResourceLifecycle",
    "TerraformStack",
    "TerraformVariable",
    "TerraformVariableValidationConfig",
    "Token",
    "address_of",
    "postconditions",
]


def address_of(resource: TerraformResource) -> str:
    """For the arguments that take a bare address, where cdktf would write `${address}`."""
    return f"{resource.terraform_resource_type}.{resource.friendly_unique_id}"


def postconditions(messages: Mapping[str, str]) -> TerraformResourceLifecycle:
    """A data source's lifecycle, from conditions in HCL and the message for each."""
    return TerraformResourceLifecycle(
        postcondition=[
            Postcondition(condition=f"${{{condition}}}", error_message=message)
            for condition, message in messages.items()
        ]
    )
