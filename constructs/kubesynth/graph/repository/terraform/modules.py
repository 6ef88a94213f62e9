"""Works out the resources of a module: its variables, locals, repeats and calls."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from kubesynth.core.reading.hcl import NotFixed
from kubesynth.core.text_files import read_text
from kubesynth.core.trees import dig, merged
from kubesynth.errors import InputError
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.objects import COMPUTED, Json
from kubesynth.graph.repository.kustomize import real
from kubesynth.graph.repository.terraform.expressions import Evaluator, as_type, items_of, text_of
from kubesynth.graph.repository.terraform.resources import (
    Instance,
    is_terraform,
    read_instances,
    resting_on_defaults,
)
from kubesynth.graph.repository.terraform.syntax import (
    LABELS,
    Block,
    as_written,
    read_assignments,
    read_blocks,
)

_NO_VALUES = ("//", "count", "for_each", "depends_on", "provider", "providers", "lifecycle")
_MOST_INSTANCES = 5000


@dataclass
class Sources:
    """The parsed folders. No file outside `top` is read as a value."""

    top: Path
    is_wanted: Callable[[Path], bool]
    errors: dict[Path, InputError] = field(default_factory=dict)
    used_files: set[Path] = field(default_factory=set)
    _blocks: dict[Path, dict[tuple[str, ...], Block]] = field(default_factory=dict)

    def blocks(self, folder: Path) -> dict[tuple[str, ...], Block]:
        """By their type and labels. Each local is a block of its own."""
        if real(folder) not in self._blocks:
            found = self._blocks[real(folder)] = {}
            files = [f for f in folder.glob("[!.]*") if is_terraform(f) and f.is_file()]
            files.sort(key=lambda file: ("override." in file.name, file.name))
            for file in filter(self.is_wanted, files):
                try:
                    for key, block in read_blocks(file):
                        earlier = found.get(key, block)
                        found[key] = earlier._replace(body=merged(earlier.body, block.body))
                except InputError as error:
                    self.errors[file] = error
        return self._blocks[real(folder)]

    def called_from(self, folder: Path) -> Iterator[Path]:
        for (kind, *_), block in self.blocks(folder).items():
            if kind == "module" and (child := Module(self, folder).folder_of(block)):
                yield real(child)


def read_modules(folders: list[Path], sources: Sources, namespace: str) -> Manifests:
    """A folder that another calls as a module is read only through that call."""
    called = {child for folder in folders for child in sources.called_from(folder)}
    found = Manifests()
    for folder in (each for each in folders if real(each) not in called):
        root = Module(sources, folder)
        read = read_instances(root.instances(), namespace)
        found.add(read)
        if root.took_defaults:
            doubting = read_instances(Module(sources, folder, False).instances(), namespace)
            found.findings += resting_on_defaults(read, doubting)
    return found


@dataclass
class Module(Evaluator):
    """One call of a module. `arguments` is None for a root, whose defaults a run may replace."""

    sources: Sources
    folder: Path
    takes_defaults: bool = True
    arguments: Json | None = None
    callers: tuple["Module", ...] = ()
    took_defaults: bool = False
    _known: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def instances(self) -> Iterator[Instance]:
        """Its resources. A module whose files are not here is one, of the type `module`."""
        for key, block in self.sources.blocks(self.folder).items():
            if key[0] in ("module", "resource"):
                name = ".".join(key[-2:])
                for index, made in self._made(key):
                    address = name + ("" if index is None else f"[{json.dumps(index)}]")
                    if not isinstance(made, Module):
                        yield Instance(address, key[-2], made, block.location)
                        continue
                    for each in made.instances():
                        yield each._replace(address=f"{address}.{each.address}")

    def folder_of(self, call: Block) -> Path | None:
        source = self.value(call.body.get("source"), {})
        if not isinstance(source, str) or not source.startswith(("./", "../")):
            return None
        folder = Path(os.path.normpath(self.folder / source))
        is_circular = any(real(folder) == real(each.folder) for each in (self, *self.callers))
        return None if is_circular or not self.sources.blocks(folder) else folder

    def file_text(self, name: str) -> str:
        file = real((*self.callers, self)[0].folder / name)
        if not file.is_relative_to(self.sources.top) or not file.is_file():
            raise NotFixed
        self.sources.used_files.add(file)
        return read_text(file)

    def referred_to(self, first: str, name: str) -> Any:
        if first == "path":
            return str(real((self if name == "module" else (*self.callers, self)[0]).folder))
        if first == "var":
            body = self.sources.blocks(self.folder)["variable", name].body
            value = self._once(("var", name), lambda: self._variable(name, body))
            return as_type(value, as_written(body.get("type")).partition("(")[0])
        if first == "local":
            body = self.sources.blocks(self.folder)["local", name].body
            return self._once(("local", name), lambda: self.value(body["value"], {}))
        if not first.removeprefix("data.").startswith(("module", "kubernetes_", "helm_")):
            return COMPUTED
        key = (*first.split("."), name)
        made = {
            index: each.outputs if isinstance(each, Module) else each
            for index, each in self._made(key if key[0] in LABELS else ("resource", *key))
        }
        return made.get(None, made)

    @cached_property
    def outputs(self) -> Json:
        return {
            key[1]: self.value(block.body.get("value"), {})
            for key, block in self.sources.blocks(self.folder).items()
            if key[0] == "output" and not self.value(block.body.get("sensitive"), {})
        }

    def _once(
        self, key: tuple[str, ...], work_out: Callable[[], Any], until: Any = COMPUTED
    ) -> Any:
        if key not in self._known:
            self._known[key] = until  # What a reference in a circle gets.
            self._known[key] = work_out()
        return self._known[key]

    def _variable(self, name: str, body: Json) -> Any:
        given = self._tfvars if self.arguments is None else self.arguments
        if self.value(body.get("sensitive"), {}):
            return COMPUTED
        if name in given:
            return given[name]
        if self.arguments is None:
            self.took_defaults = True
        has_default = "default" in body and self.takes_defaults
        return self.value(body["default"], {}) if has_default else COMPUTED

    @cached_property
    def _tfvars(self) -> Json:
        """Those that Terraform loads by itself."""
        given: Json = {}
        for pattern in ("terraform.tfvars", "terraform.tfvars.json", "*.auto.tfvars*"):
            for file in sorted(self.folder.glob(pattern)):
                if file.suffix in (".tfvars", ".json") and file.is_file():
                    with suppress(InputError):  # Such as one that is encrypted.
                        given |= self.value(read_assignments(file), {})
        return given

    def _made(self, key: tuple[str, ...]) -> list[tuple[Any, Any]]:
        """Each instance's index, with its values or its module."""
        block = self.sources.blocks(self.folder)[key]
        hidden = (*_NO_VALUES, "data") if "secret" in key[-2] else _NO_VALUES
        body = {name: each for name, each in block.body.items() if name not in hidden}

        def make(names: Json) -> Any:
            values = self.value(body, names)
            if key[0] == "module" and (folder := self.folder_of(block)):
                return Module(self.sources, folder, True, values, (*self.callers, self))
            if key[-2].startswith("kubernetes_namespace"):
                values["id"] = dig(values, "metadata", 0, "name", default=COMPUTED)
            return values

        repeats = self._repeats(block.body)
        return list(self._once(key, lambda: [(index, make(names)) for index, names in repeats], []))

    def _repeats(self, body: Json) -> Iterator[tuple[Any, Json]]:
        """Where their number is not known, one instance stands for all."""
        if "for_each" in body:
            for key, value in items_of(as_type(self.value(body["for_each"], {}), "set")):
                yield text_of(key), {"each": {"key": key, "value": value}}
        elif isinstance(count := self.value(body.get("count"), {}), Decimal):
            for index in range(int(min(count, Decimal(_MOST_INSTANCES)))):
                yield index, {"count": {"index": Decimal(index)}}
        else:
            yield None, {"count": COMPUTED}
