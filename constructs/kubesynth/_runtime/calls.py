"""Our own calls into Node.js: scripts of ours, and calls that Python need not wait for."""

import functools
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jsii

from kubesynth._runtime.folders import scratch_folder, writing_to

_VERSION = "1.0.0"
_ANY = {"type": {"primitive": "any"}, "optional": True}
# Every hook exports `Hook.call(...arguments)`.
_CALL = {
    "name": "call",
    "static": True,
    "variadic": True,
    "parameters": [{"name": "arguments", "variadic": True, **_ANY}],
    "returns": _ANY,
}


def current_pipeline() -> Any:
    """What sends calls ahead, or None where jsii is connected in its own way."""
    return getattr(jsii.kernel.provider, "pipeline", None)


class Hook:
    """The class `Hook` in an assembly."""

    def __init__(self, assembly: str) -> None:
        self.__jsii_type__ = f"{assembly}.Hook"

    def call(self, *arguments: object) -> Any:
        return jsii.sinvoke(self, "call", list(arguments))

    def call_ahead(self, *arguments: object) -> None:
        """The same, with no result, and where possible with no wait for Node.js."""
        if pipeline := current_pipeline():
            target = {"fqn": self.__jsii_type__, "method": "call"}
            pipeline.send_ahead({"api": "sinvoke", **target, "args": arguments})
        else:
            self.call(*arguments)

    def hint(self, *arguments: str) -> None:
        """A call that only saves time, and so is left out if Python would have to wait for it."""
        if current_pipeline():
            self.call_ahead(*arguments)


@functools.cache
def load_hook(script: str) -> Hook:
    """Load one of the scripts in this folder, by its name without `.js`.

    An assembly is the one way in that still works after the app has imported cdktf or cdk8s.
    """
    name = f"kubesynth-{script}"
    tarball = scratch_folder() / f"{name}.tar"
    package = _package(name, Path(__file__).with_name(f"{script}.js").read_bytes())
    with writing_to(scratch_folder().parent):
        tarball.write_bytes(package)
    jsii.kernel.load(name, _VERSION, str(tarball))
    return Hook(name)


def _package(name: str, script: bytes) -> bytes:
    """The same bytes in every run, since jsii caches a package by its hash."""
    identity = {"name": name, "version": _VERSION}
    hook = {"fqn": f"{name}.Hook", "assembly": name, "name": "Hook", "kind": "class"}
    types = {hook["fqn"]: {**hook, "methods": [_CALL]}}
    assembly = {**identity, "schema": "jsii/0.10.0", "jsiiVersion": "5.9.0", "types": types}
    files = {
        "package.json": json.dumps({**identity, "main": "index.js"}).encode(),
        ".jsii": json.dumps(assembly).encode(),
        "index.js": script,
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for file, data in files.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


def name_new_element(element: Any, name: str) -> None:
    """`override_logical_id`, for an element that nothing has referred to yet."""
    _invoke_ahead(element, "overrideLogicalId", name)


def add_plain_override(target: Any, path: str, value: object) -> None:
    """`add_override`, for a value that is plain JSON."""
    _invoke_ahead(target, "addOverride", path, value)


def set_depends_on(resource: Any, addresses: list[str]) -> None:
    if pipeline := current_pipeline():
        call = {"api": "set", "objref": _reference(resource), "property": "dependsOn"}
        pipeline.send_ahead({**call, "value": addresses}, urgent=False)
    else:
        resource.depends_on = addresses


def _invoke_ahead(target: Any, method: str, *arguments: object) -> None:
    """Only for a call that can't fail."""
    if pipeline := current_pipeline():
        call = {"api": "invoke", "objref": _reference(target), "method": method}
        pipeline.send_ahead({**call, "args": arguments}, urgent=False)
    else:
        jsii.invoke(target, method, list(arguments))


def add_fields(api_object: Any, fields: Mapping[str, object]) -> None:
    """From Python, a patch is the only way to give an ApiObject more than its metadata."""
    if current_pipeline() and (text := _plain_json(fields)):
        load_hook("cdk8s_fields").call_ahead(_reference(api_object), text)
    else:
        from cdk8s import JsonPatch

        api_object.add_json_patch(*(JsonPatch.add(f"/{key}", item) for key, item in fields.items()))


def _reference(target: Any) -> dict[str, str]:
    return {"$jsii.byref": target.__jsii_ref__.ref}


def _plain_json(fields: Mapping[str, object]) -> str | None:
    """None if they hold an object that only jsii can carry."""
    try:
        return json.dumps(fields, allow_nan=False)
    except (TypeError, ValueError):
        return None


def quote_yaml_strings(api_object: object) -> None:
    """In this one object, cdk8s then quotes all that some YAML parser would not read as text."""
    load_hook("quote_yaml").call(api_object)
