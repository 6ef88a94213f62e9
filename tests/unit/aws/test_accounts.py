"""The account, the caller and the keys: what is refused, and where each reaches."""

import pytest

from kubesynth import AwsAgentStack, LogStorageStack, Project
from kubesynth.aws.logs.log_storage_options import LogStorageOptions
from kubesynth.core.options import check_options
from tests.support import stack_json
from tests.support.aws_options import check, verdicts
from tests.support.aws_stacks import (
    ACCOUNT,
    KEY,
    OTHER_KEY,
    agent_stack,
    comes_after,
    linked_agent,
    resource,
    resources,
)

ID, OTHER_ID = "111122223333", "444455556666"
ROLE = f"{ACCOUNT}:role/deployer"
THEIR_ROLE = ROLE.replace(ID, OTHER_ID)
THEIR_POLICY = THEIR_ROLE.replace("role/", "policy/")
S3 = {"bucket": "states", "region": "us-east-1"}


def found(problems):
    return [("warning" if p.warning else "error", ".".join(map(str, p.path))) for p in problems]


@pytest.mark.parametrize(
    ("options", "severity", "place"),
    [
        ({"assume_role_arn": THEIR_ROLE}, "error", "assume_role_arn"),
        ({"permissions_boundary": THEIR_POLICY}, "error", "permissions_boundary"),
        ({"deployment_policy_arns": [THEIR_POLICY]}, "error", "deployment_policy_arns.0"),
        (
            {"cluster_access_entries": {"a": {"principal_arn": THEIR_ROLE, "type": "EC2_LINUX"}}},
            "error",
            "cluster_access_entries.a.principal_arn",
        ),
        (
            {"cluster_access_entries": {"a": {"principal_arn": THEIR_ROLE}}},
            "error",
            "cluster_access_entries.a.principal_arn",
        ),
        ({"admin_principal_arns": [ROLE, THEIR_ROLE]}, "error", "admin_principal_arns.1"),
        ({"deployment_role_arn": THEIR_ROLE}, "warning", "deployment_role_arn"),
        ({"kms_keys": {"efs": KEY.replace(ID, OTHER_ID)}}, "warning", "kms_keys.efs"),
    ],
)
def test_another_accounts_arn(options, severity, place):
    assert found(check(account_id=ID, **options)[1]) == [(severity, place)]
    meant = check(account_id=ID, other_account_ids=[OTHER_ID], **options)[1]
    is_grant = place in ("cluster_access_entries.a.principal_arn", "admin_principal_arns.1")
    can_work = severity == "warning" or (is_grant and "type" not in str(options))
    assert found(meant) == ([] if can_work else [(severity, place)])


def test_what_often_names_another_account_is_not_checked():
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": THEIR_ROLE}
    _, problems = check(
        account_id=ID,
        backend=S3 | {"assume_role_arn": THEIR_ROLE},
        deployment_policy={"Statement": [statement]},
        deployment_policy_arns=["arn:aws:iam::aws:policy/ViewOnlyAccess"],
        tags={"owner_arn": THEIR_ROLE},
    )
    assert problems == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"account_id": "1111-2222-3333"}, "give its 12 digits"),
        ({"assume_role_arn": ROLE, "permissions_boundary": THEIR_POLICY}, "of assume_role_arn is"),
        ({"assume_role_arn": ROLE, "region": "cn-north-1"}, "start it with arn:aws-cn:"),
        ({"assume_role_arn": f"{ACCOUNT}:role/aws-reserved/sso.amazonaws.com/x"}, "use profile"),
        (
            {
                "assume_role_arn": ROLE,
                "enable_cluster_creator_admin_permissions": False,
                "admin_principal_arns": [f"{ACCOUNT}:role/ops"],
            },
            "add it to admin_principal_arns",
        ),
        ({"assume_role_arn": "${TfToken[TOKEN.1]}", "backend": S3}, "backend.assume_role_arn"),
        ({"profile": "${file(1)}"}, "list-profiles"),
        ({"kms_key_arn": "alias/mine"}, "aws kms describe-key"),
        ({"kms_key_arn": KEY, "region": "eu-west-1"}, "give a key there"),
        ({"cluster_log_retention_days": 100}, "use 90 or 120"),
        ({"private_access_cidrs": ["0.0.0.0/0"]}, "list yours"),
        ({"endpoint_public_access": False, "private_access_from_vpc": False}, "only the nodes"),
    ],
)
def test_a_mistake_comes_with_its_fix(options, advice):
    [problem] = check(**options)[1]
    assert advice in problem.message


