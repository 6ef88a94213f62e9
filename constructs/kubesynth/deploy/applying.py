"""Applies the plans that were judged, one stack at a time, and says how far that got."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from kubesynth._runtime.progress import working
from kubesynth.changes.findings import Findings
from kubesynth.core.trees import dig_text
from kubesynth.deploy.checks import addon_problems
from kubesynth.deploy.failures import explain
from kubesynth.deploy.lost_states import mark_destroyed
from kubesynth.deploy.planning import Fleet, Planned, holds_resources, verdict
from kubesynth.deploy.terraform import Event, stopping_gently
from kubesynth.errors import InputError, OperationError, printable, warn

_DONE = {"create": "created", "update": "updated", "delete": "destroyed"}


@dataclass
class Run:
    """One `apply` or `destroy`."""

    fleet: Fleet
    waivers: Mapping[str, str]
    show: Callable[[Findings], None]
    ask: bool
    wait_seconds: float
    _done: list[str] = field(default_factory=list)
    # The stack that Terraform is at, and how many of its steps are done.
    _steps: dict[str, int] = field(default_factory=dict)
    _has_begun: bool = False

    def apply(self) -> None:
        """In rounds, since a stack that waits for another can be judged only after it."""
        pending = self.fleet.chosen
        while pending:
            plans = self.fleet.plan(pending, self._done)
            waiting = [planned for planned in plans if planned.waits_for]
            self._carry_out(plans, verdict(self.fleet, plans, self.waivers))
            if len(waiting) == len(plans):
                first = waiting[0]
                raise OperationError(
                    f"{first.terraform.name} waits for {', '.join(first.waits_for)}; apply that "
                    "first, or name it with --stack too"
                )
            pending, self.fleet.risks = [planned.terraform for planned in waiting], []

    def destroy(self) -> None:
        """All are planned first, so that one stack's guard stops the run before any loss."""
        self._refuse_stranding()
        plans = self.fleet.plan(self.fleet.chosen)[::-1]
        for planned in plans:  # These losses are what was asked for.
            planned.risks = [
                replace(risk, warning=True, advice="That can't be undone.", steps=())
                for risk in planned.risks
                if not risk.warning
            ]
        self._carry_out(plans, verdict(self.fleet, plans, {}))

    def _refuse_stranding(self) -> None:
        going = {terraform.name for terraform in self.fleet.chosen}
        needing = set(going)
        for name, terraform in self.fleet.stacks.items():
            if name in going or not (needed := sorted(needing.intersection(terraform.depends_on))):
                continue
            needing.add(name)
            if not self.fleet.init(terraform).status and not holds_resources(terraform.state()):
                continue
            if terraform.clusters:
                raise InputError(
                    f"{name} needs {', '.join(needed)}, and couldn't be destroyed afterwards; "
                    f"add --stack {name}"
                )
            warn(f"{name} stays, and can't be planned while it depends on {', '.join(needed)}")

    def _carry_out(self, plans: Sequence[Planned], findings: Findings) -> None:
        with ExitStack() as cleanup:
            for planned in plans:
                cleanup.callback(planned.discard)
            self.show(findings)
            if findings.failure:
                raise OperationError(findings.failure)
            if wrong := [p for each in plans for p in addon_problems(each.terraform, each.addons)]:
                raise InputError(wrong)
            ready = [planned for planned in plans if not planned.waits_for]
            if self.ask and (names := [each.terraform.name for each in ready if each.file]):
                _confirm(f"{self.fleet.command.title()} {', '.join(names)}?")
            is_destroy = self.fleet.command == "destroy"
            for planned in ready if is_destroy else ():  # Before the stacks on the cluster go.
                self._wait(planned)
            for planned in ready:
                if not is_destroy:
                    self._wait(planned)
                if planned.file:
                    planned.terraform.keep_state_private()
                    cleanup.callback(planned.terraform.keep_state_private)  # For its new backup.
                    self._apply(planned)
                self._done.append(planned.terraform.name)

    def _wait(self, planned: Planned) -> None:
        if planned.kills_deployments:
            from kubesynth.deploy.deployments import wait_for_deployments

            # A cluster that is half gone must not stop its own destroy.
            must_look = self.fleet.command == "apply"
            wait_for_deployments(planned.terraform, self.wait_seconds, must_look=must_look)

    def _apply(self, planned: Planned) -> None:
        terraform, spinners = planned.terraform, dict[str, ExitStack]()
        self._has_begun, self._steps = True, {terraform.name: 0}
        unfinished: list[str] = []

        def follow(event: Event) -> None:
            address = dig_text(event, "hook", "resource", "addr")
            done = _DONE.get(dig_text(event, "hook", "action"))
            if event.get("type") == "apply_start":
                label = printable(f"  {address}")
                spinners.setdefault(address, ExitStack()).enter_context(working(label))
            elif event.get("type") in ("apply_complete", "apply_errored"):
                spinners.pop(address, ExitStack()).close()
            # Terraform's own line would show the id, which may be a secret.
            if done and event.get("type") == "apply_complete":
                self._steps[terraform.name] += 1
                _say(f"{terraform.name}: {done} {address}")
            elif done == "created" and event.get("type") == "apply_errored":
                unfinished.append(address)

        with stopping_gently() as signals, working(f"{terraform.name}: applying"):
            result = terraform.run("apply", "-json", str(planned.file), on_event=follow)
            for spinner in spinners.values():
                spinner.close()
            planned.discard()
            if planned.lifts_flags and not (result.status or signals):
                # The state orders a later removal, so it must have the flags again.
                result = terraform.run("apply", "-json", "-refresh-only", "-auto-approve")
            if not result.status:
                self._steps = {}
                self._done += [terraform.name] if signals else []
                if self.fleet.command == "destroy":
                    mark_destroyed(terraform)
                return
            errors = [e.replace("\n", "\n  ") for e in explain(terraform, result, planned.secrets)]
            for error in errors:
                _say(f"error: {terraform.name}: {error}")
            if signals and unfinished:  # The provider may have dropped the answer to its request.
                warn(
                    f"{terraform.name}: Terraform was still creating {', '.join(unfinished)}. "
                    "If a second run says that one exists already, import it, since a destroy "
                    "would miss it"
                )
        raise OperationError(f"{terraform.name} failed; mend the cause, and run the command again")

    def say_what_was_done(self) -> None:
        """Also after a failure or a Ctrl-C."""
        verb = "destroyed" if self.fleet.command == "destroy" else "applied"
        left = [t.name for t in self.fleet.chosen if t.name not in (*self._done, *self._steps)]
        if not self._has_begun:
            _say(f"Nothing was {verb}.")
            return
        lines = {
            verb.title(): self._done,
            f"Partly {verb}": [f"{name} ({count} done)" for name, count in self._steps.items()],
            f"Not {verb}": left,
        }
        _say(*(f"{label}: {', '.join(names)}." for label, names in lines.items() if names))
        if left or self._steps:
            _say("A second run goes on from here.")


def _confirm(question: str) -> None:
    print(f"\n{question} Type yes: ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        _say("")
        raise OperationError("there is nobody to ask; give --yes to go on without a question")
    if answer.strip().lower() != "yes":
        raise OperationError("the answer was not yes")


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)
