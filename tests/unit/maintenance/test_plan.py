from types import SimpleNamespace

import pytest

from kubesynth.errors import InputError
from kubesynth.graph.objects import Ref
from kubesynth.maintenance.record import RECORD
from kubesynth.maintenance.shutdown import included
from kubesynth.maintenance.shutdown_plan import Choices, plan_shutdown
from kubesynth.maintenance.startup_plan import plan_startup
from kubesynth.maintenance.target import (
    Target,
    accepting,
    parse_host,
    parts_held,
    resolve_services,
    select,
)
from kubesynth.wait_for.grammar import ANNOTATION
from tests.support import call_cli
from tests.support.graph_objects import graph_of, names, owned_by, service, workload
from tests.support.maintenance_plans import held, shutdown, view_of, with_env


def steps(plan):
    return [" ".join(line.split()) for line in plan.step_lines()]


def test_the_order_passes_through_a_workload_that_cannot_be_stopped():
    objects = (
        service("api"),
        service("agent"),
        workload("api", "db:80", replicas=3),
        workload("agent", "api:80", "DaemonSet"),
        workload("web", "agent:80"),
    )
    assert steps(shutdown(*objects)) == [
        "1. Deployment shop/web 1 -> 0",
        "2. Deployment shop/api 3 -> 0",
    ]
    assert steps(shutdown(*objects, direct_only=True)) == ["1. Deployment shop/api 3 -> 0"]


def test_the_plan_says_what_is_already_held():
    plan = shutdown(
        held("a", "db:80", "db.shop"),
        held("b", "db:80", "redis.shop"),
        held("c", "db:80", "db.shop", replicas=1),
        workload("d", "db:80", replicas=0),
    )
    assert [step.text for step in plan.steps.values()] == [
        "already held (saved: 2)",
        "already held for redis.shop (saved: 2)",
        "1 -> 0 (started while held; saved: 2)",
        "0 already, and stays so after startup",
    ]


def test_a_held_workload_that_has_lost_its_wait_is_stopped_again():
    plan = shutdown(held("a", None, "db.shop", replicas=1), held("b", None, "redis.shop"))
    assert steps(plan) == ["1. Deployment shop/a 1 -> 0 (started while held; saved: 2)"]


def test_a_damaged_record_that_names_the_service_fails_startup():
    meta = {"annotations": {RECORD: '{"heldFor":["db.shop"]}'}}
    view = view_of(workload("undeclared", meta=meta, replicas=0))
    assert [len(plan_startup(view, [each]).refusals) for each in ("db.shop", "b.shop")] == [1, 0]


@pytest.mark.parametrize(
    ("waits", "everything", "exclude", "fails"),
    [
        ("db:80", False, [], True),
        (None, True, [], True),
        (None, False, [], False),
        ("db:80", True, ["a"], False),
    ],
)
def test_a_damaged_record_fails_only_a_startup_that_may_be_its_own(
    waits, everything, exclude, fails
):
    view = view_of(workload("a", waits, meta={"annotations": {RECORD: "{"}}, replicas=0))
    excluded = select(view.graph, exclude, "--exclude")
    plan = plan_startup(view, ["db.shop"], excluded, everything=everything)
    assert (bool(plan.refusals), bool(plan.warnings)) == (fails, not fails)


def test_another_apis_statefulset_is_not_scaled():
    plan = shutdown(workload("x-0", "db:80", "Pod", meta=owned_by("StatefulSet", "x")))
    assert (plan.steps, [str(c.ref) for c in plan.clients]) == ({}, ["StatefulSet shop/x"])


@pytest.mark.parametrize(
    ("client", "words"),
    [
        (workload("a", "db"), "suspected: dependency.kyverno.io/wait-for can't use 'db'"),
        (workload("a", meta={"annotations": {ANNOTATION: "db:80"}}), "move that to the pod"),
        (workload("a", "db-read:80"), "(reaches the same pods as db-read.shop"),
        (workload("a", "db.shop.svc.k8s.corp:80"), "--cluster-domain k8s.corp"),
        (with_env(workload("a"), DB_URL="postgres://me:hunter2@db/x"), "suspected: env DB_URL"),
    ],
)
def test_likely_clients_outside_the_graph_are_named(client, words):
    database = (service("db"), service("db-read", selector={"app": "db"}), workload("db"))
    plan = shutdown(*database, client)
    assert (plan.steps, plan.warnings) == ({}, [])
    [named] = map(str, plan.clients)
    assert words in named
    assert "hunter2" not in named
    assert list(shutdown(*database, client, include_suspected=True).steps) == [plan.clients[0].ref]


