"""Sends requests as a kubeconfig's user, and reads the stream of a command in a pod."""

import json
import os
import ssl
import threading
import warnings
from base64 import b64encode
from collections import defaultdict
from contextlib import suppress
from typing import Any, cast

from urllib3 import BaseHTTPResponse, HTTPHeaderDict, PoolManager, Retry, Timeout
from urllib3.exceptions import InsecureRequestWarning, LocationParseError
from urllib3.util import Url, parse_url

from kubesynth.errors import InputError
from kubesynth.graph.connection.kubeconfig import (
    ClusterEntry,
    UserEntry,
)
from kubesynth.graph.connection.login import Credentials, impersonation, log_in
from kubesynth.graph.connection.routes import (
    is_loopback,
    open_pool,
    parse_proxy,
    present,
    proxy_from_environment,
    trusting,
)

_CONNECTIONS = 32
# The time to read is above the server's own limit of a minute.
_TIMEOUT = Timeout(connect=10, read=70)
# A write may be repeated too, since each names the resourceVersion that it replaces.
_RETRIES = Retry(
    total=5,
    connect=1,
    read=1,
    other=0,
    backoff_factor=0.1,
    allowed_methods=None,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
# A node that is down must not hold up a look into one of its pods for long.
_STREAM_TIMEOUT = Timeout(connect=10, read=15)
_OUTPUT, _OUTCOME = 1, 3  # The channels of a command in a pod.


class Transport:
    """Safe to share between threads. It logs in at the first request, and when a login ends."""

    def __init__(self, cluster: ClusterEntry, user: UserEntry) -> None:
        url = _server_url(cluster)
        self.server = f"{url.scheme}://{url.netloc}{url.path or ''}".rstrip("/")
        self.proxy = (
            parse_proxy(cluster.proxy_url, f"proxy-url in {cluster.file}")
            if cluster.proxy_url
            else proxy_from_environment(self.server)
        )
        self.compresses = not cluster.disable_compression
        self._cluster, self._user = cluster, user
        self._is_encrypted = url.scheme == "https"
        # No credential crosses a network in the clear.
        self._may_log_in = self._is_encrypted or (is_loopback(url) and self.proxy is None)
        self._impersonation = impersonation(user)
        self._lock = threading.Lock()
        self._session: tuple[Credentials, PoolManager] | None = None
        if cluster.insecure_skip_tls_verify:
            warnings.simplefilter("ignore", InsecureRequestWarning)

    def request(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None = None
    ) -> BaseHTTPResponse:
        """The answer, with its body still to be read."""
        is_stream = "Upgrade" in headers

        def send(credentials: Credentials, pool: PoolManager) -> BaseHTTPResponse:
            return pool.urlopen(
                method,
                self.server + target,
                redirect=False,
                body=body,
                headers=self._headers(credentials, headers),
                retries=False if is_stream else _RETRIES,
                timeout=_STREAM_TIMEOUT if is_stream else _TIMEOUT,
                preload_content=False,
            )

        credentials, pool = self._current_session()
        response = send(credentials, pool)
        if response.status == 401:
            renewed, pool = self._current_session(rejected=credentials)
            if renewed != credentials:
                response.drain_conn()
                return send(renewed, pool)
        return response

    def _current_session(
        self, rejected: Credentials | None = None
    ) -> tuple[Credentials, PoolManager]:
        with self._lock:
            old, pool = self._session or (None, None)
            if old and pool and not old.expired and old is not rejected:
                return old, pool
            try:
                new = log_in(self._user, self._cluster) if self._may_log_in else Credentials()
            except InputError:
                # A file has gone since the run began. The server decides if the old login holds.
                if old is None:
                    raise
                new = old
            if not (old and pool and old.key_pair == new.key_pair):
                pool = self._open_pool(new.key_pair)
            self._session = new, pool
            return self._session

    def _open_pool(self, key_pair: bytes) -> PoolManager:
        cluster = self._cluster
        if not self._is_encrypted and self.proxy is None:
            return PoolManager(maxsize=_CONNECTIONS)  # To load the system's authorities is slow.
        authority = cluster.authority if self._is_encrypted else b""
        try:
            tls = trusting(authority, verify=not cluster.insecure_skip_tls_verify)
        except (ssl.SSLError, ValueError):
            raise cluster.error("certificate-authority has no certificate; give it PEM") from None
        try:
            if key_pair:
                present(tls, key_pair)
        except ssl.SSLError:
            raise self._user.error(
                "its client certificate and key are not a pair; give both as PEM, with no password"
            ) from None
        name = {"server_hostname": cluster.tls_server_name} if cluster.tls_server_name else {}
        return open_pool(tls, self.proxy, authority, maxsize=_CONNECTIONS, **name)

    def _headers(self, credentials: Credentials, given: dict[str, str]) -> HTTPHeaderDict:
        headers = HTTPHeaderDict({"User-Agent": "kubesynth", **given})
        login = [("Authorization", credentials.authorization)] if credentials.authorization else []
        for name, value in login + self._impersonation:
            if not value.isprintable():
                raise self._user.error(f"its {name} header would hold a line end; remove that")
            # http.client writes Latin-1, and the server reads UTF-8.
            headers.add(name, value.encode().decode("latin-1"))
        return headers


def _server_url(cluster: ClusterEntry) -> Url:
    with suppress(LocationParseError):
        url = parse_url(cluster.server if "://" in cluster.server else f"http://{cluster.server}")
        if url.host and url.scheme in ("http", "https"):
            return url
    raise cluster.error("server is missing or not a URL; write it as in https://host:6443")


def upgrade_headers() -> dict[str, str]:
    return {
        "Accept": "*/*",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": b64encode(os.urandom(16)).decode(),
        "Sec-WebSocket-Protocol": "v4.channel.k8s.io",
    }


def read_command(response: BaseHTTPResponse) -> tuple[str, str]:
    """The command's output, and why it failed if it did."""
    from websocket import ABNF, WebSocketException, frame_buffer

    # urllib3 has no call for what follows a 101. Its connection's socket is public, but the first
    # frames may be in this buffer already. websocket's own handshake takes no HTTPS proxy.
    stream = cast(Any, response)._fp.fp

    def receive(size: int) -> bytes:
        if data := stream and stream.read1(size):
            return bytes(data)
        raise ConnectionResetError("the stream ended before the command did")

    channels: dict[int, bytearray] = defaultdict(bytearray)
    frames, channel = frame_buffer(receive, skip_utf8_validation=True), 0
    while not channels[_OUTCOME]:
        try:
            frame = frames.recv_frame()
        except WebSocketException as broken:
            raise ConnectionError(str(broken)) from None
        data = cast(bytes, frame.data)
        if frame.opcode == ABNF.OPCODE_BINARY and data:
            channel, data = data[0], data[1:]
        if frame.opcode in (ABNF.OPCODE_BINARY, ABNF.OPCODE_CONT):
            channels[channel] += data
    error = json.loads(channels[_OUTCOME]).get("message", "")
    return channels[_OUTPUT].decode(errors="replace"), error
