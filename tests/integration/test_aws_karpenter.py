"""Karpenter's life: one apply, an empty plan, and a destroy that strands no instance.

The tests follow that life, so each stage's tests come before the next stage's.
"""

import json

import pytest

from kubesynth import AwsAgentStack, Project
from tests.rig.aws import inventory
from tests.rig.processes import wait_until
from tests.rig.stand_in_karpenter import CLASSES, POOLS, Controller
from tests.support import stack_json

TAGS = {"Owner": "Zoë & Co", "Cost": "${not} %{evaluated} {{ .Values }}"}
SCRIPT = '#!/bin/bash\necho "${HOME}" {{ .Release.Name }} 100%\n'


@pytest.fixture(scope="module")
def terraform(cloud, tmp_path_factory):
    project, folder = Project(), tmp_path_factory.mktemp("project")
    AwsAgentStack(
        project.terraform,
        "agent",
        cluster_name="agent",
        azs=["us-east-1a", "us-east-1c"],
        private_subnets_cidr_blocks=["172.16.0.0/21", "172.16.16.0/21"],
        public_subnets_cidr_blocks=["172.16.8.0/22", "172.16.24.0/22"],
        create_efs_storage=False,
        deletion_protection=False,
        autoscaling="karpenter",
        karpenter={"tags": TAGS, "user_data": SCRIPT},
    )
    for path, file in project.render().items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(file.text)
    stack = stack_json(project, "agent")
    terraform = cloud.terraform(stack, folder=folder / "cdktf.out/stacks/agent")
    terraform.apply()
    return terraform


@pytest.fixture(scope="module")
def controller(cloud, terraform):
    controller = Controller(cloud)
    with controller.running():
        yield controller


def get(cloud, path):
    return cloud.kubernetes.request("GET", f"{path}/deployment").json()


def instances(cloud):
    filters = [
        {"Name": "tag-key", "Values": ["karpenter.sh/nodepool"]},
        {"Name": "instance-state-name", "Values": ["running"]},
    ]
    found = cloud.client("ec2").describe_instances(Filters=filters)["Reservations"]
    return [instance["InstanceId"] for each in found for instance in each["Instances"]]


def test_one_apply_installs_everything_and_leaves_nothing_to_plan(cloud, terraform):
    statuses = {chart: release.status for chart, release in cloud.releases().items()}
    charts = ("karpenter-crd", "karpenter", "karpenter-nodes", "env0-agent")
    assert statuses == dict.fromkeys(charts, "deployed")
    assert terraform.pending() == ""


def test_the_node_class_names_what_exists_and_keeps_text_as_text(cloud, terraform):
    spec = get(cloud, CLASSES)["spec"]
    private = {subnet["SubnetId"] for subnet in inventory.subnets(cloud, "internal-elb")}
    assert {term["id"] for term in spec["subnetSelectorTerms"]} == private
    profile = cloud.client("iam").get_instance_profile(InstanceProfileName=spec["instanceProfile"])
    [role] = profile["InstanceProfile"]["Roles"]
    assert cloud.eks.entries[role["Arn"]]["type"] == "EC2_LINUX"
    assert spec["tags"] == {**TAGS, "Name": "agent-karpenter"}
    assert SCRIPT in spec["userData"]


def test_the_controller_has_its_role_and_its_queue_gets_the_events(cloud, terraform):
    values = cloud.releases()["karpenter"].values
    role = values["serviceAccount"]["annotations"]["eks.amazonaws.com/role-arn"]
    assert inventory.trusted_subject(cloud, role) == "kube-system:karpenter"
    queue, events = (
        cloud.arn("sqs", values["settings"]["interruptionQueue"]),
        cloud.client("events"),
    )
    delivered = set()
    for rule in events.list_rules()["Rules"]:
        [target] = events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
        assert target["Arn"] == queue
        delivered |= set(json.loads(rule["EventPattern"])["detail-type"])
    assert delivered >= {"AWS Health Event", "EC2 Spot Instance Interruption Warning"}


def test_a_destroy_ends_the_pools_nodes_and_stops_at_any_other(cloud, terraform, controller):
    for path in (CLASSES, POOLS):
        copy = json.dumps({**get(cloud, path), "metadata": {"name": "deployment"}})
        own = json.loads(copy.replace('"deployment"', '"own"'))
        cloud.kubernetes.request("POST", path, own).raise_for_status()
    ours, other = controller.launch("deployment"), controller.launch("own")

    result = terraform.destroy(check=False)

    assert result.returncode == 1
    assert f"Karpenter still has the instances {other}." in " ".join(result.stdout.split())
    assert ours not in result.stdout
    assert instances(cloud) == [other]
    assert set(cloud.releases()) == {"karpenter", "karpenter-crd"}


def test_the_next_destroy_leaves_nothing(cloud, terraform, controller):
    for path in (POOLS, CLASSES):
        cloud.kubernetes.request("DELETE", f"{path}/own").raise_for_status()
    wait_until(lambda: not cloud.kubernetes.request("GET", f"{CLASSES}/own").ok, "its node to end")

    terraform.destroy()

    assert instances(cloud) == []
    assert inventory.leftovers(cloud) == {}
    assert inventory.stranded(cloud) == {}
    assert cloud.client("sqs").list_queues().get("QueueUrls", []) == []
    assert cloud.client("iam").list_instance_profiles()["InstanceProfiles"] == []
