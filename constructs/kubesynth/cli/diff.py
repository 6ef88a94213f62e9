"""`kubesynth diff`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kubesynth.cli.arguments import SkipSynth, Source, synthesizing

Waivers = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The accepted risks. By default kubesynth-waivers.yaml beside SOURCE, if any.",
    ),
]


class DiffFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def diff(
    source: Source = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder that holds the old cdktf.out and cdk8s.out.",
            show_default="here, else beside SOURCE",
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Compare with the output at this git ref, not on disk."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Compare the charts with these manifests, such as `helm get manifest` or "
            "`kubectl get -o yaml` prints.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The cluster that --against is for, if several fit."),
    ] = None,
    format: Annotated[
        DiffFormat,
        typer.Option(
            "--format",
            "-o",
            case_sensitive=False,
            help="For a terminal, for a comment on a pull request, or for a program.",
        ),
    ] = DiffFormat.TEXT,
    waivers: Waivers = None,
    show_values: Annotated[
        bool, typer.Option("--show-values", help="Also show values that may be secrets.")
    ] = False,
    skip_synth: SkipSynth = False,
) -> None:
    """Say what would change in the output, and what that risks.

    Needs no cloud access, and writes nothing. Exits 1 if a change loses data or can't apply;
    warnings and waived risks leave the status at 0. Exits 2 if it can't find the old output.
    """
    from kubesynth.changes.findings import Findings
    from kubesynth.changes.previous import output_folder, previous_output
    from kubesynth.changes.reports import print_findings
    from kubesynth.cli.source import find_source, render_source
    from kubesynth.cli.stored import stored_output
    from kubesynth.core.options import noting_typed_texts
    from kubesynth.errors import InputError, OperationError, noting_warnings, warn

    if against and base is not None:
        raise InputError("--against and --base each say what to compare with; give one")
    if cluster and not against:
        raise InputError("--cluster says what the file of --against is from; also give that")
    if skip_synth and base is None and not against:
        raise InputError("--skip-synth would compare the output with itself; also give --base")
    accepted = accepted_risks(source, waivers)
    with noting_typed_texts():
        with noting_warnings() as heard:
            if skip_synth:
                new = stored_output(source, output_folder(out, find_source(source)))
            else:
                with synthesizing():
                    new = render_source(source)
        if against:
            from kubesynth.changes.running import compare

            comparison, risks = compare(against, new, cluster)
            findings = Findings.of_comparison(comparison, accepted, show_values, risks)
            findings = replace(findings, stale_waivers={})  # They may be for the usual comparison.
        else:
            previous = previous_output(out, new, base, find_source(source))
            findings = Findings.of(previous, new, accepted, show_values)
    for note in findings.notes:
        warn(note)
    for id in findings.stale_waivers:
        warn(f"{_waivers_file(source, waivers)}: the waiver {id!r} matches no risk; remove it")
    print_findings(replace(findings, config_warnings=heard), format)
    if findings.failure:
        raise OperationError(findings.failure)


def accepted_risks(source: Path | None, waivers: Path | None) -> dict[str, str]:
    from kubesynth.changes.findings import read_waivers

    file = _waivers_file(source, waivers)
    return read_waivers(file) if waivers or file.exists() else {}


def _waivers_file(source: Path | None, given: Path | None) -> Path:
    from kubesynth.changes.findings import WAIVERS_FILE
    from kubesynth.cli.source import find_source

    return given or find_source(source).with_name(WAIVERS_FILE)
