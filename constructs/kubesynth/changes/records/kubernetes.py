"""Kubernetes objects and the values of charts and addons: their loss, and what is harmless."""

import re
from typing import Any

from kubesynth.addons.spec import Danger
from kubesynth.aws.nodes.options import EKS_GROUP_LABEL, GROUP_LABEL
from kubesynth.catalog.karpenter import POOL_LABEL
from kubesynth.changes.harmless import (
    Check,
    Quiet,
    always,
    becomes,
    compatible_version,
    first_of,
    gains,
    gains_only,
    is_new,
    matches,
    more_exceptions,
    never,
    plain_tags,
    rises,
    same_image,
    same_items,
    stays_set,
    when,
    within,
)
from kubesynth.changes.records.wait_for import (
    is_as_we_write_it,
    is_wait_for_policy,
    waits_in_the_same_image,
)
from kubesynth.changes.trees import at, canonical, entries, listed
from kubesynth.core.quantities import amount_of
from kubesynth.core.trees import descend, leaves

HOLDS_DATA = Danger("That loses all that it holds", "Undo the change.", error=True)
# What it costs to delete a Kubernetes object, by its kind.
KINDS = {
    **dict.fromkeys(
        ("CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"),
        HOLDS_DATA,
    ),
    "StorageClass": Danger(
        "Existing volumes stay, but they can't grow, and a new claim of this class stays pending",
        "Check that no claim or StatefulSet names it.",
    ),
}
_CUSTOM_RESOURCE = Danger(
    "Its controller may delete what it stands for, such as a database or a snapshot",
    "Check that it holds no data that you still need.",
    error=True,
)
_PLAIN_GROUP = re.compile(
    r"([^./]+/)?v\w+|(?!snapshot\.)[\w.]+\.k8s\.io/.*|([\w.]+\.)?(kyverno|cert-manager)\.io/.*"
)
_MONITORS = ("PodMonitor", "PrometheusRule", "ServiceMonitor")
# A new object of such a kind leaves the others alone, unless it has one of the settings below.
_STANDING_ALONE = re.compile(
    r"(?i)(Cluster)?(Role(Binding)?|Issuer)|Certificate|ConfigMap|(Cron)?Job|Deployment|Namespace"
    r"|CustomResourceDefinition|(Daemon|Replica|Stateful)Set|HorizontalPodAutoscaler|Pod|Secret"
    r"|PersistentVolumeClaim|(Ingress|Priority|Runtime|Storage)Class|Service(Account)?"
    r"|PodMonitor|PrometheusRule|ServiceMonitor"
)
_REACHING_OUT = re.compile(
    r'(?i)"(privileged|host_?(network|pid|ipc)|global_?default)": true|"(host_?path|external_?ips)"'
    r'|"type": "(LoadBalancer|NodePort|kubernetes.io/service-account-token)"|aggregate-to-'
    r'|"(resources|verbs)": \[[^]]*"(\*|secrets|bind|escalate|impersonate|pods/exec)"'
    r"|ingressclass.kubernetes.io/is-default-class"
)
# Controllers name their labels and annotations after their project's domain.
_ACTING = re.compile(r"(\.(aws|cloud|dev|io|sh)|(amazonaws|google|hashicorp)\.com)/")
_ONLY_DESCRIBING = re.compile(
    r"((app|storageclass)\.kubernetes|policies\.kyverno|prometheus)\.io/|kubernetes\.io/description"
)
_SELECTING = (
    "app",
    "k8s-app",
    *(f"app.kubernetes.io/{n}" for n in ("name", "instance", "component")),
)
_OF_HCLOUD = re.compile(
    r"((Cluster)?Role(Binding)?|(Daemon|Stateful)Set|Deployment|PodDisruptionBudget|Service\w*)"
    r" hcloud-csi(-controller|-node)?(-metrics)?|CSIDriver csi\.hetzner\.cloud"
)
_PLAIN_MOUNTS = ["discard", "noatime", "nodev", "nodiratime", "nosuid"]


def loss_of_object(manifest: Any) -> Danger | None:
    kind, version = str(at(manifest, "kind")), str(at(manifest, "apiVersion") or "v1")
    is_plain = _PLAIN_GROUP.fullmatch(version) or kind in _MONITORS
    return KINDS.get(kind) or (None if is_plain else _CUSTOM_RESOURCE)


