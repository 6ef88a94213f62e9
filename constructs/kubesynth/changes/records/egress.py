"""What a proxy, a private CA and the agent's Secrets add to a stack."""

from kubesynth.addons.spec import Danger, DiffRules
from kubesynth.catalog.charts import NAMESPACE
from kubesynth.changes.record import HARMLESS, Record

RESOURCES = {
    "kubernetes_env": Record(
        ["metadata.name", "metadata.namespace"],
        Danger(
            "The pods restart without these variables. With no proxy, the VPC CNI needs a route "
            "to EC2, or new pods get no address",
            "Check that the subnets have one.",
        ),
    )
}
# Helm leaves the namespace that it created.
CHARTS = {NAMESPACE.name: DiffRules(on_removal=HARMLESS)}
