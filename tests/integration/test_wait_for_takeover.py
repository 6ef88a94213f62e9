"""The documented steps that replace the hand-written policy, and what pods get on the way."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.rig.tools import environment, run, tool
from tests.rig.wait_for_engines import (
    Kyverno,
    Native,
    add_stand_in_crds,
    pod,
    wait_until_enforced,
    workload,
)
from tests.support import ROOT
from tests.support.original_wait_for import ORIGINAL
from tests.support.wait_for_synth import ENGINES, policy_objects, policy_text

PAGE = ROOT / "docs/guides/taking-over.md"
KINDS = "clusterpolicies,mutatingpolicies,mutatingadmissionpolicies"
OLD_WAITS, OUR_WAITS = ["wait-for-pg-db", "wait-for-r"], ["wait-for-pg-db-5432-1", "wait-for-r-1-2"]
POD = pod("pg.db:5432,r:1", "shop")


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster()
    cluster.create_namespace("shop")
    add_stand_in_crds(cluster, [ORIGINAL, *policy_objects()])
    return cluster


@pytest.fixture(scope="module")
def original(cluster):
    return Kyverno(cluster, json.dumps(ORIGINAL))


@pytest.fixture(scope="module")
def with_old_waits(original):
    return after(original.admit([POD])[0])


@pytest.fixture
def step(cluster, tmp_path):
    """`step(words)` runs the page's block of commands that has those words."""
    section = PAGE.read_text().split("## From the hand-written wait-for policy")[1]
    blocks = re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)
    programs = tool("kubectl"), Path(sys.executable).with_name("kubesynth")
    env = environment(tmp_path / "home", *programs, KUBECONFIG=cluster.kubeconfig)

    def run_block(words, check=True):
        [block] = [block for block in blocks if words in block]
        return run(["bash", "-eo", "pipefail", "-c", block], env=env, cwd=tmp_path, check=check)

    return run_block


def named(name, manifest):
    return manifest | {"metadata": manifest["metadata"] | {"name": name}}


def after(verdict):
    return POD | {"spec": verdict.stored["spec"]}


def test_an_annotation_that_only_the_original_takes_is_found_first(cluster, original, step):
    by_name = named("by-name", workload("Deployment", "pg.db:postgresql", "shop"))
    assert original.admit([by_name])[0].stored
    cluster.apply(by_name)
    found = step("kubesynth deps", check=False)
    cluster.kubectl("delete", "deployment/by-name", "--namespace=shop")
    assert found.returncode == 1
    assert "pg.db:postgresql" in found.stdout + found.stderr


def test_the_waits_that_the_original_wrote_into_a_template_are_removed(cluster, original, step):
    made = [workload(kind, "pg.db:5432", "shop") for kind in ("Deployment", "CronJob")]
    for manifest, verdict in zip(made, original.admit(made), strict=True):
        cluster.apply(named("web", manifest) | {"spec": verdict.stored["spec"]})
    rows = [[kind, "shop", "web", "wait-for-pg-db"] for kind in ("Deployment", "CronJob")]
    assert list(map(str.split, step("custom-columns").stdout.splitlines())) == rows
    step("$patch")
    assert list(map(str.split, step("custom-columns").stdout.splitlines())) == rows[1:]


def test_the_original_and_its_copy_give_one_wait_for_each_entry(original, with_old_waits):
    assert sorted(original.admit([with_old_waits])[0].names) == OLD_WAITS


@pytest.mark.parametrize("engine", ENGINES)
def test_while_both_run_a_pod_is_admitted_whichever_comes_first(
    start_cluster, original, with_old_waits, engine
):
    if engine == "native":
        other = start_cluster()
        other.create_namespace("shop")
        ours = Native(other)
    else:
        ours = Kyverno(original.cluster, engine=engine)
    old_first, ours_first = ours.admit([with_old_waits, POD])
    for verdict in (old_first, *original.admit([after(ours_first)])):
        assert sorted(verdict.names) == sorted(OLD_WAITS + OUR_WAITS)


@pytest.mark.parametrize("engine", ENGINES)
def test_some_policy_mutates_after_every_step(cluster, step, tmp_path, engine):
    def mutations():
        policies = cluster.get(KINDS)["items"]
        return sorted(
            "old" if each["spec"] == ORIGINAL["spec"] else "ours"
            for each in policies
            if not each["metadata"]["name"].startswith("validate")
        )

    # No Kyverno runs to set the status, and the stand-in CRD lets the copy keep this one.
    cluster.apply(ORIGINAL | {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    (tmp_path / "cdk8s.out/prod").mkdir(parents=True)
    (tmp_path / "cdk8s.out/prod/wait-for.k8s.yaml").write_text(policy_text(engine=engine))
    for words, installed in {
        "kubectl create": ["old", "old"],
        "delete clusterpolicy inject": ["old"],
        "kubectl apply": ["old", "ours"],
        "delete clusterpolicy old": ["ours"],
    }.items():
        step(words)
        assert mutations() == installed, words
    if engine == "native":
        wait_until_enforced(cluster)
        assert step("kubectl run").stdout == "wait-for-db-5432-1"
    cluster.kubectl("delete", "--filename", tmp_path / "cdk8s.out/prod")