def cloudnative_pg(pooler_type=None):
    """As the operator makes it, with a client for each Service."""
    own = {"cnpg.io/cluster": "pg"}
    pod = workload("pg-1", kind="Pod", meta=owned_by("Cluster", "pg"))
    pod["metadata"]["labels"] = own | {"role": "primary"}
    pooler = workload("pool", meta=owned_by("Pooler", "pool"))
    pooler["spec"]["template"]["metadata"]["labels"] |= own | {"cnpg.io/poolerName": "pool"}
    spec = {"cluster": {"name": "pg"}, "type": pooler_type}
    source = service("pool") | {"apiVersion": "postgresql.cnpg.io/v1", "kind": "Pooler"}
    return (
        *(pod, pooler, *([source | {"spec": spec}] if pooler_type else [])),
        service("pg-rw", selector=own | {"role": "primary"}),
        service("pg-ro", selector=own | {"role": "replica"}),
        service("pool", selector={"cnpg.io/poolerName": "pool"}),
        *(workload(f"via-{name}", f"{name}:80") for name in ("pg-rw", "pg-ro", "pool")),
        with_env(workload("by-env"), DB_HOST="pool"),
    )


@pytest.mark.parametrize(
    ("text", "pooler_type", "stopped", "named"),
    [
        ("pg-rw", None, ["via-pg-rw", "via-pool"], ["by-env"]),
        ("pg-rw", "ro", ["via-pg-rw"], ["by-env", "via-pool"]),
        ("pool", None, ["via-pool"], ["by-env"]),
        ("pg", None, ["via-pg-ro", "via-pg-rw", "via-pool"], ["by-env"]),
        ("cluster/pg", "ro", ["via-pg-ro", "via-pg-rw", "via-pool"], ["by-env"]),
        ("Cluster/shop/pg", None, ["via-pg-ro", "via-pg-rw", "via-pool"], ["by-env"]),
    ],
)
def test_a_database_is_all_its_services_and_poolers(text, pooler_type, stopped, named):
    view = view_of(*cloudnative_pg(pooler_type))
    target = Target([parse_host(text)], None, None, "cluster.local")
    services = resolve_services(target, SimpleNamespace(namespace="shop"), view.graph, [])
    plan = plan_shutdown(view, services, Choices())
    assert (names(plan.steps), names(each.ref for each in plan.clients)) == (stopped, named)


def test_startup_of_a_database_ends_the_holds_under_its_other_names():
    graph, holds = graph_of(*cloudnative_pg()), ["cluster/shop/pg", "pool.shop", "redis.shop"]
    assert parts_held(graph, ["pg.shop"], holds) == ["pg.shop", *holds[:2]]
    assert parts_held(graph, ["pg-rw.shop"], holds) == ["pg-rw.shop"]


def test_those_who_use_another_pooler_are_suspected_with_it():
    pooler = with_env(workload("pgbouncer"), DB_HOST="db")
    behind = with_env(workload("app"), DB_HOST="pgbouncer")
    plan = shutdown(service("db"), service("pgbouncer"), pooler, behind)
    assert names(each.ref for each in plan.clients) == ["app", "pgbouncer"]


def test_include_stops_a_client_and_its_dependents_but_never_the_service():
    objects = service("db"), workload("db"), service("a"), workload("a"), workload("b", "a:80")
    graph = graph_of(*objects)
    for pattern in ("a", "shop/*"):
        plan = shutdown(*objects, included=included(graph, [pattern], ["db.shop"]))
        assert steps(plan) == ["1. Deployment shop/b 1 -> 0", "2. Deployment shop/a 1 -> 0"]
    with pytest.raises(InputError, match="--include: 'db' is the service itself"):
        included(graph, ["db"], ["db.shop"])


def test_a_node_or_an_address_can_be_accepted_while_it_is_not_connected():
    is_accepted = accepting(view_of(workload("web")), ["node/a", "192.0.2.*", "2001:db8::1"])
    peers = [("a", "Node"), ("b", "Node"), ("192.0.2.7", "Address"), ("2001:db8::1", "Address")]
    assert [is_accepted(Ref("", *peer)) for peer in peers] == [True, False, True, True]
    with pytest.raises(InputError, match="matches no workload"):
        accepting(view_of(workload("web")), ["wbe"])


