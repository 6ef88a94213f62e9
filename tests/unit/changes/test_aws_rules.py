"""Verdicts on changes to the real AWS, log and GKE stacks."""

import pytest

from tests.support.diff_outputs import (
    STACK,
    Verdict,
    aws,
    document,
    gke,
    logs,
    overridden,
    renamed,
    stack,
)

HOSTED = {"create_efs_storage": False}
S3 = {"bucket": "state", "region": "us-east-1"}
SUBNETS = [f"172.16.{third}.0/21" for third in (0, 16, 32, 48, 64)]


def in_vpc(*subnets):
    ids = [f"subnet-{digit * 17}" for digit in subnets]
    return aws(vpc_id=f"vpc-{'1' * 17}", private_subnet_ids=ids)


def test_the_same_output_has_no_changes_and_no_risks():
    assert Verdict(aws(logs=True), aws(logs=True)).text == ""


def test_ordinary_changes_raise_nothing():
    new = aws(
        max_capacity=40,
        min_capacity=1,
        enable_calico=True,
        project_ids=["project"],
        agent_pool_name="other",
        agent_chart_version="v5.6.0",
        agent_helm_values={"limits": {"cpu": "2"}},
        permissions_boundary="arn:aws:iam::111122223333:policy/boundary",
        logs=True,
    )
    verdict = Verdict(aws(), new)
    assert verdict.risks == []
    assert "~ max_capacity: 20 -> 40" in verdict.lines
    assert {"+ helm_release.calico", "+ Stack logs"} <= set(verdict.lines)


def test_adding_a_cluster_raises_nothing():
    assert Verdict(aws(), aws() | aws(id="second")).text == "+ Stack second"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"kubernetes_version": "1.34"}, "in turn, for the new Kubernetes version"),
        ({"instance_types": ["m7i.xlarge"]}, "replaced, since instance_types changes"),
        ({"capacity_type": "SPOT"}, "replaced, since capacity_type changes"),
        ({"node_disk_size": 100}, "launch template's block_device_mappings"),
        ({"tags": {"Team": "a"}}, "launch template's tag_specifications"),
    ],
)
def test_new_nodes_only_warn(options, reason):
    verdict = Verdict(aws(), aws(**options))
    [warning] = verdict.warnings
    assert reason in warning
    assert verdict.errors == []


def test_a_group_that_leaves_spot_is_told_how_to_stay():
    [warning] = Verdict(aws(capacity_type="SPOT"), aws()).warnings
    assert "is replaced" in warning
    assert "set capacity_type to SPOT" in warning


