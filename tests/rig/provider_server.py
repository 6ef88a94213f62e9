"""One process that answers for the stand-in providers, and for the relay to the real ones.

Terraform starts a provider three times in a plan, and a new Python each time is slow. So what it
starts is a launcher, which only passes on where this process listens for it.
"""

import atexit
import base64
import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.rig.tools import ROOT

# It ends when the server closes the pipe. Terraform would otherwise wait two seconds for that.
LAUNCHER = """
mkfifo "$0/$$" && printf '%s %s\\n' $$ "$1" > "$0/starts" || exit
trap '' INT
exec cat "$0/$$"
"""


class Start(NamedTuple):
    """One start of a provider. `env` and `cwd` are what Terraform gave it."""

    server: object
    env: dict
    cwd: str
    folder: Path
    ending: contextlib.ExitStack


def launcher(module, *arguments):
    """A command that is a provider for as long as this process runs.

    The module's `add_service(start, *arguments)` runs in the server's process, and returns the
    protocol's version.
    """
    request = json.dumps([f"tests.rig.{module}", *map(str, arguments)])
    return ["sh", "-c", LAUNCHER, _server_folder(), request]


@functools.cache
def _server_folder():
    # With no TMPDIR, under which the path of a socket could be too long.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", __name__]
    server = subprocess.Popen(command, cwd=ROOT, env={}, start_new_session=True, **pipes)
    atexit.register(server.communicate)
    return server.stdout.readline().strip()


def _answer_starts(folder, starts):
    from tf import runner

    certificate, credentials = runner._self_signed_cert()
    for line in starts:
        pid, request = line.split(" ", 1)
        start = (folder / pid, json.loads(request), certificate, credentials)
        threading.Thread(target=_serve, args=start, daemon=True).start()


def _serve(pipe, request, certificate, credentials):
    import grpc

    module, *arguments = request
    ended = threading.Event()
    end = {"Shutdown": grpc.unary_unary_rpc_method_handler(lambda *_: ended.set() or b"")}
    controller = grpc.method_handlers_generic_handler("plugin.GRPCController", end)
    with contextlib.ExitStack() as ending:
        launched = ending.enter_context(pipe.open("w"))
        pipe.unlink()
        # Only now is the launcher past its `exec`, during which its environment reads as empty.
        process = psutil.Process(int(pipe.name))
        env, cwd = process.environ(), process.cwd()
        # A call may wait for another, and the rig lets Terraform make 30 at once.
        server = grpc.server(ending.enter_context(ThreadPoolExecutor(40)), [controller])
        start = Start(server, env, cwd, pipe.parent, ending)
        protocol = import_module(module).add_service(start, *arguments)
        if "PLUGIN_CLIENT_CERT" in env:
            server.add_secure_port(f"unix://{pipe}.socket", credentials)
            encoded = base64.b64encode(certificate).decode().rstrip("=")
        else:
            server.add_insecure_port(f"unix://{pipe}.socket")
            encoded = ""
        server.start()
        print(f"1|{protocol}|unix|{pipe}.socket|grpc|{encoded}", file=launched, flush=True)
        ended.wait()
        server.stop(1).wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch  # The library keeps its certificate there.
        os.mkfifo(fifo := Path(scratch, "starts"))
        # Open for writing too, or it would end with the first launcher.
        reading = (Path(scratch), os.fdopen(os.open(fifo, os.O_RDWR)))
        threading.Thread(target=_answer_starts, args=reading, daemon=True).start()
        print(scratch, flush=True)
        sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGKILL)  # With the real providers that it started.
