"""A caller in another account, whom the stand-in refuses everything but two roles."""

import json

import pytest

from kubesynth import LogStorageStack, Project
from kubesynth.aws.account_options import CallerOptions
from kubesynth.catalog.env0 import LOG_WRITER_ROLE
from tests.rig.aws.cloud import ACCOUNT, OTHER_ACCOUNT
from tests.rig.aws.inventory import inline_statements
from tests.rig.tools import environment, run, tool
from tests.support import stack_json

PROFILE = "head office"


@pytest.fixture(scope="module")
def outsider(cloud):
    return cloud.new_outsider("ci")


@pytest.fixture(scope="module")
def deployer(cloud, outsider):
    return cloud.new_role("deployer", [outsider], but=["s3"])


@pytest.fixture(scope="module")
def with_profile(cloud, outsider, tmp_path_factory):
    """Variables that have the outsider in PROFILE, and the keys of someone whom no role trusts."""
    file = tmp_path_factory.mktemp("aws") / "credentials"
    lines = [f"{name.lower()} = {value}" for name, value in outsider.env.items()]
    file.write_text("\n".join([f"[{PROFILE}]", *lines]))
    return {**cloud.new_outsider("stranger").env, "AWS_SHARED_CREDENTIALS_FILE": str(file)}


def log_stack(**options):
    project = Project()
    LogStorageStack(project.terraform, "logs", agent_key="pool", external_id="org", **options)
    return stack_json(project, "logs")


def shows_a_credential(cloud, text):
    keys = [caller.credentials for caller in cloud.callers.values()]
    return any(key.secret_key in text or key.token in text for key in keys)


def test_a_command_runs_as_the_role_or_not_at_all(cloud, deployer, with_profile, tmp_path):
    env = environment(tmp_path, tool("aws"), AWS_ENDPOINT_URL=cloud.url, **with_profile)

    def who_calls(**options):
        cli = CallerOptions(assume_role_arn=deployer, **options).aws_cli(cloud.region)
        question = ["sts", "get-caller-identity", "--region", cloud.region, "--query", "Arn"]
        # Some credential helpers set this older name, which would win over the session's token.
        return run([*cli, *question], env={**env, "AWS_SECURITY_TOKEN": "stale"}, check=False)

    trusted, stranger = who_calls(profile=PROFILE), who_calls()

    assert json.loads(trusted.stdout) == f"arn:aws:sts::{ACCOUNT}:assumed-role/deployer/kubesynth"
    assert not shows_a_credential(cloud, trusted.stdout + trusted.stderr)
    assert stranger.returncode != 0
    assert (stranger.stdout, "AccessDenied" in stranger.stderr) == ("", True)


def test_a_plan_refuses_another_account(cloud, outsider):
    terraform = cloud.terraform(log_stack(account_id=ACCOUNT))
    terraform.env.update(outsider.env)
    errors = terraform.run("plan", check=False).stderr
    assert f"AWS account ID not allowed: {OTHER_ACCOUNT}" in errors


def test_the_provider_and_the_backend_each_have_their_role(cloud, outsider, deployer, with_profile):
    s3 = cloud.client("s3")
    s3.create_bucket(Bucket="states")
    key = cloud.client("kms").create_key()["KeyMetadata"]["Arn"]
    keeper = cloud.new_role("state", [outsider], services=["s3"])
    stack = log_stack(
        account_id=ACCOUNT,
        assume_role_arn=deployer,
        profile=PROFILE,
        kms_key_arn=key,
        backend={"bucket": "states", "region": cloud.region, "assume_role_arn": keeper},
    )
    terraform = cloud.terraform({})
    terraform.env.update(with_profile)

    result = cloud.stage(terraform, stack).apply()

    state = s3.get_object(Bucket="states", Key="logs/terraform.tfstate")["Body"].read().decode()
    assert not shows_a_credential(cloud, result.stdout + result.stderr + state)
    dynamodb = cloud.client("dynamodb")
    tables = [dynamodb.describe_table(TableName=n) for n in dynamodb.list_tables()["TableNames"]]
    assert [table["Table"]["SSEDescription"]["KMSMasterKeyArn"] for table in tables] == [key] * 2
    assert key in [statement["Resource"] for statement in inline_statements(cloud, LOG_WRITER_ROLE)]


def test_a_plan_refuses_a_key_that_can_encrypt_nothing(cloud):
    kms = cloud.client("kms")
    key = kms.create_key(KeySpec="RSA_2048", KeyUsage="SIGN_VERIFY")["KeyMetadata"]["Arn"]
    kms.disable_key(KeyId=key)
    result = cloud.terraform(log_stack(kms_key_arn=key)).run("plan", check=False)
    errors = " ".join(result.stderr.split())
    assert f"{key} is Disabled. Enable it" in errors
    assert f"{key} is an RSA_2048 key" in errors