@pytest.mark.parametrize(
    ("own", "role", "profile"),
    [
        ({}, ROLE, "login"),
        ({"assume_role_arn": THEIR_ROLE}, THEIR_ROLE, "login"),
        ({"assume_role_arn": "none"}, None, "login"),
        ({"profile": "state"}, None, "state"),
        ({"profile": "state", "assume_role_arn": THEIR_ROLE}, THEIR_ROLE, "state"),
    ],
)
def test_who_reaches_the_state(own, role, profile):
    backend = check(assume_role_arn=ROLE, profile="login", backend=S3 | own)[0].state_backend()
    assert (backend.role(), backend.profile) == (role, profile)


@pytest.fixture(scope="module")
def guarded():
    """An agent's stack with everything on, and its logs in another account."""
    project = Project()
    agent = AwsAgentStack(
        project.terraform,
        "agent",
        cluster_name="prod",
        account_id=ID,
        assume_role_arn=ROLE,
        profile="login",
        backend=S3,
        permissions_boundary=f"{ACCOUNT}:policy/boundary",
        kms_key_arn=KEY,
        kms_keys={"logs": OTHER_KEY},
        deletion_protection=True,
        node_groups={"system": {}},
    )
    logs = {"assume_role_arn": THEIR_ROLE, "kms_key_arn": "default"}
    LogStorageStack(project.terraform, "logs", agent=agent, **logs)
    return stack_json(project, "agent"), stack_json(project, "logs")


def test_every_command_runs_as_the_caller(guarded):
    stack, _ = guarded
    commands = [
        provisioner["local-exec"]["interpreter"]
        for body in resources(stack).values()
        for provisioner in body.get("provisioner", [])
    ]
    assert sum("autoscaling" in command for command in commands) == 2 * 3
    commands.append(stack["provider"]["helm"][0]["kubernetes"]["exec"]["args"])
    commands.append(stack["provider"]["kubernetes"][0]["exec"][0]["args"])
    assert all({ROLE, "login"} <= set(command) for command in commands)


def test_logs_in_another_account_take_only_what_works_there(guarded):
    agent, logs = guarded
    [provider] = logs["provider"]["aws"]
    [agents_state] = logs["data"]["terraform_remote_state"].values()
    assert (provider["assume_role"][0]["role_arn"], provider["profile"]) == (THEIR_ROLE, "login")
    assert agents_state["config"]["assume_role"]["role_arn"] == ROLE
    assert ID not in str([provider, logs["resource"]])
    assert resource(agent, "env0_agent_pool.agent")["logs"]["account_id"] == OTHER_ID


@pytest.mark.parametrize(
    ("agent", "own", "expected"),
    [
        ({}, {"profile": "logs"}, [("error", "account_id")]),
        ({"account_id": ID}, {"profile": "logs"}, []),
        (
            {"account_id": ID},
            {"permissions_boundary": THEIR_POLICY},
            [("error", "permissions_boundary")],
        ),
        ({"kms_key_arn": KEY}, {"region": "eu-west-1"}, [("warning", "kms_key_arn")]),
        ({"region": "eu-west-1"}, {"kms_key_arn": KEY}, [("error", "kms_key_arn")]),
    ],
)
def test_the_log_stack_is_checked_with_what_it_inherits(agent, own, expected):
    _, problems = check_options(
        LogStorageOptions, {"agent": linked_agent(check(**agent)[0]), **own}
    )
    assert found(problems) == expected


def test_each_use_has_its_key_and_nodes_wait_for_their_grant(guarded):
    stack, _ = guarded
    cluster, files = (
        resource(stack, a) for a in ("aws_eks_cluster.eks", "aws_efs_file_system.efs")
    )
    assert cluster["encryption_config"]["provider"]["key_arn"] == files["kms_key_id"] == KEY
    assert resource(stack, "aws_cloudwatch_log_group.eks")["kms_key_id"] == OTHER_KEY
    assert cluster["lifecycle"] == files["lifecycle"] == {"prevent_destroy": True}
    for group in resources(stack, "aws_eks_node_group"):
        assert "aws_kms_grant.eks_disks" in comes_after(stack, group)


def test_releases_come_after_the_endpoints_rule(guarded):
    stack, _ = guarded
    for release in resources(stack, "helm_release"):
        assert "aws_security_group.eks_endpoint" in comes_after(stack, release)


def test_the_endpoints_rule_can_be_left_out():
    stack = agent_stack(private_access_from_vpc=False, control_plane_security_group_ids=["sg-0a"])
    assert resource(stack, "aws_security_group.eks_endpoint")["ingress"] == []
    assert "sg-0a" in resource(stack, "aws_eks_cluster.eks")["vpc_config"]["security_group_ids"]


def test_a_placeholder_for_a_key_gets_a_warning_and_no_lookup_that_terraform_would_refuse():
    key = f"{KEY.partition('/')[0]}/1234abcd-12ab-34cd-56ef-1234567890ab"
    [warning] = verdicts(kms_key_arn=key)
    assert warning.startswith(f"warning: kms_key_arn: {key} looks like a placeholder")
    assert "aws_kms_key" not in agent_stack(kms_key_arn=key)["data"]
