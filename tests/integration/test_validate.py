"""`validate` finds no error and no warning, at both ends of each version range."""

from functools import cache

import pytest

from tests.rig import samples
from tests.rig.tools import ROOT
from tests.support import fleet

TOOLCHAINS = [
    ("terraform", "bindings"),
    ("tofu", "newest"),
    ("terraform-oldest", "bindings"),
]
EXISTING_NETWORK = {"vpc_id": "vpc-0000000000000000a", "private_subnet_ids": samples.SUBNETS}


def every_part():
    stack = samples.parts(*samples.PARTS)
    # The stock bindings pin a user's providers to one version each.
    for provider in stack["terraform"]["required_providers"].values():
        del provider["version"]
    return stack


STACKS = {
    "everything": lambda: samples.agent_with_logs(
        tags={"Team": "platform"},
        nat_gateway_per_zone=True,
        admin_principal_arns=[f"arn:aws:iam::{samples.ACCOUNT}:role/ops"],
        deployment_policy={"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]},
        project_ids=["first-project"],
    )["agent"],
    "existing things": lambda: samples.agent(
        **EXISTING_NETWORK,
        endpoint_public_access=False,
        create_efs_storage=False,
        agent_token_variable="agent_token",
        state_key_variable="state_key",
        deployment_role_arn=f"arn:aws:iam::{samples.ACCOUNT}:role/deployments",
    ),
    "every part": every_part,
    "logs": lambda: samples.agent_with_logs()["logs"],
    "gke": lambda: samples.gke(project="my-project"),
}


@cache
def stack(name):
    return STACKS[name]()


def diagnostics(terraform, stack):
    terraform.add_stand_in("env0/env0", terraform.folder)
    return terraform.write(stack).init("-backend=false").validate()


@pytest.mark.parametrize(("program", "providers"), TOOLCHAINS)
@pytest.mark.parametrize("name", STACKS)
def test_a_stack_is_valid(new_terraform, name, program, providers):
    assert diagnostics(new_terraform(program, providers), stack(name)) == []


@pytest.mark.parametrize(("program", "providers"), [("terraform", "newest"), ("tofu", "bindings")])
def test_the_example_app_is_valid(new_terraform, program, providers):
    committed = (ROOT / "cdktf.out" / "stacks" / "env0-agent" / "cdk.tf.json").read_text()
    assert diagnostics(new_terraform(program, providers), committed) == []


@pytest.mark.parametrize(("program", "providers"), TOOLCHAINS[1:])
def test_a_fleets_cluster_with_karpenter_is_valid(new_terraform, tmp_path, program, providers):
    golden = {"ami_id": "ami-12345678", "ssh_key_name": "ops"}
    groups = {**fleet.AGENT["node_groups"], "golden": golden}
    stacks = fleet.write_project(tmp_path, autoscaling="karpenter", node_groups=groups)
    for name in ("prod", "prod-kyverno"):
        assert diagnostics(new_terraform(program, providers), stacks[name]) == []


def test_validate_notices_a_misspelt_argument(new_terraform):
    broken = samples.gke()
    broken["resource"]["helm_release"]["nfs"]["namspace"] = "default"
    [found] = diagnostics(new_terraform(), broken)
    assert "namspace" in found


def test_an_old_terraform_is_told_that_the_s3_lock_file_needs_a_newer_one(new_terraform):
    terraform = new_terraform("terraform-oldest")
    terraform.write(samples.gke(backend={"bucket": "state", "region": "us-east-1"}))
    refusal = terraform.run("init", "-backend=false", check=False)
    assert "Unsupported Terraform Core version" in refusal.stderr
