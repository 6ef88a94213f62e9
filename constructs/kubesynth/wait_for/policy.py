"""The wait-for policy as a chart."""

from collections.abc import Iterator
from dataclasses import replace

from constructs import Construct

from kubesynth.core.component import placed_by_user, problems_at, project_of, takes_options
from kubesynth.delivery.chart import Chart
from kubesynth.errors import InputError, Problem
from kubesynth.wait_for.engines import cluster_policy, mutating_policy, native
from kubesynth.wait_for.engines.common import INJECT, VALIDATE
from kubesynth.wait_for.options import WaitForOptions

_ENGINES = {
    "mutating-policy": mutating_policy.manifests,
    "cluster-policy": cluster_policy.manifests,
    "native": native.manifests,
}


class KyvernoWaitFor(Chart):
    """Gives a pod one waiting init container for each entry of its wait-for annotation.

    `mutation` adds the containers, and `validation` refuses malformed entries. `bindings` holds
    the native engine's two bindings in that order, and is empty for the other engines.
    """

    @takes_options(WaitForOptions)
    def __init__(self, scope: Construct, id: str, options: WaitForOptions) -> None:
        super().__init__(scope, id, options)
        if placed_by_user(self):  # A config file has checked its own.
            _check_against_neighbours(scope, id, options)
        self.bindings = []
        policies = {}
        for manifest in _ENGINES[options.engine](options):
            added = self.add(manifest)
            if manifest["kind"].endswith("Binding"):
                self.bindings.append(added)
            else:
                policies[manifest["metadata"]["name"]] = added
        self.mutation = policies[INJECT.name]
        self.validation = policies[VALIDATE.name]


def _check_against_neighbours(scope: Construct, id: str, options: WaitForOptions) -> None:
    """A Project checks last, since the cluster's stacks may be constructed after the chart."""
    project = project_of(scope)
    if project is None:
        if options.deliver == "terraform" and (found := list(_misfits(scope, options))):
            raise InputError(found)
        return
    [at] = problems_at(scope, id, [Problem((), "")])

    def check() -> list[Problem]:
        found = _misfits(scope, options) if project.has_stacks else ()
        return [replace(problem.under(*at.path), location=at.location) for problem in found]

    project.last_steps.append(check)


def _misfits(scope: Construct, options: WaitForOptions) -> Iterator[Problem]:
    # This loads cdktf, which a project of manifests alone does without.
    from kubesynth.delivery.neighbours import agent_under, manifests_problems

    if agent := agent_under(scope, options):
        yield from options.problems_on_eks(agent)
    if options.deliver != "terraform":
        yield from manifests_problems(scope, options)
