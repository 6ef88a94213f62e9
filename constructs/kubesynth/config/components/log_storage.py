"""Tables for deployment logs, which take their ids from the cluster's agent."""

from kubesynth.config.component import Component, Link
from kubesynth.config.components import aws_agent

COMPONENT = Component(
    "log_storage",
    "LogStorageStack",
    id="log-storage",
    links=(Link(aws_agent.COMPONENT, option="agent"),),
    check_peers=lambda options, earlier: options.role_clashes(earlier),
)
