"""Checks the options of one component, alone and against those that it links to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kubesynth.config.component import Component, Link
from kubesynth.config.findings import Findings
from kubesynth.config.placed import Placed
from kubesynth.config.values import to_python
from kubesynth.core.options import Options, check_options
from kubesynth.errors import OptionPath, Problem


@dataclass(frozen=True)
class Entry:
    """One component of one cluster."""

    cluster: str
    component: Component
    options: Options
    # What the file gives it, with the defaults laid under.
    given: Placed
    # Those of the component's links that hold in this cluster.
    links: list[Link]


def check_entry(
    cluster: str,
    component: Component,
    given: Placed,
    earlier: Mapping[str, Entry | None],
    findings: Findings,
) -> Entry | None:
    """None if its options are refused, as it is in `earlier`, the cluster's other components."""
    raw, problems = to_python(given, component.model)
    said = {problem.path for problem in problems}
    problems += [problem for problem in _blanks_that_remove(given) if problem.path not in said]
    for link in component.links:
        if link.option in given.entries:
            del raw[link.option]
            message = f"is the {link.to.key} of the same cluster, in a file; remove it"
            problems.append(Problem((str(link.option),), message))
    links = [link for link in component.links if link.to.key in earlier and link.when(given)]
    for link in links:
        if link.option:
            # A refused component is there all the same, so that its absence is no second error.
            other = earlier[link.to.key]
            raw[link.option] = other.options if other else link.to
    options, own = check_options(component.model, raw)
    for link in links:
        if options and link.check and (other := earlier[link.to.key]):
            problems += link.check(options, other.options)
    paths = {problem.path for problem in problems}
    # A linked component has reported what is wrong inside it.
    own = [p for p in own if not any(p.path[:-1][:1] == (link.option,) for link in links)]
    for problem in problems + [p for p in own if p.path not in paths]:
        findings.add(given, problem, cluster)
    return Entry(cluster, component, options, given, links) if options else None


def _blanks_that_remove(placed: Placed, path: OptionPath = ()) -> Iterator[Problem]:
    """A key is left blank by deleting the lines under it, and that must destroy nothing."""
    for key, child in placed.entries.items():
        if child.entries:
            yield from _blanks_that_remove(child, (*path, key))
        elif child.is_blank and (child.sets_aside or path[:1] == ("overrides",)):
            what = "the shared value" if child.sets_aside else "what the stack has there"
            message = f"has no value; give one, delete the key, or write null to remove {what}"
            yield Problem((*path, key), message)
