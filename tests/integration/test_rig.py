"""The rig's shortcuts give what the real programs give when they are started in the usual way."""

import json

import pytest

from tests.rig import samples
from tests.rig.forked import forked_aws
from tests.rig.tools import run, tool

WHO = {
    "data": {"aws_caller_identity": {"me": {}}},
    "output": {"me": {"value": "${data.aws_caller_identity.me.arn}"}},
}


def test_the_relayed_schema_is_the_providers_own(new_terraform):
    def schemas(**options):
        names = ("aws", "helm", "kubernetes", "random")
        required = {name: {"source": f"hashicorp/{name}"} for name in names}
        terraform = new_terraform(**options).write({"terraform": {"required_providers": required}})
        words = [terraform.init().program, "providers", "schema", "-json"]
        printed = run(words, env=terraform.env, cwd=terraform.folder).stdout
        return json.loads(printed)["provider_schemas"]

    relayed, real = schemas(), schemas(tuned=False)

    assert relayed.keys() == real.keys()
    for source, schema in relayed.items():
        assert schema["resource_schemas"], source
        for kind in schema.keys() & {"provider", "resource_schemas", "data_source_schemas"}:
            assert schema[kind] == {name: real[source][kind][name] for name in schema[kind]}


def test_a_relayed_plan_is_the_providers_own(cloud):
    stack = samples.agent()
    relayed, real = (cloud.terraform(stack, tuned=tuned).plan() for tuned in (True, False))
    assert len(real["resource_changes"]) > 30
    assert relayed["resource_changes"] == real["resource_changes"]


def test_a_provider_is_not_reused_for_other_credentials(cloud, tmp_path):
    terraform = cloud.terraform({"provider": {"aws": {"region": cloud.region}}, **WHO})

    def role():
        return terraform.plan()["planned_values"]["outputs"]["me"]["value"].rpartition("/")[2]

    assert role() == "creator"
    terraform.env.update(cloud.new_caller("colleague").env)
    assert role() == "colleague"

    terraform.env = {k: v for k, v in terraform.env.items() if k not in cloud.creator.env}
    terraform.env["AWS_SHARED_CREDENTIALS_FILE"] = str(file := tmp_path / "credentials")
    for name in ("first", "second"):
        keys = (f"{key.lower()} = {value}" for key, value in cloud.new_caller(name).env.items())
        file.write_text("\n".join(["[default]", *keys]))
        assert role() == name


@pytest.mark.parametrize(
    ("words", "status"),
    [("sts get-caller-identity", 0), ("eks describe-cluster --name none", 254), ("eks no", 252)],
)
def test_the_forked_aws_cli_answers_as_the_real_one(cloud, tool_env, words, status):
    env = tool_env | cloud.creator.env | {"AWS_ENDPOINT_URL": cloud.url, "AWS_REGION": cloud.region}
    forked, real = (
        run([program, *words.split()], env=env, check=False)
        for program in (forked_aws(), tool("aws"))
    )
    assert (forked.returncode, forked.stdout, forked.stderr) == (status, real.stdout, real.stderr)
