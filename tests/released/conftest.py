"""Each folder with a SHA256SUMS holds one release's inputs, and the output that it gave for them.

Nothing in such a folder is ever edited or regenerated. The tests run on a copy, on which they have
taken the changelog's upgrade steps as a user would. `steps/` has those as patches.
"""

import functools
import shutil
from pathlib import Path

import pytest
import yaml

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/SHA256SUMS"))
STEPS = sorted(HERE.glob("steps/*/*.yaml"))
# As long as a real one, which old drivers insist on.
FAKE_HCLOUD_TOKEN = "fake" * 16


def _load(path):
    return yaml.safe_load(path.read_text())


def pytest_generate_tests(metafunc):
    """A test runs for each `release`, `project` folder, offline `command_group` or `step`."""
    cases = {
        "frozen": {release.name: release for release in RELEASES},
        "frozen_project": {
            f"{release.name}-{project.name}": project
            for release in RELEASES
            for project in sorted((release / "projects").iterdir())
        },
        "step": {f"{step.parent.name}-{step.stem}": step for step in STEPS},
    }
    if "frozen_group" in metafunc.fixturenames:
        cases["frozen_group"] = {
            f"{release.name}-{name}": (release, name)
            for release in RELEASES
            for name in _load(release / "commands.yaml")["offline"]
        }
    for name, values in cases.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, values.values(), ids=list(values), scope="module")


@pytest.fixture(scope="session")
def upgraded(tmp_path_factory):
    """`upgraded(name)` gives a copy of that release's folder, after every upgrade step."""

    @functools.cache
    def take_steps(name):
        folder = shutil.copytree(HERE / name, tmp_path_factory.mktemp("upgraded") / name)
        for step in STEPS:
            for path, edits in _load(step)["edits"].items():
                if path.startswith(f"{name}/"):
                    file = folder.parent / path
                    text = file.read_text()
                    for old, new in edits.items():
                        assert old in text, f"{step.name}: {path} has no {old!r}"
                        text = text.replace(old, new)
                    file.write_text(text)
        return folder

    return take_steps


@pytest.fixture(scope="module")
def release(frozen, upgraded):
    return upgraded(frozen.name)


@pytest.fixture(scope="module")
def project(frozen_project, upgraded):
    return upgraded(frozen_project.parents[1].name) / "projects" / frozen_project.name


@pytest.fixture(scope="module")
def commands(release):
    return _load(release / "commands.yaml")


@pytest.fixture(scope="module")
def command_group(frozen_group, upgraded):
    frozen, name = frozen_group
    release = upgraded(frozen.name)
    return release, _load(release / "commands.yaml")["offline"][name]


@pytest.fixture(scope="module")
def copy_of(tmp_path_factory):
    """`copy_of(folder)` gives a copy to run in, so that no run can write to a frozen folder."""

    def copy(folder, *leave_out):
        target = tmp_path_factory.mktemp("released") / folder.name
        return shutil.copytree(folder, target, ignore=shutil.ignore_patterns(*leave_out))

    return copy


@pytest.fixture(scope="module", autouse=True)
def _hcloud_token():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HCLOUD_TOKEN", FAKE_HCLOUD_TOKEN)
        yield
