"""Makes a provider's bindings load one resource at a time.

The stock packages import all of their resources, 2,212 of them for AWS, in Python and again in
Node.js. This module does the Python half, and provider_loading.js the other. Every usual form of
import goes on working. A package that is loaded already, or is another release, loads as stock.
"""

import atexit
import functools
import importlib
import os
import sys
import typing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from types import ModuleType, SimpleNamespace

from kubesynth._runtime import PROVIDER_PREFIX, speed_patches_on
from kubesynth._runtime.folders import cache_folder, writing_to
from kubesynth._runtime.nodejs import start_nodejs
from kubesynth._runtime.progress import working
from kubesynth.errors import OperationError

# The releases whose generated code the patches were written against.
RELEASES = {"aws": "21.22.1", "helm": "12.1.2", "kubernetes": "12.1.1", "random": "12.0.1"}
_CACHE = "kubesynth-resources-1"  # Raise the number when the files' format changes.
_EXTRACTOR = Path(__file__).with_name("provider_archive.py")


class ProviderPackage:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.assembly = f"@cdktf/provider-{name}"
        self.version = RELEASES[name]
        self.tarball = folder / "_jsii" / f"provider-{name}@{self.version}.jsii.tgz"
        self._extractor: Popen[bytes] | None = None
        self._has_answered = False

    @property
    def cache(self) -> Path:
        return cache_folder() / _CACHE / f"{self.name}-{self.version}"

    def prepare_extraction(self) -> list[str]:
        """Make the cache's folder, and give the command that fills it."""
        with writing_to(cache_folder()):
            self.cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.cache.mkdir(mode=0o700, exist_ok=True)
        return [sys.executable, "-S", "-P", str(_EXTRACTOR), str(self.tarball), str(self.cache)]

    def resources(self) -> list[str]:
        names = os.listdir(self.folder)  # noqa: PTH208  Thousands of Paths would be slow to make.
        return sorted(name for name in names if name.isidentifier() and name[0] != "_")

    def extract(self, resource: str) -> None:
        key = resource.replace("_", "")
        if (self.cache / f"{key}.json").exists():
            return
        extractor = self.start_extractor()
        assert extractor.stdin and extractor.stdout
        label = f"First use: reading the {self.name} provider's package"
        with nullcontext() if self._has_answered else working(label):
            with suppress(BrokenPipeError):  # It has ended, and its last line says why.
                extractor.stdin.write(f"{key}\n".encode())
            answer = extractor.stdout.readline()
        self._has_answered = True
        if not answer or answer.strip():
            reason = answer.decode(errors="replace").strip()
            raise OperationError(reason or f"can't read {resource} from {self.tarball}")

    def start_extractor(self) -> Popen[bytes]:
        """It reads the tarball through once, and then answers in milliseconds."""
        if self._extractor is None or self._extractor.poll() is not None:
            command = self.prepare_extraction()
            self._extractor = Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            atexit.register(_stop, self._extractor)
        return self._extractor


def _stop(process: Popen[bytes]) -> None:
    with process:
        process.kill()


@functools.cache
def installed(package: str) -> ProviderPackage | None:
    """None unless it is one of the releases above."""
    name = package.removeprefix(PROVIDER_PREFIX)
    spec = PathFinder.find_spec(package) if name in RELEASES and sys.executable else None
    if spec is None or spec.origin is None:
        return None
    found = ProviderPackage(name, Path(spec.origin).parent)
    return found if found.tarball.is_file() else None


@contextmanager
def expecting_providers(*names: str) -> Iterator[None]:
    """In a first run, read these providers' tarballs on another core while the block imports."""
    packages = [installed(PROVIDER_PREFIX + name) for name in names if speed_patches_on()]
    new = [package for package in packages if package and not package.cache.exists()]
    if not new:
        yield
        return
    with working("First run: preparing the providers"):
        for package in new:
            package.start_extractor()
        yield


if typing.TYPE_CHECKING:
    from kubesynth._runtime.calls import Hook

# The functions that a binding takes its hints from have no forward references to resolve.
_TYPING_WITH_PLAIN_HINTS = SimpleNamespace(
    **{**vars(typing), "get_type_hints": lambda stub: stub.__annotations__}
)
# cdktf's have, and it would resolve them anew for each call.
_TYPING_WITH_KEPT_HINTS = SimpleNamespace(
    **{**vars(typing), "get_type_hints": functools.cache(typing.get_type_hints)}
)


