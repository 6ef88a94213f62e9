"""Marked secrets of many shapes, in every free-form place, reach no report."""

import json

import cdk8s
import cdktf
import pytest

from kubesynth import AwsAgentStack, HcloudCsi, LogStorageOptions, Project
from kubesynth.changes.findings import Findings
from kubesynth.changes.hiding import is_own, redact
from kubesynth.changes.previous import Previous
from kubesynth.changes.reports.json_report import json_report
from kubesynth.changes.reports.markdown import markdown_report
from kubesynth.changes.reports.text import print_report
from kubesynth.changes.rules.eks import GROUP_LABEL
from kubesynth.core.options import check_options, noting_typed_texts, typed_texts
from kubesynth.output.checking import differences
from kubesynth.output.files import OutputFile
from kubesynth.output.writing import destinations, write_output
from tests.support.diff_outputs import Verdict, aws, hetzner, stack

SLOT = "slot-for-a-value"
MARK = "zqx"
SHAPES = [
    *("zqx", "plain zqx words", "ZQX-SECRET-1", "admin:zqx", "zqx:1.5", "1.2.3-zqx", "5zqx"),
    *("gh" + "p_zqx" + "aB3" * 11, "postgres://app:zqx@db/app", "example.com/hooks/zqx"),
    *("prod-zqx", "${zqx}", "${var.a}zqx", "--flag=zqx"),
]


