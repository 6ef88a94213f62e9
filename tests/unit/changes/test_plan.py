"""Shapes of a plan that the rig doesn't give. The real ones are in tests/integration."""

import pytest

from kubesynth.catalog import karpenter
from kubesynth.changes.documents import Stack, parse_output
from kubesynth.changes.plan import Plan
from kubesynth.changes.reports.text import change_lines
from kubesynth.errors import OperationError
from tests.support.diff_outputs import stack

SECRET = "-".join(["made", "up", "value", "4711"])
DATABASE = {"identifier": "main", "engine": "postgres"}


def entry(address, actions, before=None, after=None, change=(), **more):
    kind = next(part for part in address.split(".") if "_" in part)
    values = {"actions": actions.split(), "before": before, "after": after, **dict(change)}
    return {"address": address, "mode": "managed", "type": kind, "change": values, **more}


def judged(*entries, resource=(), **document):
    written = parse_output(stack(resource=dict(resource))).stacks["prod"]
    plan = {"format_version": "1.2", "resource_changes": list(entries), **document}
    changes, risks = Plan("prod", written, plan).judge()
    words = [*change_lines(changes), *(risk.problem for risk in risks)]
    return [risk.id for risk in risks], "\n".join(words)


@pytest.mark.parametrize(
    "release",
    [
        {"name": "kyverno", "namespace": "kyverno", "chart": "kyverno"},
        {"name": "karpenter", "namespace": "kube-system", "chart": "oci://mirror/karpenter"},
    ],
)
def test_removing_kyverno_or_karpenter_is_an_error(release):
    address = f"helm_release.{release['name']}"
    assert judged(entry(address, "delete", release))[0] == [f"destroyed/prod/{address}"]


def test_a_modules_database_is_judged_like_any_other():
    address = 'module.data["a.b"].aws_db_instance.main'
    assert judged(entry(address, "delete", DATABASE))[0] == [f"destroyed/prod/{address}"]
    replaced = entry(address, "delete create", DATABASE, DATABASE | {"identifier": "other"})
    assert judged(replaced)[0] == [f"replaced/prod/{address}"]


def test_a_modules_new_resources_are_judged_under_the_id_that_diff_gives():
    address = "module.db.aws_vpc_security_group_ingress_rule.all"
    ids, _ = judged(
        entry("aws_db_instance.main", "no-op", DATABASE, DATABASE),
        entry(address, "create", None, {"cidr_ipv4": "0.0.0.0/0"}),
        *(entry(f"module.db.aws_route.{name}", "create", None, {"id": name}) for name in "ab"),
    )
    assert ids == ["unknown-change/prod/module.db/warning", f"wider-access/prod/{address}"]


def test_nodes_that_keep_the_clusters_own_group_are_not_parted():
    cluster = {"vpc_config": [{"cluster_security_group_id": "sg-0123456789"}]}
    template = {"vpc_security_group_ids": ["sg-0123456789", "sg-0a"]}
    group = {"launch_template": {"version": "${aws_launch_template.a.latest_version}"}}
    _, text = judged(
        entry("aws_eks_cluster.a", "no-op", cluster, cluster),
        entry("aws_launch_template.a", "update", template, {"vpc_security_group_ids": []}),
        entry("aws_eks_node_group.a", "no-op", {"id": "a"}, {"id": "a"}),
        resource={"aws_eks_node_group": {"a": group}},
    )
    assert "replaces its nodes in turn" in text
    assert "share no security group" not in text


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.parametrize(
    ("key", "errors"), [(SECRET, []), (f"other-{SECRET[::-1]}", ["state-key"])]
)
def test_a_state_key_that_moves_out_of_the_values_is_still_compared(is_marked, key, errors):
    name, release = "env0StateEncryptionKey", {"name": "agent", "chart": "env0-agent"}
    before = release | {"values": [f"{name}: {SECRET}"]}
    marks = {"before_sensitive": {"values": is_marked}, "after_sensitive": {"set_sensitive": True}}
    after, written = (
        release | {"set_sensitive": [{"name": name, "type": "string", "value": value}]}
        for value in (key, "${var.key}")
    )
    ids, text = judged(
        entry("helm_release.agent", "update", before, after, marks),
        resource={"helm_release": {"agent": written}},
    )
    assert [id.split("/")[0] for id in ids if not id.endswith("/warning")] == errors
    assert SECRET not in text


def test_a_lost_instance_has_the_id_that_diff_gives_it():
    ids, text = judged(
        entry('aws_db_instance.main["a"]', "no-op", DATABASE, DATABASE),
        entry('aws_db_instance.main["b"]', "delete", DATABASE),
        resource={"aws_db_instance": {"main": DATABASE | {"for_each": {"a": 1}}}},
    )
    assert ids == ["fewer-instances/prod/aws_db_instance.main"]
    assert '- aws_db_instance.main["b"]' in text


def test_a_further_nat_gateway_is_one_warning():
    gateway = {"subnet_id": "subnet-a"}
    ids, _ = judged(
        *(entry(f"aws_nat_gateway.vpc[{index}]", "no-op", gateway, gateway) for index in (0, 1)),
        entry("aws_nat_gateway.vpc[2]", "create", None, gateway),
        resource={"aws_nat_gateway": {"vpc": gateway | {"count": 3}}},
    )
    assert ids.count("new-nat-address/prod/aws_nat_gateway.vpc/warning") == 1


