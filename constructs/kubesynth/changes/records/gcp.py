"""The NFS server behind the agent's volume on GKE."""

from kubesynth.addons.spec import Danger, DiffRules
from kubesynth.catalog.charts import NFS_PROVISIONER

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

CHARTS = {
    NFS_PROVISIONER.name: DiffRules(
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
}
