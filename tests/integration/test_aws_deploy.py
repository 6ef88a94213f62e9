"""A new project, with Terraform: one `kubesynth apply`, drift, `cdktf deploy`, then a destroy.

The tests follow the project's life, so those that need it deployed come before the destroy.
"""

import base64
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from kubesynth.cli.init import init
from kubesynth.deploy.checks import AddonSettings, addon_problems
from tests.rig import stand_in_kyverno
from tests.rig.aws import inventory
from tests.rig.terraform import changes
from tests.rig.tools import run, tool
from tests.support import run_python
from tests.support.deploying import kubesynth, running_a_deployment, waiting_apply

STACK = "env0-agent"
POLICIES = "mutatingpolicies,validatingpolicies"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    init(folder)
    return folder


def cdktf(command, terraform, project, *args, stack="*", check=True):
    path = f"{Path(sys.executable).parent}{os.pathsep}{terraform.env['PATH']}"
    words = [tool("cdktf"), command, stack, "--auto-approve", "--terraform-parallelism=30", *args]
    return run(words, env={**terraform.env, "PATH": path}, cwd=project, check=check)


def synthesize_with(line, cloud, terraform, project):
    """The starter's config, with this one more option of the agent."""
    file = project / "kubesynth.yaml"
    starter = file.read_text()
    file.write_text(starter.replace("    aws_agent:\n", f"    aws_agent:\n      {line}\n"))
    synth = run_python("-m", "kubesynth", "synth", cwd=project)
    file.write_text(starter)
    assert synth.returncode == 0, synth.stderr
    cloud.stage(terraform, json.loads((terraform.folder / "cdk.tf.json").read_text()))


@pytest.fixture(scope="module")
def stacks(cloud, project):
    """A Terraform for each. None has a kubeconfig."""
    synth = run_python("-m", "kubesynth", "synth", cwd=project)
    assert synth.returncode == 0, synth.stderr
    return {
        folder.name: cloud.terraform(
            json.loads((folder / "cdk.tf.json").read_text()), folder=folder
        )
        for folder in (project / "cdktf.out" / "stacks").iterdir()
    }


@pytest.fixture(scope="module")
def terraform(stacks):
    return stacks[STACK]


@pytest.fixture(scope="module")
def deployed(terraform, project):
    """What the apply printed."""
    return kubesynth(terraform, "apply", "--yes")


@pytest.fixture(scope="module")
def destroyed(cloud, deployed, terraform, project):
    synthesize_with("deletion_protection: false", cloud, terraform, project)
    with stand_in_kyverno.running_its_hook(cloud.kubernetes):
        kubesynth(terraform, "destroy", "--yes", "--skip-synth")


def test_one_apply_deploys_every_stack_with_no_risk(deployed):
    assert f"Applied: {STACK}, {STACK}-kyverno, {STACK}-wait-for." in deployed
    assert set(re.findall(r"id: ([\w-]+)/", deployed)) == {"waits"}


def test_outputs_describe_the_cluster(cloud, terraform, deployed):
    [provider] = cloud.client("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"]
    certificate = base64.b64encode(cloud.kubernetes.ca_file.read_bytes()).decode()
    outputs = {k: v for k, v in terraform.output().items() if not k.startswith("cross-stack")}
    private = [subnet["SubnetId"] for subnet in inventory.subnets(cloud, "internal-elb")]
    assert sorted(outputs.pop("private_subnet_ids")) == sorted(private)
    [address] = cloud.client("ec2").describe_addresses()["Addresses"]
    network = cloud.eks.clusters[STACK]["resourcesVpcConfig"]
    assert outputs == {
        "vpc_id": network["vpcId"],
        "nat_ips": [address["PublicIp"]],
        "node_role_arn": cloud.eks.nodegroups["deployment"]["nodeRole"],
        "node_security_group_id": network["clusterSecurityGroupId"],
        "cluster_name": "env0-agent",
        "cluster_endpoint": cloud.kubernetes.url,
        "cluster_certificate_authority_data": certificate,
        "oidc_provider_arn": provider["Arn"],
    }


