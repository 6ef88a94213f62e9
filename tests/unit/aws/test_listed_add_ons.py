"""`addons` and `helm_releases`."""

import json

import pytest

from kubesynth import AddOn, AwsAgentOptions, AwsAgentStack, HelmRelease, Project
from kubesynth.aws.options import EksOptions
from kubesynth.core.options import check_options
from tests.support import stack_json
from tests.support.aws_stacks import ACCOUNT, comes_after, resource, resources

KEY = "arn:aws:kms:us-east-1:111122223333:key/0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69"
READ = "arn:aws:iam::aws:policy/ReadOnlyAccess"
POLICY = {"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
CHART = {"repository": "https://example.com", "chart": "app", "version": "1.0.0", "namespace": "a"}
TAINTED = {"taints": [{"key": "a", "effect": "NoSchedule"}]}
EBS = "eks_aws_ebs_csi_driver"


class Own(AddOn):
    needs = ("aws-ebs-csi-driver", "second")

    def helm_release(self):
        return HelmRelease(name="own", **CHART)


@pytest.fixture(scope="module")
def stack():
    project = Project()
    agent = AwsAgentStack(
        project.terraform,
        "agent",
        cluster_name="prod",
        kms_key_arn=KEY,
        enable_calico=True,
        node_groups={"system": {"min_capacity": 2, **TAINTED}},
        placement={"controllers": "system"},
        agent_secret_variables={"agentImagePullSecret": "shared"},
        addons={
            "aws-ebs-csi-driver": {"default_storage_class": "gp3", "iam_role": {"policy": POLICY}},
            "adot": {"version": "latest"},
            "amazon-cloudwatch-observability": {"version": "v4.0.0-eksbuild.1"},
            "coredns": {"configuration_values": {"corefile": "${a}"}},
            "vendor_tool": {"iam_role": {"existing_arn": f"{ACCOUNT}:role/tool"}},
            "vpc-cni": {
                "configuration_values": {"env": {"ENABLE_PREFIX_DELEGATION": True, "WARM": 1}},
                "iam_role": {"policy_arns": ["arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"]},
            },
        },
        helm_releases={
            "second": {
                **CHART,
                "needs": ["cert-manager", "coredns"],
                "precedes_agent": True,
                "values": {"controller": {"account": {"name": "mine"}}},
                "iam_role": {"policy_arns": [READ], "values_path": "controller.account"},
                "secret_variables": {"db.password": "shared"},
            },
            "cert-manager": {
                "chart": "oci://example.com/charts/cert-manager",
                "version": "1.0.0",
                "namespace": "b",
                "iam_role": {"existing_arn": f"{ACCOUNT}:role/certs"},
                "repository_username": "me",
                "repository_password_variable": "shared",
            },
        },
    )
    Own(agent, "own")
    return stack_json(project, "agent")


def addon(stack, name):
    return resource(stack, f"aws_eks_addon.eks_{name}")


def test_a_version_follows_the_cluster_unless_pinned(stack):
    queries = stack["data"]["aws_eks_addon_version"]
    assert queries[EBS]["kubernetes_version"] == "1.35"
    assert ("most_recent" in queries[EBS], queries["eks_adot"]["most_recent"]) == (False, True)
    assert addon(stack, "amazon_cloudwatch_observability")["addon_version"] == "v4.0.0-eksbuild.1"


@pytest.mark.parametrize(
    ("name", "account", "policies"),
    [
        (EBS, "kube-system:ebs-csi-controller-sa", ["service-role/AmazonEBSCSIDriverPolicy"]),
        (
            "eks_amazon_cloudwatch_observability",
            "amazon-cloudwatch:cloudwatch-agent",
            ["CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"],
        ),
        ("eks_vpc_cni", "kube-system:aws-node", ["AmazonEKS_CNI_Policy"]),
        ("release_second", "a:mine", ["ReadOnlyAccess"]),
    ],
)
def test_a_role_trusts_one_account_and_is_ready_first(stack, name, account, policies):
    assert f':{account}"' in resource(stack, f"aws_iam_role.{name}")["assume_role_policy"]
    attached = {
        address: body["policy_arn"].partition(":policy/")[2]
        for address, body in resources(stack, "aws_iam_role_policy_attachment").items()
        if body["role"] == f"${{aws_iam_role.{name}.name}}"
    }
    assert list(attached.values()) == policies
    user = f"{'aws_eks_addon' if name.startswith('eks') else 'helm_release'}.{name}"
    assert f"aws_iam_role.{name}.arn" in json.dumps(resource(stack, user))
    assert attached.keys() <= set(comes_after(stack, user))


def test_an_existing_role_is_used_as_it_is(stack):
    assert addon(stack, "vendor_tool")["service_account_role_arn"] == f"{ACCOUNT}:role/tool"
    [values] = resource(stack, "helm_release.release_cert-manager")["values"]
    account = json.loads(values)["serviceAccount"]
    assert account["annotations"] == {"eks.amazonaws.com/role-arn": f"{ACCOUNT}:role/certs"}
    assert not {"eks_vendor_tool", "eks_adot"} & stack["resource"]["aws_iam_role"].keys()


def test_the_ebs_driver_can_use_the_key_and_its_class_does(stack):
    statements = json.loads(resource(stack, f"aws_iam_role_policy.{EBS}")["policy"])["Statement"]
    allowed = {a for s in statements if s["Resource"] == KEY for a in s["Action"]}
    assert allowed >= {"kms:CreateGrant", "kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext"}
    assert "s3:GetObject" in resource(stack, f"aws_iam_role_policy.{EBS}_custom")["policy"]
    parameters = resource(stack, f"kubernetes_storage_class_v1.{EBS}")["parameters"]
    assert parameters == {"type": "gp3", "encrypted": "true", "kmsKeyId": KEY}


def test_the_users_configuration_merges_over_ours(stack):
    assert json.loads(addon(stack, "vpc_cni")["configuration_values"]) == {
        "env": {"ANNOTATE_POD_IP": "true", "ENABLE_PREFIX_DELEGATION": "true", "WARM": "1"}
    }
    assert json.loads(addon(stack, "coredns")["configuration_values"])["corefile"] == "$${a}"
    assert "configuration_values" not in addon(stack, "adot")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("aws_eks_addon.eks_coredns", ["nodeSelector", "tolerations"]),
        (f"aws_eks_addon.{EBS}", ["controller", "nodeSelector", "tolerations"]),
        ("helm_release.csi_driver", ["controller", "nodeSelector", "tolerations"]),
        ("helm_release.calico", ["controlPlaneNodeSelector", "controlPlaneTolerations"]),
    ],
)
def test_controllers_follow_the_placement(stack, address, words):
    body = resource(stack, address)
    text = body.get("configuration_values") or body["values"][0]
    assert all(f'"{word}"' in text for word in [*words, "system"])


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        (f"aws_eks_addon.{EBS}", "aws_eks_addon.eks_coredns"),
        (f"aws_eks_addon.{EBS}", "helm_release.autoscaler"),
        ("helm_release.release_cert-manager", f"kubernetes_storage_class_v1.{EBS}"),
        ("helm_release.release_cert-manager", "helm_release.calico"),
        ("aws_eks_addon.eks_adot", "helm_release.release_cert-manager"),
        ("helm_release.release_second", "helm_release.release_cert-manager"),
        ("helm_release.own", "helm_release.release_second"),
        ("helm_release.agent", "helm_release.release_second"),
    ],
)
def test_order(stack, later, earlier):
    assert earlier in comes_after(stack, later)
    assert later not in comes_after(stack, earlier)


