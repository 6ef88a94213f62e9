"""`plan`, `apply` and `destroy` with real Terraform and OpenTofu, on stacks that cost nothing."""

import contextlib
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from kubesynth.output.files import OutputFile
from kubesynth.output.writing import write_output
from tests.rig.forked import run_forked
from tests.rig.processes import wait_until
from tests.rig.terraform import Terraform
from tests.rig.tools import run
from tests.support.deploying import running_a_deployment, waiting_apply
from tests.support.git_repository import commit_all

RANDOM = {"random": {"source": "hashicorp/random", "version": ">= 3.7.2"}}
SECRET = "-".join(["made", "up", "value", "4711"])
# Notes when each command starts and ends, and the mode of a saved plan.
WRAPPER = """#!/bin/sh
echo "start $1 $(basename "$PWD")" >> "{log}"
[ "$1" = show ] && ls -ld "$3" "$(dirname "$3")" >> "{log}.modes"
{before}
"{program}" "$@" {after}
status=$?
echo "end $1 $(basename "$PWD")" >> "{log}"
exit $status
"""


class Site:
    """A project whose stacks are written as JSON, and the command run on it."""

    def __init__(self, folder, program="terraform"):
        self.folder, self.log = folder / "project", folder / "calls"
        rig = Terraform(folder, program, folder=self.folder)
        self.rig, self.program = rig, rig.program
        (folder / "tmp").mkdir()
        self.env = rig.env | {"TMPDIR": str(folder / "tmp")}
        (self.folder / "app.py").touch()

    def write(self, **stacks):
        """`needs` in a stack lists its dependencies."""
        files, listed = {}, {}
        for name, stack in stacks.items():
            body = {key: value for key, value in stack.items() if key != "needs"}
            backend = {"local": {"path": f"../../../terraform.{name}.tfstate"}}
            body["terraform"] = {"backend": backend} | body.get("terraform", {})
            files[f"cdktf.out/stacks/{name}/cdk.tf.json"] = OutputFile(json.dumps(body))
            listed[name] = {
                "name": name,
                "constructPath": name,
                "workingDirectory": f"stacks/{name}",
                "synthesizedStackPath": f"stacks/{name}/cdk.tf.json",
                "dependencies": stack.get("needs", []),
            }
        files["cdktf.out/manifest.json"] = OutputFile(json.dumps({"stacks": listed}))
        write_output(files, {"cdktf.out": self.folder / "cdktf.out"})
        return self

    def wrap(self, before="", after=""):
        wrapper = self.folder.parent / "wrapper"
        words = {"log": self.log, "program": self.program, "before": before, "after": after}
        wrapper.write_text(WRAPPER.format(**words))
        wrapper.chmod(0o755)
        self.env["TERRAFORM_BINARY_NAME"] = str(wrapper)
        return self

    def calls(self, command):
        lines = [line.split() for line in self.log.read_text().splitlines()]
        return [(moment, stack) for moment, name, stack in lines if name == command]

    def command(self, *words):
        return [sys.executable, "-m", "kubesynth", *words, "--skip-synth"]

    def __call__(self, *words, status=0, answer=None, **env):
        words = (*words, "--skip-synth")
        result = run_forked(*words, env=self.env | env, cwd=self.folder, input=answer)
        result.text = result.stdout + result.stderr
        assert (result.returncode, "Traceback" in result.text) == (status, False), result.text
        assert list(Path(self.env["TMPDIR"]).glob("kubesynth-*")) == []
        return result

    def report(self, *words, status=0, **env):
        return json.loads(self("plan", "--format=json", *words, status=status, **env).stdout)

    def state(self, name):
        file = self.folder / f"terraform.{name}.tfstate"
        resources = (
            json.loads(file.read_text() or "{}").get("resources", []) if file.exists() else []
        )
        return {
            found["name"]: found["instances"][0]["attributes"]
            for found in resources
            if found["mode"] == "managed" and found["instances"]
        }


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def data(**resources):
    return {"resource": {"terraform_data": resources}}


def running(command, **more):
    return {"provisioner": [{"local-exec": {"command": command}}], **more}


