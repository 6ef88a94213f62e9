"""Keeps each record on its object, and a copy in a Lease for when a rewrite removes it.

The annotation changes in one patch with the spec, so it counts wherever it is found. The copy is
written before that patch, and deleted after the one that ends the last hold. So at no moment does
a count rest on the annotation alone.
"""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kubesynth.core.trees import dig_list, dig_mapping, dig_text
from kubesynth.errors import OperationError
from kubesynth.graph.cluster import PARALLEL_WRITES, Cluster, Refused, why_unlisted
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.maintenance.record import HOLDABLE_KINDS, RECORD

# On a Lease, the label with the version of its layout. On a workload, the name of its Lease.
COPY = "kubesynth/maintenance-copy"
_LAYOUT = "1"
_LONGEST_NAME = 253

# The patch that an object needs. An empty one asks that its record be in both places,
# and None that the record be left alone.
Change = Callable[[Resource], Json | None]


class Recovered(Resource):
    """An object with the record from its Lease, in place of the one that it has lost."""


class _Summary(NamedTuple):
    held_for: list[str]
    since: str


@dataclass
class Store:
    """`unread` says why the Leases could not be listed. Only the annotations are then used."""

    leases: dict[Ref, Resource] = field(default_factory=dict)
    unread: str = ""
    # The objects that have a Lease and were not found, each with its holds.
    absent: dict[Ref, list[str]] = field(default_factory=dict)

    def recover(self, resource: Resource) -> Resource:
        """`kubectl rollout undo` may even bring back the record of an earlier shutdown."""
        own, copy = resource.annotations.get(RECORD), self._copy(resource.ref)
        if copy is None or (
            own is not None and not "" < _summary(own).since < _summary(copy).since
        ):
            return resource
        metadata = resource.mapping("metadata")
        metadata = metadata | {"annotations": resource.annotations | {RECORD: copy}}
        return Recovered(resource.data | {"metadata": metadata})

    def refusals(self, cluster: Cluster, refs: Iterable[Ref]) -> dict[Ref, str]:
        """Has the server try each request on a Lease in each namespace, and store nothing."""

        def attempt(ref: Ref) -> str:
            lease = _new_lease(ref, "", resourceVersion="1")
            try:
                with _ignoring(409):
                    cluster.create(_new_lease(ref, ""), dry_run=True)
                with _ignoring(404):
                    cluster.get(lease.ref)
                with _ignoring(404, 409):
                    cluster.patch(lease, {"metadata": {}}, dry_run=True)
                with _ignoring(404, 409):
                    cluster.delete(lease, dry_run=True)
            except Refused as error:
                return cannot_copy(str(error))
            return ""

        samples = {ref.namespace: ref for ref in refs}.values()
        with ThreadPoolExecutor(PARALLEL_WRITES) as pool:
            reasons = zip(samples, pool.map(attempt, samples), strict=True)
            return {ref: reason for ref, reason in reasons if reason}

    def write(
        self, cluster: Cluster, ref: Ref, resource: Resource | None, change: Change, deadline: float
    ) -> Resource | None:
        """Decides again from a fresh reading whenever someone else wrote first. None if deleted."""
        stale = isinstance(resource and self.recover(resource), Recovered)
        while resource is not None:
            try:
                if stale:
                    resource = _get(cluster, ref)
                    self._read_again(cluster, ref)
                if resource is not None:
                    return self._write_once(cluster, resource, change)
            except Refused as error:
                if error.status not in (404, 409) or (stale and time.monotonic() >= deadline):
                    raise
                stale = True
        if holds := _summary(self._copy(ref)).held_for:
            self.absent[ref] = holds
        return None

    def release_absent(self, cluster: Cluster, ref: Ref, services: Collection[str]) -> None:
        """Drops the holds for `services` from the Lease of an object that has been deleted."""
        while True:
            self._read_again(cluster, ref)
            text = self._copy(ref)
            holds = _summary(text).held_for
            if text is None or set(services).isdisjoint(holds):
                return
            others = [name for name in holds if name not in services]
            kept = json.dumps(json.loads(text) | {"heldFor": others}, separators=(",", ":"))
            with _ignoring(404, 409):
                self._set_copy(cluster, ref, kept if others else None)
                return

    def _write_once(self, cluster: Cluster, resource: Resource, change: Change) -> Resource:
        ref, seen = resource.ref, self.recover(resource)
        patch = change(seen)
        annotations = dig_mapping(patch, "metadata", "annotations")
        text = annotations.get(RECORD, seen.annotations.get(RECORD))
        is_held = bool(_summary(text).held_for)
        if patch is not None:
            earlier = self._copy(ref)
            copies = is_held and not self.unread
            marks: Json = {RECORD: text}
            if ref.kind in HOLDABLE_KINDS and (copies or text is None):
                marks[COPY] = _lease_ref(ref).name if copies else None
            is_marked = all(resource.annotations.get(key) == each for key, each in marks.items())
            # After a new copy, even a patch that changes nothing shows that the reading was fresh.
            if (copies and self._set_copy(cluster, ref, text)) or patch or not is_marked:
                marks = annotations | marks
                try:
                    resource = cluster.patch(resource, patch | {"metadata": {"annotations": marks}})
                except Refused as error:
                    if error.status < 500:  # so the patch was certainly not stored
                        with suppress(Refused):
                            self._set_copy(cluster, ref, earlier)
                    raise
        if not is_held and (patch is not None or seen is resource):
            self._set_copy(cluster, ref, None)
        return resource

    def _copy(self, ref: Ref) -> str | None:
        lease = self.leases.get(ref)
        return str(lease.annotations.get(RECORD, "")) if lease else None

    def _set_copy(self, cluster: Cluster, ref: Ref, text: str | None) -> bool:
        """Whether that took a write."""
        if text == self._copy(ref):
            return False
        if text is None:
            cluster.delete(self.leases[ref])
            del self.leases[ref]
        elif lease := self.leases.get(ref):
            self.leases[ref] = cluster.patch(lease, {"metadata": {"annotations": {RECORD: text}}})
        else:
            self.leases[ref] = cluster.create(_new_lease(ref, text))
        return True

    def _read_again(self, cluster: Cluster, ref: Ref) -> None:
        self.leases.pop(ref, None)
        if not self.unread and (lease := _get(cluster, _lease_ref(ref))):
            self.leases[ref] = lease


