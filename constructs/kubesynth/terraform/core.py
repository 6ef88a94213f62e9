"""The cdktf names that other packages use, so that a move to its fork stays inside this one."""

from cdktf import (
    App,
    Fn,
    LocalExecProvisioner,
    Op,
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
]


def address_of(resource: TerraformResource) -> str:
    """For the arguments that take a bare address, where cdktf would write `${address}`."""
    return f"{resource.terraform_resource_type}.{resource.friendly_unique_id}"
