"""A cluster as the constructs and the checks read it: each thing once, however it was spelled."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from kubesynth.addons.egress_options import Egress
from kubesynth.aws.account_options import CallerOptions
from kubesynth.aws.addons.spec import AwsAddOnSpec, Pool
from kubesynth.aws.cluster.access_options import AccessOptions
from kubesynth.aws.cluster.addon_options import EksAddonOptions
from kubesynth.aws.cluster.options import ControlPlaneSettings, EksSettings
from kubesynth.aws.network.vpc_options import VpcOptions
from kubesynth.aws.nodes.layout import DEPLOYMENT, NodeSettings, Placement
from kubesynth.aws.nodes.options import GROUP_LABEL, NodeGroup
from kubesynth.aws.nodes.pod_fit import tolerations_for
from kubesynth.aws.option_types import KeySettings
from kubesynth.aws.pod_role import IDENTITY_AGENT, PodRoleSettings
from kubesynth.catalog.eks_addons import CORE
from kubesynth.env0.options import AgentSettings
from kubesynth.errors import OptionPath


class Group(NodeGroup):
    """A node group with all that was written of it."""

    name: str
    # Ends its resources' addresses.
    suffix: str
    # Its options that stand beside `node_groups`, and not in its entry there.
    flat_fields: Sequence[str] = ()

    def place(self, field: str) -> OptionPath:
        """Where the option is written, or would be."""
        return (field,) if field in self.flat_fields else ("node_groups", self.name, field)

    def address(self, kind: str) -> str:
        """Of its resource of this type in the agent's stack, as `overrides` names it."""
        return f"{kind}.eks_{self.suffix}" if self.suffix else f"{kind}.eks"


class ClusterSpec:
    """Each part is worked out when it is read, so a bad option stops only the checks that need it.

    This is a cluster alone, as `Eks` makes it. The agent's stack adds a network and an agent.
    """

    def __init__(self, given: EksSettings) -> None:
        self._given = given
        # These have one spelling, so each part is its own group of fields.
        self.control_plane: ControlPlaneSettings = given
        self.nodes: NodeSettings = given
        self.access: AccessOptions = given
        self.keys: KeySettings = given
        self.roles: PodRoleSettings = given
        self.caller: CallerOptions = given

    @property
    def name(self) -> str:
        return self._given.cluster_name

    @property
    def region(self) -> str | None:
        return self._given.region

    @property
    def kubernetes_version(self) -> str:
        return self._given.kubernetes_version

    @property
    def tags(self) -> dict[str, str]:
        return self._given.tags

    @property
    def own_vpc(self) -> VpcOptions | None:
        """The VPC, if it is made with the cluster."""
        return None

    @property
    def agent(self) -> AgentSettings | None:
        return None

    @property
    def add_ons(self) -> Sequence[AwsAddOnSpec]:
        """The built-in ones that are switched on."""
        return ()

    @property
    def listed_charts(self) -> list[str]:
        """By the charts' own names."""
        return []

    @property
    def pool(self) -> Pool | None:
        return next((add_on.pool for add_on in self.add_ons if add_on.pool), None)

    @property
    def has_efs(self) -> bool:
        return False

    @property
    def overrides(self) -> Mapping[str, Any]:
        return {}

    @property
    def by_hand(self) -> Mapping[str, Any]:
        """The stack's `overrides` and `extra_resources`, by address."""
        return {}

    def is_reshaped(self, *types: str) -> bool:
        """Whether a resource written by hand has a type that starts with one of these.

        The spec alone then doesn't tell what the stack does, so a check of it can only warn.
        """
        return any(address.startswith(types) for address in self.by_hand)

    @cached_property
    def groups(self) -> dict[str, Group]:
        """The first is the one that every cluster has."""
        entries = self._given.node_groups
        first = _written(entries[DEPLOYMENT]) if DEPLOYMENT in entries else {}
        flat = self._given.flat_fields()
        first |= {f: getattr(self._given, f) for f in flat if f in self._given.model_fields_set}
        groups = [Group.model_construct(name=DEPLOYMENT, suffix="", flat_fields=flat, **first)]
        for name, entry in entries.items():
            if name != DEPLOYMENT:
                groups.append(Group.model_construct(name=name, suffix=name, **_written(entry)))
        return {group.name: group for group in groups}

    @property
    def first_group(self) -> Group:
        return next(iter(self.groups.values()))

    @property
    def lists_groups(self) -> bool:
        """If not, there is one group, with no labels or taints."""
        return bool(self._given.node_groups)

    @property
    def node_policy_arns(self) -> list[str]:
        return self._given.node_policy_arns

    @property
    def written_placement(self) -> Placement:
        """For messages about it."""
        return self._given.placement or Placement.model_construct()

    @cached_property
    def placement(self) -> Placement:
        """With its defaults. None is any group without taints."""
        written = self.written_placement
        return Placement.model_construct(
            agent=written.agent,
            # Left alone, the chart would send deployments after the agent.
            deployments=written.deployments or (written.agent and DEPLOYMENT),
            controllers=written.controllers or written.agent,
        )

    def controller_scheduling(self) -> dict[str, Any]:
        """What a controller's pod needs in its spec to follow `placement`."""
        name = self.placement.controllers
        if name is None or name not in self.groups:
            return {}
        tolerations = tolerations_for(self.groups[name])
        selector = {"nodeSelector": {GROUP_LABEL: name}}
        return {**selector, "tolerations": tolerations} if tolerations else selector

    @cached_property
    def groups_that_start_a_node(self) -> set[str]:
        """They begin with one even if their minimum is zero: an autoscaler can't start itself."""
        groups, starting = self.groups, set[str]()
        untainted = [name for name, group in groups.items() if not group.barring_taints()]
        for home in (self.placement.controllers, self.placement.agent):
            choices = [home] if home in groups else untainted or [self.first_group.name]
            if not any(name in starting or groups[name].min_capacity > 0 for name in choices):
                starting.add(choices[0])
        return starting

    @cached_property
    def eks_addons(self) -> dict[str, EksAddonOptions]:
        """Those that the cluster needs, and then the listed ones. Ask `addon_version`."""
        needed = [*CORE, IDENTITY_AGENT] if self.roles.uses_pod_identity() else CORE
        return {**dict.fromkeys(needed, EksAddonOptions.model_construct()), **self._given.addons}

    def pod_settings(self) -> Iterator[tuple[OptionPath, Any]]:
        """The user's values for each addon and chart, with their place."""
        for name, entry in self.eks_addons.items():
            yield ("addons", name, "configuration_values"), entry.configuration_values
        for add_on in self.add_ons:
            yield add_on.values_option, add_on.user_values
        if self.agent:
            yield ("agent_helm_values",), self.agent.agent_helm_values

    def addon_version(self, name: str) -> tuple[OptionPath, str | None]:
        """What is asked for, and by which option."""
        if name in CORE and (pin := getattr(self._given, CORE[name])):
            return (CORE[name],), pin
        return ("addons", name, "version"), self.eks_addons[name].version

    def cni_values(self) -> dict[str, Any]:
        """What the add-ons need of the VPC CNI."""
        return self._given.cni_values()

    @property
    def egress(self) -> Egress | None:
        return self._given.egress


def _written(entry: NodeGroup) -> dict[str, Any]:
    return {field: getattr(entry, field) for field in entry.model_fields_set}
