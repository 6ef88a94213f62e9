"""A whole maintenance night, on a real PostgreSQL whose clients hold connections to it."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest

from tests.rig.maintenance_site import documented_role, documented_roles
from tests.rig.pods import SCRATCH, images
from tests.rig.pods.workloads import (
    IDLE,
    NEW_DATABASE,
    POSTGRES,
    WEB_SERVER,
    condition,
    deployment,
    new_namespace,
    pod,
    ready_when,
    service,
)
from tests.rig.processes import wait_until
from tests.rig.terraform import Terraform
from tests.rig.wait_for_engines import Native
from tests.support import run_cli

DATABASE = f"{NEW_DATABASE}; echo 'host all all all trust' >> /tmp/data/pg_hba.conf; {POSTGRES}"
# It fails if it starts before the database takes clients, and is slow to stop.
API = """
psql -h db -U postgres -c 'select 1' || exit
sleep inf | psql -h db -U postgres &
echo ok > /tmp/ready; httpd -p 8080 -h /tmp
trap 'sleep 2; exit 0' TERM; sleep inf & wait
"""
REPORTS = f"until psql -U postgres -c '\\! sleep inf'; do sleep 1; done & {IDLE}"
CLIENTS = "select count(*) from pg_stat_activity where client_addr is not null"
ALL_UP = ["api", "api", "db", "reports", "web"]


@pytest.fixture(scope="module")
def shop(node):
    """web waits for api, and api for db. reports uses db, and declares nothing."""
    Native(node, retry_interval_seconds=1)
    with new_namespace(node) as shop:
        database = pod("db", run=DATABASE, image=images.POSTGRES)
        serving = ready_when("test -e /tmp/ready")
        api = pod("api", "postgres://db", run=API, image=images.POSTGRES, app=serving)
        address = {"env": [{"name": "PGHOST", "value": "db"}]}
        shop.create(
            deployment(pod("reports", run=REPORTS, image=images.POSTGRES, app=address)),
            *(service("db", 5432), service("api", 8080)),
            *(deployment(database), deployment(api, replicas=2)),
            deployment(pod("web", "http://api:8080/ready", run=WEB_SERVER)),
        )
        wait_until(lambda: ready_apps(shop) == ALL_UP, "the shop to open")
        yield shop


def shop_pods(shop):
    """A pod that has stopped stays listed for a moment, as finished."""
    query = {
        "labelSelector": "app in (api, db, reports, web)",
        "fieldSelector": "status.phase!=Succeeded,status.phase!=Failed",
    }
    return shop.node.request("GET", shop.pods, **query).json()["items"]


def apps(pods):
    return sorted(each["metadata"]["labels"]["app"] for each in pods)


def ready_apps(shop):
    pods = shop_pods(shop)
    return apps(each for each in pods if condition(each["status"], "Ready").get("status") == "True")


def connections(shop):
    return int(shop.shell("deployment/db", f"psql -h /tmp -U postgres -Atc '{CLIENTS}'"))


def from_outside(shop):
    env = {"KUBECONFIG": str(shop.node.kubeconfig)}
    return lambda *arguments: run_cli("maintenance", *arguments, env=env)


def from_a_pod(shop):
    """It has this machine's Python, a read-only root, and only the roles that the docs give."""
    shop.node.apply(documented_role(with_optional=True))
    shop.kubectl("create", "serviceaccount", "operator")
    binding = ["--clusterrole=kubesynth-maintenance", f"--serviceaccount={shop.name}:operator"]
    shop.kubectl("create", "clusterrolebinding", "operator", *binding)

    wanted = {sys.prefix, sys.base_prefix, *sys.path, "/lib", "/lib64", "/usr/lib"}
    folders = [path for path in sorted(wanted) if Path(path).is_dir()]
    volumes = {
        f"host-{index}": folder
        for index, folder in enumerate(folders)
        if not any(folder.startswith(other + os.sep) for other in folders)
    }
    mounts = [{"name": name, "mountPath": path, "readOnly": True} for name, path in volumes.items()]
    operator = pod(
        "operator",
        app={"volumeMounts": mounts},
        serviceAccountName="operator",
        volumes=[{"name": name, "hostPath": {"path": path}} for name, path in volumes.items()],
    )
    operator["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] = True
    shop.create(operator)
    shop.until_ready("operator")
    command = ["exec", "operator", "--", sys.executable, "-m", "kubesynth", "maintenance"]
    return lambda *arguments: shop.kubectl(*command, *arguments, check=False)


def ends_with(status, result):
    assert result.returncode == status, result.stdout + result.stderr
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("place", [from_outside, from_a_pod])
def test_a_night_in_which_the_database_is_replaced(shop, place):
    maintenance, database = place(shop), f"db.{shop.name}"
    wait_until(lambda: connections(shop) == 3, "every client to connect")

    said = ends_with(1, maintenance("shutdown", database, "--yes"))
    assert f"Still running: Deployment {shop.name}/reports (suspected" in said
    assert apps(shop_pods(shop)) == ["db", "reports"]
    wait_until(lambda: connections(shop) == 1, "only the suspected client to be left")

    ends_with(0, maintenance("shutdown", database, "--include-suspected", "--yes"))
    assert apps(shop_pods(shop)) == ["db"]
    wait_until(lambda: connections(shop) == 0, "the database to see its clients go")
    assert f"{shop.name}/web" in ends_with(0, maintenance("status", database, "--strict"))

    shop.kubectl("scale", "deployment/db", "--replicas=0")
    wait_until(lambda: not shop_pods(shop), "the database to stop")

    def too_early():
        """A slow kubelet may not have begun the wait when the first try ends."""
        said = ends_with(1, maintenance("startup", database, "--yes", "--timeout=5s"))
        return "init container wait-for-db-5432-1" in said and said

    assert f"{database} has no endpoints" in wait_until(too_early, "startup to name the wait")
    assert "api" not in ready_apps(shop)
    assert "web" not in apps(shop_pods(shop))

    shop.kubectl("scale", "deployment/db", "--replicas=1")
    ends_with(0, maintenance("startup", "--all", "--yes"))
    assert ready_apps(shop) == ALL_UP
    statuses = [each["status"]["containerStatuses"][0] for each in shop_pods(shop)]
    assert [each["restartCount"] for each in statuses] == [0] * len(ALL_UP)
    assert f"{shop.name}/web" not in ends_with(0, maintenance("status"))


# It adds a row with its name each second, over one connection, and reads its address from PGHOST.
WRITER = """
trap 'exit 0' TERM
rows() { while sleep 1; do echo "insert into rows values ('$HOSTNAME');"; done; }
while :; do rows | psql -qU postgres; done & wait
"""
PGBOUNCER = """
echo '"postgres" ""' > /tmp/users
printf '%s\\n' [databases] "* = host=$PGHOST" [pgbouncer] 'listen_addr = *' auth_type=trust \\
  auth_file=/tmp/users unix_socket_dir= > /tmp/ini
exec pgbouncer /tmp/ini
"""
TERRAFORM = """
terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
variable "kubeconfig" {}
variable "namespace" {}
variable "script" {}
variable "release" {}
provider "kubernetes" { config_path = var.kubeconfig }

resource "kubernetes_deployment_v1" "billing" {
  wait_for_rollout = false
  metadata {
    name        = "billing"
    namespace   = var.namespace
    annotations = { release = var.release }
  }
  spec {
    replicas = 2
    selector { match_labels = { app = "billing" } }
    template {
      metadata {
        labels      = { app = "billing" }
        annotations = { "dependency.kyverno.io/wait-for" = "postgres://db" }
      }
      spec {
        container {
          name    = "app"
          image   = "postgres:local"
          command = ["sh", "-c", "export PGHOST=db; ${var.script}"]
        }
      }
    }
  }
  lifecycle { ignore_changes = [spec[0].replicas] }
}
"""


def told_by_secret(space, name, host, run=WRITER, image=images.POSTGRES):
    secret = {"metadata": {"name": name}, "stringData": {"PGHOST": host}}
    template = pod(name, run=run, image=image, app={"envFrom": [{"secretRef": {"name": name}}]})
    space.create({"apiVersion": "v1", "kind": "Secret", **secret}, deployment(template))


def as_a_user(space, tmp_path):
    """Runs kubesynth with the documented cluster roles, which don't let it into a pod."""
    space.node.apply(documented_role(with_optional=True))
    binding = ["--clusterrole=kubesynth-maintenance", "--user=night"]
    space.kubectl("create", "clusterrolebinding", "night", *binding)
    config = json.loads(space.node.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "night"
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    return lambda *arguments: run_cli(*arguments, env={"KUBECONFIG": str(tmp_path / "kubeconfig")})


def test_a_night_with_clients_that_no_setting_shows(space, use_policy, tmp_path):
    """`hidden` and `pooled` have their addresses in Secrets, and Terraform applies `billing`."""
    use_policy()
    here, database = space.name, f"db.{space.name}"
    kubesynth = as_a_user(space, tmp_path)

    def maintenance(status, command, *flags):
        return ends_with(status, kubesynth("maintenance", command, database, *flags))

    def sql(query):
        script = f'psql -h /tmp -U postgres -Atc "{query}"'
        return space.kubectl("exec", "deploy/db", "--", "sh", "-c", script, check=False).stdout

    def writers():
        return sql("select distinct split_part(name, '-', 1) from rows order by 1").split()

    def counts():
        found = space.node.get("deployments", f"--namespace={here}")["items"]
        return {each["metadata"]["name"]: each["spec"]["replicas"] for each in found}

    space.create(service("db", 5432), service("pgbouncer", 6432))
    space.create(deployment(pod("db", run=DATABASE, image=images.POSTGRES)))
    wait_until(lambda: sql("create table rows (name text)"), "the database to start")
    told_by_secret(space, "pgbouncer", database + ".svc.cluster.local", PGBOUNCER, images.POOLER)
    # The rig's shortcuts keep their sockets in /tmp, which is read-only here.
    terraform = Terraform(tmp_path, env={"TMPDIR": SCRATCH}, tuned=False)
    terraform.write(TERRAFORM, "main.tf").init()
    given = {"kubeconfig": space.node.kubeconfig, "namespace": here, "script": WRITER}
    terraform.env |= {f"TF_VAR_{name}": str(value) for name, value in given.items()}
    terraform.apply("-var=release=1")
    told_by_secret(space, "hidden", "db")
    told_by_secret(space, "pooled", "pgbouncer", f"export PGPORT=6432; {WRITER}")
    wait_until(lambda: writers() == ["billing", "hidden", "pooled"], "every client to write")
    before = counts()

    said = maintenance(0, "shutdown", "--dry-run", "--accept=billing")
    assert f"you may not get and create pods/exec in namespace {here}" in said
    assert f"May start again: Deployment {here}/billing (by Terraform)" in said

    space.create(documented_roles()[2])
    space.kubectl("create", "rolebinding", "night", "--role=kubesynth-connections", "--user=night")
    flags = ["--yes", "--include-suspected", "--accept=billing"]
    address = space.node.get("service", "db", f"--namespace={here}")["spec"]["clusterIP"]
    with socket.create_connection((address, 5432)):
        said = maintenance(1, "shutdown", *flags)
    for client, server in (("hidden", "db"), ("pgbouncer", "db"), ("pooled", "pgbouncer")):
        assert f"Still running: Deployment {here}/{client} (is connected to {server}." in said
    assert "Still running: Node node (is connected to db." in said

    advice = json.loads(kubesynth("deps", "--live", "--suggest", "--format=json").stdout)
    assert {s["name"]: s["added"] for s in advice["suggestions"] if s["namespace"] == here} == {
        "hidden": ["db:5432"],
        "pgbouncer": ["db:5432"],
        "pooled": ["pgbouncer:6432"],
    }

    said = maintenance(0, "shutdown", *flags, "--include=hidden", f"--include={here}/p*")
    assert "and saw no client" in said
    sql("delete from rows")
    terraform.apply("-var=release=2")
    billing = space.node.get("deployment", "billing", f"--namespace={here}")
    assert "kubesynth/maintenance" not in billing["metadata"]["annotations"]
    maintenance(0, "status", "--strict", "--accept=billing")
    assert sql("select count(*) from rows") == "0\n"

    maintenance(0, "startup", "--yes")
    assert counts() == before == {"billing": 2, "db": 1, "hidden": 1, "pgbouncer": 1, "pooled": 1}
    wait_until(lambda: writers() == ["billing", "hidden", "pooled"], "every client to write again")


def test_an_image_with_no_cat_is_said_to_be_unread(space):
    no_programs = {"command": ["/bin/sleep", "inf"], "env": [{"name": "PATH", "value": "/none"}]}
    space.create(service("db", 5432), pod("db", app=no_programs, terminationGracePeriodSeconds=0))
    space.until_ready("db")
    said = ends_with(0, from_outside(space)("status", f"db.{space.name}"))
    assert f"Not checked: the connections of pod {space.name}/db were not read" in said
    assert "executable file not found" in said
    assert "Checked:" not in said
