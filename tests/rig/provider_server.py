"""One process that answers for every provider which Terraform doesn't start for real.

Terraform starts a provider three times in a plan, and a new Python each time is slow. So what it
starts is a launcher, which only passes on where this process listens for it.
"""

import atexit
import base64
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from tests.rig.tools import ROOT

# It ends when the server closes the pipe. Terraform would otherwise wait two seconds for that.
LAUNCHER = """
mkfifo "$0/$$" && printf '%s %s\\n' $$ "$1" > "$0/starts" || exit
trap '' INT
exec cat "$0/$$"
"""


def launcher(add_service, *arguments, first=""):
    """A command that is a provider for as long as this process runs.

    `add_service(server, *arguments)` runs in the server's process, and returns the protocol's
    version. `first` is shell code for the launcher to begin with.
    """
    request = json.dumps([add_service.__module__, add_service.__name__, *map(str, arguments)])
    return ["sh", "-c", first + LAUNCHER, _server_folder(), request]


@functools.cache
def _server_folder():
    # With no TMPDIR, under which the path of a socket could be too long.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-m", __name__], cwd=ROOT, env={}, **pipes)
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

    module, function, *arguments = request
    ended = threading.Event()
    end = {"Shutdown": grpc.unary_unary_rpc_method_handler(lambda *_: ended.set() or b"")}
    controller = grpc.method_handlers_generic_handler("plugin.GRPCController", end)
    with pipe.open("w") as launched, ThreadPoolExecutor(10) as workers:
        pipe.unlink()
        server = grpc.server(workers, [controller])
        protocol = getattr(import_module(module), function)(server, *arguments)
        server.add_secure_port(f"unix://{pipe}.socket", credentials)
        server.start()
        encoded = base64.b64encode(certificate).decode().rstrip("=")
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
    os._exit(0)  # A provider whose Terraform was killed is still waiting.
