"""Carries a release's values into an option, and its secrets into sensitive variables."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.takeover import Takeover, evaluate
from kubesynth.aws.nodes.options import EKS_GROUP_LABEL, GROUP_LABEL
from kubesynth.catalog.env0 import SECRETS, STATE_KEY_VALUE, TOKEN_VALUE
from kubesynth.core.reading import limits
from kubesynth.core.reading.documents import read_documents
from kubesynth.core.secrets import is_secret, is_secret_name, secrets_in
from kubesynth.core.trees import descend, helm_path, helm_set_value, leaves, merged, put
from kubesynth.errors import InputError, OptionPath
from kubesynth.terraform.blocks import Block
from kubesynth.terraform.text import literal

Values = dict[str, Any]

AGENT_OPTION = "agent_helm_values"
# A cluster stores a whole release, with its chart, in 1 MiB.
_MOST_MIB = 1
_MOST_VALUES = 100_000
# Helm's own limit on an index.
_MOST_ITEMS = 65_536
_SHORTEST_SECRET = 8


def chart_of(release: Deployed) -> str:
    """Its name, also if the release gives a path or a URL."""
    return str(release["metadata.chart"] or release["chart"]).rstrip("/").rpartition("/")[2]


def values_of(release: Deployed) -> Values:
    """All that the release gives its chart, secrets included, merged as the provider does."""
    _check_limits(release)
    values: Values = {}
    for text in release["values"] or []:
        for document in read_documents(text or "", f"the values of {release.address}"):
            values = merged(values, document.value)
    for item in release["set"] or []:
        put(values, helm_path(item["name"]), _typed(item))
    for item in release["set_list"] or []:
        put(values, helm_path(item["name"]), [helm_set_value(text or "") for text in item["value"]])
    for item in release["set_sensitive"] or []:
        # A variable is text, and a chart takes the text "false" for true.
        value = _typed(item)
        if not isinstance(value, bool):
            value = _typed({**item, "type": "string"})
        put(values, helm_path(item["name"]), value)
    if any(islice(leaves(values), _MOST_VALUES, None)):
        raise InputError(f"{release.address} has more than the limit of {_MOST_VALUES:,} values")
    return values


def _check_limits(release: Deployed) -> None:
    """A short name, such as `a[999999999]`, can stand for any number of values."""
    items = [item for kind in ("set", "set_list", "set_sensitive") for item in release[kind] or []]
    if sum(len(str(part)) for part in [*(release["values"] or []), *items]) > _MOST_MIB * 2**20:
        raise InputError(f"{release.address} has more than the limit of {_MOST_MIB} MiB of values")
    lengths: dict[OptionPath, int] = {}
    for item in items:
        path = helm_path(item["name"])
        if len(path) > limits.MOST_LEVELS:
            raise InputError(f"{release.address} sets a value whose name {limits.TOO_DEEP}")
        for depth, key in enumerate(path):
            if isinstance(key, int):
                lengths[path[:depth]] = max(key, lengths.get(path[:depth], 0))
    if sum(lengths.values()) > _MOST_ITEMS:
        raise InputError(
            f"{release.address} sets values whose indexes make lists of more than the limit of "
            f"{_MOST_ITEMS:,} items; number each list's items from 0"
        )


def carry_values(takeover: Takeover, state: State, release: Deployed, block: Block) -> None:
    """`block` is the release as kubesynth writes it with no values of the user's."""
    option, address = takeover.releases[release], takeover.moves[release].address
    deployed, ours = values_of(release), Values()
    for text in evaluate(block.get("values", []), takeover):
        ours = merged(ours, read_documents(text, address)[0].value)
    own = _without(deployed, ours)
    if option == AGENT_OPTION:
        own = {k: v for k, v in own.items() if k not in (TOKEN_VALUE, STATE_KEY_VALUE)}
    hidden = []
    for path in dict.fromkeys(_secret_paths(own, release, state)):
        name, secret = _name(path), str(_take(own, path))
        variable = f"{address.partition('.')[2]}_{_snake_case(name)}"
        if option == AGENT_OPTION:
            variables = takeover.options.setdefault("agent_secret_variables", {})
            variables[name] = takeover.secret(variable, secret)
        else:
            hidden.append(sensitive_value(name, takeover.declared_secret(variable, secret)))
    if hidden:
        reason = "Secret values of the release. Without this, the chart no longer gets them."
        takeover.override(address, "set_sensitive", hidden, reason)
    if _is_marked(release) and any(isinstance(value, str) and value for _, value in leaves(own)):
        takeover.notes.append(
            f"Terraform calls some values of {release['name']} sensitive, and doesn't say which. "
            "Those that look like secrets are variables. Read the others before you commit them."
        )
    _select_by_our_label(takeover, release, own)
    takeover.options[option] = merged(takeover.options.get(option, {}), own)
    if block["version"].lstrip("v") != release["version"].lstrip("v"):
        move = f"moves from {release['version']} to {block['version']}"
        takeover.restarts.append(f"The pods of {release['name']}, whose chart {move}.")
    elif added := [_name(path) for path, _ in leaves(_without(ours, deployed))]:
        gains = ", ".join(added)
        takeover.restarts.append(f"Perhaps the pods of {release['name']}, which gains {gains}.")