def chain(value="first"):
    """`app` reads an output of `base`."""
    state = {"backend": "local", "config": {"path": "../../../terraform.base.tfstate"}}
    read = "${data.terraform_remote_state.base.outputs.value}"
    return {
        "app": data(copy={"input": read})
        | {"needs": ["base"], "data": {"terraform_remote_state": {"base": state}}},
        "base": data(source={"input": value})
        | {"output": {"value": {"value": "${terraform_data.source.output}"}}},
    }


def ids(report):
    return [risk["id"] for risk in report["risks"]]


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_stacks_apply_in_order_and_are_destroyed_in_reverse(tmp_path, program):
    site = Site(tmp_path, program).write(**chain())
    assert "waits/app/warning" in ids(site.report())
    assert "app waits for base" in site("apply", "--yes", "--stack=app", status=1).stderr

    assert "Applied: base, app." in site("apply", "--yes").stderr
    assert site.state("app")["copy"]["input"]["value"] == "first"
    assert site("plan", "--check").stdout == "No changes.\n"

    site.write(**chain("second"))
    assert "would change base, app" in site("plan", "--check", status=1).stderr
    site("apply", answer="yes\nyes\n")
    assert site.state("app")["copy"]["input"]["value"] == "second"
    modes = [stat.S_IMODE(file.stat().st_mode) for file in site.folder.glob("*.tfstate*")]
    assert modes == [0o600] * 4  # With the backups.

    assert "Destroyed: app, base." in site("destroy", "--yes").stderr
    assert site.state("app") == site.state("base") == {}
    run([site.program, "plan"], env=site.env, cwd=site.folder / "cdktf.out" / "stacks" / "base")
    assert "Nothing was destroyed" in site("destroy").stderr


@pytest.mark.parametrize(("answer", "said"), [("no\n", "was not yes"), ("", "give --yes")])
def test_nothing_is_applied_without_a_yes(site, answer, said):
    result = site.write(one=data(a={}))("apply", answer=answer, status=1)
    assert "+ terraform_data.a" in result.stdout
    assert said in result.stderr
    assert site.state("one") == {}


def test_the_plan_that_was_judged_is_applied_and_is_private(site):
    site.write(one=data(a={})).wrap()("apply", "--yes")
    assert len(site.calls("plan")) == len(site.calls("apply")) == 2
    folder, plan = sorted(Path(f"{site.log}.modes").read_text().splitlines(), reverse=True)
    assert (folder[:10], plan[:10]) == (stat.filemode(0o40700), stat.filemode(0o100600))


def test_a_plan_that_another_apply_has_overtaken_is_not_applied(site):
    site.write(one=data(a={}))("apply", "--yes")
    overtake = f'"{site.program}" apply -auto-approve -target=terraform_data.b >/dev/null'
    site.write(one=data(a={}, b={}, c={})).wrap(before=f'[ "$1" = apply ] && {overtake}')
    assert "stale" in site("apply", "--yes", status=1).stderr
    assert "c" not in site.state("one")


@pytest.mark.parametrize(
    ("edit", "said"),
    [('s/"format_version":"1/"format_version":"2/', "has format 2."), ("s/create/melt/", "'melt'")],
)
def test_a_plan_that_is_not_understood_is_refused(site, edit, said):
    show = f'[ $1 = show ] && {{ "{site.program}" "$@" | sed \'{edit}\'; exit; }}'
    site.write(one=data(a={})).wrap(before=show)
    assert said in site("apply", "--yes", status=1).stdout
    assert site.state("one") == {}


def test_plans_run_side_by_side_up_to_the_limit_and_inits_never_do(site):
    stack = {"terraform": {"required_providers": RANDOM}}
    stack["resource"] = {"random_id": {"a": {"byte_length": 1}}}
    # The first plan can't end before a second has started.
    meet = (
        f'[ $1 = plan ] && until [ $(grep -c "start plan" {site.log}) -ge 2 ]; do sleep 0.1; done'
    )
    site.write(**dict.fromkeys("abcd", stack)).wrap(before=meet)("plan", "--jobs=2")

    def most_at_once(command):
        steps = [1 if moment == "start" else -1 for moment, _ in site.calls(command)]
        return max(sum(steps[:count]) for count in range(len(steps)))

    assert (most_at_once("init"), most_at_once("plan")) == (1, 2)
    log = site.log.read_text()
    assert log.rindex("end init") < log.index("start plan")
    copies = {p.resolve() for p in site.folder.glob("cdktf.out/stacks/*/.terraform/*/*/*/*/*/*")}
    assert len(copies) == 1
    site("plan", "--stack=a")
    assert len(site.calls("init")) == 8


