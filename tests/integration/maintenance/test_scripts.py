"""What a script relies on: exit statuses, JSON, the last lines, and reasons for a timeout."""

import json
import re
import shlex

import pytest

from tests.rig.maintenance_site import CHAIN, PAUSER, STOPPED, finish
from tests.rig.processes import wait_until
from tests.support import ROOT
from tests.support.docs import fenced_blocks, page_text
from tests.support.graph_objects import service, workload
from tests.support.maintenance_plans import with_env
from tests.support.walkthrough import sessions


@pytest.fixture
def three_services(site):
    """db and db-rw lead to the same pods."""
    site.deploy(
        service("db-rw", selector={"app": "db"}),
        service("pooler"),
        workload("db"),
        workload("pooler"),
        workload("direct", "db:80"),
        workload("via-rw", "db-rw:80"),
        workload("via-pooler", "pooler:80"),
        with_env(workload("by-env"), DB_HOST=site.db),
    )
    return site


def stopped(site):
    return sorted(name for name, size in site.sizes().items() if not size)


def still_running(output):
    return re.findall(r"^Still running: \w+ \w+/(\S+)", output, re.M)


def status(site, *args, **options):
    return site.kubesynth("maintenance", "status", *args, **options)


def test_the_last_lines_name_each_client_that_runs_and_that_fails(three_services):
    site = three_services
    site.shutdown("--dry-run", status=1)
    status(site, site.db)
    status(site, site.db, "--strict", status=1)
    last_lines = "\n".join(site.shutdown("--no-strict").splitlines()[-2:])
    assert (still_running(last_lines), stopped(site)) == (["by-env", "via-rw"], ["direct"])
    assert "by-env (suspected: env DB_HOST" in last_lines
    assert still_running(status(site, site.db, status=1)) == ["by-env", "via-rw"]
    status(site, site.db, "--accept=by-env", "--accept=via-rw")

    site.shutdown("--accept=by-env", status=1)
    site.shutdown("--strict", "--accept=by-env", "--accept=via-rw")
    assert still_running(site.shutdown("--include-suspected")) == []
    assert stopped(site) == ["by-env", "direct", "via-rw"]
    site.startup()
    assert stopped(site) == []


def test_several_services_in_one_plan(three_services):
    site = three_services
    names = ("db", "db-rw", "pooler", "-n", site.namespace)
    assert "did you mean" in site.shutdown(*names, "poolr", status=2)
    assert site.written() == []
    assert still_running(site.shutdown(*names, status=1)) == ["by-env"]
    assert stopped(site) == ["direct", "via-pooler", "via-rw"]
    table = status(site, f"pooler.{site.namespace}")
    assert ("/via-pooler" in table, "/direct" in table) == (True, False)

    site.startup(f"db-rw.{site.namespace}")
    assert stopped(site) == ["via-pooler"]
    site.shutdown("--no-strict")
    site.kubesynth("maintenance", "startup", "--all", "--yes")
    assert (stopped(site), site.records()) == ([], {})
    assert "Nothing is held." in site.kubesynth("maintenance", "startup", "--all")


def test_a_client_with_no_annotation_in_the_whole_cluster_is_found(site):
    api = workload("api")
    api["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "c"}}]
    data = {"DATABASE_URL": "postgres://me:hunter2@db:80/shop"}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data}
    bare = workload("bare", kind="Pod")
    bare["spec"]["containers"][0]["env"] = [{"name": "DB_HOST", "value": "rds.example.com"}]
    site.deploy(settings, api, bare)

    site.shutdown()
    assert site.stdout.splitlines()[-1].startswith("Not checked: you may not list configmaps")
    output = site.shutdown(user=PAUSER, status=1)
    assert (still_running(output), "hunter2" in output) == (["api"], False)
    assert still_running(site.shutdown(of="rds.example.com", status=1)) == ["bare"]


def test_exclude(site):
    site.deploy_chain()
    assert "'wbe' matches no workload" in site.shutdown("--exclude=wbe", status=2)
    assert "web (left out by --exclude)" in site.shutdown("--exclude=web")
    assert site.sizes() == {"api": 0, "web": 2}
    site.shutdown()
    assert f"Still held: Deployment {site.namespace}/web" in site.startup("--exclude=deploy/web")
    assert site.sizes() == {"api": 3, "web": 0}