def test_a_client_that_is_off_or_unrelated_is_not_named_as_running():
    parked = workload("agent", "db:80", "DaemonSet")
    parked["spec"]["template"]["spec"]["nodeSelector"] = {"no": "node"}
    off = with_env(workload("off", replicas=0), DB_HOST="db")
    plan = shutdown(service("db"), parked, off, workload("typo", "cache"))
    assert plan.clients == []
    [warning] = plan.warnings
    assert "shop/typo: keeps running, and may be a dependent" in warning


def test_each_workload_is_held_only_for_the_services_that_it_needs():
    view = view_of(service("a"), workload("a", "x:1"), workload("b", "a:80,y:1"))
    plan = plan_shutdown(view, ["x.shop", "y.shop"], Choices())
    assert {ref.name: step.services for ref, step in plan.steps.items()} == {
        "a": ["x.shop"],
        "b": ["x.shop", "y.shop"],
    }


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("web", 3), ("shop/web", 2), ("sts/web", 1), ("Deployment shop/web", 1), ("ops/*", 2)],
)
def test_ways_to_name_workloads(pattern, count):
    ops = (workload(name, namespace="ops") for name in ("web", "website"))
    graph = graph_of(workload("web"), workload("web", kind="StatefulSet"), *ops)
    assert len(select(graph, [pattern], "--exclude")) == count
    with pytest.raises(InputError, match=r"--exclude: '.*x' matches no workload; "):
        select(graph, [pattern + "x"], "--exclude")


def test_startup_follows_the_records_and_warns_of_a_dependency_that_stays_down():
    view = view_of(
        service("api"),
        held("api", "db:80", "db.shop", "redis.shop"),
        held("web", "api:80", "db.shop"),
        held("edited", None, "db.shop"),
        held("other", "db:80", "redis.shop"),
    )
    plan = plan_startup(view, ["db.shop"])
    assert steps(plan) == [
        "1. Deployment shop/api stays held for redis.shop",
        "1. Deployment shop/edited 0 -> 2",
        "2. Deployment shop/web 0 -> 2",
    ]
    [warning] = plan.warnings
    assert "shop/web: waits for api:80, but Deployment shop/api is at zero" in warning


@pytest.mark.parametrize(
    "text",
    ["MySQL.dbaas", "dbaas/mysql", "svc/mysql.dbaas", "mysql.dbaas:3306", "mysql://mysql.dbaas"],
)
def test_ways_to_name_the_service(text):
    assert parse_host(text) == "mysql.dbaas"


@pytest.mark.parametrize("text", ["", "a,b", "a:1,b:2", "a/b/c", "mysql*", "mysql://me:hunter2@db"])
def test_what_is_no_service(text):
    with pytest.raises(InputError, match="is not one Service or host") as caught:
        parse_host(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("timeout", ["0", "soon"])
def test_a_bad_timeout_is_bad_input(timeout):
    result = call_cli("maintenance", "shutdown", "db", "--timeout", timeout)
    assert result.returncode == 2
    assert "write it as in 90s or 5m" in result.stderr


@pytest.mark.parametrize("args", [[], ["db", "--all"], ["--all", "-n", "shop"]])
def test_startup_needs_a_service_or_all(args):
    result = call_cli("maintenance", "startup", *args)
    assert (result.returncode, "--all" in result.stderr) == (2, True)


def test_it_says_whose_settings_it_could_not_scan():
    api = workload("api")
    api["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "db"}}]
    [warning] = shutdown(service("db"), api).warnings
    assert warning.startswith("Secrets are never read")
    assert warning.endswith("Deployment shop/api")


def test_a_rollout_that_is_stuck_is_refused_like_a_paused_one():
    conditions = [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]
    status = {"replicas": 3, "updatedReplicas": 1, "conditions": conditions}
    stuck = workload("api", "db:80", replicas=2) | {"status": status}
    [reason] = shutdown(stuck).refusals.values()
    assert reason.startswith("its rollout is stuck with 2 of 3 pods on the old version")
    assert shutdown(stuck, allow_rollouts=True).refusals == {}
