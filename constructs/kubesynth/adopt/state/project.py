"""The files of an adoption: its config file, with its comments, and the new states."""

import io
import json
import textwrap
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from kubesynth.adopt.migration import WIDTH, Dumper, comment
from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.takeover import Explained, Takeover, Target
from kubesynth.config.starter import project_files, write_project

# The next apply writes these anew, from the new stack.
_OF_THE_OLD_CODE = ("index_key", "dependencies", "create_before_destroy")
_INDENT = "  "
_OPTION_DEPTH = 3
_HEADING = """\
# Taken over from a Terraform state by `kubesynth adopt`. Before you delete an entry that has a
# comment, see "Shedding the overrides" in kubesynth's guide to taking over.
#
# State holds secrets. Until you name a bucket, it is a file in this folder.
# backend: {bucket: my-terraform-state, region: us-east-1}

clusters:
"""


def write_adoption(folder: Path, takeovers: list[Takeover], state: State) -> list[Path]:
    """Returns the files that it created."""
    files = project_files(False, config_text(takeovers))
    states = {state_file_name(takeover): _state_text(takeover, state) for takeover in takeovers}
    return write_project(folder, files, states)


def state_file_name(takeover: Takeover) -> str:
    return f"terraform.{takeover.stack}.tfstate"


def _state_text(takeover: Takeover, state: State) -> str:
    resources: dict[str, dict[str, Any]] = {}
    for old, target in takeover.moves.items():
        kind, _, name = target.address.partition(".")
        empty = {"mode": "managed", "type": kind, "name": name, "provider": old.provider}
        resource = resources.setdefault(target.address, {**empty, "instances": []})
        resource["instances"].append(_instance(old, target))
    # The way to the secrets that needs neither another file nor the screen.
    outputs = {
        name: {"value": secret, "type": "string", "sensitive": True}
        for name, secret in takeover.secrets.items()
    }
    document = {
        "version": 4,
        "terraform_version": state.terraform_version,
        "serial": 1,
        "lineage": "",
        "outputs": outputs,
        "resources": [resources[address] for address in sorted(resources)],
    }
    # A new lineage, so that Terraform refuses to push this state over the old. It follows from the
    # content, so that a second run knows the state that a killed one left.
    document["lineage"] = str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(document)))
    return json.dumps(document, indent=2) + "\n"


def _instance(old: Deployed, target: Target) -> dict[str, Any]:
    instance = {key: value for key, value in old.instance.items() if key not in _OF_THE_OLD_CODE}
    # They only configure Terraform. Left in, the update that drops them fails for a route.
    if "timeouts" in old.attributes:
        instance["attributes"] = {**old.attributes, "timeouts": None}
    return instance if target.key is None else {"index_key": target.key, **instance}


def config_text(takeovers: Iterable[Takeover]) -> str:
    return _HEADING + "\n".join("".join(_cluster(takeover)) for takeover in takeovers)


def _cluster(takeover: Takeover) -> Iterator[str]:
    options = dict(takeover.options)
    yield _entry(takeover.cluster, {}, 1).replace(" {}", "")
    if version := options.pop("kubernetes_version", None):
        yield comment(takeover.comments.get("kubernetes_version", ""), _INDENT * 2)
        yield _entry("kubernetes_version", version, 2)
    yield f"{_INDENT * 2}{takeover.component.key}:\n"
    last = ""
    # The commented ones last, so that no comment seems to cover its neighbours.
    for name in sorted(options, key=lambda name: name in takeover.comments):
        reason = takeover.comments.get(name, "")
        yield comment("" if reason == last else reason, _INDENT * _OPTION_DEPTH)
        yield _entry(name, options[name], _OPTION_DEPTH)
        last = reason
    overrides = {address: _joined(pins) for address, pins in sorted(takeover.overrides.items())}
    overrides |= {address: Explained(None, reason) for address, reason in takeover.removed.items()}
    yield from _section("overrides", overrides)
    yield from _section("extra_resources", takeover.extras)


def _joined(pins: dict[str, Explained]) -> Explained:
    """One comment for an address, with a line for each of its arguments' reasons."""
    names: dict[str, list[str]] = {}
    for name, pin in pins.items():
        names.setdefault(pin.reason, []).append(name)
    lines = [f"{', '.join(same)}: {reason}" for reason, same in names.items()]
    value = {name: pins[name].value for same in names.values() for name in same}
    return Explained(value, "\n".join(lines if len(names) > 1 else names))


def _section(name: str, entries: dict[str, Explained]) -> Iterator[str]:
    if entries:
        yield f"\n{_INDENT * _OPTION_DEPTH}{name}:\n"
    last = ""
    for address, (value, reason) in entries.items():
        yield comment("As above." if reason == last else reason, _INDENT * (_OPTION_DEPTH + 1))
        yield _entry(address, value, _OPTION_DEPTH + 1)
        last = reason


def _entry(key: str, value: Any, depth: int) -> str:
    """The entry and its own keys are in block style, and the innermost collections on a line."""
    dumper = Dumper(io.StringIO(), default_flow_style=None, sort_keys=False)
    document = dumper.represent_data({key: value})
    document.flow_style = False  # type: ignore[attr-defined]
    if isinstance(value, dict) and value:
        document.value[0][1].flow_style = False
    margin = _INDENT * depth
    text = yaml.serialize(document, Dumper=Dumper, width=WIDTH - len(margin) - 10)
    return textwrap.indent(text, margin)
