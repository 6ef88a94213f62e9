"""The options of HcloudCsi, and what each needs of the driver's release."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, model_validator

from kubesynth.catalog.hcloud import LOCATIONS, Change
from kubesynth.core.options import Options, any_spelling, rule
from kubesynth.errors import Problem
from kubesynth.hcloud.chart_names import CLASS_NAMES, TOP_NAMES, pointers
from kubesynth.hcloud.class_parameters import (
    FORMAT_OPTIONS,
    FS_TYPE,
    SECRET_NAME,
    SECRET_NAMESPACE,
    label_mistake,
    parameter_problems,
)
from kubesynth.hcloud.pod_options import ControllerOptions, NodeOptions
from kubesynth.hcloud.release_options import ReleaseOptions
from kubesynth.kubernetes.names import (
    NAMESPACE,
    OBJECT_NAME,
    Annotations,
    Labels,
    Namespace,
    ObjectName,
    matching,
)
from kubesynth.kubernetes.patches import Patches

DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def _secret_reference(reference: str) -> str:
    if not re.fullmatch(f"({NAMESPACE}/)?{OBJECT_NAME}", reference):
        # The value stays out of the message: it may be the passphrase itself.
        raise ValueError("is not the name of a Secret; write name or namespace/name, in lower case")
    return reference


class StorageClassOptions(Options):
    """A StorageClass for Hetzner Cloud volumes."""

    foreign_names: ClassVar[Mapping[str, str]] = pointers(CLASS_NAMES)

    name: ObjectName = Field(description="What claims give as `storageClassName`.")
    default: bool = Field(default=False, description="Serve claims that name no class.")
    reclaim_policy: Annotated[Literal["Delete", "Retain"], any_spelling()] = Field(
        default="Delete", description="What happens to a volume when its claim is deleted."
    )
    fs_type: Annotated[Literal["ext3", "ext4", "xfs", "btrfs"], any_spelling()] | None = Field(
        default=None, description="The file system of new volumes. Unset, ext4."
    )
    encryption_secret: Annotated[str, AfterValidator(_secret_reference)] | None = Field(
        default=None,
        description="Encrypt with LUKS, by the key `encryption-passphrase` of this Secret: "
        "`name` in the driver's namespace, or `namespace/name`.",
    )
    volume_binding_mode: Annotated[Literal["WaitForFirstConsumer", "Immediate"], any_spelling()] = (
        Field(
            default="WaitForFirstConsumer",
            description="Create a volume where its first pod is scheduled, or at once.",
        )
    )
    mount_options: list[str] = Field(default=[], description="Options for `mount`.")
    parameters: dict[str, str] = Field(
        default={}, description="Extra parameters, such as `fsFormatOptions` and `labels`."
    )
    annotations: Annotations = Field(default={}, description="Annotations on the class.")

    def all_parameters(self, drivers_namespace: str) -> dict[str, str]:
        namespace, _, secret = (self.encryption_secret or "").rpartition("/")
        own = {
            FS_TYPE: self.fs_type,
            SECRET_NAME: secret,
            SECRET_NAMESPACE: secret and (namespace or drivers_namespace),
        }
        return {key: value for key, value in own.items() if value} | self.parameters

    @rule
    def each_setting_has_one_source(self) -> Iterator[Problem]:
        for key, option in (
            (FS_TYPE, "fs_type"),
            (SECRET_NAME, "encryption_secret"),
            (SECRET_NAMESPACE, "encryption_secret"),
        ):
            if key in self.parameters and getattr(self, option):
                yield Problem(("parameters", key), f"is also set by {option}; remove one of them")
        if DEFAULT_CLASS in self.annotations:
            yield Problem(("annotations", DEFAULT_CLASS), "is set by default; use that option")


def _kubelet_dir(path: str) -> str:
    if not re.fullmatch(r"(/[^/:\x00-\x1f]+)+/?", path) or ".." in path.split("/"):
        raise ValueError(f"{path!r} is not a plain absolute path; write one like /var/lib/kubelet")
    return path.rstrip("/")


def _token_variable(name: str) -> str:
    # A token is 64 letters and digits. One pasted here must not be printed.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or (len(name) >= 32 and "_" not in name):
        raise ValueError(
            "is not a variable's name; give a name such as HCLOUD_TOKEN, never the token itself"
        )
    return name


SecretKey = Annotated[
    str, matching(r"[-.\w]{1,253}", "is not a Secret's key; use letters, digits, '-', '_', '.'")
]
Location = Annotated[
    str, matching(r"[a-z]+\d*", "is not a location; write one such as fsn1, with no data centre")
]
Mirror = Annotated[
    str,
    matching(
        r"[A-Za-z0-9][-A-Za-z0-9.]*(:\d+)?(/[a-z0-9][-a-z0-9._]*)*/?",
        "is not a registry; write host[:port][/path], with no https://",
    ),
]
Interval = Annotated[str, matching(r"(\d+(ms|s|m|h))+", 'is not a duration; write "30s" or "1m"')]
KubeletDir = Annotated[str, AfterValidator(_kubelet_dir)]
TokenVariable = Annotated[str, AfterValidator(_token_variable)]


class HcloudCsiOptions(ReleaseOptions):
    """Hetzner Cloud's CSI driver, in the release that suits the cluster."""

    foreign_names: ClassVar[Mapping[str, str]] = pointers(TOP_NAMES)

    namespace: Namespace = Field(default="kube-system", description="Where the driver runs.")
    create_namespace: bool = Field(
        default=False, description="Create that namespace, and allow privileged pods in it."
    )
    kubelet_dir: KubeletDir = Field(
        default="/var/lib/kubelet",
        description="The kubelet's folder on the nodes. A version such as `v1.34.1+k0s` makes "
        "the default `/var/lib/k0s/kubelet`.",
    )
    secret_name: ObjectName | None = Field(
        default=None,
        description="The Secret with the API token. Unset, `hcloud`, or `hcloud-csi` on 1.x.",
    )
    secret_key: SecretKey = Field(default="token", description="The token's key in that Secret.")
    token_env: TokenVariable | None = Field(
        default=None,
        description="Also write the Secret, to a private file, from this environment variable.",
    )
    use_existing_secret: bool = Field(
        default=False,
        description="With Terraform delivery, refer to the Secret and don't create it.",
    )
    storage_classes: list[StorageClassOptions] = Field(
        default=[StorageClassOptions.model_construct(name="hcloud-volumes", default=True)],
        description="Replaces the one default class, `hcloud-volumes`.",
    )
    default_location: Location | None = Field(
        default=None,
        description="Where the volumes of an `Immediate` class go, such as `fsn1`. Unset, to any "
        "location that has a node.",
    )
    volume_labels: Labels = Field(default={}, description="Hetzner labels on every new volume.")
    robot_topology: bool = Field(
        default=False,
        description="Keep pods with volumes off Robot servers. Volumes made with this on "
        "can't be used once it is off.",
    )
    controller: ControllerOptions = Field(
        default=ControllerOptions.model_construct(), description="The controller's pods."
    )
    node: NodeOptions = Field(
        default=NodeOptions.model_construct(), description="The node plugin's pods."
    )
    image_mirror: Mirror | None = Field(
        default=None, description="Replaces the registry of every image. Their paths stay."
    )
    image_pull_secrets: list[ObjectName] = Field(
        default=[], description="Secrets to pull the images with."
    )
    metrics: bool | None = Field(
        default=None,
        description="Serve Prometheus metrics, behind two Services. Unset, on where the "
        "release has them.",
    )
    service_monitor: bool = Field(
        default=False, description="Add a ServiceMonitor. Needs the Prometheus operator's CRD."
    )
    service_monitor_labels: Labels = Field(
        default={}, description="Labels by which your Prometheus selects it."
    )
    service_monitor_interval: Interval | None = Field(
        default=None, description="How often to scrape. Unset, as Prometheus does."
    )
    patches: Patches = Field(
        default={},
        description="JSON patches for what no option covers, by object, such as "
        "`Deployment/hcloud-csi-controller`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _kubelet_dir_of_k0s(cls, raw: object) -> object:
        """Only the version as it was written names the distribution."""
        if (
            isinstance(raw, dict)
            and "k0s" in f"{raw.get('kubernetes_version')}{raw.get('kube_version')}"
        ):
            return {"kubelet_dir": "/var/lib/k0s/kubelet", **raw}
        return raw

    @property
    def serves_metrics(self) -> bool:
        return self.release.has(Change.METRICS) if self.metrics is None else self.metrics

    @property
    def token_secret(self) -> str:
        return self.secret_name or self.release.secret_name

    @rule
    def token_has_one_source(self) -> Iterator[Problem]:
        if self.token_env and self.deliver == "terraform":
            yield Problem(
                ("token_env",),
                'would write the token into the stack, as deliver is "terraform"; remove it, '
                "and set TF_VAR_hcloud_token when you apply",
            )
        elif self.token_env and self.use_existing_secret:
            yield Problem(
                ("token_env",), "writes the Secret, but use_existing_secret is on; remove one"
            )

    @rule
    def namespace_is_ours_to_create(self) -> Iterator[Problem]:
        if self.create_namespace and self.namespace in ("kube-system", "default"):
            yield Problem(
                ("create_namespace",),
                f"{self.namespace} is in every cluster; remove this, or set another namespace",
            )

    @rule
    def storage_classes_are_distinct(self) -> Iterator[Problem]:
        for index, item in enumerate(self.storage_classes):
            earlier = self.storage_classes[:index]
            if any(other.name == item.name for other in earlier):
                yield Problem(
                    ("storage_classes", index, "name"), f"{item.name!r} is used twice; rename one"
                )
            if item.default and (first := next((o for o in earlier if o.default), None)):
                yield Problem(
                    ("storage_classes", index, "default"),
                    f"{item.name!r} and {first.name!r} can't both be the default; turn one off",
                )

    @rule
    def service_monitor_has_metrics(self) -> Iterator[Problem]:
        if self.service_monitor and self.metrics is False:
            yield Problem(("service_monitor",), "has nothing to scrape; turn metrics on")
        for name in ("service_monitor_labels", "service_monitor_interval"):
            if getattr(self, name) and not self.service_monitor:
                yield Problem((name,), "has no effect; remove it, or turn service_monitor on")

    @rule
    def release_has_driver_options(self) -> Iterator[Problem]:
        for name, change in (
            ("default_location", Change.DEFAULT_LOCATION),
            ("volume_labels", Change.VOLUME_LABELS),
            ("robot_topology", Change.ROBOT_TOPOLOGY),
            ("metrics", Change.METRICS),
            ("service_monitor", Change.METRICS),
        ):
            if value := getattr(self, name):
                yield from self._require(change, (name,), repr(value))
        if self.metrics is False and self.release.has(Change.METRICS):
            yield from self._require(Change.METRICS_SWITCH, ("metrics",), "turning metrics off")

    @rule
    def release_has_replicas(self) -> Iterator[Problem]:
        if self.controller.replicas > 1:
            what = f"running {self.controller.replicas} replicas"
            yield from self._require(Change.SPLIT_DRIVER, ("controller", "replicas"), what)

    @rule
    def hetzner_takes_the_defaults(self) -> Iterator[Problem]:
        if self.default_location not in (None, *LOCATIONS):
            message = f"kubesynth knows only {', '.join(LOCATIONS)}; check its spelling"
            yield Problem(("default_location",), message, warning=True)
        for key, value in self.volume_labels.items():
            if mistake := label_mistake(key, value, self.release):
                yield Problem(("volume_labels", key), mistake)

    @rule
    def storage_classes_provision(self) -> Iterator[Problem]:
        roles = [patch for name, patch in self.patches.items() if "Role/" in name]
        may_read = not self.release.has(Change.NO_SECRET_ACCESS) or "'secrets'" in str(roles)
        for index, item in enumerate(self.storage_classes):
            found = parameter_problems(item.all_parameters(self.namespace), self.release, may_read)
            yield from (p.under("storage_classes", index, "parameters") for p in found)

    @rule
    def release_has_storage_class_options(self) -> Iterator[Problem]:
        for index, item in enumerate(self.storage_classes):
            extra = item.parameters
            for option, change, what, used in (
                ("encryption_secret", Change.ENCRYPTION, "encryption", item.encryption_secret),
                ("parameters", Change.ENCRYPTION, "encryption", SECRET_NAME in extra),
                ("fs_type", Change.BTRFS, "btrfs", item.fs_type == "btrfs"),
                ("parameters", Change.BTRFS, "btrfs", extra.get(FS_TYPE) == "btrfs"),
                ("parameters", Change.VOLUME_LABELS, "labels", "labels" in map(str.lower, extra)),
                ("parameters", Change.FORMAT_OPTIONS, FORMAT_OPTIONS, FORMAT_OPTIONS in extra),
            ):
                if used:
                    yield from self._require(change, ("storage_classes", index, option), what)
