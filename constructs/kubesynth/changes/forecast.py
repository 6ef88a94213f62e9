"""What `terraform plan` would do to one stack, as far as the two outputs tell."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from kubesynth.changes.documents import OTHER_STACK, AnyOrder, Stack, type_of
from kubesynth.changes.instances import destination, shared_instances
from kubesynth.changes.records import is_regional, record_of
from kubesynth.changes.trees import at, canonical, entries, listed
from kubesynth.core.trees import map_strings
from kubesynth.terraform.references import REFERENCE, references, split

# No provider replaces a resource for a change to one of these.
_NEVER_REPLACING = {
    *("connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"),
    *("tags", "tags_all", "timeouts"),
}
_NEVER_IGNORED = ("lifecycle", "provisioner")


class Cause(NamedTuple):
    """Why a value differs."""

    argument: str
    follows: str | None = None  # The new resource that the value comes from.
    certain: bool = True

    def __str__(self) -> str:
        if self.follows:
            return f"{self.argument} comes from {self.follows}, which is created anew"
        return f"{self.argument} {'changes' if self.certain else 'may change'}"


class Kept(NamedTuple):
    """A resource that both versions have, under its new address."""

    address: str
    old: Any
    new: Any


class _NotKnownYet(Exception):
    """The value comes from a resource that the apply creates. Its address is the message."""


class Forecast:
    # A real plan does, also for a type with no record.
    knows_replacements = False

    def __init__(self, name: str, old: Stack, new: Stack, stacks: Mapping[str, "Forecast"]) -> None:
        self.name, self.old, self.new = name, old, new
        self._stacks = stacks
        self.destination = {address: destination(address, new) for address in old.resources}
        self.origin: dict[str, str] = {}
        for was, to in self.destination.items():
            # Terraform moves nothing onto an address that is taken.
            if to and to in new.resources and (to == was or to not in self.origin):
                self.origin[to] = was
        self.created = [address for address in new.resources if address not in self.origin]
        self.deleted = [
            address
            for address, to in self.destination.items()
            if to is not None and self.origin.get(to) != address
        ]
        self._kept: dict[str | None, tuple[Kept, ...]] = {}
        self._causes: dict[str, Cause | None] = {}
        self._settled: dict[str, tuple[Any, Any]] = {}
        self._templates: dict[tuple[str, bool, bool], Any] = {}
        # While this is set, what a new resource gives stays a reference to it.
        self._is_lenient = False
        self._open: set[tuple[str, bool]] = set()

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether the stack is the same, and so is each one that it reads."""
        others = (self._stacks[name] for name in self.new.stacks_read() if name in self._stacks)
        return all(stack.old.blocks == stack.new.blocks for stack in (self, *others))

    @cached_property
    def affected(self) -> set[str]:
        """Each block that differs, and each that may name such a one. The rest needs no look."""
        texts = {address: canonical(body) for address, body in self.new.blocks.items()}
        same = {
            address: texts[address]
            for address, body in self.old.blocks.items()
            if texts.get(address) == canonical(body) and not address.startswith(OTHER_STACK)
            if self.destination.get(address, address) == address
            if self.origin.get(address, address) == address
        }
        found = pending = (self.old.blocks.keys() | texts.keys()) - same.keys()
        while pending:
            names = [canonical(address)[1:-1] for address in pending]
            pending = {a for a in same.keys() - found if any(name in same[a] for name in names)}
            found = found | pending
        return found

    @cached_property
    def used_by_unknown_types(self) -> set[str]:
        """The addresses that the resources with no record name."""
        users = (b for a, b in self.new.resources.items() if not record_of(type_of(a)).is_judged)
        return {address for user in users for address in references(user)}

    def is_ours(self, address: str) -> bool:
        """Whether kubesynth wrote the resource, and not the user."""
        stack = self.new if address in self.new.resources else self.old
        return address not in stack.users_own

    def settled(self, resource: Kept) -> tuple[Any, Any]:
        """Its arguments before and after, with references followed, and without unset ones."""
        if resource.address not in self._settled:
            self._settled[resource.address] = (
                _applied(self._resolved_as(True, resource.old, False), resource.new),
                _applied(self._resolved_as(True, resource.new, True), resource.new),
            )
        return self._settled[resource.address]

    def kept(self, kind: str | None = None) -> tuple[Kept, ...]:
        if kind not in self._kept:
            self._kept[kind] = tuple(
                Kept(address, self.old.resources[self.origin[address]], body)
                for address, body in self.new.resources.items()
                if address in self.origin and kind in (None, type_of(address))
            )
        return self._kept[kind]

    def added(self) -> list[Kept]:
        """The created resources, each as one that had no arguments."""
        return [Kept(address, {}, self.new.resources[address]) for address in self.created]

    def updated(self, kind: str) -> list[Kept]:
        """The kept resources of a type that are not replaced."""
        return [found for found in self.kept(kind) if not self.replacement(found.address)]

    def destroys(self, old_address: str) -> bool:
        """Whether a resource is deleted or replaced."""
        address = self.destination.get(old_address)
        return old_address in self.deleted or bool(address and self.replacement(address))

    def changed(self, resource: Kept, also: Iterable[str] = ()) -> list[str]:
        """The arguments that differ, of those that could replace a resource."""
        given = resource.old.keys() | resource.new.keys()
        return [
            argument
            for argument in sorted(given - _NEVER_REPLACING.difference(also))
            if not _ignores(resource.new, argument)
            and self.difference(argument, resource.old.get(argument), resource.new.get(argument))
        ]

    def replacement(self, address: str) -> Cause | None:
        """Why a kept resource is replaced, if it is."""
        if address not in self.affected:
            return None
        if address not in self._causes:
            self._causes[address] = None  # Ends a cycle, which Terraform will refuse anyway.
            self._causes[address] = next(filter(None, self._replacing_changes(address)), None)
        return self._causes[address]

    def difference(
        self, argument: str, old: Any, new: Any, *, unordered: bool = False
    ) -> Cause | None:
        """Compares two values once their references are followed."""
        try:
            values = [self._resolved(old, False), self._resolved(new, True)]
        except _NotKnownYet as source:
            return Cause(argument, follows=str(source))
        if unordered:
            values = [sorted(map(canonical, listed(value))) for value in values]
        if canonical(values[0]) == canonical(values[1]):
            return None
        return Cause(argument, certain="${" not in canonical(values))

    def values(self, resource: Kept, argument: str) -> tuple[Any, Any]:
        """An argument before and after. What only Terraform can know stays an expression."""
        before = self._resolved(at(resource.old, argument), False)
        if _ignores(resource.new, argument):
            return before, before
        try:
            return before, self._resolved(at(resource.new, argument), True)
        except _NotKnownYet:
            return before, at(resource.new, argument)

    def changes(self, kind: str, argument: str) -> Iterator[tuple[Kept, Any, Any]]:
        """The resources whose argument changes in place, with its old and new value."""
        for resource in self.updated(kind):
            old, new = self.values(resource, argument)
            if old != new:
                yield resource, old, new

    def before(self, address: str) -> Any:
        """A block of the old stack, with each reference followed as far as the output tells."""
        return self._resolved(self.old.blocks[address], False)

    def _replacing_changes(self, address: str) -> Iterator[Cause | None]:
        origin, kind = self.origin[address], type_of(address)
        old, new = self.old.resources[origin], self.new.resources[address]
        # Without an argument of its own, a resource stays where it is, whatever its provider says.
        if is_regional(kind) and (region := at(new, "region")):
            before = at(old, "region") or at(self.old.provider_of(origin), "region")
            yield self.difference("region", before, region)
        for argument in record_of(kind).arguments:
            if not _ignores(new, argument.path):
                values = shared_instances(old, new, *argument.deciding_values(old, new))
                unordered = argument.unordered or isinstance(at(new, argument.path), AnyOrder)
                yield self.difference(argument.path, *values, unordered=unordered)
        for trigger in listed(at(new, "lifecycle.replace_triggered_by")):
            if self._fires(str(trigger).strip("${}")):
                yield Cause(f"its trigger {trigger}")

    def _fires(self, trigger: str) -> bool:
        """A `replace_triggered_by` entry fires on a change, and not when its resource is new."""
        reference = REFERENCE.fullmatch(trigger)
        if reference is None or (address := reference["address"]) not in self.origin:
            return False
        if reference["attribute"]:
            return bool(self.difference("", f"${{{trigger}}}", f"${{{trigger}}}"))
        old, new = self.old.resources[self.origin[address]], self.new.resources[address]
        return bool(self.difference("", _arguments(old), _arguments(new)))

    def _resolved_as(self, is_lenient: bool, value: Any, is_new: bool) -> Any:
        was_lenient, self._is_lenient = self._is_lenient, is_lenient
        try:
            return self._resolved(value, is_new)
        finally:
            self._is_lenient = was_lenient

    def _resolved(self, value: Any, is_new: bool) -> Any:
        def text_of(reference: re.Match[str]) -> str:
            return canonical(self._referent(reference, is_new))

        def resolve(template: str) -> Any:
            parts = split(template)
            for index in range(1, len(parts), 2):
                if reference := REFERENCE.fullmatch(parts[index]):
                    found = self._referent(reference, is_new)
                    if parts == ["", reference[0], ""]:
                        return found
                    parts[index] = found if isinstance(found, str) else canonical(found)
                else:
                    parts[index] = f"${{{REFERENCE.sub(text_of, parts[index])}}}"
            return "".join(parts)

        def remembered(template: str) -> Any:
            if "${" not in template:
                return template
            if (key := (template, is_new, self._is_lenient)) not in self._templates:
                self._templates[key] = resolve(template)
            return self._templates[key]

        return map_strings(value, remembered)

    def _referent(self, reference: re.Match[str], is_new: bool) -> Any:
        key = reference[0], is_new
        if key in self._open or reference["address"] not in self._side(is_new).blocks:
            return f"${{{reference[0]}}}"
        self._open.add(key)
        try:
            return self._look_up(reference["address"], reference["attribute"], is_new)
        finally:
            self._open.remove(key)

    def _look_up(self, address: str, attribute: str, is_new: bool) -> Any:
        body = self._side(is_new).blocks[address]
        if address in self._side(is_new).resources:
            return self._attribute(address, attribute, is_new)
        if address.startswith(OTHER_STACK):
            if other := self._stacks.get(address.removeprefix(OTHER_STACK)):
                output = other._side(is_new).blocks.get(attribute.replace(".outputs.", "output."))
                return other._resolved_as(self._is_lenient, at(output, "value"), is_new)
        elif address.startswith("data."):  # The same query gives the same answer.
            if attribute.removeprefix(".") in body:
                return self._resolved(body[attribute.removeprefix(".")], is_new)
            source = address.rpartition(".")[0]
            return f"${{{source}{canonical(self._resolved(_arguments(body), is_new))}{attribute}}}"
        elif address.startswith("local.") or "default" in body:
            found = self._resolved(
                body if address.startswith("local.") else body["default"], is_new
            )
            return f"${{{canonical(found)}{attribute}}}" if attribute else found
        return f"${{{address}{attribute}}}"

    def _attribute(self, address: str, attribute: str, is_new: bool) -> Any:
        current = address if is_new else self.destination[address] or address
        argument = attribute.removeprefix(".")
        if (type_of(address), argument) == ("terraform_data", "output"):
            argument = "input"
        versions = [
            self.old.resources.get(self.origin.get(current, "") if is_new else address),
            self.new.resources.get(current),
        ]
        is_given = all(argument in body for body in versions if body is not None)
        if is_given and not _ignores(versions[1], argument):
            return self._resolved(self._side(is_new).resources[address][argument], is_new)
        if (
            is_new
            and not self._is_lenient
            and (address not in self.origin or self.replacement(address))
        ):
            raise _NotKnownYet(address)
        return f"${{{current}{attribute}}}"

    def _side(self, is_new: bool) -> Stack:
        return self.new if is_new else self.old


def _arguments(body: Any) -> dict[str, Any]:
    return {key: value for key, value in entries(body) if key not in ("depends_on", "lifecycle")}


def _applied(value: Any, body: Any, path: str = "") -> Any:
    """Without what the body ignores or leaves unset. To Helm and Kubernetes, empty is a value."""
    if path in ("values.", "manifest.", "configuration_values.", "lifecycle."):
        return value
    if isinstance(value, list):
        return [_applied(item, body, path) for item in value]
    if not isinstance(value, dict):
        return value
    given = (key for key in value if not _ignores(body, f"{path}{key}") or key in _NEVER_IGNORED)
    kept = {key: _applied(value[key], body, f"{path}{key}.") for key in given}
    return {key: item for key, item in kept.items() if item not in (None, "", {}, "${null}")}


def _ignores(body: Any, argument: str) -> bool:
    if not at(body, "lifecycle"):
        return False
    ignored = [
        str(path).replace("[0]", "") for path in listed(at(body, "lifecycle.ignore_changes"))
    ]
    return any(path == "all" or f"{argument}.".startswith(f"{path}.") for path in ignored)
