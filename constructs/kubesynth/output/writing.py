"""Replaces the output on disk, all of it or none."""

import contextlib
import itertools
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kubesynth.errors import OperationError, printable, warn
from kubesynth.output.files import (
    GITIGNORE,
    INDEX,
    MANIFEST_DIR,
    TERRAFORM_DIR,
    TREES,
    Output,
    OutputFile,
    files_in,
    looks_synthesized,
    read_file,
    stray_paths,
    written_paths,
)
from kubesynth.output.ignoring import ignore_states, with_ignore_files
from kubesynth.output.replacing import (
    Change,
    apply_changes,
    locked,
    remove_empty_folders,
    remove_leftovers,
    signals_held,
)

_INDEX_HEADER = "# Files that kubesynth wrote here. It removes no others.\n"
_KEPT = ".kubesynth-kept"


def folders_named_by_cli() -> dict[str, Path]:
    """The cdktf and cdk8s commands each name a folder, and get only their own output."""
    variables = {TERRAFORM_DIR: "CDKTF_OUTDIR", MANIFEST_DIR: "CDK8S_OUTDIR"}
    return {tree: Path(os.environ[name]) for tree, name in variables.items() if os.getenv(name)}


def destinations(out: Path) -> dict[str, Path]:
    return folders_named_by_cli() or {tree: out / tree for tree in TREES}


def write_output(output: Output, trees: Mapping[str, Path]) -> None:
    """Write each named tree of the output into its folder, and say what that removes."""
    try:
        with contextlib.ExitStack() as held:
            for folder in sorted({os.path.realpath(folder) for folder in trees.values()}):
                held.enter_context(locked(Path(folder)))
            held.enter_context(signals_held())
            _write(output, trees)
        # The cdk8s command fails without its folder, even if there is no chart to write.
        if wanted := folders_named_by_cli().get(MANIFEST_DIR):
            wanted.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        place = error.filename2 or error.filename or " and ".join(map(str, trees.values()))
        raise OperationError(
            f"can't write {place}: {error.strerror}; the output is as it was"
        ) from None


def _write(output: Output, trees: Mapping[str, Path]) -> None:
    plans = [(folder, _plan_tree(files_in(output, tree), folder)) for tree, folder in trees.items()]
    for tree, folder in trees.items():
        paths = [*files_in(output, tree), *written_paths(folder)]
        remove_leftovers({folder, *((folder / path).parent for path in paths)})
    stacks = trees.get(TERRAFORM_DIR)
    ignores = ignore_states(files_in(output, TERRAFORM_DIR), stacks) if stacks else []
    apply_changes([*ignores, *(change for _, plan in plans for change in plan.changes)])
    for folder, plan in plans:
        # The cdktf command removes an old stack's folder itself, and fails if it is gone.
        if not folders_named_by_cli():
            for path in plan.removed:
                remove_empty_folders(path.parent, folder)
        for path in plan.removed:
            print(printable(f"removed {path}"), file=sys.stderr)
        for message in plan.warnings:
            warn(message)


@dataclass
class _Plan:
    changes: list[Change] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _plan_tree(files: Output, tree: Path) -> _Plan:
    """`files` are by their paths in the tree."""
    plan = _Plan()
    listed = written_paths(tree)
    files, users = with_ignore_files(files, tree, listed)
    _remove(plan, tree, sorted(listed - files.keys()), files)
    # Secrets come last, after the .gitignore that hides them.
    outdated = [path for path, file in files.items() if not _is_current(tree / path, file)]
    outdated.sort(key=lambda path: files[path].secret)
    for path in outdated:
        if path not in listed and read_file(tree / path) not in (None, files[path].text):
            _keep_copy(plan, tree, path)
    if (own := files.keys() - users) != listed:
        # The index comes before the new files, so that even a killed run leaves none unlisted.
        index = _INDEX_HEADER + "".join(f"{path}\n" for path in sorted(own))
        plan.changes.append(Change(tree / INDEX, OutputFile(index) if own else None))
    plan.changes += [Change(tree / path, files[path]) for path in outdated]
    plan.warnings += stray_warnings(files, tree)
    return plan


def stray_warnings(files: Output, tree: Path) -> list[str]:
    return [
        f"{tree / path} is not part of the output, and no {INDEX} lists it, so synth can't tell "
        "whether it wrote it; remove it yourself if it is stale"
        for path in sorted(stray_paths(tree) - files.keys())
    ]


def _remove(plan: _Plan, tree: Path, dropped: list[str], files: Output) -> None:
    staying = {_identity(tree / path) for path in files} if dropped else set()
    for path in dropped:
        file = tree / path
        if not file.is_file() or _identity(file) in staying:
            continue
        # The index is a committed file, so it must not reach just anything through a link.
        is_inside = file.parent.resolve().is_relative_to(tree.resolve())
        if is_inside or looks_synthesized(path) or file.name == GITIGNORE:
            plan.changes.append(Change(file, None))
            plan.removed.append(file)
        else:
            plan.warnings.append(f"{file} is behind a link, so it is left; remove it if stale")


def _identity(file: Path) -> object:
    """The same for two names of one file: through a linked folder, or in another case on macOS."""
    if os.path.lexists(file) and (status := file.lstat()).st_nlink == 1:
        return status.st_dev, status.st_ino
    return file.parent.resolve() / file.name


def _is_current(path: Path, file: OutputFile) -> bool:
    if not path.is_file() or (file.secret and path.stat().st_mode & 0o077):
        return False
    return path.stat().st_size == len(file.data) and path.read_bytes() == file.data


def _keep_copy(plan: _Plan, tree: Path, path: str) -> None:
    """Where neither git nor `kubectl apply` picks it up, since it may hold a secret."""
    names = (tree / _KEPT / f"{path}.{number}.orig" for number in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    text = (tree / path).read_bytes().decode(errors="surrogateescape")
    if (ignore := Change(tree / _KEPT / GITIGNORE, OutputFile("*\n"))) not in plan.changes:
        plan.changes.append(ignore)
    plan.changes.append(Change(copy, OutputFile(text, secret=True)))
    plan.warnings.append(
        f"{tree / path} was there already, and {INDEX} did not list it as synth's; "
        f"a copy of what it held is in {copy}"
    )
