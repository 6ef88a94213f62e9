"""Carries out a plan: independent workloads side by side, the others in order."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import PARALLEL_WRITES, Cluster
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance import record
from kubesynth.maintenance.losses import halted_rollout, is_observed
from kubesynth.maintenance.plan import Step
from kubesynth.maintenance.store import Change
from kubesynth.maintenance.tracker import Task, Tracker
from kubesynth.maintenance.view import View
from kubesynth.maintenance.wording import Progress, counted, joined


class State(NamedTuple):
    text: str
    reached: bool


class Goal(Protocol):
    """What shutdown or startup writes to a workload, and when it is done with it."""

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


class Runner:
    """All state changes in the calling thread. Writers and watches post tasks to it."""

    def __init__(
        self,
        cluster: Cluster,
        view: View,
        goal: Goal,
        after: Mapping[Ref, list[Ref]],
        progress: Progress,
    ) -> None:
        self._cluster = cluster
        self._store = view.store
        self._goal = goal
        self._after = after
        self._progress = progress
        self._order = TopologicalSorter(after)
        self._tasks: SimpleQueue[Task] = SimpleQueue()
        self._writers = ThreadPoolExecutor(PARALLEL_WRITES)
        self._deadline = 0.0
        self._writing: set[Ref] = set()
        self._waiting: dict[Ref, str] = {}
        self._done: set[Ref] = set()
        self._failures: dict[Ref, str] = {}
        self._tracker = Tracker(view.listings, self._check)

    def run(self, deadline: float) -> dict[Ref, str]:
        """Returns the workloads that did not reach the goal, each with the reason."""
        self._deadline = deadline
        self._order.prepare()
        try:
            self._tracker.follow(self._cluster, self._tasks.put)
            self._begin_ready_steps()
            while (self._writing or self._waiting) and (left := self._time_left()) > 0:
                with suppress(Empty):
                    self._tasks.get(timeout=min(left, 1.0))()
                self._begin_ready_steps()
        finally:
            self._tracker.close()
            self._writers.shutdown(cancel_futures=True)
        return self._shortfall()

    @property
    def timed_out(self) -> list[Ref]:
        return list(self._waiting)

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()

    def _begin_ready_steps(self) -> None:
        for ref in self._order.get_ready():
            self._write(ref, self._goal.begin, self._wait)

    def _write(self, ref: Ref, change: Change, then: Callable[[Ref], None]) -> None:
        def written(result: Future[Resource | None]) -> None:
            self._writing.remove(ref)
            try:
                resource = result.result()
            except OperationError as error:
                self._fail(ref, error)
                return
            if resource is None:
                self._tracker.forget(ref)
            else:
                self._tracker.update(resource)
            then(ref)

        self._writing.add(ref)
        future = self._writers.submit(
            self._store.write, self._cluster, ref, self._tracker.get(ref), change, self._deadline
        )
        future.add_done_callback(lambda result: self._tasks.put(lambda: written(result)))

    def _wait(self, ref: Ref) -> None:
        self._waiting[ref] = ""
        self._check(ref)

    def _check(self, ref: Ref) -> None:
        if ref not in self._waiting:
            return
        try:
            state = self._goal.state(ref, self._tracker)
        except OperationError as error:
            del self._waiting[ref]
            self._fail(ref, error)
            return
        if state.reached:
            del self._waiting[ref]
            self._write(ref, self._goal.end, lambda _: self._finish(ref, state.text))
        elif state.text != self._waiting[ref]:
            self._waiting[ref] = state.text
            self._progress.waiting(ref, state.text)

    def _finish(self, ref: Ref, text: str) -> None:
        self._done.add(ref)
        self._order.done(ref)
        self._progress.finished(ref, text)

    def _fail(self, ref: Ref, error: OperationError) -> None:
        self._failures[ref] = str(error)
        self._progress.finished(ref, "failed")

    def _shortfall(self) -> dict[Ref, str]:
        blind = "".join(f". {error}" for error in list(self._tracker.watch_errors.values())[:1])
        reasons = dict(self._failures)
        reasons |= {ref: f"timed out: {text}{blind}" for ref, text in self._waiting.items()}
        reasons |= dict.fromkeys(self._writing, "timed out before its write was confirmed")
        for ref, earlier in self._after.items():
            if ref not in self._done and ref not in reasons:
                first = next(other for other in earlier if other not in self._done)
                reasons[ref] = f"not touched, because it comes after {first}"
        return reasons
