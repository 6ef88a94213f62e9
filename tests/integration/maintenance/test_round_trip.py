"""Shutdown and startup of each kind, in order, against a real API server and controller manager."""

import signal

from tests.rig.maintenance_site import CHAIN, STOPPED, finish, read_until
from tests.rig.processes import wait_until
from tests.support import run_cli
from tests.support.graph_objects import service, workload


def test_dependents_of_dependents_stop_first_and_start_last(site):
    site.deploy_chain()
    seen = {}

    def before(call):
        if call.method == "PATCH" and "spec" in call.body:
            api = site.call("GET", "Deployment", "api")["status"].get("readyReplicas", 0)
            seen[call.name, call.body["spec"]["replicas"]] = ("web" in site.pods(), api)

    site.proxy.before = before
    output = site.shutdown()
    assert output.startswith("Cluster: test (context test, http://127.0.0.1:")
    assert (site.sizes(), site.pods()) == (STOPPED, [])
    assert site.states() == {"api": "stopped", "web": "stopped"}

    site.startup()
    assert (site.sizes(), site.records(), site.is_ready()) == (CHAIN, {}, True)
    assert seen == {
        ("web", 0): (True, 3),
        ("api", 0): (False, 3),
        ("api", 3): (False, 0),
        ("web", 2): (False, 3),
    }


def test_a_second_run_changes_nothing_and_state_is_on_no_laptop(site, tmp_path):
    site.deploy_chain()
    site.shutdown()
    assert "already held (saved: 3)" in site.shutdown()
    assert site.written() == ["web", "api"]

    # Another home, folder and user, and straight to the server over TLS.
    elsewhere = {"HOME": str(tmp_path), "KUBECONFIG": str(site.cluster.kubeconfig)}
    result = run_cli("maintenance", "startup", site.db, "-y", cwd=tmp_path, env=elsewhere)
    assert (result.returncode, site.sizes()) == (0, CHAIN)
    assert f"Nothing is held for {site.db}." in site.startup()
    assert list(tmp_path.iterdir()) == []


def test_it_asks_first(site):
    site.deploy_chain()
    ask = ("maintenance", "shutdown", "db", "-n", site.namespace, "--context", "test")
    assert f"2. Deployment {site.namespace}/api  3 -> 0" in site.kubesynth(*ask, "--dry-run")
    assert "Go ahead?" in site.kubesynth(*ask, stdin="n\n", status=1)
    assert "pass --yes" in site.kubesynth(*ask, status=1)
    assert {call.method for call in site.proxy.calls} == {"GET"}
    site.kubesynth(*ask, "--direct-only", stdin="y\n")
    assert site.sizes() == {"api": 0, "web": 2}


def test_it_matches_by_identity_and_names_what_it_cannot_stop(site):
    site.deploy(
        workload("short", "db:80"),
        workload("full", f"{site.db}.svc.cluster.local:80", "StatefulSet"),
        workload("prefixed", f"my{site.db}:80"),
        workload("suffixed", f"{site.db}0:80"),
        workload("external", f"{site.db}.example.com:80"),
        workload("agent", "db:80", "DaemonSet"),
        workload("import", "db:80", "Job"),
        workload("bare", "db:80", "Pod"),
    )
    output = site.shutdown(status=1)
    assert site.sizes() == {"short": 0, "full": 0, "prefixed": 1, "suffixed": 1, "external": 1}
    for kind, name in (("DaemonSet", "agent"), ("Job", "import"), ("Pod", "bare")):
        assert f"Still running: {kind} {site.namespace}/{name} (can't be stopped" in output

    site.shutdown(of=f"{site.db}.example.com")
    assert site.written()[2:] == ["external"]


