"""Makes Terraform itself refuse a plan that loses the environments' state."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import cdktf

from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.cluster import state_of
from kubesynth.terraform.core import address_of
from kubesynth.terraform.part import MovedBlocks, Part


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
        self._resource.add_override("for_each", self._values)
        self.start_after([])

    def start_after(self, resources: Iterable[cdktf.TerraformResource]) -> None:
        """The guard comes last, so a first apply that fails can be retried or destroyed."""
        if self.is_lifted:
            return
        self._after |= {new: address_of(new) for new in resources if new not in self._after}
        if self._resource and self._after:
            self._resource.depends_on = [*self._after.values()]
