"""Applies a stack's `overrides` and `extra_resources` to the file that cdktf wrote.

That comes after everything that an app can add, and keeps the nulls that jsii would drop.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cdktf
import jsii

from kubesynth.core.component import Placer, placer_for, project_of, warn_once
from kubesynth.core.tokens import is_list_token, is_token
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.options import OverrideSettings
from kubesynth.terraform.overriding import apply_overrides
from kubesynth.terraform.stack import PENDING_OVERRIDES

_FIELDS = ("overrides", "extra_resources")


@dataclass
class _Pending:
    options: OverrideSettings
    place: Placer
    # Each token goes through cdktf in a local, which is taken out again.
    locals: list[str] = field(default_factory=list)


def add_overrides(stack: cdktf.TerraformStack, options: OverrideSettings) -> None:
    everything: list[_Pending] = vars(stack).setdefault(PENDING_OVERRIDES, [])
    if not everything and project_of(stack) is None:
        stack.synthesizer = _Synthesizer(stack, stack.synthesizer)
    pending = _Pending(options, placer_for(stack))

    def hold(token: Any) -> Any:
        name = f"kubesynth_override_{len(everything)}_{len(pending.locals)}"
        cdktf.TerraformLocal(stack, name, token).override_logical_id(name)
        pending.locals.append(name)
        return token

    _with_tokens([getattr(options, name) for name in _FIELDS], hold)
    everything.append(pending)


def write_overrides(stack: cdktf.TerraformStack, outdir: Path) -> list[Problem]:
    """Gives the warnings, and returns the errors."""
    file = outdir / "stacks" / stack.node.id / "cdk.tf.json"
    if not file.exists():
        return [Problem((stack.node.id,), "overrides need JSON; synthesize without --hcl")]
    document = json.loads(file.read_text(encoding="utf-8"))
    problems = [
        pending.place(problem)
        for pending in vars(stack)[PENDING_OVERRIDES]
        for problem in apply_overrides(document, _resolved(pending, document))
    ]
    text = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False)
    file.write_text(text, encoding="utf-8", errors="backslashreplace")
    for problem in problems:
        if problem.warning:
            warn_once(stack, problem)
    return [problem for problem in problems if not problem.warning]


def _resolved(pending: _Pending, document: dict[str, Any]) -> OverrideSettings:
    values = iter([document["locals"].pop(name) for name in pending.locals])
    if document.get("locals") == {}:
        del document["locals"]
    options = pending.options
    fields = {
        name: _with_tokens(getattr(options, name), lambda _: next(values)) for name in _FIELDS
    }
    return options.model_copy(update=fields)


def _with_tokens(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {
            _as_key(_with_tokens(key, change)): _with_tokens(item, change)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple) and not is_list_token(value):
        return [_with_tokens(item, change) for item in value]
    return change(value) if is_token(value) else value


def _as_key(key: object) -> str:
    """JSON's keys are text, and Python's may be numbers."""
    return json.dumps(key) if isinstance(key, bool | None) else str(key)


@jsii.implements(cdktf.IStackSynthesizer)
class _Synthesizer:
    """For an App of the user's own. A Project calls `write_overrides` itself."""

    def __init__(self, stack: cdktf.TerraformStack, usual: cdktf.IStackSynthesizer) -> None:
        self._stack, self._usual = stack, usual

    def synthesize(self, session: cdktf.ISynthesisSession) -> None:
        self._usual.synthesize(session)
        if errors := write_overrides(self._stack, Path(session.outdir)):
            raise InputError(errors)
