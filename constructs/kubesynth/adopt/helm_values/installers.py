"""What Flux, k3s and Argo CD hand to Helm: the values, and the release that they are for."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.trees import (
    dig,
    dig_list,
    dig_mapping,
    dig_text,
    helm_path,
    helm_set_value,
    merged,
    put,
)
from kubesynth.errors import InputError, OptionPath

# The name that Hetzner's guide gives the release, and that our objects have.
RELEASE = "hcloud-csi"
_OUR_CHART = re.compile(rf"{RELEASE}|hetznercloud/csi-driver")
_TOKEN = "controller.hcloudToken.value"


@dataclass
class Install:
    values: dict[str, Any]
    release: str = RELEASE
    # Each is empty if the file doesn't say. The version may be a range.
    namespace: str = ""
    version: str = ""
    installer: str = ""
    # Where in its object the values are written, and what else there changes the manifests.
    place: OptionPath = ()
    left_out: list[OptionPath] = field(default_factory=list)


def installs_in(item: Any, others: list[Any]) -> Iterator[Install]:
    """Of Hetzner's chart. `others` are the file's documents, which may hold more values."""
    kind, group = dig_text(item, "kind"), dig_text(item, "apiVersion").partition("/")[0]
    if kind == "HelmRelease":
        yield from _flux(item, others)
    elif kind == "HelmChart" and "fluxcd" not in group:
        yield from _k3s(item, others)
    elif kind == "Application":
        yield from _argo(item, others)


def _flux(item: Any, others: list[Any]) -> Iterator[Install]:
    spec, name = dig_mapping(item, "spec"), dig_text(item, "metadata", "name")
    reference = spec.get("chartRef")
    source = dig(spec, "chart", "spec") or dig(_named(reference, item, others), "spec")
    chart = dig_text(source, "chart") or dig_text(source, "url")
    if not _OUR_CHART.search(chart if re.match(r"(?!chart/?$)\w", chart) else str([name, spec])):
        return
    _refuse_files(dig_list(source, "valuesFiles"), "put its values under spec.values")
    layers, settings = [], []
    for entry in dig_list(spec, "valuesFrom"):
        key, target = dig_text(entry, "valuesKey") or "values.yaml", dig_text(entry, "targetPath")
        if target:  # Only the name of the token's Secret is carried over, so any text will do.
            settings.append((target, "-" if target == _TOKEN else _held(entry, key, item, others)))
        else:
            layers.append(_held(entry, key, item, others))
    namespace = dig_text(spec, "targetNamespace")
    yield Install(
        _values([*layers, spec.get("values")], settings),
        dig_text(spec, "releaseName") or f"{namespace}-{name}".removeprefix("-"),
        namespace or dig_text(item, "metadata", "namespace"),
        dig_text(item, "status", "history", 0, "chartVersion")
        or dig_text(source, "version")
        or dig_text(source, "ref", "semver")
        or dig_text(source, "ref", "tag"),
        "Flux",
        ("spec", "values"),
        [("spec", key) for key in ("postRenderers", "commonMetadata") if spec.get(key)],
    )


def _k3s(item: Any, others: list[Any]) -> Iterator[Install]:
    spec, name = dig_mapping(item, "spec"), dig_text(item, "metadata", "name")
    chart = dig_text(spec, "chart")
    if not _OUR_CHART.search(chart or name):
        return
    layers = []
    config = _named({"kind": "HelmChartConfig", "name": name}, item, others)
    for own in (spec, dig_mapping(config, "spec")):
        layers += [own.get("valuesContent"), own.get("values")]
        for entry in dig_list(own, "valuesSecrets"):
            secret = {"kind": "Secret", "name": dig(entry, "name")}
            layers += [_held(secret, str(key), item, others) for key in dig_list(entry, "keys")]
    archive = re.search(r"-(v?[\d.]+)\.tgz$", chart)
    yield Install(
        _values(layers, sorted(dig_mapping(spec, "set").items())),
        name,
        dig_text(spec, "targetNamespace") or dig_text(item, "metadata", "namespace"),
        archive[1] if archive else dig_text(spec, "version"),
        "k3s",
        ("spec", "valuesContent"),
    )


def _argo(item: Any, others: list[Any]) -> Iterator[Install]:
    places = [("spec", "sources", index) for index in range(len(dig_list(item, "spec", "sources")))]
    for index, place in enumerate(places or [("spec", "source")]):
        source = dig_mapping(item, *place)
        if not _OUR_CHART.search(dig_text(source, "chart") or dig_text(source, "repoURL")):
            continue
        if "ref" in source and not source.keys() & {"chart", "path"}:  # It only lends its files.
            continue
        helm, files = dig_mapping(source, "helm"), [o for o in others if not dig(o, "kind")]
        _refuse_files(
            [name for name in dig_list(helm, "valueFiles") if name != "values.yaml"][len(files) :],
            "add each of the valueFiles to this file in their order, after a line of ---",
        )
        _refuse_files(dig_list(helm, "fileParameters"), "give its text under parameters")
        inline = "values" if helm.get("valuesObject") is None else "valuesObject"
        parameters = dig_list(helm, "parameters")
        values = _values([*files, helm.get(inline)], [])
        for entry in parameters:
            _set(values, dig_text(entry, "name"), dig(entry, "value"), dig(entry, "forceString"))
        sync = dig(item, "status", "sync")
        synced = dig_text(sync, "revisions", index) or dig_text(sync, "revision")
        yield Install(
            values,
            dig_text(helm, "releaseName") or dig_text(item, "metadata", "name"),
            dig_text(helm, "namespace") or dig_text(item, "spec", "destination", "namespace"),
            synced if "." in synced else dig_text(source, "targetRevision"),
            "Argo CD",
            (*place, "helm", inline),
        )


def _refuse_files(files: list[Any], fix: str) -> None:
    if files := [dig_text(file, "path") or str(file) for file in files if file != "values.yaml"]:
        raise InputError(f"takes values from {files[0]}, which may hold a StorageClass; {fix}")


def _named(reference: Any, user: Any, others: list[Any]) -> Any:
    """A kustomization may give either object its namespace."""
    home = dig(reference, "namespace") or dig(user, "metadata", "namespace")
    for other in others if reference else []:
        names = dig(other, "kind"), dig(other, "metadata", "name")
        is_beside = not home or dig(other, "metadata", "namespace") in (None, home)
        if is_beside and names == (dig(reference, "kind"), dig(reference, "name")):
            return other
    return None


def _held(reference: Any, key: str, user: Any, others: list[Any]) -> str:
    holder = _named(reference, user, others)
    name = f"{dig_text(reference, 'kind')} {dig_text(reference, 'name')}"
    plain = dig_mapping(holder, "stringData" if dig(holder, "kind") == "Secret" else "data")
    try:
        if dig(holder, "sops"):
            raise ValueError
        return str(plain[key]) if key in plain else base64.b64decode(holder["data"][key]).decode()
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"takes values from the key {key} of {name}, which may hold a StorageClass; add that "
            "object to this file as `kubectl get -o yaml` prints it, after a line of ---"
        ) from None


def _values(layers: list[Any], settings: list[tuple[str, Any]]) -> dict[str, Any]:
    trees: list[Any] = []
    for layer in filter(None, layers):
        is_text = isinstance(layer, str)
        trees += [d.value for d in read_documents(layer, "its values")] if is_text else [layer]
    if not all(isinstance(tree, dict) for tree in trees):
        raise InputError("has values that are not a mapping; write them as in a values.yaml")
    values: dict[str, Any] = reduce(merged, trees, {})
    for name, value in settings:
        _set(values, name, value)
    return values


def _set(values: dict[str, Any], name: str, value: Any, is_text: bool = False) -> None:
    """As Helm's --set does."""
    path = helm_path(name)
    if not path or isinstance(path[0], int) or any(isinstance(s, int) and s > 999 for s in path):
        raise InputError(f"sets {name!r}, which is no path of a value; correct it")
    put(values, path, helm_set_value(value, is_text) if isinstance(value, str) else value)
