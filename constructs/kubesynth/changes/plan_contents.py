"""Reads the resources of a plan, and swaps each sensitive value for a placeholder.

So no secret reaches a rule or a report, and a rule still sees that one changes.
"""

import base64
from dataclasses import dataclass
from typing import Any, Final

from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.env0 import STATE_KEY_VALUE, TOKEN_VALUE
from kubesynth.changes.charts import chart_name, helm_value
from kubesynth.changes.documents import Stack, opened_body, type_of
from kubesynth.changes.hiding import HIDDEN
from kubesynth.changes.instances import without_key
from kubesynth.changes.listing import Action
from kubesynth.changes.trees import at, canonical, listed
from kubesynth.core.trees import descend, dig, dig_list, dig_mapping, leaves
from kubesynth.errors import OperationError

_FORMAT: Final = "1"
_ACTIONS: Final[dict[str, Action | None]] = {
    "no-op": None,
    "create": "add",
    "create forget": "add",
    "forget create": "add",
    "update": "change",
    "forget": "change",
    "delete": "remove",
    "create delete": "replace",
    "delete create": "replace",
}
UNKNOWN: Final = "(known after apply)"
NOT_KNOWN: Final = f"${{{UNKNOWN}}}"
# A shorter secret is hidden where Terraform marks it, but would be found in any text.
_SHORTEST_SOUGHT = 6


@dataclass(frozen=True)
class Resource:
    """One instance in a plan. Its values have no secret in them."""

    address: str
    actions: list[str]
    before: Any
    after: Any
    entry: dict[str, Any]

    @property
    def action(self) -> Action | None:
        return _ACTIONS[" ".join(self.actions)]

    @property
    def is_tainted(self) -> bool:
        return self.entry.get("action_reason") == "replace_because_tainted"


