"""What diff calls replaced is what `terraform plan` replaces, with the real providers."""

import copy
import json

import pytest

from kubesynth.changes.plan import Plan
from kubesynth.changes.records import RECORDS
from kubesynth.terraform.blocks import GUARD
from tests.rig.aws.cloud import ACCOUNT
from tests.rig.terraform import refused
from tests.rig.tools import run
from tests.support.diff_outputs import Verdict, aws, document, logs, renamed, stack

KEY = f"arn:aws:kms:us-east-1:{ACCOUNT}:key/11111111-1111-1111-1111-111111111111"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/other"
SUBNETS = ["172.16.0.0/21", "172.16.16.0/21"]
FILE_SYSTEM = "aws_efs_file_system.efs", "aws_efs_file_system.state"
CLUSTER = "aws_eks_cluster.eks"
NODES = "aws_eks_node_group.eks"
CLASS = "kubernetes_storage_class_v1.csi_driver"
TABLES = {"aws_dynamodb_table.logs_deployments", "aws_dynamodb_table.logs_remote_runs"}
IN_CLUSTER = {"metadata": {"name": "other"}, "depends_on": ["helm_release.autoscaler"]}
SEND = {"Effect": "Allow", "Principal": {"AWS": ROLE}, "Action": "sqs:SendMessage", "Resource": "*"}
TRUST_PODS = {
    "Effect": "Allow",
    "Principal": {"Service": "pods.eks.amazonaws.com"},
    "Action": ["sts:AssumeRole", "sts:TagSession"],
}
# What an association needs, each under the name `agent`.
FOR_POD_IDENTITY = {
    "aws_eks_addon": {
        "cluster_name": f"${{{CLUSTER}.name}}",
        "addon_name": "eks-pod-identity-agent",
    },
    "aws_iam_role": {
        "name": "pods",
        "assume_role_policy": json.dumps({"Version": "2012-10-17", "Statement": [TRUST_PODS]}),
    },
}
# The types with a record that a default stack lacks.
OTHER_TYPES = {
    "aws_kms_key": {"description": "x"},
    "aws_kms_grant": {
        "key_id": "${aws_kms_key.other.arn}",
        "grantee_principal": ROLE,
        "operations": ["Decrypt"],
    },
    "aws_eks_pod_identity_association": {
        "cluster_name": f"${{{CLUSTER}.name}}",
        "namespace": "default",
        "service_account": "other",
        "role_arn": "${aws_iam_role.agent.arn}",
        "depends_on": ["aws_eks_addon.agent"],
    },
    "aws_iam_instance_profile": {"name": "other"},
    "aws_sqs_queue": {"name": "other"},
    "aws_sqs_queue_policy": {
        "queue_url": "${aws_sqs_queue.other.url}",
        "policy": json.dumps({"Version": "2012-10-17", "Statement": [SEND]}),
    },
    "aws_cloudwatch_event_rule": {"name": "other", "event_pattern": '{"source": ["aws.ec2"]}'},
    "aws_cloudwatch_event_target": {
        "rule": "${aws_cloudwatch_event_rule.other.name}",
        "arn": "${aws_sqs_queue.other.arn}",
    },
    "kubernetes_cluster_role_v1": {
        **IN_CLUSTER,
        "rule": {"api_groups": [""], "resources": ["pods"], "verbs": ["get"]},
    },
    "kubernetes_cluster_role_binding_v1": {
        **IN_CLUSTER,
        "role_ref": {"api_group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "x"},
        "subject": {"kind": "User", "name": "x"},
    },
    "kubernetes_env": {
        **IN_CLUSTER,
        "api_version": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "aws-node", "namespace": "kube-system"},
        "container": "aws-node",
        "env": {"name": "B", "value": "b"},
    },
    "kubernetes_namespace_v1": IN_CLUSTER,
    "kubernetes_persistent_volume_claim_v1": {
        **IN_CLUSTER,
        "spec": {"access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        "wait_until_bound": False,
    },
    "kubernetes_secret_v1": IN_CLUSTER,
    "kubernetes_service_account_v1": IN_CLUSTER,
    "terraform_data": {"input": "x"},
}


def site(agent_key="a", guarded=False, **options):
    """An agent's stack, with log tables and a state key added, so that one plan covers all."""
    small = {
        "private_subnets_cidr_blocks": SUBNETS,
        "public_subnets_cidr_blocks": ["172.16.8.0/22"],
        "tags": {"Team": "a"},
    }
    found = document(aws(**small | options))
    if not guarded:
        del found["resource"]["random_id"][GUARD.partition(".")[2]]["lifecycle"]
    tables = document(logs(agent_key=agent_key))["resource"]["aws_dynamodb_table"]
    for table in tables.values():
        del table["lifecycle"]  # With prevent_destroy, a replacement ends the plan.
    found["resource"]["aws_dynamodb_table"] = tables
    found["resource"].setdefault("random_password", {})["key"] = {"length": 32}
    for kind, body in OTHER_TYPES.items():
        found["resource"].setdefault(kind, {})["other"] = body
    for kind, body in FOR_POD_IDENTITY.items():
        found["resource"][kind]["agent"] = body
    return stack(**found)


@pytest.fixture(scope="module")
def terraform(cloud):
    applied = cloud.terraform(document(site()))
    applied.apply()
    return applied


def planned(terraform, *flags):
    """The addresses that a plan destroys, to replace them or for good."""
    result = terraform.run(
        "plan", "-json", "-refresh=false", "-parallelism=30", *flags, check=False
    )
    messages = list(map(json.loads, result.stdout.splitlines()))
    errors = [m["diagnostic"] for m in messages if m["@level"] == "error"]
    assert [(error.get("address"), error["summary"], error["detail"]) for error in errors] == []
    return {
        change["resource"]["addr"].partition("[")[0]
        for change in (m["change"] for m in messages if m["type"] == "planned_change")
        if change["action"] in ("replace", "delete")
    } - {GUARD}


def foreseen(verdict):
    forecast = verdict.comparison.forecasts["prod"]
    return {a for a, _, _ in forecast.kept() if forecast.replacement(a)} | set(forecast.deleted)


def doubted(verdict):
    """An instance's arguments may come from `for_each`, of which diff only says that it changes."""
    forecast = verdict.comparison.forecasts["prod"]
    return {
        address
        for address, old, new in forecast.kept()
        if forecast.difference("", old.get("for_each"), new.get("for_each"))
    }


def ordinary_changes():
    new = site(
        kubernetes_version="1.34",
        tags={"Team": "platform"},
        max_capacity=40,
        enable_calico=True,
        nat_gateway_per_zone=True,
        public_subnets_cidr_blocks=["172.16.8.0/22", "172.16.24.0/22"],
        node_disk_size=100,
        cluster_log_types=["audit"],
        permissions_boundary=f"arn:aws:iam::{ACCOUNT}:policy/boundary",
    )
    return renamed(new, *FILE_SYSTEM, moved=True), set()


# A plan can't replace the cluster together with something in it: Terraform reports a cycle.
def another_name_and_network():
    new = site("b", cluster_name="other", cidr="172.16.0.0/17")
    return new, {CLUSTER, NODES, "aws_vpc.vpc", "aws_subnet.vpc_private_0", *TABLES}


def other_nodes_and_storage():
    new = site(agent_namespace="other", instance_types=["m7i.xlarge"])
    return renamed(new, *FILE_SYSTEM), {NODES, "helm_release.agent", FILE_SYSTEM[0], CLASS}


def another_region():
    """The cluster follows its role, whose name holds the region."""
    # The lookup of the VPC's blocks would stop the plan, since that region has no such VPC.
    moved = site(region="us-east-2", private_access_from_vpc=False)
    return moved, {"aws_iam_role.eks_cluster", CLUSTER, NODES}


@pytest.mark.parametrize(
    "change", [ordinary_changes, another_name_and_network, other_nodes_and_storage, another_region]
)
def test_diff_and_plan_agree_on_a_change_of_options(change, cloud, terraform):
    new, expected = change()
    verdict = Verdict(site(), new)

    destroyed = planned(cloud.stage(terraform, document(new)), "-out=plan")
    shown = json.loads(terraform.run("show", "-json", "plan").stdout)
    _, risks = Plan("prod", verdict.comparison.new.stacks["prod"], shown).judge()

    assert expected <= destroyed
    assert destroyed <= foreseen(verdict) | doubted(verdict)
    # Only an account with a default key of its own has that grant, which no forecast can know.
    assert foreseen(verdict) - {"aws_kms_grant.eks_disks"} <= destroyed
    assert bool(verdict.errors) == bool(expected)
    # One waiver serves both commands. But a plan has no old text by which to tell a rename.
    unshared = {r.id for r in risks if not r.warning} - {r.id for r in verdict.risks}
    of_a_rename = {f"destroyed/prod/{FILE_SYSTEM[0]}", f"immutable-field/prod/{CLASS}"}
    assert unshared == (of_a_rename if change is other_nodes_and_storage else set())
    assert any(not risk.warning for risk in risks) == bool(expected)
    for found in (risks, verdict.risks):
        ids = [risk.id for risk in found if risk.rule == "new-nat-address"]
        gains_one = change is ordinary_changes
        assert ids == (["new-nat-address/prod/aws_nat_gateway.vpc/warning"] if gains_one else [])


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ({"create_efs_storage": False}, {"file_system", "state_key", "agent_volume"}),
        # The file system is replaced, so its id is unknown in the plan.
        (
            {"kms_keys": {"efs": KEY}, "install_agent": False},
            {"file_system", "state_key", "agent_volume"},
        ),
        ({"cluster_name": "other", "cidr": "172.16.0.0/17"}, {"cluster", "vpc"}),
        ({"kubernetes_version": "1.34", "agent_token_rotation": 2, "capacity_type": "SPOT"}, set()),
    ],
    ids=["storage mode", "key, and no agent", "name and network", "harmless"],
)
def test_diff_and_plan_agree_on_what_the_guard_refuses(options, keys, cloud, terraform):
    new = site(guarded=True, **options)

    result = cloud.stage(terraform, document(new)).run("plan", "-refresh=false", check=False)

    assert refused(result) == keys
    assert ("refuse this plan" in Verdict(site(guarded=True), new).text) == bool(keys)


