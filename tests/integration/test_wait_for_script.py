"""The injected command, under a real busybox, against ports on loopback."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
import time

import pytest

from kubesynth.wait_for.container import wait_command
from kubesynth.wait_for.options import WaitForOptions
from tests.rig.processes import LOOPBACK, free_port, wait_until
from tests.rig.tools import tool

PATIENCE = 60


@pytest.fixture(scope="module")
def start_command(tmp_path_factory):
    """`start_command(args, **options)` gives the process, once it has begun to wait.

    With `hosts`, that text is its /etc/hosts.
    """
    folder = tmp_path_factory.mktemp("busybox")
    for applet in (
        "awk",
        "dd",
        "grep",
        "nc",
        "nslookup",
        "od",
        "sh",
        "sleep",
        "timeout",
        "tr",
        "xargs",
    ):
        (folder / applet).symlink_to(tool("busybox"))
    started = []

    def start(args, hosts=None, **options):
        command = wait_command(WaitForOptions.model_construct(**options), plain=len(args) == 2)
        # In a container, these are busybox too.
        command = [word.replace(" /bin/sh ", f" {folder}/sh ") for word in command]
        if hosts:
            file = folder / f"hosts-{len(started)}"
            file.write_text(hosts)
            script = f'{tool("busybox")} mount --bind {file} /etc/hosts && exec "$@"'
            own_files = [shutil.which("unshare"), "--map-root-user", "--mount"]
            command = [*own_files, "sh", "-c", script, "sh", *command]
        process = subprocess.Popen(
            [*command, *map(str, args)],
            env={"PATH": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        assert process.stdout.readline().startswith("waiting for ")
        return process

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def start_waits(start_command):
    """`start_waits(host, port, **options)` waits for a TCP port with both scripts, side by side."""

    def start(host, port, **options):
        entry = [host, port, "tcp", "", options.get("timeout_seconds") or 0]
        return [start_command(args, **options) for args in (entry[:2], entry)]

    return start


def ending(process):
    """The status and the last line. It returns only when no child holds the output open."""
    output = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, output.strip().rpartition("\n")[2]


def endings(processes):
    return set(map(ending, processes))


def still_run(processes, seconds):
    time.sleep(seconds)
    return all(process.poll() is None for process in processes)


@contextlib.contextmanager
def unanswering_port():
    """A port whose queue is full, so that a connection hangs as it does behind a firewall."""
    with socket.create_server((LOOPBACK, 0), backlog=0) as server, contextlib.ExitStack() as queued:

        def hangs():
            try:
                queued.enter_context(socket.create_connection(server.getsockname(), timeout=0.3))
            except TimeoutError:
                return True

        wait_until(hangs, "the queue to fill")
        yield server.getsockname()[1]


@pytest.mark.parametrize("timeout", [None, 3600])
def test_it_waits_while_the_port_is_down_and_ends_when_it_is_up(start_waits, timeout):
    port = free_port()
    waits = start_waits(LOOPBACK, port, retry_interval_seconds=1, timeout_seconds=timeout)
    assert still_run(waits, 1.5)
    with socket.create_server((LOOPBACK, port)):
        assert endings(waits) == {(0, f"{LOOPBACK}:{port} is up")}


@pytest.mark.parametrize(("host", "shown"), [(LOOPBACK, LOOPBACK), ("::1", "[::1]")])
def test_a_timeout_names_the_endpoint(start_waits, host, shown):
    port = free_port()
    waits = start_waits(host, port, timeout_seconds=1, retry_interval_seconds=3600)
    assert endings(waits) == {(1, f"timed out after 1s waiting for {shown}:{port}")}


def test_an_attempt_that_hangs_is_given_up(start_waits):
    with unanswering_port() as port:
        waits = start_waits(LOOPBACK, port, timeout_seconds=1)
        assert endings(waits) == {(1, f"timed out after 1s waiting for {LOOPBACK}:{port}")}


@pytest.mark.parametrize("address", ["::1", LOOPBACK, "127.0.0.2"])
def test_any_address_of_a_name_ends_it(start_waits, address):
    hosts = f"::1 db.test\n{LOOPBACK} other DB.test # a comment\n127.0.0.2\tdb.test\n"
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, 0), family=family) as server:
        waits = start_waits("db.test", server.getsockname()[1], hosts=hosts, timeout_seconds=5)
        assert [ending(wait)[0] for wait in waits] == [0, 0]


def test_many_dead_addresses_do_not_stretch_a_timeout(start_waits):
    with unanswering_port() as port:
        waits = start_waits("db.test", port, hosts=f"{LOOPBACK} db.test\n" * 99, timeout_seconds=1)
        assert endings(waits) == {(1, f"timed out after 1s waiting for db.test:{port}")}


@pytest.mark.parametrize("timeout", [None, 3600])
def test_sigterm_ends_it_during_a_pause(start_waits, timeout):
    waits = start_waits(LOOPBACK, free_port(), retry_interval_seconds=3600, timeout_seconds=timeout)
    assert still_run(waits, 0.5)
    # 143 is the trap's doing. Death by the signal would give -15, and can't happen to process 1.
    assert terminated(waits) == [143, 143]


def test_sigterm_ends_it_during_an_attempt(start_waits):
    with unanswering_port() as port:
        assert terminated(start_waits(LOOPBACK, port)) == [143, 143]


def terminated(processes):
    for process in processes:
        process.terminate()
    return [ending(process)[0] for process in processes]


@contextlib.contextmanager
def answering(*answers, client_speaks_first=True, address=(LOOPBACK, 0)):
    """A server that gives these answers in turn, and then the last. Yields its port and requests.

    Like many proxies, it drops a client that has closed its half of the connection.
    """
    requests = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            answer = answers[min(len(requests), len(answers) - 1)]
            request = b""
            if client_speaks_first:
                request = self.request.recv(4096)
            self.request.settimeout(0.1)
            with contextlib.suppress(TimeoutError):
                while part := self.request.recv(4096):
                    request += part
                return
            requests.append(request)
            self.request.sendall(answer)

    with socketserver.TCPServer(address, Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_address[1], requests
        server.shutdown()


def postgres_error(code):
    return b"E\0\0\0\nSFATAL\0VFATAL\0C" + code + b"\0Mtext\0\0"


HTTP_OK = b"HTTP/1.1 200 OK\r\n\r\n"
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: <" + b"a" * 300 + b">\r\n\r\n"
READY = {
    "http": [HTTP_OK, b"HTTP/1.0 204\r\n", b"HTTP/1.1 302 Found\r\n", HINTS * 2 + HTTP_OK],
    "redis": [
        b"+PONG\r\n",
        b"-NOAUTH Authentication required.\r\n",
        b"+PONG\r\n-ERR cluster support disabled\r\n",
        b"+PONG\r\n$18\r\ncluster_state:ok\r\n",
    ],
    "postgres": [b"R\0\0\0\x08\0\0\0\3", postgres_error(b"28000"), postgres_error(b"08P01")],
    "mysql": [b"\7\0\0\0\x0a8.4.0\0"],
}
NOT_READY = {
    "http": [
        b"HTTP/1.1 503 200\r\n",
        b"HTTP/1.1 404 No\r\n",
        b"HTTP/1.1 401 No\r\n",
        HINTS,
        HINTS + b"HTTP/1.1 503 No\r\n",
    ],
    "redis": [
        b"-LOADING wait\r\n",
        b"-MASTERDOWN no\r\n",
        b"-BUSY no\r\n",
        b"+PONG\r\n$20\r\ncluster_state:fail\r\n",
    ],
    "postgres": [postgres_error(b"57P03"), postgres_error(b"53300"), b"ERROR\r\n", b"RFB 003\n"],
    "mysql": [b"\x17\0\0\0\xff\x10\4Too many connections", b"220\r\n"],
}


@pytest.mark.parametrize("scheme", READY)
def test_only_the_protocols_ready_answers_end_a_wait(start_command, scheme):
    """An answer in another protocol, or none, is not ready either."""
    foreign = [answers[0] for other, answers in READY.items() if other != scheme]
    unready = [b"", *NOT_READY[scheme], *foreign]
    with answering(*unready, *READY[scheme], client_speaks_first=scheme != "mysql") as (
        port,
        requests,
    ):
        args = [LOOPBACK, port, scheme, "", 0] * len(READY[scheme])
        status, last = ending(start_command(args, retry_interval_seconds=0))
    assert (status, last) == (0, f"{scheme}://{LOOPBACK}:{port} is up")
    assert len(requests) == len(unready) + len(READY[scheme])


def test_a_path_is_sent_as_it_is_and_never_runs(start_command, tmp_path):
    path = f"/a%20b%s?c=d&e=`>{tmp_path}/ran`;$(>{tmp_path}/ran)"
    with answering(HTTP_OK) as (port, requests):
        assert ending(start_command([LOOPBACK, port, "http", path, 0]))[0] == 0
    assert requests[0].startswith(f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}:{port}\r\n".encode())
    assert not (tmp_path / "ran").exists()


def test_a_timeout_shows_the_last_answer_without_escape_codes(start_command):
    with answering(b"HTTP/1.1 503 \x1b[2JBusy\r\n") as (port, _):
        process = start_command([LOOPBACK, port, "http", "/up", 1])
        output = process.communicate(timeout=PATIENCE)[0]
    assert "is not ready: HTTP/1.1 503  [2JBusy" in output
    assert output.endswith(f"timed out after 1s waiting for http://{LOOPBACK}:{port}/up\n")


def new_mysql_address():
    """The port is fixed, so each test takes a loopback address of its own."""
    return ".".join(["127", *(str(1 + secrets.randbelow(254)) for _ in range(3))]), 3306


@pytest.fixture
def mysql_address():
    return new_mysql_address()


@pytest.fixture(scope="module", autouse=True)
def silences(start_command):
    """Servers that never answer, each with its wait. The seconds pass while other tests run."""
    with contextlib.ExitStack() as servers:

        def start(address, scheme, timeout):
            server = servers.enter_context(socket.create_server(address))
            return server, start_command([*server.getsockname(), scheme, "", timeout])

        yield {
            **{scheme: start((LOOPBACK, 0), scheme, 1) for scheme in READY},
            **{timeout: start(new_mysql_address(), "tcp", timeout) for timeout in (0, 1)},
        }


@pytest.mark.parametrize("scheme", READY)
def test_a_server_that_never_answers_is_given_up(silences, scheme):
    _, wait = silences[scheme]
    assert ending(wait)[0] == 1


def test_a_bare_wait_on_mysqls_port_answers_its_greeting(start_command, mysql_address):
    with socket.create_server(mysql_address) as server:
        server.settimeout(PATIENCE)
        process = start_command([*mysql_address, "tcp", "", 0])
        with server.accept()[0] as connection:
            connection.sendall(READY["mysql"][0])
            assert b"kubesynth-wait-for\0" in connection.recv(4096)
        assert ending(process)[0] == 0


def test_a_bare_wait_on_mysqls_port_passes_for_any_answer(start_command, mysql_address):
    answers = [b"", b"\0" * 5, b"SSH-2.0-x\r\n", HTTP_OK, *NOT_READY["mysql"]]
    with answering(*answers, client_speaks_first=False, address=mysql_address) as (_, requests):
        assert ending(start_command([*mysql_address, "tcp", "", 0] * len(answers)))[0] == 0
    assert requests == [b""] * len(answers)


@pytest.mark.parametrize("timeout", [0, 1])
def test_a_bare_wait_on_mysqls_port_passes_for_silence(silences, timeout):
    server, wait = silences[timeout]
    assert ending(wait)[0] == 0
    with server.accept()[0] as connection:
        assert connection.recv(4096) == b""
