import errno
import os

import pytest

from kubesynth.cli import process


@pytest.mark.parametrize(
    ("number", "file", "start"),
    [
        (errno.ENOSPC, "a.json", "can't write a.json: "),
        (errno.EDQUOT, None, "can't write the output: "),
        (errno.EACCES, "a.json", "can't use a.json: "),
    ],
)
def test_what_the_system_refuses_is_one_line(number, file, start, monkeypatch, capsys):
    def command():
        raise OSError(number, os.strerror(number), file)

    monkeypatch.setattr(process, "_tune_process", lambda: None)
    with pytest.raises(SystemExit) as stop:
        process.run_command(command)
    assert (stop.value.code, capsys.readouterr().err) == (
        1,
        f"error: {start}{os.strerror(number)}\n",
    )
