"""Inputs and shortcuts that the Hetzner CSI tests share."""

from kubesynth import HcloudCsi, Project
from kubesynth.catalog.hcloud import release_for
from kubesynth.core.versions import KubernetesVersion
from tests.support import manifests

TOKEN = "0123456789abcdef" * 4
MINORS = [f"1.{minor}" for minor in range(15, 37)]

EVERY_OPTION = {
    "namespace": "storage",
    "create_namespace": True,
    "kubelet_dir": "/var/lib/k0s/kubelet",
    "secret_name": "hetzner",
    "secret_key": "api-token",
    "storage_classes": [
        {"name": "plain", "default": True},
        {
            "name": "vault.eu",
            "reclaim_policy": "Retain",
            "fs_type": "xfs",
            "encryption_secret": "luks",
            "volume_binding_mode": "Immediate",
            "mount_options": ["noatime"],
            "parameters": {"fsFormatOptions": "-L ${pvc.name}", "labels": "tier=gold"},
            "annotations": {"example.com/note": "%{ if x }"},
        },
    ],
    "default_location": "fsn1",
    "volume_labels": {"team": "data", "cluster": "edge"},
    "robot_topology": True,
    "controller": {
        "replicas": 2,
        "resources": {"requests": {"cpu": 0.5}, "limits": {"cpu": 1, "memory": "1024Mi"}},
        "sidecar_resources": {"requests": {"cpu": "10m"}},
        "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
        "node_selector": {"kubernetes.io/os": "linux"},
        "priority_class": "system-cluster-critical",
        "env": {"LOG_LEVEL": "debug", "NO_PROXY": "", "NOTE": 'C:\\temp "${x}" $${y}\n0o755'},
        "labels": {"team": "data"},
        "annotations": {"example.com/note": "yes"},
    },
    "node": {
        "host_network": True,
        "priority_class": "system-node-critical",
        "resources": {"limits": {"memory": "128Mi"}},
        "env": {"LOG_LEVEL": "warn"},
        "affinity": {
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [
                        {"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]}
                        for pool in ("a", "b")
                    ]
                }
            }
        },
    },
    "image_mirror": "mirror.example.com:5000/cache",
    "image_pull_secrets": ["mirror"],
    "service_monitor": True,
    "service_monitor_labels": {"release": "prometheus"},
    "service_monitor_interval": "30s",
}


def for_version(kubernetes_version):
    """The options for a cluster's own driver. One of 1.x must be named."""
    release = release_for(KubernetesVersion.parse(kubernetes_version))
    named = {"driver_version": release.version} if release.version.startswith("1.") else {}
    return {"kubernetes_version": kubernetes_version, **named}


def csi_project(kubernetes_version="1.35", **options):
    project = Project()
    if kubernetes_version in MINORS:
        options = for_version(kubernetes_version) | options
        del options["kubernetes_version"]
    HcloudCsi(
        project.cluster("edge"), "hcloud-csi", kubernetes_version=kubernetes_version, **options
    )
    return project


def csi_objects(kubernetes_version="1.35", **options):
    return manifests(csi_project(kubernetes_version, **options), "edge", "hcloud-csi")


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def controller_pod(objects):
    (workload,) = of_kind(objects, "Deployment", "StatefulSet")
    return workload["spec"]["template"]["spec"]


def node_pod(objects):
    (workload,) = of_kind(objects, "DaemonSet")
    return workload["spec"]["template"]["spec"]


def container(pod, name="hcloud-csi-driver"):
    (found,) = (item for item in pod["containers"] if item["name"] == name)
    return found


def variables(pod):
    return {
        item["name"]: item.get("value", item.get("valueFrom")) for item in container(pod)["env"]
    }
