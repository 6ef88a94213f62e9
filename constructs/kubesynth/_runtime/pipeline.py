"""Connects jsii to its kernel, and lets Python go on past the calls whose answers nobody needs."""

import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import IO, Any

import jsii
from jsii._kernel.providers.process import ProcessProvider, _NodeProcess

from kubesynth._runtime.folders import plain_errors
from kubesynth.errors import OperationError

_LOADED_AHEAD = ("constructs", "cdk8s", "cdktf", "kubesynth-")
_MOST_UNREAD = 64  # Their answers must fit the socket's buffer, or both sides would wait.


class _Pipeline(_NodeProcess):
    def __init__(self, requests: IO[bytes], answers: IO[bytes], unread: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._requests, self._answers = requests, answers
        reader = SimpleNamespace(readline=self._next_answer)
        vars(self)["_process"] = SimpleNamespace(stdin=requests, stdout=reader)
        self._unread = unread
        self._failure: str | None = None

    def stop(self) -> None:
        """Whoever started the process does this."""

    def send_ahead(self, request: Mapping[str, object], *, urgent: bool = True) -> None:
        """Send a request whose answer nobody needs. If it fails, every later call does.

        One that is not urgent leaves with the next, since waking Node.js costs more than it does.
        """
        with plain_errors():
            if self._unread >= _MOST_UNREAD:
                self._requests.flush()
                self._catch_up()
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._unread += 1
            if urgent:
                self._requests.flush()

    def send(self, request: Any, response_type: Any) -> Any:
        self._raise_failure()
        with plain_errors():
            return super().send(request, response_type)

    def _next_answer(self) -> bytes:
        self._catch_up()
        return self._answers.readline()

    def _catch_up(self) -> None:
        while self._unread and not self._failure:
            self._failure = json.loads(self._answers.readline()).get("error")
            self._unread -= 1
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            reason = self._failure.partition("\n")[0]
            raise OperationError(f"Node.js could not load a package: {reason}")


class _Provider(ProcessProvider):
    def __init__(self, pipeline: _Pipeline, owner: object) -> None:
        self.pipeline = pipeline
        self._owner = owner  # jsii's own would end Node.js if it were collected.

    @property
    def _process(self) -> _Pipeline:
        return self.pipeline

    def load(self, request: Any) -> Any:
        if not request.name.startswith(_LOADED_AHEAD):
            return super().load(request)
        package = {"name": request.name, "version": request.version, "tarball": request.tarball}
        self.pipeline.send_ahead({"api": "load", **package})
        return None


def connect(requests: IO[bytes], answers: IO[bytes]) -> None:
    """To a kernel that we started, which begins with a greeting."""
    jsii.kernel.provider = _Provider(_Pipeline(requests, answers, unread=1), owner=None)


def connect_to_running() -> None:
    """To the kernel that jsii started when the app imported cdktf or cdk8s."""
    if type(stock := jsii.kernel.provider) is ProcessProvider:
        streams = stock._process._process
        pipeline = _Pipeline(streams.stdin, streams.stdout, unread=0)
        jsii.kernel.provider = _Provider(pipeline, owner=stock)
