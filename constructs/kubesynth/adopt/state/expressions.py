"""Between a stack's expressions and a state's values, in both directions."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any

from kubesynth.adopt.state.reading import Deployed
from kubesynth.adopt.state.takeover import Takeover
from kubesynth.core.trees import map_strings
from kubesynth.terraform.references import REFERENCE, split
from kubesynth.terraform.text import literal

# In place of what only a plan can tell. It equals nothing in a state.
UNKNOWN = "\0unknown"

_TEXT = re.compile(r'"(?:\\.|[^"\\])*"')
_CALL = re.compile(r"(jsonencode|base64encode)\((.*)\)")
_WITHOUT = re.compile(r'replace\(([^,]*), "/([^"\\]*)/", ""\)')
_LINKS = ("_id", "_ids", "_arn", "security_groups", "for_each", "role")
# Their keys are not arguments.
_MAPS = ("tags", "labels", "annotations", "parameters", "for_each")


def evaluate(value: Any, takeover: Takeover) -> Any:
    """What an argument will be, given the resources that the stack takes over."""

    def evaluated(template: str) -> Any:
        parts = split(template)
        values = [_expression(code, takeover) for code in parts[1::2]]
        if parts[::2] == ["", ""]:
            return values[0]
        parts[::2] = [text.replace("$${", "${").replace("%%{", "%{") for text in parts[::2]]
        parts[1::2] = map(str, values)
        return "".join(parts)

    return map_strings(value, evaluated, keys=True)


def _expression(text: str, takeover: Takeover) -> Any:
    if _TEXT.fullmatch(text):
        return json.loads(text)
    if reference := REFERENCE.fullmatch(text.replace("[0]", "")):
        deployed, path = takeover.deployed_at(reference["address"]), reference["attribute"][1:]
        return deployed[path] if deployed and re.fullmatch(r"[\w.]+", path) else UNKNOWN
    if without := _WITHOUT.fullmatch(text):
        return re.sub(without[2], "", str(_expression(without[1], takeover)))
    if call := _CALL.fullmatch(text):
        inner = _expression(call[2], takeover)
        if call[1] == "jsonencode":
            return json.dumps(inner)
        return base64.b64encode(str(inner).encode()).decode()
    return UNKNOWN


def as_argument(value: Any, name: str, owner: Deployed, takeover: Takeover) -> Any:
    """A state's value as configuration. An id becomes a reference, which orders a destroy."""
    if isinstance(value, list):
        return [as_argument(item, name, owner, takeover) for item in value]
    if isinstance(value, Mapping):
        return {
            literal(key): as_argument(item, name if name in _MAPS else key, owner, takeover)
            for key, item in value.items()
        }
    if isinstance(value, str) and (name.endswith(_LINKS) or name == "id"):
        attribute = "arn" if name.endswith("_arn") else "id"
        for old, new in takeover.moves.items():
            is_same_type = (old.type == "aws_iam_role") if name == "role" else _has_own_id(old)
            if old[attribute] == value and old is not owner and new.key is None and is_same_type:
                return f"${{{new.address}.{'name' if name == 'role' else attribute}}}"
    return literal(value)


def _has_own_id(old: Deployed) -> bool:
    return old.type.startswith("aws_") and old.type != "aws_efs_backup_policy"
