"""What Calico takes, and says of itself."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from kubesynth.addons.spec import Danger, DiffRules
from kubesynth.catalog.charts import CALICO
from kubesynth.core.options import Options, rule
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import ChartVersion, Document, PartOptions

_CRDS = (
    "https://raw.githubusercontent.com/projectcalico/calico/v{version}/manifests/operator-crds.yaml"
)

DIFF_RULES = DiffRules(
    on_removal=Danger(
        "Calico's iptables rules outlive it and cut off every pod that starts later, so the nodes "
        "must be replaced. Network policies are no longer enforced",
        "Undo the change, or replace every node right after the apply. No deployment may run "
        "in between.",
        error=True,
    ),
    on_upgrade=Danger(
        "Helm keeps Calico's old CRDs",
        "Apply the new CRDs first:",
        [f"kubectl apply --server-side --force-conflicts -f {_CRDS}"],
    ),
)


class CalicoSettings(Options):
    calico_chart_version: ChartVersion = Field(
        default=CALICO.version, description="The tigera-operator chart's version."
    )
    calico_helm_values: Document = Field(default={}, description="More values for that chart.")
    calico_docker_hub_credentials: Any = Field(
        default=None, repr=False, description="Ignored. Calico's images come from quay.io."
    )

    @rule
    def credentials_are_ignored(self) -> Iterator[Problem]:
        if self.calico_docker_hub_credentials is not None:
            yield Problem(
                ("calico_docker_hub_credentials",),
                "is ignored, since Calico's images come from quay.io; remove it",
                warning=True,
            )


class CalicoOptions(PartOptions, CalicoSettings):
    pass
