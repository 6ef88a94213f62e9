"""Kills the command after each of its writes in turn, before it hears that the write was stored."""

import pytest

from tests.rig.api_proxy import ApiProxy
from tests.rig.maintenance_site import Site, with_claims
from tests.support.graph_objects import service, workload

RUNNING = {"api": 3, "web": 2, "idle": 0, "report": "scheduled"}
STOPPED = {"api": 0, "web": 0, "idle": 0, "report": "suspended"}
KINDS = {"api": "StatefulSet", "web": "Deployment", "idle": "Deployment", "report": "CronJob"}
SHUTDOWN_WRITES = 8  # each workload and its Lease
STARTUP_WRITES = 10  # api and web get one more, when they are ready


@pytest.fixture(scope="module")
def site(cluster):
    with ApiProxy(cluster) as proxy:
        site = Site(cluster, proxy, "killed")
        site.deploy(
            service("api"),
            with_claims(
                workload("api", "db:80", "StatefulSet", replicas=3, podManagementPolicy="Parallel")
            ),
            workload("web", "api:80", replicas=2),
            workload("idle", "db:80", replicas=0),
            workload("report", "db:80", "CronJob"),
        )
        site.first_claims = site.claims()
        assert len(site.first_claims) == 3
        yield site
    site.clear()


def kill_after(site, command, count):
    site.kill_after(count, command)
    records = site.copies()  # which a rewrite would leave
    for name, size in site.sizes().items():
        saved = records.get(name, {})
        assert RUNNING[name] in (size, saved.get("replicas")) or saved["suspend"] is False
    assert site.when_scaled("api") == "Delete" or records["api"]["whenScaled"] == "Delete"
    assert site.claims() == site.first_claims


def assert_restored(site):
    assert (site.sizes(), site.records(), site.is_ready()) == (RUNNING, {}, True)
    assert site.copies() == {}
    assert (site.claims(), site.when_scaled("api")) == (site.first_claims, "Delete")


@pytest.mark.parametrize("count", range(1, SHUTDOWN_WRITES + 1))
@pytest.mark.parametrize("next_command", ["shutdown", "startup"])
def test_a_killed_shutdown_can_be_finished_or_undone(site, count, next_command):
    kill_after(site, "shutdown", count)
    if next_command == "shutdown":
        site.shutdown()
        assert (site.sizes(), site.pods()) == (STOPPED, [])
        assert count + len(site.proxy.writes) == SHUTDOWN_WRITES
    else:
        for name, kind in KINDS.items():
            site.strip(kind, name)
    site.startup()
    assert_restored(site)


@pytest.mark.parametrize("count", range(1, STARTUP_WRITES + 1))
def test_a_killed_startup_can_be_undone_or_finished(site, count):
    site.shutdown()
    kill_after(site, "startup", count)
    site.shutdown()
    assert (site.sizes(), site.pods()) == (STOPPED, [])

    kill_after(site, "startup", count)
    site.startup()
    # A workload whose Lease is left gets its last patch again, if that had removed its record.
    assert 0 <= count + len(site.proxy.writes) - STARTUP_WRITES <= 2
    assert_restored(site)
