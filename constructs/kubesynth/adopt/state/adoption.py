"""Finds the systems in a state, and fits a stack to each. Needs no cloud, but starts Node.js."""

import contextlib
import functools
import io
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kubesynth.adopt.state.pins import add_extra, pin_differences
from kubesynth.adopt.state.project import config_files
from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.release_values import carry_values
from kubesynth.adopt.state.systems import eks, hetzner, releases, storage
from kubesynth.adopt.state.takeover import Takeover, Unfit
from kubesynth.config.components import AWS_AGENT
from kubesynth.config.load import Entry, load_config
from kubesynth.config.project import load_project
from kubesynth.core.file_names import CONFIG
from kubesynth.core.options import check_options
from kubesynth.core.reading.limits import refusal
from kubesynth.errors import InputError, Problem
from kubesynth.output.files import TERRAFORM_DIR, Output
from kubesynth.terraform.blocks import Block, blocks_of
from kubesynth.terraform.text import literal

# How to know each system's central resource, and how to gather the rest from it.
_SYSTEMS: list[tuple[Callable[[Deployed], bool], Callable[[State, Deployed], Takeover]]] = [
    (lambda old: old.type == "aws_eks_cluster", eks.take_eks),
    (storage.is_log_table, storage.take_log_storage),
    (storage.is_nfs_release, storage.take_gke),
    (hetzner.is_hetzner_driver, hetzner.take_hetzner),
]
# Written even at their defaults, which a later release may move.
_ALWAYS_WRITTEN = ("kubernetes_version", "region")
# Options that only set arguments, so that an override can stand in for one that is refused.
_ONLY_ARGUMENTS = re.compile(
    r"(?!kubernetes_|driver_)\w+_version|\w+_helm_values|\w+_capacity|cluster_log_\w+|account_id|"
    r"azs|capacity_type|instance_types|kms_keys|node_disk_size|public_access_cidrs|"
    r"control_plane_security_group_ids"
)
_GROUP = "aws_security_group"
_OF_THE_CLUSTER = "control_plane_security_group_ids"
_CHANGES_REACH = re.compile(r"aws_(default_security_group|\w*security_group\w*_rule)\.")


def take_over(
    state: State, name: str, cluster: str | None = None, project: Path | None = None
) -> list[Takeover]:
    """Raises InputError if the state has no system of ours, or one that can't be kept as it is.

    `name` is the state's. `cluster` names the first system, and starts the others' names.
    `project` is the config file that the systems will join.
    """
    entries = load_config(project) if project else []
    state.variables.update(re.findall(r"\w+", str([entry.member.given for entry in entries])))
    takeovers: list[Takeover] = []
    for is_central, gather in _SYSTEMS:
        for old in [old for old in state.free if is_central(old)]:
            try:
                takeover = gather(state, old)
                state.take(takeover.taken)
                if cluster:
                    takeover.cluster = f"{cluster}-{takeover.cluster}" if takeovers else cluster
                _name_cluster(takeover, takeovers)
                _fit(takeover, state)
                takeovers.append(takeover)
            except Unfit as unfit:
                state.reasons[old] = str(unfit)
            except InputError as error:
                start = f"{old.address} can't be taken over"
                problems = [Problem((), f"{start}: {p}", name) for p in error.problems]
                raise InputError(problems) from None
            except (AttributeError, LookupError, TypeError, ValueError):
                message = f"{old.address}, or what belongs to it, is not as its provider writes it"
                raise refusal(name, f"{message}; refresh the state, and pull it again") from None
    if not takeovers:
        why = "".join(f"; {old.address} is left: {text}" for old, text in state.reasons.items())
        modules = "env zero's aws, gcp or log-storage module, or of Hetzner's CSI module"
        raise refusal(name, f"holds no system of {modules}{why}")
    if project:
        _check_room(project, entries, takeovers)
    return takeovers


def _check_room(file: Path, entries: list[Entry], takeovers: list[Takeover]) -> None:
    """Raises InputError if the project in the file has one of the systems, or its name."""
    for entry in entries:
        names = {entry.cluster.casefold(), entry.component.stack_name(entry.cluster).casefold()}
        for takeover in takeovers:
            ours = {"cluster_name": takeover.cluster} if takeover.component == AWS_AGENT else {}
            options = check_options(takeover.component.model, ours | _unfinished(takeover))[0]
            target = options and entry.component == takeover.component and options.target(None)
            if target and target == entry.member.options.target(None):
                raise InputError(f"{file} has {target[1]} already, as {entry.cluster}")
            if names & {takeover.cluster.casefold(), takeover.stack.casefold()}:
                raise InputError(
                    f"{file} has the name {takeover.cluster} already; if this is another cluster, "
                    "give it a name with --name"
                )


def _name_cluster(takeover: Takeover, earlier: list[Takeover]) -> None:
    taken = {name.casefold() for other in earlier for name in (other.cluster, other.stack)}
    first, number = takeover.cluster, 1
    while taken & {takeover.cluster.casefold(), takeover.stack.casefold()}:
        number += 1
        takeover.cluster = f"{first}-{number}"


