"""Every way in gives the committed bytes: the real CDK commands, stock imports, first runs."""

import os
import pty
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from kubesynth.output.files import TREES, read_output
from tests.rig.tools import run, tool
from tests.support import ROOT, files_under, run_python
from tests.support.runtime import CACHE


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    folder.mkdir()
    for name in ("app.py", "cdktf.json", "cdk8s.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.mark.parametrize(
    ("cli", "tree"), [("cdktf", "cdktf.out"), ("cdktn", "cdktf.out"), ("cdk8s", "cdk8s.out")]
)
def test_each_cli_writes_only_its_own_output(checkout, tool_env, cli, tree):
    programs = [Path(sys.executable).parent, Path(tool("terraform")).parent]
    env = {
        **tool_env,
        "PATH": os.pathsep.join([*map(str, programs), tool_env["PATH"]]),
        "CDK8S_CHECK_UPGRADE": "false",
    }
    run([tool(cli), "synth"], env=env, cwd=checkout)
    committed = {path: file for path, file in read_output(ROOT).items() if path.startswith(tree)}
    assert read_output(checkout) == committed != {}
    assert [name for name in TREES if (checkout / name).exists()] == [tree]


@pytest.fixture
def first_run(checkout, tmp_path):
    """Starts app.py, in a folder of its own, with a cache that begins empty."""

    def start(name, **settings):
        folder = shutil.copytree(checkout, tmp_path / name)
        env = {**os.environ, CACHE: str(tmp_path / "cache"), "TERM": "xterm", "TMPDIR": tmp_path}
        return subprocess.Popen([sys.executable, "app.py"], cwd=folder, env=env, **settings)

    return start


def test_stock_imports_give_the_same_bytes(checkout, tmp_path):
    # Sweeping the objects of 2,212 modules for garbage would take a fifth of the time.
    app = checkout / "app.py"
    no_sweeps = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)"
    app.write_text(f"{no_sweeps}\n{app.read_text()}")
    env = {"KUBESYNTH_STOCK_IMPORTS": "1", CACHE: str(tmp_path / "cache")}
    result = run_python("app.py", cwd=checkout, env=env)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "cache/@cdktf/provider-aws").is_dir()
    shutil.rmtree(tmp_path / "cache")
    assert read_output(checkout) == read_output(ROOT)


def test_a_provider_imported_before_kubesynth_gives_the_same_bytes(checkout):
    app = checkout / "app.py"
    app.write_text(f"import cdktf_cdktf_provider_helm\n{app.read_text()}")
    result = run_python("app.py", cwd=checkout)
    assert result.returncode == 0, result.stderr
    assert read_output(checkout) == read_output(ROOT)


def shown_on_a_terminal(first_run, name):
    ours, theirs = pty.openpty()
    process = first_run(name, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # How Linux says that the other side has closed.
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0
    return shown


def test_a_first_run_shows_progress_on_a_terminal(first_run):
    assert b"First run" in shown_on_a_terminal(first_run, "first")


def test_two_first_runs_at_once_leave_a_small_sound_cache(first_run, tmp_path):
    runs = [first_run(name, stderr=subprocess.PIPE) for name in "ab"]
    assert [(each.communicate()[1], each.returncode) for each in runs] == [(b"", 0)] * 2
    assert shown_on_a_terminal(first_run, "c") == b"", "a later run shows no progress"
    assert all(read_output(tmp_path / name) == read_output(ROOT) for name in "abc")
    assert sum(map(len, files_under(tmp_path / "cache").values())) < 100e6
    assert list(tmp_path.glob("cache/**/*.part")) == []


@pytest.mark.parametrize("written", ["cdktf/*/*/.jsii", "kubesynth-resources-*/aws-*/*"])
def test_a_killed_first_run_leaves_a_sound_cache(first_run, tmp_path, written):
    killed = first_run("killed")
    while not any(tmp_path.glob(f"cache/{written}")) and killed.poll() is None:
        time.sleep(0.005)
    with suppress(psutil.NoSuchProcess):
        for process in [*psutil.Process(killed.pid).children(), killed]:
            process.kill()
    killed.wait()
    assert first_run("next").wait() == 0
    assert read_output(tmp_path / "next") == read_output(ROOT)


@pytest.mark.parametrize(("size", "stock"), [("4k", "0"), ("5m", "0"), ("5m", "1")])
def test_a_full_disk_is_one_line(checkout, tmp_path, size, stock):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = f'mount -t tmpfs -o size={size} disk "$TMPDIR" && exec "$0" app.py'
    result = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable],
        cwd=checkout,
        env={**os.environ, "TMPDIR": disk, CACHE: disk / "cache", "KUBESYNTH_STOCK_IMPORTS": stock},
        capture_output=True,
        text=True,
    )
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert re.match(f"error: (the disk is full|can't write to).*{re.escape(str(disk))}", line)
