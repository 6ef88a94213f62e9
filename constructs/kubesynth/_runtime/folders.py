"""Where a run keeps its temporary files and its cache, and what it says when they fail it."""

import atexit
import functools
import json
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kubesynth.errors import OperationError

CACHE_VARIABLE = "JSII_RUNTIME_PACKAGE_CACHE_ROOT"
# jsii writes to each package's folder in every run, to note that it was used.
_CACHED_PACKAGES = ("constructs", "cdk8s", "cdktf", "kubesynth*")
_ROOM_FOR_A_FIRST_RUN = 64 * 2**20


@contextmanager
def writing_to(place: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OperationError(f"can't write to {place}: {error.strerror}") from None


@functools.cache
def scratch_folder() -> Path:
    """Removed at exit: by Python, or by Node.js if Python was killed."""
    with writing_to("a temporary folder, which TMPDIR sets"):
        folder = tempfile.mkdtemp(prefix="kubesynth-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def new_scratch_folder() -> Path:
    with writing_to(scratch_folder().parent):
        return Path(tempfile.mkdtemp(dir=scratch_folder()))


@functools.cache
def cache_folder() -> Path:
    """jsii's package cache or, where that can't be used, a folder that lasts for this run."""
    if os.environ.get("JSII_RUNTIME_PACKAGE_CACHE", "enabled").lower() == "enabled":
        with suppress(OSError, RuntimeError):  # The second means that there is no home.
            chosen = os.environ.get(CACHE_VARIABLE)
            folder = Path(chosen) if chosen else _default_cache()
            for each in (*reversed(folder.parents), folder):
                if not each.exists():
                    each.mkdir(mode=0o700, exist_ok=True)
            folder = folder.resolve()
            if (chosen or _is_private(folder)) and _is_writable(folder) and _has_room(folder):
                return folder
    return scratch_folder() / "cache"


def _default_cache() -> Path:
    home = Path.home()
    if not home.is_absolute():
        raise RuntimeError("no home")
    if sys.platform == "win32":
        return Path(
            os.environ.get("LOCALAPPDATA", home / "AppData/Local"), "AWS/jsii/package-cache"
        )
    if sys.platform == "darwin":
        return home / "Library/Caches/com.amazonaws.jsii/package-cache"
    return home / ".cache/aws/jsii/package-cache"


def _is_private(folder: Path) -> bool:
    """The cache holds code that is run, so no other user may be able to replace it."""
    if sys.platform == "win32":
        return True
    for status in map(Path.stat, (folder, *folder.parents)):
        shared = (
            status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not status.st_mode & stat.S_ISVTX
        )
        if shared or status.st_uid not in (0, os.getuid()):
            return False
    return True


def _is_writable(folder: Path) -> bool:
    """A run under sudo can leave folders of root's in a cache that is otherwise the user's."""
    patterns = (f"{name}{depth}" for name in _CACHED_PACKAGES for depth in ("", "/*", "/*/*"))
    inside = (path for pattern in patterns for path in folder.glob(pattern) if path.is_dir())
    return all(os.access(path, os.W_OK) for path in (folder, *inside))


def _has_room(folder: Path) -> bool:
    """A nearly full disk is still used if the temporary folder's is no better."""
    disks = folder, scratch_folder()
    here, there = (shutil.disk_usage(disk).free > _ROOM_FOR_A_FIRST_RUN for disk in disks)
    return here or not there


_DISK_FULL = ("ENOSPC: ", "EDQUOT: ")


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ConnectionError, json.JSONDecodeError):
        raise OperationError("Node.js ended unexpectedly; it may have run out of memory") from None
    except Exception as error:
        if any(code in str(error) for code in _DISK_FULL):
            places = f"{scratch_folder().parent} and {cache_folder()}"
            raise OperationError(f"the disk is full; synthesis needs room in {places}") from None
        raise
