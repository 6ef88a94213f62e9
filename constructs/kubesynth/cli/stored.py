"""The output on disk: whether it is up to date, and what the synth that gave it has noted."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from kubesynth._runtime.folders import cache_folder
from kubesynth.cli.arguments import synthesizing, working
from kubesynth.cli.source import find_source, render_source
from kubesynth.core.options import note_typed_texts, typed_texts
from kubesynth.errors import InputError, OperationError, noting_warnings, warn
from kubesynth.output.checking import differences
from kubesynth.output.files import TREES, Output, read_whole_output
from kubesynth.output.writing import write_output


class _Notes(NamedTuple):
    typed_texts: list[str]
    warnings: list[str]


def render_and_remember(path: Path | None) -> Output:
    """Within `noting_typed_texts`. It keeps what a later --skip-synth can't see in the output."""
    with noting_warnings() as warnings:
        output = render_source(path)
    with suppress(OSError):
        file = _notes_file(find_source(path))
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(json.dumps({_digest(output): _Notes(sorted(typed_texts()), warnings)}))
    return output


def stored_output(path: Path | None, folder: Path) -> Output:
    """For --skip-synth. It repeats the synth's warnings, and notes the options' values again."""
    source, output = find_source(path), read_whole_output(folder)
    if notes := _notes(source, output):
        note_typed_texts(notes.typed_texts)
        for message in notes.warnings:
            warn(message)
        return output
    if source.suffix != ".py":
        from kubesynth.config.load import load_config

        with suppress(InputError):
            load_config(source)
            return output
    warn(
        f"the options that gave this output can't be told from {source}, so a report may hide "
        "more values than it must; run `kubesynth synth --check` first"
    )
    return output


def current_output(path: Path | None, folder: Path) -> Output:
    """What is on disk is what was reviewed, so only a new project's is written here."""
    with synthesizing():
        output = render_and_remember(path)
    if not any((folder / tree).exists() for tree in TREES):
        write_output(output, {tree: folder / tree for tree in TREES})
    elif differences(output, folder, lambda *_: None):
        raise OperationError(
            "the output is out of date; `kubesynth diff` shows how, and `kubesynth synth` writes it"
        )
    return output


@contextmanager
def output_checked_meanwhile(path: Path | None, folder: Path) -> Iterator[Output]:
    """As `current_output`, for a block that changes nothing, and so need not wait for the synth.

    A plan runs programs that the output names, so it starts early only on this machine's own.
    """
    source, output, notes = find_source(path), Output(), None
    with suppress(OSError, InputError):
        if _notes_file(source).stat().st_mtime >= source.stat().st_mtime:
            notes = _notes(source, output := read_whole_output(folder))
    if notes is None:
        yield current_output(path, folder)
        return
    note_typed_texts(notes.typed_texts)
    words = ["synth", "--check", f"--out={folder}", "--", *([str(path)] if path else [])]
    command, nowhere = [sys.executable, "-P", "-m", "kubesynth", *words], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere) as check:
        try:
            yield output
            with working("Synthesizing"):
                check.wait()
        finally:
            check.terminate()
    if check.returncode or not (notes := _notes(source, output)):
        if _digest(current_output(path, folder)) != _digest(output):
            raise OperationError("the output changed during the plan; run the command again")
        return
    for message in notes.warnings:
        warn(message)
    differences(output, folder)  # For its warnings of stray files.


def _notes(source: Path, output: Output) -> _Notes | None:
    """None unless the last synth of that source gave that output."""
    with suppress(OSError, ValueError, KeyError):
        return _Notes(*json.loads(_notes_file(source).read_bytes())[_digest(output)])
    return None


def _notes_file(source: Path) -> Path:
    name = hashlib.sha256(bytes(source.resolve())).hexdigest()
    return cache_folder() / "kubesynth-notes-1" / f"{name}.json"


def _digest(output: Output) -> str:
    paths = sorted(path for path in output if path.endswith((".tf.json", ".k8s.yaml")))
    texts = (output[path].data for path in paths if not output[path].secret)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()
