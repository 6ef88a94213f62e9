"""The cdktf side of a Project."""

import shutil
import sys
import weakref
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cdktf

from kubesynth._runtime.folders import new_scratch_folder
from kubesynth.core.component import project_of
from kubesynth.core.file_names import name_problem
from kubesynth.errors import InputError, Problem
from kubesynth.output.files import TERRAFORM_DIR, Output, OutputFile
from kubesynth.terraform.cluster import state_of
from kubesynth.terraform.stack import Stack, ensure_portable_backend


class TerraformApp(cdktf.App):
    """Synthesizes into a scratch folder, so that a failure leaves the real output alone."""

    def __init__(self) -> None:
        self._scratch = new_scratch_folder()
        weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        # A stack trace in the output would hold this machine's paths.
        super().__init__(outdir=str(self._scratch), stack_traces=False)

    def synth(self) -> None:
        """The usual CDK call. It writes the whole project, as `project.synth()` does."""
        project = project_of(self)
        if project is None:
            raise InputError("this App has no Project to write it; use Project().terraform")
        project.synth()

    def render(self) -> Output:
        constructs = self.node.find_all()
        stacks = [child for child in constructs if isinstance(child, cdktf.TerraformStack)]
        problems = _misplaced_charts(constructs) + _misnamed_stacks(stacks)
        if problems:
            raise InputError(problems)
        for stack in stacks:
            if not isinstance(stack, Stack):
                ensure_portable_backend(stack)
        try:
            super().synth()
        except RuntimeError as error:  # How jsii passes on a failed validation.
            raise InputError(str(error).strip()) from None
        if overridden := [stack for stack in stacks if state_of(stack).overrides]:
            from kubesynth.terraform.overrides import write_overrides

            if errors := [p for s in overridden for p in write_overrides(s, self._scratch)]:
                raise InputError(errors)
        return {
            f"{TERRAFORM_DIR}/{path.relative_to(self._scratch).as_posix()}": _read(path)
            for path in sorted(self._scratch.rglob("*"))
            if path.is_file()
        }


def _read(path: Path) -> OutputFile:
    return OutputFile(path.read_bytes().decode(errors="surrogateescape"))


def _misplaced_charts(constructs: Sequence[object]) -> list[Problem]:
    cdk8s = sys.modules.get("cdk8s")  # With no import of it there is no chart.
    return [
        Problem(
            tuple(child.node.path.split("/")),
            "a chart writes nothing under project.terraform; put it under project.cluster(name)",
        )
        for child in constructs
        if cdk8s and isinstance(child, cdk8s.Chart)
    ]


def _misnamed_stacks(stacks: list[cdktf.TerraformStack]) -> list[Problem]:
    problems = []
    for name, count in Counter(stack.node.id for stack in stacks).items():
        twice = f"{count} stacks have this id, and would share one state; rename all but one"
        if message := name_problem(name) or (twice if count > 1 else None):
            problems.append(Problem((name,), message))
    return problems