def is_hcloud_driver(manifest: Any) -> bool:
    return bool(_OF_HCLOUD.fullmatch(f"{at(manifest, 'kind')} {at(manifest, 'metadata.name')}"))


def object_stands_alone(manifest: Any, written: Any) -> bool:
    """`kubectl apply` overwrites an object of the same name, and kube-system has many."""
    kind = str(at(manifest, "kind"))
    is_in_system = "kube-system" in (
        at(manifest, f"metadata.{key}") for key in ("name", "namespace")
    )
    if is_in_system and kind not in ("Secret", *_MONITORS):
        return False
    return bool(_STANDING_ALONE.fullmatch(kind)) and not _REACHING_OUT.search(canonical(written))


def _enough(least: str, most: str = "1Ei") -> Check:
    """A limit in that range, and at least half of what it was."""

    def check(old: Any, new: Any) -> bool:
        before, after = amount_of(old), amount_of(new)
        return within(least, most)(old, new) and not (before and after and 2 * after < before)

    return check


def _demands(value: Any) -> list[tuple[str, Any, list[Any]]]:
    """The key, operator and values of each label that a selector, affinity or spread names."""
    return [(key, "In", [v]) for key, v in entries(value) if isinstance(v, str) and v != "null"] + [
        (
            str(item.get("key") or item["topologyKey"]),
            item.get("operator"),
            listed(item.get("values")),
        )
        for _, item in descend(value)
        if isinstance(item, dict) and (item.get("key") or item.get("topologyKey"))
    ]


def to_our_nodes(groups: list[Any]) -> Check:
    """Synth has checked that a pod which `placement` sends to a group or a pool fits there."""

    def is_met(key: str, operator: Any, values: list[Any]) -> bool:
        if key in (GROUP_LABEL, EKS_GROUP_LABEL):
            return operator == "In" and (not groups or gains(values, groups))
        return key == POOL_LABEL and operator != "NotIn"

    return lambda old, new: all(is_met(*demand) for demand in _demands(new))


def _to_usual_nodes(old: Any, new: Any) -> bool:
    """Nothing tells whether any node has a label of the user's own, or a given name."""
    return all(
        re.search(r"(kubernetes\.io|hetzner\.cloud)/", key)
        and not (key.endswith(("/os", "/hostname")) and values not in ([], ["linux"]))
        for key, _, values in (found for found in _demands(new) if found not in _demands(old))
    )


def _spreads_as_usual(old: Any, new: Any) -> bool:
    strict = [item for item in listed(new) if at(item, "whenUnsatisfiable") != "ScheduleAnyway"]
    added = {at(item, "topologyKey") for item in strict if item not in listed(old)}
    return added <= {"kubernetes.io/hostname", "topology.kubernetes.io/zone"}


def _changed_keys(old: Any, new: Any) -> list[str]:
    before, after = dict(entries(old)), dict(entries(new))
    return [key for key in before | after if before.get(key) != after.get(key)]


def describes(old: Any, new: Any) -> bool:
    """Annotations and labels, but for those by which a controller grants or selects."""
    changed = _changed_keys(old, new)
    return not any(_ACTING.search(key) and not _ONLY_DESCRIBING.match(key) for key in changed)


def _describes_pods(old: Any, new: Any) -> bool:
    return describes(old, new) and not set(_changed_keys(old, new)).intersection(_SELECTING)


def plain_mount_options(old: Any, new: Any) -> bool:
    kept, offered = [*listed(new), *_PLAIN_MOUNTS], [*listed(old), *_PLAIN_MOUNTS, "tls"]
    return gains(old, kept) and gains(new, offered)


def on_any_cloud_server(old: Any, new: Any) -> bool:
    """Hetzner's volumes can be nowhere else, so a class that says so loses no node."""
    return all(text in ("instance.hetzner.cloud/provided-by", "cloud") for _, text in leaves(new))


def _same_but_for_elections(old: Any, new: Any) -> bool:
    """A second replica brings the flags of a leader election."""
    before, after = ([a for a in listed(s) if "leader-election" not in str(a)] for s in (old, new))
    return before == after


