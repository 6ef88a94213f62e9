"""Runs `kubesynth` in forks of one process, which has done the imports that most of a run costs."""

import atexit
import functools
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES = (
    "cli.main",
    "cli.source",
    "changes.reports",
    "deploy.applying",
    "graph.report",
    "maintenance.shutdown",
    "maintenance.startup",
)
STREAMS = ("stdin", "stdout", "stderr")


def run_forked(*args, env, cwd=".", input=None, started=lambda pid: None):
    """The CompletedProcess of the command, in a process of its own. Only one runs at a time."""
    parent = _parent()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(input or "", encoding="utf-8")
        order = [args, env, str(Path(cwd).resolve()), folder]
        print(json.dumps(order, default=str), file=parent.stdin, flush=True)
        started(int(parent.stdout.readline()))
        status = int(parent.stdout.readline())
        out, err = (Path(folder, name).read_text(encoding="utf-8") for name in STREAMS[1:])
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(args, status, out, err)


@functools.cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
    atexit.register(parent.communicate)
    return parent


def _fork_for_each_order():
    """Answers with the fork's id, and then with its status. In the fork, it returns the order."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _run(args, env, cwd, folder):
    from kubesynth.__main__ import main

    for number, name in enumerate(STREAMS):
        with Path(folder, name).open("w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:] = args
    signal.alarm(900)  # A command that hangs must fail its test.
    main()


if __name__ == "__main__":
    for module in MODULES:
        importlib.import_module(f"kubesynth.{module}")
    gc.freeze()  # A sweep in the fork would copy every page.
    _run(*_fork_for_each_order())
