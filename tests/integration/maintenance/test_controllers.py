"""Pausing Argo CD, Flux and KEDA. Their objects are stored here, and their programs don't run."""

import json
import shlex

import pytest

from tests.rig.maintenance_site import PAUSER, with_claims
from tests.support import controller_objects as objects
from tests.support.controller_objects import CONTROLLER_VERSIONS, applied_by, tracked_by
from tests.support.crds import crd, install_crd
from tests.support.graph_objects import owned_by, workload

FLAG = "--pause-controllers"
AUTOMATED = {"prune": True, "selfHeal": True}


@pytest.fixture(scope="module")
def cluster(cluster):
    install_crd(cluster, *objects.definitions())
    yield cluster
    cluster.kubectl("delete", "customresourcedefinitions", "--all")


@pytest.fixture
def site(site):
    yield site
    for kind in CONTROLLER_VERSIONS:
        site.call("DELETE", kind)


def settings(site):
    """All that a pause may touch, by each object's name."""
    return {
        item["metadata"]["name"]: (item["spec"], item["metadata"].get("annotations", {}))
        for item in site.items(*CONTROLLER_VERSIONS)
    }


def deploy_all_kinds(site):
    """The root Application makes the ApplicationSet, and that makes the Application shop."""
    namespace = site.namespace
    from_root = tracked_by("root", "set", "argoproj.io/ApplicationSet", namespace)
    own_rule = [{"jsonPointers": ["/spec/source"]}]
    site.deploy(
        objects.application("root", automated={}),
        objects.application_set("set", from_root, ignoreApplicationDifferences=own_rule),
        objects.application("shop", owned_by("ApplicationSet", "set"), automated=AUTOMATED),
        objects.kustomization("apps"),
        objects.helm_release("chart", suspend=False),
        objects.scaled_object("worker"),
        workload("api", "db:80", meta=tracked_by("shop", "api", namespace=namespace)),
        workload("worker", "db:80", meta=applied_by("Kustomization", "apps", namespace)),
        with_claims(
            workload(
                "queue", "db:80", "StatefulSet", meta=applied_by("HelmRelease", "chart", namespace)
            )
        ),
    )
    return settings(site)


def assert_paused(site):
    specs = {name: spec for name, (spec, _) in settings(site).items()}
    assert [specs[name]["syncPolicy"] for name in ("root", "shop")] == [{}, {}]
    assert specs["set"]["ignoreApplicationDifferences"][1] == {"jsonPointers": ["/spec/syncPolicy"]}
    assert specs["set"]["preservedFields"] == {"annotations": ["kubesynth/maintenance"]}
    assert [specs[name]["suspend"] for name in ("apps", "chart")] == [True, True]
    assert settings(site)["worker"][1]["autoscaling.keda.sh/paused"] == "true"


def pauses(site):
    site.kubesynth("maintenance", "status", "-o", "json", user=PAUSER)
    found = json.loads(site.stdout)["controllers"]
    return {each["name"]: each["record"]["heldFor"] for each in found}


def deploy_two_under_flux(site):
    meta = applied_by("Kustomization", "apps", site.namespace)
    site.deploy(
        objects.kustomization("apps"),
        workload("api", "db:80", meta=meta),
        workload("mailer", "smtp.example.com:25", meta=meta),
    )


def is_suspended(site):
    return settings(site)["apps"][0].get("suspend", False)


def test_they_are_paused_first_parents_before_children_and_resumed_last(site):
    before = deploy_all_kinds(site)
    site.shutdown(FLAG, "--strict", user=PAUSER)
    assert_paused(site)
    paused = site.written()[:6]
    assert [name for name in paused if name in ("root", "set", "shop")] == ["root", "set", "shop"]
    assert sorted(paused) == sorted(before)
    site.shutdown(FLAG, user=PAUSER)
    assert len(site.written()) == 9

    site.startup(user=PAUSER)
    resumed = site.written()[-6:]
    assert [name for name in resumed if name in ("root", "set", "shop")] == ["shop", "set", "root"]
    assert (settings(site), site.records()) == (before, {})