def test_a_private_oci_chart_and_its_secrets(stack):
    release = resource(stack, "helm_release.release_cert-manager")
    assert (release["repository"], release["chart"]) == ("oci://example.com/charts", "cert-manager")
    assert release["repository_password"] == "${var.shared}"
    [secret] = resource(stack, "helm_release.release_second")["set_sensitive"]
    assert (secret["name"], "var.shared" in secret["value"]) == ("db.password", True)
    assert stack["variable"]["shared"]["sensitive"] is True


def said(model=AwsAgentOptions, **options):
    _, found = check_options(model, {"cluster_name": "prod", **options})
    return [f"{'warning' if problem.warning else 'error'} {problem}" for problem in found]


@pytest.mark.parametrize(
    ("name", "entry", "options", "words"),
    [
        ("aws-efs-csi-driver", {}, {}, "error csi_driver_helm_values"),
        ("ebs-csi-driver", {}, {}, "warning did you mean 'aws-ebs-csi-driver'"),
        ("adot", None, {}, "error write {} to install it"),
        ("adot", {}, {}, "warning fails without cert-manager"),
        ("aws-mountpoint-s3-csi-driver", {}, {}, "warning can do nothing without rights"),
        ("coredns", {"version": "1.2"}, {}, "error not an EKS addon's version"),
        ("coredns", {"needs": ["vpc-cni"]}, {}, "error comes before all others"),
        ("coredns", {"iam_role": {"policy": POLICY}}, {}, "error never calls AWS"),
        ("coredns", {"version": "latest"}, {"coredns_version": "v1.2.3-eksbuild.1"}, "error also"),
        ("kube-proxy", {"version": "v1.36.0-eksbuild.1"}, {}, "error not for kubernetes_version"),
        ("tool", {"iam_role": {"policy": POLICY, "namespace": "a"}}, {}, "error service_account"),
        ("tool", {"iam_role": {}}, {}, "error allows nothing"),
        ("tool", {"default_storage_class": "a"}, {}, "error only for aws-ebs-csi-driver"),
        ("aws-ebs-csi-driver", {"default_storage_class": "GP3"}, {}, "error Kubernetes accepts"),
        ("tool", {"needs": ["tool"]}, {}, "error tool needs tool"),
        ("tool", {"most_recent": True}, {}, "error version: latest"),
        ("tool", {"precedes_agent": True}, {"install_agent": False}, "error has no effect"),
        (
            "vpc-cni",
            {"configuration_values": {"enableNetworkPolicy": "true"}},
            {"enable_calico": True},
            "error conflicts with Calico",
        ),
        (
            "aws-ebs-csi-driver",
            {"configuration_values": {"controller": {"nodeSelector": {"a": "b"}}}},
            {"node_groups": {"other": {}}},
            "error aws-ebs-csi-driver can run nowhere",
        ),
    ],
)
def test_an_addon_is_checked(name, entry, options, words):
    [problem] = said(addons={name: entry}, **options)
    severity, _, words = words.partition(" ")
    assert problem.startswith(f"{severity} addons.{name}")
    assert words in problem


