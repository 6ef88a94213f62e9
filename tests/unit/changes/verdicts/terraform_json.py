"""`overrides` and `extra_resources` are judged by what they do to the stack."""

from tests.support.option_walk import AGENT, QUIET, Walk

EXTRA = {"terraform_data.note": {"input": "a"}}
TOPIC = {"aws_sns_topic.alerts": {"name": "alerts"}}
others = [
    Walk("GcpNfsStack", cluster_name="gke", cluster_location="europe-west1"),
    Walk("LogStorageStack", agent_key="a", external_id="id"),
    Walk("HcloudCsi", kubernetes_version="1.35", deliver="terraform"),
    Walk("KyvernoWaitFor", kubernetes_version="1.35", deliver="terraform"),
]

STEPS = [
    AGENT.change("extra_resources", TOPIC, QUIET, "warning destroyed"),
    AGENT.having(extra_resources=TOPIC).change(
        "extra_resources", {"aws_sns_topic.alerts": {"name": "other"}}, "warning unknown-change"
    ),
    AGENT.change(
        "overrides",
        {"aws_eks_cluster.eks": {"upgrade_policy": {"support_type": "STANDARD"}}},
        "warning unknown-change",
        QUIET,
    ),
    AGENT.change("overrides", {"aws_efs_file_system.efs": {"encrypted": False}}, "error replaced"),
    *(stack.change("extra_resources", EXTRA, QUIET) for stack in others),
    *(
        stack.having(extra_resources=EXTRA).change(
            "overrides", {"terraform_data.note": {"input": "b"}}, QUIET
        )
        for stack in others
    ),
]
