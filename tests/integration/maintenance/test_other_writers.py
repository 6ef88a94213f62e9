"""Someone else changes a workload before, during or after a shutdown."""

import json

import pytest

from tests.rig.maintenance_site import RECORD, STOPPED
from tests.rig.processes import wait_until
from tests.support.graph_objects import autoscaler, owned_by, workload


@pytest.mark.parametrize(
    ("command", "first", "left"), [("shutdown", "web", 0), ("startup", "api", 2)]
)
def test_a_deleted_workload_does_not_stop_the_rest(site, command, first, left):
    site.deploy_chain()
    if command == "startup":
        site.shutdown()
    site.once(first, lambda: site.call("DELETE", "Deployment", first))
    assert f"{first}: deleted" in getattr(site, command)()
    assert list(site.sizes().values()) == [left]
    assert first not in site.copies()


def test_startup_deletes_the_lease_of_a_workload_that_is_gone(site):
    site.deploy(workload("api", "db:80,cache:80"))
    cache = f"cache.{site.namespace}"
    site.shutdown(cache)
    site.call("DELETE", "Deployment", "api")
    assert "api has been deleted" in site.startup("--dry-run")
    site.startup()
    assert site.copies()["api"]["heldFor"] == [cache]
    site.kubesynth("maintenance", "startup", "--all")
    assert site.copies() == {}


@pytest.mark.parametrize("count", [1, 5])
def test_a_count_that_changes_after_the_plan_is_the_one_saved(site, count):
    site.deploy_chain()
    site.once("api", lambda: site.scale("api", count))
    site.shutdown()
    assert site.records()["api"]["replicas"] == site.copies()["api"]["replicas"] == count


def test_two_runs_at_once_keep_and_end_both_holds(site):
    site.deploy(workload("api", "db:80,db.example.com:80", replicas=2))
    site.once("api", lambda: site.as_admin("shutdown", "db.example.com"))
    site.shutdown()
    record = site.records()["api"]
    assert (record["replicas"], record["heldFor"]) == (2, ["db.example.com", site.db])

    site.once("api", lambda: site.as_admin("startup", "db.example.com"))
    site.startup()
    assert (site.sizes(), site.records(), site.copies()) == ({"api": 2}, {}, {})


def test_scaling_a_held_workload_by_hand_loses_no_count(site):
    site.deploy_chain()
    site.shutdown()
    site.scale("api", 1)
    site.scale("web", 4)
    assert site.states() == {"api": "running", "web": "running"}
    site.shutdown()
    assert site.sizes() == STOPPED
    site.startup()
    assert site.sizes() == {"api": 3, "web": 4}


def test_a_record_that_a_rollback_brings_back_changes_no_count(site):
    site.deploy(workload("api", "db:80", replicas=3))
    site.shutdown()
    site.startup()
    site.scale("api", 1)
    for action in ("restart", "undo"):
        site.cluster.kubectl("-n", site.namespace, "rollout", action, "deployment/api")
        wait_until(site.is_ready, "the rollout")
    assert site.states() == {"api": "starting"}
    site.startup()
    assert (site.sizes(), site.records()) == ({"api": 1}, {})


def test_a_rollback_during_a_hold_brings_back_an_older_record_in_vain(site):
    old = (
        '{"version":1,"replicas":1,"heldFor":[],"startingFor":"x.y","since":"2020-03-01T02:00:00Z"}'
    )
    site.deploy(workload("api", "db:80", meta={"annotations": {RECORD: old}}, replicas=3))
    site.cluster.kubectl("-n", site.namespace, "rollout", "restart", "deployment/api")
    wait_until(site.is_ready, "the rollout")
    site.shutdown()
    site.cluster.kubectl("-n", site.namespace, "rollout", "undo", "deployment/api")
    assert site.records() == {"api": json.loads(old)}
    site.startup()
    assert (site.sizes(), site.records(), site.copies()) == ({"api": 3}, {}, {})


def test_an_autoscaler_stands_still_during_the_hold(site):
    site.deploy(workload("api", "db:80", replicas=3), autoscaler("api", minimum=2))
    assert "may start" not in site.shutdown()
    wait_until(
        lambda: "ScalingDisabled" in json.dumps(site.items("HorizontalPodAutoscaler")),
        "the autoscaler's verdict",
    )
    assert site.sizes() == {"api": 0}
    site.startup()
    assert site.sizes() == {"api": 3}


def test_shutdown_fails_when_something_fights_back(site):
    site.deploy_chain()
    site.create(autoscaler("web", meta=owned_by("ScaledObject", "web")))

    site.once("api", lambda: (site.scale("web", 1), site.create(workload("new", "db:80"))))
    output = site.shutdown(status=1)
    assert f"ScaledObject {site.namespace}/web: KEDA may start Deployment" in output
    assert "web: started or deployed during the shutdown" in output
    assert "new: started or deployed during the shutdown" in output

    site.proxy.after_write = lambda call: call.name == "web" and site.scale("web", 1)
    assert "web: something started it again" in site.shutdown(status=1)
    assert site.records()["web"]["replicas"] == 2


def test_a_stored_version_1_record_is_restored_and_an_unknown_version_is_left_whole(site):
    since = '"since":"2026-03-01T02:00:00Z"'
    old = f'{{"version":1,"replicas":3,"heldFor":["db.example.com"],{since}}}'
    new = '{"version":3,"counts":{"db.example.com":4}}'
    site.deploy(
        workload("old", "db.example.com:1", meta={"annotations": {RECORD: old}}, replicas=0),
        workload("new", "db.example.com:1", meta={"annotations": {RECORD: new}}, replicas=0),
        workload("running", "db.example.com:1"),
    )
    assert site.states(status=1) == {"old": "stopped", "new": "unreadable"}
    assert "has version 3" in site.shutdown(of="db.example.com", status=1)
    assert site.written() == []

    assert "would not be complete" in site.startup("--dry-run", of="db.example.com", status=1)
    assert "has version 3" in site.startup(of="db.example.com", status=1)
    assert site.sizes() == {"old": 3, "new": 0, "running": 1}
    assert site.call("GET", "Deployment", "new")["metadata"]["annotations"][RECORD] == new
