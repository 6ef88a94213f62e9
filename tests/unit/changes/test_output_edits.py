"""A harmful edit is reported, whether an override, a patch or a hand has made it."""

import json
from pathlib import Path

import pytest
import yaml

from kubesynth import HcloudCsi, KyvernoWaitFor
from kubesynth.changes.documents import parse_output, raw_blocks
from kubesynth.changes.records.wait_for import is_as_we_write_it
from kubesynth.core.trees import helm_path, put
from kubesynth.output.files import OutputFile
from tests.support.diff_outputs import Verdict, aws, cached, chart, document, stack

EDITS = yaml.safe_load(Path(__file__).with_name("output_edits.yaml").read_text())


@cached
def charts(project, **options):
    HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35", token_env="EDIT_TOKEN")
    KyvernoWaitFor(project.cluster("edge"), "wait-for", kubernetes_version="1.36", **options)


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("EDIT_TOKEN", "a" * 64)


def change(body, edits):
    for path, value in edits.items():
        if path == "values":
            body["values"] = [*body.get("values", []), json.dumps(value)]
        else:
            put(body, helm_path(path), value)


def edited_stack(*edits):
    whole = document(
        aws(backend={"bucket": "states", "region": "us-east-1"}, autoscaling="karpenter")
    )
    for address, edit in (item for layer in edits for item in layer.items()):
        blocks = {name: holder[key] for name, holder, key in raw_blocks(whole)}
        if address not in blocks:
            kind, name = address.split(".")
            section = whole if kind == "output" else whole["resource"]
            blocks[address] = section.setdefault(kind, {}).setdefault(name, {})
        change(blocks[address], edit)
    return stack(**whole)


def edited_charts(*edits):
    found = parse_output(charts()).clusters["edge"]
    objects = {f"{kind}/{name}": item.manifest for (kind, _, name), item in found.items()}
    for subject, edit in (item for layer in edits for item in layer.items()):
        kind, name = subject.split("/")
        change(objects.setdefault(subject, {"kind": kind, "metadata": {"name": name}}), edit)
    return chart(*objects.values())


@pytest.mark.parametrize(
    ("right", "edit"),
    [pytest.param(right, edit, id=name) for right in EDITS for name, edit in EDITS[right].items()],
)
def test_an_edit_is_quiet_only_if_it_is_harmless(right, edit):
    new = {subject: values for subject, values in edit.items() if subject != "before"}
    edited = edited_charts if "/" in next(iter(new)) else edited_stack
    before = edit.get("before", {})
    verdict = Verdict(edited(before), edited(before, new))
    assert verdict.lines
    assert bool(verdict.risks) == (right == "reported"), verdict.text


@pytest.mark.parametrize("engine", ["mutating-policy", "cluster-policy", "native"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"failure_policy": "Ignore", "exclude_namespaces": ["a", "b-c"], "single_container": True},
        {
            "image": "mirror.example.com:5000/busybox:1.36",
            "timeout_seconds": 90,
            "repeat_timeout": False,
            "retry_interval_seconds": 7,
            "resources": {"requests": {"cpu": "5m", "memory": "8Mi"}, "limits": {"cpu": 1}},
        },
    ],
    ids=["default", "scope", "container"],
)
def test_each_policy_that_the_options_write_is_known_as_ours(engine, options):
    found = parse_output(charts(engine=engine, **options)).clusters["edge"]
    policies = [item.manifest for identity, item in found.items() if "Policy" in identity.kind]
    assert policies
    assert all(map(is_as_we_write_it, policies))


def test_a_changed_file_that_is_no_stack_or_chart_is_not_judged():
    old, new = ({"cdktf.out/stacks/prod/run.sh": OutputFile(text)} for text in "ab")
    assert [risk.place for risk in Verdict(old, new).risks] == ["prod"]


@pytest.mark.parametrize(
    ("name", "staying", "warns"),
    [("role", True, True), ("role", False, False), ("cross-stack-output-role", True, False)],
)
def test_a_removed_output_is_reported_while_its_resource_stays(name, staying, warns):
    role = {"aws_iam_role": {"a": {"name": "a"}}}
    old = stack(resource=role, output={name: {"value": "${aws_iam_role.a.arn}"}})
    verdict = Verdict(old, stack(resource=role if staying else {}))
    assert (f"output.{name}" in [risk.subject for risk in verdict.risks]) == warns
