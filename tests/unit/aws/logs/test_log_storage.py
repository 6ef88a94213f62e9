import pytest

from kubesynth import AwsAgentStack, LogStorageStack, Project
from kubesynth.aws.logs.log_storage_options import LogStorageOptions
from kubesynth.aws.options import AwsAgentOptions
from kubesynth.core.options import check_options
from tests.support import problems, stack_json
from tests.support.aws_stacks import KEY, document, linked_agent, resource, resources, shared_stack

IDS = {"agent_key": "pool-1", "external_id": "org-1"}


def alone(**options):
    project = Project()
    LogStorageStack(project.terraform, "logs", **IDS, **options)
    return stack_json(project, "logs")


def test_tables_have_the_names_and_keys_that_env_zero_expects():
    tables = resources(alone(), "aws_dynamodb_table").values()
    assert [(table["name"], table["attribute"]) for table in tables] == [
        (
            "deployment-step-service-prod-logs-pool-1",
            [{"name": "id", "type": "S"}, {"name": "timestamp", "type": "N"}],
        ),
        (
            "deployment-step-service-prod-remote-run-logs-pool-1",
            [{"name": "deploymentLogId", "type": "S"}, {"name": "offsetStart", "type": "N"}],
        ),
    ]
    for table in tables:
        assert table["lifecycle"] == {"prevent_destroy": True}
        assert table["deletion_protection_enabled"] is True


@pytest.mark.parametrize(
    ("role", "name", "writes"),
    [
        ("reader", "RoleAssumedByEnv0ToReadLogsFromAgent", False),
        ("writer", "RoleAssumedByEnv0ToWriteLogsToAgent", True),
    ],
)
def test_roles_trust_env_zero_with_the_external_id(role, name, writes):
    stack = alone()
    body = resource(stack, f"aws_iam_role.logs_{role}")
    assert (body["name"], body["max_session_duration"]) == (name, 18000)
    [trust] = document(body["assume_role_policy"])["Statement"]
    assert trust["Principal"] == {"AWS": "arn:aws:iam::913128560467:root"}
    assert trust["Condition"] == {"StringEquals": {"sts:ExternalId": "org-1"}}
    [grant] = document(resource(stack, f"aws_iam_role_policy.logs_{role}")["policy"])["Statement"]
    assert ("dynamodb:PutItem" in grant["Action"]) == writes
    assert grant["Resource"] == [f"${{{a}.arn}}" for a in resources(stack, "aws_dynamodb_table")]


def test_beside_an_agent_the_wiring_runs_one_way():
    agent, logs = shared_stack("everything"), shared_stack("logs")
    assert resource(agent, "env0_agent_pool.agent")["logs"] == {
        "account_id": "${data.aws_caller_identity.agent.account_id}",
        "region": "eu-west-1",
        "external_id": "${data.env0_organization.agent.id}",
    }
    assert "terraform_remote_state" not in agent["data"]
    assert "aws_dynamodb_table" not in agent["resource"]
    [source] = logs["data"]["terraform_remote_state"].values()
    assert source["config"]["key"] == agent["terraform"]["backend"]["s3"]["key"]
    assert logs["terraform"]["backend"]["s3"]["key"] == "logs/terraform.tfstate"
    assert logs["provider"] == {"aws": [{"region": "eu-west-1"}]}


def test_the_pool_learns_of_tables_in_another_region():
    project = Project()
    agent = AwsAgentStack(project.terraform, "agent", cluster_name="prod")
    LogStorageStack(project.terraform, "logs", agent=agent, region="eu-north-1")
    pool = resource(stack_json(project, "agent"), "env0_agent_pool.agent")
    assert pool["logs"]["region"] == "eu-north-1"
    [source] = stack_json(project, "logs")["data"]["terraform_remote_state"].values()
    assert source["config"]["path"] == "../../../terraform.agent.tfstate"

    LogStorageStack(project.terraform, "again", agent=agent, create_roles=False)
    assert problems(project) == ["again.agent: has a log stack already; remove one of them"]


