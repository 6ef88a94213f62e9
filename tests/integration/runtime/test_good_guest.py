"""The library leaves the process that it is in as it found it."""

from pathlib import Path

import pytest

from tests.support import run_python
from tests.support.runtime import printed_json

HOST = """
import gc, os, signal, socket, sys

socket.setdefaulttimeout(0.001)  # Which must not reach the channel to Node.js.

def settings():
    return [
        gc.get_freeze_count(), gc.get_threshold(), gc.isenabled(), sys.getswitchinterval(),
        sys.excepthook, sys.unraisablehook, sys.stdout, sys.stderr, dict(os.environ),
        [signal.getsignal(number) for number in signal.valid_signals()],
    ]

before = settings()
from kubesynth import GcpNfsStack, InputError, KyvernoWaitFor, Project

project = Project()
KyvernoWaitFor(project.cluster("a"), "wait")
project.terraform
project.render()
try:
    raise InputError("caught")
except InputError:
    pass
print(json.dumps([repr(new) for old, new in zip(before, settings()) if old != new]))
"""
OWN_HOOK = """
import sys
from kubesynth import InputError, OperationError
sys.excepthook = lambda kind, *_: print("the host saw", kind.__name__)
kept = OperationError("caught earlier")
"""


@pytest.mark.parametrize("stock", ["0", "1"])
def test_no_setting_of_the_process_changes(stock):
    assert printed_json(HOST, env={"KUBESYNTH_STOCK_IMPORTS": stock}) == []


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ("InputError('wrong')", (2, "", "error: wrong\n")),
        ("OperationError('failed\\x1b')", (1, "", "error: failed\\u001b\n")),
        ("KeyError", (1, "the host saw KeyError\n", "")),
    ],
)
def test_an_uncaught_error_of_ours_is_one_message_and_others_go_to_the_host(error, ending):
    result = run_python("-c", f"{OWN_HOOK}raise {error}")
    assert (result.returncode, result.stdout, result.stderr) == ending


LEAVES_A_FILE_OPEN = """
from kubesynth import KyvernoWaitFor, Project

project = Project()
KyvernoWaitFor(project.cluster("a"), "wait")
project.notes = open("notes.txt", "w")
project.notes.write("kept")
project.synth()
"""


@pytest.mark.parametrize("command", [["app.py"], ["-m", "kubesynth", "synth", "app.py"]])
def test_a_file_that_an_app_leaves_open_is_written_out(command, write):
    write(LEAVES_A_FILE_OPEN, "app.py")
    assert run_python(*command).returncode == 0
    assert Path("notes.txt").read_text() == "kept"


@pytest.mark.parametrize(("stock", "skipped"), [("0", True), ("1", False)])
def test_the_last_sweeps_are_skipped_when_no_finalizer_waits(stock, skipped):
    app = (
        "import atexit, gc\n"
        "atexit.register(lambda: print(json.dumps(gc.get_freeze_count() > 0)))\n"
        "from kubesynth import KyvernoWaitFor, Project\n"
        "KyvernoWaitFor(Project().cluster('a'), 'wait')"
    )
    assert printed_json(app, env={"KUBESYNTH_STOCK_IMPORTS": stock}) is skipped
