from pathlib import Path

import pytest

from kubesynth import InputError, OperationError
from kubesynth.cli.init import init
from kubesynth.cli.source import render_source
from tests.support import files_under


def test_the_starting_app_and_file_give_the_same_bytes(tmp_path, capsys):
    init(tmp_path / "a/file")
    init(tmp_path / "app", python=True)
    shared = {"cdktf.json", "cdk8s.yaml", ".gitignore"}
    assert set(files_under(tmp_path / "app")) == {"app.py", *shared}
    assert set(files_under(tmp_path / "a/file")) == {
        *("kubesynth.yaml", "kubesynth.schema.json", *shared)
    }
    assert render_source(tmp_path / "app") == render_source(tmp_path / "a/file")
    assert capsys.readouterr().err == ""


def test_the_commented_lines_work_once_uncommented(tmp_path, load):
    init(tmp_path)
    text = Path("kubesynth.yaml").read_text()
    options = load(
        text.replace("# backend", "backend").replace("# hetz", "hetz").replace("#   ", "  ")
    )
    assert options["env0-agent.aws_agent"].backend
    assert "hetzner.hcloud_csi" in options


def test_an_existing_project_is_left_alone(write):
    write("mine")
    with pytest.raises(InputError, match="overwrites nothing"):
        init()
    assert files_under(Path()) == {"kubesynth.yaml": b"mine"}


def test_other_files_are_kept_and_their_gaps_are_named(write, capsys):
    mine = {"cdktf.json": b"{}", "app.py": b""}
    for name, content in mine.items():
        write(content, name)
    init()
    assert files_under(Path()).items() > mine.items()
    warnings = capsys.readouterr().err
    assert "set its app to `kubesynth synth kubesynth.yaml`" in warnings
    assert "commands read app.py by default" in warnings


def test_a_folder_that_cannot_be_made(write):
    with pytest.raises(OperationError, match="can't create taken/new"):
        init(write("", "taken") / "new")


@pytest.mark.parametrize("python", [False, True])
def test_the_workflow_is_the_same_for_a_new_project_and_one_that_exists(tmp_path, python):
    init(tmp_path / "new", python=python, github_workflow=True)
    init(tmp_path / "old", python=python)
    init(tmp_path / "old", github_workflow=True)
    files = files_under(tmp_path / "new")
    assert (b"app.py" if python else b"kubesynth.yaml") in files[".github/workflows/kubesynth.yml"]
    assert files_under(tmp_path / "old") == files


def test_it_points_to_the_source_that_commands_read(tmp_path, capsys):
    init(tmp_path)
    assert "Next, edit kubesynth.yaml and run" in capsys.readouterr().out
    (tmp_path / "app.py").touch()
    init(tmp_path, github_workflow=True)
    assert "source: app.py\n" in (tmp_path / ".github/workflows/kubesynth.yml").read_text()