def test_subnets_are_in_three_zones_that_eks_supports(cloud, deployed):
    for role in ("elb", "internal-elb"):
        subnets = inventory.subnets(cloud, role)
        assert len(subnets) == 5
        # In this account us-east-1b is use1-az3, and a Local Zone sorts first.
        zones = {subnet["AvailabilityZone"] for subnet in subnets}
        assert zones == {"us-east-1a", "us-east-1c", "us-east-1d"}


def test_nodes_are_private_and_share_one_nat_gateway(cloud, deployed):
    private = {subnet["SubnetId"] for subnet in inventory.subnets(cloud, "internal-elb")}
    assert set(cloud.eks.nodegroups["deployment"]["subnets"]) == private
    [gateway] = cloud.client("ec2").describe_nat_gateways()["NatGateways"]
    assert {cloud.default_route(subnet) for subnet in private} == {gateway["NatGatewayId"]}
    assert cloud.default_route(gateway["SubnetId"]).startswith("igw-")


def test_nodes_have_the_default_shape(cloud, deployed):
    group = cloud.eks.nodegroups["deployment"]
    assert group["version"] == "1.35"
    assert group["capacityType"] == "ON_DEMAND"
    assert group["amiType"] == "AL2023_x86_64_STANDARD"
    assert group["scalingConfig"] == {"minSize": 2, "desiredSize": 2, "maxSize": 20}
    assert group["updateConfig"] == {"maxUnavailablePercentage": 50}


def test_nodes_need_imdsv2_and_have_encrypted_disks(cloud, deployed):
    used = cloud.eks.nodegroups["deployment"]["launchTemplate"]
    [template] = cloud.client("ec2").describe_launch_template_versions(
        LaunchTemplateId=used["id"], Versions=[used["version"]]
    )["LaunchTemplateVersions"]
    [disk] = template["LaunchTemplateData"]["BlockDeviceMappings"]
    assert template["LaunchTemplateData"]["MetadataOptions"]["HttpTokens"] == "required"
    assert disk["Ebs"].items() >= {"Encrypted": True, "VolumeSize": 50, "VolumeType": "gp3"}.items()


def test_the_cni_comes_before_nodes_and_dns_after(cloud, deployed):
    order = [(event.action, event.target) for event in cloud.events].index
    assert order(("CreateAddon ended", "vpc-cni")) < order(("CreateNodegroup", "deployment"))
    assert order(("CreateNodegroup ended", "deployment")) < order(("CreateAddon", "coredns"))
    assert not cloud.events[order(("CreateAddon ended", "coredns"))].releases


def test_the_scaling_group_is_tuned_by_the_real_aws_cli(cloud, deployed):
    group = inventory.scaling_group(cloud)
    assert [process["ProcessName"] for process in group["SuspendedProcesses"]] == ["AZRebalance"]
    assert group["DefaultCooldown"] == 60
    assert {metric["Granularity"] for metric in group["EnabledMetrics"]} == {"1Minute"}


def test_the_autoscalers_role_trusts_the_account_that_its_chart_makes(cloud, deployed):
    release = cloud.releases()["cluster-autoscaler"]
    account = release.values["rbac"]["serviceAccount"]
    role = account["annotations"]["eks.amazonaws.com/role-arn"]
    assert inventory.trusted_subject(cloud, role) == f"{release.namespace}:{account['name']}"
    assert release.values["autoDiscovery"] == {"clusterName": "env0-agent"}
    assert release.values["awsRegion"] == "us-east-1"


