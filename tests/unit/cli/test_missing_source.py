"""What a command says in a folder that has no config file."""

from pathlib import Path

import pytest

from kubesynth.cli.source import find_source
from kubesynth.cli.validation import validate_file
from kubesynth.errors import InputError


@pytest.fixture(autouse=True)
def in_a_subfolder(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")
    monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", "__all__")


@pytest.mark.parametrize("find", [validate_file, lambda: find_source(None)])
@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ([], "start a project with `kubesynth init`"),
        (["../../app.py"], "start a project with `kubesynth init`"),
        (["../../app.py", "../../cdktf.out"], "the project's folder, ../..$"),
        (["../kubesynth.yaml"], "the project's folder, ..$"),
        (["kubesynth.yml"], "name kubesynth.yml in the command"),
    ],
)
def test_the_error_points_to_the_project(find, files, advice):
    for name in files:
        Path(name).touch()
    with pytest.raises(InputError, match=advice):
        find()


def test_validate_says_how_to_check_an_app():
    Path("app.py").touch()
    with pytest.raises(InputError, match="is an app"):
        validate_file()
