"""The agent, and what env zero knows of it. What depends on its storage mode is in rules/."""

from kubesynth.addons.spec import Danger, DiffRules
from kubesynth.catalog.charts import AGENT
from kubesynth.changes.record import Record

RESOURCES = {
    # Moving to an existing token looks harmless, but that token may belong to this very pool.
    "env0_agent_pool": Record(
        [],
        Danger(
            "Its tokens and project assignments stop working",
            "To keep the pool, take it, its secret and its assignments out of the state first, "
            "with `terraform state rm`.",
        ),
    ),
    "env0_agent_secret": Record(
        ["agent_id", "description"],
        Danger("An agent that uses this token is signed out", "Apply while no deployment runs."),
    ),
    "env0_agent_project_assignment": Record(
        ["project_id"],
        Danger(
            "The project's deployments go to the organization's default agent, which may lack "
            "their state and their access",
            "Assign the project to an agent that can run them.",
        ),
    ),
}
CHARTS = {
    AGENT.name: DiffRules(
        on_removal=Danger(
            "Deployments wait until an agent is back, and a running one can fail",
            "Apply while no deployment runs.",
        )
    )
}
