"""The wait-for policy as a chart."""

from constructs import Construct

from kubesynth.core.component import takes_options
from kubesynth.delivery.chart import Chart
from kubesynth.wait_for.engines import cel_policies, cluster_policy
from kubesynth.wait_for.engines.common import INJECT, VALIDATE
from kubesynth.wait_for.options import WaitForOptions

_ENGINES = {
    "mutating-policy": cel_policies.kyverno_manifests,
    "cluster-policy": cluster_policy.manifests,
    "native": cel_policies.native_manifests,
}


class KyvernoWaitFor(Chart):
    """Gives a pod one waiting init container for each entry of its wait-for annotation.

    `mutation` adds the containers, and `validation` refuses malformed entries. `bindings` holds
    the native engine's two bindings in that order, and is empty for the other engines.
    """

    @takes_options(WaitForOptions)
    def __init__(self, scope: Construct, id: str, options: WaitForOptions) -> None:
        super().__init__(scope, id, options)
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
