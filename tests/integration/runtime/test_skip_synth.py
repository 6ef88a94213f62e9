"""`--skip-synth` gives what a synth would, with no Node.js."""

import pytest

from tests.support import call_cli, run_cli
from tests.support.diff_outputs import STACK
from tests.support.git_repository import commit_all

NO_NODEJS = {"JSII_NODE": "no-such-program"}
SOURCES = {
    "kubesynth.yaml": "clusters: {prod: {aws_agent: %r}}",
    "app.py": "from kubesynth import AwsAgentStack, Project\nproject = Project()\n"
    "AwsAgentStack(project.terraform, 'prod', cluster_name='prod', **%r)\nproject.synth()",
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_report_is_the_same_and_hides_the_same(source, tmp_path):
    def run(*arguments, **env):
        return (run_cli if env else call_cli)(*arguments, cwd=tmp_path, env=env)

    def synth(**options):
        (tmp_path / source).write_text(SOURCES[source] % options)
        assert run("synth").returncode == 0

    synth()
    commit_all(tmp_path)
    warned_of = {"region": "eu-north-9"}
    synth(tags={"Team": "blue whale"}, agent_helm_values={"a": "open sesame"}, **warned_of)

    whole = run("diff", "--base=HEAD", "-o", "markdown")
    skipped = run("diff", "--base=HEAD", "-o", "markdown", "--skip-synth", **NO_NODEJS)

    assert (skipped.returncode, skipped.stdout) == (whole.returncode, whole.stdout)
    assert "blue whale" in skipped.stdout
    assert "check its spelling" in skipped.stdout
    assert "sesame" not in skipped.stdout
    assert run("stacks", "--skip-synth", **NO_NODEJS).stdout == "prod\n"

    if source != "app.py":  # On another machine, which has no cache.
        fresh = {"JSII_RUNTIME_PACKAGE_CACHE": "disabled", **NO_NODEJS}
        assert run(*skipped.args[3:], **fresh).stdout == whole.stdout

    # With nothing to tell a tag from a secret, both are hidden.
    (tmp_path / STACK).write_text((tmp_path / STACK).read_text() + "\n")
    (tmp_path / source).write_text("clusters: 1")
    blind = run("diff", "--base=HEAD", "--skip-synth", **NO_NODEJS)
    assert "may hide more values" in blind.stderr
    assert "whale" not in blind.stdout
