"""What an add-on is: something that a stack installs on its cluster, besides the agent."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from constructs import Construct

from kubesynth.addons.helm import add_release
from kubesynth.addons.spec import AddOnSpec, DiffRules, HelmRelease
from kubesynth.core.component import check_place, refuse
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.cluster import DNS, NODES, TargetCluster
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.part import Guard, Part

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release


class AddOn(Part):
    """Subclass it, and construct it in a stack. It installs on that stack's cluster.

    Its resources are named after its id, and after those of the app's own constructs around it.
    """

    # What must be ready before it, and stay until it is gone: "nodes", "dns", or another
    # add-on, by its chart's name or by something that it provides.
    needs: Sequence[str] = (NODES, DNS)
    provides: Sequence[str] = ()
    conflicts: Sequence[str] = ()
    # The agent starts once this is ready, and is removed before it.
    precedes_agent = False
    diff_rules: DiffRules | None = None
    # A built-in add-on takes the members above from this. `diff` knows its rules by its chart.
    _spec: ClassVar[AddOnSpec]

    release: "Release | None"
    # What `needs` and `depends_on` come to. The add-on's own resources in the cluster wait for it.
    prerequisites: list[TerraformResource]
    # Once these exist, the add-on works.
    ready: list[TerraformResource]

    def __init_subclass__(cls) -> None:
        if spec := vars(cls).get("_spec"):
            own = [record.chart.name for record in spec.charts]
            cls.conflicts = tuple(name for name in spec.conflicts if name not in own)
            cls.provides, cls.precedes_agent = tuple(spec.provides), spec.precedes_agent

    def __init__(
        self, scope: Construct, id: str, *, depends_on: Sequence[TerraformResource] = ()
    ) -> None:
        check_place(self, scope, id)
        super().__init__(scope, id)
        self._install(depends_on)

    def helm_release(self) -> HelmRelease | None:
        """Its chart, if it has one."""
        return None

    def before_release(self) -> Sequence[TerraformResource]:
        """Add resources, and return those that the release must wait for."""
        return []

    def after_release(self) -> Sequence[TerraformResource]:
        """Add resources, and return those that `ready` must hold besides the release."""
        return []

    def _add_identity(
        self, release: HelmRelease | None
    ) -> tuple[HelmRelease | None, list[TerraformResource]]:
        """A cloud's subclass returns the release as it uses the identity, and its grants."""
        if hasattr(self, "iam_role"):
            raise InputError("only an AwsAddOn gets its iam_role; subclass that")
        return release, []

    def _release_arguments(self) -> dict[str, Any]:
        """More arguments for `add_release`."""
        return {}

    def _install(self, depends_on: Sequence[TerraformResource]) -> None:
        cluster = self.target_cluster
        needed = cluster.resources_for(self.needs)
        self.prerequisites = [*(r for r in needed if r not in depends_on), *depends_on]
        try:
            chart = self._add_resources()
        except InputError as error:
            refuse(self, error.problems)
            return
        names = [*self.provides, *([chart.chart.rpartition("/")[2]] if chart else [])]
        if mistakes := [*self._clashes(cluster, names), *self._misfits(cluster, chart)]:
            refuse(self, [Problem((), mistake) for mistake in mistakes])

        Guard.of(self.stack).start_after(self.ready)
        for name in names:
            cluster.offer(name, self.ready)
        cluster.providers |= dict.fromkeys(names, self.address_name)
        cluster.objectors |= dict.fromkeys(self.conflicts, self.address_name)
        if chart:
            cluster.releases[chart.namespace, chart.name] = self.address_name
        if self.precedes_agent:
            cluster.start_agent_after(self.ready)

    def _add_resources(self) -> HelmRelease | None:
        for field in ("needs", "provides", "conflicts"):
            if isinstance(text := getattr(self, field), str):
                raise InputError([Problem((field,), f"is text; give a list, as [{text!r}]")])
        chart, grants = self._add_identity(returned(self, "helm_release", HelmRelease))
        first = [*grants, *(self.before_release() or [])]
        self.release = None
        if chart:
            after = first + self.prerequisites or None
            self.release = add_release(self, chart, depends_on=after, **self._release_arguments())
            if self.diff_rules:
                self.release.add_override(*self.diff_rules.as_override())
        self.ready = [*([self.release] if self.release else first), *(self.after_release() or [])]
        return chart

    def _clashes(self, cluster: TargetCluster, names: list[str]) -> Iterator[str]:
        rivals = [cluster.providers.get(name) for name in self.conflicts]
        rivals += [cluster.objectors.get(name) for name in names]
        for rival in dict.fromkeys(filter(None, rivals)):
            yield f"can't run on one cluster with the add-on {rival!r}; remove one of them"

    def _misfits(self, cluster: TargetCluster, chart: HelmRelease | None) -> Iterator[str]:
        for need in self.needs:
            if need not in cluster.offers:
                yield (
                    f"needs {need!r}, and the cluster has only {', '.join(cluster.offers)}; "
                    "add what provides it before this add-on"
                )
        if chart and (twin := cluster.releases.get((chart.namespace, chart.name))):
            yield f"{twin!r} installs {chart.name} in {chart.namespace} already; rename one release"
        if not (self.ready or self.node.children):
            yield "installs nothing; define helm_release(), or add resources in before_release()"
        elif self.diff_rules and not chart:
            yield "has diff_rules, which watch a Helm release, and has no release; remove them"


def returned(add_on: AddOn, method: str, *kinds: type) -> Any:
    """What one of the add-on's own methods gives, if it is what the contract asks for."""
    member = getattr(add_on, method)
    if callable(member) and ((value := member()) is None or isinstance(value, kinds)):
        return value
    raise InputError([Problem((method,), f"must be a method that returns a {kinds[0].__name__}")])
