"""`kubesynth deps`: the wait-for graph."""

import os
import stat
import sys
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from kubesynth.errors import InputError

if TYPE_CHECKING:
    from kubesynth.graph.cluster import Cluster
    from kubesynth.graph.manifests import Manifests

ContextOption = Annotated[
    str | None,
    typer.Option(help="The kubeconfig context to use.", show_default="the current one"),
]
ClusterDomainOption = Annotated[str, typer.Option(help="The end of a Service's full name.")]
CLUSTER_DOMAIN = "cluster.local"


class Format(StrEnum):
    TREE = "tree"
    JSON = "json"
    MERMAID = "mermaid"


def deps(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Manifests or Terraform: files, folders, or - for standard input. "
            "With none, piped input is read, or else the live cluster.",
            show_default=False,
        ),
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", "-o", case_sensitive=False, help="How to print the graph.")
    ] = Format.TREE,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="The namespace of manifests that name none.")
    ] = "default",
    live: Annotated[
        bool, typer.Option("--live", help="Read the cluster. PATHs are laid over what it holds.")
    ] = False,
    context: ContextOption = None,
    cluster_domain: ClusterDomainOption = CLUSTER_DOMAIN,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Fail on warnings too, such as what could not be inspected."),
    ] = False,
    suggest: Annotated[
        bool, typer.Option("--suggest", help="Print the waits that workloads lack, as patches.")
    ] = False,
    tcp_only: Annotated[
        bool, typer.Option("--tcp-only", help="Suggest only host:port, which every policy reads.")
    ] = False,
    dependents_of: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Show who depends on this Service, host or workload."),
    ] = None,
    only_namespace: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show only this namespace's workloads. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out matching files and folders. Repeatable."),
    ] = None,
    remote_bases: Annotated[
        bool,
        typer.Option("--remote-bases", help="Let kustomize fetch what is not on this machine."),
    ] = False,
) -> None:
    """Print the wait-for graph, and fail on a wait that is refused, never happens or never ends."""
    from kubesynth.graph.drawing import ASCII_TREE
    from kubesynth.graph.findings import note
    from kubesynth.graph.objects import dotted_namespace
    from kubesynth.graph.report import Question, Report
    from kubesynth.graph.repository.declarations import read_declarations
    from kubesynth.graph.repository.reading import STDIN, read_manifests

    if "." in namespace:
        raise InputError(f"--namespace: {dotted_namespace(namespace)}")
    live = live or context is not None or not (paths or _has_piped_input())
    paths = paths or ([] if live else [STDIN])
    declared = read_declarations(paths)
    manifests = read_manifests(paths, namespace, exclude or [], remote_bases)
    look = None
    if live:
        from kubesynth.graph.live import look_at_servers

        manifests, cluster = _laid_over_cluster(manifests, context, suggest)
        # The context that was read may not be the current one when a patch is run.
        context, look = cluster.context, partial(look_at_servers, cluster)
    if not paths and namespace != "default" and not (only_namespace or dependents_of):
        manifests.findings.append(note("-n is no filter; --only-namespace shows one namespace"))

    only = [name for each in only_namespace or [] for name in each.split(",")]
    question = Question(
        namespace, cluster_domain, only, dependents_of, suggest, tcp_only, context, live, look
    )
    report = Report(manifests, question, declared)
    if output_format is Format.JSON:
        typer.echo(report.as_json())
    elif output_format is Format.MERMAID:
        typer.echo(report.as_mermaid())
    else:
        is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        typer.echo(report.as_tree() if is_unicode else report.as_tree().translate(ASCII_TREE))
    failing = ("error", "warning") if strict else ("error",)
    findings = report.findings
    for finding in findings:
        typer.echo(finding, err=True)
    if any(finding.severity in failing for finding in findings):
        raise typer.Exit(1)


def _laid_over_cluster(
    files: "Manifests", context: str | None, suggest: bool
) -> tuple["Manifests", "Cluster"]:
    from kubesynth.graph.cluster import Cluster
    from kubesynth.graph.connection.contexts import load_connection
    from kubesynth.graph.live import read_cluster

    cluster = Cluster(load_connection(context))
    typer.echo(f"Reading cluster {cluster.name}", err=True)
    found = read_cluster(cluster, config_maps=suggest)
    found.add(files)
    return found, cluster


def _has_piped_input() -> bool:
    """A terminal is a character device, and so is the /dev/null that cron and CI pass."""
    if sys.stdin is None:
        return False
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (OSError, ValueError):
        return not sys.stdin.isatty()
