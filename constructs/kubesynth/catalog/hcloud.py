"""Releases of Hetzner's CSI driver, and how they differ.

From hetznercloud/csi-driver: its version policy, and each tag's manifest and source.
A new release is one row in RELEASES.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Final

from kubesynth.core.versions import KubernetesVersion, version_numbers

DRIVER_NAME: Final = "csi.hetzner.cloud"
LOCATIONS: Final = ("ash", "fsn1", "hel1", "hil", "nbg1", "sin")


class Change(Enum):
    """Something that one release introduced and every later one keeps."""

    # In the manifest.
    METRICS = auto()
    POD_NETWORK = auto()
    EXPANSION = auto()
    TOLERATIONS = auto()
    V1_STORAGE_API = auto()
    DEFAULT_SOCKET = auto()
    METRICS_SWITCH = auto()
    AVOIDS_ROOT_SERVERS = auto()
    SPLIT_DRIVER = auto()
    ATTACHER_FS_TYPE = auto()
    CONTROLLER_SERVICE_LABEL = auto()
    PREFIXED_TAG = auto()
    HELM_CHART = auto()
    SELINUX_MOUNT = auto()
    AVOIDS_ROBOT = auto()
    PREFERS_CLOUD = auto()
    RESIZER_GATE_ADDED = auto()
    CREATE_METADATA = auto()
    SINGLE_BINARY = auto()
    RESIZER_GATE_REMOVED = auto()
    ATTRIBUTES_CLASSES = auto()
    DRIVER_FIRST = auto()
    NO_SECRET_ACCESS = auto()
    STRICT_TOPOLOGY = auto()
    # In the driver.
    BTRFS = auto()
    ENCRYPTION = auto()
    DEFAULT_LOCATION = auto()
    FORMAT_OPTIONS = auto()
    ANY_TOKEN_LENGTH = auto()
    ROBOT_TOPOLOGY = auto()
    VOLUME_LABELS = auto()
    CUTS_LABELS = auto()


_CHANGES: Final = {
    "1.2.0": (Change.METRICS, Change.POD_NETWORK),
    "1.3.0": (Change.EXPANSION,),
    "1.4.0": (Change.TOLERATIONS,),
    "1.6.0": (
        Change.V1_STORAGE_API,
        Change.DEFAULT_SOCKET,
        Change.METRICS_SWITCH,
        Change.AVOIDS_ROOT_SERVERS,
        Change.BTRFS,
    ),
    "2.0.0": (Change.SPLIT_DRIVER, Change.ENCRYPTION),
    "2.1.1": (Change.ATTACHER_FS_TYPE,),
    "2.2.0": (Change.DEFAULT_LOCATION, Change.CONTROLLER_SERVICE_LABEL),
    "2.3.2": (Change.PREFIXED_TAG,),
    "2.5.0": (Change.HELM_CHART,),
    "2.10.0": (
        Change.SELINUX_MOUNT,
        Change.AVOIDS_ROBOT,
        Change.FORMAT_OPTIONS,
        Change.ANY_TOKEN_LENGTH,
    ),
    "2.11.0": (Change.PREFERS_CLOUD, Change.ROBOT_TOPOLOGY),
    "2.13.0": (Change.RESIZER_GATE_ADDED,),
    "2.14.0": (Change.CREATE_METADATA, Change.VOLUME_LABELS),
    "2.16.0": (Change.SINGLE_BINARY,),
    "2.18.2": (Change.RESIZER_GATE_REMOVED,),
    "2.18.3": (Change.ATTRIBUTES_CLASSES,),
    "2.20.0": (Change.DRIVER_FIRST,),
    "2.20.1": (Change.CUTS_LABELS,),
    "2.22.0": (Change.NO_SECRET_ACCESS,),
    "2.22.1": (Change.STRICT_TOPOLOGY,),
}
INTRODUCED_IN: Final = {
    change: version for version, changes in _CHANGES.items() for change in changes
}


@dataclass(frozen=True)
class Release:
    """One driver release, with the sidecar versions that its manifest pins."""

    version: str
    last_minor: int | None  # the newest Kubernetes 1.x that gets this release unasked
    sidecar_registry: str
    attacher: str
    provisioner: str
    resizer: str | None
    registrar: str
    liveness_probe: str | None
    modelled_on: str | None = None  # for a release that the catalog lacks

    def has(self, change: Change) -> bool:
        return version_numbers(self.version) >= version_numbers(INTRODUCED_IN[change])

    @property
    def driver_image(self) -> str:
        registry = "docker.io/" if self.has(Change.HELM_CHART) else ""
        prefix = "v" if self.has(Change.PREFIXED_TAG) else ""
        return f"{registry}hetznercloud/hcloud-csi-driver:{prefix}{self.version}"

    @property
    def secret_name(self) -> str:
        return "hcloud" if self.has(Change.SPLIT_DRIVER) else "hcloud-csi"


_QUAY: Final = "quay.io/k8scsi"
_GCR: Final = "k8s.gcr.io/sig-storage"
_K8S: Final = "registry.k8s.io/sig-storage"

# Oldest first.
RELEASES: Final = (
    Release("1.1.5", 15, _QUAY, "1.1.1", "1.2.1", None, "1.1.0", None),
    Release("1.4.0", None, _QUAY, "2.2.0", "1.6.0", "0.3.0", "1.3.0", "1.1.0"),
    Release("1.5.1", None, _QUAY, "2.2.0", "1.6.0", "0.3.0", "1.3.0", "1.1.0"),
    Release("1.5.3", 19, _QUAY, "2.2.0", "1.6.0", "0.3.0", "1.3.0", "1.1.0"),
    Release("1.6.0", 22, _GCR, "3.2.1", "2.2.2", "1.2.0", "2.2.0", "2.3.0"),
    Release("2.1.0", None, _GCR, "3.2.1", "2.2.2", "1.2.0", "2.2.0", "2.3.0"),
    Release("2.1.1", None, _GCR, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.2.0", 23, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.3.0", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.3.1", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.3.2", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.4.0", 24, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.5.0", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.5.1", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.6.0", 25, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.7.0", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.7.1", 26, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.8.0", None, _K8S, "4.1.0", "3.4.0", "1.7.0", "2.7.0", "2.9.0"),
    Release("2.9.0", 27, _K8S, "4.6.1", "5.0.2", "1.11.2", "2.11.1", "2.13.1"),
    Release("2.10.0", None, _K8S, "4.7.0", "5.1.0", "1.12.0", "2.12.0", "2.14.0"),
    Release("2.10.1", 28, _K8S, "4.7.0", "5.1.0", "1.12.0", "2.12.0", "2.14.0"),
    Release("2.11.0", None, _K8S, "4.7.0", "5.1.0", "1.12.0", "2.12.0", "2.14.0"),
    Release("2.12.0", None, _K8S, "4.8.0", "5.2.0", "1.12.0", "2.13.0", "2.15.0"),
    Release("2.13.0", 29, _K8S, "4.8.1", "5.2.0", "1.13.2", "2.13.0", "2.15.0"),
    Release("2.14.0", None, _K8S, "4.8.1", "5.2.0", "1.13.2", "2.13.0", "2.15.0"),
    Release("2.15.0", None, _K8S, "4.9.0", "5.3.0", "1.13.2", "2.14.0", "2.16.0"),
    Release("2.16.0", None, _K8S, "4.9.0", "5.3.0", "1.13.2", "2.14.0", "2.16.0"),
    Release("2.17.0", 30, _K8S, "4.9.0", "5.3.0", "1.14.0", "2.14.0", "2.16.0"),
    Release("2.18.0", None, _K8S, "4.10.0", "5.3.0", "1.14.0", "2.15.0", "2.17.0"),
    Release("2.18.1", None, _K8S, "4.10.0", "6.0.0", "2.0.0", "2.15.0", "2.17.0"),
    Release("2.18.2", None, _K8S, "4.10.0", "6.1.0", "2.0.0", "2.15.0", "2.17.0"),
    # Hetzner's table has 2.18.1 here, whose role can't read VolumeAttributesClasses.
    Release("2.18.3", 31, _K8S, "4.10.0", "6.1.0", "2.0.0", "2.15.0", "2.17.0"),
    Release("2.19.0", None, _K8S, "4.10.0", "6.1.0", "2.0.0", "2.15.0", "2.17.0"),
    Release("2.19.1", None, _K8S, "4.11.0", "6.1.1", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.20.0", None, _K8S, "4.11.0", "6.1.1", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.20.1", None, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.20.2", 32, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.21.0", None, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.21.1", None, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.21.2", None, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.22.0", None, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
    Release("2.22.1", 36, _K8S, "4.11.0", "6.2.0", "2.1.0", "2.16.0", "2.18.0"),
)
BY_VERSION: Final = {release.version: release for release in RELEASES}

REFUSED: Final = dict.fromkeys(
    ("2.0.0", "2.0.1"), "stamps volumes with a wrong topology that can't be changed afterwards"
)

# The node plugin of 1.x registers by `server.datacenter`, which the API dropped on this day.
DRIVER_1_ENDED: Final = "2026-07-01"
FIRST_WITH_DRIVER_2: Final = KubernetesVersion(1, 23)

OLDEST_KUBERNETES: Final = KubernetesVersion(1, 15)
NEWEST_KUBERNETES: Final = KubernetesVersion(1, max(r.last_minor or 0 for r in RELEASES))


@cache
def release_for(kubernetes: KubernetesVersion) -> Release:
    """The release that a cluster gets; the newest one for a cluster newer than the catalog."""
    for release in RELEASES:
        if release.last_minor and kubernetes <= KubernetesVersion(1, release.last_minor):
            return release
    return RELEASES[-1]


def release_named(version: str) -> Release | None:
    """A 2.x or later release that the catalog lacks is taken to be like the last one before it."""
    if version in BY_VERSION:
        return BY_VERSION[version]
    earlier = [
        release
        for release in RELEASES
        if version_numbers(release.version) < version_numbers(version)
    ]
    if earlier and earlier[-1].has(Change.SPLIT_DRIVER):
        return replace(
            earlier[-1], version=version, last_minor=None, modelled_on=earlier[-1].version
        )
    return None


def first_release_with(change: Change) -> Release:
    """The oldest release in the catalog that has the change."""
    return next(release for release in RELEASES if release.has(change))
