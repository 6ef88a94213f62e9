"""What shutdown and startup each write to a workload, and when they are done with it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from kubesynth.errors import OperationError
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance import record
from kubesynth.maintenance.losses import halted_rollout, is_observed
from kubesynth.maintenance.plan import Step
from kubesynth.maintenance.tracker import Tracker
from kubesynth.maintenance.wording import counted, joined


class State(NamedTuple):
    text: str
    reached: bool


class Goal(Protocol):
    def begin(self, resource: Resource) -> Json | None:
        """The first patch, if one is needed."""

    def state(self, ref: Ref, tracker: Tracker) -> State:
        """Raises OperationError if waiting longer can't help."""

    def end(self, resource: Resource) -> Json | None:
        """The patch for when the goal is reached, if one is needed."""


@dataclass(frozen=True)
class Stopped:
    steps: Mapping[Ref, Step]
    allow_rollouts: bool
    # For each StatefulSet under a rival, why it must not have whenScaled: Delete.
    threats: Mapping[Ref, str]

    def begin(self, resource: Resource) -> Json | None:
        # The plan has checked these too, but someone may have changed the workload since.
        if not self.allow_rollouts and (reason := halted_rollout(resource)):
            raise OperationError(reason)
        if resource.ref in self.threats and record.would_delete_claims(resource):
            raise OperationError(self.threats[resource.ref])
        step = self.steps[resource.ref]
        return record.hold(resource, step.services, step.paused) or {}

    def state(self, ref: Ref, tracker: Tracker) -> State:
        resource = tracker.get(ref)
        if resource is not None and record.size(resource):
            raise OperationError("something started it again; find and pause that first")
        if jobs := tracker.running_jobs(ref):
            return State(f"{counted(jobs, 'Job')} still running", False)
        if pods := max(tracker.pods(ref), resource.status.get("replicas", 0) if resource else 0):
            return State(f"{counted(pods, 'pod')} left", False)
        if resource is None:
            return State("deleted", True)
        if ref.kind == "CronJob":
            return State("suspended", True)
        return State("stopped", True) if is_observed(resource) else _UNOBSERVED

    def end(self, resource: Resource) -> Json | None:
        return None


@dataclass(frozen=True)
class Started:
    steps: Mapping[Ref, Step]
    services: Collection[str]

    def begin(self, resource: Resource) -> Json | None:
        return record.release(resource, self.services)

    def state(self, ref: Ref, tracker: Tracker) -> State:
        resource = tracker.get(ref)
        if resource is None or resource.mapping("metadata").get("deletionTimestamp"):
            return State("deleted", True)
        found = record.read_record(resource)
        if found and any(name in self.services for name in found.held_for):
            raise OperationError("another shutdown has held it again")
        if found and found.held_for:
            return State(f"stays held for {joined(found.held_for)}", True)
        wanted, ready = record.size(resource), resource.status.get("readyReplicas", 0)
        if wanted == 0 and not found and (planned := self.steps[ref].sizes[1]):
            saved = record.describe_size(resource, planned)
            raise OperationError(
                f"its record has been removed; restore it by hand (saved: {saved})"
            )
        if wanted == 0:
            return State(f"stays {record.describe_size(resource, 0)}", True)
        if ref.kind == "CronJob":
            return State("resumed", True)
        if not is_observed(resource):
            return _UNOBSERVED
        return State(f"{ready}/{wanted} ready", ready >= wanted)

    def end(self, resource: Resource) -> Json | None:
        return record.forget(resource, self.services)


_UNOBSERVED = State("waiting for its controller", False)
