"""Each released command line still works, and what scripts read from it keeps its shape."""

import json
import re
import shlex

import pytest
import yaml

from tests.rig.kubernetes import Cluster
from tests.rig.wait_for_engines import Native
from tests.support import call_cli
from tests.support.crds import install_crd
from tests.support.git_repository import commit_all

RECORD = "kubesynth/maintenance"
WORKLOAD = re.compile(r"[A-Z]\w+ [\w-]+/[\w-]+")
# The keys of a report that hold words for people.
PROSE = {"advice", "cluster", "description", "detail", "error", "note", "notes", "problem"}
PROSE |= {"reason", "reasons", "warnings"}


def without_new_keys(new, old):
    """`new`, less the keys that `old` doesn't have, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_keys(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_keys, new, old))
    return new


def covers(new, old, key=""):
    """Whether a report has all that the released one had. It may say more, and in other words."""
    if key in PROSE or (key == "steps" and all(isinstance(step, str) for step in old)):
        return type(new) is type(old)
    if isinstance(new, dict) and isinstance(old, dict):
        return all(key in new and covers(new[key], old[key], key) for key in old)
    if isinstance(new, list) and isinstance(old, list):
        return all(any(covers(item, wanted) for item in new) for wanted in old)
    return new == old


def check_printed(printed, frozen):
    if frozen.suffix == ".mmd":
        # A chart may give the namespace once, on a box around the names.
        for workload in WORKLOAD.findall(frozen.read_text()):
            assert set(workload.split()[1].split("/")) <= set(re.findall(r"[\w-]+", printed))
        assert printed.count("-->") == frozen.read_text().count("-->")
        return
    if frozen.suffix != ".json":
        # A drawing is for people, so its layout may change.
        assert set(WORKLOAD.findall(printed)) == set(WORKLOAD.findall(frozen.read_text()))
        return
    new, old = json.loads(printed), json.loads(frozen.read_text())
    if frozen.name == "versions.json":
        # The catalog gains rows, and newer patch releases.
        rows = {row["kubernetes"]: row for row in new}
        assert all(row.keys() <= rows[row["kubernetes"]].keys() for row in old)
        return
    if frozen.name.startswith(("diff", "maintenance")):
        assert [key for key in old if not covers(new.get(key), old[key], key)] == [], printed
        return
    if frozen.name == "status.json":
        # It counts the pods that are ready just now.
        for workload in (*new["workloads"], *old["workloads"]):
            workload["detail"] = type(workload["detail"])
    assert without_new_keys(new, old) == old


def run_line(line, folder, env=None):
    stdin = (folder / line["stdin"]).read_text() if "stdin" in line else ""
    cwd = folder / line.get("in", "")
    if line.get("commit"):
        commit_all(cwd)
    result = call_cli(*shlex.split(line["run"]), cwd=cwd, env=env, stdin=stdin)
    assert result.returncode == line.get("status", 0), f"{line['run']}\n{result.stderr}"
    assert [path for path in line.get("creates", []) if not (folder / path).is_file()] == []
    if "prints" in line:
        check_printed(result.stdout, folder / line["prints"])


def test_each_command_offers_its_flags(commands):
    for command, flags in commands["flags"].items():
        result = call_cli(*command.split(), "--help")
        assert result.returncode == 0, result.stderr
        assert set(flags) <= set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", result.stdout)), command


def test_offline_lines_end_as_they_did(command_group, copy_of):
    release, lines = command_group
    folder = copy_of(release)
    for line in lines:
        run_line(line, folder)


def objects_in(release, pattern):
    return [item for file in release.glob(pattern) for item in yaml.safe_load_all(file.read_text())]


@pytest.fixture
def cluster(release, tmp_path):
    """Holds the release's workloads, and a user who has only the roles that it documented."""
    with Cluster(tmp_path, controllers=True, ready_pods=True, users=["operator"]) as cluster:
        for definition in objects_in(release, "maintenance/crds/*.yaml"):
            install_crd(cluster, definition)
        Native(cluster)  # `deps --live` fails on a pod that got no waits.
        cluster.kubectl("apply", "-f", release / "inputs/graph", "-f", release / "maintenance")
        for role in objects_in(release, "maintenance/cluster-role.yaml"):
            name = role["metadata"]["name"]
            cluster.kubectl(
                "create", "clusterrolebinding", name, "--clusterrole", name, "--user=operator"
            )
        yield cluster


def size(workload):
    return {
        key: workload["spec"][key] for key in ("replicas", "suspend") if key in workload["spec"]
    }


def test_cluster_lines_work_with_the_released_role_and_restore_what_the_release_held(
    release, commands, cluster, copy_of
):
    folder = copy_of(release)
    for line in commands["on_a_cluster"]:
        run_line(line, folder, {"KUBECONFIG": str(cluster.kubeconfig_for("operator"))})

    saved = {
        item["metadata"]["name"]: size(
            {"spec": json.loads(item["metadata"]["annotations"][RECORD])}
        )
        for item in objects_in(release, "maintenance/held.yaml")
        if item["kind"] != "Namespace"
    }
    workloads = cluster.get("deployments,statefulsets,cronjobs", "--namespace=held")["items"]
    assert {item["metadata"]["name"]: size(item) for item in workloads} == saved
    assert [item for item in workloads if RECORD in item["metadata"].get("annotations", {})] == []

    # Each saved claim policy is back, and each pause has ended.
    for before in objects_in(release, "maintenance/before/*.yaml"):
        now = cluster.get(before["kind"], before["metadata"]["name"], "--namespace=held")
        annotations = now["metadata"].get("annotations", {})
        not_kubernetes_own = {k: v for k, v in annotations.items() if "kubernetes.io/" not in k}
        assert now["spec"] == before["spec"]
        assert not_kubernetes_own == before["metadata"].get("annotations", {})
