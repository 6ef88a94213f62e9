"""The objects by which Kubernetes knows the driver: its CSIDriver and StorageClasses."""

from kubesynth.catalog.hcloud import DRIVER_NAME, Change
from kubesynth.core.versions import KubernetesVersion
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.hcloud.pods import PROVIDED_BY, present
from kubesynth.hcloud.storage_class_options import (
    DEFAULT_CLASS,
    FS_TYPE,
    SECRET_NAME,
    SECRET_NAMESPACE,
    StorageClassOptions,
)
from kubesynth.kubernetes.manifest import Manifest


def csi_driver(options: HcloudCsiOptions) -> Manifest:
    has = options.release.has

    def since(minor: int) -> bool:
        """A pinned driver may be newer than the cluster, which refuses fields it doesn't know."""
        return options.kubernetes >= KubernetesVersion(1, minor)

    return {
        "apiVersion": "storage.k8s.io/v1" if since(18) else "storage.k8s.io/v1beta1",
        "kind": "CSIDriver",
        "metadata": {"name": DRIVER_NAME},
        "spec": present(
            attachRequired=True,
            podInfoOnMount=True,
            volumeLifecycleModes=has(Change.EXPANSION) and since(16) and ["Persistent"],
            fsGroupPolicy=has(Change.SPLIT_DRIVER) and since(20) and "File",
            seLinuxMount=has(Change.SELINUX_MOUNT) and since(25),
        ),
    }


def storage_class(options: HcloudCsiOptions, item: StorageClassOptions) -> Manifest:
    namespace, _, secret = (item.encryption_secret or "").rpartition("/")
    parameters = {
        FS_TYPE: item.fs_type,
        SECRET_NAME: secret,
        SECRET_NAMESPACE: secret and (namespace or options.namespace),
    }
    cloud_only = [{"matchLabelExpressions": [{"key": PROVIDED_BY, "values": ["cloud"]}]}]
    return present(
        apiVersion="storage.k8s.io/v1",
        kind="StorageClass",
        metadata={
            "name": item.name,
            "annotations": {DEFAULT_CLASS: str(item.default).lower(), **item.annotations},
        },
        provisioner=DRIVER_NAME,
        reclaimPolicy=item.reclaim_policy,
        volumeBindingMode=item.volume_binding_mode,
        allowVolumeExpansion=options.release.has(Change.EXPANSION),
        allowedTopologies=options.robot_topology and cloud_only,
        mountOptions=item.mount_options,
        parameters=present(**parameters) | item.parameters,
    )