@pytest.mark.parametrize(
    "options",
    [
        {"create_efs_storage": False},
        {"install_agent": False},
        {"agent_namespace": "other"},
        {"cluster_name": "other"},
        {"region": "us-east-2"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_refusal_is_forecast_once_and_only_while_both_outputs_have_the_guard(options):
    def refusals(old, new):
        said = "will refuse this plan, unless you set deletion_protection to false"
        return Verdict(old, new).text.count(said)

    assert refusals(aws(), aws(**options)) == 1
    assert refusals(aws(), aws(**options, deletion_protection=False)) == 0
    assert refusals(aws(deletion_protection=False), aws(**options)) == 0


def test_a_skipped_minor_gets_its_steps():
    [error] = Verdict(aws(), aws(kubernetes_version="1.35")).errors
    assert error.splitlines()[-2:] == ["1.33 -> 1.34", "1.34 -> 1.35"]


def test_a_downgrade_is_an_error():
    [error] = Verdict(aws(kubernetes_version="1.34"), aws()).errors
    assert "1.34 down to 1.33" in error


def test_only_a_pin_that_an_upgrade_leaves_behind_is_stale():
    old = aws(coredns_version="v1.11.4-eksbuild.2", vpc_cni_version="v1.19.0-eksbuild.1")
    new = aws(
        kubernetes_version="1.34",
        coredns_version="v1.11.4-eksbuild.2",
        vpc_cni_version="v1.20.0-eksbuild.1",
    )
    [pin] = [warning for warning in Verdict(old, new).warnings if "pinned" in warning]
    assert "coredns addon stays pinned at v1.11.4-eksbuild.2" in pin
    assert "--addon-name coredns --kubernetes-version 1.34" in pin
    assert Verdict(old, overridden(old, "aws_vpc.vpc", tags={})).risks == []


def test_a_raised_minimum_gets_the_resize_command():
    verdict = Verdict(aws(), aws(min_capacity=5))
    [warning] = verdict.warnings
    assert warning.splitlines()[-1] == (
        "aws eks update-nodegroup-config --cluster-name prod --nodegroup-name deployment "
        "--region us-east-1 --scaling-config minSize=5,maxSize=20,desiredSize=5"
    )
    assert verdict.errors == []


@pytest.mark.parametrize(("autoscaling", "least"), [("none", 1), ("karpenter", 0)])
def test_a_lowered_minimum_gets_the_resize_command_if_nothing_shrinks_the_group(autoscaling, least):
    verdict = Verdict(
        aws(autoscaling=autoscaling), aws(autoscaling=autoscaling, min_capacity=least)
    )
    [warning] = verdict.warnings
    assert "the group keeps its nodes" in warning
    assert warning.endswith(f"--scaling-config minSize={least},maxSize=20,desiredSize=1")
    assert verdict.errors == []


def test_a_new_calico_version_needs_its_crds():
    old = aws(enable_calico=True)
    [warning] = Verdict(old, overridden(old, "helm_release.calico", version="3.31.9")).warnings
    assert warning.endswith("/calico/v3.31.9/manifests/operator-crds.yaml --context prod")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cluster_name": "other"}, ["aws_eks_cluster.eks is replaced, since name changes"]),
        ({"region": "eu-west-1"}, ["us-east-1 to eu-west-1", "aws_eks_cluster.eks is replaced"]),
        ({"cidr": "172.16.0.0/17"}, ["vpc_private_4", "NAT gateway", "aws_vpc.vpc is replaced"]),
        ({"private_subnets_cidr_blocks": SUBNETS[:4]}, ["destroy (aws_subnet.vpc_private_4)"]),
        ({"azs": ["us-east-1b", "us-east-1a"]}, ["no subnet that is in use", "NAT gateway"]),
        (HOSTED, ["from a volume to state hosted", "efs is destroyed", "mount_target", "driver"]),
        ({"agent_namespace": "other"}, ["helm_release.agent is replaced, since namespace"]),
        ({"install_agent": False}, ["helm_release.agent is removed"]),
        ({"agent_helm_values": {"storageClassName": "x"}}, ["changes storageClassName"]),
        ({"reclaim_policy": "Delete"}, ["StorageClass env0-state-sc changes reclaimPolicy"]),
        ({"backend": S3}, ["the state moves (local to s3)"]),
        ({"id": "production"}, ["prod: the stack is removed, or renamed to production"]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_changes_that_lose_data_or_cannot_apply(options, expected):
    errors = Verdict(aws(), aws(**options)).errors
    assert len(errors) == len(expected), errors
    for error, words in zip(errors, expected, strict=True):
        assert words in error


def test_a_trigger_replaces_the_storage_class():
    [risk] = Verdict(aws(), aws(reclaim_policy="Delete")).risks
    assert "let Terraform delete and create" in risk.advice


def test_a_removed_stack_is_an_error():
    [error] = Verdict(aws(), {}).errors
    assert error.endswith("terraform -chdir=cdktf.out/stacks/prod destroy")


def test_a_subnet_added_at_the_end_only_warns():
    verdict = Verdict(aws(private_subnets_cidr_blocks=SUBNETS[:4]), aws())
    assert verdict.errors == []
    assert "cover the same zones" in verdict.text


def test_zones_that_are_no_longer_named_stay():
    assert "replaced" not in Verdict(aws(azs=["us-east-1b", "us-east-1a"]), aws()).text


def test_subnets_of_an_existing_vpc():
    # Of two subnets in one zone, the first has the mount target.
    [warning] = Verdict(in_vpc("a", "b"), in_vpc("b", "a")).warnings
    assert "aws_efs_mount_target.efs may lose instances" in warning
    [error] = Verdict(in_vpc("a", "b"), in_vpc("c", "d")).errors
    assert "wholly other subnets" in error
    assert "aws_vpc.vpc is destroyed" in "".join(Verdict(aws(), in_vpc("a", "b")).errors)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"create_efs_storage": True}, "from state hosted by env zero to a volume"),
        ({"state_key_variable": "key"}, "gets a new state key"),
        ({"install_agent": False}, "random_password.agent_state_key is destroyed"),
    ],
)
def test_hosted_state_needs_its_key(options, words):
    [error] = Verdict(aws(**HOSTED), aws(**HOSTED | options)).errors
    assert words in error


def test_hosted_state_outlives_the_release_and_the_pool():
    verdict = Verdict(aws(**HOSTED), aws(**HOSTED, agent_namespace="x", agent_token_variable="t"))
    assert verdict.errors == []
    assert [risk.id for risk in verdict.risks] == [
        "destroyed/prod/env0_agent_pool.agent/warning",
        "replaced/prod/helm_release.agent/warning",
    ]


def test_an_edit_replaces_the_state_key_only_if_it_is_not_ignored():
    old, address = aws(**HOSTED), "random_password.agent_state_key"
    assert Verdict(old, overridden(old, address, length=64)).risks == []
    [error] = Verdict(old, overridden(old, address, length=64, lifecycle={})).errors
    assert "new state key" in error


def test_a_replacement_follows_from_another():
    [error] = Verdict(aws(), overridden(aws(), "aws_iam_role.eks_cluster", path="/eks/")).errors
    assert "aws_eks_cluster.eks is replaced, since role_arn comes from aws_iam_role.eks_" in error


