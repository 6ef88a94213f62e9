"""What a component of a config file is, and how it links to the others of its cluster."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from kubesynth.config.placed import Placed
from kubesynth.core.exports import options_model
from kubesynth.core.options import Options
from kubesynth.core.versions import KubernetesVersionText
from kubesynth.errors import Problem
from kubesynth.terraform.options import S3Backend


@dataclass(frozen=True)
class Link:
    """What a component takes from another, where one cluster has both."""

    to: "Component"
    # The file fills this option in: with the other's options while it is checked, and with the
    # other's construct when it is built. A stack that refers to that construct depends on it.
    option: str | None = None
    # Gets the options of both. Its problems replace the component's own at the same options.
    check: Callable[[Any, Any], Iterable[Problem]] | None = None
    # Gets what the file gives the component, and says whether the link holds.
    when: Callable[[Placed], bool] = lambda _: True


@dataclass(frozen=True)
class Component:
    key: str
    construct: str
    # A chart's id, or what follows the cluster's name in a stack's id. It is in users' state.
    id: str
    is_chart: bool = False
    links: tuple[Link, ...] = ()
    # Gets its options, and those that it has in earlier clusters, by their stacks' names.
    check_peers: Callable[[Any, Mapping[str, Any]], Iterable[Problem]] | None = None

    @property
    def model(self) -> type[Options]:
        """Imported on use, so that `validate` pays only for what the file names."""
        return options_model(self.construct)

    def stack_name(self, cluster: str) -> str:
        """For a chart, the stack that it gets when Terraform delivers it."""
        return f"{cluster}-{self.id}" if self.id else cluster

    def is_stack(self, given: Placed) -> bool:
        return is_delivered(given) or not self.is_chart


def is_delivered(given: Placed) -> bool:
    deliver = given.entries.get("deliver")
    return deliver is not None and str(deliver.value).strip().casefold() == "terraform"


def names_no_kubeconfig(given: Placed) -> bool:
    named = given.only("kubeconfig_path", "kubeconfig_context").entries
    return all(placed.value is None for placed in named.values())


def in_build_order(*components: Component) -> dict[str, Component]:
    """By key, each after those that it links to."""
    ordered: dict[str, Component] = {}
    for component in components:
        ordered |= in_build_order(*(link.to for link in component.links))
        ordered[component.key] = component
    return ordered


class SharedOptions(Options):
    """What a cluster gives to each of its components that takes it."""

    kubernetes_version: KubernetesVersionText | None = Field(
        default=None, description="The cluster's version, for every component that needs it."
    )
    backend: S3Backend | None = Field(
        default=None, description="Where each Terraform stack keeps its state. Unset, in a file."
    )
