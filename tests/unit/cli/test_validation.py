"""`validate` with no flag skips Typer, and must behave as it does through Typer."""

import os
import subprocess
import sys

import pytest

from tests.support import call_cli, run_python

FILES = {
    "kubesynth.yaml": "clusters: {dev: {kubernetes_version: '1.35', wait_for: {}}}",
    "bad.yaml": "clusters: {dev: {wait_fro: {}}}",
    "app.py": "",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "status"),
    [([], 0), (["."], 0), (["bad.yaml"], 2), (["missing.yaml"], 2), (["app.py"], 2)],
)
def test_the_result_is_the_same_through_typer(folder, arguments, status):
    direct = call_cli("validate", *arguments, cwd=folder)
    parsed = call_cli("validate", "--", *arguments, cwd=folder)
    assert direct.returncode == parsed.returncode == status
    assert (direct.stdout, direct.stderr) == (parsed.stdout, parsed.stderr)


def test_only_other_arguments_load_typer(folder):
    def loads_typer(*arguments):
        command = ("-X", "importtime", "-m", "kubesynth", "validate", *arguments)
        return " typer\n" in run_python(*command, cwd=folder).stderr

    assert not loads_typer()
    assert loads_typer("--help")
    assert loads_typer("kubesynth.yaml", "bad.yaml")


def test_a_reader_that_has_gone_gets_no_traceback(folder):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-u", "-m", "kubesynth", "validate"]
    with os.fdopen(writing) as gone:
        result = subprocess.run(command, cwd=folder, stdout=gone, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"")
