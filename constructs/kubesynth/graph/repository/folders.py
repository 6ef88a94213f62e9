"""Walks folders, and reads each file in the way that its neighbours call for."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, Problem
from kubesynth.graph.checks import check
from kubesynth.graph.findings import CHECK_LIVE, Finding, about_file
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.model import Graph
from kubesynth.graph.repository.kustomize import (
    KUSTOMIZATION_NAMES,
    Kustomization,
    Kustomizations,
    NotRendered,
    real,
    render,
)
from kubesynth.graph.repository.parsing import parse_manifests
from kubesynth.graph.repository.terraform.resources import is_terraform
from kubesynth.wait_for.grammar import ANNOTATION

_SUFFIXES = {".yaml", ".yml", ".json"}
_MANIFEST_LINES = [re.compile(rf"^{key}: *\w", re.MULTILINE) for key in ("apiVersion", "kind")]
_TEMPLATE = re.compile(r"\{\{|\{%|#@|\$\{|\$[A-Z_]{2}")
# envsubst puts whole lines in the place of such a variable.
_VARIABLE_LINE = re.compile(r"^[ \t]*\$(\{.*\}|\w+)[ \t]*$", re.MULTILINE)
_KUBERNETES_IN_TERRAFORM = re.compile(r'kubernetes_|kubectl_|helm_release|module\s*"|wait-for')
_WAIT = re.compile(re.escape(ANNOTATION.partition("/")[0]))
_PARALLEL_BUILDS = 8


class Exclusions:
    """A pattern matches a path from its start, or from any of its folders on."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self.unused = list(dict.fromkeys(patterns))

    def match(self, path: Path, top: Path) -> bool:
        inside = path.relative_to(top).parts if path.is_relative_to(top) else path.parts
        forms = [str(path), os.path.abspath(path)]  # noqa: PTH100  Links stay as they are.
        forms += ["/".join(inside[start:]) for start in range(len(inside))]
        matching = [
            pattern
            for pattern in self._patterns
            for glob in [os.path.normpath(pattern).removeprefix("**/").removesuffix("/**")]
            if any(fnmatchcase(form, glob) for form in forms)
        ]
        self.unused = [pattern for pattern in self.unused if pattern not in matching]
        return bool(matching)