def read_store(cluster: Cluster, present: Collection[Ref]) -> Store:
    try:
        leases = cluster.list_all("Lease", selector=COPY).resources
    except Refused as error:
        return Store(unread=why_unlisted("Lease", error))
    store = Store()
    for lease in leases:
        if lease.labels[COPY] != _LAYOUT:
            raise OperationError(f"{lease.ref} is from a later release; upgrade kubesynth")
        kind, _, name = dig_text(lease.spec, "holderIdentity").partition("/")
        ref = Ref(lease.namespace, name, kind)
        if _lease_ref(ref) == lease.ref:
            store.leases[ref] = lease
            if ref not in present:
                store.absent[ref] = _summary(lease.annotations.get(RECORD)).held_for
    return store


def cannot_copy(why: str) -> str:
    return (
        f"its record can't be kept safe in a Lease: {why}; ask for get, list, create, patch and "
        "delete on leases"
    )


def _lease_ref(ref: Ref) -> Ref:
    name = f"kubesynth-{ref.kind.lower()}-{ref.name}"
    if len(name) > _LONGEST_NAME:
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        name = name[: _LONGEST_NAME - len(digest)] + digest
    return Ref(ref.namespace, name, "Lease")


def _new_lease(ref: Ref, text: str, **more: str) -> Resource:
    """It has no owner, so that it outlasts an object that is deleted and made again.

    Nor has it the object's labels, by which Argo CD or Flux would take it for theirs.
    """
    metadata = {
        "name": _lease_ref(ref).name,
        "namespace": ref.namespace,
        "labels": {COPY: _LAYOUT},
        "annotations": {RECORD: text},
    }
    spec = {"holderIdentity": f"{ref.kind}/{ref.name}"}
    return Resource({"kind": "Lease", "metadata": metadata | more, "spec": spec})


def _summary(text: str | None) -> _Summary:
    """Of either kind of record. It is empty if there is none, or if it can't be read."""
    try:
        record = json.loads(text or "")
    except (ValueError, RecursionError):
        record = None
    return _Summary(list(map(str, dig_list(record, "heldFor"))), dig_text(record, "since"))


def _get(cluster: Cluster, ref: Ref) -> Resource | None:
    with _ignoring(404):
        return cluster.get(ref)
    return None


@contextmanager
def _ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status not in statuses:
            raise