def test_shutdown_waits_for_terminating_pods(site):
    site.cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": "made-up"}})
    web = workload("web", "api:80")
    web["spec"]["template"]["spec"]["nodeName"] = "made-up"  # no kubelet confirms its end
    site.deploy(service("api"), workload("api", "db:80"), web, workload("apart", "db:80"))

    waiting = site.spawn("shutdown")
    read_until(waiting, "apart: stopped")
    wait_until(lambda: not site.call("GET", "Deployment", "web")["status"].get("replicas"), "zero")
    assert site.states() == {"apart": "stopped", "web": "stopping"}
    output = site.shutdown("--timeout=2s", status=1)
    assert "web: timed out: 1 pod left\n    pod web-" in output
    assert "is terminating on node made-up" in output
    assert "api: not touched, because it comes after" in output
    assert (waiting.poll(), site.sizes()["api"]) == (None, 1)

    site.call("DELETE", "Pod", labelSelector="app=web", gracePeriodSeconds=0)
    finish(waiting, 0)
    assert site.pods() == []
    site.cluster.request("DELETE", "/api/v1/nodes/made-up")


def test_startup_waits_for_ready_pods_even_when_run_again(site):
    site.deploy_chain()
    site.shutdown()
    site.cluster.may_start = lambda pod: pod["metadata"]["labels"]["app"] != "api"

    first = site.spawn("startup")
    read_until(first, "api: 0/3 ready")
    first.send_signal(signal.SIGINT)
    assert "Interrupted. Saved counts are kept" in finish(first, 1)
    assert "api: timed out: 0/3 ready" in site.startup("--timeout=2", status=1)
    assert site.states() == {"api": "starting", "web": "stopped"}

    last = site.spawn("startup", "--all-at-once")
    read_until(last, "web: 2/2 ready")
    site.cluster.may_start = lambda pod: True
    finish(last, 0)
    assert (site.sizes(), site.records()) == (CHAIN, {})


def test_a_cronjob_is_suspended_and_its_running_job_is_waited_for(site):
    site.create(workload("report", "db:80", "CronJob"))
    site.cluster.kubectl("-n", site.namespace, "create", "job", "run", "--from=cronjob/report")
    [pod] = wait_until(
        lambda: [p for p in site.items("Pod") if p["status"].get("conditions")], "it"
    )

    waiting = site.spawn("shutdown")
    read_until(waiting, "report: 1 Job still running")
    assert (site.sizes(), waiting.poll()) == ({"report": "suspended"}, None)
    ended = {"status": {"phase": "Succeeded"}}
    site.call("PATCH", "Pod", f"{pod['metadata']['name']}/status", ended)
    finish(waiting, 0)

    site.startup()
    assert (site.sizes(), site.records()) == ({"report": "scheduled"}, {})


def test_two_holds_and_what_was_off_stays_off(site):
    site.deploy(
        workload("api", "db:80,cache:80", replicas=2),
        workload("idle", "db:80", replicas=0),
        workload("paused", "db:80", "CronJob", suspend=True),
    )
    cache = f"cache.{site.namespace}"
    site.shutdown()
    site.shutdown(of=cache)
    table = site.kubesynth("maintenance", "status")
    assert f"/api {cache},{site.db} 2 " in " ".join(table.split())

    assert f"api: stays held for {cache}" in site.startup()
    assert site.sizes() == {"api": 0, "idle": 0, "paused": "suspended"}
    site.startup(of=cache)
    assert (site.sizes(), site.records()) == ({"api": 2, "idle": 0, "paused": "suspended"}, {})


def test_a_cycle_that_could_not_start_again_needs_consent(site):
    site.deploy(service("a"), service("b"), workload("a", "db:80,b:80"), workload("b", "a:80"))
    assert "startup would deadlock on the cycle" in site.shutdown(status=1)
    assert site.written() == []
    site.shutdown("--allow-cycles")
    site.startup()
    assert site.sizes() == {"a": 1, "b": 1}


def test_a_terminal_gets_live_progress(site):
    site.deploy_chain()
    shown = site.on_terminal("shutdown")
    assert "\x1b[2K" in shown
    assert f"[2/2] Deployment {site.namespace}/api: stopped" in shown
    assert "\x1b" not in site.startup()
