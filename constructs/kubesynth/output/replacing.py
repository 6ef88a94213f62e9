"""Changes files on disk, all of them or none."""

import contextlib
import errno
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import NamedTuple

from kubesynth.output.files import OutputFile

_STAGING_PREFIX = ".kubesynth-staging-"
# Windows lacks the last two.
_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


class Change(NamedTuple):
    path: Path
    # None removes the file.
    content: OutputFile | None


def apply_changes(changes: list[Change], interruptions: Sized = ()) -> None:
    """Stage everything, which may fail, and then only rename, which can be undone.

    It is also undone, with InterruptedError, if `interruptions` has gained one by the end.
    """
    with contextlib.ExitStack() as undo, contextlib.ExitStack() as cleanup:
        staging: dict[Path, Path] = {}
        renames: list[tuple[Path, Path | None, Path]] = []
        for target, content in changes:
            make_folders(target.parent, undo)
            if target.parent not in staging:
                staging[target.parent] = _staging_folder(target.parent, cleanup)
            new, old = (staging[target.parent] / f"{len(renames)}.{age}" for age in ("new", "old"))
            if content is not None:
                _create(new, content)
            if os.path.lexists(target):
                _set_aside(target, old)
            renames.append((target, new if content else None, old))
        with contextlib.ExitStack() as restore:
            for target, staged, old in renames:
                if staged:
                    staged.replace(target)
                else:
                    target.unlink()
                restore.callback(_restore, old, target)
            if len(interruptions):
                raise InterruptedError(errno.EINTR, os.strerror(errno.EINTR))
            restore.pop_all()
        undo.pop_all()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lets one synth at a time change the folder, where the system has locks."""
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                held.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def remove_leftovers(folders: Iterable[Path]) -> None:
    """What a run left that was killed outright."""
    for folder in folders:
        for staging in folder.glob(f"{_STAGING_PREFIX}*"):
            shutil.rmtree(staging, ignore_errors=True)


def remove_empty_folders(folder: Path, top: Path) -> None:
    with contextlib.suppress(OSError):  # Not empty: it holds output, or files of the user's.
        while folder.is_relative_to(top):
            folder.rmdir()
            folder = folder.parent


def make_folders(folder: Path, undo: contextlib.ExitStack) -> None:
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        undo.callback(remove_empty_folders, missing, missing)


def _staging_folder(folder: Path, cleanup: contextlib.ExitStack) -> Path:
    """Beside the files, since a rename can't leave its file system, and a link may."""
    try:
        staging = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=folder))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    cleanup.callback(shutil.rmtree, staging, ignore_errors=True)
    # A killed run leaves this folder behind, perhaps with a secret in it.
    (staging / ".gitignore").write_text("*\n")
    return staging


def _create(path: Path, file: OutputFile) -> None:
    mode = 0o600 if file.secret else 0o666
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
        stream.write(file.data)


def _set_aside(target: Path, old: Path) -> None:
    try:
        os.link(target, old, follow_symlinks=False)  # It takes no room on the disk.
    except (OSError, NotImplementedError):
        shutil.copy2(target, old, follow_symlinks=False)


def _restore(old: Path, target: Path) -> None:
    if os.path.lexists(old):
        old.replace(target)
    else:
        target.unlink()


@contextlib.contextmanager
def signals_held() -> Iterator[list[int]]:
    """Ctrl-C and the other signals that end a run take effect after the block, which sees them."""
    held: list[int] = []
    try:
        with contextlib.ExitStack() as handlers:
            with contextlib.suppress(ValueError):  # Only the main thread gets signals.
                for number in (getattr(signal, name) for name in _ENDING if hasattr(signal, name)):
                    if signal.getsignal(number) == signal.SIG_IGN:  # As under nohup.
                        continue
                    previous = signal.signal(number, lambda caught, _: held.append(caught))
                    handlers.callback(signal.signal, number, previous)
            yield held
    finally:
        for caught in held:
            signal.raise_signal(caught)