def test_json_is_all_that_standard_output_holds(site):
    site.deploy_chain()
    site.create(workload("agent", "db:80", "DaemonSet"))
    site.shutdown("--dry-run", "--format=json", "--accept=agent")
    plan = json.loads(site.stdout)
    steps = [[step[key] for key in ("stage", "name", "from", "to")] for step in plan["steps"]]
    assert (plan["result"], steps) == ("planned", [[1, "web", 2, 0], [2, "api", 3, 0]])
    page = (ROOT / "docs/reference/maintenance.md").read_text(encoding="utf-8")
    assert [key for key in (*plan, *plan["steps"][0]) if f"`{key}`" not in page] == []

    site.shutdown("--format=json", status=1)
    report = json.loads(site.stdout)
    assert (report["result"], site.sizes()) == ("failed", STOPPED)
    assert [client["name"] for client in report["stillRunning"]] == ["agent"]
    site.startup("--format=json")
    assert (json.loads(site.stdout)["result"], site.sizes()) == ("done", CHAIN)


def test_status_fails_if_a_held_workload_runs(site):
    site.deploy_chain()
    site.create(service("cache"))
    site.shutdown()
    status(site, "--strict")
    site.scale("api", 1)
    status(site)
    status(site, "--strict", status=1)
    assert "api: started while held" in status(site, site.db, status=1)
    status(site, "cache", "-n", site.namespace, "--strict")
    status(site, f"dv.{site.namespace}", "--strict", status=2)


def test_a_timeout_names_the_service_with_no_endpoints_then_the_pod_and_the_reason(site):
    site.deploy(workload("api", "db:80", replicas=2))
    site.shutdown()
    site.cluster.may_start = lambda pod: False
    lines = finish(site.spawn("startup", "--timeout=1"), 1).splitlines()
    assert lines[1].startswith(f"warning: {site.db} has no endpoints that are ready (no pod")

    wait_until(lambda: len(site.pods()) == 2, "the pods")
    waiting = {"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    names = [pod["metadata"]["name"] for pod in site.items("Pod")]
    for name in names:
        site.call("PATCH", "Pod", f"{name}/status", {"status": {"containerStatuses": [waiting]}})
    error = site.startup("--timeout=1", status=1).partition("error: ")[2]
    assert error.startswith(f"{site.db} has no endpoints")
    assert f"pod {names[0]} (and 1 more) is held up by container main, which waits: Image" in error

    site.cluster.may_start = lambda pod: True
    site.deploy(workload("db"))
    assert "endpoints" not in site.startup()


def test_a_service_with_no_selector_is_judged_by_its_endpoints_also_behind_an_alias(site):
    alias = service(
        "alias", type="ExternalName", externalName=f"vm.{site.namespace}.svc.cluster.local"
    )
    site.deploy(service("vm", selector=None), alias, workload("api", "alias:80"))
    name = f"alias.{site.namespace}"
    site.shutdown(of=name)
    assert f"{name} has no endpoints" in site.startup("--dry-run", of=name, user=PAUSER)
    labels = {"kubernetes.io/service-name": "vm"}
    endpoints = {"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]}
    site.create({"kind": "EndpointSlice", "metadata": {"name": "vm", "labels": labels}} | endpoints)
    assert "endpoints" not in site.startup(of=name, user=PAUSER)


def test_a_timeout_with_no_pod_names_the_quota(site):
    site.deploy(workload("api", "db:80"))
    site.shutdown()
    site.create({"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": 0}}})
    site.startup("--timeout=1", status=1)
    wait_until(lambda: "ReplicaFailure" in json.dumps(site.items("Deployment")), "the refusal")
    assert re.search("a pod can't be made: .*quota", site.startup("--timeout=1", status=1))


def test_a_narrow_terminal_gets_lines_that_break_between_words(site):
    site.deploy(workload("agent", "db:80", "DaemonSet"))
    piped = site.shutdown("--strict", status=1)
    shown = site.on_terminal("shutdown", "--strict", status=1, columns=50)
    assert max(map(len, shown.splitlines())) <= 50 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()


def test_the_guide_runs_as_written(site):
    """Each command must print the lines that the guide shows after it, and fail if they say so."""
    blocks = fenced_blocks(page_text("maintenance-night.md"))
    commands = sessions("".join(code for language, code in blocks if language == "console"))
    assert len(commands) > 5
    for line, shown in commands:
        program, *args = (
            str(ROOT / word) if word.startswith("examples/") else word for word in shlex.split(line)
        )
        if program == "kubectl":
            printed = site.cluster.kubectl(*args).stdout
        else:
            printed = site.kubesynth(*args, user=PAUSER, status=int("\nerror: " in shown))
        assert set(timeless(shown)) <= set(timeless(printed)), f"{line}\n{printed}"


def timeless(text):
    """Its lines, without what differs from run to run."""
    return re.sub(
        r"^Cluster: .*|^\[\d+/|\d{4}-\d\d-\d\dT[\d:]+Z", "", text, flags=re.M
    ).splitlines()
