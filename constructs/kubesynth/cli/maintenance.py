"""`kubesynth maintenance`: stop a service's dependents, and bring them back."""

from typing import TYPE_CHECKING, Annotated

import typer

from kubesynth.cli.arguments import TableFormat, TableFormatOption, seconds_in
from kubesynth.cli.deps import CLUSTER_DOMAIN, ClusterDomainOption, ContextOption

if TYPE_CHECKING:
    from kubesynth.maintenance.target import Target

app = typer.Typer(
    help="Stop the dependents of a service for maintenance, and bring them back.",
    no_args_is_help=True,
)

_TIMEOUT = "10m"
_SERVICES = "Services (mysql.dbaas, dbaas/mysql), databases (cluster/dbaas/pg) or hosts."

Services = Annotated[list[str], typer.Argument(metavar="SERVICE", help=_SERVICES)]
AnyServices = Annotated[
    list[str] | None, typer.Argument(metavar="SERVICE", help=_SERVICES, show_default=False)
]
Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace", "-n", help="The namespace of a bare SERVICE.", show_default="the context's"
    ),
]
Timeout = Annotated[
    str, typer.Option(metavar="DURATION", help="The limit for the whole run: 90, 90s, 5m, 1h30m.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]
AllAtOnce = Annotated[
    bool, typer.Option("--all-at-once", help="Ignore the order: no workload waits for another.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WORKLOAD",
        help="Leave a workload as it is: web, shop/web, deployment/shop/web, shop/*. Repeatable.",
    ),
]
Accept = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WORKLOAD",
        help="Succeed although this workload, node/NAME or address is a client. Repeatable.",
    ),
]


@app.command()
def shutdown(
    services: Services,
    namespace: Namespace = None,
    context: ContextOption = None,
    exclude: Exclude = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="WORKLOAD", help="Also stop this client of SERVICE. Repeatable."),
    ] = None,
    direct_only: Annotated[
        bool, typer.Option("--direct-only", help="Leave the dependents of dependents running.")
    ] = False,
    include_suspected: Annotated[
        bool,
        typer.Option("--include-suspected", help="Also stop those whose settings name SERVICE."),
    ] = False,
    pause_controllers: Annotated[
        bool,
        typer.Option("--pause-controllers", help="Pause Argo CD, Flux and KEDA until startup."),
    ] = False,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict/--no-strict", help="Fail if a client still runs, or may be started again."
        ),
    ] = True,
    accept: Accept = None,
    allow_cycles: Annotated[
        bool, typer.Option("--allow-cycles", help="Stop workloads that wait for each other.")
    ] = False,
    allow_rollouts: Annotated[
        bool,
        typer.Option("--allow-rollouts", help="Stop a half-done rollout; its old version is lost."),
    ] = False,
    all_at_once: AllAtOnce = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    output_format: TableFormatOption = TableFormat.TABLE,
    timeout: Timeout = _TIMEOUT,
    cluster_domain: ClusterDomainOption = CLUSTER_DOMAIN,
) -> None:
    """Stop everything that waits for SERVICE, and wait until its pods are gone."""
    from kubesynth.maintenance.session import Request
    from kubesynth.maintenance.shutdown import shut_down
    from kubesynth.maintenance.shutdown_plan import Choices

    target = _target(services, namespace, context, cluster_domain)
    as_json = output_format is TableFormat.JSON
    request = Request(
        target, exclude or [], seconds_in(timeout, "--timeout"), dry_run, all_at_once, yes, as_json
    )
    choices = Choices(
        direct_only=direct_only,
        include_suspected=include_suspected,
        pause_controllers=pause_controllers,
        allow_cycles=allow_cycles,
        allow_rollouts=allow_rollouts,
    )
    shut_down(request, choices, strict=strict, accept=accept or [], include=include or [])


@app.command()
def startup(
    services: AnyServices = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Release every hold in the cluster, in one plan.")
    ] = False,
    namespace: Namespace = None,
    context: ContextOption = None,
    exclude: Exclude = None,
    all_at_once: AllAtOnce = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    output_format: TableFormatOption = TableFormat.TABLE,
    timeout: Timeout = _TIMEOUT,
    cluster_domain: ClusterDomainOption = CLUSTER_DOMAIN,
) -> None:
    """Restore everything held for SERVICE, and wait until its pods are ready."""
    from kubesynth.maintenance.session import Request
    from kubesynth.maintenance.startup import start_up

    if bool(services) == everything:
        raise typer.BadParameter("give either SERVICE or --all")
    if everything and namespace:
        raise typer.BadParameter("--all covers every namespace; name the Services, or drop -n")
    target = _target(services, namespace, context, cluster_domain)
    as_json = output_format is TableFormat.JSON
    start_up(
        Request(
            target,
            exclude or [],
            seconds_in(timeout, "--timeout"),
            dry_run,
            all_at_once,
            yes,
            as_json,
        )
    )


@app.command()
def status(
    services: AnyServices = None,
    namespace: Namespace = None,
    context: ContextOption = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="Also fail with no SERVICE, or with one that is in use and not held.",
        ),
    ] = False,
    accept: Accept = None,
    output_format: TableFormatOption = TableFormat.TABLE,
    cluster_domain: ClusterDomainOption = CLUSTER_DOMAIN,
) -> None:
    """List what is held, and fail if SERVICE is held and a client of it runs."""
    from kubesynth.maintenance.status import show_status

    target = _target(services, namespace, context, cluster_domain)
    as_json = output_format is TableFormat.JSON
    show_status(target, as_json=as_json, strict=strict, accept=accept or [])


def _target(
    services: list[str] | None, namespace: str | None, context: str | None, cluster_domain: str
) -> "Target":
    from kubesynth.maintenance.target import Target, parse_host
    from kubesynth.maintenance.wording import wrapping_errors

    with wrapping_errors():
        return Target(list(map(parse_host, services or [])), namespace, context, cluster_domain)
