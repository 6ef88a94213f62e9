"""What shutdown and startup share: read, ask, act, and report as JSON."""

import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import NamedTuple, TextIO

from kubesynth.errors import KubesynthError, OperationError
from kubesynth.graph.clients.connections import Sight
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.connection.contexts import load_connection
from kubesynth.graph.objects import Json, Ref
from kubesynth.maintenance.clients import look_for_clients
from kubesynth.maintenance.diagnosis import Diagnosis
from kubesynth.maintenance.plan import Plan
from kubesynth.maintenance.runner import Goal, Runner
from kubesynth.maintenance.store import Change
from kubesynth.maintenance.target import Target, parts_held, resolve_services
from kubesynth.maintenance.view import View, held_services, read_view
from kubesynth.maintenance.wording import say, show_progress, wrapping_errors

JSON_VERSION = 1
RESUME = "Saved counts are kept in the cluster. Run the same command again to go on"


@dataclass(frozen=True)
class Request:
    target: Target
    exclude: Sequence[str]
    timeout: float
    dry_run: bool
    all_at_once: bool
    yes: bool
    as_json: bool


class Shortfall(NamedTuple):
    """The workloads that did not reach the goal, each with the reason."""

    reasons: dict[Ref, str]
    timed_out: list[Ref]


class Session:
    """`report` gathers what is printed as JSON at the end."""

    def __init__(self, request: Request, command: str) -> None:
        self.request = request
        self._finds_clients = command == "shutdown"
        self.cluster = Cluster(load_connection(request.target.context))
        self._sight = Sight()
        self.read_again()
        say(f"Cluster: {self.cluster.name}")
        graph, held = self.view.graph, held_services(self.view)
        self.services = resolve_services(request.target, self.cluster, graph, held)
        if command == "startup":
            self.services = parts_held(graph, self.services, held)
        self.report: Json = {"version": JSON_VERSION, "command": command}
        self._deadline = 0.0

    def read_again(self) -> None:
        domain = self.request.target.cluster_domain
        view = read_view(self.cluster, domain, find_clients=self._finds_clients)
        self.view: View = replace(view, sight=self._sight)

    def look(self) -> None:
        """A workload that was connected before is still a client, for as long as it runs."""
        earlier = self._sight.connections
        self._sight = look_for_clients(self.cluster, self.view.graph, self.services)
        now = {each.client for each in self._sight.connections}
        self._sight.earlier = [
            each._replace(evidence=f"was connected to {each.service} when the plan was made")
            for each in earlier
            if each.client not in now
        ]
        self.view = replace(self.view, sight=self._sight)

    def adopt(self, plan: Plan) -> None:
        if self.request.all_at_once:
            plan.after = {ref: [] for ref in plan.steps}
        self.report |= {"cluster": self.cluster.name, "services": self.services, **plan.as_json()}

    def will_ask(self, plan: Plan) -> bool:
        return not (plan.is_empty or self.request.yes or self.request.dry_run)

    def agreed(self, plan: Plan) -> bool:
        """False for a dry run. The time limit starts here."""
        if self.request.dry_run:
            say("Dry run: nothing was changed.")
            return False
        if self.will_ask(plan):
            _ask()
        self._deadline = time.monotonic() + self.request.timeout
        return True

    def run(self, plan: Plan, goal: Goal) -> Shortfall:
        with _interruptible(), show_progress(len(plan.steps)) as progress:
            runner = Runner(self.cluster, self.view, goal, plan.after, progress)
            reasons = runner.run(self._deadline)
        diagnosis = Diagnosis(self.cluster, self.view.graph)
        for ref in runner.timed_out:
            reasons[ref] += diagnosis.of_workload(ref)
        return Shortfall(reasons, runner.timed_out)

    def switch(self, changes: Mapping[Ref, Change], plan: Plan) -> dict[Ref, str]:
        """Changes controller objects in order, up to the first that fails, and returns that."""
        for ref, change in changes.items():
            try:
                with _interruptible():
                    resource = self.view.controllers.objects[ref]
                    self.view.store.write(self.cluster, ref, resource, change, self._deadline)
            except OperationError as error:
                return {ref: str(error)}
            say(f"{ref}: {plan.controllers[ref]}: done")
        return {}


@contextmanager
def open_session(request: Request, command: str) -> Iterator[Session]:
    """With JSON, standard output gets one document, and the text goes to standard error."""
    output = sys.stdout
    with wrapping_errors(), redirect_stdout(sys.stderr if request.as_json else output):
        session = Session(request, command)
        result: Json = {"result": "planned" if request.dry_run else "done", "error": None}
        try:
            yield session
        except KubesynthError as error:
            result = {"result": "failed", "error": str(error)}
            _print_report(session, result, output)
            raise
        _print_report(session, result, output)


def _print_report(session: Session, result: Json, output: TextIO) -> None:
    if session.request.as_json:
        print(json.dumps(session.report | result, indent=2), file=output)


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise OperationError(f"Interrupted. {RESUME}.") from None


def _ask() -> None:
    print("Go ahead? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        print()
        raise OperationError("Nothing was changed: no answer came; pass --yes in scripts")
    if answer.strip().lower() not in ("y", "yes"):
        raise OperationError("Nothing was changed.")
