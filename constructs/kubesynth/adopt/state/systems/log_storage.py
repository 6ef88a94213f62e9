"""The log-storage module: two tables, and the roles through which env zero uses them."""

import json

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.takeover import Takeover, Unfit
from kubesynth.catalog import env0
from kubesynth.config.components import LOG_STORAGE
from kubesynth.core.trees import leaves


def is_log_table(old: Deployed) -> bool:
    is_table = old.type == "aws_dynamodb_table"
    return is_table and str(old["name"]).startswith(env0.DEPLOYMENT_LOGS.name_prefix)


def take_log_storage(state: State, table: Deployed) -> Takeover:
    agent_key = table["name"].removeprefix(env0.DEPLOYMENT_LOGS.name_prefix)
    region, account = table["arn"].split(":")[3:5]
    reader, writer = (
        next((r for r in state.all("aws_iam_role", name=name) if f":{account}:" in r["arn"]), None)
        for name in (env0.LOG_READER_ROLE, env0.LOG_WRITER_ROLE)
    )
    if not (reader and writer):
        raise Unfit("the state lacks its two roles, and so the external id")
    trust = leaves(json.loads(writer["assume_role_policy"]))
    external_id = next((value for path, value in trust if "sts:ExternalId" in path), None)
    # A cluster of its own: beside an agent it would set the pool's logs, which is a change.
    takeover = Takeover(LOG_STORAGE, "env0")
    takeover.options = {"region": region, "agent_key": agent_key, "external_id": external_id}
    takeover.move(table, "logs_deployments")
    name = f"{env0.REMOTE_RUN_LOGS.name_prefix}{agent_key}"
    takeover.move(state.first("aws_dynamodb_table", name=name), "logs_remote_runs")
    takeover.move(reader, "logs_reader")
    takeover.move(writer, "logs_writer")
    takeover.keep_default_tags(table)
    takeover.notes.append("The roles keep the module's inline policies, beside kubesynth's own.")
    return takeover