def index(**keys):
    attributes = [("id", "S"), ("timestamp", "N"), ("other", "S")]
    return {"attribute": [{"name": name, "type": kind} for name, kind in attributes], **keys}


# Overrides of one resource each: those that should replace it, and then those that should not.
OVERRIDES = {
    "aws_dynamodb_table.logs_deployments": (
        [
            {"name": "other"},
            {"hash_key": "timestamp", "range_key": "id"},
            {"range_key": None, "attribute": [{"name": "id", "type": "S"}]},
            index(
                local_secondary_index=[
                    {"name": "i", "range_key": "other", "projection_type": "ALL"}
                ]
            ),
        ],
        [{"table_class": "STANDARD_INFREQUENT_ACCESS", "deletion_protection_enabled": False}],
    ),
    FILE_SYSTEM[0]: (
        [
            {"availability_zone_name": "us-east-1a"},
            {"creation_token": "other"},
            {"encrypted": False},
            {"kms_key_id": KEY},
            {"performance_mode": "maxIO"},
            {"region": "us-east-2"},
        ],
        [{"performance_mode": "generalPurpose", "throughput_mode": "elastic", "encrypted": None}],
    ),
    CLUSTER: (
        [
            {"name": "other"},
            {"role_arn": ROLE},
            {"access_config": {"bootstrap_cluster_creator_admin_permissions": True}},
            {"bootstrap_self_managed_addons": False},
            {"kubernetes_network_config": {"ip_family": "ipv6"}},
            {"kubernetes_network_config": {"service_ipv4_cidr": "10.200.0.0/16"}},
        ],
        [
            {"encryption_config": {"resources": ["secrets"], "provider": {"key_arn": KEY}}},
            {"vpc_config": {"subnet_ids": ["subnet-1", "subnet-2"]}},
            {"bootstrap_self_managed_addons": None, "deletion_protection": True},
        ],
    ),
    NODES: (
        [
            {"cluster_name": "other"},
            {"node_group_name": None, "node_group_name_prefix": "other"},
            {"instance_types": ["m7i.xlarge"]},
            {"capacity_type": "SPOT"},
            {"ami_type": "BOTTLEROCKET_x86_64"},
            {"disk_size": 99},
            {"launch_template": {"id": "lt-0123456789abcdef0", "version": "1"}},
            {"launch_template": {"name": "other", "version": "1"}},
            {"node_role_arn": ROLE},
            {"remote_access": {"ec2_ssh_key": "key"}},
            {"subnet_ids": ["${aws_subnet.vpc_private_0.id}"]},
        ],
        [
            {"labels": {"a": "b"}, "taint": [{"key": "a", "effect": "NO_SCHEDULE"}]},
            {"subnet_ids": [f"${{aws_subnet.vpc_private_{n}.id}}" for n in (1, 0)]},
            {"cluster_name": "prod", "capacity_type": None},
            {"node_group_name": "other"},
        ],
    ),
    "aws_iam_role.eks_cluster": (
        [{"name": "other"}, {"name": None, "name_prefix": "other"}, {"path": "/eks/"}],
        [{"path": "/", "description": "other"}],
    ),
    "aws_launch_template.eks": (
        [{"name": "other"}, {"name": None, "name_prefix": "other"}],
        [{"user_data": "eA=="}],
    ),
    "aws_subnet.vpc_private_0": (
        [
            {"cidr_block": "172.16.96.0/21"},
            {"vpc_id": "vpc-1"},
            {"availability_zone": "us-east-1f", "lifecycle": {}},
            {"availability_zone": None, "availability_zone_id": "use1-az5"},
        ],
        [{"availability_zone": "us-east-1f"}, {"map_public_ip_on_launch": True}],
    ),
    "aws_vpc.vpc": (
        [{"cidr_block": "10.0.0.0/16"}, {"instance_tenancy": "dedicated"}],
        [{"instance_tenancy": "default", "enable_dns_hostnames": False, "region": "us-east-1"}],
    ),
    CLASS: (
        [
            {"metadata": {"name": "other"}},
            {"allowed_topologies": {"match_label_expressions": [{"key": "a", "values": ["b"]}]}},
            {"mount_options": ["tls"]},
            {"parameters": {"a": "b"}},
            {"storage_provisioner": "other"},
            {"volume_binding_mode": "WaitForFirstConsumer"},
        ],
        [{"reclaim_policy": "Delete", "volume_binding_mode": "Immediate"}],
    ),
    "random_id.autoscaler_group_settings": (
        [{"byte_length": 9}, {"keepers": {"a": "b"}}, {"prefix": "a"}],
        [],
    ),
    "random_password.key": (
        [
            {"keepers": {"a": "b"}},
            {"override_special": "!"},
            {"length": 64},
            *({kind: False} for kind in ("lower", "numeric", "special", "upper")),
            *({f"min_{kind}": 1} for kind in ("lower", "numeric", "special", "upper")),
        ],
        [{"special": True, "min_lower": 0}, {"length": 64, "lifecycle": {"ignore_changes": "all"}}],
    ),
}


