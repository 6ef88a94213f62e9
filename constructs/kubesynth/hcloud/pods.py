"""What the controller's pods and the node plugin's have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kubesynth.catalog.hcloud import Change
from kubesynth.core.options import Options
from kubesynth.core.versions import KubernetesVersion
from kubesynth.hcloud.chart_names import DRIVER_CONTAINER
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.hcloud.pod_options import PodOptions
from kubesynth.kubernetes.manifest import Manifest
from kubesynth.kubernetes.pod_options import EnvSource

Role = Literal["controller", "node"]

METRICS_PORT = 9189
PROVIDED_BY = "instance.hetzner.cloud/provided-by"
NODE_NAME = {
    "name": "KUBE_NODE_NAME",
    "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}},
}
_HEALTH_PORT = 9808


def present(**fields: object) -> Manifest:
    """The fields that are set and not empty."""
    return {key: value for key, value in fields.items() if value}


def as_written(options: Options | None) -> Manifest:
    return options.model_dump(exclude_unset=True, exclude_none=True) if options else {}


def selector(role: Role) -> dict[str, str]:
    """The same in every release. A workload's selector can't be changed."""
    return {"app": "hcloud-csi-controller" if role == "controller" else "hcloud-csi"}


def standard_labels(options: HcloudCsiOptions, role: Role) -> dict[str, str]:
    if not options.release.has(Change.HELM_CHART):
        return {}
    return {
        "app.kubernetes.io/name": "hcloud-csi",
        "app.kubernetes.io/instance": "hcloud-csi",
        "app.kubernetes.io/component": role,
    }


def account_name(options: HcloudCsiOptions) -> str:
    return "hcloud-csi-controller" if options.release.has(Change.SPLIT_DRIVER) else "hcloud-csi"


def metrics_port(options: HcloudCsiOptions, **fields: object) -> Manifest:
    # On older clusters, server-side apply refuses a port that leaves its protocol to the default.
    protocol = options.kubernetes < KubernetesVersion(1, 22) and "TCP"
    return present(name="metrics", **fields, protocol=protocol)


@dataclass(frozen=True)
class Pod:
    """Builds the containers of one role, which all talk over one socket."""

    options: HcloudCsiOptions
    role: Role
    socket_volume: str
    old_socket_dir: str

    @property
    def settings(self) -> PodOptions:
        return self.options.controller if self.role == "controller" else self.options.node

    @property
    def socket_mount(self) -> Manifest:
        folder = "/run/csi" if self._has(Change.DEFAULT_SOCKET) else self.old_socket_dir
        return {"name": self.socket_volume, "mountPath": folder}

    @property
    def socket_file(self) -> str:
        return "socket" if self._has(Change.DEFAULT_SOCKET) else "csi.sock"

    @property
    def socket(self) -> str:
        return f"{self.socket_mount['mountPath'].rstrip('/')}/{self.socket_file}"

    @property
    def socket_args(self) -> list[str]:
        return [] if self._has(Change.DEFAULT_SOCKET) else [f"--csi-address={self.socket}"]

    @property
    def log_args(self) -> list[str]:
        return [] if self._has(Change.DEFAULT_SOCKET) else ["--v=5"]

    @property
    def token(self) -> Manifest:
        reference = {"name": self.options.token_secret, "key": self.options.secret_key}
        return {"name": "HCLOUD_TOKEN", "valueFrom": {"secretKeyRef": reference}}

    def sidecar(self, name: str, version: str, image: str = "", **fields: object) -> Manifest:
        return {
            "name": name,
            **self._image(f"{self.options.release.sidecar_registry}/{image or name}:v{version}"),
            **present(**{"volumeMounts": [self.socket_mount], **fields}),
            **present(resources=as_written(self.settings.sidecar_resources)),
        }

    def with_liveness_probe(self, sidecars: list[Manifest], driver: Manifest) -> list[Manifest]:
        """All containers in the release's order, which decides whose log kubectl shows."""
        version = self.options.release.liveness_probe
        if version is None:
            return [*sidecars, driver]
        probe = self.sidecar(
            "liveness-probe",
            version,
            "livenessprobe",
            imagePullPolicy=self._pull_policy,
            args=self.socket_args,
        )
        if self.role == "controller" and self._has(Change.DRIVER_FIRST):
            return [driver, *sidecars, probe]
        if self._has(Change.HELM_CHART):
            return [*sidecars, probe, driver]
        return [*sidecars, driver, probe]

    def driver(self, env: list[Manifest], **fields: object) -> Manifest:
        return {
            "name": DRIVER_CONTAINER,
            **self._image(self.options.driver_image),
            "imagePullPolicy": self._pull_policy,
            **self._start(),
            "env": self._environment(env),
            **self._ports_and_probe(),
            **present(**fields, resources=as_written(self.settings.resources)),
        }

    def template(self, **spec: object) -> Manifest:
        settings = self.settings
        labels = {**selector(self.role), **standard_labels(self.options, self.role)}
        return {
            "metadata": present(labels=labels | settings.labels, annotations=settings.annotations),
            "spec": present(
                priorityClassName=settings.priority_class,
                nodeSelector=settings.node_selector,
                imagePullSecrets=[{"name": name} for name in self.options.image_pull_secrets],
                securityContext=self._has(Change.HELM_CHART) and {"fsGroup": 1001},
                **spec,
            ),
        }

    def _has(self, change: Change) -> bool:
        return self.options.release.has(change)

    @property
    def _pull_policy(self) -> str:
        return "IfNotPresent" if self._has(Change.HELM_CHART) else "Always"

    def _image(self, image: str) -> Manifest:
        if mirror := self.options.image_mirror:
            host, _, path = image.partition("/")
            image = f"{mirror.rstrip('/')}/{path if '.' in host else image}"
        policy = self._has(Change.HELM_CHART) and self._pull_policy
        return present(image=image, imagePullPolicy=policy)

    def _start(self) -> Manifest:
        if self._has(Change.SINGLE_BINARY):
            return {"args": [f"-{self.role}"]}
        if self._has(Change.SPLIT_DRIVER):
            return {"command": [f"/bin/hcloud-csi-driver-{self.role}"]}
        return {}

    def _environment(self, of_role: list[Manifest]) -> list[Manifest]:
        metrics = self.options.serves_metrics
        shared = present(
            CSI_ENDPOINT=f"unix://{self.socket}",
            METRICS_ENDPOINT=metrics and f"0.0.0.0:{METRICS_PORT}",
            ENABLE_METRICS=self._has(Change.METRICS_SWITCH) and str(metrics).lower(),
            ENABLE_PROVIDED_BY_TOPOLOGY=self.options.robot_topology and "true",
        )
        return [*variables(shared), *of_role, *variables(self.settings.env)]

    def _ports_and_probe(self) -> Manifest:
        if self.options.release.liveness_probe is None:
            return {}
        metrics = metrics_port(self.options, containerPort=METRICS_PORT)
        health = {"name": "healthz", "containerPort": _HEALTH_PORT, "protocol": "TCP"}
        # Before 1.6 the controller keeps Kubernetes' default threshold.
        patient = self.role == "node" or self._has(Change.DEFAULT_SOCKET)
        return {
            "ports": [metrics, health] if self.options.serves_metrics else [health],
            "livenessProbe": present(
                httpGet={"path": "/healthz", "port": "healthz"},
                initialDelaySeconds=10,
                periodSeconds=2,
                timeoutSeconds=3,
                failureThreshold=patient and 5,
                successThreshold=self._has(Change.HELM_CHART) and 1,
            ),
        }


def variables(values: Mapping[str, str | EnvSource]) -> list[Manifest]:
    return [
        {"name": name, **({"value": value} if isinstance(value, str) else as_written(value))}
        for name, value in values.items()
    ]