def render(text):
    """No classifier knows the slot, so synth takes it. The test puts the secrets in its place."""
    free = {"a": text, "list": [text, {"name": text}], "env": [{"name": "A", "value": text}]}
    project = Project()
    agent = AwsAgentStack(
        project.terraform,
        "prod",
        cluster_name="prod",
        kubernetes_version="1.33",
        agent_helm_values={"podAdditionalEnvVars": {"A": text}},
        autoscaler_helm_values={**free, "nameOverride": text, "extraArgs": {"a": text}},
        addons={"external-dns": {"configuration_values": free}},
        node_groups={"deployment": {"user_data": f"#!/bin/bash\necho {text}\n"}},
        overrides={
            "aws_eks_cluster.eks": {"tags": {"Note": text}},
            "aws_security_group.efs": {"description": text},
            "helm_release.agent": {"set": [{"name": "a", "value": text}]},
        },
        extra_resources={
            "terraform_data.mine": {"input": {"name": text}},
            "aws_sns_topic.mine": {"display_name": text},
            "variable.mine": {"default": text},
        },
    )
    agent.efs.file_system.add_override("tags.Other", text)
    mine = cdktf.TerraformStack(project.terraform, "mine")
    cdktf.TerraformLocal(mine, "a", text)
    cdktf.TerraformOutput(mine, "b", value=text)
    cdktf.TerraformHclModule(mine, "c", source="acme/c/aws", variables={"name": text})
    patch = [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": text}]
    HcloudCsi(
        project.cluster("edge"),
        "csi",
        kubernetes_version="1.34",
        controller={"env": {"A": text}, "annotations": {"a": text}},
        patches={"Deployment/hcloud-csi-controller": patch},
    )
    chart = cdk8s.Chart(project.cluster("edge"), "mine")
    settings = cdk8s.ApiObject(chart, "a", api_version="v1", kind="ConfigMap")
    settings.add_json_patch(cdk8s.JsonPatch.add("/data", {"name": text, "file": f"a\n{text}"}))
    return project.render() | {"cdktf.out/stacks/mine/assets/a/file": OutputFile(text)}


@pytest.fixture(scope="module")
def outputs():
    return render(SLOT), render("other")


def planted(output, secret):
    return {path: OutputFile(file.text.replace(SLOT, secret)) for path, file in output.items()}


def reports(old, new, folder, capsys):
    findings = Findings.of(Previous(old, []), new, {})
    write_output(old, destinations(folder))
    print_report(findings)
    checked = differences(new, folder, redact)
    assert checked
    return [*capsys.readouterr(), json_report(findings), markdown_report(findings), *checked]


@pytest.mark.parametrize("secret", SHAPES)
def test_no_format_shows_a_secret_that_comes_or_goes(outputs, secret, tmp_path, capsys):
    leaky = planted(outputs[0], secret)
    assert sum(file.text.lower().count(MARK) for file in leaky.values()) >= 20
    plain = aws() | hetzner() if SHAPES.index(secret) % 2 else outputs[1]
    for old, new in [(plain, leaky), (leaky, plain)]:
        text = "\n".join(reports(old, new, tmp_path, capsys))
        assert "(hidden" in text
        assert [line for line in text.splitlines() if MARK in line.lower()] == []


def values(**given):
    return stack(resource={"helm_release": {"app": {"values": [json.dumps(given)]}}})


@pytest.mark.parametrize("secret", [73519, "73519", "1.73519.2", "quay.io/app:1.73519", "73519Mi"])
@pytest.mark.parametrize(
    "place",
    [
        lambda v: values(db={"password": v}),
        lambda v: values(tokens={"ci": [v]}),
        lambda v: values(env=[{"name": "CARD_PIN", "value": v}]),
        lambda v: values(args=["--api-key", v]),
        lambda v: stack(variable={"x": {"default": v}}),
    ],
)
def test_a_harmless_shape_under_a_secrets_name_stays_hidden(place, secret):
    assert "73519" in Verdict(values(), values(plain=secret)).text
    assert "73519" not in Verdict(place(1), place(secret)).text


@pytest.mark.parametrize("key", ["gh" + "p_zqx" + "aB3" * 11, "u:zqx", "a1zqx2b3c4", "a zqx"])
def test_a_key_may_be_a_secret_too(key, tmp_path, capsys):
    new = values(users={key: 1}, tokens={"zqx": "me"}, list=[{"name": "zqx", "a": {key: 1}}])
    assert MARK not in "".join(reports(values(), new, tmp_path, capsys))


def test_an_expression_may_hold_a_secret():
    for text in ('${coalesce(var.a, "zqx")}', '${f("a${g(var.a, "zqx")}")}', "${var.a /* zqx */}"):
        old, new = (stack(resource={"terraform_data": {"a": {"input": v}}}) for v in (1, text))
        assert MARK not in Verdict(old, new).text


def test_a_risk_quotes_no_hidden_value():
    def addon(**more):
        return stack(resource={"aws_eks_addon": {"dns": {"addon_name": "coredns", **more}}})

    old = addon(configuration_values=json.dumps({"nodeSelector": {GROUP_LABEL: "zqx"}}))
    text = json_report(Findings.of(Previous(old, []), addon(), {}))
    assert "the removed group (hidden)" in text
    assert MARK not in text


def test_what_typed_options_wrote_is_shown():
    old = aws(tags={"Team": "red"}, instance_types=["m5.large"], public_access_cidrs=["1.2.3.0/24"])
    new = aws(
        tags={"Team": "blue"},
        instance_types=["c6i.large"],
        public_access_cidrs=["1.2.4.0/24"],
        kubernetes_version="1.34",
    )
    text = Verdict(old, new).text
    assert "hidden" not in text
    for shown in ('"red" -> "blue"', 'removed "m5.large"; added "c6i.large"', "1.2.3.0/24"):
        assert shown in text


def test_one_character_between_typed_texts_is_no_secret_but_two_may_be():
    with noting_typed_texts():
        check_options(LogStorageOptions, {"agent_key": "left", "external_id": "right"})
        assert is_own("left§right")
        assert not is_own("left§§right")


def test_options_are_remembered_only_for_one_report():
    with noting_typed_texts():
        check_options(LogStorageOptions, {"agent_key": "fleeting", "external_id": "id"})
        assert "fleeting" in typed_texts()
    assert "fleeting" not in typed_texts()
