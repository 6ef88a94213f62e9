"""A run needs no home, and no signal leaves a temporary folder."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.runtime import CACHE, PET_APP, printed_json

WAITING_APP = f"{PET_APP}\nimport sys\nprint('ready', flush=True)\nsys.stdin.read()\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(CACHE, raising=False)
    return tmp_path


@pytest.mark.parametrize("stock", ["0", "1"])
def test_it_works_with_a_home_that_nobody_can_write(home, stock):
    env = {"HOME": os.devnull, "TMPDIR": str(home), "KUBESYNTH_STOCK_IMPORTS": stock}
    printed_json(PET_APP, env=env)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("way", "number", "send"),
    [
        (["app.py"], signal.SIGINT, os.killpg),
        (["app.py"], signal.SIGTERM, os.kill),
        (["app.py"], signal.SIGKILL, os.killpg),
        (["-m", "kubesynth", "synth"], signal.SIGTERM, os.killpg),
        (["-m", "kubesynth", "synth"], signal.SIGHUP, os.kill),
    ],
)
def test_a_signal_leaves_no_temporary_folder_and_no_process(tmp_path, way, number, send):
    (tmp_path / "app.py").write_text(WAITING_APP)
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, *way],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # As without nohup.
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        assert list(temporary.iterdir()) != []
        children = psutil.Process(process.pid).children(recursive=True)
        send(process.pid, number)
        assert process.wait() in (-number, 128 + number)
    assert not any(map(still_runs, children))
    assert list(temporary.iterdir()) == []


def still_runs(process):
    """An orphan may stay a zombie, since not every container has an init that reaps."""
    for _ in range(600):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            process.wait(0.1)
        except psutil.NoSuchProcess:
            return False
        except psutil.TimeoutExpired:
            continue
    return True
