"""The workloads and controller objects that carry a record, and the state that each is in."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.workloads import Workload
from kubesynth.maintenance.controllers.pause_record import PauseRecord, read_pause
from kubesynth.maintenance.controllers.switches import to_pause, under_way
from kubesynth.maintenance.plan import holdable
from kubesynth.maintenance.record import (
    Record,
    UnreadableRecord,
    describe_size,
    read_record,
    size,
)
from kubesynth.maintenance.store import COPY
from kubesynth.maintenance.view import View
from kubesynth.maintenance.wording import caution, counted


@dataclass(frozen=True)
class Hold:
    """`record` is None if it can't be read."""

    ref: Ref
    record: Record | PauseRecord | None
    state: str
    detail: str = ""
    saved: str = "?"

    @property
    def services(self) -> list[str]:
        if isinstance(self.record, Record):
            return self.record.services
        return self.record.held_for if self.record else []

    @property
    def is_held(self) -> bool:
        return bool(self.record and self.record.held_for)

    @property
    def is_broken(self) -> bool:
        """Whether it is held and yet at work."""
        return self.state in ("running", "stopping", "resumed", "syncing")


def workload_holds(view: View) -> Iterator[Hold]:
    for ref, resource in holdable(view.graph).items():
        try:
            if record := read_record(resource):
                saved = describe_size(resource, record.saved_size)
                yield Hold(ref, record, *_state(view.graph.workloads[ref], record), saved)
        except UnreadableRecord as error:
            yield Hold(ref, None, "unreadable", str(error))


def controller_holds(view: View) -> Iterator[Hold]:
    for ref, resource in sorted(view.controllers.with_records.items()):
        try:
            yield Hold(ref, read_pause(resource), *_pause_state(resource), saved="-")
        except UnreadableRecord as error:
            yield Hold(ref, None, "unreadable", str(error))


def held_services(view: View) -> set[str]:
    holds = (*workload_holds(view), *controller_holds(view))
    return {name for hold in holds for name in hold.services}.union(*view.store.absent.values())


def doubt_of_holds(view: View, named: Collection[str]) -> str | None:
    """Why more may be held than `view` shows. With no service `named`, that is for any service.

    Up to 0.2, shutdown made no Leases, so for its holds a warning is enough.
    """
    if not view.store.unread:
        return None
    doubt = (
        f"{view.store.unread}, so a hold whose annotation a rewrite has removed goes unseen, and "
        "no Lease is deleted"
    )
    holds = [hold for hold in workload_holds(view) if any(n in named for n in hold.services)]
    is_copied = any(COPY in view.graph.workloads[hold.ref].resource.annotations for hold in holds)
    if named and not is_copied and {*named} <= {name for hold in holds for name in hold.services}:
        caution(f"{doubt}; the holds found are from a release that made none")
        return None
    return f"{doubt}; run this again as a user who has the rights on leases"


def _pause_state(resource: Resource) -> tuple[str, str]:
    if to_pause(resource):
        return "resumed", "someone ended its pause"
    return ("syncing", work) if (work := under_way(resource)) else ("paused", "")


def _state(workload: Workload, record: Record) -> tuple[str, str]:
    resource = workload.resource
    if record.starting_for:
        ready = f"{resource.status.get('readyReplicas', 0)}/{size(resource)} ready"
        return "starting", f"{ready}; run startup again to finish"
    if size(resource):
        return "running", f"started while held (now: {describe_size(resource, size(resource))})"
    if workload.pods:
        return "stopping", f"{counted(len(workload.pods), 'pod')} left"
    return "stopped", ""
