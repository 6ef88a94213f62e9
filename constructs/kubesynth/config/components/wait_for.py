"""The wait-for policy."""

from kubesynth.config.component import Component, Link
from kubesynth.config.components import aws_agent, kyverno

COMPONENT = Component(
    "wait_for",
    "KyvernoWaitFor",
    id="wait-for",
    is_chart=True,
    links=(
        Link(aws_agent.COMPONENT, check=lambda policy, agent: policy.problems_on_eks(agent)),
        aws_agent.DELIVERED_TO_AGENT,
        Link(kyverno.COMPONENT, option="kyverno"),
    ),
)
