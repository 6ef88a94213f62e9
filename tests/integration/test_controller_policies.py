"""The controllers' policies, against the calls in their source, by an offline IAM evaluator.

The calls are those of karpenter-provider-aws v1.14.1 with a given instance profile, and of
cluster-autoscaler 1.29.5 to 1.36.1.
"""

import json
import re

import pytest

from tests.rig.iam_evaluator import Call, evaluate
from tests.support.aws_stacks import agent_stack, resource

ACCOUNT, REGION = "111122223333", "eu-west-1"
IAM = f"arn:aws:iam::{ACCOUNT}"


def arn(service, name, region=REGION, account=ACCOUNT):
    return f"arn:aws:{service}:{region}:{account}:{name}"


KEY = arn("kms", "key/0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69")
CLUSTER, QUEUE, NODE_ROLE = arn("eks", "cluster/prod"), arn("sqs", "prod"), f"{IAM}:role/nodes"
APPLIED = {
    "aws_eks_cluster.eks.arn": CLUSTER,
    "aws_sqs_queue.karpenter.arn": QUEUE,
    "aws_iam_role.karpenter_nodes.arn": NODE_ROLE,
}
INSTANCE, TEMPLATE = arn("ec2", "instance/i-1"), arn("ec2", "launch-template/lt-1")
TO_EC2 = {"iam:PassedToService": "ec2.amazonaws.com"}


def karpenters_tags(cluster):
    return {
        f"kubernetes.io/cluster/{cluster}": "owned",
        "karpenter.sh/nodepool": "deployment",
        "karpenter.k8s.aws/ec2nodeclass": "deployment",
        "eks:eks-cluster-name": cluster,
    }


def having(tags):
    return {f"aws:ResourceTag/{key}": value for key, value in tags.items()}


def giving(tags):
    return {**{f"aws:RequestTag/{k}": value for k, value in tags.items()}, "aws:TagKeys": [*tags]}


def creations(tags):
    """EC2 asks about each thing that a call creates, and about tagging it."""
    made = {
        "CreateLaunchTemplate": ["launch-template"],
        "CreateFleet": ["fleet", "instance", "volume"],
        "RunInstances": ["instance", "volume", "network-interface", "spot-instances-request"],
    }
    for action, kinds in made.items():
        for new in (arn("ec2", f"{kind}/new") for kind in kinds):
            yield Call(f"ec2:{action}", new, giving(tags))
            yield Call("ec2:CreateTags", new, {**giving(tags), "ec2:CreateAction": action})


def changes(tags):
    yield Call("ec2:TerminateInstances", INSTANCE, having(tags))
    yield Call("ec2:CreateTags", INSTANCE, having(tags) | giving({"karpenter.sh/nodeclaim": "a"}))
    for action in ("DeleteLaunchTemplate", "CreateFleet", "RunInstances"):
        yield Call(f"ec2:{action}", TEMPLATE, having(tags))


def scalings(cluster, region=REGION):
    group = arn("autoscaling", "autoScalingGroup:1:autoScalingGroupName/eks-deployment", region)
    tags = {"k8s.io/cluster-autoscaler/enabled": "true"}
    tags[f"k8s.io/cluster-autoscaler/{cluster}"] = "owned"
    for action in ("SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"):
        yield Call(f"autoscaling:{action}", group, having(tags) | {"aws:RequestedRegion": region})


def reads(service, names):
    return [Call(f"{service}:Describe{name}") for name in names.split()]


