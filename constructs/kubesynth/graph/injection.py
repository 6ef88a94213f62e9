"""What the policy did, or failed to do, to running pods."""

import json
from collections.abc import Iterable, Iterator

from kubesynth.core.trees import dig, dig_list, dig_text
from kubesynth.graph.findings import Finding, some_of
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Ref, Resource
from kubesynth.wait_for.grammar import (
    ANNOTATION,
    MARKER,
    split_entries,
)

POLICY_KINDS = ("ClusterPolicy", "MutatingPolicy", "MutatingAdmissionPolicy")

_REPLACE_IT = "delete the original, as docs/guides/taking-over.md describes"


def check_injection(graph: Graph) -> Iterator[Finding]:
    yield from _two_policies(graph.resources)
    for ref, workload in graph.workloads.items():
        location = workload.resource.location
        if graph.dependencies[ref] and _is_windows(workload.pod_spec):
            message = f"the policy gives a Windows pod no wait; remove {ANNOTATION}"
            yield Finding("not-injected", ref, message, location)
        pods = [pod for pod in workload.pods or [workload.resource] if _should_wait(pod)]
        bare = [pod.ref.name for pod in pods if not _has_our_wait(pod) and not _has_original(pod)]
        doubled = [pod.ref.name for pod in pods if _has_our_wait(pod) and _has_original(pod)]
        if bare:
            message = (
                f"no wait was injected into the annotated pod {some_of(bare)}; check that the "
                "policy is installed and covers this namespace, then restart the workload"
            )
            yield Finding("not-injected", ref, message, location)
        if doubled:
            message = (
                f"pod {some_of(doubled)} got its waits from both the original policy and "
                f"kubesynth's; {_REPLACE_IT}, then restart the workload"
            )
            yield Finding("two-policies", ref, message, location)


def is_annotated(pod: Resource) -> bool:
    return bool(split_entries(dig_text(pod.data, "metadata", "annotations", ANNOTATION)))


def policy_without_urls(resources: Iterable[Resource]) -> Ref | None:
    """An injecting policy that knows only host:port, and would refuse or misread other entries."""
    return next((ref for ref, text in _policies(resources).items() if "postgres" not in text), None)


def _policies(resources: Iterable[Resource]) -> dict[Ref, str]:
    """Those that inject waits, whatever they are called, each with the text of its rules."""
    texts = {
        Ref("", dig_text(each.data, "metadata", "name"), each.kind): json.dumps(each.data["spec"])
        for each in resources
        if each.kind in POLICY_KINDS and "spec" in each.data
    }
    return {ref: text for ref, text in texts.items() if ANNOTATION in text and "initCont" in text}


def _two_policies(resources: Iterable[Resource]) -> Iterator[Finding]:
    policies = _policies(resources)
    ours = [str(ref) for ref, text in policies.items() if MARKER in text]
    for ref, text in policies.items():
        if ours and MARKER not in text:
            message = (
                f"this original policy is installed beside kubesynth's {ours[0]}, so pods get "
                f"each wait twice; {_REPLACE_IT}"
            )
            yield Finding("two-policies", ref, message)


def _should_wait(pod: Resource) -> bool:
    """Only a pod that a cluster admitted has a uid."""
    spec = dig(pod.data, "spec")
    is_admitted = pod.kind == "Pod" and dig(pod.data, "metadata", "uid") and spec
    return bool(is_admitted) and is_annotated(pod) and not _is_windows(spec)


def _is_windows(spec: object) -> bool:
    return "windows" in (dig(spec, "os", "name"), dig(spec, "nodeSelector", "kubernetes.io/os"))


def _has_our_wait(pod: Resource) -> bool:
    containers = dig_list(pod.data, "spec", "initContainers")
    return any(MARKER in dig_list(each, "command") for each in containers)


def _has_original(pod: Resource) -> bool:
    """The original names a container after its host, and gives it this one script."""
    for container in dig_list(pod.data, "spec", "initContainers"):
        match str(dig(container, "command", 2)).split():
            case ["until", "nc", "-z", host, port, "do", "echo", "waiting", "for", entry, *_]:
                name = f"wait-for-{host.replace('.', '-')}"
                if dig(container, "name") == name and entry == f"{host}:{port}":
                    return True
    return False
