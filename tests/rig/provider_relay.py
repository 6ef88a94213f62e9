"""Passes Terraform's calls on to real providers, and starts as few of them as it can.

Terraform starts each provider three times in a plan and four in an apply, and the AWS provider
takes most of a second to start. Here one process answers all that is asked before a provider is
configured. Configuring starts another, with the environment that Terraform gave.
"""

import functools
import subprocess
import threading
import weakref
from pathlib import Path

import grpc
from tf.gen.tfplugin_pb2 import ConfigureProvider, GetProviderSchema

from tests.rig.words_in_use import words_in_use

SETTINGS = {
    # A provider serves only a caller that knows these two.
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
    # Or it writes out every step.
    "TF_LOG_SDK": "off",
    "TF_LOG_PROVIDER_AWS": "off",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CHECKPOINT_DISABLE": "1",
    "GOMEMLIMIT": "400MiB",  # A process that is kept has time to grow.
}
# Each call under its names in protocols 5 and 6.
SCHEMA = ("GetSchema", "GetProviderSchema", "GetResourceIdentitySchemas")
CONFIGURE = ("Configure", "ConfigureProvider")
STOP = ("Stop", "StopProvider")
# A process gives the same answer to the same request of these kinds, so it is asked only once.
REPEATABLE = ("Validate", "Upgrade")
# Configured once for the same settings and credentials. The others would remember a cluster's
# CRDs and tokens, so each command gets new ones.
REUSED = "aws"
MOST_KEPT = 2  # Each takes 400 MiB.

_starting = threading.Lock()
_kept = {}


class Provider:
    """A real provider's process, which ends when nothing refers to this."""

    def __init__(self, binary, env, cwd=None):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        process = subprocess.Popen([binary], env=env | SETTINGS, cwd=cwd, **streams)
        weakref.finalize(self, lambda: (process.kill(), process.communicate()))
        _, protocol, _, socket, *_ = process.stdout.readline().split("|")
        self.protocol = int(protocol)
        options = [("grpc.max_receive_message_length", -1)]
        self._channel = grpc.insecure_channel(f"unix://{socket}", options)
        self._answers = {}

    def call(self, name, request):
        if (answer := self._answers.get((name, request))) is None:
            answer = self._channel.unary_unary(f"/tfplugin{self.protocol}.Provider/{name}")(request)
        if name.startswith(REPEATABLE):
            self._answers[name, request] = answer
        return answer


class Relay(grpc.GenericRpcHandler):
    """What Terraform takes for one start of a provider."""

    def __init__(self, start, name, binary):
        self._start, self._binary, self._is_reused = start, binary, name == REUSED
        with _starting:
            self.provider = self._unconfigured = _unconfigured(binary, start.folder)

    def service(self, call):
        service, _, name = call.method.rpartition("/")
        if not service.endswith(".Provider"):
            return None

        def answer(request, context):
            try:
                return self._answer(name, request)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.unary_unary_rpc_method_handler(answer)

    def close(self):
        self.provider = None

    def _answer(self, name, request):
        if name in SCHEMA:
            with _starting:
                return _schema(self._unconfigured, name)
        if name in CONFIGURE:
            return self._configure(name, request)
        if name in STOP and (self._is_reused or self.provider is self._unconfigured):
            return b""  # It would refuse all later work.
        return self.provider.call(name, request)

    def _configure(self, name, request):
        key = (self._binary, request, *_login(self._start.env))
        if not (found := _kept.pop(key, None)):
            env = self._start.env | {"TMPDIR": self._start.folder}
            provider = Provider(self._binary, env, self._start.cwd)
            found = provider, provider.call(name, request)
        self.provider, answer = found
        if self._is_reused and not ConfigureProvider.Response.FromString(answer).diagnostics:
            _kept[key] = found
            for oldest in list(_kept)[:-MOST_KEPT]:
                _kept.pop(oldest, None)
        return answer


def add_service(start, name, binary):
    relay = Relay(start, name, binary)
    start.server.add_generic_rpc_handlers([relay])
    start.ending.callback(relay.close)
    return relay.provider.protocol


def _login(env):
    """What decides where the AWS provider calls, and as whom, besides its settings."""
    for name, value in sorted(env.items()):
        if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
            is_file = name.endswith("_FILE") and Path(value).is_file()
            yield name, Path(value).read_bytes() if is_file else value


@functools.cache
def _unconfigured(binary, folder):
    return Provider(binary, {"TMPDIR": folder})


@functools.cache
def _schema(provider, question):
    """With only the types in use, since Terraform takes half a second to read all of AWS's."""
    answer = provider.call(question, b"")
    if "Identity" in question:
        return answer
    # Protocols 5 and 6 agree at this level, and protobuf keeps the fields that it doesn't know.
    schema = GetProviderSchema.Response.FromString(answer)
    for types in (schema.resource_schemas, schema.data_source_schemas):
        for name in list(types):
            # The bindings' modules have the names without the provider's.
            if words_in_use().isdisjoint({name, name.partition("_")[2]}):
                del types[name]
    return schema.SerializeToString()