@pytest.mark.parametrize(
    "address",
    [
        "aws_efs_file_system.efs",
        "aws_eks_cluster.eks",
        "aws_vpc.vpc",
        "helm_release.agent",
        "kubernetes_storage_class_v1.csi_driver",
    ],
)
def test_a_new_address_needs_a_moved_block(address):
    new = f"{address}_new"
    errors = Verdict(aws(), renamed(aws(), address, new)).errors
    assert f"{{from: {address}, to: {new}}}" in "".join(errors)

    moved = Verdict(aws(), renamed(aws(), address, new, moved=True))
    assert moved.risks == []
    assert f"~ {new} (moved from {address})" in moved.lines


@pytest.mark.parametrize(
    ("kind", "change", "is_rename"),
    [
        ("aws_s3_bucket", {"tags": {"a": "b"}}, True),
        ("aws_s3_bucket", {"name": "other"}, False),
        ("helm_release", {"version": "2.0.0"}, True),
        ("helm_release", {"name": "other"}, False),
    ],
)
def test_only_the_same_thing_at_a_new_address_is_a_rename(kind, change, is_rename):
    old = stack(resource={kind: {"old": {"name": "mine"}}})
    new = stack(resource={kind: {"new": {"name": "mine"} | change}})
    assert ("with no moved block" in Verdict(old, new).text) == is_rename


def test_an_upgrade_warns_only_of_that_clusters_own_images():
    def clusters(version):
        versions = {"a": version, "b": "1.33"}
        return stack(
            resource={
                "aws_eks_cluster": {n: {"name": n, "version": v} for n, v in versions.items()},
                "aws_eks_node_group": {
                    n: {"cluster_name": n, "ami_type": "CUSTOM"} for n in versions
                },
            }
        )

    risks = Verdict(clusters("1.33"), clusters("1.34")).risks
    assert [r.subject for r in risks if r.rule == "stale-own-image"] == ["aws_eks_node_group.a"]


def test_a_moved_block_hides_no_replacement():
    new = renamed(aws(), "aws_efs_file_system.efs", "aws_efs_file_system.new", moved=True)
    [error] = Verdict(aws(), overridden(new, "aws_efs_file_system.new", encrypted=False)).errors
    assert "aws_efs_file_system.new is replaced, since encrypted changes" in error


def test_the_backend_matters_only_for_where_the_state_is():
    old = logs(backend=S3)
    assert Verdict(old, logs(backend=S3 | {"dynamodb_table": "locks"})).risks == []
    [error] = Verdict(old, logs(backend=S3 | {"key_prefix": "new"})).errors
    assert "(a new key)" in error
    assert error.endswith("terraform init -migrate-state")


def test_a_new_agent_key_replaces_both_tables():
    errors = Verdict(logs(), logs(agent_key="b")).errors
    assert [error.split()[1] for error in errors] == [
        "aws_dynamodb_table.logs_deployments",
        "aws_dynamodb_table.logs_remote_runs",
    ]
    assert Verdict(logs(), logs(tags={"a": "b"})).risks == []


def test_tables_do_not_follow_a_new_region():
    [error] = Verdict(logs(), logs(region="eu-west-1")).errors
    assert "leaves what exists in the old region" in error


def test_tables_follow_the_pool_in_the_other_stack():
    old = aws(logs=True)
    pool = "env0_agent_pool.agent", "env0_agent_pool.new"
    errors = Verdict(old, renamed(old, *pool)).errors
    assert len(errors) == 2
    assert all(e.startswith("logs: ") and f"name comes from {pool[1]}" in e for e in errors)
    assert Verdict(old, renamed(old, *pool, moved=True)).risks == []
    assert "is replaced" not in Verdict(old, aws(logs=True, backend=S3)).text


def test_the_nfs_server_keeps_its_volume():
    assert Verdict(gke(), gke(nfs_chart_version="1.9.0")).risks == []
    [error] = Verdict(gke(), gke(nfs_helm_values={"persistence": {"size": "1Ti"}})).errors
    assert "changes persistence.size" in error
    [warning] = Verdict(gke(), gke(cluster_name="other")).warnings
    assert "another cluster" in warning


@pytest.mark.parametrize("odd", [None, "text", 7, [], [["x"]], {"a": {"b": None}}, "${a.b[", True])
def test_no_override_crashes_it(odd):
    found = document(aws(enable_calico=True))
    for of_kind in found["resource"].values():
        for name, body in of_kind.items():
            of_kind[name] = dict.fromkeys([*body, "count", "lifecycle", "provider"], odd)
    found |= dict.fromkeys(["moved", "removed", "import", "terraform", "variable", "locals"], odd)
    outputs = {STACK: aws(enable_calico=True)[STACK]}, stack(**found)
    assert "Stack prod" in set(Verdict(*outputs).lines) & set(Verdict(*outputs[::-1]).lines)


def test_limits_that_no_running_size_can_meet_are_an_error():
    small, large = aws(min_capacity=1, max_capacity=3), aws(min_capacity=5, max_capacity=9)
    [raised], [lowered] = Verdict(small, large).errors, Verdict(large, small).errors
    assert "rises from 1 to 5" in raised
    assert "falls from 9 to 3" in lowered
