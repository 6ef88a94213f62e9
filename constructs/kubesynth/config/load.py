"""Checks a config file, and gives each component its options. Needs no Node.js."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from kubesynth.config.components import COMPONENTS, Component, SharedOptions
from kubesynth.config.document import Findings, Placed, layered, read_yaml
from kubesynth.config.includes import INCLUDE, Includes, including_file
from kubesynth.config.values import to_python
from kubesynth.core.file_names import name_problem
from kubesynth.core.links import Member, Members
from kubesynth.core.option_errors import explain
from kubesynth.core.options import Options
from kubesynth.core.reading import limits
from kubesynth.core.suggestions import unknown_key
from kubesynth.delivery.options import is_delivered
from kubesynth.errors import InputError, OptionPath, Problem, path_text

TOP_KEYS = (INCLUDE, "backend", "defaults", "clusters")
# For anchors, and for the editor.
IGNORED_PREFIXES = ("x-", "$schema")
_CLUSTER_KEYS = (*SharedOptions.model_fields, *COMPONENTS)


@dataclass(frozen=True)
class Entry:
    """One component of one cluster."""

    cluster: str
    component: Component
    member: Member
    # What the file gives it, with the defaults laid under.
    given: Placed


def load_config(path: Path) -> list[Entry]:
    """Prints the warnings, and raises InputError with all the errors."""
    if main := including_file(path):
        raise InputError(f"{path} is only a part of {main}, which includes it; name that file")
    findings = Findings(path)
    entries = check_config(read_yaml(findings), findings)
    findings.report()
    return entries


def check_config(root: Placed, findings: Findings) -> list[Entry]:
    """The entries whose options are right. What is wrong goes to `findings`."""
    return _Checker(root, findings).entries()


class _Cluster(NamedTuple):
    name: str
    placed: Placed
    # The settings that it shares with others, the lowest layer first.
    shared: list[Placed]


class _Checker:
    def __init__(self, root: Placed, findings: Findings) -> None:
        self._findings = findings
        self._root = root
        self._includes = Includes(findings)
        self._owners: dict[tuple[str, str], Placed] = {}
        self._members = Members()

    def entries(self) -> list[Entry]:
        if not self._root.entries:
            self._findings.add(self._root, "holds no settings; start the file with `clusters:`")
            return []
        shared = self._shared_by(self._root, [])
        clusters = self._clusters_of(self._root, shared)
        for file in self._includes.files_of(self._root):
            own = self._shared_by(file, _inherited(file, shared))
            self._check_defaults(own, found := self._clusters_of(file, own))
            clusters += found
        self._refuse_too_many_copies(clusters)
        self._check_defaults(shared, clusters)
        return [entry for cluster in clusters for entry in self._cluster(*cluster)]

    def _shared_by(self, file: Placed, under: list[Placed]) -> list[Placed]:
        layers = [*under, file.only("backend")]
        self._check_alone(SharedOptions, layers[-1], under)
        if defaults := file.entries.get("defaults"):
            self._check_shape(defaults)
            self._check_alone(SharedOptions, defaults.only(*SharedOptions.model_fields), layers)
            layers.append(self._includes.written_out(defaults))
        return layers

    def _clusters_of(self, file: Placed, shared: list[Placed]) -> list[_Cluster]:
        top = file.entries
        ignored = [key for key in top if key.startswith(IGNORED_PREFIXES)]
        is_understood = self._check_keys(file, TOP_KEYS, ignored)
        clusters = top.get("clusters", replace(file, value=None))
        has_includes = INCLUDE in top and top[INCLUDE].value
        is_missing = not isinstance(clusters.value, dict) and (clusters.value or not has_includes)
        if is_missing and ("clusters" in top or is_understood):
            message = "names no cluster; under `clusters:`, give each one's name as a key"
            if file is not self._root and top.keys() & {"defaults", "backend"}:
                message += f", and keep what all files share in {self._findings.file}"
            self._findings.add(clusters, message)
        return [
            _Cluster(name, self._includes.written_out(placed), shared)
            for name, placed in clusters.entries.items()
        ]

    def _refuse_too_many_copies(self, clusters: list[_Cluster]) -> None:
        """Shared values are copied into each component, which multiplies them as aliases do."""
        copies = 0
        for _, cluster, shared in clusters:
            for key in cluster.entries.keys() & COMPONENTS:
                copied = [layer.only(key, "backend") for layer in shared]
                copies += sum(value.size for layer in copied for value in layer.entries.values())
            if copies > limits.MOST_COPIES:
                raise limits.refusal(cluster.file, limits.TOO_MANY_COPIES, cluster.line)

    def _check_defaults(self, shared: list[Placed], clusters: list[_Cluster]) -> None:
        used = {key for cluster in clusters for key in cluster.placed.entries}
        for key, placed in shared[-1].entries.items():
            if key in COMPONENTS and key not in used:
                message = f"applies to no cluster; add `{key}: {{}}` to those that should have it"
                self._findings.warn(placed, message)
            if key in COMPONENTS and placed.entries:
                self._check_alone(COMPONENTS[key].model, placed, shared)

    def _cluster(self, name: str, cluster: Placed, shared: list[Placed]) -> Iterator[Entry]:
        is_named = self._claim("cluster", name, cluster)
        if self._check_shape(cluster) and not cluster.entries.keys() & COMPONENTS:
            message = f"has no component; indent one under it: {', '.join(COMPONENTS)}"
            self._findings.add(cluster, message)
        self._check_alone(SharedOptions, cluster.only(*SharedOptions.model_fields), shared, name)
        # A bad name is reported once: not again as cluster_name, nor for a clash with another.
        members = self._members if is_named else Members()
        entries: list[Entry] = []
        for key, component in COMPONENTS.items():
            if key in cluster.entries:
                given = self._layered(component, name if is_named else "cluster", cluster, shared)
                place, stack = partial(self._findings.locate, given), component.stack_name(name)
                member = Member(component.construct, stack, name, place, in_file=True)
                entry = Entry(name, component, member, given)
                self._check_entry(entry, members, [earlier.member for earlier in entries])
                entries.append(entry)
                if is_named and _is_stack(component, given):
                    self._claim("stack", stack, given)
        return (entry for entry in entries if entry.member.options)

    def _check_entry(self, entry: Entry, members: Members, beside: list[Member]) -> None:
        given, model = entry.given, entry.component.model
        raw, problems = to_python(given, model)
        said = {problem.path for problem in problems}
        problems += [problem for problem in _blanks_that_remove(given) if problem.path not in said]
        for option, other in entry.component.links:
            if option in given.entries:
                del raw[option]
                message = f"is the {other.key} of the same cluster, in a file; remove it"
                problems.append(Problem((option,), message))
        said = {problem.path for problem in problems}
        problems += [
            p for p in members.check(entry.member, model, raw, beside) if p.path not in said
        ]
        # One that is refused is there all the same, so that its absence is no second error.
        members.add(entry.member)
        for problem in problems:
            self._findings.add(given, problem, entry.cluster)

    def _layered(
        self, component: Component, name: str, cluster: Placed, shared: list[Placed]
    ) -> Placed:
        """The component's own options, over its cluster's, over the defaults."""
        own, fields = cluster.entries[component.key], component.model.model_fields
        named = {
            "cluster_name": Placed(
                name, (*own.path, "cluster_name"), cluster.line, file=cluster.file
            )
        }
        layers = [replace(own, value=named).only(*fields)]
        for holder in (*shared, cluster):
            layers.append(holder.only(*(k for k in SharedOptions.model_fields if k in fields)))
            if (given := holder.entries.get(component.key)) and given.entries:
                layers.append(given)
        placed = layered(layers)
        entries = dict(placed.entries)
        if not _is_stack(component, placed) and "backend" not in own.entries:
            entries.pop("backend", None)
        return replace(own, value=entries)

    def _check_alone(
        self, model: type[Options], placed: Placed, under: list[Placed], cluster: str | None = None
    ) -> None:
        """Find mistakes in values that nothing may use. What they lack may be given elsewhere."""
        if not placed.entries:
            return
        if "backend" in placed.entries:  # Its type may be given below.
            placed = layered([*(layer.only("backend") for layer in under), placed])
        raw, problems = to_python(placed, model)
        try:
            model.model_validate(raw)
        except ValidationError as error:
            problems += [p for p in explain(error, model, raw) if not placed.nearest(p.path)[1]]
        for problem in problems:
            self._findings.add(placed, problem, cluster)

    def _check_shape(self, placed: Placed) -> bool:
        """Of a cluster, or of the defaults. Returns whether all its keys are known."""
        if not isinstance(placed.value, dict | None):
            self._findings.add(placed, "is not a mapping; give components, as in `wait_for: {}`")
            return False
        for key, child in placed.entries.items():
            if key in COMPONENTS and not isinstance(child.value, dict | None):
                message = "is not a mapping; give options, `{}` for the defaults, or remove it"
                self._findings.add(child, message)
        return self._check_keys(placed, _CLUSTER_KEYS)

    def _check_keys(
        self, placed: Placed, known: Collection[str], ignored: Collection[str] = ()
    ) -> bool:
        unknown = [key for key in placed.entries if key not in known and key not in ignored]
        for key in unknown:
            self._findings.add(placed.entries[key], unknown_key(key, known, "key"))
        return not unknown

    def _claim(self, kind: str, name: str, placed: Placed) -> bool:
        """Names become folders, and on macOS and Windows those ignore case."""
        key = (kind, name.casefold())
        if problem := name_problem(name):
            self._findings.add(placed, problem)
        elif first := self._owners.get(key):
            place = f"on line {first.line}" + f" of {first.file}" * (first.file != placed.file)
            if first.path == placed.path:
                self._findings.add(placed, f"is also {place}; keep each cluster in one file")
                return False
            message = (
                f"the {kind} {name!r} would share its folder with {path_text(first.path)} {place}"
            )
            self._findings.add(placed, f"{message}; rename one of the clusters")
        else:
            self._owners[key] = placed
            return True
        return False


def _inherited(file: Placed, shared: list[Placed]) -> list[Placed]:
    """With `defaults: null`, a file of clusters gets only the main file's backend."""
    defaults = file.entries.get("defaults")
    is_apart = defaults and defaults.value is None and not defaults.is_blank
    return [layer.only("backend") for layer in shared] if is_apart else shared


def _is_stack(component: Component, given: Placed) -> bool:
    values = {key: placed.value for key, placed in given.entries.items()}
    return is_delivered(values) or not component.is_chart


def _blanks_that_remove(placed: Placed, path: OptionPath = ()) -> Iterator[Problem]:
    """A key is left blank by deleting the lines under it, and that must destroy nothing."""
    for key, child in placed.entries.items():
        if child.entries:
            yield from _blanks_that_remove(child, (*path, key))
        elif child.is_blank and (child.sets_aside or path[:1] == ("overrides",)):
            what = "the shared value" if child.sets_aside else "what the stack has there"
            message = f"has no value; give one, delete the key, or write null to remove {what}"
            yield Problem((*path, key), message)
