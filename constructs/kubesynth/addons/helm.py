"""Writes every Helm release, so that its values reach the chart unchanged."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kubesynth.addons.egress import egress_of, from_mirror, routed
from kubesynth.addons.egress_options import Egress
from kubesynth.addons.secrets import with_secret_variables
from kubesynth.addons.spec import HelmRelease
from kubesynth.core.secret_check import SECRET_VARIABLE
from kubesynth.core.tokens import STRING_TOKEN
from kubesynth.terraform.bindings import helm
from kubesynth.terraform.core import Fn
from kubesynth.terraform.part import Part
from kubesynth.terraform.text import literal, yaml_document

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release

# `wait` covers both directions, and `atomic` turns it back on for installs and upgrades alone.
WAIT_ONLY_TO_INSTALL: Mapping[str, Any] = {"wait": False, "atomic": True}


def add_release(
    part: Part,
    release: HelmRelease,
    suffix: str = "",
    *,
    secrets: Mapping[str, str] | None = None,
    egress: Egress | None = None,
    warned_of_egress: bool = False,
    **config: Any,
) -> "Release":
    """`secrets` maps a value's path to a token, and is hidden from plans.

    `egress` is the part's own, in place of its cluster's. `warned_of_egress` says that the
    options have told the user what it can't reach.
    """
    if way_out := egress_of(part, egress):
        after = config.get("depends_on") or []
        release = routed(part, release, suffix, way_out, after, warned=warned_of_egress)
        if "repository_username" not in config:  # That login is not for the mirror.
            release = from_mirror(part, release, way_out)
    given = [layer for layer in (release.values, release.user_values) if layer]
    hidden = dict(secrets or {})
    layers = [yaml_document(_without_secrets(part, layer, "", hidden)) for layer in given]
    if any("[" in path or "\\" in path for path in hidden):
        # Plans show `metadata.values`, where the provider masks no path with an index or an
        # escape. With this set, it leaves that attribute empty.
        config["set_wo_revision"] = 1
    added: Release = part.add(
        helm.release.Release,
        suffix,
        name=literal(release.name),
        namespace=literal(release.namespace),
        repository=literal(release.repository),
        chart=literal(release.chart),
        version=literal(release.version),
        create_namespace=release.create_namespace or None,
        timeout=release.timeout,
        values=layers or None,
        set_sensitive=hidden_values(hidden) or None,
        **config,
    )
    return added


def _without_secrets(part: Part, value: Any, path: str, hidden: dict[str, str]) -> Any:
    """Moves each text that has a `${secret_variable:NAME}` to `hidden`, which plans don't show."""
    if isinstance(value, Mapping):
        return {
            key: _without_secrets(part, item, f"{path}.{_escaped(str(key), '.,=[')}", hidden)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without_secrets(part, v, f"{path}[{n}]", hidden) for n, v in enumerate(value)]
    if not (isinstance(value, str) and SECRET_VARIABLE.search(value)):
        return value
    pieces = STRING_TOKEN.split(with_secret_variables(part, value))
    pieces[::2] = [_escaped(text, ",{") for text in pieces[::2]]
    pieces[1::2] = map(set_text, pieces[1::2])
    hidden[literal(path[1:])] = literal("".join(pieces))
    return ""


def _escaped(text: str, special: str) -> str:
    return "".join(f"\\{letter}" if letter in f"\\{special}" else letter for letter in text)


def hidden_values(secrets: Mapping[str, str]) -> list[Any]:
    return [
        helm.release.ReleaseSetSensitive(name=path, value=token, type="string")
        for path, token in secrets.items()
    ]


def set_text(token: str) -> str:
    """Escape a secret of any content, since the provider reads it as Helm reads `--set`."""
    return Fn.replace(token, r"/[\\\\,{]/", r"\\$0")
