"""What AWS refuses although it has the right form, and what users would regret."""

import pytest

from kubesynth.aws.logs.log_storage_options import LogStorageOptions
from kubesynth.core.exports import options_model
from kubesynth.core.options import check_options
from kubesynth.gcp.options import GcpNfsOptions
from tests.support.aws_options import verdicts

ACCOUNT = "arn:aws:iam::111122223333"
POLICIES = "arn:aws:eks::aws:cluster-access-policy"
LINKED = f"{ACCOUNT}:role/aws-service-role/batch.amazonaws.com/AWSServiceRoleForBatch"
SSO = "AWSReservedSSO_Platform_0123456789abcdef"
BACKEND = {"bucket": "states", "region": "eu-west-1"}


def entry(**fields):
    return {"cluster_access_entries": {"a": {"principal_arn": f"{ACCOUNT}:role/ops", **fields}}}


def grant(policy="AmazonEKSViewPolicy", namespaces=None):
    scope = {"type": "namespace" if namespaces else "cluster", "namespaces": namespaces}
    return {"policy_arn": f"{POLICIES}/{policy}", "access_scope": scope}


def network(cidr, *private):
    start = cidr.rpartition(".")[0]
    return {
        "cidr": cidr,
        "private_subnets_cidr_blocks": [f"{start}.{block}" for block in private],
        "public_subnets_cidr_blocks": [f"{start}.240/28"],
    }


def tags(count, prefix="k"):
    return {f"{prefix}{number}": "" for number in range(count)}


def sized(**resources):
    return {"calico_helm_values": {"resources": resources}, "enable_calico": True}


CLOSED = {"endpoint_public_access": False, "private_access_from_vpc": False}
REFUSED = [
    ({"kube_proxy_version": "v1.35.0-minimal-eksbuild.2"}, "write v1.35.0-eksbuild.2"),
    (entry(user_name="system:runner"), "a.user_name: 'system:runner' starts with system:"),
    (entry(user_name="iam:runner"), "starts with iam:"),
    (entry(user_name="ci-{{SessionName}}"), "put a colon before"),
    (entry(principal_arn=LINKED), "a.principal_arn: arn:aws:iam::111122223333:role/aws-service"),
    ({"admin_principal_arns": [LINKED]}, "is a service-linked role"),
    ({"admin_principal_arns": [f"{ACCOUNT}:role/{'x' * 65}"]}, "is not an IAM role's"),
    (entry(principal_arn=f"{ACCOUNT}:user/u", type="EC2_LINUX"), "give a role's ARN"),
    ({"tags": tags(30), **entry(tags=tags(21, "own"))}, "these are 51"),
    (
        {"region": "cn-north-1", "admin_principal_arns": [f"{ACCOUNT}:role/a"]},
        "start it with arn:aws-cn:",
    ),
    (
        {"deployment_policy_arns": ["arn:aws:iam::aws:policy/aws-service-role/A"]},
        "only for one of AWS's own services",
    ),
    ({"cidr": "169.254.0.0/16"}, "cidr: 169.254.0.0/16 is reserved"),
    ({"coredns_version": "v1.13.1-eks-1-35-3"}, "doesn't end as EKS's versions do"),
    ({"admin_principal_arns": [f"{ACCOUNT}:role/{SSO}"]}, "role/aws-reserved/sso.amazonaws.com/"),
    (entry(principal_arn=f"{ACCOUNT}:role/AWSServiceRoleForBatch"), "service-linked"),
    (entry(policy_associations={"a": grant(namespaces=["Team_A"])}), "matches no namespace"),
    (entry(policy_associations={"a": grant(), "b": grant(namespaces=["b"])}), "undo the other"),
    (
        {"enable_cluster_creator_admin_permissions": False, **entry(type="EC2_LINUX")},
        "no admin to install the charts",
    ),
    ({"public_access_cidrs": ["0.0.0.0/0", "203.0.113.0/24"]}, "lets everyone in"),
    ({"public_access_cidrs": ["127.0.0.1/32"]}, "reserved range"),
    ({"instance_types": ["a1.xlarge"]}, "can't run Amazon Linux 2023"),
    ({"agent_helm_values": {"limits": {"cpu": "8"}}}, "none would ever start"),
    ({"deployment_role_arn": LINKED}, "only for one of AWS's own services"),
    ({"tags": tags(45)}, "leave no room"),
    ({"tags": {"a": "aws:b"}}, "reserves in values too"),
    ({"agent_chart_version": "v4.0.78"}, "older than the chart's agentAccessToken"),
    ({"backend": BACKEND | {"key_prefix": "s3://states/a"}}, "two slashes"),
    ({"backend": BACKEND | {"dynamodb_table": "my locks"}}, "not a table's name"),
    ({"backend": BACKEND | {"kms_key_id": "states"}}, "not a KMS key's"),
    ({"tags": {"Owner": "R&D"}}, "IAM refuses 'Owner': 'R&D'"),
    ({"private_access_cidrs": ["10.0.0.0/8", "0.0.0.0/0"]}, "the rest has no effect"),
    (CLOSED, "admits only the nodes"),
    (sized(limits={"memory": "1GB"}), "resources.limits.memory: '1GB' is not a quantity"),
    (sized(limits={"memory": "200m"}), "resources.limits.memory: 200m is only 0.2 bytes"),
    (sized(limits={"cpu": "500m"}, requests={"cpu": 1}), "1 is above the limit (500m)"),
]
REGRETTED = [
    ({"kubernetes_version": "1.32"}, "1.32 is in paid extended support"),
    ({"region": "eu-east-1"}, "'eu-east-1' is no AWS region"),
    (entry(kubernetes_groups=["eks:ops"]), "is reserved by EKS"),
    (entry(policy_associations={"a": grant("AmazonEKSViewPolcy")}), "mean"),
    (network("10.40.8.0/24", "0/27", "32/27"), "private_subnets_cidr_blocks: hold 54 addresses"),
    (network("11.0.0.0/24", "0/26", "64/26") | {"max_capacity": 3}, "is a public range"),
    ({"azs": [f"us-east-1{zone}" for zone in "abcdef"]}, "us-east-1f gets no nodes"),
    ({"instance_types": ["c6i.large"]}, "below the 2 CPUs and 8 GiB"),
    ({"instance_types": ["t3a.xlarge"], "region": "eu-north-1"}, "use t3.xlarge"),
    ({"instance_types": ["g5.xlarge"]}, "has no driver"),
    ({"instance_types": [f"m5.{n}xlarge" for n in range(2, 23)]}, "21 types are more than"),
    ({"agent_helm_values": {"limits": {"memory": "16Gi"}}}, "node of t3a.xlarge or t3.xlarge,"),
    (
        {"max_capacity": 451, "vpc_id": "vpc-0a", "private_subnet_ids": ["subnet-0a", "subnet-0b"]},
        "quota",
    ),
    ({"deployment_policy_arns": [f"{ACCOUNT}:policy/{n}" for n in range(11)]}, "quota of 10"),
    ({"calico_chart_version": "v3.30.0"}, "has no effect while enable_calico is false"),
    ({"backend": BACKEND | {"region": "eu-west1"}}, "backend.region: 'eu-west1' is no AWS region"),
    ({"backend": BACKEND | {"bucket": "a..b"}}, "gives no new bucket"),
    (CLOSED | {"extra_resources": {"aws_security_group_rule.vpn": {}}}, "admits only the nodes"),
    ({"node_groups": {"a": {"tags": {"Owner": "R&D"}}}}, "AWS may refuse"),
    ({"agent_chart_version": "v9.0.0", "agent_helm_values": {"resources": {}}}, "is ignored"),
]