def _fit(takeover: Takeover, state: State) -> None:
    """Options first. What they leave different from the state becomes overrides."""
    _drop_refused_options(takeover)
    blocks = _synthesize(takeover, with_overrides=False)
    if takeover.imported:
        hetzner.import_objects(takeover, state, blocks)
    for release in takeover.releases:
        carry_values(takeover, state, release, blocks[takeover.moves[release].address])
    refused = _drop_refused_options(takeover)
    blocks = _synthesize(takeover, with_overrides=False)
    for release, option in takeover.releases.items():
        if option in refused:
            address = takeover.moves[release].address
            layers = [*blocks[address].get("values", []), literal(json.dumps(refused[option]))]
            reason = f"Values that {option} refuses. Without this, the chart no longer gets them. "
            reason += "With it, kubesynth's own values no longer follow your options."
            takeover.override(address, "values", layers, reason)
    if releases.AGENT_RELEASE in blocks:
        releases.keep_where_the_state_is(takeover, state, blocks[releases.AGENT_RELEASE])
        state.take(takeover.taken)
    _compare(takeover, blocks)
    _synthesize(takeover, with_overrides=True)


def _compare(takeover: Takeover, blocks: dict[str, Block]) -> None:
    for old, target in takeover.moves.items():
        if old in takeover.kept:
            add_extra(takeover, old)
        elif target.address not in blocks:
            raise InputError(f"no option of kubesynth's gives a counterpart of {old.address}")
        elif takeover.deployed_at(target.address) is old:
            pin_differences(takeover, old, blocks[target.address])
            if "count" in blocks[target.address]:
                takeover.moves[old] = target._replace(key=0)
    taken = {*(target.address for target in takeover.moves.values()), *takeover.imported.values()}
    for address in blocks:
        if address in taken or re.match(r"(data|provider|variable|output)\.", address):
            continue
        if _CHANGES_REACH.match(address):
            takeover.removed[address] = "It would change a security group's reach. Without this, "
            takeover.removed[address] += "kubesynth creates it."
        # Few accounts have a default key for disks of their own, and only the plan can tell.
        elif "_default_key[" not in str(blocks[address].get("count")):
            each = blocks[address].get("for_each")
            keys = [f'["{key}"]' for key in each] if isinstance(each, dict) else [""]
            takeover.created += [address + key for key in keys]


def _drop_refused_options(takeover: Takeover) -> dict[str, object]:
    """What runs may break a rule of ours. The comparison then keeps it by an override."""
    model, options, refused = takeover.component.model, takeover.options, {}
    for name, field in model.model_fields.items():
        is_default = options.get(name) == field.default and name not in _ALWAYS_WRITTEN
        if name in options and (is_default or options[name] is None):
            del options[name]
    if "cluster_name" in model.model_fields:
        options.setdefault("cluster_name", takeover.cluster)
    while errors := [p for p in check_options(model, _unfinished(takeover))[1] if not p.warning]:
        name = str(errors[0].path[0]) if errors[0].path else ""
        if name not in options or not _ONLY_ARGUMENTS.fullmatch(name):
            raise InputError(errors)
        refused[name] = options.pop(name)
    if options.get("cluster_name") == takeover.cluster:
        del options["cluster_name"]
    return refused


def _unfinished(takeover: Takeover) -> dict[str, Any]:
    """The options, the groups that they name, and a sign that overrides will follow."""
    if takeover.component != AWS_AGENT:
        return takeover.options
    groups = [takeover.moves[old].address for old in takeover.kept if old.type == _GROUP]
    options, cluster = takeover.options, {}
    if "attach_cluster_security_group" in options and _OF_THE_CLUSTER not in options:
        cluster = {"vpc_config": {"security_group_ids": ["sg-0"]}}  # The comparison replaces it.
    extras: dict[str, object] = {group: {} for group in groups}
    return options | {"overrides": {"aws_eks_cluster.eks": cluster}, "extra_resources": extras}


def _synthesize(takeover: Takeover, with_overrides: bool) -> dict[str, Block]:
    """Through the config file's own text, so that what is compared is what the user gets."""
    bare = Takeover(takeover.component, takeover.cluster, _unfinished(takeover))
    output = _render(*config_files([takeover if with_overrides else bare]).items())
    stack = output[f"{TERRAFORM_DIR}/stacks/{takeover.stack}/cdk.tf.json"]
    return blocks_of(json.loads(stack.text))


@functools.lru_cache(maxsize=16)
def _render(*files: tuple[str, str]) -> Output:
    """A step that has changed no option needs no new synth."""
    # Its warnings would name a file that the user never sees. `synth` gives them again.
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        for name, text in files:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            return load_project(Path(folder, CONFIG)).render()
        except InputError as error:
            raise InputError(Problem(p.path, p.message) for p in error.problems) from None