def test_the_agent_runs_with_its_pools_secret_and_a_state_key(cloud, deployed):
    [pool], [secret] = cloud.env0("agent_pool"), cloud.env0("agent_secret")
    agent = cloud.releases()["env0-agent"]
    assert (pool["name"], secret["agent_id"]) == ("env0-agent", pool["id"])
    assert (agent.namespace, agent.version, agent.status) == ("env0-agent", "v5.5.6", "deployed")
    assert agent.values["agentAccessToken"] == secret["secret"]
    key = base64.b64decode(agent.values["env0StateEncryptionKey"], validate=True).decode()
    assert len(key) == 32
    assert key.isalnum()
    deployment = cloud.kubernetes.get("deployment", "env0-agent", "--namespace=env0-agent")
    assert deployment["status"]["readyReplicas"] == 1


def test_the_creator_can_use_the_cluster_and_nobody_else(cloud, terraform, deployed):
    def get_secrets(caller):
        command = [tool("aws"), "eks", "get-token", "--cluster-name", STACK, "--region=us-east-1"]
        credential = json.loads(run(command, env={**terraform.env, **caller.env}).stdout)
        token = credential["status"]["token"]
        return cloud.kubernetes.kubectl("get", "secrets", f"--token={token}", check=False)

    assert get_secrets(cloud.creator).returncode == 0
    assert "You must be logged in" in get_secrets(cloud.new_caller("stranger")).stderr


def test_no_secret_is_printed(cloud, deployed):
    assert "helm_release.agent" in deployed
    for secret in cloud.releases()["env0-agent"].values.values():
        assert secret not in deployed


def test_hosted_state_needs_no_efs(cloud, deployed):
    assert set(cloud.releases()) == {"cluster-autoscaler", "env0-agent", "kyverno"}
    assert cloud.client("efs").describe_file_systems()["FileSystems"] == []


def test_the_policy_is_applied_on_the_new_cluster(cloud, deployed):
    kinds = [policy["kind"] for policy in cloud.kubernetes.get(POLICIES)["items"]]
    assert kinds == ["MutatingPolicy", "ValidatingPolicy"]
    assert cloud.releases()["kyverno"].version == "3.9.0"


def test_kyvernos_webhook_would_block_the_agents_removal(cloud, deployed):
    agent = ["deployment", "env0-agent", "--namespace=env0-agent", "--dry-run=server"]
    refusal = cloud.kubernetes.kubectl("delete", *agent, check=False).stderr
    assert "failed calling webhook" in refusal


@pytest.mark.parametrize("name", ["kyverno", "wait-for"])
def test_the_later_stacks_have_empty_plans(stacks, deployed, name):
    assert stacks[f"{STACK}-{name}"].pending() == ""


def test_terraform_can_import_into_the_stack(terraform, deployed):
    """An import knows less than a plan does, so a count that plans may still stop it."""
    group = "aws_cloudwatch_log_group.eks"
    run([terraform.program, "state", "rm", group], env=terraform.env, cwd=terraform.folder)
    assert "Import successful" in terraform.run("import", group, f"/aws/eks/{STACK}/cluster").stdout


def test_a_second_plan_is_empty_after_the_autoscaler_adds_nodes(cloud, terraform, deployed):
    cloud.eks.nodegroups["deployment"]["scalingConfig"]["desiredSize"] = 7
    assert terraform.pending() == ""


def test_new_nodes_get_the_group_settings_again_and_nothing_else_changes(terraform, deployed):
    plan = terraform.plan("-refresh=false", "-replace=aws_eks_node_group.eks")
    assert changes(plan) == {
        "aws_eks_node_group.eks": "replace",
        "random_id.autoscaler_group_settings": "replace",
    }


def test_drift_and_a_skipped_version_are_found(cloud, terraform, deployed, monkeypatch):
    """As if the upgrades to 1.34 and 1.35 had been synthesized, and never applied."""
    monkeypatch.setitem(cloud.eks.clusters[STACK], "version", "1.33")
    monkeypatch.setitem(cloud.eks.nodegroups["deployment"]["scalingConfig"], "maxSize", 9)
    said = kubesynth(terraform, "apply", "--yes", f"--stack={STACK}", status=1)
    assert f"id: version-step/{STACK}/aws_eks_cluster.eks/1.33-1.35" in said
    assert "aws_eks_node_group.eks (was changed outside Terraform)" in said
    assert "max_capacity: 9 -> 20" in said
    assert cloud.eks.clusters[STACK]["version"] == "1.33"


