"""Gives a suggestion as a patch, and prints it."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kubesynth.core.trees import under
from kubesynth.graph.clients.suggestions import NO_SUCH_SERVICE, Advice, Candidate, Suggestion
from kubesynth.graph.objects import Json, Resource, StandIn, one_line
from kubesynth.graph.repository.declarations import FILE_NAME
from kubesynth.wait_for.grammar import ANNOTATION

_NEVER_CHANGED = ("Job", "Pod")


@dataclass(frozen=True)
class _Patch:
    """`change` is a merge patch for `target`. It is empty where we know of no place for it."""

    target: Resource
    change: Json
    remark: str = ""

    @property
    def document(self) -> Json | None:
        """With the object's name, so that kustomize takes it too."""
        if not self.change:
            return None
        written = self.target.mapping("metadata")
        metadata = {key: written[key] for key in ("name", "namespace") if written.get(key)}
        return {
            "apiVersion": self.target.data.get("apiVersion"),
            "kind": self.target.kind,
            **self.change,
            "metadata": metadata | self.change.get("metadata", {}),
        }

    def command(self, context: str | None) -> str | None:
        ref = self.target.ref
        if not self.change or ref.kind in _NEVER_CHANGED or not "".join(ref).isprintable():
            return None
        kind = f"{ref.kind.lower()}.{self.target.group}".strip(".-")
        words = ["kubectl", *(["--context", context] if context else []), "patch"]
        words += [f"{kind}/{ref.name}", "-n", ref.namespace, "--type", "merge"]
        return shlex.join([*words, "-p", json.dumps(self.change, separators=(",", ":"))])


def as_script(advice: Advice, context: str | None) -> str:
    """Commands, with all else as comments, so that a shell can run it."""
    lines = []
    for suggestion in advice.suggestions:
        patch, workload = _patch(suggestion), suggestion.workload
        place = f" ({workload.resource.location})" if workload.resource.location else ""
        lines.append(_comment(f"{workload.ref}{place}"))
        lines += [_comment(f"  {each}") for each in _evidence(suggestion.waits)]
        if patch.remark:
            lines.append(_comment(patch.remark))
        lines += [
            patch.command(context) or _comment(f'{ANNOTATION}: "{suggestion.annotation}"'),
            "",
        ]
    if not advice.suggestions and all(each.entry for each in advice.declined):
        lines.append(_comment("No waits to suggest."))
    declined: dict[str, list[str]] = defaultdict(list)
    for each in advice.declined:
        heading = f"Not suggested: {each.target}, since {each.objection}"
        declined[heading].append(f"  {each.waiter}: {each.places[0]}")
    for heading, waiters in declined.items():
        lines += map(_comment, [heading, *waiters])
    if any(each.objection == NO_SUCH_SERVICE for each in advice.declined):
        hint = f"If an operator or a chart makes a Service, add --live or list it in {FILE_NAME}."
        lines.append(_comment(hint))
    return "\n".join(lines).rstrip()


def as_json_fields(advice: Advice, context: str | None) -> Json:
    return {
        "suggestions": [
            {
                **each.workload.ref.as_json(),
                "annotation": each.annotation,
                "added": [wait.entry for wait in each.waits],
                "evidence": list(_evidence(each.waits)),
                "patch": patch.document,
                "command": patch.command(context),
                "remark": patch.remark or None,
            }
            for each in advice.suggestions
            for patch in [_patch(each)]
        ],
        "declined": [
            {
                **each.waiter.as_json(),
                "target": each.target,
                "reason": each.objection,
                "evidence": each.places,
            }
            for each in advice.declined
        ],
    }


def _evidence(waits: list[Candidate]) -> Iterator[str]:
    for wait in waits:
        service = wait.uses[0].service
        is_empty = service and service.selector and not service.workloads
        caution = " (no known workload is behind it)" if is_empty else ""
        yield from (f"{wait.entry}{caution}: {place}" for place in wait.places)


def _patch(suggestion: Suggestion) -> _Patch:
    workload = suggestion.workload
    target, remark = workload.resource, ""
    path = (*workload.template_path, "metadata", "annotations")
    if isinstance(target, StandIn) and target.maker:
        path, target = target.annotations_path, target.maker
        remark = "" if path else "Add this to the pod annotations in the chart's values."
    elif target.ref != workload.ref:
        path, remark = (), "Only its pods were seen. Add this to its pod template."
    elif target.kind in _NEVER_CHANGED:
        remark = (
            f"A {target.kind} can't gain a wait. Add this to its manifest, and create it again."
        )
    elif target.controller:
        remark = f"{target.controller} owns it, and may undo the patch."
    if target.made_by:
        path, remark = (), f"{target.made_by} makes it. Add this to its pods' annotations there."
    change = under(path, {ANNOTATION: suggestion.annotation})
    return _Patch(target, change if path else {}, remark)


def _comment(text: str) -> str:
    return f"# {one_line(text)}"
