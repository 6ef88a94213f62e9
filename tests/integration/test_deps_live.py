"""`kubesynth deps --live` on a real API server, as users with and without the optional rights."""

import json

import pytest

from kubesynth.wait_for.grammar import ANNOTATION
from tests.rig.processes import wait_until
from tests.rig.tools import environment, run, tool
from tests.support import run_cli
from tests.support.crds import crd, install_crd
from tests.support.deps_reports import client, config_map, served
from tests.support.graph_objects import owned_by, workload
from tests.support.wait_for_synth import policy_objects

READER = "reader"
NAME = "inject-dependency-init-containers"
KINDS = "services,pods,deployments,statefulsets,daemonsets,jobs,cronjobs"


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster(users=[READER])
    for namespace in ("shop", "pods"):
        cluster.create_namespace(namespace)
    cluster.kubectl("create", "clusterrole", READER, "--verb=list", f"--resource={KINDS}")
    role = f"--clusterrole={READER}"
    cluster.kubectl("create", "clusterrolebinding", READER, role, f"--user={READER}")
    return cluster


def deps(cluster, *args, user="admin"):
    env = {"KUBECONFIG": str(cluster.kubeconfig_for(user))}
    result = run_cli("deps", "--live", *args, env=env)
    assert result.returncode == int("error: " in result.stderr), result.stderr
    return result


def deps_json(cluster, *args, user="admin"):
    return json.loads(deps(cluster, "--format=json", *args, user=user).stdout)


def findings(cluster, code, user="admin"):
    found = deps_json(cluster, user=user)["findings"]
    return [f"{f['object']['kind']} {f['object']['name']}" for f in found if f["code"] == code]


def test_suggestions_apply_with_kubectl_and_do_without_config_maps(cluster, tmp_path):
    env = {"CACHE": "redis://:hunter2@cache"}
    cluster.store(
        *served("cache", port=6379),
        *served("db"),
        config_map("settings", {"DB_HOST": "db"}),
        client("web", "db:80", env=env),
        client("store", kind="StatefulSet", envFrom=[{"configMapRef": {"name": "settings"}}]),
        *(client(kind.lower(), kind=kind, env=env) for kind in ("CronJob", "Job", "Pod")),
    )
    limited = deps(cluster, "--suggest", user=READER)
    assert "you may not list configmaps in shop" in limited.stderr
    assert "shop/web" in limited.stdout and "shop/store" not in limited.stdout

    script = deps(cluster, "--suggest").stdout
    assert script.count("\nkubectl ") == script.count("\nkubectl --context test patch ") == 3
    assert "hunter2" not in script
    shell = environment(tmp_path, tool("kubectl"), KUBECONFIG=cluster.kubeconfig)
    run(["sh", "-e"], input=script, env=shell)

    after = deps_json(cluster, "--suggest")
    assert {w["name"]: [each["target"] for each in w["waitsFor"]] for w in after["workloads"]} == {
        **{"cache": [], "db": [], "store": ["db.shop"]},
        **{"web": ["db.shop", "cache.shop"], "cronjob": ["cache.shop"]},
    }
    left = [(each["name"], each["command"]) for each in after["suggestions"]]
    assert left == [("job", None), ("pod", None)]


def test_pods_without_their_waits_and_the_original_policy(cluster):
    def pod(name, **meta):
        return workload(name, "db.shop:80", "Pod", "pods", meta=meta)

    def is_injected():
        made = cluster.request("POST", "/api/v1/namespaces/pods/pods", pod("try"), dryRun="All")
        return "initContainers" in made.json().get("spec", {})

    early = pod("web-a-1", **owned_by("ReplicaSet", "web-a"))
    early["metadata"]["labels"]["rollouts-pod-template-hash"] = "a"
    cluster.store(early, *policy_objects(engine="native"))
    wait_until(is_injected, "the policy to take effect")
    doubled = pod("doubled")
    script = "until nc -z db.shop 80; do echo waiting for db.shop:80; sleep 2; done"
    wait = {"name": "wait-for-db-shop", "image": "busybox", "command": ["sh", "-c", script]}
    doubled["spec"]["initContainers"] = [wait]
    cluster.store(pod("late"))
    assert findings(cluster, "not-injected", READER) == ["Rollout web"]
    assert findings(cluster, "two-policies") == []

    install_crd(cluster, crd("kyverno.io/v1", "ClusterPolicy"))
    mutation = {"list": ANNOTATION, "patchStrategicMerge": {"spec": {"initContainers": [wait]}}}
    original = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": NAME}}
    cluster.store(doubled, original | {"spec": {"rules": [{"mutate": {"foreach": [mutation]}}]}})
    assert findings(cluster, "two-policies") == [f"ClusterPolicy {NAME}", "Pod doubled"]
    assert findings(cluster, "two-policies", READER) == ["Pod doubled"]


def test_a_wait_for_a_service_that_the_cluster_lacks_fails(cluster):
    cluster.create_namespace("typo")
    cluster.store(workload("web", "gone:80", namespace="typo"))
    result = deps(cluster, "--only-namespace=typo")
    assert result.returncode == 1
    assert "error: Deployment typo/web: waits for gone:80" in result.stderr
