"""`kubesynth synth` and `stacks`, which write and list the output."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kubesynth.cli.arguments import Out, SkipSynth, Source, synthesizing, working
from kubesynth.errors import InputError, OperationError

if TYPE_CHECKING:
    from kubesynth.output.files import Output


def synth(
    source: Source = None,
    out: Out = Path(),
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing. Print the difference, and fail on any."),
    ] = False,
    show_values: Annotated[
        bool,
        typer.Option("--show-values", help="With --check, print the values that may be secret."),
    ] = False,
) -> None:
    """Write Terraform JSON and Kubernetes manifests."""
    from kubesynth.cli.stored import render_and_remember
    from kubesynth.core.options import noting_typed_texts
    from kubesynth.output.writing import destinations, write_output

    with noting_typed_texts():
        with working("Synthesizing"):
            output = render_and_remember(source)
        if check:
            _check(output, out, show_values)
            return
    folders = destinations(out)
    write_output(output, folders)
    for tree, _, path in (path.partition("/") for path in sorted(output)):
        if tree in folders and path.endswith((".tf.json", ".k8s.yaml")):
            print(folders[tree] / path)


def _check(output: "Output", out: Path, show_values: bool) -> None:
    from kubesynth.output.checking import differences

    found = differences(output, out, None if show_values else _redact)
    if found:
        print(*found, sep="", end="", flush=True)
        files = "1 file is" if len(found) == 1 else f"{len(found)} files are"
        raise OperationError(f"{files} out of date; run the same command without --check")
    print("The output is up to date.")


def _redact(path: str, old: str, new: str) -> tuple[str, str] | None:
    """Imported only once a file differs, so that a check that passes doesn't pay for it."""
    from kubesynth.changes.hiding import redact

    return redact(path, old, new)


class StacksFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MATRIX = "matrix"


def stacks(
    source: Source = None,
    out: Out = Path(),
    format: Annotated[
        StacksFormat,
        typer.Option(
            "--format",
            "-o",
            case_sensitive=False,
            help="One name a line, or JSON with each stack's folder and what it depends on. "
            "`matrix` adds the jobs of a CI matrix to that JSON.",
        ),
    ] = StacksFormat.TEXT,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="In a matrix, only the jobs that differ from this ref."),
    ] = None,
    skip_synth: SkipSynth = False,
) -> None:
    """List the Terraform stacks in an order that applies. Writes nothing."""
    from kubesynth.output.files import ordered_stacks, read_whole_output

    if base is not None and not (skip_synth and format is StacksFormat.MATRIX):
        raise InputError("--base picks jobs by the output on disk; add --skip-synth -o matrix")
    if skip_synth:
        found = ordered_stacks(read_whole_output(out))
    else:
        from kubesynth.cli.source import render_source

        with synthesizing():
            found = ordered_stacks(render_source(source))
    if format is not StacksFormat.TEXT:
        listed = [
            {"name": s.name, "path": (out / s.folder).as_posix(), "dependsOn": s.depends_on}
            for s in found
        ]
        if format is StacksFormat.JSON:
            print(json.dumps({"stacks": listed}))
        else:
            from kubesynth.cli.workflow import matrix_jobs

            print(json.dumps({"stacks": listed, "jobs": matrix_jobs(found, out, base)}))
    elif found:
        print(*(stack.name for stack in found), sep="\n")
    else:
        print("There are no Terraform stacks.", file=sys.stderr)
