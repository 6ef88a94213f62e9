"""The stream of a command is read from inside urllib3, so a new release of that may break it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.connection.contexts import Connection
from kubesynth.graph.connection.kubeconfig import ClusterEntry, UserEntry
from kubesynth.graph.connection.transport import Transport
from kubesynth.graph.objects import Ref


def frame(channel, data):
    return bytes([0x82, len(data) + 1, channel]) + data


def run(folder, *frames):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            # In one write, so that the frames reach the buffer from which the headers are read.
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\n\r\n" + b"".join(frames))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        entry = ClusterEntry.parse(folder, "a", {"server": f"127.0.0.1:{server.server_port}"})
        transport = Transport(entry, UserEntry.parse(folder, "me", {}))
        return Cluster(Connection(transport, "a", "shop")).run(Ref("shop", "db", "Pod"), "db", [])


def test_frames_that_come_with_the_headers_are_read(tmp_path):
    outcome = frame(3, json.dumps({"message": "exit code 1"}).encode())
    assert run(tmp_path, frame(1, b"a"), frame(1, b"b"), outcome) == ("ab", "exit code 1")


def test_a_stream_that_is_cut_does_not_pass_for_the_whole_output(tmp_path):
    with pytest.raises(OperationError, match="the stream ended before the command did"):
        run(tmp_path, frame(1, b"a"))