def test_base_plans_only_what_changed_and_what_depends_on_it(site):
    site.write(**chain(), other=data(a={}), gone=data(a={}))
    commit_all(site.folder)
    site.write(**chain("second"), other=data(a={})).wrap()
    report = site.report("--base=HEAD", status=1)
    assert {change["place"] for change in report["changes"]} == {"base", "app"}
    assert "removed-stack/gone" in ids(report)
    assert {stack for _, stack in site.calls("init")} == {"base", "app"}


def test_a_deployed_stack_that_has_left_the_output_is_refused_until_waived(site):
    site.write(one=data(a={}), kyverno=data(a={}))("apply", "--yes")
    site.write(one=data(a={}, b={}))
    assert "id: removed-stack/kyverno" in site("apply", "--yes", status=1).stdout
    assert "b" not in site.state("one")
    (site.folder / "kubesynth-waivers.yaml").write_text("removed-stack/kyverno: Handed over.")
    site("apply", "--yes")
    assert "b" in site.state("one")


def test_a_state_that_a_new_backend_lacks_is_refused_until_it_is_moved(site):
    site.write(one=data(a={}))("apply", "--yes")
    site.write(one=data(a={}) | {"terraform": {"backend": {"local": {"path": "other.tfstate"}}}})
    folder = site.folder / "cdktf.out" / "stacks" / "one"
    assert "plan-failed/one" in site("apply", "--yes", status=1).stdout
    shutil.rmtree(folder / ".terraform")  # As on another machine.
    [risk] = site.report(status=1)["risks"]
    assert risk["id"] == "moved-state/one"
    run(risk["steps"][0].split(), env=site.env, cwd=folder)
    assert site("plan", "--check").stdout == "No changes.\n"


def test_a_terminal_shows_each_resource_while_it_is_applied(site):
    site.write(one=data(slow=running("sleep 1")))
    main, side = os.openpty()
    options = {"env": site.env | {"TERM": "xterm"}, "cwd": site.folder, "stderr": side}
    with subprocess.Popen(site.command("apply", "--yes"), **options) as process:
        os.close(side)
        shown = b""
        with contextlib.suppress(OSError):  # The terminal ends with the command.
            while part := os.read(main, 4096):
                shown += part
    os.close(main)
    assert process.returncode == 0
    assert re.search(r"terraform_data.slow +0:00:0", re.sub(r"\x1b\[\d*m", "", shown.decode()))
    assert b"\\u001b" not in shown


def test_a_failure_says_what_was_applied_and_a_second_run_finishes(site):
    flaky = running(f"test -e {site.folder}/mended", depends_on=["terraform_data.good"])
    site.write(a=data(x={}), b=data(good={}, bad=flaky), c=data(x={}))
    said = site("apply", "--yes", status=1).stderr
    assert "error: b: terraform_data.bad" in said
    assert "cdk.tf.json" not in said
    assert "Applied: a.\nPartly applied: b (1 done).\nNot applied: c." in said
    (site.folder / "mended").touch()
    site("apply", "--yes")
    assert site("plan", "--check").stdout == "No changes.\n"


@pytest.mark.parametrize(("program", "stop"), [("terraform", "SIGINT"), ("tofu", "SIGTERM")])
def test_an_interrupt_loses_no_state_and_a_second_run_finishes(tmp_path, program, stop):
    site, started = Site(tmp_path, program), tmp_path / "started"
    wait = f"test -e {started} || {{ touch {started}; exec sleep 600; }}"
    slow = running(wait, depends_on=["terraform_data.quick"])
    site.write(a=data(quick={}, slow=slow), b=data(x={}))
    options = {"env": site.env, "cwd": site.folder, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        site.command("apply", "-y"), start_new_session=True, **options
    ) as process:
        wait_until(started.exists, "the slow resource")
        for _ in range(3):  # A terminal signals the whole group.
            os.killpg(process.pid, signal.Signals[stop])
        said = process.communicate()[1]
    assert process.returncode == 128 + signal.Signals[stop], said
    assert "Partly applied: a (1 done).\nNot applied: b." in said
    assert "was still creating terraform_data.slow. " in said
    assert "quick" in site.state("a")
    assert list(site.folder.glob(".*.lock.info")) == list(tmp_path.glob("tmp/kubesynth-*")) == []
    site("apply", "--yes")
    assert site("plan", "--check").stdout == "No changes.\n"


