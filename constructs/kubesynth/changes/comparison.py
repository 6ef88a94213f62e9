"""Two outputs side by side: what the rules and the report both read."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from types import MappingProxyType
from typing import Any, NamedTuple

from kubesynth.changes.documents import (
    Documents,
    Identity,
    Stack,
    manifest_of,
    objects_used_by,
    parse_output,
)
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.trees import at
from kubesynth.output.files import MANIFEST_DIR, Output


class KubernetesObject(NamedTuple):
    place: str  # The name of its cluster, or of its stack.
    address: str | None  # Set if Terraform delivers it.
    old: Any
    new: Any

    @property
    def identity(self) -> Identity:
        return Identity.of(self.old or self.new)

    @property
    def runs_pods(self) -> bool:
        return at(self.old or self.new, "spec.template") is not None

    @property
    def subject(self) -> str:
        """Unique in its place. A stack may deliver the same object to several clusters."""
        return self.address or str(self.identity)


class Comparison:
    # Each stack that seems to be a removed one under a new name, with its former name.
    renamed: Mapping[str, str] = MappingProxyType({})

    def __init__(self, old: Output, new: Output) -> None:
        # Parsing YAML is most of the work, and most clusters don't change.
        changed = {_folder(path) for path in old | new if old.get(path) != new.get(path)}
        same = {p for p in old if p.startswith(MANIFEST_DIR) and _folder(p) not in changed}
        self.old, self.new = (
            parse_output({path: side[path] for path in side.keys() - same}) for side in (old, new)
        )
        self.renamed = _renames(self.old, self.new)
        for name, former in self.renamed.items():
            self.old.stacks[name] = self.old.stacks.pop(former)
        self.forecasts: dict[str, Forecast] = {}
        by_any_name: dict[str, Forecast] = {}
        for name, stack in self.new.stacks.items():
            if name in self.old.stacks:
                forecast = Forecast(name, self.old.stacks[name], stack, by_any_name)
                self.forecasts[name] = by_any_name[name] = forecast
                by_any_name[self.renamed.get(name, name)] = forecast
        self._index()

    def _index(self) -> None:
        """All that follows from `old`, `new` and `forecasts`."""
        self.added_stacks = [name for name in self.new.stacks if name not in self.forecasts]
        self.removed_stacks = [name for name in self.old.stacks if name not in self.forecasts]
        self.clusters = sorted(self.old.clusters | self.new.clusters)
        self.objects = [*self._manifest_objects(), *self._terraform_objects()]
        self._places: dict[str, list[KubernetesObject]] = {}
        for found in self.objects:
            self._places.setdefault(found.place, []).append(found)

    def with_added_stacks(self) -> dict[str, Forecast]:
        """The forecasts, and for each new stack one from nothing."""
        stacks = self.new.stacks
        return self.forecasts | {n: Forecast(n, Stack(), stacks[n], {}) for n in self.added_stacks}

    def objects_in(self, place: str) -> list[KubernetesObject]:
        return self._places.get(place, [])

    def existed(self, place: str) -> bool:
        return place in self.forecasts or place in self.old.clusters

    def written(self, found: KubernetesObject) -> Any:
        """All of the new object, of which a typed resource's manifest has only a part."""
        return self.new.stacks[found.place].resources[found.address] if found.address else found.new

    def users_in(self, place: str, new: bool) -> dict[Identity, Identity]:
        """Each object that another needs, before or after the change, with one such user."""
        # A workload comes last, and so is the one that is named.
        objects = sorted(self.objects_in(place), key=lambda found: found.runs_pods)
        return {
            used: found.identity
            for found in objects
            for used in objects_used_by(found.new if new else found.old)
        }

    def _manifest_objects(self) -> Iterator[KubernetesObject]:
        for name in self.clusters:
            old, new = (side.clusters.get(name, {}) for side in (self.old, self.new))
            for key in old | new:
                before, after = (side[key].manifest if key in side else None for side in (old, new))
                yield KubernetesObject(name, None, before, after)

    def _terraform_objects(self) -> Iterator[KubernetesObject]:
        for name, address, old, new in self._resources():
            before, after = (body and manifest_of(address, body) for body in (old, new))
            if before and after and Identity.of(before) != Identity.of(after):
                yield KubernetesObject(name, address, before, None)
                yield KubernetesObject(name, address, None, after)
            elif before or after:
                yield KubernetesObject(name, address, before, after)

    def _resources(self) -> Iterator[tuple[str, str, Any, Any]]:
        for name in self.removed_stacks:
            yield from ((name, a, old, None) for a, old in self.old.stacks[name].resources.items())
        for name in self.added_stacks:
            yield from ((name, a, None, new) for a, new in self.new.stacks[name].resources.items())
        for name, forecast in self.forecasts.items():
            yield from ((name, *resource) for resource in forecast.kept())
            yield from ((name, a, forecast.old.resources[a], None) for a in forecast.deleted)
            yield from ((name, a, None, forecast.new.resources[a]) for a in forecast.created)


def _renames(old: Documents, new: Documents) -> dict[str, str]:
    """Pairs the stacks that go and come with mostly the same addresses, the most alike first."""
    pairs = []
    for former in old.stacks.keys() - new.stacks.keys():
        for name in new.stacks.keys() - old.stacks.keys():
            before, after = old.stacks[former].resources, new.stacks[name].resources
            if 2 * len(shared := before.keys() & after.keys()) > len(before):
                same = sum(before[address] == after[address] for address in shared)
                pairs.append((same, SequenceMatcher(None, former, name).ratio(), name, former))
    renames: dict[str, str] = {}
    for _, _, name, former in sorted(pairs, reverse=True):
        if name not in renames and former not in renames.values():
            renames[name] = former
    return renames


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
