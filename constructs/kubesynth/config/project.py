"""A config file as a Project, which Python can then change and add to."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kubesynth._runtime.nodejs import start_nodejs
from kubesynth.core.export_loading import load_public
from kubesynth.core.file_names import CONFIG
from kubesynth.errors import InputError
from kubesynth.project import Project

if TYPE_CHECKING:
    from kubesynth.config.load import Entry

ConstructT = TypeVar("ConstructT")

# By these, the command tells whether an app has left out the config file beside it.
loaded_files: set[Path] = set()


class ConfigProject(Project):
    """A Project that holds the constructs of a config file. `load_project` makes one."""

    def __init__(self, file: Path) -> None:
        # It starts while the options are imported and checked.
        start_nodejs()
        import_module("cdk8s")  # This only queues the load, which Node.js then does meanwhile.
        from kubesynth.config.document import Findings
        from kubesynth.config.load import load_config

        entries = load_config(file)
        super().__init__()
        self._file = file
        self._built: dict[str, list[object]] = {}
        findings = Findings(file)
        for entry in entries:
            self._built.setdefault(entry.cluster, []).append(self._build(entry))
            # A construct reports under its own path: [cluster,] id, option.
            depth = 2 if entry.component.is_chart else 1
            for problem in self.problems:
                findings.add(
                    entry.given, replace(problem, path=problem.path[depth:]), entry.cluster
                )
            self.problems.clear()
        findings.report()
        loaded_files.add(file.resolve())

    def _build(self, entry: "Entry") -> object:
        component, construct = entry.component, load_public(entry.component.construct)
        if component.is_chart:
            return construct(self.cluster(entry.cluster), component.id, entry.member)
        return construct(self.terraform, component.stack_name(entry.cluster), entry.member)

    @property
    def cluster_names(self) -> list[str]:
        """The file's clusters, in its order."""
        return list(self._built)

    def component(self, cluster: str, kind: type[ConstructT]) -> ConstructT:
        """What the file built for a cluster, as in `component("prod", AwsAgentStack)`."""
        from kubesynth.core.component import caller_location

        constructs = self._built.get(cluster, [])
        for construct in constructs:
            if isinstance(kind, type) and isinstance(construct, kind):
                return construct
        if constructs:
            kinds = ", ".join(type(construct).__name__ for construct in constructs)
            wanted = getattr(kind, "__name__", repr(kind))
            message = f"{cluster} has no {wanted}; pass one of the classes {kinds}"
        else:
            message = f"no cluster is named {cluster!r}; use one of {', '.join(self._built)}"
        raise InputError(f"{caller_location()}: in {self._file}, {message}")


def load_project(file: str | os.PathLike[str] = CONFIG) -> ConfigProject:
    """Build a config file's constructs. Raises InputError with all the file's mistakes."""
    return ConfigProject(Path(file))
