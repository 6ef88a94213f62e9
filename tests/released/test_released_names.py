"""Each released name imports as it did, and built constructs keep their attributes."""

import json

import pytest
import yaml

import kubesynth
from tests.support import run_python

# Runs the app, and prints what its objects lack.
FIND_MISSING = """
import functools, json, runpy, sys
from collections.abc import Mapping
import kubesynth

def step(parent, name):
    return parent.get(name) if isinstance(parent, Mapping) else getattr(parent, name, None)

variables = runpy.run_path("app.py")
missing = []
for variable, wanted in json.load(sys.stdin).items():
    built = variables[variable]
    if not isinstance(built, getattr(kubesynth, wanted["class"])):
        missing.append(f"{variable} is no {wanted['class']}")
    for path in wanted["attributes"]:
        if functools.reduce(step, path.split("."), built) is None:
            missing.append(f"{variable}.{path}")
print(json.dumps(missing))
"""


@pytest.fixture(scope="module")
def api(release):
    return yaml.safe_load((release / "api.yaml").read_text())


def test_each_name_is_still_public(api):
    assert set(api["names"]) <= set(kubesynth.__all__)


def test_built_constructs_keep_their_attributes(release, api, copy_of):
    folder = copy_of(release / "projects" / "library", "*.out")
    result = run_python("-c", FIND_MISSING, cwd=folder, stdin=json.dumps(api["objects"]))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout.splitlines()[-1]) == []
