"""`kubesynth adopt`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def adopt(
    state: Annotated[
        str,
        typer.Argument(
            metavar="STATE",
            help="What `terraform state pull` prints, up to 64 MiB. `-` reads stdin.",
        ),
    ],
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to start it.", show_default="here")
    ] = Path(),
) -> None:
    """Start a project from the state of the env zero or Hetzner CSI modules. Destroys nothing.

    It needs no cloud access, never changes the old state, and overwrites nothing.
    """
    from kubesynth._runtime.nodejs import start_nodejs
    from kubesynth.adopt.state.reading import parse_state
    from kubesynth.cli.arguments import working
    from kubesynth.core.text_files import read_stream, read_text
    from kubesynth.errors import InputError, printable
    from kubesynth.output.ignoring import keep_input_out_of_git
    from kubesynth.output.replacing import signals_held

    if state != "-":
        name, text = state, read_text(Path(state))
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped in; run `terraform state pull | kubesynth adopt -`")
    else:
        name, text = "stdin", read_stream(sys.stdin.buffer, "stdin")
    old = parse_state(text, name)

    start_nodejs()
    from kubesynth.adopt.state.adoption import take_over
    from kubesynth.adopt.state.project import write_adoption
    from kubesynth.adopt.state.report import report

    with working("Comparing the state with kubesynth's stacks"):
        takeovers = take_over(old, name)
    lines = list(report(takeovers, old, folder))
    # A second run would refuse the finished project, so its steps must be printed by this one.
    with signals_held():
        for path in write_adoption(folder, takeovers, old):
            print(f"created {path}")
        print("\n".join(map(printable, lines)), flush=True)
        if state != "-":
            keep_input_out_of_git(Path(state), folder)
