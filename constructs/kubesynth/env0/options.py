"""The env zero agent, on any cluster."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictInt

from kubesynth.addons.egress_options import EgressSettings
from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.env0 import SERVICE_ACCOUNT_VALUE, STATE_KEY_VALUE, TOKEN_VALUE
from kubesynth.core.options import rule
from kubesynth.core.secret_check import VariableName
from kubesynth.env0.helm_values import secret_problems, value_problems
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import Namespace, ObjectName
from kubesynth.terraform.part_options import (
    KNOWN_NOW,
    NO_REPEATS,
    ChartVersion,
    Document,
    GuardSettings,
    PartOptions,
    changed,
    matching,
    reserved_values,
)

DEPLOYMENT_SERVICE_ACCOUNT = "env0-deployment"
PRIVATE_CA_SECRET = "env0-agent-private-ca"

_TAKEN_SECRETS = (PRIVATE_CA_SECRET, "env0-secrets-env0-agent", "env0-image-pull-secret-env0-agent")
_OWN_SECRETS = {
    TOKEN_VALUE: "name a Terraform variable in agent_token_variable, to keep it out of the output",
    STATE_KEY_VALUE: "name a Terraform variable in state_key_variable. Even an empty key here "
    "would remove the agent's volume",
}


SecretKey = Annotated[
    str,
    KNOWN_NOW,
    matching(r"[\w.-]{1,253}", "a key of a Secret", "use letters, digits, '-', '_' and '.'"),
]


def _keys_with_variables(data: object) -> object:
    if not isinstance(data, Mapping):  # Never shown, since it may be the secret itself.
        raise ValueError("is not a mapping; give each key a variable's name, as {password: my_var}")
    return data


SecretVariables = Annotated[dict[SecretKey, VariableName], BeforeValidator(_keys_with_variables)]
ProjectId = Annotated[
    str, matching(r"[\w-]+", "an env zero project's id", "copy it from the project's settings")
]


class AgentSettings(EgressSettings):
    agent_pool_name: str | None = Field(
        default=None,
        min_length=1,
        description="The agent pool's name in env zero. Unset, the cluster's or the stack's.",
    )
    project_ids: Annotated[list[ProjectId], NO_REPEATS] = Field(
        default=[], description="The env zero projects whose deployments run on this agent."
    )
    agent_namespace: Namespace = Field(default="env0-agent", description="The agent's namespace.")
    agent_chart_version: ChartVersion = Field(
        default=AGENT.version, description="The env0-agent chart's version."
    )
    agent_helm_values: Document = Field(
        default={}, description="More values for that chart. They appear in the output."
    )
    agent_secret_variables: dict[str, VariableName] = Field(
        default={},
        description="Secret values for that chart: each value's path, and the name of the "
        "sensitive Terraform variable that will hold it.",
    )
    agent_secrets: dict[ObjectName, SecretVariables] = Field(
        default={},
        description="Kubernetes Secrets to create for that chart, by name: each key, and the name "
        "of the sensitive Terraform variable that will hold it. `{}` is one that exists already.",
    )
    agent_token_variable: VariableName | None = Field(
        default=None,
        description="The name of a sensitive Terraform variable that will hold an existing "
        "agent's token. No pool is created, and the env0 provider isn't needed.",
    )
    agent_token_rotation: Annotated[str, Field(min_length=1)] | StrictInt | None = Field(
        default=None,
        description="Any label, such as a date. Setting, changing or removing it creates a new "
        "token, restarts the agent with it, and then revokes the old one.",
    )
    state_key_variable: VariableName | None = Field(
        default=None,
        description="The name of a sensitive Terraform variable that will hold an existing "
        "`env0StateEncryptionKey`. Unset, a key is generated.",
    )

    @rule
    def secrets_stay_out_of_the_output(self) -> Iterator[Problem]:
        yield from reserved_values(self, "agent_helm_values", _OWN_SECRETS)
        yield from reserved_values(self, "agent_secret_variables", _OWN_SECRETS)

    @rule
    def an_existing_agent_has_no_pool_here(self) -> Iterator[Problem]:
        if self.agent_token_variable:
            for field in changed(self, "agent_pool_name", "project_ids", "agent_token_rotation"):
                yield Problem(
                    (field,), "needs a pool, and agent_token_variable creates none; remove one"
                )

    @rule
    def values_suit_the_chart(self) -> Iterator[Problem]:
        values = dict(self.agent_helm_values)
        if isinstance(values.get("noProxy"), list | tuple) and self.egress:
            del values["noProxy"]  # It is joined with ours, into the text that the chart takes.
        for problem in value_problems(values, self.agent_chart_version):
            yield problem.under("agent_helm_values")

    @rule
    def named_secrets_exist(self) -> Iterator[Problem]:
        yield from secret_problems(self.agent_helm_values, self.agent_secrets)
        for name in _TAKEN_SECRETS:
            if self.agent_secrets.get(name):
                yield Problem(("agent_secrets", name), "is a name of the agent's own; use another")

    def sets_value(self, name: str) -> bool:
        return name in self.agent_helm_values or name in self.agent_secret_variables

    @rule
    def chart_takes_a_token(self) -> Iterator[Problem]:
        if re.match(r"v?([0-3]|4\.[01])\.", self.agent_chart_version):  # It came with v4.2.0.
            yield Problem(
                ("agent_chart_version",),
                f"{self.agent_chart_version} is older than the chart's {TOKEN_VALUE}, so it can't "
                f"sign in with the agent's token; use {AGENT.version}",
                warning=self.sets_value("agentKey"),  # Those charts sign in with this one.
            )

    def service_account_problems(self) -> Iterator[Problem]:
        reason = f"remove it, since deployments get their identity as {DEPLOYMENT_SERVICE_ACCOUNT}"
        yield from reserved_values(self, "agent_helm_values", {SERVICE_ACCOUNT_VALUE: reason})


class Env0AgentOptions(PartOptions, GuardSettings, AgentSettings):
    hosted_state: bool = Field(
        default=True,
        description="env zero keeps the state, encrypted. False keeps it on a volume of the "
        "`env0-state-sc` StorageClass. A change loses the environments' state.",
    )
    service_account_annotations: dict[str, str] | None = Field(
        default=None,
        description=f"Run deployments as the service account `{DEPLOYMENT_SERVICE_ACCOUNT}`, "
        "with these annotations, which tie it to a cloud identity.",
    )

    @rule
    def a_state_key_needs_hosted_state(self) -> Iterator[Problem]:
        if self.state_key_variable and not self.hosted_state:
            yield Problem(("state_key_variable",), "needs hosted_state; remove one of them")

    @rule
    def one_service_account(self) -> Iterator[Problem]:
        if self.service_account_annotations is not None:
            yield from self.service_account_problems()