def provider_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    parent, _, child = name.partition(".")
    if child and not isinstance(getattr(sys.modules[parent], "__loader__", None), _PackageLoader):
        return None
    package = installed(parent)
    spec = PathFinder.find_spec(name, path) if package else None
    if package is None or spec is None or spec.origin is None:
        return None
    loader = {"": _PackageLoader, "_jsii": _AssemblyLoader}.get(child, _ResourceLoader)
    spec.loader = loader(name, spec.origin, package)
    return spec


@functools.cache
def _providers_in_nodejs() -> "Hook | None":
    """None if provider_loading.js doesn't fit this release of jsii."""
    start_nodejs()
    vars(importlib.import_module("cdktf")).update(typing=_TYPING_WITH_KEPT_HINTS)
    from jsii.errors import JSIIError

    from kubesynth._runtime.calls import Hook, load_hook

    load_hook("cdktf_loading")  # In case the app imported cdktf before kubesynth.
    load_hook("provider_loading")
    hook = Hook("kubesynth-providers")
    try:
        return hook if hook.call("fits") else None
    except (JSIIError, RuntimeError):
        return None


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, package: ProviderPackage) -> None:
        super().__init__(name, path)
        self.package = package


class _PackageLoader(_Loader):
    """Stands in for the package's __init__, which does nothing but import."""

    def exec_module(self, module: ModuleType) -> None:
        if _providers_in_nodejs() is None:
            module.__loader__ = SourceFileLoader(self.name, self.path)
            module.__loader__.exec_module(module)
            return

        def attribute(name: str) -> object:
            if name == "__all__":
                return self.package.resources()
            if name.isidentifier() and (self.package.folder / name / "__init__.py").is_file():
                return importlib.import_module(f"{self.name}.{name}")
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        vars(module).update(__getattr__=attribute, __dir__=self.package.resources)
        importlib.import_module(f"{self.name}._jsii")


class _AssemblyLoader(_Loader):
    """Stands in for the module that would hand Node.js the whole tarball."""

    def exec_module(self, module: ModuleType) -> None:
        import jsii

        package, parent = self.package, self.name.partition(".")[0]
        identity = package.assembly, package.version
        _nodejs().call_ahead("add", *identity, str(package.cache), *package.prepare_extraction())
        # With this, jsii imports a resource that it first meets in an answer from Node.js.
        vars(module)["_SUBMODULE_FQN_MAP"] = {
            f"{package.assembly}.{_camel_case(name)}": f"{parent}.{name}"
            for name in package.resources()
        }
        no_kernel = SimpleNamespace(load=lambda *_: None)
        assembly = jsii.JSIIAssembly.load(
            *identity, parent, package.tarball.name, _kernel=no_kernel
        )
        vars(module).update(__jsii_assembly__=assembly, __all__=["__jsii_assembly__"])


class _ResourceLoader(_Loader):
    """Keeps a resource's run-time type checks, and spares it the work on unset arguments."""

    def exec_module(self, module: ModuleType) -> None:
        resource = self.name.split(".")[1]
        self.package.extract(resource)
        _nodejs().hint("prepare", self.package.assembly, resource)
        with _remembering_versions():
            super().exec_module(module)
        check_type = module.check_type

        def check_if_given(argname: str, value: object, expected_type: object) -> None:
            # Most arguments are unset, and a required one that is fails a check of its own.
            if value is not None:
                check_type(argname, value, expected_type)

        vars(module).update(check_type=check_if_given, typing=_TYPING_WITH_PLAIN_HINTS)
        for kind in vars(module).values():
            if isinstance(kind, type) and (fields := vars(kind).get("__jsii_name_mapping__")):
                kind.__jsii_name_mapping__ = _GivenFields(kind, fields)  # type: ignore[attr-defined]


@contextmanager
def _remembering_versions() -> Iterator[None]:
    """Each resource searches the installed packages anew for typeguard's version."""
    metadata = vars(importlib.import_module("importlib.metadata"))
    version = metadata["version"]
    metadata["version"] = _remembering(version)
    try:
        yield
    finally:
        metadata["version"] = version


_remembering = functools.cache(functools.cache)


class _GivenFields:
    """A struct lists only the fields that it was given. Node.js would get the rest to drop them."""

    def __init__(self, kind: type, fields: dict[str, str]) -> None:
        self._kind, self._fields = kind, fields

    def __get__(self, struct: object, _: type) -> dict[str, str]:
        if type(struct) is not self._kind:  # A subclass may compute a field.
            return self._fields
        given = vars(struct)["_values"]
        return {name: sent for name, sent in self._fields.items() if name in given}


def _nodejs() -> "Hook":
    return typing.cast("Hook", _providers_in_nodejs())


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
