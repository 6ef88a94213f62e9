"""Replaces the output on disk, all of it or none."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from kubesynth.errors import OperationError, printable, warn
from kubesynth.output.files import (
    MANIFEST_DIR,
    TERRAFORM_DIR,
    TREES,
    Output,
    files_in,
    written_paths,
)
from kubesynth.output.ignoring import ignore_states
from kubesynth.output.planning import plan_tree
from kubesynth.output.replacing import apply_changes, locked, remove_empty_folders, remove_leftovers
from kubesynth.output.signals import signals_held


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
    plans = [(folder, plan_tree(files_in(output, tree), folder)) for tree, folder in trees.items()]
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