def _is_in_a_folder_for_secrets(mount: Any) -> bool:
    """Anywhere else, a mount may hide the image's own files."""
    path = str(at(mount, "mountPath"))
    return bool(re.fullmatch(r"(/etc|/opt|/var)?/secret[\w-]*(/[\w-][\w.-]*)*/?", path))


_SOME_REPLICAS = within(1, 50)
_SIZES: Quiet = {
    "*resources.limits.memory": _enough("128Mi"),
    "*resources.limits.cpu": _enough("50m"),
    "*resources.requests.memory": within(0, "4Gi"),
    "*resources.requests.cpu": within(0, 2),
    "*resources.*.ephemeral-storage": rises,
    "*imagePullPolicy": becomes("Always", "IfNotPresent", None),
}
# The starts of the variables that steer the shell and the tools of a deployment.
_STEERING = (
    *("ANSIBLE_", "ARM_", "AWS_", "AZURE_", "BASH", "CLOUDSDK_", "DOCKER_", "ENV0_", "GIT_"),
    *("GOOGLE_", "HELM_", "HOME", "KUBE", "LD_", "NODE_", "PULUMI_", "PYTHON", "SHELL", "SSL_"),
    *("TERRAGRUNT_", "TF_", "TG_", "TMP", "TOFU_", "VAULT_"),
)
_VARIABLES: Quiet = {
    "*no_proxy *noProxy": more_exceptions,
    "*EnvVars.TF_LOG*": always,
    "*.http_proxy *.https_proxy *.all_proxy *EnvVars.*PATH": never,
    " ".join(f"*EnvVars.{start}*" for start in _STEERING): never,
}
# The names that nearly every chart and addon takes from `helm create`.
ANY_VALUES: Quiet = {
    **_VARIABLES,
    **_SIZES,
    "*resources.limits.memory": lambda old, new: new is None or rises(old, new),
    "*podAnnotations *AdditionalAnnotations": describes,
    "*podLabels *AdditionalLabels": _describes_pods,
    "*logLevel *log_level": matches(r"(?i)\d|10|trace|debug|info|warn(ing)?|error|fatal"),
    "*replicaCount *replicas": lambda old, new: rises(old or 2, new) and _SOME_REPLICAS(old, new),
}
# Those of a chart that kubesynth installs, or of an addon that it knows.
KNOWN_VALUES: Quiet = {
    "*.SSL_CERT_DIR *.EGRESS_REVISION env.ANNOTATE_POD_IP": always,
    **_VARIABLES,
    "*AdditionalEnvVars.*": stays_set,
    "*replicaCount *replicas": _SOME_REPLICAS,
    "*resources.limits.memory": _SIZES["*resources.limits.memory"],
    "*topologySpreadConstraints": _spreads_as_usual,
    "*Tags *.tags": lambda old, new: not isinstance(new, list) and plain_tags(old, new),
    "image.tag": compatible_version,
    "env.WARM_*_TARGET": within(1, 20),
    # The agent's, for each deployment.
    "limits.memory": _enough("1Gi", "64Gi"),
    "limits.cpu": _enough("250m", "16"),
    "requests.memory": within(0, "16Gi"),
    "requests.cpu": within(0, 8),
    "deploymentPodWarmPoolSize": within(0, 10),
    "customSecrets.*": gains,
    "customSecretMounts": gains_only(_is_in_a_folder_for_secrets),
    # The autoscaler's.
    "extraArgs.expander": matches(r"((least-(nodes|waste)|most-pods|priority|random),?)+"),
    "extraArgs.scan-interval": matches(r"[1-9]\d?s|1m"),
    # Karpenter's limit for a whole pool, which must leave room for a node.
    "nodePool.spec.limits.cpu": lambda old, new: rises(old, new) or within(8)(old, new),
    "nodeClass.spec.subnetSelectorTerms": same_items,
}

