"""How a resource gets its Terraform address, and every address that has changed."""

from collections.abc import Mapping
from typing import Any

import cdktf
from constructs import Construct

from kubesynth.terraform.names import terraform_name

# By the part's class, each former address and the one that took its place. `{part}` stands for
# the part's name: "Eks": {"aws_eks_node_group.{part}": "aws_eks_node_group.{part}_deployment"}.
# An entry stays for ever, since a user may upgrade from any release.
MOVED: dict[str, dict[str, str]] = {}


class PartGroup(Construct):
    """Holds parts, and is left out of their addresses. Subclass it in place of Construct."""


def name_by_path(stack: cdktf.TerraformStack, scope: Construct, id: str) -> str:
    """The part's id, after those of the app's own constructs, which tell copies of it apart."""
    if scope is stack:
        return terraform_name(id)
    scopes = scope.node.scopes
    parents = scopes[scopes.index(stack) + 1 :]
    ids = [parent.node.id for parent in parents if not isinstance(parent, PartGroup)]
    return terraform_name("/".join([*ids, id.replace("/", "--")]))


def address_of(resource: cdktf.TerraformResource) -> str:
    """For the arguments that take a bare address, where cdktf would write `${address}`."""
    return f"{resource.terraform_resource_type}.{resource.friendly_unique_id}"


def moves_of(kind: type, part_name: str) -> dict[str, str]:
    return {
        old.format(part=part_name): new.format(part=part_name)
        for base in kind.__mro__
        for old, new in MOVED.get(base.__name__, {}).items()
    }


def keep_state(resource: cdktf.TerraformResource, moves: Mapping[str, str]) -> None:
    """Write a `moved` block from each former address of the resource."""
    address = address_of(resource)
    if former := [old for old, new in moves.items() if new == address]:
        # Terraform allows an address one source, so several form a chain, the oldest first.
        steps = zip(former, [*former[1:], address], strict=True)
        MovedBlocks(resource, [{"from": old, "to": new} for old, new in steps])


class MovedBlocks(cdktf.TerraformElement):
    """Not an override of the stack, which a user's own override of `moved` would replace."""

    def __init__(self, resource: Construct, blocks: list[dict[str, str]]) -> None:
        super().__init__(resource, "moved")
        self._blocks = blocks

    def to_terraform(self) -> Any:
        return {"moved": self._blocks}