def test_the_printed_commands_do_the_same_and_that_pause_is_never_lifted(site):
    before = deploy_all_kinds(site)
    output = site.shutdown("--dry-run", "--exclude=queue", user=PAUSER, status=1)
    assert f"Application {site.namespace}/shop: Argo CD may start Deployment" in output
    assert "api: may be started again" in output
    lines = map(str.strip, site.shutdown(user=PAUSER, status=1).splitlines())
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("kubectl ")]
    for command in commands[::2]:
        site.cluster.kubectl(*command)
    assert_paused(site)

    by_hand = settings(site)
    site.shutdown(FLAG, "--strict", user=PAUSER)
    site.startup(user=PAUSER)
    assert settings(site) == by_hand
    for command in commands[1::2]:
        site.cluster.kubectl(*command)
    assert settings(site) == before


@pytest.mark.parametrize("second_flags", [[FLAG], []])
def test_a_pause_lasts_until_the_last_hold_under_it_ends(site, second_flags):
    deploy_two_under_flux(site)
    site.shutdown(FLAG, user=PAUSER)
    site.shutdown(*second_flags, "--strict", of="smtp.example.com", user=PAUSER)
    assert "keep paused for smtp.example.com" in site.startup(user=PAUSER)
    assert (is_suspended(site), pauses(site)) == (True, {"apps": ["smtp.example.com"]})
    site.startup(of="smtp.example.com", user=PAUSER)
    assert (is_suspended(site), pauses(site)) == (False, {})


def test_a_kill_after_any_write_leaves_no_pause_behind(site):
    deploy_two_under_flux(site)
    before = settings(site)
    # Each object and its Lease, and in a startup the workload once more.
    for command, writes in (("shutdown", 4), ("startup", 5)):
        for count in range(1, writes + 1):
            if command == "startup":
                site.shutdown(FLAG, user=PAUSER)
            site.kill_after(count, command, *[FLAG] * (command == "shutdown"), user=PAUSER)
            assert is_suspended(site) == (count > 1 if command == "shutdown" else count < 4)
            site.strip("Kustomization", "apps")
            site.kubesynth("maintenance", "startup", "--all", "--yes", user=PAUSER)
            assert (settings(site), site.sizes()["api"]) == (before, 1)
            assert (site.records(), site.copies()) == ({}, {})


def test_a_pause_outlasts_a_kubectl_replace(site, tmp_path):
    deploy_two_under_flux(site)
    site.shutdown(FLAG, user=PAUSER)
    for suspend, status in ((None, 1), (True, 0)):
        manifest = tmp_path / "apps.json"
        meta = {"namespace": site.namespace}
        manifest.write_text(json.dumps(objects.kustomization("apps", meta, suspend=suspend)))
        site.cluster.kubectl("replace", "--filename", manifest)
        site.kubesynth("maintenance", "status", site.db, user=PAUSER, status=status)
    site.startup(user=PAUSER)
    assert (is_suspended(site), site.copies()) == (False, {})


@pytest.mark.parametrize("second_flags", [[FLAG], []])
@pytest.mark.parametrize("moment", ["kubesynth-kustomization-apps", "apps"])
def test_two_startups_at_once_leave_nothing_suspended(site, second_flags, moment):
    """The second runs from end to end, after the first has decided to keep the pause for it."""
    deploy_two_under_flux(site)
    site.shutdown(FLAG, user=PAUSER)
    site.shutdown(*second_flags, of="smtp.example.com", user=PAUSER)
    site.once(moment, lambda: site.as_admin("startup", "smtp.example.com"))
    site.startup(user=PAUSER)
    assert (is_suspended(site), site.sizes()) == (False, {"api": 1, "mailer": 1})
    assert (pauses(site), site.copies()) == ({}, {})


def test_a_shutdown_that_counts_on_a_pause_as_it_ends_keeps_it_or_is_told_of(site):
    deploy_two_under_flux(site)
    site.shutdown(FLAG, user=PAUSER)
    site.once("apps", lambda: site.as_admin("shutdown", "smtp.example.com"))
    assert "apps: was resumed just as a shutdown held" in site.startup(user=PAUSER, status=1)

    site.startup(of="smtp.example.com", user=PAUSER)
    site.shutdown(FLAG, user=PAUSER)
    site.once("apps", lambda: site.as_admin("shutdown", "smtp.example.com", FLAG))
    site.startup(user=PAUSER)
    assert (is_suspended(site), pauses(site)) == (True, {"apps": ["smtp.example.com"]})


