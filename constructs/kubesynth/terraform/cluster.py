"""The cluster that a stack's helm provider points at, as its add-ons see it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from constructs import Construct

from kubesynth.terraform.core import TerraformResource, TerraformStack
from kubesynth.terraform.part import address_of

if TYPE_CHECKING:
    from kubesynth.addons.egress import ClusterEgress

NODES = "nodes"
DNS = "dns"


class TargetCluster:
    """Knows what the cluster offers, by name, and the resources that each offer waits for."""

    def __init__(self) -> None:
        # The part that creates the cluster. With none, it runs already, so nothing is waited for.
        self.creator: Construct | None = None
        # The same cluster as the stack that creates it sees it, if that is another stack.
        self.home = self
        self.egress: ClusterEgress | None = None
        self.offers: dict[str, list[TerraformResource]] = {NODES: [], DNS: []}
        # Each name that an add-on provides or conflicts with, and that add-on's id.
        self.providers: dict[str, str] = {}
        self.objectors: dict[str, str] = {}
        self.releases: dict[tuple[str, str], str] = {}
        self.before_agent: list[TerraformResource] = []
        self._agent_releases: list[TerraformResource] = []

    @staticmethod
    def of(stack: TerraformStack) -> "TargetCluster":
        cluster: TargetCluster = vars(stack).setdefault("_target_cluster", TargetCluster())
        return cluster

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
            release.depends_on = [*(release.depends_on or []), *map(address_of, ready)]
