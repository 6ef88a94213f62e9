"""The examples and the docs' code run, and the docs' links lead somewhere."""

import re
import shutil

import pytest

import kubesynth
from kubesynth.cli.source import render_source
from tests.support import ROOT, call_cli
from tests.support.docs import PAGES, code_blocks, fenced_blocks, page_text
from tests.support.walkthrough import prints, sessions

EXAMPLES = sorted([*ROOT.glob("examples/*/app.py"), *ROOT.glob("examples/*/kubesynth.yaml")])


def blocks(language, marker=""):
    return [
        pytest.param(code, id=name)
        for name, code in code_blocks(language).items()
        if re.search(marker, code, re.M)
    ]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HCLOUD_TOKEN", "x" * 64)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.parent.name)
def test_an_example_names_its_need_and_synthesizes_without_a_warning(example, capsys):
    assert example.read_text().startswith(("# ", '"""'))
    assert render_source(example)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("code", blocks("python"))
def test_python_in_the_docs(code, tmp_path):
    if "load_project(" in code:
        shutil.copy(ROOT / "examples" / "config-and-python" / "kubesynth.yaml", tmp_path)
    exec(compile(code, "app.py", "exec"), {"__name__": "__main__"})
    assert [path for path in tmp_path.glob("*/**/*") if path.suffix in (".json", ".yaml")]


@pytest.mark.parametrize("code", blocks("yaml", "^clusters:"))
def test_config_files_in_the_docs(code, tmp_path):
    (tmp_path / "kubesynth.yaml").write_text(code)
    assert render_source(None)


def test_the_readme_shows_app_py_and_lists_every_page():
    readme = page_text("README.md")
    assert (ROOT / "app.py").read_text() in readme
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_the_readme_shows_what_its_two_edits_print(tmp_path):
    (_, config), (_, validate), (_, diff), *_ = fenced_blocks(page_text("README.md"))
    file = tmp_path / "kubesynth.yaml"
    file.write_text(config)
    assert call_cli("synth").returncode == 0

    for edit, session in [(", m7g.xlarge]", validate), ("], create_efs_storage: false", diff)]:
        file.write_text(config.replace("]", edit))
        [(command, shown)] = sessions(session)
        result = call_cli(*command.split()[1:])
        assert prints(result.stdout + result.stderr, shown), result.stdout + result.stderr


def test_the_page_on_the_api_lists_every_public_name():
    page = page_text("python-api.md")
    assert [name for name in kubesynth.__all__ if f"`{name}`" not in page] == []


def test_the_page_on_add_ons_shows_its_example():
    assert (ROOT / "examples" / "own_add_on" / "app.py").read_text() in page_text("own-add-ons.md")
