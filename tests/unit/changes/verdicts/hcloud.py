from tests.support.option_walk import NOT_JUDGED, QUIET, UNSET, WIDER, Walk

LEFT = "warning left-in-cluster"
FIXED = "error immutable-field"
CONTROLLER = "Deployment/hcloud-csi-controller"
PATCH = f"patches.{CONTROLLER}.0"
CLASS = "storage_classes.0"
csi = Walk("HcloudCsi", kubernetes_version="1.35")
by_terraform = csi.having(deliver="terraform")
in_apps = csi.having(namespace="apps")
monitored = csi.having(service_monitor=True)
classes = csi.having(storage_classes=[{"name": "fast"}])
patched = csi.having(patches={CONTROLLER: [{"op": "add", "path": "/spec/replicas", "value": 1}]})

STEPS = [
    csi.change("kubernetes_version", "1.32", NOT_JUDGED, QUIET),
    csi.change(
        "kubernetes_version", "1.22", f"error csi-major-version, {LEFT}", driver_version="1.6.0"
    ),
    csi.change("kube_version", "1.35", QUIET, kubernetes_version=UNSET),
    csi.change("driver_version", "2.20.2", NOT_JUDGED, QUIET),
    csi.change("robot_topology", True, QUIET, "error csi-topology"),
    by_terraform.change("robot_topology", True, QUIET, "error csi-topology"),
    csi.change("namespace", "apps", f"{LEFT}, {WIDER}, warning csi-token"),
    by_terraform.change("namespace", "apps", f"warning replaced, {WIDER}"),
    in_apps.change("create_namespace", True, QUIET, "warning must-not-be-pruned"),
    in_apps.having(deliver="terraform").change(
        "create_namespace", True, "error created-but-used", "error deleted-but-used"
    ),
    by_terraform.change(
        "use_existing_secret", True, "error deleted-but-used", "error created-but-used"
    ),
    csi.change("token_env", "WALK_TOKEN", QUIET, "warning must-not-be-pruned"),
    csi.change("secret_name", "other", "warning csi-token"),
    csi.change("secret_key", "other", "warning csi-token"),
    by_terraform.change("secret_key", "other", NOT_JUDGED),
    csi.change("default_location", "fsn1", QUIET),
    csi.change("image_mirror", "mirror.example", QUIET),
    csi.change("image_pull_secrets", ["pull"], QUIET, NOT_JUDGED),
    csi.change("kubelet_dir", "/var/lib/k0s/kubelet", NOT_JUDGED),
    csi.change("volume_labels", {"a": "b"}, QUIET),
    csi.change("metrics", False, LEFT, QUIET),
    by_terraform.change("metrics", False, "warning destroyed", QUIET),
    csi.change("service_monitor", True, QUIET, LEFT),
    monitored.change("service_monitor_interval", "30s", QUIET),
    monitored.change("service_monitor_labels", {"a": "b"}, QUIET),
    classes.change(f"{CLASS}.name", "other", LEFT),
    classes.having(deliver="terraform").change(f"{CLASS}.name", "other", "warning destroyed"),
    classes.change(
        f"{CLASS}.default", True, "warning new-default-class", "warning no-default-class"
    ),
    classes.change(f"{CLASS}.annotations", {"a": "b"}, QUIET),
    classes.change(f"{CLASS}.mount_options", ["noatime"], QUIET),
    classes.having(deliver="terraform").change(f"{CLASS}.mount_options", ["noatime"], QUIET),
    classes.change(f"{CLASS}.encryption_secret", "luks", FIXED),
    classes.change(f"{CLASS}.fs_type", "xfs", FIXED),
    classes.change(f"{CLASS}.parameters", {"labels": "a=b"}, FIXED),
    classes.change(f"{CLASS}.reclaim_policy", "Retain", FIXED),
    classes.change(f"{CLASS}.volume_binding_mode", "Immediate", FIXED),
    csi.change("image_tag", "v2.22.0", QUIET),
    patched.change(f"{PATCH}.op", "replace", QUIET),
    patched.change(f"{PATCH}.value", 2, QUIET),
    patched.change(
        f"{PATCH}.path", "/spec/selector/matchLabels/a", FIXED, **{f"{PATCH}.value": "b"}
    ),
]
