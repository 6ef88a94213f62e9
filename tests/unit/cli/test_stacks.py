import json

from kubesynth.cli.synth import StacksFormat, stacks

APP = """\
from cdktf import TerraformStack
from constructs import Construct
from kubesynth import Project
project = Project()
print("noise")
a, b, c = (TerraformStack(Construct(project.terraform, f"in-{n}"), n) for n in "abc")
a.add_dependency(c)
c.add_dependency(b)
project.synth()
"""


def test_a_config_files_stacks_as_json(tmp_path, capsys):
    (tmp_path / "kubesynth.yaml").write_text(
        "clusters: {prod: {log_storage: , aws_agent: }, edge: {wait_for: {deliver: terraform}}}"
    )
    stacks(tmp_path, format=StacksFormat.JSON)
    order = {"edge-wait-for": [], "prod": [], "prod-log-storage": ["prod"]}
    assert json.loads(capsys.readouterr().out) == {
        "stacks": [
            {"name": name, "path": f"cdktf.out/stacks/{name}", "dependsOn": others}
            for name, others in order.items()
        ]
    }


def test_an_apps_stacks_as_text_with_nothing_written(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(APP)
    stacks()
    assert capsys.readouterr().out == "b\nc\na\n"
    assert [path.name for path in tmp_path.iterdir()] == ["app.py"]


def test_charts_alone_give_an_empty_list(tmp_path, capsys):
    (tmp_path / "kubesynth.yaml").write_text("clusters: {a: {wait_for: }}")
    stacks(tmp_path, format=StacksFormat.JSON)
    assert json.loads(capsys.readouterr().out) == {"stacks": []}