@pytest.mark.parametrize(
    ("severity", "options", "words"),
    [pytest.param("error", *case, id=case[1][:40]) for case in REFUSED]
    + [pytest.param("warning", *case, id=case[1][:40]) for case in REGRETTED],
)
def test_one_problem(severity, options, words):
    [found] = verdicts(**options)
    assert found.startswith(severity)
    assert words in found


@pytest.mark.parametrize(
    "options",
    [
        {
            "admin_principal_arns": [
                f"{ACCOUNT}:role/aws-reserved/sso.amazonaws.com/eu-west-1/{SSO}"
            ]
        },
        entry(user_name="ci:{{SessionName}}", policy_associations={"a": grant(namespaces=["a-*"])}),
        entry(policy_associations={"a": grant("AmazonEKSAutoNodePolicy")}, type="EC2"),
        network("10.40.8.0/24", "0/26", "64/26") | {"max_capacity": 3},
        network("100.64.0.0/24", "0/26", "64/26") | {"max_capacity": 3},
        {"region": "eu-north-1", "agent_helm_values": {"limits": {"cpu": "3", "memory": "12Gi"}}},
        {"instance_types": ["t3.micro"], "install_agent": False},
        {"backend": BACKEND | {"key_prefix": "/a/b/", "kms_key_id": "alias/states"}},
    ],
)
def test_quiet(options):
    assert verdicts(**options) == []


def test_a_tiny_node_on_an_old_version_gets_every_problem():
    found = verdicts(
        kubernetes_version="1.32",
        instance_types=["t3.micro"],
        agent_helm_values={"limits": {"cpu": "16", "memory": "64Gi"}},
    )
    assert [line.split(": ")[:2] for line in found] == [
        ["warning", "kubernetes_version"],
        ["warning", "instance_types[0]"],
        ["error", "instance_types"],
    ]


@pytest.mark.parametrize(
    ("key", "value", "is_warning"),
    [("size", "310GB", False), ("size", "100Gi", True), ("enabled", False, False)],
)
def test_the_nfs_disk_must_hold_the_agents_claim(key, value, is_warning):
    cluster = {"cluster_name": "a", "cluster_location": "us-east1"}
    _, [found] = check_options(
        GcpNfsOptions, {**cluster, "nfs_helm_values": {"persistence": {key: value}}}
    )
    assert (found.path[-1], found.warning) == (key, is_warning)


@pytest.mark.parametrize("path", ["$HOME/.kube/config", "${KUBECONFIG}"])
def test_a_kubeconfig_path_cannot_use_the_shells_variables(path):
    _, [found] = check_options(options_model("Kyverno"), {"kubeconfig_path": path})
    assert (found.path, found.warning) == (("kubeconfig_path",), False)


def test_a_log_stacks_names_and_boundary_must_suit_iam():
    boundary = "arn:aws-cn:iam::111122223333:policy/b"
    options = {"agent_key": "k" * 124, "external_id": "org", "permissions_boundary": boundary}
    _, found = check_options(LogStorageOptions, options)
    assert [problem.path for problem in found] == [("agent_key",), ("permissions_boundary",)]