class PlanContents:
    """What `terraform show -json` gives for one stack. Raises if it is not understood."""

    def __init__(self, stack: Stack, document: Any) -> None:
        self.stack, self._document = stack, document
        entries = [e for e in dig_list(document, "resource_changes") if e.get("mode") != "data"]
        _refuse_unknown(document, entries)
        self._entries = entries
        self._placeholders: dict[str, str] = {}
        self.secrets = self._find_secrets()
        self.resources = [self._resource(entry) for entry in entries]
        self.has_state = any(found.before is not None for found in self.resources)
        self.unfinished = list(filter(self._is_unfinished, self.resources))
        self.changed_outputs = {
            name: _ACTIONS[" ".join(change["actions"])]
            for name, change in dig_mapping(document, "output_changes").items()
            if change["actions"] != ["no-op"]
        }

    def _is_unfinished(self, found: Resource) -> bool:
        """Whether an apply that failed left it tainted. Then nothing was built on it."""
        if not found.is_tainted:
            return False
        state = descend(dig(self._document, "prior_state", "values"))
        used = {a for path, names in state if path[-1:] == ("depends_on",) for a in listed(names)}
        stopped = any(other.action == "add" for other in self.resources)
        is_release = type_of(found.address) == "helm_release"
        has_failed = is_release and at(found.before, "status") != "deployed"
        return without_key(found.address) not in used and (stopped or has_failed)

    def _resource(self, entry: dict[str, Any]) -> Resource:
        change, address = entry["change"], entry["address"]
        before, after = (
            self._hidden(change.get(side), _marks(entry, side)) for side in ("before", "after")
        )
        after = None if after is None else _with_unknown(after, change.get("after_unknown"))
        for side, values in (("before", before), ("after", after)):
            if values and entry["type"] == "helm_release":
                values.pop("metadata", None)  # A copy of its other values.
                if chart_name(values) == AGENT.name:
                    self._show_where_the_keys_are(change[side], values)
        if entry["type"] == "kubernetes_manifest" and before and after:
            # Drift shows only in the object.
            objects = before.pop("object", None), after.pop("object", None)
            if before.get("manifest") == after.get("manifest") and objects[1] != NOT_KNOWN:
                before["manifest"], after["manifest"] = objects
        if before and after and before.get("tags") != after.get("tags"):
            before["tags_all"] = after["tags_all"] = None
        # The old one of a replacement that stopped half-way.
        address += f'["deposed {entry["deposed"]}"]' if entry.get("deposed") else ""
        return Resource(address, change["actions"], before, after, entry)

    def _show_where_the_keys_are(self, release: Any, hidden: dict[str, Any]) -> None:
        """Other code may give them in `values`, which is then hidden whole from the rules."""
        settings = listed(hidden.get("set_sensitive"))
        for name in (TOKEN_VALUE, STATE_KEY_VALUE):
            if name in (at(setting, "name") for setting in settings):
                continue
            if value := helm_value(opened_body("helm_release", release), name):
                settings = [*settings, {"name": name, "value": self._placeholder(value)}]
                hidden["set_sensitive"] = settings

    def _hidden(self, value: Any, marks: Any) -> Any:
        if marks is True and not is_empty(value):
            return self._placeholder(value)
        if isinstance(value, dict):
            return {key: self._hidden(item, dig(marks, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._hidden(item, dig(marks, i)) for i, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        # A provider may copy a secret to an attribute that has no mark.
        is_secret = any(secret in value for secret in self.secrets)
        return self._placeholder(value) if is_secret else value.replace("${", "$${")

    def _placeholder(self, value: Any) -> str:
        """The same for equal values, and no other, so a rule still sees a change."""
        number = len(self._placeholders)
        return self._placeholders.setdefault(canonical(value), f"${{sensitive({number})}}")

    def _find_secrets(self) -> set[str]:
        found = [
            dig(self._document, "variables", address.removeprefix("var."), "value")
            for address, body in self.stack.blocks.items()
            if address.startswith("var.") and at(body, "sensitive")
        ]
        for entry in self._entries:
            for side in ("before", "after"):
                for path, is_marked in leaves(_marks(entry, side)):
                    value = dig(entry["change"], side, *path) if is_marked else None
                    found.append(value)
                    if isinstance(value, str) and path in (("result",), ("secret",)):
                        source = f"{entry['address']}.{path[0]}"
                        self._placeholders[canonical(value)] = f"${{{source}}}"
                        encoded = base64.b64encode(value.encode()).decode()
                        self._placeholders[canonical(encoded)] = f"${{base64encode({source})}}"
        texts = (text for _, text in leaves(found) if isinstance(text, str))
        return {text for text in texts if len(text) >= _SHORTEST_SOUGHT}


def without_secrets(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _refuse_unknown(document: Any, entries: list[Any]) -> None:
    version = str(dig(document, "format_version"))
    changes = [
        *(e.get("change") for e in entries),
        *dig_mapping(document, "output_changes").values(),
    ]
    actions = {" ".join(dig_list(change, "actions")) for change in changes} - _ACTIONS.keys()
    if version.partition(".")[0] != _FORMAT:
        problem = f"has format {version}, and kubesynth knows only {_FORMAT}.x"
    elif actions:
        problem = f"has the action {min(actions)!r}, which kubesynth doesn't know"
    elif dig(document, "errored") or dig_list(document, "deferred_changes"):
        problem = "is not complete"
    else:
        return
    raise OperationError(f"the plan {problem}, so it can't be judged")


def _marks(entry: dict[str, Any], side: str) -> Any:
    """Which values are sensitive. The rules need the names in a release's `set_sensitive`."""
    marks = entry["change"].get(f"{side}_sensitive")
    if dig(marks, "set_sensitive") is True:
        settings = dig_list(entry["change"], side, "set_sensitive")
        return {**marks, "set_sensitive": [{"value": True} for _ in settings]}
    return marks


def _with_unknown(value: Any, unknown: Any) -> Any:
    if unknown is True:
        return NOT_KNOWN
    if isinstance(value, dict) and isinstance(unknown, dict):
        return {key: _with_unknown(value.get(key), unknown.get(key)) for key in value | unknown}
    if isinstance(value, list):
        return [_with_unknown(item, dig(unknown, i)) for i, item in enumerate(value)]
    # A placeholder stands for the whole, of which a part may be unknown.
    return NOT_KNOWN if any(flag for _, flag in leaves(unknown)) else value


def is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})
