"""Puts back what a cleaner or a half-restored CI cache took from a package in jsii's cache.

jsii trusts a package's folder as long as its marker is there. Files are put back one by one, each
whole or not at all, so that other runs can go on using the folder.
"""

import hashlib
import json
import os
import re
import tarfile
from contextlib import suppress
from pathlib import Path

import jsii

from kubesynth._runtime.folders import cache_folder, scratch_folder, writing_to
from kubesynth._runtime.provider_archive import save

_MARKER = ".jsii-runtime-package-cache"
_SIZES = "kubesynth-sizes-1"  # Raise the number when the files' format changes.
_NEVER_RUN = (".ts", ".map", ".md")


def repair_before_loading() -> None:
    load = jsii.kernel.load

    def repair_and_load(name: str, version: str, tarball: str) -> None:
        package = _CachedPackage(name, version, Path(tarball))
        is_cached = (package.folder / _MARKER).exists()
        if is_cached:
            with writing_to(cache_folder()):
                package.repair()
        load(name, version, tarball)
        if not is_cached:  # Node.js is still unpacking, so this is the cheapest time.
            with suppress(OSError, EOFError, tarfile.TarError):  # jsii reports a bad tarball.
                package.sizes()

    if not cache_folder().is_relative_to(scratch_folder()):
        vars(jsii.kernel)["load"] = repair_and_load


class _CachedPackage:
    def __init__(self, name: str, version: str, tarball: Path) -> None:
        self._tarball = tarball
        # This is how jsii names the folder.
        with tarball.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(f"\0{name}\0{version}".encode())
        release = re.sub(r"[^@a-z0-9_./-]+", "_", f"{name}/{version}")
        self.folder = cache_folder() / release / digest.hexdigest()

    def sizes(self) -> dict[str, int]:
        """Those of the tarball's files. Listing it takes too long to do in every run."""
        file = cache_folder() / _SIZES / f"{self.folder.name}.json"
        with suppress(OSError, ValueError):
            return dict(json.loads(file.read_bytes()))
        with tarfile.open(self._tarball) as tar:
            files = (each for each in tar if each.isfile() and not each.name.endswith(_NEVER_RUN))
            sizes = {_unpacked_name(each): each.size for each in files}
        file.parent.mkdir(mode=0o700, exist_ok=True)
        save(file, json.dumps(sizes).encode())
        return sizes

    def repair(self) -> None:
        self._drop_damaged_index()
        folder = f"{self.folder}/"
        damaged = {name for name, size in self.sizes().items() if _size(folder + name) != size}
        if not damaged:
            return
        with tarfile.open(self._tarball) as tar:
            for member in (each for each in tar if _unpacked_name(each) in damaged):
                if content := tar.extractfile(member):
                    file = self.folder / _unpacked_name(member)
                    file.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
                    save(file, content.read())
                    file.chmod(member.mode & 0o755)

    def _drop_damaged_index(self) -> None:
        """jsii writes these two itself, and again if one is missing, but not if one is short."""
        types = self.folder / ".jsii.runtime-defs.v1.jsonl"
        with suppress(FileNotFoundError):
            offsets = (self.folder / ".jsii.runtime-index.v1").read_bytes()
            if types.stat().st_size != int.from_bytes(offsets[-4:], "little"):
                types.unlink()


def _unpacked_name(member: tarfile.TarInfo) -> str:
    return member.name.partition("/")[2]


def _size(file: str) -> int | None:
    try:
        return os.stat(file).st_size  # noqa: PTH116  Thousands of Paths would be slow to make.
    except OSError:
        return None
