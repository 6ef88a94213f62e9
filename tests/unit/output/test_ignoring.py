"""Real git is asked what it would commit, after each way of starting or writing a project."""

import json
from pathlib import Path

import cdktf
import pytest

from kubesynth import LogStorageStack, Project
from kubesynth.cli.init import init
from kubesynth.output.files import OutputFile
from kubesynth.output.writing import destinations, write_output
from tests.support.git_repository import commit_all, git

STACK = "cdktf.out/stacks/prod"
STATE = "terraform.prod.tfstate"
PRIVATE = [
    *(STATE, f"{STATE}.backup", f"{STATE}.17.backup", f".{STATE}.lock.info"),
    *("prod.adopted.tfstate", "prod.tfplan"),
    *(f"{STACK}/{name}" for name in ("plan", "tfplan", "plan.json", "prod.plan", "changes.out")),
    *(f"{STACK}/{name}" for name in (".terraform/terraform.tfstate", "errored.tfstate")),
    *(f"{STACK}/{name}" for name in ("terraform.tfstate.d/dev/terraform.tfstate", "a.auto.tfvars")),
]
PUBLIC = [f"{STACK}/{n}" for n in (".terraform.lock.hcl", "control-plane.tf", "assets/a/b.zip")]
USERS_FILES = [
    *(None, b"", b"notes", b"notes\r\n", b"\xef\xbb\xbfnotes\n", b"# caf\xe9\n"),
    *("notes\r\n".encode("utf-16"), b"*.tfstate\n!terraform.*\n", b"*.tfstate\n!*\n"),
]
LOGS = {"agent_key": "a", "external_id": "id"}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet")
    (tmp_path / "infra").mkdir()
    monkeypatch.chdir(tmp_path / "infra")


def committed(paths):
    """Which of these files, once they exist, `git add` would take."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return git(".", "ls-files", "--others", "--exclude-standard", "--", *paths).splitlines()


def synth(**local):
    document = {"terraform": {"backend": {"local": {"path": f"../../../{STATE}"} | local}}}
    write_output({f"{STACK}/cdk.tf.json": OutputFile(json.dumps(document))}, destinations(Path()))


@pytest.mark.parametrize("mine", USERS_FILES)
@pytest.mark.parametrize("command", [synth, init])
def test_states_and_plans_are_ignored_and_the_users_lines_stay(command, mine):
    file = Path(".gitignore")
    if mine is not None:
        file.write_bytes(mine)
    command()
    assert committed(PRIVATE) == []
    assert committed(PUBLIC) == sorted(PUBLIC)
    assert (after := file.read_bytes()).startswith(mine or b"")
    synth()
    assert file.read_bytes() == after


def test_a_gitignore_that_is_a_link_becomes_a_file_that_git_reads():
    Path("../linked").write_text("*.tfstate\nnotes\n")
    Path(".gitignore").symlink_to("../linked")
    synth()
    assert committed([*PRIVATE, "notes"]) == []


@pytest.mark.parametrize("place", ["state/my [prod].json", "../states/prod.tfstate", f"{STACK}/s"])
def test_a_state_is_ignored_wherever_the_backend_puts_it(place):
    synth(path=f"../../../{place}", workspace_dir="../../../spaces")
    assert committed([place, f"{place}.backup", "spaces/dev/state"]) == []


def test_a_state_that_git_tracks_already_is_named(capsys):
    Path(STATE).touch()
    commit_all("..")
    synth()
    assert "git rm --cached" in capsys.readouterr().err


@pytest.mark.parametrize("way", ["python app.py", "cdktf synth", "plain App"])
def test_an_app_that_never_saw_init(way, monkeypatch):
    if way == "cdktf synth":
        monkeypatch.setenv("CDKTF_OUTDIR", "cdktf.out")
    root = cdktf.App(outdir=str(Path.cwd() / "cdktf.out")) if way == "plain App" else Project()
    LogStorageStack(getattr(root, "terraform", root), "prod", **LOGS)
    root.synth()
    assert committed(PRIVATE) == []


@pytest.mark.parametrize("folder", [".", "new"])
def test_the_files_of_a_takeover_from_helm(folder):
    Path("values.yaml").write_text("controller: {replicaCount: 2}")
    init(Path(folder), from_helm_values=Path("values.yaml"))
    assert committed(["values.yaml", f"{folder}/helm-records.yaml"]) == []
