"""Finds and starts the Node.js that cdktf and cdk8s run on, before they fail with a traceback."""

import functools
import importlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE
from typing import Any

from kubesynth._runtime.folders import CACHE_VARIABLE, cache_folder, scratch_folder, writing_to
from kubesynth._runtime.nodejs_errors import plain_errors
from kubesynth._runtime.switch import speed_patches_on
from kubesynth.errors import OperationError, warn

SUPPORTED_MAJOR = 22
_INSTALL = f"install Node.js {SUPPORTED_MAJOR} or newer and put `node` on PATH"
_JSII_BANNERS = ("DEPRECATED", "END_OF_LIFE", "KNOWN_BROKEN", "UNTESTED")
_EVERY_MAJOR = ",".join(map(str, range(100)))


@functools.cache
def start_nodejs() -> None:
    _connect()
    # Not earlier, since this imports jsii.
    from kubesynth._runtime.cache_repair import repair_before_loading

    repair_before_loading()


def _connect() -> None:
    from kubesynth._runtime.direct_start import KernelProcess, find_kernel

    kernel = find_kernel() if speed_patches_on() else None
    if _started_by_the_app():
        if kernel:
            from kubesynth._runtime.pipeline import connect_to_running

            connect_to_running()
        return
    program = shutil.which(os.environ.get("JSII_NODE", "node"))
    if program is None:
        raise OperationError(f"synthesis needs Node.js, and none was found; {_INSTALL}")
    variables = {"TMPDIR": str(scratch_folder()), CACHE_VARIABLE: str(cache_folder())}
    # Both processes boot while Python imports jsii.
    with _checking_version(program):
        process = kernel and KernelProcess(program, kernel, variables)
        importlib.import_module("jsii")
    if process:
        from kubesynth._runtime.pipeline import connect

        connect(process.requests, process.answers)
    else:
        _start_as_stock(variables)


@contextmanager
def _checking_version(program: str) -> Iterator[None]:
    broken = f"synthesis needs Node.js, and {program} doesn't run; {_INSTALL}"
    try:
        check = subprocess.Popen([program, "--version"], stdout=PIPE, stderr=DEVNULL)
    except OSError:
        raise OperationError(broken) from None
    with check:
        yield
        major = re.match(rb"v(\d+)", check.communicate()[0])
    if major is None:
        raise OperationError(broken)
    if int(major[1]) < SUPPORTED_MAJOR:
        warn(f"Node.js {int(major[1])} is old; {_INSTALL}")


def _start_as_stock(variables: dict[str, str]) -> None:
    """jsii hands Node.js this process's environment, so ours is set for that moment only."""
    import jsii

    silence = {f"JSII_SILENCE_WARNING_{name}_NODE_VERSION": _EVERY_MAJOR for name in _JSII_BANNERS}
    before = {name: os.environ.get(name) for name in variables | silence}
    os.environ.update(variables | silence)
    try:
        with writing_to(scratch_folder().parent), plain_errors():
            jsii.stats()  # type: ignore[no-untyped-call]
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
    process: Any = getattr(jsii.kernel.provider, "_process", None)
    if hasattr(process, "send"):
        process.send = plain_errors()(process.send)


def _started_by_the_app() -> bool:
    return any(
        name.endswith("._jsii") and hasattr(module, "__jsii_assembly__")
        for name, module in sys.modules.copy().items()
    )
