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
        Path,
        typer.Argument(
            metavar="[DIR]", help="The project to start or add to.", show_default="here"
        ),
    ] = Path(),
    cluster: Annotated[
        str | None,
        typer.Option(
            "--name", help="The cluster's name in the project.", show_default="its own name"
        ),
    ] = None,
) -> None:
    """Take over the state of the env zero or Hetzner CSI modules. Destroys nothing.

    It starts a project, or adds to the one in DIR. It needs no cloud access, and never changes the
    old state.
    """
    from kubesynth._runtime.nodejs import start_nodejs
    from kubesynth.adopt.state.reading import parse_state
    from kubesynth.cli.arguments import working
    from kubesynth.core.file_names import CONFIG, name_problem
    from kubesynth.core.text_files import read_stream, read_text
    from kubesynth.errors import InputError, printable
    from kubesynth.output.ignoring import keep_input_out_of_git
    from kubesynth.output.replacing import signals_held

    if cluster is not None and (problem := name_problem(cluster)):
        raise InputError(f"--name: {problem}")
    if state != "-":
        name, text = state, read_text(Path(state))
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped in; run `terraform state pull | kubesynth adopt -`")
    else:
        name, text = "stdin", read_stream(sys.stdin.buffer, "stdin")
    old = parse_state(text, name)

    start_nodejs()
    from kubesynth.adopt.state.adoption import take_over
    from kubesynth.adopt.state.project import has_project, write_adoption
    from kubesynth.adopt.state.report import report

    is_added = has_project(folder)
    with working("Comparing the state with kubesynth's stacks"):
        takeovers = take_over(old, name, cluster, folder / CONFIG if is_added else None)
    lines = list(report(takeovers, old, folder))
    # A second run would refuse the finished project, so its steps must be printed by this one.
    with signals_held():
        for path in write_adoption(folder, takeovers, old):
            print(f"{'changed' if is_added and path.name == CONFIG else 'created'} {path}")
        print("\n".join(map(printable, lines)), flush=True)
        if state != "-":
            keep_input_out_of_git(Path(state), folder)
