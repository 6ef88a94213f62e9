"""JSON patches (RFC 6902) on a chart's objects, for what no option covers."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from kubesynth.core.options import Options, rule
from kubesynth.core.suggestions import respelling
from kubesynth.errors import InputError, Problem
from kubesynth.kubernetes.manifest import Manifest
from kubesynth.kubernetes.names import matching

Pointer = Annotated[
    str, matching("(?s)/.*", "is not a JSON pointer; write one such as /spec/replicas")
]


class Patch(Options):
    """One operation of a JSON patch."""

    op: Literal["add", "replace", "remove", "test"] = Field(
        description="`test` changes nothing, and stops the synth unless the path holds the value."
    )
    path: Pointer = Field(
        description="Such as `/spec/replicas`. `-` is a list's end, and `~1` a slash in a key."
    )
    value: JsonValue = Field(default=None, description="For all but `remove`.")

    @rule
    def the_value_fits_the_operation(self) -> Iterator[Problem]:
        if self.op == "remove" and self.value is not None:
            yield Problem(("value",), "has no effect on remove; take it out")
        elif self.op != "remove" and self.value is None:
            yield Problem(("value",), f"is required by {self.op}; add it, or use remove")
        if self.op != "test" and self.path in ("/kind", "/metadata", "/metadata/name"):
            yield Problem(("path",), f"{self.path} says which object this is; leave it alone")


Patches = dict[str, list[Patch]]


def target_of(manifest: Manifest) -> str:
    return f"{manifest['kind']}/{manifest['metadata']['name']}"


def patched(manifests: list[Manifest], patches: Mapping[str, list[Patch]]) -> list[Manifest]:
    """Raises InputError for each object that is not there, or whose patch doesn't fit it."""
    by_target = {target_of(manifest): manifest for manifest in manifests}
    problems = []
    for target, operations in patches.items():
        if target not in by_target:
            problems.append(Problem(("patches", target), _unknown(target, by_target)))
            continue
        for index, operation in enumerate(operations):
            result = _applied(by_target[target], operation)
            if result is None:
                problems.append(Problem(("patches", target, index), _misfit(operation)))
                break
            by_target[target] = result
    if problems:
        raise InputError(problems)
    return list(by_target.values())


def _unknown(target: str, known: Iterable[str]) -> str:
    meant = respelling(target, known)
    fix = f"did you mean {meant!r}?" if meant else f"use one of: {', '.join(known)}"
    return f"is no object of this chart; {fix}"


def _applied(manifest: Manifest, operation: Patch) -> Manifest | None:
    import jsonpatch
    import jsonpointer

    # Unlike a deep copy, this parts a mapping that two containers share.
    copy = json.loads(json.dumps(manifest))
    try:
        result: Manifest = jsonpatch.apply_patch(copy, [dict(operation)], True)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError):
        return None  # Their messages quote the whole object.
    return result


def _misfit(operation: Patch) -> str:
    if operation.op == "test":
        return f"{operation.path} doesn't hold the tested value; update the patches that follow"
    missing = operation.path.rpartition("/")[0] if operation.op == "add" else operation.path
    return f"{operation.op} finds no place at {missing}; compare the path with the unpatched output"
