"""Finds the secrets that an app added past the options: in a child, or in its own constructs."""

import base64
import contextlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from kubesynth.core.secret_check import is_path, refusal, text_at
from kubesynth.core.secrets import is_secret, secrets_in
from kubesynth.errors import OptionPath, Problem
from kubesynth.output.files import MANIFEST_DIR, Output

_IN_A_STACK = "give a TerraformVariable with sensitive=True in its place"
_IN_A_CHART = (
    "refer to a Secret, and put that in a chart whose id ends in .secret, which git ignores"
)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def output_problems(
    output: Output, not_secret: Collection[str], cleared: Collection[str]
) -> Iterator[Problem]:
    """`cleared` are the texts that a component's own `not_secret` has cleared."""
    cleared_lines = {line for text in cleared for line in _lines(text)}
    for path, file in output.items():
        for place, tree in () if file.secret else _trees(path, file.text):
            way = _IN_A_CHART if path.startswith(MANIFEST_DIR) else _IN_A_STACK
            for found in secrets_in(tree, place):
                is_cleared = _is_cleared(text_at(tree, found.path[len(place) :]), cleared_lines)
                if not is_cleared and not any(is_path(entry, found.path) for entry in not_secret):
                    yield refusal(found, way, "project.not_secret")


def _is_cleared(text: str, cleared_lines: set[str]) -> bool:
    """User data is the user's lines among ours, and may be in base64."""
    forms = [text]
    with contextlib.suppress(ValueError):
        forms.append(base64.b64decode(text, validate=True).decode())
    for lines in map(_lines, forms):
        rest = [line for line in lines if line not in cleared_lines]
        if len(rest) < len(lines) and not is_secret("\n".join(rest)):
            return True
    return False


def _lines(text: str) -> list[str]:
    """Alike before and after they are escaped for Terraform."""
    unescaped = re.sub(r'\$\{"([$%])"\}', r"\1", text)
    return re.sub(r"\$+(\{[^{}]*\}|\(expression\))", "$(expression)", unescaped).strip().split("\n")


def _trees(path: str, text: str) -> Iterator[tuple[OptionPath, Any]]:
    *_, folder, name = path.split("/")
    if name == "cdk.tf.json":
        stack = json.loads(text, object_hook=_with_documents_read)
        for kind, named in stack.pop("resource", {}).items():
            yield from (((folder, f"{kind}.{key}"), block) for key, block in named.items())
        yield (folder,), stack
    elif name.endswith(".k8s.yaml"):
        for manifest in yaml.load_all(text, _LOADER):
            target = f"{manifest.get('kind')}/{manifest.get('metadata', {}).get('name')}"
            yield (folder, target), manifest


def _with_documents_read(block: dict[str, Any]) -> dict[str, Any]:
    return {key: _read(value) for key, value in block.items() if key != "//"}


def _read(value: Any) -> Any:
    """Helm values are one line of text, and are judged as the tree that they were."""
    if isinstance(value, list):
        return list(map(_read, value))
    if not (isinstance(value, str) and value.startswith('{"')):
        return value
    try:
        return yaml.load(re.sub(r"\$\{[^{}]*\}", "$(expression)", value), _LOADER)
    except yaml.YAMLError:
        return value
