"""The settings of the CSI driver's pods."""

from tests.support.option_walk import NOT_JUDGED, QUIET, Walk

LEFT = "warning left-in-cluster"
FEWER_NODES = "warning csi-fewer-nodes"
AFFINITY = "controller.affinity"
REQUIRED = "nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
ZONE = "topology.kubernetes.io/zone"
IN_ZONE = [{"key": ZONE, "operator": "In", "values": ["a"]}]
NAMED = [{"key": "metadata.name", "operator": "In", "values": ["a"]}]
NEAR = {
    "requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "a"}}}
    ]
}
csi = Walk("HcloudCsi", kubernetes_version="1.35")
tolerant = csi.having(controller={"tolerations": [{"key": "a", "effect": "NoExecute"}]})
zonal = {"nodeSelectorTerms": [{"matchExpressions": IN_ZONE}]}
placed = csi.having(controller={"affinity": {"nodeAffinity": {REQUIRED.partition(".")[2]: zonal}}})
POD_SETTINGS = {
    "annotations": {"a": "b"},
    "env": {"LOG_LEVEL": "debug"},
    "labels": {"a": "b"},
    "priority_class": "system-cluster-critical",
    "resources.limits": {"memory": "128Mi"},
    "sidecar_resources.requests": {"cpu": "10m"},
}
SPREAD = {
    "topologyKey": "kubernetes.io/hostname",
    "maxSkew": 2,
    "whenUnsatisfiable": "ScheduleAnyway",
    "labelSelector": {"matchLabels": {"a": "b"}},
    "matchLabelKeys": ["pod-template-hash"],
    "minDomains": 2,
    "nodeAffinityPolicy": "Ignore",
    "nodeTaintsPolicy": "Honor",
}
spread = csi.having(controller={"topology_spread_constraints": [{"topologyKey": ZONE}]})
# Each source of a variable, and the changes to it.
SOURCES = {
    "secretKeyRef": ({"name": "a", "key": "a"}, {"name": "b", "key": "b", "optional": True}),
    "configMapKeyRef": ({"name": "a", "key": "a"}, {"name": "b"}),
    "fieldRef": ({"fieldPath": "spec.nodeName"}, {"fieldPath": "status.podIP", "apiVersion": "v1"}),
    "resourceFieldRef": (
        {"resource": "limits.cpu"},
        {"resource": "requests.cpu", "divisor": "1m", "containerName": "csi-attacher"},
    ),
}

STEPS = [
    *(
        csi.change(f"{pods}.{option}", value, QUIET)
        for pods in ("controller", "node")
        for option, value in POD_SETTINGS.items()
    ),
    csi.change("node.priority_class", "high", NOT_JUDGED, QUIET),
    csi.change("controller.tolerations", [{"key": "a"}], QUIET),
    csi.change("node.tolerations", [{"key": "a"}], QUIET, NOT_JUDGED),
    csi.change("controller.replicas", 2, QUIET, LEFT),
    csi.having(controller={"replicas": 2}).change(
        "controller.disruption_budget", False, LEFT, QUIET
    ),
    csi.change("controller.node_selector", {"a": "b"}, NOT_JUDGED, QUIET),
    csi.change("controller.node_selector", {"node-role.kubernetes.io/worker": "a"}, QUIET),
    csi.change("node.node_selector", {"a": "b"}, FEWER_NODES, QUIET),
    csi.change(f"node.affinity.{REQUIRED}", zonal, FEWER_NODES, QUIET),
    spread.change(
        "controller.topology_spread_constraints.0.topologyKey", "rack", NOT_JUDGED, QUIET
    ),
    csi.change("node.host_network", True, QUIET),
    csi.change(f"{AFFINITY}.podAffinity", NEAR, NOT_JUDGED),
    csi.change(f"{AFFINITY}.podAntiAffinity", NEAR, QUIET),
    csi.change(
        f"{AFFINITY}.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution",
        [{"weight": 1, "preference": {"matchExpressions": IN_ZONE}}],
        QUIET,
    ),
    placed.change(
        f"{AFFINITY}.{REQUIRED}.nodeSelectorTerms.0.matchExpressions", NAMED, NOT_JUDGED, QUIET
    ),
    placed.change(
        f"{AFFINITY}.{REQUIRED}.nodeSelectorTerms.0.matchFields", NAMED, NOT_JUDGED, QUIET
    ),
    *(
        tolerant.change(f"controller.tolerations.0.{field}", value, QUIET)
        for field, value in {
            "key": "b",
            "operator": "Exists",
            "value": "b",
            "effect": "NoSchedule",
            "tolerationSeconds": 5,
        }.items()
    ),
    *(
        spread.change(f"controller.topology_spread_constraints.0.{field}", value, QUIET)
        for field, value in SPREAD.items()
    ),
    *(
        csi.having(controller={"env": {"A": {"valueFrom": {source: given}}}}).change(
            f"controller.env.A.valueFrom.{source}.{field}", value, NOT_JUDGED
        )
        for source, (given, changes) in SOURCES.items()
        for field, value in changes.items()
    ),
]
