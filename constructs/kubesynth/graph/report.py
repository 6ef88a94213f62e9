"""One run of `deps`: from the objects to the text and the findings."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kubesynth.graph.checks import check
from kubesynth.graph.clients import patches
from kubesynth.graph.clients.suggestions import Advice, Candidate, advise
from kubesynth.graph.drawing import as_mermaid, as_tree, is_too_large
from kubesynth.graph.findings import NOT_INSPECTED, NOTE, Finding, note
from kubesynth.graph.injection import check_injection, policy_without_urls
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.model import Dependency, Graph
from kubesynth.graph.objects import Json
from kubesynth.graph.repository.declarations import Declarations
from kubesynth.graph.repository.stand_ins import with_stand_ins
from kubesynth.graph.services import DEFAULT_CLUSTER_DOMAIN
from kubesynth.graph.view import Subject, View, find_subject, select

_ORDER = ("note", "warning", "error")
JSON_VERSION = 1


@dataclass(frozen=True)
class Question:
    namespace: str = "default"
    cluster_domain: str = DEFAULT_CLUSTER_DOMAIN
    only_namespaces: Sequence[str] = ()
    dependents_of: str | None = None
    suggest: bool = False
    tcp_only: bool = False
    context: str | None = None
    is_live: bool = False
    # Adds a cluster's open connections to the graph, and says what it saw.
    look: Callable[[Graph, Subject | None], list[Finding]] | None = None


class Report:
    def __init__(
        self, manifests: Manifests, question: Question, declared: Declarations | None = None
    ) -> None:
        self._declared = declared or Declarations()
        self._context = question.context
        made = with_stand_ins(manifests.resources)
        if self._declared.services and not question.is_live:  # A cluster shows what exists.
            present = {each.ref for each in made.resources if each.is_a("Service")}
            made.resources += [each for each in self._declared.services if each.ref not in present]
        graph = Graph(made.resources, question.cluster_domain)
        subject = None
        if question.dependents_of is not None:
            subject = find_subject(graph, question.dependents_of, question.namespace)
        self._view = select(graph, question.only_namespaces, subject)
        found = [*manifests.findings, *made.findings, *check(graph, is_live=question.is_live)]
        self._found = [*found, *check_injection(graph)]
        self._advice = self._advise(graph, question) if question.suggest else None
        self._accepted = self._accept()
        self._found = _failing_if_blind(self._found, graph, self._advice)

    @property
    def findings(self) -> list[Finding]:
        """The errors come last, where a terminal shows them."""
        found = filter(self._view.concerns, dict.fromkeys(self._found))
        return sorted(found, key=lambda finding: _ORDER.index(finding.severity))

    def as_tree(self) -> str:
        if self._advice:
            return patches.as_script(self._advice, self._context)
        return as_tree(self._view)

    def as_json(self) -> str:
        advice = patches.as_json_fields(self._advice, self._context) if self._advice else {}
        accepted = [_finding_as_json(f) | {"reason": why} for f, why in self._accepted.items()]
        fields = _as_json(self._view, self.findings) | advice
        return json.dumps(fields | ({"accepted": accepted} if accepted else {}), indent=2)

    def as_mermaid(self) -> str:
        suggested = [
            (wait.waiter, dependency)
            for suggestion in (self._advice.suggestions if self._advice else [])
            for wait in suggestion.waits
            for dependency in self._view.graph.resolve(wait.entry, wait.waiter)
        ]
        chart = as_mermaid(self._view, suggested)
        if is_too_large(chart):
            message = "Mermaid draws no chart this large; pass --only-namespace or --dependents-of"
            self._found.append(note(message))
        return chart

    def _accept(self) -> dict[Finding, str]:
        """Turns each accepted finding into a note, and gives it with the reason."""
        accepted: dict[Finding, str] = {}
        for each in self._declared.acceptances:
            covered = dict.fromkeys(filter(each.covers, self._found), each.reason)
            accepted = covered | accepted
            if not covered:
                message = f"{each.file}:{each.line} accepts a finding that this run doesn't have"
                self._found.append(note(message))
        self._found = [
            replace(f, code=NOTE, message=f"accepted {f.code}: {accepted[f]}")
            if f in accepted
            else f
            for f in self._found
        ]
        return accepted

    def _advise(self, graph: Graph, question: Question) -> Advice:
        old_policy = policy_without_urls(graph.resources)
        if old_policy and not question.tcp_only:
            self._found.append(
                note(f"{old_policy} reads only host:port, so only that is suggested")
            )
        if question.look:
            self._found += question.look(graph, self._view.subject)
        advice = advise(graph, tcp_only=question.tcp_only or bool(old_policy))
        self._found += advice.findings
        suggestions = [
            replace(each, waits=waits)
            for each in advice.suggestions
            if (waits := [wait for wait in each.waits if self._is_asked_for(wait, question)])
        ]
        declined = [each for each in advice.declined if self._is_asked_for(each, question)]
        return replace(advice, suggestions=suggestions, declined=declined)

    def _is_asked_for(self, wait: Candidate, question: Question) -> bool:
        subject, namespaces = self._view.subject, question.only_namespaces
        return (not namespaces or wait.waiter.namespace in namespaces) and (
            not subject or subject.is_reached_by(wait.uses[0])
        )


def _failing_if_blind(found: list[Finding], graph: Graph, advice: Advice | None) -> list[Finding]:
    """A run that skipped something, and read the waits of no workload, has checked nothing."""
    hiding_no_wait = set(advice.findings if advice else ())
    skipped = {f.subject for f in found if f.code == NOT_INSPECTED and f not in hiding_no_wait}
    if not skipped or any(waits or ref not in skipped for ref, waits in graph.dependencies.items()):
        return found
    return [
        note("no workload was inspected, so what was skipped is an error"),
        *(replace(each, is_certain=True) if each.code == NOT_INSPECTED else each for each in found),
    ]


def _as_json(view: View, findings: list[Finding]) -> Json:
    graph = view.graph
    return {
        "version": JSON_VERSION,
        "workloads": [
            {**ref.as_json(), "waitsFor": [_describe(each) for each in graph.dependencies[ref]]}
            for ref in view.dependencies
            if graph.dependencies[ref] or graph.waiters[ref]
        ],
        "findings": [_finding_as_json(each) for each in findings if each.code != NOTE],
    }


def _finding_as_json(finding: Finding) -> Json:
    return {
        "severity": finding.severity,
        "code": finding.code,
        "object": finding.subject.as_json(),
        "location": finding.location or None,
        "message": finding.message,
    }


def _describe(dependency: Dependency) -> Json:
    target = dependency.route[-1]
    unresolved = "unknown" if target.in_cluster else "external"
    return {
        "host": dependency.endpoint.host,
        "port": dependency.endpoint.port,
        "scheme": dependency.entry.scheme,
        "path": dependency.entry.path or None,
        "type": "service" if dependency.service else unresolved,
        "target": target.name,
        "via": [alias.name for alias in dependency.route[:-1]],
        "workloads": [provider.as_json() for provider in dependency.providers],
    }
