"""A loopback proxy in front of a test's API server. It sees every call, and can interfere."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import urllib3

from tests.rig.processes import LOOPBACK


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    body: dict | None

    @property
    def name(self):
        """The object's name, or the collection's."""
        return self.path.rpartition("/")[2]


class Drop(Exception):
    """Raised by a hook to close the connection with no answer."""


class ApiProxy:
    """`before(call)` may answer in the server's place with (status, body).

    `after_write(call)` runs when the server has stored a write, before the client hears of it.
    Writes pass one at a time, and `writes` lists those that were stored.
    """

    def __init__(self, cluster):
        self.cluster = cluster
        tls = ssl.create_default_context(cafile=cluster.ca_file)
        # A handshake costs more than a call does.
        self.upstream = urllib3.HTTPSConnectionPool(
            LOOPBACK, cluster.port, ssl_context=tls, maxsize=64, retries=False, timeout=None
        )
        self.watches = set()
        self.one_write = threading.Lock()
        self.reset()
        self._server = _Server((LOOPBACK, 0), _Handler)
        self._server.proxy = self

    def reset(self):
        self.calls, self.writes = [], []
        self.before = self.after_write = lambda call: None

    def kubeconfig_for(self, user):
        config = json.loads(self.cluster.kubeconfig_for(user).read_text())
        port = self._server.server_port
        config["clusters"][0]["cluster"] = {"server": f"http://{LOOPBACK}:{port}"}
        path = self.cluster.folder / f"{user}-{port}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def end_watches(self, but=frozenset()):
        """For a client in this process, which would go on reading every change for a minute."""
        for response in self.watches - but:
            with contextlib.suppress(OSError, RuntimeError, ValueError):  # It has just ended.
                response.shutdown()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self.end_watches()
        self._server.server_close()
        self.upstream.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(Drop, OSError, urllib3.exceptions.HTTPError):
            super().handle()

    def relay(self):
        proxy = self.server.proxy
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, url.path, dict(parse_qsl(url.query)), json.loads(body or "null"))
        is_write = self.command != "GET" and "dryRun" not in call.query
        with contextlib.ExitStack() as ending:
            with proxy.one_write if is_write else contextlib.nullcontext():
                proxy.calls.append(call)
                if answer := proxy.before(call):
                    self.reply(answer[0], {}, [json.dumps(answer[1]).encode() + b"\n"])
                    return
                response = proxy.upstream.urlopen(
                    self.command, self.path, body or None, dict(self.headers), preload_content=False
                )
                ending.callback(response.close)
                if is_write and response.status < 300:
                    proxy.writes.append(call)
                    proxy.after_write(call)
            if "watch" in call.query:
                proxy.watches.add(response)
                ending.callback(proxy.watches.discard, response)
            self.reply(response.status, response.headers, response.stream(decode_content=False))

    do_GET = do_PATCH = do_POST = do_PUT = do_DELETE = relay

    def reply(self, status, headers, chunks):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        if encoding := headers.get("Content-Encoding"):
            self.send_header("Content-Encoding", encoding)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