OURS = karpenters_tags("prod")
KARPENTER_NEEDS = [
    *creations(OURS),
    *changes(OURS),
    *(
        Call(f"ec2:{action}", used)
        for action in ("CreateFleet", "RunInstances")
        for used in (arn("ec2", "image/ami-1", account=""), arn("ec2", "subnet/subnet-1"))
    ),
    Call("ec2:RunInstances", arn("ec2", "security-group/sg-1")),
    *reads("ec2", "CapacityReservations Images Instances InstanceStatus InstanceTypeOfferings"),
    *reads("ec2", "InstanceTypes LaunchTemplates PlacementGroups SecurityGroups SpotPriceHistory"),
    *reads("ec2", "Subnets"),
    Call("eks:DescribeCluster", CLUSTER),
    Call("pricing:GetProducts", context={"aws:RequestedRegion": "eu-central-1"}),
    Call("ssm:GetParameter", arn("ssm", "parameter/aws/service/eks/optimized-ami/x", account="")),
    *(Call(f"sqs:{name}", QUEUE) for name in ("GetQueueUrl", "ReceiveMessage", "DeleteMessage")),
    Call("iam:ListInstanceProfiles"),
    Call("iam:GetInstanceProfile", f"{IAM}:instance-profile/prod_123"),
    Call("iam:PassRole", NODE_ROLE, TO_EC2),
    Call(
        "iam:CreateServiceLinkedRole",
        f"{IAM}:role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot",
        {"iam:AWSServiceName": "spot.amazonaws.com"},
    ),
    Call("kms:GenerateDataKeyWithoutPlaintext", KEY),
    Call("kms:CreateGrant", KEY, {"kms:GrantIsForAWSResource": "true"}),
]
KARPENTER_MUST_NOT = [
    *creations(karpenters_tags("prod-2")),
    *changes(karpenters_tags("prod-2")),
    # A managed group's node, of this very cluster.
    *changes({"kubernetes.io/cluster/prod": "owned", "eks:nodegroup-name": "deployment"}),
    # A cluster of the same name, in another region.
    Call("ec2:TerminateInstances", arn("ec2", "instance/i-1", "us-east-1"), having(OURS)),
    # Making another's instance its own, or the reverse.
    Call("ec2:CreateTags", INSTANCE, giving(OURS)),
    Call("ec2:CreateTags", INSTANCE, having(OURS) | giving(karpenters_tags("prod-2"))),
    Call("eks:DescribeCluster", arn("eks", "cluster/prod-2")),
    Call("sqs:ReceiveMessage", arn("sqs", "prod-2")),
    Call("ssm:GetParameter", arn("ssm", "parameter/database/password")),
    Call("iam:PassRole", f"{IAM}:role/admin", TO_EC2),
    Call("iam:AddRoleToInstanceProfile", f"{IAM}:instance-profile/prod_123"),
    Call("kms:CreateGrant", KEY),
    Call("kms:Decrypt", arn("kms", "key/other")),
]
AUTOSCALER_NEEDS = [
    *scalings("prod"),
    *reads("autoscaling", "AutoScalingGroups LaunchConfigurations ScalingActivities"),
    *reads("ec2", "Images InstanceTypes LaunchTemplateVersions"),
    Call("ec2:GetInstanceTypesFromInstanceRequirements"),
    Call("eks:DescribeNodegroup", arn("eks", "nodegroup/prod/deployment/1")),
]
AUTOSCALER_MUST_NOT = [
    *scalings("prod-2"),
    # A cluster of the same name, in another region.
    *scalings("prod", "us-east-1"),
    Call("autoscaling:DescribeAutoScalingGroups", context={"aws:RequestedRegion": "us-east-1"}),
    Call("ec2:TerminateInstances", INSTANCE),
]


@pytest.mark.parametrize(
    ("autoscaling", "role", "needed", "forbidden"),
    [
        ("karpenter", "karpenter", KARPENTER_NEEDS, KARPENTER_MUST_NOT),
        ("cluster-autoscaler", "autoscaler", AUTOSCALER_NEEDS, AUTOSCALER_MUST_NOT),
    ],
    ids=["karpenter", "cluster-autoscaler"],
)
def test_a_controller_may_make_its_calls_and_no_others(
    autoscaling, role, needed, forbidden, tmp_path
):
    stack = agent_stack(region=REGION, autoscaling=autoscaling, kms_key_arn=KEY)
    text = resource(stack, f"aws_iam_role_policy.{role}")["policy"]
    policy = json.loads(re.sub(r"\$\{(.*?)\}", lambda found: APPLIED[found[1]], text))
    calls = needed + forbidden

    verdicts = evaluate(policy, calls, account=ACCOUNT, region=REGION, home=tmp_path)

    expected = ["Allowed"] * len(needed) + ["ImplicitlyDenied"] * len(forbidden)
    judged = zip(calls, verdicts, expected, strict=True)
    assert [(call, verdict) for call, verdict, right in judged if verdict != right] == []
