"""A component's links to the others of its cluster."""

import pytest

from kubesynth.config import load as loading
from kubesynth.config.components import COMPONENTS, Component
from kubesynth.config.project import load_project
from kubesynth.output.files import ordered_stacks


def test_a_component_comes_after_those_that_it_links_to():
    order = list(COMPONENTS.values())
    for index, component in enumerate(order):
        assert {link.to for link in component.links} <= set(order[:index])


def test_a_new_component_needs_only_its_declaration(write, monkeypatch):
    audit = Component("audit", "LogStorageStack", "audit")
    monkeypatch.setitem(COMPONENTS, "audit", audit)
    monkeypatch.setattr(loading, "_CLUSTER_KEYS", (*loading._CLUSTER_KEYS, "audit"))
    file = write("""
        clusters:
          linked: {audit: , aws_agent: }
          apart: {audit: {agent_key: pool, external_id: org}}
    """)
    stacks = {stack.name: stack.depends_on for stack in ordered_stacks(load_project(file).render())}
    assert (stacks["linked-audit"], stacks["apart-audit"]) == (["linked"], [])


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ("kubernetes_version: 1.35, aws_agent: ", "1.36 or later on EKS, which takes no API"),
        ("aws_agent: {kubernetes_version: 1.34}", "can't be applied to this 1.34 cluster"),
        ("aws_agent: {kubernetes_version: 1.36}", "which EKS does not serve"),
    ],
)
def test_the_native_engine_is_judged_by_the_cluster_beside_it(errors, cluster, words):
    [error] = errors(f"clusters: {{prod: {{{cluster}, wait_for: {{engine: native}}}}}}")
    assert error.startswith("1 clusters.prod.wait_for.engine: ")
    assert words in error


def test_the_agents_warning_is_not_repeated_by_what_links_to_it(load, capsys):
    agent = "{node_groups: {a: {instance_types: [t3.medium]}}}"
    load(f"clusters: {{prod: {{aws_agent: {agent}, log_storage: , kyverno: }}}}")
    [warning] = capsys.readouterr().err.splitlines()
    assert "clusters.prod.aws_agent.node_groups.a.instance_types" in warning
