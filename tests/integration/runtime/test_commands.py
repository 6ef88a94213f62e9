"""An app and the command as processes of their own, with a Node.js, an old one or none."""

import shutil
import sys
from pathlib import Path

import pytest

from kubesynth.output.files import TREES, read_output
from tests.support import ROOT, call_cli, files_under, run_cli, run_python

SMALL_APP = """\
from kubesynth import KyvernoWaitFor, Project
project = Project()
KyvernoWaitFor(project.cluster("a"), "wait")
project.synth()
"""
BAD_APP = """\
from kubesynth import HcloudCsi, KyvernoWaitFor, Project
project = Project()
KyvernoWaitFor(project.cluster("a"), "wait", engine="nativ", timeout_seconds=-1)
HcloudCsi(project.cluster("a"), "csi", kubernetes_version=1.30)
project.synth()
"""
WAYS_IN = [["app.py"], ["-m", "kubesynth", "synth"]]


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app.py").write_text(SMALL_APP)
    return tmp_path / "app.py"


@pytest.mark.parametrize("way", WAYS_IN)
def test_app_py_gives_the_committed_bytes_in_any_folder(tmp_path, way):
    shutil.copy(ROOT / "app.py", tmp_path)
    result = run_python(*way, cwd=tmp_path, env={"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "random"})
    assert (result.returncode, result.stderr) == (0, "")
    assert read_output(tmp_path) == read_output(ROOT) != {}


@pytest.mark.parametrize("way", WAYS_IN)
def test_bad_options_exit_2_with_every_error_and_write_nothing(app, way):
    app.write_text(BAD_APP)
    result = run_python(*way, cwd=app.parent)
    assert result.returncode == 2
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "app.py:3 a.wait.engine",
        "app.py:3 a.wait.timeout_seconds",
        "app.py:4 a.csi.kubernetes_version",
    ]
    assert list(app.parent.iterdir()) == [app]


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("node", ["node", shutil.which("false")], ids=["missing", "broken"])
def test_no_working_node_is_one_line(app, way, node):
    env = {"PATH": str(Path(sys.executable).parent), "JSII_NODE": node}
    result = run_python(*way, cwd=app.parent, env=env)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "install Node.js 22" in line


@pytest.mark.parametrize("version", ["18.20.4", "20.20.2"])
def test_old_node_is_one_line(app, tmp_path, version):
    disguise = tmp_path / "old.js"
    disguise.write_text(f'Object.defineProperty(process, "version", {{value: "v{version}"}});')
    node = tmp_path / "node"
    node.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo v{version} && exit\n'
        f'exec {shutil.which("node")} --require {disguise} "$@"\n'
    )
    node.chmod(0o755)
    result = run_python("app.py", cwd=app.parent, env={"JSII_NODE": str(node)})
    assert result.returncode == 0
    [line] = result.stderr.splitlines()
    assert line.startswith(f"warning: Node.js {version[:2]} is old")


@pytest.mark.parametrize("command", [["--help"], ["--version"], ["versions"], ["schema"]])
def test_light_commands_need_no_node(command):
    result = run_cli(*command, env={"PATH": ""})
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout
    assert "\x1b" not in result.stdout


def test_ctrl_c_shows_no_traceback_and_keeps_the_output(app):
    assert call_cli("synth", cwd=app.parent).returncode == 0
    before = files_under(app.parent, *TREES)
    interrupt = """
import os, psutil, signal
node = psutil.Process().children(recursive=True)
for process in node:
    process.kill()
psutil.wait_procs(node, timeout=10)
os.kill(os.getpid(), signal.SIGINT)
"""
    app.write_text(SMALL_APP.replace("project.synth()", interrupt))
    assert run_cli("synth", cwd=app.parent).returncode == 130
    assert files_under(app.parent, *TREES) == before
