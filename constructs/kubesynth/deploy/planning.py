"""Chooses the stacks, plans them side by side, and gives one verdict for them all."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kubesynth._runtime.folders import new_scratch_folder
from kubesynth._runtime.progress import working
from kubesynth.changes.findings import PLAN_FAILED, Findings
from kubesynth.changes.listing import Change
from kubesynth.changes.plan import Plan
from kubesynth.changes.previous import Previous
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at
from kubesynth.core.trees import dig_list, dig_mapping
from kubesynth.deploy.checks import AddonSettings, check_before
from kubesynth.deploy.failures import explain
from kubesynth.deploy.lost_states import abandoned, left_behind, seen_in_outputs
from kubesynth.deploy.plan_role import as_planner, remove_override
from kubesynth.deploy.tainted import old_one_first
from kubesynth.deploy.terraform import Result, Terraform, find_program, stopping_gently
from kubesynth.errors import InputError, OperationError
from kubesynth.output.files import (
    TERRAFORM_DIR,
    ListedStack,
    Output,
    files_in,
    ordered_stacks,
)
from kubesynth.terraform.references import as_mapping

Command = Literal["plan", "apply", "destroy"]

_OVERRIDE_FILE = "kubesynth_override.tf.json"


@dataclass
class Planned:
    """All that is kept of a stack's plan. The plan itself stays on disk."""

    terraform: Terraform
    # The saved plan, if it changes anything.
    file: Path | None = None
    changes: list[Change] = field(default_factory=list)
    risks: list[Risk] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    waits_for: list[str] = field(default_factory=list)
    has_state: bool = True
    changed_outputs: list[str] = field(default_factory=list)
    kills_deployments: bool = False
    # Whether it takes create_before_destroy off some resources.
    lifts_flags: bool = False
    addons: list[AddonSettings] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set, repr=False)

    def discard(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)


def chosen_names(listed: Sequence[ListedStack], names: Sequence[str]) -> Sequence[str]:
    """Those that --stack gave, or else all."""
    known = [stack.name for stack in listed]
    if not known:
        raise InputError(
            "there are no Terraform stacks; apply a cluster's manifests with "
            "`kubectl apply -f cdk8s.out/CLUSTER`"
        )
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"no stack is named {unknown[0]!r}; use one of {', '.join(known)}")
    return names or known


class Fleet:
    """A project's stacks, in an order that applies, and those of them that a command is for."""

    def __init__(
        self, command: Command, output: Output, root: Path, names: Sequence[str], jobs: int
    ) -> None:
        self.command, self._output, self._root, self._jobs = command, output, root, jobs
        listed = ordered_stacks(output)
        chosen = chosen_names(listed, names)
        program = find_program()
        self.stacks = {stack.name: Terraform(program, stack, output, root) for stack in listed}
        self.chosen = [each for name, each in self.stacks.items() if name in chosen]
        self._named = list(self.chosen)
        for terraform in self.stacks.values() if command != "plan" else ():
            remove_override(terraform)
        # Risks that belong to no one plan.
        self.risks = [] if names or command == "destroy" else list(abandoned(root, self.stacks))

    def keep_changed(self, old: Previous) -> None:
        """Only the stacks that differ from the old output, and those that depend on them."""
        changed = {name for (name, _), file in old.hand_written.items() if file.old != file.new}
        for name, terraform in self.stacks.items():
            folder = f"{TERRAFORM_DIR}/stacks/{name}"
            before, after = (
                {path: file.as_read().text for path, file in files_in(side, folder).items()}
                for side in (old.output, self._output)
            )
            if before != after or changed.intersection(terraform.depends_on):
                changed.add(name)
        left_out = self.stacks.keys() - {terraform.name for terraform in self.chosen}
        self.chosen = [terraform for terraform in self.chosen if terraform.name in changed]
        risks = [r for r in seen_in_outputs(old.output, self._output) if r.place not in left_out]
        self.risks = list({risk.id: risk for risk in self.risks + risks}.values())

    def check(self) -> None:
        with working("Checking tools and credentials"):
            check_before(self.chosen, self._named, logins=self.command != "plan")

    def plan(self, stacks: Sequence[Terraform], done: Sequence[str] = ()) -> list[Planned]:
        """`done` are the stacks that this run has applied."""
        names = {terraform.name for terraform in stacks}
        needed = {name for terraform in stacks for name in terraform.depends_on}
        others = set() if self.command == "destroy" else needed - names - set(done)
        futures: dict[str, Future[Planned]] = {}
        with (
            stopping_gently(),
            working("Planning"),  # One display, which the threads share.
            ExitStack() as roles,
            ThreadPoolExecutor(self._jobs) as pool,
        ):
            for name in names | others if self.command == "plan" else ():
                read = [self.stacks[other] for other in self.stacks[name].depends_on]
                roles.enter_context(as_planner(self.stacks[name], read))
            # No init may write to the cache while a plan runs a provider from it.
            inits = {name: self.init(self.stacks[name]) for name in sorted(names | others)}
            for name, terraform in self.stacks.items():
                if name in inits:
                    step = self._plan if name in names else self._look_at
                    before = [futures[other] for other in terraform.depends_on if other in futures]
                    run = copy_context().run
                    futures[name] = pool.submit(run, step, terraform, inits[name], before)
        return [futures[terraform.name].result() for terraform in stacks]

    def init(self, terraform: Terraform) -> Result:
        with working(f"{terraform.name}: initializing"):
            return terraform.init(list(self.stacks.values()))

    def _look_at(self, terraform: Terraform, init: Result, _: object) -> Planned:
        """A dependency that isn't planned: does it have a state, and the outputs that it should?"""
        if init.status:
            raise OperationError(f"{terraform.name}: {explain(terraform, init, set())[0]}")
        state, blocks = terraform.state(), terraform.stack().blocks
        wanted = {a.removeprefix("output.") for a in blocks if a.startswith("output.")}
        missing = sorted(wanted - dig_mapping(state, "outputs").keys())
        has_state = holds_resources(state) or bool(dig_mapping(state, "outputs"))
        return Planned(terraform, has_state=has_state, changed_outputs=missing)

    def _plan(self, terraform: Terraform, init: Result, before: list[Future[Planned]]) -> Planned:
        planned = Planned(terraform)
        needed = [] if self.command == "destroy" else [future.result() for future in before]
        planned.waits_for = [other.terraform.name for other in needed if _holds_up(other, planned)]
        if init.status:
            planned.errors = explain(terraform, init, set())
        elif not planned.waits_for:
            with working(f"{terraform.name}: planning"):
                try:
                    self._run_plan(planned)
                except OperationError as error:
                    planned.errors = [str(error)]
            if planned.errors and self.command == "apply":
                # It may need what another stack is about to make, such as a CRD.
                planned.waits_for = [other.terraform.name for other in needed if other.file]
                planned.errors = [] if planned.waits_for else planned.errors
        if planned.errors:
            planned.discard()
            terraform.forget_init()  # Providers may have been deleted since.
        return planned

    def _run_plan(self, planned: Planned) -> None:
        terraform, is_destroy = planned.terraform, self.command == "destroy"
        # With its cluster gone, an empty stack can't even be planned.
        if is_destroy and not holds_resources(terraform.state()):
            return
        planned.file = new_scratch_folder() / "plan"
        planned.file.touch(mode=0o600)
        override = terraform.folder / _OVERRIDE_FILE
        override.unlink(missing_ok=True)
        plan = self._saved_plan(planned)
        if plan and (lifecycles := old_one_first(plan)):
            try:
                override.write_text(json.dumps({"resource": lifecycles}), encoding="utf-8")
                plan, planned.lifts_flags = self._saved_plan(planned), True
            finally:
                override.unlink(missing_ok=True)  # The saved plan holds a copy.
        if plan:
            _judge(planned, plan)
            if not plan.has_state:
                planned.risks += left_behind(self._root, self.stacks, terraform.name)
        if self.command == "plan":
            planned.discard()

    def _saved_plan(self, planned: Planned) -> Plan | None:
        """None if it fails or changes nothing."""
        terraform = planned.terraform
        flags = {"plan": ["-lock=false"], "apply": [], "destroy": ["-destroy"]}[self.command]
        result = terraform.run(
            "plan", "-json", "-detailed-exitcode", f"-out={planned.file}", *flags
        )
        if result.status == 0:
            planned.discard()
            planned.file = None
            return None
        if result.status == 2:
            result = terraform.run("show", "-json", str(planned.file))
        if result.status:
            planned.errors = explain(terraform, result, set())
            return None
        try:
            document = json.loads(result.out)
        except ValueError:
            raise OperationError("the plan is not JSON, so it can't be judged") from None
        return Plan(terraform.name, terraform.stack(), document)


