"""What the parts of a stack share, above all the cluster that its helm provider points at."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from constructs import Construct

from kubesynth.errors import Problem
from kubesynth.terraform.core import TerraformResource, TerraformStack, TerraformVariable, add_waits

NODES = "nodes"
DNS = "dns"


class TargetCluster:
    """Knows what the cluster offers, by name, and the resources that each offer waits for."""

    def __init__(self) -> None:
        # The part that creates the cluster. With none, it runs already, so nothing is waited for.
        self.creator: Construct | None = None
        # The same cluster as the stack that creates it sees it, if that is another stack.
        self.home = self
        # Its Egress, a class of the layer above, and its own addresses, which that has in no_proxy.
        self.egress: Any = None
        self.inside: list[str] = []
        self.offers: dict[str, list[TerraformResource]] = {NODES: [], DNS: []}
        # Each name that an add-on provides or conflicts with, and that add-on's id.
        self.providers: dict[str, str] = {}
        self.objectors: dict[str, str] = {}
        self.releases: dict[tuple[str, str], str] = {}
        self.before_agent: list[TerraformResource] = []
        self._agent_releases: list[TerraformResource] = []

    @staticmethod
    def of(stack: TerraformStack) -> "TargetCluster":
        return state_of(stack).cluster

    def created_by(
        self,
        part: Construct,
        *,
        nodes: Sequence[TerraformResource],
        dns: Sequence[TerraformResource],
    ) -> None:
        self.creator = part
        self.offer(NODES, nodes)
        self.offer(DNS, [*nodes, *dns])

    def offer(self, name: str, ready: Iterable[TerraformResource]) -> None:
        self.offers.setdefault(name, []).extend(ready)

    def resources_for(self, needs: Iterable[str]) -> list[TerraformResource]:
        waits = (resource for need in needs for resource in self.offers.get(need, []))
        return list(dict.fromkeys(waits))

    def run_agent(self, release: TerraformResource) -> None:
        """The release must wait for `before_agent` as it is now. Later add-ons are added to it."""
        self._agent_releases.append(release)

    def start_agent_after(self, ready: Sequence[TerraformResource]) -> None:
        self.before_agent += ready
        for release in self._agent_releases:
            add_waits(release, ready)


@dataclass
class StackState:
    """All that kubesynth keeps about a stack. It is not on the stack, which may be the user's."""

    cluster: TargetCluster = field(default_factory=TargetCluster)
    guard: Construct | None = None
    # Each element's binding and name.
    names: set[tuple[object, str]] = field(default_factory=set)
    secret_variables: dict[str, TerraformVariable] = field(default_factory=dict)
    # Those of them that Terraform checks for the form user:password.
    login_variables: set[str] = field(default_factory=set)
    # Each changes the stack's JSON once cdktf has written it, and gives what it finds wrong.
    overrides: list[Callable[[dict[str, Any]], Iterable[Problem]]] = field(default_factory=list)


@functools.cache
def state_of(stack: TerraformStack) -> StackState:
    return StackState()