_POD = "spec.template.spec"
_OF_A_CONTAINER = f"{_POD}.*containers.*"
_ANY_OBJECT: Quiet = {
    "metadata.labels metadata.annotations spec.template.metadata.annotations": describes,
    "spec.template.metadata.labels": lambda old, new: gains(old, new) and describes(old, new),
    **_VARIABLES,
    **_SIZES,
    f"{_OF_A_CONTAINER}.env.LOG_LEVEL": always,
    # Every cluster has these two. No pod is admitted with a class that doesn't exist.
    f"{_POD}.priorityClassName": matches("system-(cluster|node)-critical"),
    f"{_POD}.imagePullSecrets": gains,
}
_BINDING: Quiet = {"subjects": same_items}
_OBJECTS: dict[str, Quiet] = {
    "ClusterRoleBinding": _BINDING,
    "DaemonSet": {f"{_POD}.tolerations": gains},
    "Deployment": {
        "spec.replicas": _SOME_REPLICAS,
        f"{_POD}.nodeSelector {_POD}.affinity.nodeAffinity.required*": _to_usual_nodes,
        f"{_POD}.affinity.podAntiAffinity": always,
        f"{_POD}.topologySpreadConstraints": _spreads_as_usual,
        f"{_POD}.affinity.*.preferred* {_POD}.tolerations": always,
        "spec.strategy.rollingUpdate": lambda old, new: not new or any(v for _, v in entries(new)),
    },
    "HorizontalPodAutoscaler": {"spec.maxReplicas": rises, "spec.minReplicas": _SOME_REPLICAS},
    "PersistentVolumeClaim": {"spec.resources.requests.storage": rises},
    "RoleBinding": _BINDING,
    "Secret": {"data.* stringData.*": is_new},
    "ServiceMonitor": {"spec.endpoints.interval": always},
    "StatefulSet": {"spec.replicas": rises},
    "StorageClass": {
        "mountOptions": plain_mount_options,
        "allowedTopologies": on_any_cloud_server,
        "allowVolumeExpansion": becomes(True),
    },
}
# What the options of Hetzner's driver write. Its rules judge the token, the nodes and the topology.
_HCLOUD: Quiet = {
    " ".join(
        f"{_OF_A_CONTAINER}.env.{name}"
        for name in (
            *("ENABLE_METRICS", "ENABLE_PROVIDED_BY_TOPOLOGY", "HCLOUD_DEBUG", "HCLOUD_TOKEN"),
            *("HCLOUD_VOLUME_DEFAULT_LOCATION", "HCLOUD_VOLUME_EXTRA_LABELS", "METRICS_ENDPOINT"),
        )
    ): always,
    f"{_OF_A_CONTAINER}.ports.metrics {_POD}.hostNetwork": always,
    f"{_POD}.dnsPolicy": becomes("ClusterFirst", "ClusterFirstWithHostNet", None),
    "spec.template.metadata.labels": _describes_pods,
    f"{_OF_A_CONTAINER}.args": _same_but_for_elections,
}


def quiet_fields(old: Any, new: Any) -> Quiet:
    """Of two versions of an object."""
    if is_wait_for_policy(new):
        is_ours = is_as_we_write_it(new) and waits_in_the_same_image(old, new)
        return {"metadata.labels": describes, "apiVersion metadata.annotations spec": when(is_ours)}
    own = dict(_HCLOUD) if is_hcloud_driver(new) else {}
    if at(new, "metadata.name") == "hcloud-csi-node":
        own[f"{_POD}.affinity.nodeAffinity {_POD}.nodeSelector"] = always
    if at(old, "spec.selector") != at(new, "spec.selector"):  # That has its error.
        own["spec.template.metadata.labels"] = always
    # A mirror takes all of the driver's images, and a hand edit only one.
    is_mirrored = is_hcloud_driver(new) and _registries(old).isdisjoint(_registries(new))
    own[f"{_OF_A_CONTAINER}.image"] = lambda was, image: (
        same_image(was, image) and bool(is_mirrored or _registry(was) == _registry(image))
    )
    group = re.escape(str(at(old, "apiVersion")).rpartition("/")[0])
    own["apiVersion"] = matches(rf"{group}/v\d")
    return first_of(own, _OBJECTS.get(str(at(new, "kind")), {}), _ANY_OBJECT)


def _registries(manifest: Any) -> set[str]:
    return {_registry(at(item, "image")) for item in listed(at(manifest, f"{_POD}.containers"))}


def _registry(image: Any) -> str:
    return str(image).rpartition("/")[0]