def test_a_second_stack_in_the_account_adds_its_tables_to_the_same_roles():
    stack = alone(create_roles=False)
    assert "aws_iam_role" not in stack["resource"]
    policy = resource(stack, "aws_iam_role_policy.logs_writer")
    assert policy["name"] == "logs-pool-1"
    assert policy["role"] == "${data.aws_iam_role.logs_writer.name}"


@pytest.mark.parametrize("second", [{}, {"create_roles": True}, {"create_roles": False}])
def test_two_stacks_that_might_share_an_account_must_say_so(second, capsys):
    project = Project()
    LogStorageStack(project.terraform, "a", **IDS)
    LogStorageStack(project.terraform, "b", **IDS, **second)
    project.render()
    assert ("b.create_roles: a creates IAM roles" in capsys.readouterr().err) == (not second)


def test_two_stacks_in_one_account_cannot_both_create_the_roles():
    project = Project()
    for id in "ab":
        LogStorageStack(project.terraform, id, **IDS, account_id="111122223333", create_roles=True)
    [problem] = problems(project)
    assert problem.startswith("b.create_roles: a creates IAM roles of the same names in account")


def test_a_refused_agent_hides_no_error_and_adds_none():
    project = Project()
    agent = AwsAgentStack(project.terraform, "agent", cluster_name="a b")
    LogStorageStack(project.terraform, "logs", agent=agent)
    LogStorageStack(project.terraform, "other", agent="agent")
    assert [problem.partition(":")[0] for problem in problems(project)] == [
        "agent.cluster_name",
        "other.agent",
    ]


@pytest.mark.parametrize(
    ("agent", "options", "refused"),
    [
        (None, {}, ["agent_key", "external_id"]),
        (None, {**IDS, "region": "cn-north-1"}, ["region"]),
        ({}, {}, []),
        ({}, {"agent_key": "pool-1"}, ["agent_key"]),
        ({"region": "us-gov-west-1"}, {"region": "us-east-1"}, ["region"]),
        ({"install_agent": False}, {}, ["agent_key", "external_id"]),
        ({"agent_token_variable": "token"}, IDS, []),
    ],
)
def test_options_in_both_modes(agent, options, refused):
    agent = None if agent is None else linked_agent(AwsAgentOptions(cluster_name="prod", **agent))
    _, found = check_options(LogStorageOptions, {**options, "agent": agent})
    assert [problem.path[0] for problem in found] == refused


def test_the_agent_is_no_key_of_the_schema():
    assert "agent" not in LogStorageOptions.model_json_schema()["properties"]


@pytest.mark.parametrize(
    ("agents", "own", "inherits"),
    [
        (None, None, True),
        (None, "111122223333", True),
        (None, "444455556666", False),
        ("444455556666", "444455556666", True),
    ],
)
def test_the_agents_key_stays_out_of_another_account(agents, own, inherits):
    key = "arn:aws:kms:us-east-1:111122223333:key/0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69"
    agent = linked_agent(AwsAgentOptions(cluster_name="prod", kms_key_arn=key, account_id=agents))
    options, found = check_options(LogStorageOptions, {"agent": agent, "account_id": own})
    assert options.with_defaults().kms_key_arn == (key if inherits else None)
    warnings = [(problem.path, problem.warning) for problem in found]
    assert warnings == ([] if inherits else [(("kms_key_arn",), True)])


@pytest.mark.parametrize("key", [None, KEY])
def test_a_key_encrypts_both_tables(key):
    project = Project()
    LogStorageStack(project.terraform, "logs", **IDS, kms_key_arn=key)
    tables = resources(stack_json(project, "logs"), "aws_dynamodb_table").values()
    expected = key and {"enabled": True, "kms_key_arn": key}
    assert [table.get("server_side_encryption") for table in tables] == [expected] * 2
