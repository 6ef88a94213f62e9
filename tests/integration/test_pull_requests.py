"""The Action, the workflow, the hooks and the pytest example, on scratch repositories."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from kubesynth.cli.workflow import write_workflow
from tests.rig.github import Comments, Runner
from tests.rig.state_stores import TOKEN, HttpStore
from tests.rig.terraform import Terraform
from tests.rig.tools import environment, run, tool
from tests.rig.web import serving
from tests.support import ROOT, call_cli, run_python
from tests.support.git_repository import GIT_ENV, commit_all, git

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BIN = Path(sys.executable).parent
APP = """
import pathlib
import cdktf
from kubesynth import HcloudCsi, Project

project = Project()
stack = cdktf.TerraformStack(project.terraform, "plain")
name = pathlib.Path("name").read_text() if pathlib.Path("name").exists() else "note"
cdktf.TerraformResource(stack, name, terraform_resource_type="terraform_data")
HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35", robot_topology={robot})
project.synth()
"""


def edit(project, robot, synth=True):
    project.mkdir(parents=True, exist_ok=True)
    (project / "app.py").write_text(APP.format(robot=robot))
    assert not synth or call_cli("synth", cwd=project).returncode == 0


@pytest.fixture
def env(tmp_path):
    (tmp_path / "temp").mkdir()
    return environment(
        tmp_path / "home",
        BIN / "kubesynth",
        tool("gh", "github-cli"),
        tool("shellcheck"),
        RUNNER_TEMP=tmp_path / "temp",
        GITHUB_STEP_SUMMARY=tmp_path / "summary",
        GITHUB_REPOSITORY="acme/infra",
        GH_NO_UPDATE_NOTIFIER="1",
        GH_TELEMETRY="false",
        DO_NOT_TRACK="1",
        **GIT_ENV,
    )


def test_actionlint_passes_the_workflows_and_the_action(tmp_path, env, capsys):
    git(tmp_path, "init", "--quiet")
    (tmp_path / "kubesynth.yaml").write_text("clusters: {prod: {aws_agent: {}}}")
    workflow = write_workflow(tmp_path, "kubesynth.yaml")
    [placeholder] = {w for w in workflow.read_text().split() if w.startswith("OWNER/")}
    assert f"replace {placeholder} with" in capsys.readouterr().err
    # actionlint checks the inputs and outputs of an action only if it is local.
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflow.with_name("local.yml").write_text(workflow.read_text().replace(placeholder, "./"))
    # And it checks an action's steps only as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    workflow.with_name("steps.yml").write_text(yaml.safe_dump(steps))
    shutil.copy(ROOT / ".github/workflows/test.yml", workflow.parent)

    assert run([tool("actionlint")], env=env, cwd=tmp_path).stdout == ""
    assert [step for step in job["steps"] if "${{" in step.get("run", "")] == []


def action_in(job):
    return next(step["with"] for step in job["steps"] if "/kubesynth@" in step.get("uses", ""))


def test_a_pull_request_from_an_error_to_an_apply(tmp_path, env):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    edit(origin / "infra", robot=True)
    base = commit_all(origin)
    git(origin, "switch", "--quiet", "--create", "change")
    edit(origin / "infra", robot=False, synth=False)
    head = commit_all(origin)
    # Someone else's change lands, and GitHub merges into it, though the event names the old base.
    git(origin, "switch", "--quiet", "main")
    (origin / "infra/name").write_text("someone_elses")
    edit(origin / "infra", robot=True)
    commit_all(origin)
    git(origin, "switch", "--quiet", "--create", "merge")
    git(origin, "merge", "--quiet", "--no-ff", "--no-edit", "change")
    git(tmp_path, "clone", "--quiet", "--depth=1", origin.as_uri(), clone)
    jobs = yaml.safe_load(write_workflow(origin / "infra", "app.py").read_text())["jobs"]
    comments = Comments("Someone else's comment.")
    context = {
        "env.PROJECT": "infra",
        "github.token": "made-up",
        "github.event.pull_request.number": 7,
        "github.event.pull_request.base.sha": base,
        "github.event.pull_request.head.sha": head,
        "steps.python.outputs.python-path": sys.executable,
    }

    def run_job(name, env=env, **more):
        with serving(comments) as url:
            runner = Runner(clone, env | {"GITHUB_API_URL": url}, context | more)
            return runner.run_action(ACTION, **action_in(jobs[name])), runner.log

    def check():
        return run_job("check")

    outputs, log = check()
    assert outputs is None
    [_, comment] = comments.bodies
    assert "Id: `csi-topology/edge`" in comment, log
    assert "someone_elses" not in comment
    assert "The committed output is out of date" in comment
    assert (tmp_path / "summary").read_text() in comment
    assert "::error::kubesynth diff failed" in log

    # A pull request that also moves the project is still compared with the old output.
    (clone / "infra").rename(clone / "platform")
    context["env.PROJECT"] = "platform"
    outputs, log = check()
    assert "Id: `csi-topology/edge`" in comments.bodies.pop(), log
    (clone / "platform").rename(clone / "infra")
    context["env.PROJECT"] = "infra"

    edit(clone / "infra", robot=False)
    (clone / "infra/kubesynth-waivers.yaml").write_text("csi-topology/edge: No volume exists.")
    outputs, log = check()
    assert outputs, log
    [other, comment] = comments.bodies
    assert other == "Someone else's comment."
    assert "### kubesynth diff: 1 waived risk\n" in comment

    comments.read_only = True
    outputs, log = check()
    assert "::warning::kubesynth can't comment" in log

    assert [stack["name"] for stack in json.loads(outputs["stacks"])] == ["plain"]
    assert outputs["jobs"] == "[]"

    def change_the_stack(more=""):
        (clone / "infra/name").write_text("ours")
        app = clone / "infra/app.py"
        app.write_text(app.read_text().replace("HcloudCsi(project", f"{more}\nHcloudCsi(project"))
        assert call_cli("synth", cwd=app.parent).returncode == 0

    change_the_stack()
    comments.read_only = False
    checked, log = check()
    [job] = json.loads(checked["jobs"])
    runner = Terraform(tmp_path / "terraform").env
    runner |= env | {"PATH": f"{runner['PATH']}:{env['PATH']}", "JSII_NODE": "no-such-program"}
    context |= {"matrix.job.stacks": job["stacks"], "github.event_name": "pull_request"}
    planned, log = run_job("plan", runner)
    assert planned, log

    (clone / "reports").mkdir()
    for outputs in (checked, planned):
        shutil.copy(outputs["report"], clone / "reports")
    (clone / "reports/0-huge.md").write_text("### A failure\n" + "x" * 66_000)
    outputs, log = run_job("verdict", **{"needs.plan.result": "failure"})
    [_, comment] = comments.bodies
    parts = ["Not every plan passed", "### A failure\nThe rest", "(`plain`)", "1 waived risk"]
    assert sorted(parts, key=comment.index) == parts
    assert "terraform_data.ours" in comment
    assert "has no backend" in comment

    outputs, log = run_job("apply", runner)
    assert outputs is None
    assert "plain has no backend" in log
    assert not list(clone.glob("infra/*.tfstate"))

    with serving(HttpStore()) as url:
        change_the_stack(f"cdktf.HttpBackend(stack, address='{url}/plain')")
        shutil.rmtree(clone / "infra/cdktf.out/stacks/plain/.terraform")
        context["github.event_name"] = "schedule"
        runner |= {"TF_HTTP_USERNAME": "ci", "TF_HTTP_PASSWORD": TOKEN}
        outputs, log = run_job("plan", runner)
        assert outputs is None
        assert "an apply would change plain" in log
        for name in ("apply", "plan"):
            outputs, log = run_job(name, runner)
            assert outputs, log


def test_the_install_step_runs_a_python_that_needs_its_library(tmp_path, env):
    """As on a self-hosted runner. This Python only notes each program that it would run."""
    python = tmp_path / "tool cache/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f"""#!/bin/sh
        [ "$LD_LIBRARY_PATH" = "{python.parents[1]}/lib" ] || exit 127
        echo "ran ${{0##*/}}"
        [ "$2" = venv ] || exit 0
        mkdir -p "$3/bin"; cp "$0" "$3/bin/pip"; cp "$0" "$3/bin/kubesynth"
        """
    )
    python.chmod(0o755)
    bare = environment(
        tmp_path / "bare", RUNNER_TEMP=env["RUNNER_TEMP"], GITHUB_PATH=tmp_path / "path"
    )
    context = {"inputs.command": "check", "steps.python.outputs.python-path": str(python)}
    runner = Runner(tmp_path, bare, context)

    assert runner.run_step(next(s for s in ACTION["runs"]["steps"] if s.get("id") == "install"))

    assert runner.log == "ran python\nran pip\n"
    installed = Path((tmp_path / "path").read_text().strip(), "kubesynth")
    assert run([installed], env=bare).stdout == "ran kubesynth\n"


def test_the_hooks_stop_a_commit(tmp_path, env):
    project, manifest = tmp_path / "project", ROOT / ".pre-commit-hooks.yaml"
    edit(project, robot=True)
    # With the kubesynth that is installed, which spares the test an installation of its own.
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    config = {"repos": [{"repo": "local", "hooks": hooks}]}
    (project / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    git(project, "init", "--quiet")
    for arguments in (["validate-manifest", manifest], ["install"]):
        run([sys.executable, "-m", "pre_commit", *arguments], env=env, cwd=project)

    def commit():
        git(project, "add", "--all")
        return run(["git", "commit", "--message=change"], env=env, cwd=project, check=False)

    assert commit().returncode == 0
    edit(project, robot=False, synth=False)
    refused = commit()
    assert refused.returncode == 1
    assert "1 file is out of date" in refused.stderr
    assert "id: csi-topology/edge" in refused.stderr


def test_the_pytest_example_passes_and_catches_a_change(tmp_path):
    shutil.copytree(ROOT / "examples/pytest", tmp_path, dirs_exist_ok=True)
    assert call_cli("synth", cwd=tmp_path).returncode == 0
    no_plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "3 passed" in run_python("-m", "pytest", cwd=tmp_path, env=no_plugins).stdout

    config = tmp_path / "kubesynth.yaml"
    config.write_text(config.read_text().replace("Retain", "Delete"))
    assert "2 failed, 1 passed" in run_python("-m", "pytest", cwd=tmp_path, env=no_plugins).stdout
    example = (tmp_path / "test_output.py").read_text()
    assert (
        example[example.index("import json") :]
        in (ROOT / "docs/guides/pull-requests.md").read_text()
    )
