"""The files of an adoption: its config files, with their comments, and the new states."""

import contextlib
import copy
import io
import json
import textwrap
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from kubesynth.adopt.migration import WIDTH, Dumper, comment
from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.shedding import NAMES, NODES, OLD_OPTIONS, SETTINGS, STAGES, Stage
from kubesynth.adopt.state.takeover import Explained, Takeover, Target
from kubesynth.config.starter import BACKEND_HINT, project_files, write_project
from kubesynth.core.file_names import CONFIG
from kubesynth.core.reading.yaml_parser import NULLS
from kubesynth.core.text_files import read_text
from kubesynth.core.trees import descend, dig, merged, under
from kubesynth.errors import InputError
from kubesynth.output.files import read_file

# The next apply writes these anew, from the new stack.
_OF_THE_OLD_CODE = ("index_key", "dependencies", "create_before_destroy")
_INDENT = "  "
_OPTION_DEPTH = 3
_FOLDER = "adopted"
_MOST_LINES = 100
_HEADING = """\
# Taken over from a Terraform state by `kubesynth adopt`. The included files hold what matches the
# old objects, and each says when it can go.
#
"""
_NO_DEFAULTS = """\
# The project's defaults would change what runs. To follow them, delete this and read the diff.
defaults: null
"""


def write_adoption(folder: Path, takeovers: list[Takeover], state: State) -> list[Path]:
    """Returns the files that it created or changed."""
    states = {state_file_name(takeover): _state_text(takeover, state) for takeover in takeovers}
    if not has_project(folder):
        files = config_files(takeovers)
        return write_project(folder, project_files(False, files.pop(CONFIG)), states, files)
    parts: dict[str, str] = {}
    for takeover in takeovers:
        parts |= config_files([takeover], own_file(takeover, True))
    files = {CONFIG: _including(folder / CONFIG, f"{_FOLDER}/*.yaml")}
    return write_project(folder, files, states, parts, is_edit=True)


def has_project(folder: Path) -> bool:
    return (folder / CONFIG).is_file()


def own_file(takeover: Takeover, is_added: bool) -> str:
    """The one that the user edits."""
    return f"{_FOLDER}/{takeover.cluster}.yaml" if is_added else CONFIG


def stage_file(takeover: Takeover, stage: Stage) -> str:
    return f"{_FOLDER}/{takeover.cluster}/{stage.file}"


def _including(file: Path, pattern: str) -> str:
    """The file's text, with the pattern in its `include`, and all else as it is."""
    text = read_text(file)
    with contextlib.suppress(yaml.YAMLError):
        root: Any = yaml.compose(text, yaml.BaseLoader)
        entries = {key.value: (key, value) for key, value in root.value}
        key, named = entries.get("include", (None, None))
        is_list = isinstance(named, yaml.SequenceNode)
        items = named.value if is_list else [named] * bool(named)
        patterns = [item.value for item in items if item.value not in NULLS]
        if pattern in patterns:
            return read_file(file) or text
        if patterns and is_list:
            start = end = items[0].start_mark
            new = f"{pattern}, " if named.flow_style else f"{pattern}\n{' ' * (end.column - 2)}- "
        elif named:
            start, end = key.end_mark, named.end_mark
            new = f": [{', '.join([pattern, *map(json.dumps, patterns)])}]"
        else:
            start = end = entries.get("clusters", root.value[0])[0].start_mark
            new = f"include: [{pattern}]" + (", " if root.flow_style else f"\n\n{' ' * end.column}")
        edited = text[: start.index] + new + text[end.index :]
        if yaml.load(edited, yaml.BaseLoader)["include"] == [pattern, *patterns]:
            return edited.replace("\n", "\r\n") if b"\r\n" in file.read_bytes() else edited
    raise InputError(f"can't add to the `include` of {file}; adopt into an empty folder instead")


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


