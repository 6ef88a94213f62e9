from tests.support.aws_stacks import ACCOUNT, VIEW_POLICY
from tests.support.option_walk import AGENT, NOT_JUDGED, QUIET, UNSET, WIDER

NEW_NODES = "warning new-nodes"
OPENED = "error endpoint-access"
ACCESS_REPLACED = "warning replaced"
ENTRY = "cluster_access_entries.ci"
GRANT = f"{ENTRY}.policy_associations.view"
scope = {"type": "namespace", "namespaces": ["a"]}
entry = {"principal_arn": f"{ACCOUNT}:role/ci"}
grant = {"view": {"policy_arn": VIEW_POLICY, "access_scope": scope}}
bare = AGENT.having(cluster_access_entries={"ci": entry})
granted = AGENT.having(cluster_access_entries={"ci": entry | {"policy_associations": grant}})
with_admin = AGENT.having(admin_principal_arns=[f"{ACCOUNT}:role/ops"])

STEPS = [
    AGENT.change("cluster_name", "other", "error replaced"),
    AGENT.change("region", "eu-west-1", "error other-region, error replaced"),
    AGENT.change("kubernetes_version", "1.34", f"error version-step, {NEW_NODES}", NEW_NODES),
    AGENT.change("tags", {"Team": "a"}, NEW_NODES),
    AGENT.change("permissions_boundary", f"{ACCOUNT}:policy/boundary", QUIET, WIDER),
    AGENT.change("cluster_log_types", ["audit"], NOT_JUDGED),
    AGENT.change("coredns_version", "v1.13.1-eksbuild.1", NOT_JUDGED, QUIET),
    AGENT.change("kube_proxy_version", "v1.35.0-eksbuild.2", QUIET),
    AGENT.change("vpc_cni_version", "v1.20.0-eksbuild.1", NOT_JUDGED, QUIET),
    AGENT.change("instance_types", ["m7i.xlarge"], NEW_NODES),
    AGENT.change("capacity_type", "SPOT", NEW_NODES),
    AGENT.change("node_disk_size", 100, NEW_NODES),
    AGENT.change("force_node_update", True, QUIET),
    AGENT.change("min_capacity", 5, "warning raised-minimum", QUIET),
    AGENT.change("max_capacity", 5, "warning lowered-maximum", QUIET),
    AGENT.change("endpoint_public_access", False, "warning endpoint-access", OPENED),
    AGENT.change("public_access_cidrs", ["203.0.113.0/24"], "warning endpoint-access", OPENED),
    AGENT.change("admin_principal_arns", [f"{ACCOUNT}:role/ops"], WIDER, "warning destroyed"),
    with_admin.change(
        "enable_cluster_creator_admin_permissions",
        False,
        "warning destroyed",
        f"warning fewer-instances, {WIDER}",
    ),
    AGENT.change(ENTRY, entry, QUIET, "warning destroyed"),
    bare.change(f"{ENTRY}.principal_arn", f"{ACCOUNT}:role/other", ACCESS_REPLACED),
    bare.change(f"{ENTRY}.type", "EC2_LINUX", ACCESS_REPLACED),
    bare.change(f"{ENTRY}.kubernetes_groups", ["readers"], WIDER, "warning fewer-groups"),
    bare.change(f"{ENTRY}.user_name", "ci", NOT_JUDGED),
    bare.change(f"{ENTRY}.tags", {"Team": "a"}, QUIET),
    bare.change(f"{ENTRY}.policy_associations", grant, WIDER, "warning destroyed"),
    granted.change(f"{GRANT}.policy_arn", VIEW_POLICY.replace("View", "Edit"), ACCESS_REPLACED),
    granted.change(f"{GRANT}.access_scope.namespaces", ["b"], ACCESS_REPLACED),
    granted.change(
        f"{GRANT}.access_scope.type",
        "cluster",
        ACCESS_REPLACED,
        **{f"{GRANT}.access_scope.namespaces": UNSET},
    ),
]
