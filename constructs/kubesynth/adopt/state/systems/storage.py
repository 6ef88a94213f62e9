"""Where the modules keep the environments' state and logs: EFS, NFS on GKE, and DynamoDB."""

import json

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.release_values import chart_of
from kubesynth.adopt.state.shedding import GROUPS
from kubesynth.adopt.state.systems.roles import keep_rules, rules_of
from kubesynth.adopt.state.takeover import Takeover, Unfit, as_argument
from kubesynth.catalog import env0
from kubesynth.catalog.charts import NFS_PROVISIONER
from kubesynth.catalog.env0 import STORAGE_CLASS
from kubesynth.config.components import GCP_NFS, LOG_STORAGE
from kubesynth.core.trees import leaves


def take_efs(takeover: Takeover, state: State, cluster: Deployed, subnets: list[Deployed]) -> None:
    """`subnets` are the private ones, if the stack has its own."""
    takeover.options["create_efs_storage"] = False
    for storage_class in state.all("kubernetes_storage_class", "kubernetes_storage_class_v1"):
        system = state.first("aws_efs_file_system", id=storage_class["parameters.fileSystemId"])
        if system is None or storage_class["metadata.name"] != STORAGE_CLASS:
            continue
        targets = state.all("aws_efs_mount_target", file_system_id=system["id"])
        if not {t["subnet_id"] for t in targets} & {*cluster["vpc_config.subnet_ids"]}:
            continue
        group = state.first("aws_security_group", id=targets[0]["security_groups"][0])
        if group is None or group in takeover.moves:
            state.reasons[system] = "it has no security group of its own, as the module's has"
            continue
        takeover.options["create_efs_storage"] = True
        takeover.options["reclaim_policy"] = storage_class["reclaim_policy"]
        takeover.move(system, "efs")
        takeover.move(storage_class, "csi_driver", kind="kubernetes_storage_class_v1")
        _take_backups(takeover, state, system)
        _take_targets(takeover, targets, subnets, cluster)
        _take_group(takeover, state, group)
        return


def _take_backups(takeover: Takeover, state: State, system: Deployed) -> None:
    policies = state.all("aws_efs_backup_policy", file_system_id=system["id"])
    takeover.move(next(iter(policies), None), "efs")
    for twin in policies[1:]:
        takeover.forgotten[twin] = "aws_efs_backup_policy.efs holds the same setting"


def _take_targets(
    takeover: Takeover, targets: list[Deployed], subnets: list[Deployed], cluster: Deployed
) -> None:
    zones = {subnet["id"]: subnet["availability_zone"] for subnet in subnets}
    deployed = {}
    for target in targets:
        zone = zones.get(target["subnet_id"]) or target["availability_zone_name"]
        takeover.move(target, "efs", key=zone)
        deployed[zone] = target["subnet_id"]
    first_of_each_zone = {zone: subnet for subnet, zone in reversed(zones.items())}
    ours = first_of_each_zone.values() or cluster["vpc_config.subnet_ids"]
    if {*ours} != {*deployed.values()}:
        each = as_argument(deployed, "for_each", targets[0], takeover)
        reason = "The subnets that have the mount targets. Without it, some are replaced."
        takeover.override("aws_efs_mount_target.efs", "for_each", each, reason)


def _take_group(takeover: Takeover, state: State, group: Deployed) -> None:
    takeover.move(group, "efs")
    # Rules inside the group replace all others, also those that someone added by hand. As resources
    # of their own, the old ones would go some minutes before the new one came.
    reason = "Leaves its rules as they are."
    takeover.override("aws_security_group.efs", "ingress", None, reason, GROUPS)
    rules = rules_of(state, group, type="ingress")
    takeover.forgotten |= dict.fromkeys(rules, "it stays in EFS's group until that is shed")
    ids = [rule["source_security_group_id"] for rule in rules]
    if sources := [takeover.moves[old].address for old in takeover.kept if old["id"] in ids]:
        reason = "The groups that those rules admit, which a destroy must keep until the rules go."
        takeover.override("aws_security_group.efs", "depends_on", sources, reason, GROUPS)
    keep_rules(takeover, rules_of(state, group, type="egress"), "efs", "EFS opens no connection.")


def is_nfs_release(old: Deployed) -> bool:
    return old.type == "helm_release" and chart_of(old) == NFS_PROVISIONER.name


def take_gke(state: State, release: Deployed) -> Takeover:
    clusters = [old for old in state.data if old.type == "google_container_cluster"]
    beside = [cluster for cluster in clusters if cluster.modules == release.modules]
    if len(beside) != 1:
        raise Unfit("nothing in the state tells which GKE cluster it is on")
    [cluster] = beside
    takeover = Takeover(GCP_NFS, cluster["name"], variables=state.variables)
    # The data source has a project only if the module gave one, but its id always names it.
    steps = str(cluster["id"]).split("/")
    takeover.options = {
        "cluster_name": cluster["name"],
        "cluster_location": cluster["location"],
        "project": cluster["project"] or (steps[1] if steps[0] == "projects" else None),
    }
    takeover.take_release(release, "nfs")
    return takeover


def is_log_table(old: Deployed) -> bool:
    is_table = old.type == "aws_dynamodb_table"
    return is_table and str(old["name"]).startswith(env0.DEPLOYMENT_LOGS.name_prefix)


def take_log_storage(state: State, table: Deployed) -> Takeover:
    agent_key = table["name"].removeprefix(env0.DEPLOYMENT_LOGS.name_prefix)
    region, account = table.region_and_account
    reader, writer = (
        next((r for r in state.all("aws_iam_role", name=name) if f":{account}:" in r["arn"]), None)
        for name in (env0.LOG_READER_ROLE, env0.LOG_WRITER_ROLE)
    )
    if not (reader and writer):
        raise Unfit("the state lacks its two roles, and so the external id")
    trust = leaves(json.loads(writer["assume_role_policy"]))
    external_id = next((value for path, value in trust if "sts:ExternalId" in path), None)
    # A cluster of its own: beside an agent it would set the pool's logs, which is a change.
    takeover = Takeover(LOG_STORAGE, "env0", variables=state.variables)
    takeover.options = {"region": region, "agent_key": agent_key, "external_id": external_id}
    takeover.move(table, "logs_deployments")
    name = f"{env0.REMOTE_RUN_LOGS.name_prefix}{agent_key}"
    takeover.move(state.first("aws_dynamodb_table", name=name), "logs_remote_runs")
    takeover.move(reader, "logs_reader")
    takeover.move(writer, "logs_writer")
    takeover.keep_default_tags(table)
    takeover.notes.append("The roles keep the module's inline policies, beside kubesynth's own.")
    return takeover
