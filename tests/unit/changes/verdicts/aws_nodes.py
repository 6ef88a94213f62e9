from tests.rig.samples import SUBNETS
from tests.support.option_walk import AGENT, NOT_JUDGED, QUIET, WIDER, Walk

NEW_NODES = "warning new-nodes"
NEW_IMAGE = "warning new-image"
SSM_POLICY = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
GROUP = "node_groups.extra"
TAINT = f"{GROUP}.taints.0"
extra = AGENT.having(node_groups={"extra": {}})
tainted = AGENT.having(node_groups={"extra": {"taints": [{"key": "a"}]}})
two_types = AGENT.having(node_groups={"extra": {"instance_types": ["t3.xlarge", "m5.xlarge"]}})
pinned = AGENT.having(node_groups={"extra": {"ami_release": "1.35.2-20260304"}})
own_image = AGENT.having(node_groups={"extra": {"ami_id": "ami-0123456789abcdef0"}})
existing = extra.having(vpc_id="vpc-0123456789abcdef0", private_subnet_ids=SUBNETS)
own_groups = AGENT.having(
    node_security_group_ids=["sg-0a"], control_plane_security_group_ids=["sg-0b"]
)
eks = Walk("Eks", cluster_name="prod", subnet_ids=SUBNETS)

STEPS = [
    AGENT.change("node_groups", {"extra": {}}, QUIET, "warning destroyed"),
    AGENT.change("node_groups.deployment", {"labels": {"role": "jobs"}}, QUIET, NOT_JUDGED),
    extra.change(f"{GROUP}.min_capacity", 5, "warning raised-minimum", QUIET),
    extra.change(f"{GROUP}.max_capacity", 5, "warning lowered-maximum", QUIET),
    extra.change(f"{GROUP}.instance_types", ["m7g.xlarge"], NEW_NODES),
    two_types.change(f"{GROUP}.instance_types", ["m5.xlarge", "t3.xlarge"], QUIET),
    extra.change(f"{GROUP}.capacity_type", "SPOT", NEW_NODES),
    extra.change(f"{GROUP}.node_disk_size", 100, NEW_NODES),
    extra.change(f"{GROUP}.force_node_update", True, QUIET),
    extra.change(f"{GROUP}.max_unavailable", 1, QUIET),
    extra.change(f"{GROUP}.ami_family", "bottlerocket", NEW_NODES),
    extra.change(f"{GROUP}.ami_release", "latest", NEW_IMAGE, QUIET),
    pinned.change(f"{GROUP}.ami_release", "1.35.2-20260401", NEW_IMAGE, "error new-image"),
    pinned.change(f"{GROUP}.user_data", "#!/bin/sh", f"{NEW_NODES}, warning stale-image-pin"),
    extra.change(f"{GROUP}.ami_id", "ami-0123456789abcdef0", NEW_NODES),
    own_image.change(f"{GROUP}.ami_id", "ami-0123456789abcdef1", NEW_NODES),
    own_image.change(f"{GROUP}.labels", {"role": "extra"}, NEW_NODES, f"{NEW_NODES}, {NOT_JUDGED}"),
    own_image.change(
        "kubernetes_version",
        "1.36",
        f"{NEW_NODES}, warning stale-own-image",
        f"error version-step, {NEW_NODES}, warning stale-own-image",
    ),
    extra.change(f"{GROUP}.ssh_key_name", "ops", NEW_NODES),
    AGENT.change("node_policy_arns", [SSM_POLICY], WIDER, "warning destroyed"),
    extra.change(f"{GROUP}.labels", {"role": "extra"}, QUIET, NOT_JUDGED),
    extra.change(f"{GROUP}.tags", {"Team": "a"}, NEW_NODES),
    extra.change(f"{GROUP}.azs", ["us-east-1a"], NEW_NODES),
    existing.change(f"{GROUP}.subnet_ids", SUBNETS[:1], NEW_NODES),
    extra.change(f"{GROUP}.security_group_ids", ["sg-0123456789abcdef0"], NEW_NODES),
    AGENT.change("node_security_group_ids", ["sg-0a"], NEW_NODES),
    own_groups.change(
        "attach_cluster_security_group",
        False,
        f"{WIDER}, {NEW_NODES}, {NOT_JUDGED}",
    ),
    AGENT.change("pods_use_node_role", True, f"{WIDER}, {NEW_NODES}", f"{NEW_NODES}, {NOT_JUDGED}"),
    AGENT.change("encrypt_disks", False, f"{NEW_NODES}, {NOT_JUDGED}", NEW_NODES),
    extra.change(f"{GROUP}.encrypt_disks", False, f"{NEW_NODES}, {NOT_JUDGED}", NEW_NODES),
    tainted.change(f"{TAINT}.key", "b", QUIET),
    tainted.change(f"{TAINT}.value", "b", QUIET),
    tainted.change(f"{TAINT}.effect", "NoExecute", "warning evicting-taint", QUIET),
    extra.change("placement.agent", "extra", QUIET, "warning addon-settings-stay"),
    extra.change("placement.deployments", "extra", QUIET),
    extra.change("placement.controllers", "extra", QUIET, "warning addon-settings-stay"),
    eks.change("groups_keep_to_zones", True, QUIET),
]
