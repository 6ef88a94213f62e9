"""The package as a newcomer gets it: installed alone, and run outside the checkout."""

import shutil
import sys
import venv
import zipfile

import pytest

from tests.rig.tools import environment, installed, run
from tests.support import ROOT, run_python


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "constructs", folder / "constructs")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = environment(tmp_path_factory.mktemp("home"))
    for command in (["init"], ["add", "."], ["commit", "--message=test"]):
        run([*git, *command], env=env, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    result = run_python("-m", "build", "--wheel", "--no-isolation", cwd=source)
    assert result.returncode == 0, result.stderr
    [built] = (source / "dist").iterdir()
    return built


def test_the_wheel_has_types_and_a_licence_and_shadows_nothing(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "kubesynth/py.typed" in names
    assert "kubesynth/terraform/resource_types/aws_eks_cluster.pyi" in names
    assert any(name.endswith("licenses/LICENSE") for name in names)
    assert all(name.startswith("kubesynth") for name in names)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of an empty environment. The dependencies that one test installs stay for the next."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    yield folder / "bin"
    shutil.rmtree(folder)


@pytest.mark.parametrize(("origin", "init"), [("wheel", []), ("git", ["--python"])])
def test_install_init_and_synth(source, wheel, programs, tmp_path, tool_env, origin, init):
    project = tmp_path / "project"
    project.mkdir()
    env = {**tool_env, "PIP_CONFIG_FILE": "/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    offline = ["--no-index", "--find-links", installed("wheels"), "--no-compile"]
    package = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    assert not (programs / "kubesynth").exists()
    run([*pip, "install", *offline, package], env=env)
    for command in (["init", *init], ["synth"], ["synth", "--check"], ["diff"]):
        run([programs / "kubesynth", *command], env=env, cwd=project)
    assert len(list(project.glob("cdktf.out/stacks/*/cdk.tf.json"))) == 3
    # The commands that import their libraries late find them installed.
    run([programs / "python", "-c", "import hcl2, jsonpatch, rich, socks, tomlkit"], env=env)
    run([*pip, "uninstall", "--yes", "kubesynth"], env=env)
