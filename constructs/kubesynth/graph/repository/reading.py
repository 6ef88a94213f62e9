"""Reads the PATHs of `deps`: files, folders and standard input."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kubesynth.core.text_files import read_stream, read_text
from kubesynth.errors import InputError, Problem
from kubesynth.graph.findings import Finding, about_file, note
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.repository.folders import Exclusions, Repository
from kubesynth.graph.repository.gitops import argo_sources, as_deployed, value_files
from kubesynth.graph.repository.kustomize import KUSTOMIZATION_NAMES
from kubesynth.graph.repository.parsing import parse_manifests
from kubesynth.graph.repository.terraform.resources import is_terraform

STDIN = "-"


def read_manifests(
    paths: Iterable[str], namespace: str, exclude: Sequence[str] = (), remote_bases: bool = False
) -> Manifests:
    """Every object under `paths`, and what could not be inspected there."""
    exclusions = Exclusions(exclude)
    repository = Repository(namespace, exclusions, remote_bases)
    problems: list[Problem] = []
    for path in paths:
        try:
            _read_path(path, repository)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    manifests = as_deployed(repository)
    manifests.findings += _unread_waits(repository, manifests)
    manifests.findings += [note(f"--exclude {each} matched nothing") for each in exclusions.unused]
    return manifests


def _unread_waits(repository: Repository, manifests: Manifests) -> Iterator[Finding]:
    loose = {path: each for path, each in repository.sources.items() if each.loose_wait_in}
    if not loose:  # Finding the value files searches the disk.
        return
    applications = (each for each in manifests.resources if each.is_a("Application"))
    sources = ((each, source) for each in applications for source in argo_sources(each))
    followed = {file for each, source in sources for _, file in value_files(each, source)}
    for path, source in loose.items():
        if path not in followed:
            yield about_file(
                source.loose_wait_in,
                "sets a wait outside any object, as a chart's values do; "
                "use `helm template CHART -f FILE | kubesynth deps`, or --exclude it",
            )


def _read_path(name: str, repository: Repository) -> None:
    path = Path(name)
    hint = "give YAML or JSON manifests, each with a kind and a name, .tf files, or "
    hint += "the output of `terraform show -json`"
    if name == STDIN:
        name = "<stdin>"
        hint = "check the command that feeds it, or pass --live to read the cluster"
        text = read_stream(sys.stdin.buffer, name) if sys.stdin else ""
        found = repository.keep(Path(name), parse_manifests(text, name, repository.namespace))
    elif repository.exclusions.match(path, Path()):
        return
    elif path.is_dir():
        found = repository.read_folder(path)
    elif is_terraform(path) and path.is_file():
        found, _ = repository.read_terraform([path], path)
    elif path.name in KUSTOMIZATION_NAMES and path.is_file():
        found = repository.read_kustomization(path)
    else:
        found = repository.keep(path, parse_manifests(read_text(path), name, repository.namespace))
    is_unrendered = any(each.location.endswith(KUSTOMIZATION_NAMES) for each in found.findings)
    if not found.resources and not is_unrendered:
        reasons = [Problem((), each.message, each.location) for each in found.findings]
        raise InputError([*reasons, Problem((), f"holds no Kubernetes object; {hint}", name)])
