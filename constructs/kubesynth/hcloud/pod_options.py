"""The options of the controller's pods, and of the node plugin's."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from pydantic import Field

from kubesynth.core.options import Options, rule
from kubesynth.errors import Problem
from kubesynth.hcloud.chart_names import CONTROLLER_NAMES, NODE_NAMES, pointers
from kubesynth.kubernetes.names import Annotations, Labels, ObjectName
from kubesynth.kubernetes.pod_options import (
    Affinity,
    EnvSource,
    Resources,
    Toleration,
    TopologySpread,
    VariableName,
)

_SELECTOR_LABELS = (
    "app",
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
)
_MANAGED_VARIABLES = {
    "CSI_ENDPOINT": "remove it",
    "KUBE_NODE_NAME": "remove it",
    "HCLOUD_TOKEN": "use secret_name or token_env",
    "METRICS_ENDPOINT": "use metrics",
    "ENABLE_METRICS": "use metrics",
    "HCLOUD_VOLUME_DEFAULT_LOCATION": "use default_location",
    "HCLOUD_VOLUME_EXTRA_LABELS": "use volume_labels",
    "ENABLE_PROVIDED_BY_TOPOLOGY": "use robot_topology",
}


class PodOptions(Options):
    resources: Resources | None = Field(default=None, description="For the driver's container.")
    sidecar_resources: Resources | None = Field(
        default=None, description="For each of the other containers."
    )
    tolerations: list[Toleration] = Field(default=[], description="Added to the release's own.")
    node_selector: Labels = Field(default={}, description="Labels that a node must have.")
    affinity: Affinity | None = Field(
        default=None,
        description="Each kind given replaces the release's own, but the node plugin "
        "always stays off Robot servers.",
    )
    priority_class: ObjectName | None = Field(
        default=None, description="A PriorityClass, such as `system-cluster-critical`."
    )
    env: Mapping[VariableName, str | EnvSource] = Field(
        default={},
        description="Extra environment for the driver, such as `LOG_LEVEL`. A value is text, or "
        "`{valueFrom: ...}`.",
    )
    labels: Labels = Field(default={}, description="Extra labels on the pods.")
    annotations: Annotations = Field(default={}, description="Annotations on the pods.")

    @rule
    def managed_keys_are_left_alone(self) -> Iterator[Problem]:
        for name in self.env:
            if name in _MANAGED_VARIABLES:
                yield Problem(("env", name), f"is set by kubesynth; {_MANAGED_VARIABLES[name]}")
        for key in self.labels:
            if key in _SELECTOR_LABELS:
                yield Problem(("labels", key), "is what selectors match; choose another key")


class ControllerOptions(PodOptions):
    """The pods that create and attach volumes."""

    foreign_names: ClassVar[Mapping[str, str]] = pointers(CONTROLLER_NAMES)

    replicas: int = Field(
        default=1,
        ge=1,
        description="More than one brings leader election, spreading over nodes "
        "and a disruption budget.",
    )
    disruption_budget: bool = Field(
        default=True, description="With several replicas, let a drain evict one at a time."
    )
    topology_spread_constraints: list[TopologySpread] = Field(
        default=[], description="Spread the replicas over zones or other groups of nodes."
    )

    @rule
    def constraints_are_distinct(self) -> Iterator[Problem]:
        pairs = [(c.topologyKey, c.whenUnsatisfiable) for c in self.topology_spread_constraints]
        for index, pair in enumerate(pairs):
            if pair in pairs[:index]:
                message = f"repeats {' with '.join(pair)}; remove one"
                yield Problem(("topology_spread_constraints", index), message)


class NodeOptions(PodOptions):
    """The pods that mount volumes, one on each node."""

    foreign_names: ClassVar[Mapping[str, str]] = pointers(NODE_NAMES)

    host_network: bool = Field(
        default=False,
        description="Use the node's network, where pods can't reach Hetzner's metadata service.",
    )