def config_files(takeovers: list[Takeover], name: str = CONFIG) -> dict[str, str]:
    """Each file's text, with `name`, which includes the others, last."""
    staged = {takeover: _staged_options(takeover) for takeover in takeovers}
    while True:
        files: dict[str, str] = {}
        text = _HEADING + (BACKEND_HINT if name == CONFIG else _NO_DEFAULTS) + "\nclusters:"
        for takeover, options in staged.items():
            parts = _parts(takeover, options)
            files |= {stage_file(takeover, stage): part for stage, part in parts.items()}
            folder = f"{_FOLDER}/" * (name == CONFIG) + takeover.cluster
            text += "\n" + "".join(_cluster(takeover, options[None], folder if parts else None))
        # To keep the file short, its longest options move out. One line is for the editor.
        sizes = [
            (_entry(key, value, _OPTION_DEPTH).count("\n"), key, options)
            for options in staged.values()
            for key, value in options[None].items()
            if isinstance(value, dict)
        ]
        if text.count("\n") < _MOST_LINES or not sizes:
            return files | {name: text}
        _, key, options = max(sizes, key=lambda size: size[0])
        options[SETTINGS][key] = options[None].pop(key)


def stages_of(takeover: Takeover) -> list[Stage]:
    """Those for which it has a file."""
    return list(_parts(takeover, _staged_options(takeover)))


_Options = dict[Stage | None, dict[str, Any]]


def _staged_options(takeover: Takeover) -> _Options:
    """None stands for the file that the user edits."""
    own = copy.deepcopy(takeover.options)
    old: dict[str, Any] = {}
    for path, value in descend(takeover.options):
        if OLD_OPTIONS.fullmatch(".".join(map(str, path))):
            old = merged(old, under([*map(str, path[:-1])], {str(path[-1]): value}))
            while path and (path[-1] in dig(own, *path[:-1])):
                holder = dig(own, *path[:-1])
                del holder[path[-1]]
                path = () if holder or path[0] == "node_groups" else path[:-1]
    return {None: own, NODES: old, SETTINGS: {}}


def _parts(takeover: Takeover, options: _Options) -> dict[Stage, str]:
    parts = {}
    for stage in (*STAGES, NAMES, SETTINGS):
        overrides = {
            address: _joined(own)
            for address, pins in sorted(takeover.overrides.items())
            if (own := {name: pin for name, pin in pins.items() if pin.stage == stage})
        }
        if stage == SETTINGS:
            overrides |= {key: Explained(None, reason) for key, reason in takeover.removed.items()}
        extras = {key: extra for key, extra in takeover.extras.items() if extra.stage == stage}
        lines = [
            *_options(takeover, options.get(stage, {}), 0),
            *_section("overrides", overrides),
            *_section("extra_resources", extras),
        ]
        if lines:
            how = f"A stage of shedding. {stage.text}\nTake the stages in order, with an apply for "
            how += "each. To take this one, delete this file."
            heading = comment(how if stage in STAGES[:-1] else stage.text)
            parts[stage] = heading + "\n" + "".join(lines).lstrip("\n")
    return parts


def _cluster(takeover: Takeover, given: dict[str, Any], folder: str | None) -> Iterator[str]:
    options = ({"include": [f"{folder}/*.yaml"]} if folder else {}) | given
    yield _entry(takeover.cluster, {}, 1).replace(" {}", "")
    if version := options.pop("kubernetes_version", None):
        yield comment(takeover.comments.get("kubernetes_version", ""), _INDENT * 2)
        yield _entry("kubernetes_version", version, 2)
    yield f"{_INDENT * 2}{takeover.component.key}:\n"
    yield from _options(takeover, options, _OPTION_DEPTH)


def _options(takeover: Takeover, options: dict[str, Any], depth: int) -> Iterator[str]:
    last = ""
    # The commented ones last, so that no comment seems to cover its neighbours.
    for name in sorted(options, key=lambda name: name in takeover.comments):
        reason = takeover.comments.get(name, "")
        yield comment("" if reason == last else reason, _INDENT * depth)
        yield _entry(name, options[name], depth)
        last = reason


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
        yield f"\n{name}:\n"
    last = ""
    for address, (value, reason, _) in entries.items():
        yield comment("As above." if reason == last else reason, _INDENT)
        yield _entry(address, value, 1)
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
