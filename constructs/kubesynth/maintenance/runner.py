"""Carries out a plan: independent workloads side by side, the others in order."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import PARALLEL_WRITES, Cluster
from kubesynth.graph.objects import Ref, Resource
from kubesynth.maintenance.goals import Goal
from kubesynth.maintenance.progress import Progress
from kubesynth.maintenance.store import Change
from kubesynth.maintenance.tracker import Task, Tracker
from kubesynth.maintenance.view import View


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
