"""`kubesynth plan`, `apply` and `destroy`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kubesynth.cli.arguments import SkipSynth, Source, seconds_in, synthesizing
from kubesynth.cli.diff import DiffFormat, Waivers, accepted_risks

if TYPE_CHECKING:
    from kubesynth.deploy.planning import Command, Fleet

_JOBS = 4
_WAIT = "2h"
Stacks = Annotated[
    list[str] | None,
    typer.Option("--stack", metavar="NAME", help="Only this stack. Repeat it for several."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder that holds cdktf.out.", show_default="here, else by SOURCE"
    ),
]
Jobs = Annotated[int, typer.Option(min=1, metavar="N", help="How many stacks plan at a time.")]
Wait = Annotated[
    str,
    typer.Option(metavar="DURATION", help="How long to wait for deployments that it would kill."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]


def plan(
    source: Source = None,
    stack: Stacks = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Only stacks that differ from this git ref, and theirs."),
    ] = None,
    format: Annotated[
        DiffFormat,
        typer.Option("--format", "-o", case_sensitive=False, help="As for `kubesynth diff`."),
    ] = DiffFormat.TEXT,
    check: Annotated[
        bool, typer.Option("--check", help="Also fail if anything would change, as by drift.")
    ] = False,
    out: Out = None,
    waivers: Waivers = None,
    jobs: Jobs = _JOBS,
    skip_synth: SkipSynth = False,
) -> None:
    """Plan the stacks with Terraform or OpenTofu, and say what that risks.

    Changes nothing, and locks no state. Exits 1 if a change loses data or a plan fails.
    """
    from kubesynth.changes.reports import print_findings
    from kubesynth.deploy.planning import verdict
    from kubesynth.errors import OperationError, noting_warnings

    accepted = accepted_risks(source, waivers)
    with (
        noting_warnings() as heard,
        _fleet("plan", source, stack, out, jobs, skip_synth, base) as fleet,
    ):
        plans = fleet.plan(fleet.chosen)
        findings = verdict(fleet, plans, accepted)
    print_findings(replace(findings, config_warnings=heard), format)
    if findings.failure:
        raise OperationError(findings.failure)
    if check and (names := [p.terraform.name for p in plans if p.file or p.waits_for]):
        raise OperationError(f"an apply would change {', '.join(names)}")


def apply(
    source: Source = None,
    stack: Stacks = None,
    yes: Yes = False,
    wait: Wait = _WAIT,
    out: Out = None,
    waivers: Waivers = None,
    jobs: Jobs = _JOBS,
    skip_synth: SkipSynth = False,
) -> None:
    """Plan the stacks, judge the plans, ask, and apply those very plans in order.

    Refuses an error that isn't waived. After a failure or a Ctrl-C, run it again.
    """
    from kubesynth.changes.reports import print_findings
    from kubesynth.deploy.applying import Run

    seconds = seconds_in(wait, "--wait", may_be_zero=True)
    accepted = accepted_risks(source, waivers)
    with _fleet("apply", source, stack, out, jobs, skip_synth) as fleet:
        run = Run(
            fleet, accepted, partial(print_findings, format=DiffFormat.TEXT), not yes, seconds
        )
        try:
            run.apply()
        finally:
            run.say_what_was_done()


def destroy(
    source: Source = None,
    stack: Stacks = None,
    yes: Yes = False,
    wait: Wait = _WAIT,
    out: Out = None,
    jobs: Jobs = _JOBS,
    skip_synth: SkipSynth = False,
) -> None:
    """Say what would be lost, ask, and destroy the stacks in reverse order.

    A stack that holds state needs deletion_protection set to false first.
    """
    from kubesynth.changes.reports import print_findings
    from kubesynth.deploy.applying import Run

    seconds = seconds_in(wait, "--wait", may_be_zero=True)
    with _fleet("destroy", source, stack, out, jobs, skip_synth) as fleet:
        run = Run(fleet, {}, partial(print_findings, format=DiffFormat.TEXT), not yes, seconds)
        try:
            run.destroy()
        finally:
            run.say_what_was_done()


class Purpose(StrEnum):
    PLAN = "plan"
    APPLY = "apply"


def permissions(
    purpose: Annotated[
        Purpose,
        typer.Option("--for", case_sensitive=False, help="An apply's policy also serves destroy."),
    ],
    source: Source = None,
    stack: Stacks = None,
) -> None:
    """Print the IAM policy that a plan or an apply of the stacks needs."""
    from kubesynth.cli.source import render_source
    from kubesynth.deploy.permissions import print_policy

    with synthesizing():
        output = render_source(source)
    print_policy(output, stack or [], for_apply=purpose is Purpose.APPLY)


@contextmanager
def _fleet(
    command: "Command",
    source: Path | None,
    names: list[str] | None,
    out: Path | None,
    jobs: int,
    skip_synth: bool,
    base: str | None = None,
) -> Iterator["Fleet"]:
    from kubesynth.changes.previous import output_folder, previous_output
    from kubesynth.cli.source import find_source
    from kubesynth.cli.stored import current_output, output_checked_meanwhile, stored_output
    from kubesynth.core.options import noting_typed_texts
    from kubesynth.deploy.planning import Fleet

    root = output_folder(out, find_source(source))
    with noting_typed_texts(), ExitStack() as checking:
        if skip_synth:
            output = stored_output(source, root)
        elif command == "plan":
            output = checking.enter_context(output_checked_meanwhile(source, root))
        else:
            output = current_output(source, root)
        fleet = Fleet(command, output, root, names or [], jobs)
        if base is not None:
            fleet.keep_changed(previous_output(out, output, base, find_source(source)))
        fleet.check()
        yield fleet
