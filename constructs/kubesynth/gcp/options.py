"""The options of GcpNfsStack."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kubesynth.addons.egress_options import EgressSettings
from kubesynth.addons.spec import AddOnSpec, ChartRecord, Danger, DiffRules
from kubesynth.catalog.charts import NFS_PROVISIONER
from kubesynth.catalog.env0 import CLAIM_GIB
from kubesynth.core.options import is_token, rule
from kubesynth.core.quantities import GIBIBYTE, amount_of
from kubesynth.core.trees import dig
from kubesynth.errors import Problem
from kubesynth.terraform.options import StackOptions
from kubesynth.terraform.part_options import ChartVersion, Document, GuardSettings, matching

ClusterName = Annotated[
    str,
    matching(
        r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?",
        "a GKE cluster's name",
        "use up to 40 lower-case letters, digits and '-', starting with a letter",
    ),
]
Location = Annotated[
    str,
    matching(
        r"[a-z]+-[a-z]+\d+(-[a-z])?",
        "a Google Cloud region or zone",
        "give one such as europe-west1 or europe-west1-b",
    ),
]
ProjectId = Annotated[
    str,
    matching(
        r"([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]",
        "a Google Cloud project's id",
        "give the id, not the name or the number",
    ),
]


class GcpNfsOptions(GuardSettings, EgressSettings, StackOptions):
    """Storage for the agent's volume on an existing GKE cluster."""

    cluster_name: ClusterName = Field(description="The existing GKE cluster.")
    cluster_location: Location = Field(description="Its region, or its zone.")
    project: ProjectId | None = Field(
        default=None, description="Its project. Unset, the one in `GOOGLE_PROJECT`."
    )
    nfs_chart_version: ChartVersion = Field(
        default=NFS_PROVISIONER.version, description="The nfs-server-provisioner chart's version."
    )
    nfs_helm_values: Document = Field(default={}, description="More values for that chart.")

    def target(self, cluster: str | None) -> tuple[str, str] | None:
        real = f"the GKE cluster {self.cluster_name} in {self.cluster_location} of {self.project}"
        return ("cluster_name", real) if self.project else None

    @rule
    def disk_holds_the_agents_volume(self) -> Iterator[Problem]:
        size = dig(self.nfs_helm_values, "persistence", "size")
        if not dig(self.nfs_helm_values, "persistence", "enabled", default=True):  # Null too.
            yield Problem(
                ("nfs_helm_values", "persistence", "enabled"),
                "gives the server no disk, so the environments' state is lost whenever its "
                "pod is replaced; remove it",
            )
            return
        if size is None or is_token(size):
            return
        place, amount = ("nfs_helm_values", "persistence", "size"), amount_of(size)
        if amount is None:
            yield Problem(place, f"{size!r} is not a quantity; write one such as 310Gi")
        elif amount <= CLAIM_GIB * GIBIBYTE:
            yield Problem(
                place,
                f"{size} has no room for the agent's claim of {CLAIM_GIB}Gi, which would never "
                "bind; use 310Gi or more, or lower the agent's env0PvcStorageSize",
                warning=True,
            )


# The claim is named after the StatefulSet, and so is the Service that volumes mount.
_NEW_VOLUME = Danger(
    "The server starts on another volume, probably an empty one, without the environments' state",
    "Undo the change, or copy the volume's files first.",
    error=True,
)
_FIXED = Danger(
    "That is fixed once the volume exists, so the Helm upgrade fails",
    "Undo the change. To grow a volume, edit its PersistentVolumeClaim.",
    error=True,
)
_NO_CLASS = Danger(
    "The StorageClass of the agent's claim goes, so a new claim stays pending",
    "Check that the agent's storageClassName names a class that exists.",
)

_RULES = DiffRules(
    on_removal=Danger(
        "That cuts off the volume with the environments' state",
        "Undo the change, or copy the volume's files first.",
        error=True,
    ),
    on_change={
        "fullnameOverride": _NEW_VOLUME,
        "nameOverride": _NEW_VOLUME,
        "persistence.existingClaim": _NEW_VOLUME,
        "persistence.enabled": _FIXED,
        "persistence.accessMode": _FIXED,
        "persistence.size": _FIXED,
        "persistence.storageClass": _FIXED,
        "storageClass.parameters": _FIXED,
        "storageClass.provisionerName": _FIXED,
        "storageClass.reclaimPolicy": _FIXED,
        "storageClass.create": _NO_CLASS,
        "storageClass.defaultClass": Danger(
            "That decides whether a new claim that names no class, of any workload, gets its "
            "volume from this server. Existing volumes stay where they are",
            "Check the cluster's default class with `kubectl get storageclass`.",
        ),
        "storageClass.name": _NO_CLASS,
        "replicaCount": Danger(
            "Each replica serves a volume of its own, and with none every mount hangs",
            "Keep one replica.",
            error=True,
        ),
    },
    defaults={
        "nameOverride": NFS_PROVISIONER.name,
        "persistence.enabled": False,
        "persistence.accessMode": "ReadWriteOnce",
        "persistence.size": "1Gi",
        "storageClass.reclaimPolicy": "Delete",
        "storageClass.create": True,
        "storageClass.defaultClass": False,
        "storageClass.name": "nfs",
        "replicaCount": 1,
    },
)
_IMAGES = {"image.repository": "registry.k8s.io/sig-storage/nfs-provisioner"}
SPEC = AddOnSpec("the NFS server", [ChartRecord(NFS_PROVISIONER, _RULES, _IMAGES)])
