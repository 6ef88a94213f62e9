"""Why a wait does not end. It needs no right beyond listing pods."""

from collections import defaultdict
from contextlib import suppress

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.model import Graph
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.services import Service
from kubesynth.graph.workloads import pod_owner
from kubesynth.maintenance.wording import counted

_LONGEST_MESSAGE = 300


class Diagnosis:
    """Reads each namespace once, when first asked. What it can't read, it says nothing of."""

    def __init__(self, cluster: Cluster, graph: Graph) -> None:
        self._cluster = cluster
        self._graph = graph
        self._pods: dict[str, list[Resource] | None] = {}

    def of_workload(self, ref: Ref) -> str:
        """A line for each different reason, each after a line end."""
        pods = self._pods_in(ref.namespace)
        if pods is None:
            return ""
        known = {pod.ref for pod in self._graph.workloads[ref].pods}
        by_reason = defaultdict(list)
        for pod in pods:
            if (pod.ref in known or pod_owner(pod) == ref) and (reason := pod_trouble(pod)):
                by_reason[reason].append(pod.ref.name)
        lines = [
            f"pod {first}{f' (and {len(more)} more)' if more else ''} {reason}"
            for reason, (first, *more) in by_reason.items()
        ]
        return "".join(f"\n    {line}" for line in lines or [self._why_no_pod(ref)])

    def of_service(self, name: str) -> str | None:
        """Says so if the Service has no ready endpoint."""
        service = self._graph.resolver.services.get(name)
        if service and service.external_name:
            target = self._graph.resolver.follow(name, service.resource.ref.namespace)[-1]
            service = self._graph.resolver.service(target)
        if service is None or service.external_name or not (why := self._why_unserved(service)):
            return None
        return f"{name} has no endpoints that are ready ({why}); what waits for it can't start"

    def _why_unserved(self, service: Service) -> str | None:
        ref = service.resource.ref
        if not service.selector:
            return "none is listed" if self._lacks_listed_endpoints(ref) else None
        pods = self._pods_in(ref.namespace)
        if pods is None:
            return None
        troubles = {pod.ref.name: pod_trouble(pod) for pod in pods if service.selects(pod)}
        if not all(troubles.values()):
            return None
        return next((f"pod {n} {t}" for n, t in troubles.items()), "no pod matches its selector")

    def _lacks_listed_endpoints(self, service: Ref) -> bool:
        with suppress(OperationError):
            endpoints = self._cluster.endpoints(service)
            return all(each.get("conditions", {}).get("ready") is False for each in endpoints)
        return False

    def _why_no_pod(self, ref: Ref) -> str:
        with suppress(OperationError):
            for condition in self._cluster.get(ref).mappings("status", "conditions"):
                if condition["type"] == "ReplicaFailure" and condition["status"] == "True":
                    return f"a pod can't be made: {_explained(condition)}"
        return f"see its events: kubectl -n {ref.namespace} describe {ref.kind.lower()} {ref.name}"

    def _pods_in(self, namespace: str) -> list[Resource] | None:
        if namespace not in self._pods:
            self._pods[namespace] = None
            with suppress(OperationError):
                listing = self._cluster.list_all("Pod", namespace, whole_pods=True)
                self._pods[namespace] = listing.resources
        return self._pods[namespace]


def pod_trouble(pod: Resource) -> str | None:
    """None if the pod is ready."""
    metadata = pod.mapping("metadata")
    if metadata.get("deletionTimestamp"):
        if finalizers := metadata.get("finalizers"):
            return f"is terminating, and has the finalizer {', '.join(finalizers)}"
        return f"is terminating on node {pod.spec.get('nodeName')}"
    conditions = {each["type"]: each for each in pod.mappings("status", "conditions")}
    if conditions.get("Ready", {}).get("status") == "True":
        return None
    if conditions.get("PodScheduled", {}).get("status") == "False":
        return f"is not scheduled: {_explained(conditions['PodScheduled'])}"
    for noun, key in (("init container", "initContainer"), ("container", "container")):
        for status in pod.mappings("status", f"{key}Statuses"):
            if not status.get("ready"):
                return f"is held up by {noun} {status['name']}, {_container_trouble(status, key)}"
    if conditions.get("Ready", {}).get("reason"):
        return f"is not ready: {_explained(conditions['Ready'])}"
    return f"is {pod.status.get('phase')}" + ("" if pod.spec.get("nodeName") else ", on no node")


def _container_trouble(status: Json, key: str) -> str:
    state = status.get("state", {})
    if "running" in state:
        trouble = "which is still running" if key == "initContainer" else "which is not ready"
    elif "terminated" in state:
        trouble = "which has ended"
    else:
        trouble = f"which waits: {_explained(state.get('waiting', {}))}"
    if ended := state.get("terminated") or status.get("lastState", {}).get("terminated"):
        restarts = counted(status.get("restartCount", 0), "restart")
        trouble += f" (last exit: {ended.get('reason')}, status {ended['exitCode']}; {restarts})"
    return trouble


def _explained(state: Json) -> str:
    text = ": ".join(filter(None, (state.get("reason"), state.get("message"))))
    words = " ".join(text.split()) or "no reason is given"
    return words if len(words) <= _LONGEST_MESSAGE else f"{words[:_LONGEST_MESSAGE]}..."
