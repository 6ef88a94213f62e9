"""Answers Terraform's question for the AWS provider's schema with that provider's first answer.

Each command starts a provider once only to ask that, and the AWS provider takes two seconds to
build the schemas of all its types. Every later start, which does the work, is the real provider.
"""

import functools
import re
import shlex
import subprocess
import threading

from tests.rig.provider_server import launcher
from tests.rig.tools import ROOT

# A provider serves only a caller that knows these.
HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}
SERVICE, QUESTIONS = "tfplugin5.Provider", ("GetSchema", "GetResourceIdentitySchemas")
_recording = threading.Lock()


def provider_command(binary):
    first = f'mkdir "$0/asked-by-$PPID" 2>/dev/null || exec {shlex.quote(str(binary))}'
    return launcher(add_service, binary, first=first)


def add_service(server, binary):
    import grpc

    with _recording:
        answers = _answers(binary)
    handlers = {
        name: grpc.unary_unary_rpc_method_handler(lambda *_, answer=answer: answer)
        for name, answer in answers.items()
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    return 5


@functools.cache
def _answers(binary):
    import grpc

    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([binary], env=HANDSHAKE, **streams) as provider:
        try:
            socket = provider.stdout.readline().split("|")[3]
            options = [("grpc.max_receive_message_length", -1)]
            with grpc.insecure_channel(f"unix://{socket}", options) as channel:
                found = {q: channel.unary_unary(f"/{SERVICE}/{q}")(b"") for q in QUESTIONS}
        finally:
            provider.terminate()
    return found | {"GetSchema": _only_types_in_use(found["GetSchema"])}


def _only_types_in_use(schema):
    """Terraform takes half a second to read them all. It refuses a type that is left out."""
    from tf.gen.tfplugin_pb2 import GetProviderSchema

    folders = (ROOT / name for name in ("constructs", "docs", "tests"))
    files = (f for each in folders for f in each.rglob("*") if f.suffix in (".py", ".md", ".tf"))
    # The bindings' modules have the names without the provider's.
    words = {w for f in files for w in re.findall(r"\b(?:data_)?(?:aws_)?(\w+)", f.read_text())}
    # Protocols 5 and 6 agree at this level, and protobuf keeps the fields that it doesn't know.
    answer = GetProviderSchema.Response.FromString(schema)
    for types in (answer.resource_schemas, answer.data_source_schemas):
        for name in [name for name in types if name.removeprefix("aws_") not in words]:
            del types[name]
    return answer.SerializeToString()
