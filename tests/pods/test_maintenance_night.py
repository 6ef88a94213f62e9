"""A whole maintenance night, on a real PostgreSQL whose clients hold connections to it."""

import os
import sys
from pathlib import Path

import pytest

from tests.rig.maintenance_site import documented_role
from tests.rig.pods import images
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
