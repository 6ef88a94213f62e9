"""What `kubesynth synth` writes and says."""

import pytest

from kubesynth.cli.synth import synth
from kubesynth.errors import OperationError
from kubesynth.output.files import TREES
from tests.support import ROOT, call_cli, files_under

SMALL_APP = """\
from kubesynth import KyvernoWaitFor, Project
project = Project()
KyvernoWaitFor(project.cluster("a"), "wait")
project.synth()
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app.py").write_text(SMALL_APP)
    return tmp_path / "app.py"


def test_the_committed_output_is_up_to_date():
    result = call_cli("synth", "--check", cwd=ROOT)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_check_writes_nothing_and_fails_on_a_difference(app, tmp_path):
    out = tmp_path / "out"
    assert call_cli("synth", app, "--out", out).returncode == 0
    assert call_cli("synth", app, "--out", out, "--check").returncode == 0
    before = files_under(out, *TREES)
    app.write_text(SMALL_APP.replace('"wait"', '"wait", image="mirror/busybox:1.37"'))
    result = call_cli("synth", app, "--out", out, "--check")
    assert result.returncode == 1
    assert "mirror/busybox:1.37" in result.stdout
    assert files_under(out, *TREES) == before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nundefined\n", "app.py:2: NameError"),
        ("x = (\n", "app.py:1: SyntaxError"),
        ("x = 1\n", "end it with `project.synth()`"),
    ],
)
def test_a_broken_app_is_bad_input(app, source, message):
    app.write_text(source)
    result = call_cli("synth", cwd=app.parent)
    assert result.returncode == 2
    assert message in result.stderr


def test_an_empty_folder_points_to_init(tmp_path):
    result = call_cli("synth", cwd=tmp_path)
    assert result.returncode == 2
    assert "kubesynth init" in result.stderr


def test_the_shell_completes_commands():
    words = {
        "_KUBESYNTH_COMPLETE": "complete_bash",
        "COMP_WORDS": "kubesynth sy",
        "COMP_CWORD": "1",
    }
    assert call_cli(env=words).stdout.split() == ["synth"]


@pytest.mark.parametrize("command", ["synth", "validate", "init"])
def test_a_path_that_the_system_refuses_is_one_line(tmp_path, command):
    [line] = call_cli(command, "x" * 300, cwd=tmp_path).stderr.splitlines()
    assert "File name too long" in line


def test_no_escape_code_of_an_input_is_printed(app):
    (app.parent / "cdk8s.out/a").mkdir(parents=True)
    (app.parent / "cdk8s.out/a/wait.k8s.yaml").write_text("# \x1b[2J\n")
    result = call_cli("synth", "--check", "--show-values", cwd=app.parent)
    assert "-# \\u001b[2J" in result.stdout


def test_check_hides_what_diff_hides(tmp_path, capsys):
    file = tmp_path / "kubesynth.yaml"
    config = "clusters: {a: {aws_agent: {agent_helm_values: {podAdditionalEnvVars: {A: %s}}}}}"
    file.write_text(config % "hunter1")
    synth(file, tmp_path)
    file.write_text(config % "hunter2")
    for show_values in (False, True):
        with pytest.raises(OperationError, match="1 file is out of date"):
            synth(file, tmp_path, check=True, show_values=show_values)
        assert ("hunter" in capsys.readouterr().out) == show_values
