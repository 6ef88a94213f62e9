"""A new project works with the real cdktf and cdk8s commands."""

import sys
from pathlib import Path

import pytest

from kubesynth.output.files import OutputFile
from kubesynth.output.writing import write_output
from tests.rig.tools import environment, run, tool
from tests.support import call_cli, files_under


@pytest.mark.parametrize("flags", [[], ["--python"]], ids=["config", "app"])
def test_the_cdk_commands_write_what_kubesynth_does(tmp_path, flags):
    env = environment(tmp_path / "home", Path(sys.executable).with_name("kubesynth"))
    project = tmp_path / "project"
    assert call_cli("init", project, *flags).returncode == 0
    before = files_under(project)
    # The cdktf command removes the folder of a stack that is gone, and fails if we did so first.
    renamed = {"cdktf.out/stacks/renamed/cdk.tf.json": OutputFile("{}")}
    write_output(renamed, {"cdktf.out": project / "cdktf.out"})

    run([tool("cdktf"), "synth"], env=env, cwd=project)
    run([tool("cdk8s"), "synth", "--no-check-upgrade"], env=env, cwd=project)

    assert call_cli("synth", "--check", cwd=project).returncode == 0
    after = files_under(project)
    assert after.items() > before.items()
    for stack in ("env0-agent", "env0-agent-kyverno", "env0-agent-wait-for"):
        assert f"cdktf.out/stacks/{stack}/cdk.tf.json" in after
