"""`kubesynth init`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kubesynth.core.file_names import APP, CONFIG
from kubesynth.errors import InputError, warn

if TYPE_CHECKING:
    from kubesynth.adopt.migration import Migration


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to start it.", show_default="here")
    ] = Path(),
    python: Annotated[
        bool, typer.Option("--python", help="Write app.py in place of kubesynth.yaml.")
    ] = False,
    from_tfvars: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take the options from the .tfvars or .tfvars.json of the env zero or "
            "Hetzner CSI modules.",
        ),
    ] = None,
    from_helm_values: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take the options from the values of Hetzner's chart, or from the Flux "
            "HelmRelease, k3s HelmChart or Argo CD Application that installs it.",
        ),
    ] = None,
    github_workflow: Annotated[
        bool,
        typer.Option(
            "--github-workflow",
            help="Also write a GitHub workflow that plans pull requests and applies merges. "
            "In a project that exists, write only that.",
        ),
    ] = False,
) -> None:
    """Start a project. Overwrites nothing, and only adds lines to a .gitignore."""
    from kubesynth.cli.workflow import write_workflow
    from kubesynth.config.starter import project_files, write_project
    from kubesynth.output.ignoring import keep_input_out_of_git, keep_out_of_git
    from kubesynth.output.replacing import signals_held

    migration = _migration(from_tfvars, from_helm_values)
    sources = [APP] if python else [APP, CONFIG]
    existing = [name for name in sources if os.path.lexists(folder / name)]
    if github_workflow and existing and not migration:
        print(f"created {write_workflow(folder, existing[0])}")
        return
    with signals_held():  # Once the project is there, the rest must follow.
        source = migration.source(python) if migration else ""
        has_stacks = not migration or migration.has_stacks
        created = write_project(folder, project_files(python, source, has_stacks))
        if imported := from_tfvars or from_helm_values:
            keep_input_out_of_git(imported, folder)
        if from_helm_values:
            # The next steps of the takeover save these, which may hold the token.
            keep_out_of_git(folder, ["helm-records.yaml", "running.yaml"])
        for path in created:
            print(f"created {path}")
        if github_workflow:
            try:
                print(f"created {write_workflow(folder, created[0].name)}")
            except InputError as error:  # One is there already. That undoes none of the rest.
                warn(str(error))
        for advice in migration.advice if migration else []:
            warn(advice)
        place = "" if folder == Path() else f" in {folder}"
        print(f"Next, edit {created[0].name} and run `kubesynth synth`{place}.")


def _migration(tfvars: Path | None, helm_values: Path | None) -> "Migration | None":
    if tfvars and helm_values:
        raise InputError("--from-tfvars and --from-helm-values each start a project; give one")
    if helm_values:
        from kubesynth.adopt.helm_values.migration import migrate_helm_values

        return migrate_helm_values(helm_values)
    if tfvars:
        from kubesynth.adopt.tfvars import migrate

        return migrate(tfvars)
    return None
