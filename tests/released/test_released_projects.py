"""Today's code takes each released app and config file, and its output can follow the release's.

The bytes may change. What a state or a cluster already holds must stay where it is.
"""

import json

import pytest
import yaml

from tests.support import call_cli, run_cli, run_python

WORKLOADS = ("DaemonSet", "Deployment", "StatefulSet")


def uses_a_project(folder):
    """Otherwise it has plain Apps, which write their own output and which no command can run."""
    return any(folder.glob("*.out/.kubesynth-files"))


@pytest.fixture(scope="module")
def today(project, copy_of):
    """The project's source, with today's output alone."""
    folder = copy_of(project, "*.out")
    if uses_a_project(project):
        # An app gets a process of its own, where the order of its imports counts.
        result = (run_cli if (folder / "app.py").exists() else call_cli)("synth", cwd=folder)
    else:
        result = run_python("app.py", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder


def stacks(folder):
    files = folder.glob("cdktf.out/stacks/*/cdk.tf.json")
    return {file.parent.name: json.loads(file.read_text()) for file in files}


def addresses(stack):
    return {f"{kind}.{name}" for kind, named in stack["resource"].items() for name in named}


def is_kept(address, stack):
    """Whether the stack has the address, or a chain of `moved` blocks from it to one it has."""
    moves = [
        # A resource's instances may move one by one.
        (move["from"].partition("[")[0], move["to"].partition("[")[0])
        for move in stack.get("moved", [])
    ]
    reached = {address}
    while further := {new for old, new in moves if old in reached} - reached:
        reached |= further
    return bool(reached & addresses(stack))


def required_variables(stack):
    return {name for name, body in stack.get("variable", {}).items() if "default" not in body}


def selectors(folder):
    """Each workload's selector, by its file or stack, kind, namespace and name."""
    found = [
        (file.relative_to(folder).as_posix(), item)
        for file in folder.glob("cdk8s.out/**/*.k8s.yaml")
        for item in yaml.load_all(file.read_text(), yaml.CSafeLoader)
    ] + [
        (name, resource["manifest"])
        for name, stack in stacks(folder).items()
        for resource in stack["resource"].get("kubernetes_manifest", {}).values()
    ]
    return {
        (place, item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): (
            item["spec"]["selector"]
        )
        for place, item in found
        if item["kind"] in WORKLOADS
    }


def test_each_stack_and_chart_keeps_its_file(project, today):
    files = [*project.glob("*.out/**/cdk.tf.json"), *project.glob("*.out/**/*.k8s.yaml")]
    assert files
    assert [file for file in files if not (today / file.relative_to(project)).is_file()] == []


def test_each_stack_finds_its_state(project, today):
    new = stacks(today)
    for name, old in stacks(project).items():
        assert new[name]["terraform"]["backend"] == old["terraform"]["backend"], name


def in_state(project, name):
    """The addresses in the state that `adopt` wrote for the stack, if it wrote one."""
    return {
        f"{resource['type']}.{resource['name']}"
        for state in project.glob(f"states/{name}.json")
        for resource in json.loads(state.read_text())["resources"]
        if resource["mode"] == "managed"
    }


def test_each_address_is_kept_or_moved(project, today):
    new = stacks(today)
    lost = [
        f"{name}: {address}"
        for name, old in stacks(project).items()
        for address in sorted(addresses(old) | in_state(project, name))
        if not is_kept(address, new[name])
    ]
    assert lost == []


def test_each_output_and_variable_stays_and_no_new_variable_is_required(project, today):
    new = stacks(today)
    for name, old in stacks(project).items():
        for block in ("output", "variable"):
            assert old.get(block, {}).keys() <= new[name].get(block, {}).keys(), name
        assert required_variables(new[name]) <= required_variables(old), name


def test_each_workload_keeps_its_selector(project, today):
    old, new = selectors(project), selectors(today)
    assert {workload: new.get(workload) for workload in old} == old


def test_a_diff_from_the_released_output_finds_no_error_and_replaces_no_node_group(
    release, copy_of
):
    projects = list(filter(uses_a_project, sorted((release / "projects").iterdir())))
    assert projects
    for project in projects:
        result = call_cli("diff", "--format=json", cwd=copy_of(project))
        assert result.returncode == 0, f"{project.name}\n{result.stdout}{result.stderr}"
        assert "no previous output" not in result.stderr
        replaced = [
            f"{project.name}: {change['place']}: {change['subject']}"
            for change in json.loads(result.stdout)["changes"]
            if change["action"] == "replace" and change["subject"].startswith("aws_eks_node_group")
        ]
        assert replaced == []
        problems = [risk["problem"] for risk in json.loads(result.stdout)["risks"]]
        assert [p for p in problems if "depends_on" in p or p.startswith("output.")] == []


@pytest.mark.parametrize(
    ("moves", "kept"),
    [
        ([], False),
        ([("a.old", "a.new")], True),
        ([("a.between", "a.new[0]"), ("a.old", "a.between")], True),
        ([("a.old", "a.gone")], False),
        ([("a.other", "a.new")], False),
    ],
)
def test_only_a_move_that_arrives_keeps_an_address(moves, kept):
    stack = {"resource": {"a": {"new": {}}}, "moved": [{"from": f, "to": t} for f, t in moves]}
    assert is_kept("a.old", stack) is kept
