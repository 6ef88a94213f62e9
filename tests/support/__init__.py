"""Shortcuts for building a project and reading what it gives."""

import contextlib
import contextvars
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
import yaml

from kubesynth import InputError
from kubesynth.__main__ import main

ROOT = Path(__file__).resolve().parents[2]


def stack_json(project, name):
    return json.loads(project.render()[f"cdktf.out/stacks/{name}/cdk.tf.json"].text)


def manifests(project, cluster, chart):
    text = project.render()[f"cdk8s.out/{cluster}/{chart}.k8s.yaml"].text
    return list(yaml.load_all(text, yaml.CSafeLoader))


def problems(project):
    """The errors that synth reports, each as `path: message`."""
    with pytest.raises(InputError) as caught:
        project.render()
    return [str(p).removeprefix(p.location).lstrip(": ") for p in caught.value.problems]


def run_python(*args, cwd=None, env=None, stdin=""):
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=900,
    )


def run_cli(*args, cwd=None, env=None, stdin=""):
    """Run the real command. Whatever else happens, it must not end in a traceback."""
    result = run_python("-m", "kubesynth", *args, cwd=cwd, env=env, stdin=stdin)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def call_cli(*args, cwd=None, env=None, stdin=""):
    """The command in this process, which has its imports and its Node.js already.

    Use `run_cli` to test what belongs to a process, such as signals, or what it loads and starts.
    """
    argv = ["kubesynth", *map(str, args)]
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as given,
        contextlib.chdir(cwd or "."),
        mock.patch.dict(os.environ, env or {}),
        mock.patch.multiple(sys, argv=argv, stdin=given, stdout=out, stderr=err),
        mock.patch("kubesynth.cli.process._tune_process"),
    ):
        given.write(stdin)
        given.seek(0)
        status = 0
        try:
            contextvars.Context().run(main)
        except SystemExit as stop:
            status = stop.code or 0
    printed = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(argv, status, *printed)


def files_under(folder, *trees):
    """Every file's bytes, by its path under the folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for tree in trees or ["."]
        for path in sorted((folder / tree).rglob("*"))
        if path.is_file()
    }
