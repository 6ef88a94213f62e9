"""Gathers the commands."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kubesynth.cli import maintenance
from kubesynth.cli.adopt import adopt
from kubesynth.cli.authoring import schema, validate, versions
from kubesynth.cli.deploy import apply, destroy, permissions, plan
from kubesynth.cli.deps import deps
from kubesynth.cli.diff import diff
from kubesynth.cli.init import init
from kubesynth.cli.outdated import outdated
from kubesynth.cli.process import run_command
from kubesynth.cli.synth import stacks, synth


class _Commands(TyperGroup):
    """Lists each command with the whole first paragraph of its help, wrapped and never cut."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        commands = list(self.commands.values())
        for command in commands:
            command.short_help = command.short_help or (command.help or "").partition("\n\n")[0]
            commands += getattr(command, "commands", {}).values()

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # That is cdktf's word for `apply`, and the nearest spelling among ours is `destroy`.
        if args[:1] == ["deploy"] and not ctx.resilient_parsing:
            ctx.fail("No such command 'deploy'. Did you mean 'apply'?")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    name="kubesynth",
    cls=_Commands,
    no_args_is_help=True,
    # Rich help costs more to import than the rest of the command does.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init,
    adopt,
    validate,
    synth,
    diff,
    plan,
    apply,
    destroy,
    permissions,
    stacks,
    schema,
    versions,
    outdated,
    deps,
):
    app.command()(command)
app.add_typer(maintenance.app, name="maintenance")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kubesynth {version('kubesynth')}")
        raise typer.Exit


@app.callback()
def _kubesynth(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Synthesize Terraform JSON and Kubernetes manifests, and look after what they deploy.

    Exit status: 0 done; 1 a check or an operation failed; 2 bad input.
    """


def main() -> None:
    run_command(lambda: app(prog_name="kubesynth"))