def _select_by_our_label(takeover: Takeover, release: Deployed, values: Values) -> None:
    """EKS's own label for a group changes when the group is replaced."""
    names = [old["node_group_name"] for old in takeover.moves if old.type == "aws_eks_node_group"]
    before = str(values)
    for term in [value for _, value in descend(values) if isinstance(value, dict) and names]:
        if term.get(EKS_GROUP_LABEL) in names:
            term[GROUP_LABEL] = term.pop(EKS_GROUP_LABEL)
        elif term.get("key") == EKS_GROUP_LABEL and all(
            n in names for n in term.get("values") or [0]
        ):
            term["key"] = GROUP_LABEL
    if str(values) != before:
        takeover.restarts.append(f"The pods of {release['name']}, which select by {GROUP_LABEL}.")


def sensitive_value(name: str, reference: str) -> dict[str, str]:
    """Escaped, since the provider reads it as Helm reads `--set`."""
    value = rf'${{replace({reference}, "/[\\\\,{{]/", "\\$0")}}'
    return {"name": literal(name), "type": "string", "value": value}


def _secret_paths(own: Values, release: Deployed, state: State) -> Iterator[OptionPath]:
    marked = [helm_path(item["name"]) for item in release["set_sensitive"] or []]
    guessed = [path for path in _likely_secrets(own, state) if path not in marked]
    # Terraform marks the whole argument, so if no secret shows in it, any of its text may be one.
    if not guessed and _is_marked(release):
        guessed = [path for path, value in leaves(own) if isinstance(value, str)]
    secret = {*marked, *guessed}
    for path, value in leaves(own):
        if path in secret and value != "" and not isinstance(value, bool):
            yield path


def _is_marked(release: Deployed) -> bool:
    return any(map(release.is_sensitive, ("values", "set", "set_list")))


def _without(values: Values, others: Values) -> Values:
    left: Values = {}
    for key, value in values.items():
        other = others.get(key, ...)
        if isinstance(value, dict) and isinstance(other, dict):
            left |= {key: rest} if (rest := _without(value, other)) else {}
        elif value != other:
            left[key] = value
    return left


def _name(path: OptionPath) -> str:
    steps = [
        f"[{key}]" if isinstance(key, int) else "." + re.sub(r"[.,=\[\\]", r"\\\g<0>", key)
        for key in path
    ]
    return "".join(steps).removeprefix(".")


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name)


def _typed(item: Mapping[str, Any]) -> Any:
    text = item["value"] or ""
    kind = item.get("type")
    return text if kind == "literal" else helm_set_value(text, is_text=kind == "string")


def _take(holder: Any, path: OptionPath) -> Any:
    """Remove a value. An item of a list is only emptied, so that the others keep their places."""
    key, rest = path[0], path[1:]
    value = _take(holder[key], rest) if rest else holder[key]
    if isinstance(key, int):
        holder[key] = holder[key] if rest else ""
    elif not rest or not holder[key]:
        del holder[key]
    return value


def _likely_secrets(values: dict[str, Any], state: State) -> Iterator[OptionPath]:
    known, everything = set(_secrets_in(state)), dict(leaves(values))
    yield from (found.path for found in secrets_in(values))
    for path, value in everything.items():
        if type(value) not in (str, int) or str(value).lower() in ("", "true", "false"):
            continue
        name = str(everything.get((*path[:-1], "name")) if path[-1] == "value" else path[-1])
        # A needless variable costs less than a leak. These names hold a value, never a reference.
        is_named = (name.isupper() or name.endswith("Encoded")) and is_secret_name(name)
        is_listed = isinstance(path[-1], int) and is_secret(value, str(path[-2]).removesuffix("s"))
        if (
            is_named
            or is_listed
            or path[0] in SECRETS
            or any(secret in str(value) for secret in known)
        ):
            yield path


def _secrets_in(state: State) -> Iterator[str]:
    for deployed in (*state.managed, *state.data):
        for name, value in deployed.attributes.items():
            is_marked = name == "secret" or deployed.is_sensitive(name)
            if is_marked and isinstance(value, str) and len(value) >= _SHORTEST_SECRET:
                yield value