def test_a_guard_stops_a_destroy_before_any_stack_goes(site):
    stacks = chain()
    stacks["base"]["resource"]["terraform_data"]["source"]["lifecycle"] = {"prevent_destroy": True}
    site.write(**stacks)("apply", "--yes")
    (site.folder / "kubesynth-waivers.yaml").write_text("plan-failed/base: No matter.")
    assert "Nothing was destroyed" in site("destroy", "--yes", status=1).stderr
    assert "copy" in site.state("app")


def test_all_that_is_missing_is_reported_at_once(site):
    cluster = {"config_path": str(site.folder / "none"), "exec": {"command": "no-such-login"}}
    needs = {"variable": {"first": {}, "second": {}, "optional": {"default": None}}}
    site.write(
        one=needs | {"provider": {"env0": [{}], "kubernetes": [cluster]}},
        two=needs | {"terraform": {"required_version": ">= 9.1"}},
    ).wrap()
    said = site("apply", status=2).stderr
    for missing in ("TF_VAR_second", "ENV0_API_KEY", "ENV0_API_SECRET", "no-such-login", "9.1"):
        assert missing in said
    assert "TF_VAR_first is not set; export it (used by one, two)" in said
    assert "there is no kubeconfig" in said
    assert "optional" not in said
    assert site.calls("init") == []


def test_each_hetzner_stack_needs_a_token_of_its_own(site):
    stack = data(a={"input": "${var.hcloud_token}"})
    stack["variable"] = {"hcloud_token": {"sensitive": True}}
    site.write(**{"eu-csi": stack, "us-csi": stack})
    said = site("apply", "--yes", status=2, TF_VAR_hcloud_token="shared").stderr
    assert "TF_VAR_hcloud_token__eu_csi is not set" in said
    site("plan", "--stack=eu-csi", TF_VAR_hcloud_token="shared")
    own = {"TF_VAR_hcloud_token__eu_csi": "eu", "TF_VAR_hcloud_token__us_csi": "us"}
    site("apply", "--yes", **own, TF_VAR_hcloud_token="shared")
    assert [site.state(f"{n}-csi")["a"]["input"]["value"] for n in ("eu", "us")] == ["eu", "us"]


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_no_sensitive_value_is_printed(tmp_path, program):
    # Reports show a description or a name, and `output` is a copy that has no mark.
    name = {"name": "${var.secret}", "ports": "${var.number}"}
    stack = data(a={"input": name}, b=running("echo ${nonsensitive(var.secret)}; test -e ok"))
    stack["variable"] = {"secret": {"sensitive": True}, "number": {"sensitive": True}}
    site = Site(tmp_path, program).write(one=stack)
    first = {"TF_VAR_secret": SECRET, "TF_VAR_number": "31337"}
    second = {"TF_VAR_secret": f"new-{SECRET}", "TF_VAR_number": "27182"}
    printed = site("apply", "--yes", status=1, **first).text
    printed += site("plan", "--format=markdown", **second).text
    assert "input.name" in printed
    assert [text for text in (SECRET, "31337", "27182") if text in printed] == []


