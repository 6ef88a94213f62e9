"""`kubesynth` and the AWS CLI, each run in forks of a process that has done its imports."""

import atexit
import contextlib
import functools
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rig import fork_server
from tests.rig.tools import ROOT, environment, tool

KUBESYNTH = (
    "kubesynth.__main__",
    "kubesynth.cli.main",
    "kubesynth.cli.source",
    "kubesynth.changes.reports",
    "kubesynth.deploy.applying",
    "kubesynth.graph.report",
    "kubesynth.maintenance.shutdown",
    "kubesynth.maintenance.startup",
)


def run_forked(*args, env, cwd=".", input=None, started=lambda pid: None):
    """The CompletedProcess of `kubesynth`, in a process of its own."""
    with contextlib.ExitStack() as files:
        given, *printed = streams = [
            files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)
        ]
        given.write(input or "")
        given.seek(0)
        status = fork_server.ask(
            _kubesynth_server(),
            [*map(str, args)],
            {name: str(value) for name, value in env.items()},
            str(Path(cwd).resolve()),
            [stream.fileno() for stream in streams],
            started,
        )
        for stream in printed:
            stream.seek(0)
        out, err = (stream.read() for stream in printed)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(args, status, out, err)


@functools.cache
def _kubesynth_server():
    return _serve(sys.executable, KUBESYNTH, _scratch(), os.environ)


@functools.cache
def forked_aws():
    """The path of a program that is the real AWS CLI for as long as this process runs."""
    python, folder = tool("python", "awscli"), _scratch()
    address = _serve(python, ["tests.rig.warm_aws_cli"], folder, environment(folder))
    program = folder / "aws"
    client = shlex.join([python, "-IS", fork_server.__file__, "ask", address])
    program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    program.chmod(0o755)
    return program


def _scratch():
    # Not under TMPDIR, where the path of a socket could be too long.
    folder = tempfile.TemporaryDirectory(dir="/tmp")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def _serve(python, modules, folder, env):
    address = str(folder / "socket")
    # The AWS CLI starts a thread for logs that are off, and Python warns of a fork with threads.
    quiet = "-Wignore:This process:DeprecationWarning"
    command = [python, quiet, "-m", fork_server.__name__, "serve", address, *modules]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen(command, cwd=ROOT, env=env, **pipes)
    atexit.register(server.communicate)
    assert server.stdout.readline() == "listening\n"
    return address
