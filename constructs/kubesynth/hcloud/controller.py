"""The controller, which creates, attaches and resizes volumes through Hetzner's API."""

from kubesynth.catalog.hcloud import DRIVER_NAME, Change
from kubesynth.core.versions import KubernetesVersion
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.hcloud.pods import (
    NODE_NAME,
    PROVIDED_BY,
    Pod,
    account_name,
    as_written,
    present,
    selector,
    standard_labels,
    variables,
)
from kubesynth.kubernetes.manifest import Manifest

_NAME = "hcloud-csi-controller"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_PRIVILEGED = {
    "privileged": True,
    "capabilities": {"add": ["SYS_ADMIN"]},
    "allowPrivilegeEscalation": True,
}


def controller(options: HcloudCsiOptions) -> Manifest:
    has = options.release.has
    pod = Pod(options, "controller", "socket-dir", "/var/lib/csi/sockets/pluginproxy/")
    security = None if has(Change.SPLIT_DRIVER) else _PRIVILEGED
    labels = standard_labels(options, "controller")
    template = pod.template(
        serviceAccountName=account_name(options),
        affinity=_affinity(options),
        tolerations=[as_written(toleration) for toleration in options.controller.tolerations],
        topologySpreadConstraints=[
            {"labelSelector": {"matchLabels": selector("controller")}}
            | constraint.model_dump(exclude_none=True)
            for constraint in options.controller.topology_spread_constraints
        ],
        containers=pod.with_liveness_probe(_sidecars(pod, security), _driver(pod, security)),
        volumes=[{"name": pod.socket_volume, "emptyDir": {}}],
    )
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment" if has(Change.SPLIT_DRIVER) else "StatefulSet",
        "metadata": present(
            name=_NAME,
            namespace=options.namespace,
            labels=labels and selector("controller") | labels,
        ),
        "spec": present(
            replicas=options.controller.replicas,
            serviceName=not has(Change.SPLIT_DRIVER) and _NAME,
            strategy=has(Change.HELM_CHART) and {"type": "RollingUpdate"},
            selector={"matchLabels": selector("controller")},
            template=template,
        ),
    }


def disruption_budget(options: HcloudCsiOptions) -> Manifest:
    stable = options.kubernetes >= KubernetesVersion(1, 21)
    return {
        "apiVersion": "policy/v1" if stable else "policy/v1beta1",
        "kind": "PodDisruptionBudget",
        "metadata": present(
            name=_NAME, namespace=options.namespace, labels=standard_labels(options, "controller")
        ),
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": selector("controller")}},
    }


def _driver(pod: Pod, security: Manifest | None) -> Manifest:
    labels = sorted(pod.options.volume_labels.items())
    volume_defaults = present(
        HCLOUD_VOLUME_DEFAULT_LOCATION=pod.options.default_location,
        HCLOUD_VOLUME_EXTRA_LABELS=",".join(f"{key}={value}" for key, value in labels),
    )
    return pod.driver(
        [NODE_NAME, pod.token, *variables(volume_defaults)],
        volumeMounts=[pod.socket_mount],
        securityContext=security,
    )


def _sidecars(pod: Pod, security: Manifest | None) -> list[Manifest]:
    options, release = pod.options, pod.options.release
    has = release.has
    gated = has(Change.RESIZER_GATE_ADDED) and not has(Change.RESIZER_GATE_REMOVED)
    attacher = [*pod.socket_args, has(Change.ATTACHER_FS_TYPE) and "--default-fstype=ext4"]
    resizer = [*pod.socket_args, gated and "--feature-gates=RecoverVolumeExpansionFailure=false"]
    provisioner = [
        not has(Change.DEFAULT_SOCKET) and f"--provisioner={DRIVER_NAME}",
        *pod.socket_args,
        "--feature-gates=Topology=true",
        has(Change.DEFAULT_SOCKET) and "--default-fstype=ext4",
        has(Change.CREATE_METADATA) and "--extra-create-metadata",
        # Without it, a class's allowedTopologies hide the location of the pod's node.
        (has(Change.STRICT_TOPOLOGY) or options.robot_topology) and "--strict-topology",
    ]
    shared = pod.log_args
    if options.controller.replicas > 1:
        shared += ["--leader-election", f"--leader-election-namespace={options.namespace}"]
    return [
        pod.sidecar(name, version, args=[*filter(None, args), *shared], securityContext=security)
        for name, version, args in (
            ("csi-attacher", release.attacher, attacher),
            ("csi-resizer", release.resizer, resizer),
            ("csi-provisioner", release.provisioner, provisioner),
        )
        if version
    ]


def _affinity(options: HcloudCsiOptions) -> Manifest:
    affinity: Manifest = {}
    if options.release.has(Change.PREFERS_CLOUD):
        cloud = {"matchExpressions": [{"key": PROVIDED_BY, "operator": "In", "values": ["cloud"]}]}
        affinity["nodeAffinity"] = {_PREFERRED: [{"weight": 1, "preference": cloud}]}
    if options.controller.replicas > 1:
        same_node = {
            "labelSelector": {"matchLabels": selector("controller")},
            "topologyKey": "kubernetes.io/hostname",
        }
        affinity["podAntiAffinity"] = {_PREFERRED: [{"weight": 100, "podAffinityTerm": same_node}]}
    return present(**affinity | as_written(options.controller.affinity))