def test_the_environment_cannot_redirect_a_stack_that_names_its_cluster(site, cluster):
    context = cluster.kubectl("config", "current-context").stdout.strip()
    provider = {"config_path": str(cluster.kubeconfig), "config_context": context}
    metadata = {"name": "named-context", "namespace": "default"}
    stack = {"provider": {"kubernetes": [provider]}}
    stack["resource"] = {"kubernetes_config_map_v1": {"a": {"metadata": metadata}}}
    elsewhere = dict.fromkeys(("KUBE_CTX", "KUBE_CTX_AUTH_INFO", "KUBE_CTX_CLUSTER"), "elsewhere")
    site.write(one=stack)("apply", "--yes", **elsewhere)
    assert cluster.get("configmap", "named-context", "--namespace=default")


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_a_new_token_is_applied_only_once_no_deployment_runs(tmp_path, program, cluster):
    site = Site(tmp_path, program)
    site.rig.add_stand_in("env0/env0", tmp_path)
    site.env |= {"ENV0_API_KEY": "stand-in", "ENV0_API_SECRET": "stand-in"}
    context = cluster.kubectl("config", "current-context").stdout.strip()
    cluster.kubectl("create", "serviceaccount", "default", "--namespace=default", check=False)

    def write(rotation, **provider):
        secret = {"agent_id": "${env0_agent_pool.a.id}", "description": rotation}
        resources = {"env0_agent_pool": {"a": {"name": "a"}}, "env0_agent_secret": {"b": secret}}
        stack = {"terraform": {"required_providers": {"env0": {"source": "env0/env0"}}}}
        stack |= {"resource": resources, "provider": {"kubernetes": [provider]}}
        site.write(one=stack)

    reachable = {"config_path": str(cluster.kubeconfig), "config_context": f'${{"{context}"}}'}
    write("first", **reachable)
    with running_a_deployment(cluster, "default") as end:
        site("apply", "--yes")
        write("second", host=cluster.url, cluster_ca_certificate=cluster.ca_file.read_text())
        assert "can't be told whether" in site("apply", "--yes", status=1).stderr
        write("second", **reachable)
        assert "still runs: default/running" in site("apply", "-y", "--wait=0", status=1).stderr
        assert "still runs" in site("destroy", "-y", "--wait=0", status=1).stderr
        place = SimpleNamespace(env=site.env, folder=site.folder / "cdktf.out" / "stacks" / "one")
        with waiting_apply(place, "--skip-synth"):
            assert site.state("one")["b"]["description"] == "first"
            end()
    assert site.state("one")["b"]["description"] == "second"
    write("second", host=cluster.url, cluster_ca_certificate=cluster.ca_file.read_text())
    assert "warning: one: it can't be told whether" in site("destroy", "--yes").stderr


def test_output_that_is_out_of_date_is_refused(site):
    (site.folder / "app.py").write_text(
        "import kubesynth, cdktf, settings\n"
        "project = kubesynth.Project()\n"
        "stack = cdktf.TerraformStack(project.terraform, 'one')\n"
        "cdktf.TerraformOutput(stack, 'value', value=settings.VALUE)\n"
        "kubesynth.errors.warn(settings.WARNING)\n"
        "project.synth()\n"
    )
    site.wrap()

    def after(settings, *words):
        """The status, all that is printed, and whether Terraform planned."""
        (site.folder / "settings.py").write_text(f"VALUE, WARNING = {settings.split()}")
        site.log.write_text("")
        command = [sys.executable, "-B", "-m", "kubesynth", *words]
        result = run(command, env=site.env, cwd=site.folder, check=False)
        return result.returncode, result.stdout + result.stderr, bool(site.calls("plan"))

    status, said, _ = after("first early", "apply", "--yes")
    assert (status, "Applied: one" in said) == (0, True)
    status, said, _ = after("first late", "plan", "--format=markdown")
    assert (status, said.count("late"), said.count("early")) == (0, 2, 0), said
    refusal = "error: the output is out of date; `kubesynth diff` shows how"
    # The first plan starts beside the check. After that, the output is not the last synth's.
    for words, planned in ((["plan"], True), (["plan"], False), (["apply", "--yes"], False)):
        status, said, has_planned = after("second late", *words)
        assert (status, refusal in said, "No changes" in said) == (1, True, False), said
        assert has_planned == planned


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_what_a_failed_apply_left_goes_before_it_is_made_again(tmp_path, program):
    """As a cluster does, `base` gets create_before_destroy from what depends on it."""
    nodes = {"depends_on": ["terraform_data.base"], "lifecycle": {"create_before_destroy": True}}
    site = Site(tmp_path, program).write(app=data(base=running("test -e ready"), nodes=nodes))
    folder = site.folder / "cdktf.out/stacks/app"
    site("apply", "--yes", status=1)
    (folder / "ready").touch()

    said = site("apply", "--yes").stderr

    assert said.index("destroyed terraform_data.base") < said.index("created terraform_data.base")
    state = json.loads((site.folder / "terraform.app.tfstate").read_text())
    assert [r["instances"][0].get("create_before_destroy") for r in state["resources"]] == [
        True
    ] * 2
    assert list(folder.glob("*override*")) == []
