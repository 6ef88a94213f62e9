"""Runs a Python command in forks of one process, which has done the imports that a run costs.

`serve SOCKET MODULE...` does the imports and listens; the first module has the `main` to run.
`ask SOCKET ARGUMENT...` is then the command. The AWS CLI's own Python runs this file too, so it
imports only the standard library.
"""

import gc
import importlib
import marshal
import os
import select
import signal
import socket
import sys

LONGEST_ORDER = 200_000


def ask(address, args, env, cwd, streams, started=lambda pid: None):
    """The status of a run whose input, output and errors are the file descriptors `streams`."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(address)
        socket.send_fds(server, [marshal.dumps((args, env, cwd))], streams)
        started(int(server.recv(16)))
        return int(server.recv(16))


def serve(address, *modules):
    inherited = dict(os.environ)
    main, *_ = map(importlib.import_module, modules)
    set_by_imports = dict(os.environ.items() - inherited.items())
    gc.freeze()  # A sweep in the fork would copy every page.
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        print("listening", flush=True)
        client = _fork_for_each_client(listener)
    with client:
        order, streams, *_ = socket.recv_fds(client, LONGEST_ORDER, 3)
        _fork_and_report(client)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv[1:], env, cwd = marshal.loads(order)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(set_by_imports | env)
    importlib.import_module("tempfile").tempdir = None
    signal.alarm(900)  # A command that hangs must fail its test.
    sys.exit(main.main())


def _fork_for_each_client(listener):
    """It returns in each fork. The server itself ends with its input."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return client
        client.close()
    os._exit(0)


def _fork_and_report(client):
    """It returns in the fork, whose id and status the client is told."""
    if pid := os.fork():
        try:
            client.send(b"%d" % pid)
            client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)


if __name__ == "__main__":
    _, role, address, *words = sys.argv
    if role == "serve":
        serve(address, *words)
    sys.exit(ask(address, words, dict(os.environ), os.path.realpath("."), [0, 1, 2]))
