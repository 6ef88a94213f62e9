"""A graph as JSON, and the names that every format gives its parts."""

from kubesynth.graph.findings import NOTE, Finding
from kubesynth.graph.model import Dependency
from kubesynth.graph.objects import Json, Ref
from kubesynth.graph.view import View

JSON_VERSION = 1


def as_json(view: View, findings: list[Finding]) -> Json:
    graph = view.graph
    return {
        "version": JSON_VERSION,
        "workloads": [
            {**identify(ref), "waitsFor": [_describe(each) for each in graph.dependencies[ref]]}
            for ref in view.dependencies
            if graph.dependencies[ref] or graph.waiters[ref]
        ],
        "findings": [
            {
                "severity": finding.severity,
                "code": finding.code,
                "object": identify(finding.subject),
                "location": finding.location or None,
                "message": finding.message,
            }
            for finding in findings
            if finding.code != NOTE
        ],
    }


def identify(ref: Ref) -> Json:
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name}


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
        "workloads": [identify(provider) for provider in dependency.providers],
    }
