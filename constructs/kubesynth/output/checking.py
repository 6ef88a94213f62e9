"""Compares new output with the files on disk, line by line."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path

from kubesynth.errors import warn
from kubesynth.output.files import (
    TREES,
    Output,
    OutputFile,
    files_in,
    read_files,
    unlisted_paths,
    written_paths,
)
from kubesynth.output.ignoring import with_ignore_files
from kubesynth.output.writing import stray_warnings

# From a file's path and its two texts, those texts as they may be shown, or None if they can't be.
Redact = Callable[[str, str, str], tuple[str, str] | None]

_SECRET_OBJECT = re.compile(r"^kind: [\"']?Secret\b", re.MULTILINE)


def differences(output: Output, folder: Path, redact: Redact | None = None) -> list[str]:
    """A unified diff for each file that is out of date."""
    found = []
    for tree in sorted(TREES):
        listed = written_paths(folder / tree)
        new, _ = with_ignore_files(files_in(output, tree), folder / tree, listed)
        for message in stray_warnings(new, folder / tree):
            warn(message)
        paths = sorted(listed | unlisted_paths(folder / tree) | new.keys())
        old = read_files(folder / tree, paths)
        for path in paths:
            before, after = old.get(path), new[path].as_read() if path in new else None
            # Git ignores a secret file, so a fresh checkout rightly lacks it.
            if before != after and not (before is None and after and after.secret):
                found.append(_difference(f"{tree}/{path}", before, after, redact))
    return found


def _difference(
    path: str, before: OutputFile | None, after: OutputFile | None, redact: Redact | None
) -> str:
    if any(file and (file.secret or _SECRET_OBJECT.search(file.text)) for file in (before, after)):
        return f"{path} differs; it holds a secret, so it is not shown\n"
    old, new = (file.data.decode(errors="replace") if file else "" for file in (before, after))
    shown = redact(path, old, new) if redact else (old, new)
    lines = difflib.unified_diff(
        shown[0].split("\n") if shown and before else [],
        shown[1].split("\n") if shown and after else [],
        f"a/{path}" if before else "/dev/null",
        f"b/{path}" if after else "/dev/null",
        lineterm="",
    )
    return "".join(f"{line}\n" for line in lines) or f"{path} differs; --show-values shows how\n"