def holds_resources(state: Any) -> bool:
    resources = dig_list(state, "resources")
    return any(at(each, "mode") == "managed" and at(each, "instances") for each in resources)


def _holds_up(dependency: Planned, planned: Planned) -> bool:
    reads = any(f".outputs.{n}" in planned.terraform.file.text for n in dependency.changed_outputs)
    return bool(reads or dependency.waits_for or dependency.errors or not dependency.has_state)


def _judge(planned: Planned, plan: Plan) -> None:
    planned.changes, planned.risks = plan.judge()
    planned.has_state, planned.secrets = plan.has_state, plan.secrets
    planned.changed_outputs = list(plan.changed_outputs)
    planned.kills_deployments = plan.kills_deployments(planned.risks)
    for found in plan.resources:
        if found.entry["type"] == "aws_eks_addon" and found.action and found.after:
            values = as_mapping(at(found.after, "configuration_values") or "")
            if not isinstance(values, dict):  # Not known yet, or sensitive.
                values = at(plan.stack.resources.get(found.address), "configuration_values")
            if values and isinstance(values, dict):
                name, version = (at(found.after, key) for key in ("addon_name", "addon_version"))
                planned.addons.append(AddonSettings(name, version, values))


def verdict(fleet: Fleet, plans: Sequence[Planned], waivers: Mapping[str, str]) -> Findings:
    """No waiver is called stale, since a change that only `diff` sees may need it."""
    risks = [*fleet.risks, *(risk for planned in plans for risk in planned.risks)]
    waived = [(risk, waivers[risk.id]) for risk in risks if risk.id in waivers]
    risks = [risk for risk in risks if risk.id not in waivers]
    changes: list[Change] = []
    for planned in plans:
        name = planned.terraform.name
        if planned.errors or planned.waits_for:
            changes.append(Change("stack", name, "change", "(not planned)"))
        changes += planned.changes
        for error in planned.errors:
            first, *rest = error.split("\n")
            advice = " ".join(" ".join(rest).split()) or "Mend that, and plan again."
            problem = f"the plan fails: {first.removesuffix('.')}"
            risks.append(Risk(problem, advice, place=name, rule=PLAN_FAILED))
        if planned.waits_for and not planned.errors:
            problem = f"it waits for {', '.join(planned.waits_for)}, which must be applied first"
            advice = "`kubesynth apply` plans and judges it then."
            risks.append(Risk(problem, advice, place=name, warning=True, rule="waits"))
    risks.sort(key=lambda risk: not risk.warning)
    return Findings(changes, risks, waived, stale_waivers={}, notes=[], command=fleet.command)
