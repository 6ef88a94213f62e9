"""Follows a Flux Kustomization or an Argo CD Application to the folder that it deploys."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kubesynth.core.trees import dig, dig_list, dig_mapping, dig_text, map_strings
from kubesynth.graph.findings import CHECK_LIVE, NOT_INSPECTED, Finding
from kubesynth.graph.manifests import Manifests, mentions_annotation
from kubesynth.graph.objects import Json, Resource, config_map_data
from kubesynth.graph.repository.folders import Repository
from kubesynth.graph.repository.kustomize import (
    KUSTOMIZATION_NAMES,
    Kustomization,
    kustomization_in,
    real,
)

_VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(?::?[=-]([^${}]*))?\}")
_FLUX_OWN_SOURCE = "flux-system"


@dataclass
class _Delivery:
    """A folder of some repository, and what is done to its objects on the way to the cluster."""

    path: str
    namespace: str = ""
    default_namespace: str = ""
    variables: Json | None = None
    # Whether variables come from where we can't look, so that a default may not be the value.
    has_hidden_variables: bool = False
    patches: Any = field(default=None, compare=False)
    components: tuple[str, ...] = ()
    may_lack_components: bool = False

    def apply(self, resource: Resource) -> Resource:
        if self.variables is not None:
            resource = replace(resource, data=map_strings(resource.data, self._substituted))
        if resource.made_by:  # Only its maker passes through the delivery.
            return resource
        if self.default_namespace:
            resource = replace(resource, default_namespace=self.default_namespace)
        return resource.in_namespace(self.namespace)

    def _substituted(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            default = None if self.has_hidden_variables else match[2]
            return dig_text(self.variables, match[1]) or default or match[0]

        return _VARIABLE.sub(value, text)


def as_deployed(repository: Repository) -> Manifests:
    """The repository's objects, with the namespaces and variables that Flux or Argo CD gives."""
    found = Manifests(findings=repository.findings)
    everything = (each for source in repository.sources.values() for each in source.resources)
    # By name alone, since their namespaces are among what is not yet known.
    settings = {name: data for (_, name), data in config_map_data(everything).items()}
    deployed_with = _by_folder(repository)
    deliveries: dict[Path, list[_Delivery]] = defaultdict(list)
    extended: dict[Path, Kustomization] = {}
    # What is in one of those is not also deployed as it stands, unless something else says so.
    parts: set[Path] = set()
    for origin, source in list(repository.sources.items()):
        for resource in source.resources:
            for delivery in _deliveries(resource, settings):
                folder = _locate(delivery.path, origin) if delivery.path else None
                found.findings += _gaps(resource, delivery, folder, repository)
                if not folder or not repository.has_walked(folder):
                    continue
                file = kustomization_in(folder)
                origins = [real(file)] if file else deployed_with[folder]
                if delivery.components:
                    whole = _with_components(folder, origins, delivery, repository)
                    parts |= {*origins, *repository.kustomizations.files_used_by(whole)}
                    origins = [folder / "+".join(delivery.components).replace("/", "-")]
                    extended[origins[0]] = whole
                elif file and real(file) not in repository.sources:  # Another one uses it too.
                    repository.read_kustomization(file)
                for each in origins:
                    if delivery not in deliveries[each]:
                        deliveries[each].append(delivery)
    built = dict(zip(extended, repository.build_all([*extended.values()]), strict=True))
    for origin, source in (repository.sources | built).items():
        if origin in deliveries or origin not in parts:
            found.findings += source.findings
            for delivery in deliveries.get(origin) or [_Delivery("")]:
                found.resources += map(delivery.apply, source.resources)
    found.findings = list(dict.fromkeys(found.findings))
    return found


def _with_components(
    folder: Path, origins: list[Path], delivery: _Delivery, repository: Repository
) -> Kustomization:
    """Flux adds them to the folder's kustomization. Where it has none, Flux makes one."""
    folder = Path(os.path.relpath(folder)) if folder.is_relative_to(Path.cwd()) else folder
    if file := kustomization_in(folder):
        whole = replace(repository.kustomizations.load(file), added={})
    else:
        files = [f for f in origins if f.is_file() and repository.sources[f].resources]
        listed = [f.parent if f.name in KUSTOMIZATION_NAMES else f for f in files]
        whole = Kustomization(
            folder / KUSTOMIZATION_NAMES[0], "", files, added={"resources": listed}
        )
    whole.added["components"] = []
    for name in delivery.components:
        if component := kustomization_in(Path(os.path.normpath(folder / name))):
            whole.resources = [*whole.resources, component]
            whole.added["components"].append(component.parent)
        elif not delivery.may_lack_components:
            whole.obstacle = f"is deployed with the component {name!r:.100}, which is not here"
    return whole