def test_a_sync_that_begins_just_before_the_pause_costs_no_claim(site):
    meta = tracked_by("shop", "queue", "apps/StatefulSet", site.namespace)
    queue = with_claims(workload("queue", "db:80", "StatefulSet", meta=meta))
    site.deploy(objects.application("shop", automated=AUTOMATED), queue)

    def set_operation(operation):
        site.call("PATCH", "Application", "shop", {"operation": operation})

    site.once("shop", lambda: set_operation({"sync": {}}))
    assert "queue: has whenScaled: Delete" in site.shutdown(FLAG, user=PAUSER, status=1)
    assert (site.written(), site.sizes()) == (["shop"], {"queue": 1})

    set_operation(None)
    site.shutdown(FLAG, user=PAUSER)
    set_operation({"sync": {}})
    output = site.kubesynth("maintenance", "status", site.db, user=PAUSER, status=1)
    assert "syncing: a sync is under way" in output


def test_a_pause_outlasts_a_failed_or_partial_startup(site):
    deploy_two_under_flux(site)
    site.shutdown(FLAG, user=PAUSER)
    site.startup("--exclude=api", user=PAUSER)
    site.cluster.may_start = lambda pod: False
    assert "apps: stays paused until" in site.startup("--timeout=1", user=PAUSER, status=1)
    assert is_suspended(site)


def test_a_pause_that_someone_ends_is_noticed(site):
    deploy_two_under_flux(site)
    site.once(
        "api", lambda: site.call("PATCH", "Kustomization", "apps", {"spec": {"suspend": None}})
    )
    assert "apps: resumed or made during the shutdown" in site.shutdown(FLAG, user=PAUSER, status=1)
    output = site.kubesynth("maintenance", "status", "--strict", user=PAUSER, status=1)
    assert "apps: someone ended its pause" in output


def test_without_the_optional_role_nothing_is_done_in_silence(site):
    deploy_two_under_flux(site)
    assert "you may not list kustomizations" in site.shutdown(FLAG, status=1)
    assert site.written() == []
    command = f"kubectl --context test -n {site.namespace} patch kustomizations.kustomize"
    assert command in site.shutdown(status=1)
    assert "apps: if it is paused, it stays so" in site.startup()

    site.shutdown(FLAG, user=PAUSER)
    assert "its controller was paused, and can't be resumed" in site.startup(status=1)
    assert (site.sizes()["api"], is_suspended(site)) == (1, True)
    assert "apps: stays paused, since you may not list" in site.startup(status=1)
    site.startup(user=PAUSER)
    assert not is_suspended(site)


def test_a_scaled_job_and_a_resource_set_are_named_paused_and_resumed(site):
    marks = applied_by("ResourceSet", "apps", site.namespace)
    site.deploy(
        objects.scaled_job("worker", "db:80"),
        objects.resource_set("apps"),
        workload("web", "db:80", meta=marks),
    )
    before = settings(site)
    said = site.shutdown("--dry-run", user=PAUSER, status=1)
    assert f"Still running: ScaledJob {site.namespace}/worker" in said
    assert f"/web (by ResourceSet {site.namespace}/apps)" in said
    assert (
        "scaledjobs.keda.sh" in site.shutdown("--dry-run", status=1).partition("could not list")[2]
    )

    site.shutdown(FLAG, user=PAUSER)
    site.kubesynth("maintenance", "status", site.db, "--strict", user=PAUSER)
    assert settings(site)["worker"][1]["autoscaling.keda.sh/paused"] == "true"
    assert settings(site)["apps"][1]["fluxcd.controlplane.io/reconcile"] == "disabled"
    site.startup(user=PAUSER)
    assert (settings(site), site.copies()) == (before, {})


def test_an_object_of_an_unknown_kind_is_named_or_said_to_be_unseen(site):
    install_crd(site.cluster, crd("example.com/v1", "Runner"))
    pods = workload("any", f"{site.db}:80")["spec"]["template"]
    runner = {"apiVersion": "example.com/v1", "kind": "Runner", "metadata": {"name": "nightly"}}
    site.cluster.store(runner | {"spec": {"roles": [pods]}})

    assert "Still running: Runner nightly (holds a wait" in site.shutdown(user="admin", status=1)
    site.shutdown("--accept=runner/nightly", user="admin")
    assert "Not checked: could not list runners.example.com," in site.shutdown(user=PAUSER)
    said = site.kubesynth("deps", "--live", "--strict", user="admin", status=1)
    assert "Runner nightly: has a wait" in said
    site.cluster.kubectl("delete", "runners", "--all")
