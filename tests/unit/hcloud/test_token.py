"""The API token goes to one private file, and nowhere else."""

import stat
import subprocess

import cdk8s
import pytest
import yaml

from kubesynth import HcloudCsi
from tests.support import call_cli, files_under, problems
from tests.support.hcloud_samples import TOKEN, csi_objects, csi_project, of_kind

SECRET_FILE = "cdk8s.out/edge/hcloud-csi.secret.k8s.yaml"
APP = """
from kubesynth import HcloudCsi, Project
project = Project()
HcloudCsi(project.cluster("edge"), "hcloud-csi", kube_version="1.35", token_env="HCLOUD_TOKEN")
project.synth()
"""


def check_token_is_only_in(folder, name):
    assert [path for path, data in files_under(folder).items() if TOKEN.encode() in data] == [name]
    assert stat.S_IMODE((folder / name).stat().st_mode) == 0o600
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    assert subprocess.run(["git", "check-ignore", "--quiet", name], cwd=folder).returncode == 0


def test_by_default_there_is_no_secret():
    assert [path for path, file in csi_project().render().items() if file.secret] == []
    assert of_kind(csi_objects(), "Secret") == []


@pytest.mark.parametrize("value", [f"{TOKEN}\n", f" {TOKEN}\r\n"])
def test_the_token_is_trimmed(value, monkeypatch):
    monkeypatch.setenv("HCLOUD_TOKEN", value)

    secret = yaml.safe_load(csi_project(token_env="HCLOUD_TOKEN").render()[SECRET_FILE].text)

    assert secret["metadata"] == {"name": "hcloud", "namespace": "kube-system"}
    assert secret["stringData"] == {"token": TOKEN}


@pytest.mark.parametrize(
    ("value", "complaint"),
    [(None, "is unset or empty"), ("\n", "is unset or empty"), (f"{TOKEN} x", "has white space")],
)
def test_a_missing_or_broken_token_is_an_error(value, complaint, monkeypatch):
    if value:
        monkeypatch.setenv("HCLOUD_TOKEN", value)

    (problem,) = problems(csi_project(token_env="HCLOUD_TOKEN"))

    assert f"token_env: HCLOUD_TOKEN {complaint}" in problem
    assert TOKEN not in problem


def test_a_length_that_stops_the_driver_is_an_error(monkeypatch):
    monkeypatch.setenv("HCLOUD_TOKEN", TOKEN[:40])

    (problem,) = problems(csi_project("1.27", token_env="HCLOUD_TOKEN"))

    assert "token_env: HCLOUD_TOKEN has 40 characters" in problem
    assert csi_project("1.28", token_env="HCLOUD_TOKEN").render()


def test_synth_keeps_the_token_private_and_check_never_prints_it(tmp_path):
    (tmp_path / "app.py").write_text(APP)

    written = call_cli("synth", cwd=tmp_path, env={"HCLOUD_TOKEN": TOKEN})
    checked = call_cli("synth", "--check", cwd=tmp_path, env={"HCLOUD_TOKEN": TOKEN[::-1]})

    assert (written.returncode, checked.returncode) == (0, 1)
    shown = written.stdout + written.stderr + checked.stdout + checked.stderr
    assert TOKEN not in shown
    assert TOKEN[::-1] not in shown
    check_token_is_only_in(tmp_path, SECRET_FILE)


@pytest.mark.parametrize("layout", list(cdk8s.YamlOutputType))
def test_the_token_is_as_private_in_a_users_own_app(layout, tmp_path, monkeypatch):
    monkeypatch.setenv("HCLOUD_TOKEN", TOKEN)
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/.gitignore").write_text("notes.txt")
    (tmp_path / "dist/csi.secret.k8s.yaml").touch(mode=0o644)
    app = cdk8s.App(outdir=str(tmp_path / "dist"), yaml_output_type=layout)
    HcloudCsi(app, "csi", kubernetes_version="1.35", token_env="HCLOUD_TOKEN")

    app.synth()

    check_token_is_only_in(tmp_path, "dist/csi.secret.k8s.yaml")
    assert (tmp_path / "dist/.gitignore").read_text() == "notes.txt\n*.secret.k8s.yaml\n"
    assert TOKEN not in app.synth_yaml()
