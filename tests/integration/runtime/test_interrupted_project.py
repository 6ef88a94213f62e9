"""A signal or a full disk may stop `init` or `adopt` at any step of its writing."""

import signal

import pytest

from kubesynth.config.starter import project_files, write_project
from tests.support import files_under, run_python

INTERRUPTED = """
import errno, os, pathlib, signal, sys
from kubesynth.cli.process import run_command
from kubesynth.config.starter import project_files, write_project

folder, event = pathlib.Path(sys.argv[1]), int(sys.argv[2])

files = project_files(False)
signal.signal(signal.SIGINT, signal.default_int_handler)

def write(folder):
    write_project(folder, files, {"a.tfstate": "a", "b.tfstate": "b"})

def interrupt(name, _):
    global left
    if name in ("open", "os.mkdir", "os.rename") and (left := left - 1) == 0:
        if not event:
            raise OSError(errno.ENOSPC, "No space left on device")
        os.kill(os.getpid(), event)

write(folder / "whole")
for step in range(1, 100):
    if not os.fork():
        left = step
        sys.addaudithook(interrupt)
        try:
            run_command(lambda: write(folder / str(step) / "new"))
        except SystemExit:
            os._exit(1)
        os._exit(0 if left <= 0 else 9)
    if os.waitstatus_to_exitcode(os.wait()[1]) == 9:
        break
"""


@pytest.mark.parametrize("event", [0, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_stops_at_any_step_leaves_no_half_project(tmp_path, event):
    """Event 0 is a full disk."""
    run_python("-c", INTERRUPTED, str(tmp_path), str(int(event)))
    whole = files_under(tmp_path / "whole")
    last = max(int(path.name) for path in tmp_path.glob("[0-9]*"))
    assert last > 2 * len(whole)
    files = project_files(False)

    for step in range(1, last):
        folder = tmp_path / str(step) / "new"
        if not (folder / "kubesynth.yaml").exists():
            assert event == signal.SIGKILL or not folder.parent.exists()
            assert (folder / ".gitignore").exists() or not list(folder.glob("*.tfstate"))
            write_project(folder, files, {"a.tfstate": "a", "b.tfstate": "b"})
        assert {k: v for k, v in files_under(folder).items() if "staging" not in k} == whole