ROLE = {"policy_arns": [READ]}


@pytest.mark.parametrize(
    ("entry", "options", "words"),
    [
        ({"repository": "stable"}, {}, "error start it with https://"),
        ({"repository": None}, {}, "error is required"),
        ({"repository": "https://me:hunter2@example.com"}, {}, "error holds a login"),
        ({"repository": "me:hunter2@example.com"}, {}, "error holds a login"),
        ({"repository": "hunter2@example.com/charts"}, {}, "error holds a login"),
        ({"repository": "https://me:hunter2/x@example.com"}, {}, "error holds a login"),
        ({"repository": "https://m.e:12/hunter2@example.com"}, {}, "error holds a login"),
        ({"chart": "oci://me:hunter2/x@example.com/app"}, {}, "error holds a login"),
        ({"chart": "app@sha256:0a1b"}, {}, "error with no tag"),
        ({"repository": "oci://example.com/charts/app"}, {}, "warning ends in the chart's name"),
        ({"chart": "stable/app"}, {}, "error write app"),
        ({"chart": "oci://example.com/app"}, {}, "error chart is a whole URL"),
        ({"chart": "cluster-autoscaler"}, {}, "error set autoscaling to none"),
        ({"chart": "cilium"}, {"enable_calico": True}, "error beside Calico"),
        ({"chart": "metrics-server"}, {"addons": {"metrics-server": {}}}, "error so does EKS's"),
        ({"name": "env0-agent", "namespace": "env0-agent"}, {}, "error the agent's own release"),
        ({"needs": ["corednss"]}, {}, "error did you mean 'coredns'"),
        ({"repository_username": "me"}, {}, "error required with repository_username"),
        (
            {
                "repository": "http://charts.example.com",
                "repository_username": "me",
                "repository_password_variable": "login",
            },
            {},
            "warning in the clear",
        ),
        ({"values": {"password": "hunter2"}}, {}, "error secret_variables"),
        ({"iam_role": {}}, {}, "error allows nothing"),
        ({"iam_role": {"policy": {"Statement": []}}}, {}, "error has no Statement"),
        ({"iam_role": ROLE}, {"region": "cn-north-1"}, "error out of reach from cn-north-1"),
        ({"iam_role": ROLE, "values": {"serviceAccount": {"create": False}}}, {}, "error no acc"),
        (
            {},
            {"node_groups": {"deployment": TAINTED}, "placement": {"agent": "deployment"}},
            "warning every node group has taints",
        ),
    ],
)
def test_a_release_is_checked(entry, options, words):
    [problem] = said(helm_releases={"app": CHART | entry}, **options)
    severity, _, words = words.partition(" ")
    assert problem.startswith(f"{severity} helm_releases.app")
    assert words in problem
    assert "hunter2" not in problem


def test_an_at_sign_in_a_repositorys_path_is_no_login():
    entry = CHART | {"repository": "https://example.com/gh/me/charts@main"}
    assert said(helm_releases={"app": entry}) == []


def test_releases_are_checked_together():
    releases = {"a": {**CHART, "needs": ["b"]}, "b": {**CHART, "needs": ["a"], "name": "a"}}
    circle, twice = said(helm_releases=releases)
    assert "a needs b needs a" in circle
    assert "a installs a in that namespace too" in twice


def test_the_efs_addon_is_welcome_where_the_stack_has_no_driver():
    assert said(addons={"aws-efs-csi-driver": {}}, create_efs_storage=False) == []


def test_eks_alone_takes_only_the_core_addons():
    addons = {"coredns": {}, "metrics-server": {}}
    [problem] = said(EksOptions, subnet_ids=["subnet-0a", "subnet-0b"], addons=addons)
    assert problem.startswith("error addons.metrics-server: needs an AwsAgentStack")
