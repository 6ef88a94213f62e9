"""The log stack alone, with its state in S3."""

import json

import pytest

from tests.rig import samples
from tests.rig.aws import inventory

DEPLOYMENTS = "deployment-step-service-prod-logs-pool-1"
REMOTE_RUNS = "deployment-step-service-prod-remote-run-logs-pool-1"
READ = {"DescribeTable", "Query", "Scan", "GetItem", "BatchGetItem"}
WRITE = READ | {"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"}
STATE = {"Bucket": "state", "Key": "prod/stack/terraform.tfstate"}


@pytest.fixture(scope="module")
def terraform(cloud):
    cloud.client("s3").create_bucket(Bucket="state")
    backend = {"bucket": "state", "region": "us-east-1", "key_prefix": "prod"}
    terraform = cloud.terraform(samples.logs(backend=backend))
    terraform.apply()
    return terraform


@pytest.mark.parametrize(
    ("name", "hash_key", "range_key"),
    [(DEPLOYMENTS, "id", "timestamp"), (REMOTE_RUNS, "deploymentLogId", "offsetStart")],
)
def test_a_table_has_the_keys_that_env0_writes(cloud, terraform, name, hash_key, range_key):
    dynamodb = cloud.client("dynamodb")
    table = dynamodb.describe_table(TableName=name)["Table"]
    assert [key["AttributeName"] for key in table["KeySchema"]] == [hash_key, range_key]
    assert table["BillingModeSummary"]["BillingMode"] == "PAY_PER_REQUEST"
    assert table["DeletionProtectionEnabled"]
    dynamodb.put_item(TableName=name, Item={hash_key: {"S": "a"}, range_key: {"N": "1"}})
    backups = dynamodb.describe_continuous_backups(TableName=name)["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("RoleAssumedByEnv0ToReadLogsFromAgent", READ),
        ("RoleAssumedByEnv0ToWriteLogsToAgent", WRITE),
    ],
)
def test_a_role_lets_env0_use_those_tables_only(cloud, terraform, name, actions):
    role = inventory.roles(cloud)[name]
    [trust] = role["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"AWS": "arn:aws:iam::913128560467:root"}
    assert trust["Condition"] == {"StringEquals": {"sts:ExternalId": "org-1"}}
    assert role["MaxSessionDuration"] == 18000
    [grant] = inventory.inline_statements(cloud, name)
    assert set(grant["Action"]) == {f"dynamodb:{action}" for action in actions}
    tables = {cloud.arn("dynamodb", f"table/{table}") for table in (DEPLOYMENTS, REMOTE_RUNS)}
    assert set(grant["Resource"]) == tables


def test_the_state_is_in_the_bucket_and_encrypted(cloud, terraform):
    state = cloud.client("s3").get_object(**STATE)
    assert state["ServerSideEncryption"] == "AES256"
    assert json.load(state["Body"])["outputs"]["agent_key"]["value"] == "pool-1"


def test_someone_elses_lock_stops_a_run(cloud, terraform):
    lock = {**STATE, "Key": STATE["Key"] + ".tflock"}
    cloud.client("s3").put_object(**lock, Body=json.dumps({"ID": "theirs"}))
    try:
        assert "Error acquiring the state lock" in terraform.pending()
    finally:
        cloud.client("s3").delete_object(**lock)


def test_destroy_is_refused(cloud, terraform):
    assert "prevent_destroy" in terraform.destroy(check=False).stderr
    assert inventory.leftovers(cloud)["tables"] == [DEPLOYMENTS, REMOTE_RUNS]


def test_a_plan_refuses_credentials_for_another_account_than_the_agents(cloud, tmp_path):
    stacks = samples.agent_with_logs()
    terraform = cloud.terraform(stacks["logs"], folder=tmp_path / "cdktf.out/stacks/logs")

    def plan_beside_an_agent_in(account):
        values = {n: account if "account_id" in n else "id-2" for n in stacks["agent"]["output"]}
        outputs = {n: {"value": value, "type": "string"} for n, value in values.items() if value}
        state = {"version": 4, "lineage": "agent", "outputs": outputs}
        (tmp_path / "terraform.agent.tfstate").write_text(json.dumps(state))
        return " ".join(terraform.pending().split())

    assert "sends its logs to account 444455556666" in plan_beside_an_agent_in("444455556666")
    # None stands for an agent that an older kubesynth applied.
    for account in (cloud.client("sts").get_caller_identity()["Account"], None):
        printed = plan_beside_an_agent_in(account)
        assert "6 to add" in printed and "Error" not in printed