def test_diff_and_plan_agree_on_each_argument(cloud, terraform, tmp_path):
    """Each override gets a copy of its resource, in the stack and in the state."""
    state = json.loads((terraform.folder / "../../../terraform.prod.tfstate").read_text())
    deployed = {f"{r['type']}.{r['name']}": r for r in state["resources"] if r["mode"] == "managed"}
    old = document(site())
    new = copy.deepcopy(old)
    expected = set()
    for address, (replacing, harmless) in OVERRIDES.items():
        kind, original = address.split(".")
        body = old["resource"][kind][original]
        for number, override in enumerate([*replacing, *harmless]):
            name = f"copy{number}_{next(iter(override))}"
            state["resources"].append({**deployed[address], "name": name})
            old["resource"][kind][name], new["resource"][kind][name] = body, body | override
            if override in replacing:
                expected.add(f"{kind}.{name}")
    (tmp_path / "state").write_text(json.dumps(state))

    destroyed = planned(cloud.stage(terraform, new), f"-state={tmp_path / 'state'}")

    assert destroyed == expected
    assert foreseen(Verdict(stack(**old), stack(**new))) == expected


# The providers can't plan these with an unknown value, or not without another argument.
UNPLANNABLE = {
    "aws_dynamodb_table": {"attribute", "hash_key", "range_key"},
    "aws_kms_key": {"rotation_period_in_days", "xks_key_id"},
    "aws_subnet": {"customer_owned_ipv4_pool", "map_customer_owned_ip_on_launch"},
    "aws_vpc": {
        *("ipv4_netmask_length", "ipv6_netmask_length"),
        *("ipv6_cidr_block", "ipv6_cidr_block_network_border_group"),
    },
    "helm_release": {"chart", "description", "keyring", "postrender", "version"},
    "kubernetes_persistent_volume_claim_v1": {"requests"},
    "kubernetes_secret_v1": {"binary_data_wo_revision", "data_wo_revision"},
}
# The providers take an unknown value here for none. A known one replaces the resource.
TAKEN_FOR_UNSET = {
    *("bootstrap_cluster_creator_admin_permissions", "keepers", "limits", "override_special"),
    *("restore_source_name", "restore_source_table_arn"),
}


