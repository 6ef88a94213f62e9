import os
import signal
from pathlib import Path

import pytest

from kubesynth.errors import OperationError
from kubesynth.output.checking import differences
from kubesynth.output.files import INDEX, OutputFile, read_output
from kubesynth.output.writing import destinations, write_output
from tests.support import files_under, run_python

STACK = "cdktf.out/stacks/old/cdk.tf.json"
CHART = "cdk8s.out/prod/a.k8s.yaml"
SECRET = "cdk8s.out/prod/a.secret.k8s.yaml"
OLD = {STACK: OutputFile("old"), CHART: OutputFile("old\n")}
NEW = {"cdktf.out/stacks/new/cdk.tf.json": OutputFile("new"), CHART: OutputFile("new\n")}


@pytest.fixture
def out(tmp_path):
    write_output(OLD, destinations(tmp_path))
    return tmp_path


def before_rename(monkeypatch, number, action):
    rename, calls = Path.replace, []

    def replace(source, target):
        calls.append(target)
        if len(calls) == number:
            action()
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)


def test_stale_files_go_with_their_empty_folders(out):
    write_output(NEW, destinations(out))
    assert read_output(out) == NEW
    assert [path.name for path in (out / "cdktf.out/stacks").iterdir()] == ["new"]


def test_no_other_file_is_removed_even_if_the_index_names_it(out):
    stack = "cdktf.out/stacks/old"
    others = [f"{stack}/terraform.tfstate", f"{stack}/.terraform.lock.hcl", "precious", "far/file"]
    (out / "far").mkdir()
    (out / "cdktf.out/link").symlink_to(out / "far")
    for path in [*others, "cdk8s.out/prod/mine.k8s.yaml"]:
        (out / path).write_text("mine")
    with (out / "cdktf.out" / INDEX).open("a") as index:
        index.write("stacks/old/terraform.tfstate\nstacks/old/.terraform.lock.hcl\n")
        index.write(f"../precious\n{out}/precious\nlink/file\n")
    write_output({}, destinations(out))
    (out / ".gitignore").unlink()
    assert files_under(out) == dict.fromkeys([*others, "cdk8s.out/prod/mine.k8s.yaml"], b"mine")


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_failure_at_any_step_leaves_the_old_output_whole(out, monkeypatch, number):
    def fail():
        raise OSError(28, "No space left on device")

    before = files_under(out)
    before_rename(monkeypatch, number, fail)
    with pytest.raises(OperationError, match="No space left on device; the output is as it was"):
        write_output(NEW, destinations(out))
    assert files_under(out) == before


def test_a_folder_in_the_way_changes_nothing(out):
    (out / "cdktf.out/stacks/new/cdk.tf.json").mkdir(parents=True)
    before = files_under(out)
    with pytest.raises(OperationError, match=r"stacks/new/cdk\.tf\.json"):
        write_output(NEW, destinations(out))
    assert files_under(out) == before


def test_ctrl_c_waits_until_the_output_is_whole(out, monkeypatch):
    before_rename(monkeypatch, 2, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_output(NEW, destinations(out))
    assert read_output(out) == NEW


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_that_ends_the_run_leaves_no_temporary_folder(out, name):
    script = f"""
import os, pathlib, signal
from kubesynth.output.writing import destinations, write_output
rename = pathlib.Path.replace
signal.signal(signal.{name}, signal.SIG_DFL)
pathlib.Path.replace = lambda *paths: os.kill(os.getpid(), signal.{name}) or rename(*paths)
from kubesynth.output.files import OutputFile
write_output({{"{CHART}": OutputFile("new")}}, destinations(pathlib.Path()))
"""
    assert run_python("-c", script, cwd=out).returncode == -getattr(signal, name)
    assert read_output(out) == {CHART: OutputFile("new")}
    assert not list(out.rglob("*staging*"))


def test_an_unchanged_file_is_not_written_again(out):
    inode = (out / CHART).stat().st_ino
    write_output(OLD, destinations(out))
    assert (out / CHART).stat().st_ino == inode


def test_a_secret_file_is_made_private_again(out):
    output = {SECRET: OutputFile("hush", secret=True)}
    write_output(output, destinations(out))
    (out / SECRET).chmod(0o644)
    write_output(output, destinations(out))
    assert (out / SECRET).stat().st_mode & 0o777 == 0o600


def test_check_shows_changed_added_and_removed_files(out):
    changed, added, removed = differences(NEW, out)
    assert changed.endswith("-old\n+new\n \n")
    assert added.startswith("--- /dev/null\n+++ b/cdktf.out/stacks/new/")
    assert removed.startswith(f"--- a/{STACK}\n+++ /dev/null")


def test_check_accepts_a_checkout_with_crlf_and_no_secret_file(out):
    (out / CHART).write_bytes(b"old\r\n")
    assert differences({**OLD, SECRET: OutputFile("hush", secret=True)}, out) == []


@pytest.mark.parametrize(("path", "prefix"), [(SECRET, ""), (CHART, "kind: Secret\n")])
def test_check_never_prints_a_secret(out, path, prefix):
    write_output({path: OutputFile(f"{prefix}hush-1", path == SECRET)}, destinations(out))
    for new in ({path: OutputFile(f"{prefix}hush-2", path == SECRET)}, {}):
        assert differences(new, out) == [f"{path} differs; it holds a secret, so it is not shown\n"]
