"""The cdktf names that other packages use, so that a move to its fork stays inside this one."""

import functools
from collections.abc import Iterable, Mapping

from cdktf import (
    App,
    DefaultTokenResolver,
    Fn,
    LocalExecProvisioner,
    Op,
    Postcondition,
    StringConcat,
    TerraformAsset,
    TerraformCount,
    TerraformElement,
    TerraformIterator,
    TerraformLocal,
    TerraformResource,
    TerraformResourceLifecycle,
    TerraformStack,
    TerraformVariable,
    TerraformVariableValidationConfig,
    Token,
    Tokenization,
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
    "TerraformResource",
    "TerraformResourceLifecycle",
    "TerraformStack",
    "TerraformVariable",
    "TerraformVariableValidationConfig",
    "Token",
    "add_waits",
    "address_of",
    "as_template",
    "postconditions",
]


def address_of(resource: TerraformResource) -> str:
    """For the arguments that take a bare address, where cdktf would write `${address}`."""
    kind = _generated_type(type(resource)) or resource.terraform_resource_type
    return f"{kind}.{resource.friendly_unique_id}"


def add_waits(resource: TerraformResource, others: Iterable[TerraformResource]) -> None:
    """Add to its `depends_on`."""
    resource.depends_on = [*(resource.depends_on or []), *map(address_of, others)]


@functools.cache
def _generated_type(binding: type) -> str | None:
    """Asking is a call into Node.js, so it is done once for all resources of a binding."""
    return getattr(binding, "TF_RESOURCE_TYPE", None)


def as_template(stack: TerraformStack, value: object) -> object:
    """The value with its tokens as Terraform will read them."""
    resolver = DefaultTokenResolver(StringConcat())
    return Tokenization.resolve(value, scope=stack, resolver=resolver)


def postconditions(messages: Mapping[str, str]) -> TerraformResourceLifecycle:
    """A data source's lifecycle, from conditions in HCL and the message for each."""
    return TerraformResourceLifecycle(
        postcondition=[
            Postcondition(condition=f"${{{condition}}}", error_message=message)
            for condition, message in messages.items()
        ]
    )
