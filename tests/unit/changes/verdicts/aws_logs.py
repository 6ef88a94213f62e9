from kubesynth import AwsAgentStack
from tests.support.aws_stacks import ACCOUNT
from tests.support.option_walk import NOT_JUDGED, QUIET, UNSET, WIDER, Walk

logs = Walk("LogStorageStack", agent_key="a", external_id="id")


def agent(scope):
    return AwsAgentStack(scope, "agent", cluster_name="prod")


STEPS = [
    logs.change("agent_key", "b", "error replaced"),
    logs.change(
        "agent",
        agent,
        "error replaced",
        "error replaced, error removed-stack",
        agent_key=UNSET,
        external_id=UNSET,
    ),
    logs.change("external_id", "other", f"{WIDER}, {NOT_JUDGED}"),
    logs.change("create_roles", False, "error destroyed-but-looked-up", "error created-but-exists"),
    logs.change("region", "eu-west-1", "error other-region"),
    logs.change("tags", {"Team": "a"}, QUIET),
    logs.change("permissions_boundary", f"{ACCOUNT}:policy/boundary", QUIET, WIDER),
]