def test_what_only_the_state_notices_is_listed_and_is_no_risk():
    ids, text = judged(
        entry("aws_db_instance.a", "forget", DATABASE),
        entry(
            "aws_db_instance.b", "no-op", DATABASE, DATABASE, previous_address="aws_db_instance.z"
        ),
        entry("aws_db_instance.c", "no-op", DATABASE, DATABASE, {"importing": {"id": "main"}}),
    )
    assert ids == []
    for note in ("a (leaves this", "b (moved from aws_db_instance.z)", "c (is imported)"):
        assert f"~ aws_db_instance.{note}" in text


@pytest.mark.parametrize(
    ("others", "users", "severity"),
    [
        ([entry("aws_efs_mount_target.a", "create", None, {"subnet_id": "x"})], [], "/warning"),
        ([], [], ""),
        ([entry("aws_sqs_queue.a", "create", None, {"name": "x"})], ["aws_efs_file_system.a"], ""),
    ],
    ids=["an apply stopped there", "tainted by hand", "something is built on it"],
)
def test_only_a_creation_that_never_finished_may_be_repeated(others, users, severity):
    files = {"encrypted": True}
    reason = {"action_reason": "replace_because_tainted"}
    state = {"values": {"root_module": {"resources": [{"depends_on": users}]}}}
    tainted = entry("aws_efs_file_system.a", "delete create", files, files, **reason)
    assert judged(tainted, *others, prior_state=state)[0] == [
        f"replaced/prod/aws_efs_file_system.a{severity}"
    ]


def test_an_account_that_has_none_of_the_resources_is_an_error():
    names = ["aws_sqs_queue.a", "aws_sqs_queue.b"]
    anew = [entry(name, "create", None, {"name": "x"}) for name in names]
    drift = [entry(name, "delete", {"name": "x"}) for name in names]
    assert judged(*anew, resource_drift=drift)[0] == ["other-account/prod"]
    assert judged(*anew, resource_drift=drift[:1])[0] == []


GROUP = {"version": "1.34", "launch_template": [{"version": "1"}], "labels": {"a": "1"}}
TOKEN = {"agent_id": "pool", "description": "first"}
AGENT = {"name": "agent", "chart": "env0-agent"}


def with_token(value):
    return AGENT | {"set_sensitive": [{"name": "agentAccessToken", "value": value}]}


@pytest.mark.parametrize(
    ("address", "actions", "before", "after", "waits"),
    [
        ("aws_eks_node_group.a", "update", GROUP, GROUP | {"version": "1.35"}, True),
        (
            "aws_eks_node_group.a",
            "update",
            GROUP,
            GROUP | {"launch_template": [{"version": "2"}]},
            True,
        ),
        ("aws_eks_node_group.a", "delete", GROUP, None, True),
        ("aws_eks_node_group.a", "update", GROUP, GROUP | {"labels": {"a": "2"}}, False),
        ("env0_agent_secret.a", "create delete", TOKEN, TOKEN | {"description": "second"}, True),
        ("helm_release.a", "update", with_token(SECRET), with_token(SECRET.upper()), True),
        ("helm_release.a", "update", AGENT, AGENT | {"timeout": 900}, False),
        ("helm_release.a", "delete", AGENT, None, True),
        ("helm_release.a", "delete", {"name": "a", "chart": karpenter.NODES.name}, None, True),
    ],
)
def test_what_would_kill_a_deployment_waits_for_it(address, actions, before, after, waits):
    marks = {f"{side}_sensitive": {"set_sensitive": True} for side in ("before", "after")}
    changes = [entry(address, actions, before, after, marks)]
    plan = Plan("prod", Stack(), {"format_version": "1.2", "resource_changes": changes})
    assert plan.kills_deployments(plan.judge()[1]) == waits


def test_a_secret_is_hidden_also_where_it_has_no_mark():
    marks = {"password": True}
    before, after = ({"password": text, "name": f"x{text}"} for text in (SECRET, SECRET.upper()))
    change = {"before_sensitive": marks, "after_sensitive": marks}
    _, text = judged(entry("aws_iam_role.a", "update", before, after, change))
    assert "name: changed (hidden)" in text
    assert SECRET not in text.lower()


def test_a_value_that_is_not_known_yet_is_not_taken_for_the_old_one():
    role = {"assume_role_policy": "${data.external.policy.result.json}"}
    unknown = {"after_unknown": {"assume_role_policy": True, "unique_id": True}}
    before = {"assume_role_policy": "{}", "unique_id": "x"}
    ids, text = judged(
        entry("aws_iam_role.a", "update", before, {}, unknown),
        resource={"aws_iam_role": {"a": role}},
    )
    assert ids
    assert "unique_id" not in text


@pytest.mark.parametrize(
    "document", [{"format_version": None}, {"errored": True}, {"deferred_changes": [{}]}]
)
def test_a_plan_that_is_not_whole_is_refused(document):
    with pytest.raises(OperationError, match="can't be judged"):
        judged(**document)