def settable(block, body, path=()):
    """The path of each argument in a schema: at the top, and in the blocks that the body has."""
    for name, attribute in block.get("attributes", {}).items():
        if attribute.get("optional") or attribute.get("required"):
            yield (*path, name)
    for name, nested in block.get("block_types", {}).items():
        if name in body:
            first = (name, 0) if isinstance(body[name], list) else (name,)
            inner = body[name][0] if isinstance(body[name], list) else body[name]
            yield from settable(nested["block"], inner, (*path, *first))


def test_each_record_agrees_with_its_providers_plan_on_every_argument(cloud, terraform, tmp_path):
    """Each argument in a provider's schema gets a copy of its resource, with an unknown value."""
    state = json.loads((terraform.folder / "../../../terraform.prod.tfstate").read_text())
    deployed = {
        r["type"]: r
        for r in state["resources"]
        if r["mode"] == "managed" and f"{r['type']}.{r['name']}" != GUARD
    }
    # This type's schema is the cluster's. test_diff_kubernetes.py plans it.
    assert {kind for kind, record in RECORDS.items() if record.is_judged} - deployed.keys() <= {
        "kubernetes_manifest",
        "env0_agent_project_assignment",
    }
    printed = run(
        [terraform.program, "providers", "schema", "-json"], env=terraform.env, cwd=terraform.folder
    )
    providers = json.loads(printed.stdout)["provider_schemas"].values()
    schemas = {k: s for found in providers for k, s in found.get("resource_schemas", {}).items()}
    old = document(site())
    new = copy.deepcopy(old)
    new["resource"]["terraform_data"]["new"] = {"input": "${timestamp()}"}
    for kind, resource in deployed.items():
        body = old["resource"][kind][resource["name"]]
        for path in settable(schemas[kind]["block"], body):
            name = "-".join(["copy", *map(str, path)])
            if {*path} & {"id", "region", "tags_all", *UNPLANNABLE.get(kind, ())}:
                continue
            state["resources"].append({**resource, "name": name})
            old["resource"][kind][name] = body
            holder = new["resource"][kind][name] = copy.deepcopy(body)
            for step in path[:-1]:
                holder = holder[step]
            holder[path[-1]] = "${jsondecode(terraform_data.new.output)}"  # Of any type.
    (tmp_path / "state").write_text(json.dumps(state))

    destroyed = planned(cloud.stage(terraform, new), f"-state={tmp_path / 'state'}")

    found = foreseen(Verdict(stack(**old), stack(**new)))
    assert sorted(destroyed - found) == []
    assert {address.rpartition("-")[2] for address in found - destroyed} <= TAKEN_FOR_UNSET
