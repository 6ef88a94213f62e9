"""The part of a graph that the user asked to see."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from kubesynth.errors import InputError
from kubesynth.graph.findings import NOT_INSPECTED, Finding
from kubesynth.graph.model import Dependency, Graph, Link
from kubesynth.graph.objects import Ref
from kubesynth.graph.ordering import reachable
from kubesynth.graph.services import suggest
from kubesynth.wait_for.grammar import may_hold_login


@dataclass(frozen=True)
class Subject:
    """What `--dependents-of` names: a Service or a host with its workloads, or one workload."""

    name: str
    workloads: frozenset[Ref]

    def is_reached_by(self, link: Link) -> bool:
        return link.passes_through(self.name) or not self.workloads.isdisjoint(link.providers)


@dataclass(frozen=True)
class View:
    """`dependencies` has the chosen workloads, each with those of its waits that are drawn."""

    graph: Graph
    dependencies: dict[Ref, list[Dependency]]
    subject: Subject | None = None

    def concerns(self, finding: Finding) -> bool:
        """What was not inspected may be in any part."""
        return finding.code == NOT_INSPECTED or any(
            ref in self.dependencies or ref not in self.graph.workloads
            for ref in (finding.subject, *finding.also_concerns)
        )


def select(graph: Graph, namespaces: Collection[str] = (), subject: Subject | None = None) -> View:
    chosen = graph.dependencies
    if subject:
        direct = [ref for ref, waits in chosen.items() if any(map(subject.is_reached_by, waits))]
        dependents = reachable(direct, graph.waiters.__getitem__)
        chosen = {
            ref: [w for w in waits if subject.is_reached_by(w) or dependents & set(w.providers)]
            for ref, waits in chosen.items()
            if ref in dependents or ref in subject.workloads
        }
    if namespaces:
        known = {ref.namespace for ref in graph.workloads}
        for namespace in (each for each in namespaces if each not in known):
            fix = suggest(namespace, known) or "check the name"
            raise InputError(f"--only-namespace: no workload is in {namespace!r}; {fix}")
        chosen = {ref: waits for ref, waits in chosen.items() if ref.namespace in namespaces}
    return View(graph, chosen, subject)


def find_subject(graph: Graph, text: str, namespace: str) -> Subject:
    """Takes a host or an entry, `namespace/name`, or a workload as `maintenance` does."""
    host = re.sub(r"^\w+://|^(svc|services?)/", "", text.strip().lower())
    host = re.sub(r":\d+(/.*)?$", "", host).strip("[]")
    scope, _, name = host.rpartition("/")
    targets = graph.target_names
    exact = graph.resolver.resolve(name, scope or namespace).name
    elsewhere = [] if scope else sorted(t for t in targets if t.rpartition(".")[0] == name)
    if exact in targets or len(elsewhere) == 1:
        target = exact if exact in targets else elsewhere[0]
        return Subject(target, frozenset(graph.resolver.servers(target)))
    workloads = [
        ref
        for ref in graph.workloads
        if host in (ref.name, f"{ref.name}.{ref.namespace}", f"{ref.namespace}/{ref.name}")
        or ref.matches(host)
    ]
    workloads = [ref for ref in workloads if ref.namespace == namespace] or workloads
    if len(workloads) == 1:
        [ref] = workloads
        poolers = graph.resolver.servers(f"{ref.kind.lower()}/{ref.namespace}/{ref.name}")
        return Subject(str(ref), frozenset([ref, *(poolers if ref.kind == "Cluster" else ())]))
    if exact in graph.resolver.databases and not workloads:
        return Subject(exact, frozenset(graph.resolver.servers(exact)))
    if may_hold_login(text):
        raise InputError("--dependents-of: the value may hold a login; give only the host")
    fix = suggest(exact, targets) or "write it as in mysql.dbaas or dbaas/mysql"
    raise InputError(f"--dependents-of: {text!r} is not one Service, host or workload here; {fix}")