class Repository:
    """All that was read, by the file or the kustomization that it came from."""

    def __init__(self, namespace: str, exclusions: Exclusions, remote_bases: bool) -> None:
        self.namespace = namespace
        self.exclusions = exclusions
        self.sources: dict[Path, Manifests] = {}
        self.kustomizations = Kustomizations()
        self.findings: list[Finding] = []
        self._remote_bases = remote_bases
        self._walked: set[Path] = set()
        self._excluded: set[Path] = set()

    def keep(self, path: Path, manifests: Manifests) -> Manifests:
        self.sources.pop(real(path), None)  # What is read later wins, so it goes last.
        self.sources[real(path)] = manifests
        return manifests

    def has_walked(self, folder: Path) -> bool:
        return folder in self._walked

    def is_excluded(self, path: Path) -> bool:
        return not self._excluded.isdisjoint((path, *path.parents))

    def read_folder(self, top: Path) -> Manifests:
        found = Manifests()
        files = list(self._walk(top, found.findings))
        walked = [*found.findings]
        terraform, values = self.read_terraform([f for f in files if is_terraform(f)], top)
        found.add(terraform)
        files = [file for file in files if not is_terraform(file) and real(file) not in values]
        listed = [self.kustomizations.load(f) for f in files if f.name in KUSTOMIZATION_NAMES]
        used = {path for each in listed for path in self.kustomizations.files_used_by(each)}
        # Those that use each other in a circle have no top, and are built to be refused.
        tops = [each for each in listed if real(each.file) not in used or each.is_circular]
        kustomized = {each.file.parent for each in listed}
        problems: list[Problem] = []
        for file in files:
            if real(file) in used or file.name in KUSTOMIZATION_NAMES:
                continue
            try:
                if file.parent not in kustomized:
                    found.add(self.keep(file, self._read_file(file, top)))
                elif _has_wait(file):
                    message = "has a wait, but no kustomization lists it; list it, or --exclude it"
                    walked.append(about_file(file, message))
                    found.findings.append(walked[-1])
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)
        for each, built in zip(tops, self.build_all(tops), strict=True):
            found.add(self.keep(each.file, built))
        self.findings += walked
        return found

    def read_terraform(self, files: list[Path], top: Path) -> tuple[Manifests, set[Path]]:
        """The modules that `files` are part of, and the other files that they read.

        If `top` is a file, the others in its folder only give values.
        """
        folders = [f.parent for f in files if f == top or _has(_KUBERNETES_IN_TERRAFORM, f)]
        if not folders:
            return Manifests(), set()
        from kubesynth.graph.repository.terraform.modules import Sources, read_modules

        above = [real(top), *real(top).parents]
        checkout = next((f for f in above if (f / ".git").exists()), above[top in files])
        sources = Sources(checkout, lambda file: self._is_wanted(file, top))
        found = read_modules(list(dict.fromkeys(folders)), sources, self.namespace)
        if top not in files:
            found.findings += [_skipped(*each) for each in sources.errors.items()]
            return self.keep(top / "*.tf", found), sources.used_files
        if top in sources.errors:
            raise sources.errors[top]
        others = tuple(f"{file}:" for file in top.parent.iterdir() if file != top)
        found.resources = [r for r in found.resources if not r.location.startswith(others)]
        found.findings = [f for f in found.findings if not f.location.startswith(others)]
        return self.keep(top, found), sources.used_files

    def build_all(self, kustomizations: list[Kustomization]) -> list[Manifests]:
        with ThreadPoolExecutor(min(_PARALLEL_BUILDS, os.cpu_count() or 1)) as pool:
            return list(pool.map(self._build, kustomizations))

    def read_kustomization(self, file: Path) -> Manifests:
        return self.keep(file, self._build(self.kustomizations.load(file)))

    def _walk(self, top: Path, findings: list[Finding]) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            findings.append(about_file(error.filename, f"can't be listed ({error.strerror})"))

        for name, folders, files in os.walk(top, onerror=unreadable):
            folder = Path(name)
            self._walked.add(real(folder))
            folders[:] = [f for f in sorted(folders) if self._is_wanted(folder / f, top)]
            for link in (folder / f for f in folders if (folder / f).is_symlink()):
                if not real(link).is_relative_to(real(top)):
                    message = "links to a folder elsewhere; add it as a PATH, or --exclude it"
                    findings.append(about_file(link, message))
            for file in (folder / f for f in sorted(files)):
                is_data = file.suffix.lower() in _SUFFIXES or file.name in KUSTOMIZATION_NAMES
                if (is_data or is_terraform(file)) and self._is_wanted(file, top):
                    yield file

    def _is_wanted(self, path: Path, top: Path) -> bool:
        if path.name.startswith(".") or path.name == "node_modules":
            return False
        if self.exclusions.match(path, top):
            self._excluded.add(real(path))
            return False
        return True

    def _read_file(self, file: Path, top: Path) -> Manifests:
        """Only a broken manifest ends the run. Any other file is named and passed over."""
        text, chart = "", _chart_of(file, top)
        try:
            if not file.is_file():
                raise InputError("is not a regular file")
            text = read_text(file)
            if chart in (None, top) or "{{" not in text:
                return self._parsed(text, file)
        except InputError as error:
            if chart == top or _is_plain_manifest(text):
                raise
            if variable := _VARIABLE_LINE.search(text):
                with suppress(InputError):
                    found = self._parsed(_VARIABLE_LINE.sub("", text), file)
                    line = text.count("\n", 0, variable.start()) + 1
                    message = f"is a template, read without the variable on line {line}; pipe in "
                    found.findings.append(about_file(file, message + "envsubst's output"))
                    return found
            return Manifests([], [_skipped(file, error)])
        message = "is a Helm chart; use `helm template CHART | kubesynth deps`, or --exclude it"
        return Manifests([], [about_file(str(chart), message)])

    def _parsed(self, text: str, file: Path) -> Manifests:
        found = parse_manifests(text, str(file), self.namespace)
        if not _is_plain_manifest(text):
            check(Graph(found.resources))  # What these refuse would end the run later.
        return found

    def _build(self, kustomization: Kustomization) -> Manifests:
        file = kustomization.file
        if kustomization.is_component:  # It can be built only as a part of another.
            built = self._read_unrendered(kustomization)
            if any(map(_has_wait, [file, *kustomization.other_files])):
                message = "this component patches a wait, and no kustomization here uses it"
                built.findings.append(about_file(file, f"{message}; {CHECK_LIVE}"))
            return built
        try:
            text = render(kustomization, self.kustomizations, self._remote_bases)
            built = parse_manifests(text, str(file), self.namespace)
        except (NotRendered, InputError) as reason:
            message = f"not rendered, so its patches, names and labels are not applied: {reason}"
            built = self._read_unrendered(kustomization)
            built.findings.append(about_file(file, message))
            return built
        # A line of kustomize's output is a line of no file.
        built.resources = [replace(each, location=str(file)) for each in built.resources]
        return built

    def _read_unrendered(self, kustomization: Kustomization) -> Manifests:
        found = Manifests()
        for file, namespace in self.kustomizations.resource_files(kustomization):
            read = self._read_file(file, file.parent)
            moved = [each.in_namespace(namespace) for each in read.resources]
            found.add(Manifests(moved, read.findings))
        return found


def _skipped(file: Path, error: InputError) -> Finding:
    problem = error.problems[0]
    line = re.search(r":(\d+)$", problem.location)
    reason = f"line {line[1]}: {problem.message}" if line else problem.message
    return about_file(file, f"skipped ({reason}); --exclude leaves it out")


def _is_plain_manifest(text: str) -> bool:
    return all(line.search(text) for line in _MANIFEST_LINES) and not _TEMPLATE.search(text)


def _chart_of(file: Path, top: Path) -> Path | None:
    """The chart among whose templates `file` is."""
    for folder in file.parents:
        if folder == top:
            break
        if folder.name == "templates" and (folder.parent / "Chart.yaml").is_file():
            return folder.parent
    return None


def _has_wait(file: Path) -> bool:
    return _has(_WAIT, file, unreadable=False)


def _has(pattern: re.Pattern[str], file: Path, unreadable: bool = True) -> bool:
    try:
        return file.is_file() and bool(pattern.search(read_text(file)))
    except InputError:
        return unreadable