def test_cdktf_deploy_mends_the_drift_that_plan_finds(cloud, terraform, project, deployed):
    cloud.kubernetes.kubectl("delete", "validatingpolicies", "--all")
    said = kubesynth(terraform, "plan", "--check", f"--stack={STACK}-wait-for", status=1)
    assert "(was deleted outside Terraform)" in said
    cdktf("deploy", terraform, project)
    assert len(cloud.kubernetes.get(POLICIES)["items"]) == 2


def test_addon_settings_are_checked_against_the_schema_that_eks_gives(terraform, monkeypatch):
    for name, value in terraform.env.items():
        monkeypatch.setenv(name, value)
    stack = SimpleNamespace(name=STACK, providers={"aws": {"region": "us-east-1"}})
    settings = {"replicaCount": "three", "replicas": 3, "tolerations": "${local.unknown}"}
    said = "\n".join(map(str, addon_problems(stack, [AddonSettings("coredns", "v1", settings)])))
    assert "addons.coredns.configuration_values.replicaCount: breaks the rule `type" in said
    assert "'replicas' was unexpected" in said
    assert "three" not in said


def test_a_new_token_waits_for_the_running_deployment(cloud, terraform, project, deployed):
    tokens = cloud.env0("agent_secret")
    synthesize_with("agent_token_rotation: second", cloud, terraform, project)
    with (
        running_a_deployment(cloud.kubernetes, "env0-agent") as end,
        waiting_apply(terraform, "--skip-synth", f"--stack={STACK}") as said,
    ):
        assert "waiting for env0-agent/running" in said
        assert cloud.env0("agent_secret") == tokens
        end()
    [token] = cloud.env0("agent_secret")
    assert token not in tokens
    assert cloud.releases()["env0-agent"].values["agentAccessToken"] == token["secret"]


def test_the_guard_stops_a_destroy_before_kyverno_goes(cloud, terraform, deployed):
    said = kubesynth(terraform, "destroy", "--yes", "--skip-synth", status=1)
    assert "(from deletion_protection)" in said
    assert "-target" not in said
    assert "kyverno" in cloud.releases()
    said = kubesynth(terraform, "destroy", "--yes", "--skip-synth", f"--stack={STACK}", status=2)
    assert f"add --stack {STACK}-kyverno" in said


def test_a_deploy_that_would_lose_the_state_key_is_refused(cloud, terraform, project, deployed):
    synthesize_with("install_agent: false", cloud, terraform, project)
    result = cdktf("deploy", terraform, project, "--skip-synth", stack=STACK, check=False)
    assert result.returncode == 1
    assert "unless_deletion_protection_is_false" in result.stdout + result.stderr
    assert "env0-agent" in cloud.releases()


def test_destroy_leaves_nothing(cloud, destroyed):
    assert inventory.leftovers(cloud) == {}


def test_kyverno_takes_its_crds_and_webhook_with_it(cloud, destroyed):
    assert cloud.kubernetes.get("crds,validatingwebhookconfigurations")["items"] == []


@pytest.mark.parametrize("name", ["kyverno", "wait-for"])
def test_a_destroy_can_be_repeated_with_the_cluster_gone(stacks, destroyed, name):
    assert "0 destroyed" in stacks[f"{STACK}-{name}"].destroy().stdout


def test_releases_go_before_the_nodes_access_and_routes_they_need(cloud, destroyed):
    actions = {event.action for event in cloud.events}
    assert actions >= {"DeleteNodegroup", "DisassociateAccessPolicy", "DeleteRoute"}
    assert inventory.stranded(cloud) == {}
