"""Every option is changed in turn, and back. Each module of verdicts/ lists its STEPS."""

import importlib
from pathlib import Path

import pytest

from kubesynth.changes.documents import parse_output, type_of
from kubesynth.changes.records import record_of
from kubesynth.config.components import COMPONENTS
from kubesynth.core.exports import CONSTRUCTS
from tests.support.diff_outputs import Verdict
from tests.support.option_walk import options_changed_by, options_of, render

STEPS = [
    step
    for path in sorted(Path(__file__).with_name("verdicts").glob("*.py"))
    for step in importlib.import_module(f"tests.unit.changes.verdicts.{path.stem}").STEPS
]


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("WALK_TOKEN", "a" * 64)


def outputs(step):
    return [render(construct=step.construct, options=options) for options in (step.old, step.new)]


def test_every_option_has_a_verdict():
    covered = {option for step in STEPS for option in options_changed_by(step)}
    # A part's option that AwsAgentStack passes on is walked there.
    parts = CONSTRUCTS.keys() - {component.construct for component in COMPONENTS.values()}
    covered |= {(part, name) for part in parts for _, name in options_of("AwsAgentStack")}
    assert sorted({o for name in CONSTRUCTS for o in options_of(name)} - covered) == []


@pytest.mark.parametrize("step", STEPS, ids=lambda step: f"{step.construct}.{step.option}")
def test_a_change_gets_its_verdict(step):
    old, new = outputs(step)
    for verdict, stated in ((Verdict(old, new), step.there), (Verdict(new, old), step.back)):
        expected = set(filter(None, stated.split(", ")))
        found = {rule for rule in verdict.rules if rule in expected or rule.startswith("error")}
        assert (found if verdict.errors else verdict.rules) == expected, verdict.text


def test_every_type_that_kubesynth_emits_has_a_record():
    files = {file for step in STEPS for output in outputs(step) for file in output.items()}
    stacks = [stack for file in files for stack in parse_output(dict([file])).stacks.values()]
    emitted = {type_of(address) for stack in stacks for address in stack.resources}
    assert len(emitted) > 30
    # The walk adds this one itself, as a user's own resource.
    assert [kind for kind in emitted if not record_of(kind).is_judged] == ["aws_sns_topic"]
