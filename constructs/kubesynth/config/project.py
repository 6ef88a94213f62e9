"""A config file as a Project, which Python can then change and add to."""

import os
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from kubesynth._runtime.nodejs import start_nodejs
from kubesynth.core.file_names import CONFIG
from kubesynth.errors import InputError
from kubesynth.project import Project

ConstructT = TypeVar("ConstructT")

# By these, the command tells whether an app has left out the config file beside it.
loaded_files: set[Path] = set()


class ConfigProject(Project):
    """A Project that holds the constructs of a config file. `load_project` makes one."""

    def __init__(self, file: Path) -> None:
        # It starts while the options are imported and checked.
        start_nodejs()
        import_module("cdk8s")  # This only queues the load, which Node.js then does meanwhile.
        from kubesynth.config.build import build_entries
        from kubesynth.config.load import load_config

        entries = load_config(file)
        super().__init__()
        self._file = file
        self._built = build_entries(self, file, entries)
        loaded_files.add(file.resolve())

    @property
    def cluster_names(self) -> list[str]:
        """The file's clusters, in its order."""
        return list(self._built)

    def component(self, cluster: str, kind: type[ConstructT]) -> ConstructT:
        """What the file built for a cluster, as in `component("prod", AwsAgentStack)`."""
        from kubesynth.core.component import caller_location

        constructs = self._built.get(cluster, {}).values()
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
