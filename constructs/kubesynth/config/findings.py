"""Gathers a file's errors and warnings, each once, at the line that must change."""

from dataclasses import replace
from pathlib import Path

from kubesynth.config.placed import Placed
from kubesynth.core.option_errors import without_secrets
from kubesynth.errors import InputError, Problem, SharedWarnings, used_by, warn


class Findings:
    def __init__(self, file: Path, has_clusters: bool = True) -> None:
        self.file = file
        self._has_clusters = has_clusters
        # A shared value can be wrong for many clusters. It is reported once, with their names.
        self._clusters: dict[tuple[int, Problem], list[str]] = {}

    def add(self, placed: Placed, problem: Problem | str, cluster: str | None = None) -> None:
        """Note a problem at `placed`, or at the problem's path under it."""
        if isinstance(problem, str):
            problem = Problem((), problem)
        line = placed.nearest(problem.path)[0].line
        clusters = self._clusters.setdefault((line, self.locate(placed, problem)), [])
        if self._has_clusters and cluster is not None and cluster not in clusters[-1:]:
            clusters.append(cluster)

    def locate(self, placed: Placed, problem: Problem) -> Problem:
        placed, rest = placed.nearest(problem.path)
        location = f"{self.file}:{placed.line}"
        return without_secrets(replace(problem, path=(*placed.path, *rest), location=location))

    def warn(self, placed: Placed, message: str) -> None:
        self.add(placed, Problem((), message, warning=True))

    def report(self) -> None:
        """Print the warnings, and raise InputError with the errors, in the file's order."""
        found = sorted(self._clusters.items(), key=lambda item: item[0][0])
        shared, errors = SharedWarnings(), []
        for (_, problem), clusters in found:
            if not problem.warning:
                errors.append(used_by(problem, clusters))
            elif not clusters:
                warn(problem)
            else:
                for cluster in clusters:
                    shared.add(problem, cluster)
        shared.print()
        if errors:
            raise InputError(errors)
