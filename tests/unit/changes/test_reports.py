"""What a report says once, what it leads with, and what it says of renames and stray files."""

import json
from dataclasses import replace

import pytest

from kubesynth.changes.findings import Findings
from kubesynth.changes.previous import Previous, previous_output
from kubesynth.changes.reports import print_findings
from kubesynth.changes.reports.markdown import markdown_report
from kubesynth.config.project import load_project
from kubesynth.output.writing import destinations, write_output
from tests.support import call_cli
from tests.support.diff_outputs import STACK, Verdict, aws, gke, logs, overridden
from tests.support.git_repository import git


def printed(old, new, capsys, format="text"):
    print_findings(Findings.of(Previous(old, []), new, {}), format)
    return capsys.readouterr().out


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_tag_comes_first_and_once(format, capsys):
    text = printed(aws(logs=True), aws(logs=True, tags={"Team": "a"}), capsys, format)
    assert text.index('~ tags.Team: added "a"') < text.index("replaces its nodes")
    assert text.count("tags.Team") == 1
    assert len(text.splitlines()) < 30


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_buckets_move_is_one_error_with_each_id(format, capsys):
    def fleet(bucket):
        file = logs(backend={"bucket": bucket, "region": "us-east-1"})[STACK]
        return {STACK.replace("prod", name): file for name in ("a", "b", "c")}

    text = printed(fleet("old-states"), fleet("new-states"), capsys, format)
    assert text.count("the state moves") == text.count('"old-states" -> "new-states"') == 1
    assert all(f"moved-state/{name}" in text for name in "abc")


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_option_leads_and_the_wait_is_said_once(format, capsys):
    old, new = (
        aws(kubernetes_version=version, node_groups={"big": {"max_capacity": most}})
        for version, most in (("1.33", 20), ("1.34", 30))
    )
    text = printed(old, new, capsys, format)
    assert [line for line in text.splitlines() if line.startswith(("~", "Stack"))][:3] == [
        '~ kubernetes_version: "1.33" -> "1.34"',
        "~ node_groups.big.max_capacity: 20 -> 30",
        "Stack prod",
    ]
    assert text.count("Apply while no deployment runs") == 2
    assert text.count("`kubesynth apply` waits") == 1
    assert "waits" not in printed(aws(), aws(max_capacity=40), capsys, format)


def test_what_is_not_judged_is_one_short_warning_and_never_no_risks():
    new = overridden(aws(), "aws_vpc.vpc", enable_dns_support=False, a=1, b=2, c=3, tags={"a": "b"})
    findings = Findings.of(Previous(aws(), []), new, {})
    [risk] = findings.risks
    assert risk.id == "unknown-change/prod/aws_vpc.vpc/warning"
    assert risk.problem.endswith("enable_dns_support, a, b and 1 more, which is not judged")
    assert markdown_report(findings).startswith("### kubesynth diff: 1 warning\n")
    of_config = replace(findings, risks=[], config_warnings=["a doubt"])
    assert markdown_report(of_config).startswith("### kubesynth diff: 1 config warning\n")


def test_the_comment_and_the_json_carry_the_configs_warnings(tmp_path):
    git(tmp_path, "init", "--quiet")
    config = "clusters: {a: {kubernetes_version: '1.35', wait_for: {engine: native}}}"
    (tmp_path / "kubesynth.yaml").write_text(config)
    comment, report = (call_cli("diff", "-o", form, cwd=tmp_path) for form in ("markdown", "json"))
    [warning] = json.loads(report.stdout)["configWarnings"]
    assert warning.startswith("kubesynth.yaml:1 clusters.a.wait_for.engine: ")
    assert "which is off by default" in comment.stdout


def test_a_renamed_cluster_is_told_what_to_pin():
    verdict = Verdict(aws(), aws(id="live", cluster_name="live"))
    assert [risk.id for risk in verdict.risks] == ["renamed-cluster/live", "removed-stack/prod"]
    assert all("cluster_name to prod" in error for error in verdict.errors)


def test_a_renamed_gke_stack_is_told_too():
    new = {STACK.replace("prod", "live"): gke(cluster_name="live")[STACK]}
    assert "Set cluster_name to gke." in Verdict(gke(), new).text


def test_a_renamed_stack_is_judged_against_its_old_self():
    old = aws(logs=True)
    assert Verdict(old, aws(id="live", logs=True)).rules == {"error removed-stack"}
    verdict = Verdict(old, aws(id="live", logs=True, cluster_log_retention_days=1))
    assert "shorter-retention/live/aws_cloudwatch_log_group.eks" in [r.id for r in verdict.risks]


def test_of_two_new_stacks_the_more_alike_is_the_renamed_one():
    new = aws(id="a", cluster_name="a") | aws(id="b")
    [error] = Verdict(aws(), new).errors
    assert "renamed to b." in error


def test_a_removed_clusters_stacks_are_destroyed_before_those_they_need(write):
    cluster = {"aws_agent": {}, "kyverno": {}, "wait_for": {"deliver": "terraform"}}
    old = load_project(write(json.dumps({"clusters": {"a": cluster}}))).render()
    steps = [step for risk in Verdict(old, {}).risks for step in risk.steps if "destroy" in step]
    assert [step.split("/")[-1].split()[0] for step in steps] == ["a-wait-for", "a-kyverno", "a"]


@pytest.mark.parametrize("name", ["override.tf", "more.tf.json", "a.auto.tfvars"])
def test_a_hand_written_file_is_not_judged(name, tmp_path):
    write_output(logs(), destinations(tmp_path))
    for file in (name, "notes.md", ".terraform.lock.hcl"):
        (tmp_path / STACK).with_name(file).write_text("# Mine.")
    [risk] = Findings.of(previous_output(tmp_path, logs()), logs(), {}).risks
    assert risk.id == f"unknown-change/prod/{name}/warning"


def test_against_a_ref_such_a_file_counts_if_it_or_its_stack_changes(tmp_path):
    def ids(new):
        return [r.id for r in Findings.of(previous_output(tmp_path, new, "HEAD"), new, {}).risks]

    write_output(logs(), destinations(tmp_path))
    file = (tmp_path / STACK).with_name("db.tf")
    file.write_text('resource "aws_db_instance" "db" {}')
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--quiet", "--message=x")
    assert ids(logs()) == []
    assert ids(logs(tags={"a": "b"})) == ["unknown-change/prod/db.tf/warning"]
    file.unlink()
    assert ids(logs()) == ["unknown-change/prod/db.tf"]


@pytest.mark.parametrize("words", ["zqx", "plain zqx words", "prod-zqx"])
def test_an_overrides_words_stay_hidden_in_a_name_a_policy_and_the_name_tag(words):
    new = overridden(aws(), "aws_iam_role.eks_nodes", name=words, assume_role_policy=words)
    new = overridden(new, "aws_vpc.vpc", tags={"Name": words})
    assert "zqx" not in Verdict(aws(), new).text + Verdict(new, aws()).text


def test_the_names_that_kubesynth_makes_are_shown():
    assert "hidden" not in Verdict(aws(), aws(cluster_name="other")).text