def argo_sources(application: Resource) -> list[Any]:
    spec = dig(application.data, "spec")
    return dig_list(spec, "sources") or [dig(spec, "source")]


def value_files(application: Resource, source: Any) -> Iterator[tuple[str, Path | None]]:
    """The name of each of a source's Helm value files, and the file if it is here."""
    origin = Path(re.sub(r":\d+$", "", application.location)).absolute()
    for name in map(str, dig_list(source, "helm", "valueFiles")):
        file = None
        if name.startswith(("$", "/")):  # From the top of this source's repository, or another's.
            file = _locate(name.partition("/")[2], origin)
        elif dig(source, "path") and "://" not in name:
            file = _locate(f"{dig_text(source, 'path')}/{name}", origin)
        yield name, file if file and file.is_file() else None


def _locate(path: str, origin: Path) -> Path | None:
    """`path` starts at the top of a repository, which may be any folder above `origin`."""
    relative = os.path.normpath(path).lstrip("/")
    if relative.startswith("..") or origin.name == "<stdin>":
        return None
    for top in origin.parents[:-1]:
        is_top = (top / ".git").exists()
        if os.path.exists(top / relative) and (is_top or relative != "."):  # noqa: PTH110
            return real(top / relative)
        if is_top:
            break
    return None


def _by_folder(repository: Repository) -> dict[Path, list[Path]]:
    """What a folder with no kustomization deploys: all below it, down to one that has one."""
    found: dict[Path, list[Path]] = defaultdict(list)
    for origin in repository.sources:
        for folder in origin.parents[1 if origin.name in KUSTOMIZATION_NAMES else 0 :]:
            if not repository.has_walked(folder) or kustomization_in(folder):
                break
            found[folder].append(origin)
    return found


def _deliveries(resource: Resource, settings: dict[str, Json]) -> Iterator[_Delivery]:
    spec = dig(resource.data, "spec")
    if resource.is_a("Kustomization"):
        path = dig_text(spec, "path") or "."
        # Every repository has a top, so that path says nothing about which one is meant.
        if os.path.normpath(path) == "." and dig(spec, "sourceRef", "name") != _FLUX_OWN_SOURCE:
            path = ""
        delivery = _Delivery(path, dig_text(spec, "targetNamespace"), patches=spec)
        delivery.components = tuple(map(str, dig_list(spec, "components")))
        delivery.may_lack_components = bool(dig(spec, "ignoreMissingComponents"))
        if dig(spec, "postBuild"):
            delivery.variables = {}
            for source in dig_list(spec, "postBuild", "substituteFrom"):
                known = settings.get(dig_text(source, "name"))
                if dig(source, "kind") != "ConfigMap" or known is None:
                    delivery.has_hidden_variables = True
                else:
                    delivery.variables |= known
            delivery.variables |= dig_mapping(spec, "postBuild", "substitute")
        yield delivery
    elif resource.is_a("Application"):
        for source in argo_sources(resource):
            if path := dig_text(source, "path"):
                yield _Delivery(
                    "" if os.path.normpath(path) == "." else path,
                    dig_text(source, "kustomize", "namespace"),
                    dig_text(spec, "destination", "namespace"),
                    patches=dig(source, "kustomize"),
                    components=tuple(map(str, dig_list(source, "kustomize", "components"))),
                    may_lack_components=bool(dig(source, "kustomize", "ignoreMissingComponents")),
                )


def _gaps(
    resource: Resource, delivery: _Delivery, folder: Path | None, repository: Repository
) -> Iterator[Finding]:
    messages = []
    if not folder or not (repository.has_walked(folder) or repository.is_excluded(folder)):
        what = delivery.path or "a whole repository"
        messages.append(f"deploys {what}, which is not among the folders read; add it as a PATH")
    if mentions_annotation(delivery.patches):
        messages.append(f"patches a wait into what it deploys; {CHECK_LIVE}")
    for message in messages:
        yield Finding(NOT_INSPECTED, resource.ref, message, resource.location)
