"""Groups of resources whose Terraform addresses are readable and fixed, and their guard."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import cdktf
from constructs import Construct

from kubesynth._runtime.calls import add_plain_override, name_new_element, set_depends_on
from kubesynth.core.children import strict
from kubesynth.core.component import scopes_of
from kubesynth.core.links import Checked
from kubesynth.errors import InputError
from kubesynth.terraform.bindings import random
from kubesynth.terraform.blocks import GUARD, terraform_name
from kubesynth.terraform.cluster import state_of
from kubesynth.terraform.core import address_of
from kubesynth.terraform.providers import add_provider, has_provider

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.random_id import Id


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
    scopes = scopes_of(scope)
    parents = scopes[scopes.index(stack) + 1 :]
    ids = [parent.node.id for parent in parents if not isinstance(parent, PartGroup)]
    return terraform_name("/".join([*ids, id.replace("/", "--")]))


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


ElementT = TypeVar("ElementT", bound=cdktf.TerraformElement)


class Part(Checked, Construct):
    """Names its resources after its id. Users' state has the names.

    One that takes options, as the public parts do, also takes the ids of the constructs around it,
    as `by_path` does. So kubesynth puts such a part in its stack, or in a PartGroup.
    """

    def __init__(self, scope: Construct, id: str, *, by_path: bool = False) -> None:
        self.stack = stack_of(scope)
        self.stack_state = state_of(self.stack)
        self.target_cluster = self.stack_state.cluster
        super().__init__(scope, id)
        by_path = by_path or self._is_checked
        self.address_name = name_by_path(self.stack, scope, id) if by_path else terraform_name(id)
        self._moves = moves_of(type(self), self.address_name)

    def add(self, binding: Callable[..., ElementT], suffix: str = "", **config: Any) -> ElementT:
        """Add a resource, data source, variable or local, named `<part>` or `<part>_<suffix>`."""
        name = self._name_for(suffix)
        child = f"{binding.__name__}.{name}"
        if (binding, name) in self.stack_state.names:
            raise InputError(f"two entries would share the Terraform name {name}; rename one")
        self.stack_state.names.add((binding, name))
        element = strict(binding)(self, child, **config)
        name_new_element(element, name)
        if self._moves and isinstance(element, cdktf.TerraformResource):
            keep_state(element, self._moves)
        return element

    def _name_for(self, suffix: str) -> str:
        return terraform_name(f"{self.address_name}_{suffix}") if suffix else self.address_name

    def add_trigger(self, suffix: str, keepers: dict[str, str], **config: Any) -> "Id":
        """A resource that a change of `keepers` replaces. Terraform 1.3 has no terraform_data."""
        self.need_provider("random", random.provider.RandomProvider)
        trigger: Id = self.add(random.id.Id, suffix, byte_length=1, keepers=keepers, **config)
        return trigger

    def need_provider(self, name: str, binding: Callable[..., cdktf.TerraformProvider]) -> None:
        """Add a provider that takes no settings, unless the stack has it."""
        if not has_provider(self.stack, name):
            add_provider(self.stack, name, binding)


def stack_of(scope: Construct) -> cdktf.TerraformStack:
    if isinstance(scope, cdktf.TerraformStack):
        return scope
    try:
        return cdktf.TerraformStack.of(scope)
    except RuntimeError:
        raise InputError("this construct needs a stack; pass one as its scope") from None


class Guard(Part):
    """One resource with `prevent_destroy`, and an instance of it for each value that must stay.

    On a file system itself, that flag would leave the stack together with the file system. Here,
    a value that changes or goes destroys an instance of a block that is still there.
    """

    def __init__(self, stack: cdktf.TerraformStack) -> None:
        super().__init__(stack, GUARD.partition(".")[2])
        # For a stack whose own option is false, whatever its parts say.
        self.is_lifted = False
        self._resource: Any = None
        self._values: dict[str, str] = {}
        self._uses: Counter[str] = Counter()
        self._after: dict[cdktf.TerraformResource, str] = {}

    @staticmethod
    def of(stack: cdktf.TerraformStack) -> "Guard":
        state = state_of(stack)
        if not isinstance(state.guard, Guard):
            state.guard = Guard(stack)
        return state.guard

    def keep(self, part: Part, protection: bool | None, **values: str) -> None:
        """Each name becomes a key in users' state, so it never changes."""
        if self.is_lifted:
            return
        self._uses.update(values.keys())
        keyed = {
            name if self._uses[name] == 1 else f"{name} of {part.address_name}": value
            for name, value in values.items()
        }
        if protection is False:
            # Other parts may keep the block. At an address that has none, an instance is free.
            moves = [{"from": f'{GUARD}["{k}"]', "to": f'{GUARD}_lifted["{k}"]'} for k in keyed]
            MovedBlocks(part, moves)
            return
        if self._resource is None:
            lifecycle = cdktf.TerraformResourceLifecycle(prevent_destroy=True)
            self._resource = self.add_trigger("", {"value": "${each.value}"}, lifecycle=lifecycle)
        self._values |= keyed
        add_plain_override(self._resource, "for_each", self._values)
        self.start_after([])

    def start_after(self, resources: Iterable[cdktf.TerraformResource]) -> None:
        """The guard comes last, so a first apply that fails can be retried or destroyed."""
        if self.is_lifted:
            return
        self._after |= {new: address_of(new) for new in resources if new not in self._after}
        if self._resource and self._after:
            set_depends_on(self._resource, [*self._after.values()])
