"""A warning that several clusters share is printed once, and an app is judged as a file is."""

import cdktf
import pytest

from kubesynth import AwsAgentStack, InputError, Kyverno, KyvernoWaitFor, Project
from kubesynth.config.load import load_config
from kubesynth.errors import Problem, SharedWarnings
from tests.support import problems

NAMES = ["a", "b", "c", "d", "e"]


@pytest.mark.parametrize(
    ("components", "ending"),
    [
        ("aws_agent: {instance_types: [t3.medium]}", "go larger (used by a, b, c and 2 more)"),
        ("aws_agent: , log_storage: ", "else true (used by b, c, d and 1 more)"),
    ],
)
def test_a_file_says_it_once(tmp_path, capsys, components, ending):
    file = tmp_path / "kubesynth.yaml"
    file.write_text("clusters:\n" + "".join(f"  {name}: {{{components}}}\n" for name in NAMES))
    load_config(file)
    [line] = capsys.readouterr().err.splitlines()
    assert line.endswith(ending)


def test_an_app_says_it_once(capsys):
    project = Project()
    for name in NAMES:
        KyvernoWaitFor(project.cluster(name), "wait-for", engine="native")
    project.render()
    [line] = capsys.readouterr().err.splitlines()
    assert " a.wait-for.engine: " in line
    assert line.endswith("(used by a, b, c and 2 more)")


def test_a_clusters_own_name_makes_no_other_warning(capsys):
    warnings = SharedWarnings()
    for name in ("eu", "us"):
        warnings.add(Problem((f"agent-{name}", "x"), f"{name}-logs is odd"), alias=name)
    warnings.add(Problem(("agent-ap", "x"), "ap-logs is even"), alias="ap")
    warnings.print()
    assert capsys.readouterr().err.splitlines() == [
        "warning: agent-eu.x: eu-logs is odd (used by agent-eu, agent-us)",
        "warning: agent-ap.x: ap-logs is even",
    ]


@pytest.mark.parametrize("deliver", ["manifests", "terraform"])
def test_an_app_cannot_put_the_native_engine_on_an_eks_that_lacks_it(deliver):
    project = Project()
    AwsAgentStack(project.terraform, "prod", cluster_name="prod", kubernetes_version="1.35")
    KyvernoWaitFor(project.cluster("prod"), "wait-for", engine="native", deliver=deliver)
    [problem] = problems(project)
    assert problem.startswith("prod.wait-for.engine: 'native' needs Kubernetes 1.36")


def test_nor_can_a_plain_app():
    app = cdktf.App()
    agent = AwsAgentStack(app, "prod", cluster_name="prod", kubernetes_version="1.35")
    for scope, link in ((app, {"agent": agent}), (agent, {})):
        with pytest.raises(InputError, match=r"needs Kubernetes 1\.36"):
            KyvernoWaitFor(scope, "wait-for", engine="native", deliver="terraform", **link)


def test_manifests_are_checked_against_their_clusters_kyverno():
    project = Project()
    KyvernoWaitFor(project.cluster("edge"), "wait-for")
    Kyverno(project.cluster("edge"), "kyverno", chart_version="3.5.0")
    [problem] = problems(project)
    assert problem.startswith("edge.wait-for.engine: needs Kyverno 1.17")
