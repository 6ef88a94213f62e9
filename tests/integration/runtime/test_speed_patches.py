"""Each patch is in effect, is turned off by the switch, and steps aside where it doesn't fit."""

import shutil
from pathlib import Path

import jsii
import pytest

from tests.support.runtime import CACHE, PET_APP, printed_json

REPORT = """
import jsii, psutil, sys, typing
from kubesynth._runtime.calls import Hook

try:
    patched = Hook("kubesynth-cdktf_loading").call()
except Exception:
    patched = None
children = psutil.Process().children(recursive=True)
modules = [name for name in sys.modules if name.startswith("cdktf_cdktf_provider_random.")]
print(json.dumps({
    "nodejs processes": sum("--max-old-space-size=4069" in child.cmdline() for child in children),
    "calls sent ahead": hasattr(jsii.kernel.provider, "pipeline"),
    "resources in python": sum("._" not in name for name in modules),
    "type hints not resolved": pet.__dict__.get("_private", pet).typing is not typing,
    "fields sent": len(pet.PetConfig(length=2).__jsii_name_mapping__),
    "cdktf": patched,
}))
"""
PATCHED = {
    "nodejs processes": 1,
    "calls sent ahead": True,
    "resources in python": 2,
    "type hints not resolved": True,
    "fields sent": 1,
    "cdktf": {"recordsStacks": False, "zipLibraryLoaded": False, "compilesSourceMaps": False},
}
STOCK_START = {"nodejs processes": 2}
STOCK_CALLS = {"calls sent ahead": False}
STOCK_PROVIDERS = {"resources in python": 9, "type hints not resolved": False, "fields sent": 11}


def test_all_are_in_effect_and_only_the_resources_used_are_unpacked(tmp_path):
    assert printed_json(PET_APP + REPORT, env={CACHE: str(tmp_path)}) == PATCHED
    kept = sorted(file.name for file in tmp_path.glob("kubesynth-resources-*/random-*/*"))
    assert kept == ["pet.json", "provider.json"]
    assert not (tmp_path / "@cdktf").exists()


def test_a_warm_run_starts_no_extractor():
    printed_json(PET_APP)
    count = "import psutil; print(len(psutil.Process().children()))"
    assert printed_json(PET_APP + count) == 1


def test_the_switch_turns_all_off():
    report = printed_json(PET_APP + REPORT, env={"KUBESYNTH_STOCK_IMPORTS": "1"})
    assert report == STOCK_START | STOCK_CALLS | STOCK_PROVIDERS | {"cdktf": None}


def test_providers_are_still_cut_down_when_the_app_has_started_nodejs():
    report = printed_json(f"import cdktf\n{PET_APP}{REPORT}")
    assert report | {"cdktf": PATCHED["cdktf"]} == PATCHED | STOCK_START
    assert report["cdktf"]["recordsStacks"] is False


def test_another_release_of_jsii_starts_nodejs_its_own_way(tmp_path):
    shutil.copytree(Path(jsii.__file__).parent, tmp_path / "jsii")
    file = tmp_path / "jsii/_kernel/providers/process.py"
    file.write_text(file.read_text().replace("_NodeProcess", "_Renamed"))
    assert printed_json(PET_APP + REPORT, cwd=tmp_path) == PATCHED | STOCK_START | STOCK_CALLS


def test_a_kernel_whose_assemblies_are_out_of_reach_loads_providers_as_stock(tmp_path):
    (tmp_path / "hide.js").write_text(
        "const set = Map.prototype.set;"
        'Object.defineProperty(Map.prototype, "set", { get: () => set, set() {} });'
    )
    env = {"NODE_OPTIONS": f"--require {tmp_path}/hide.js"}
    assert printed_json(PET_APP + REPORT, env=env) == PATCHED | STOCK_PROVIDERS


@pytest.mark.parametrize("package", ["cdktf_cdktf_provider_helm", "cdktf_cdktf_provider_google"])
def test_another_release_or_provider_loads_as_stock(tmp_path, package):
    (tmp_path / package).mkdir()
    (tmp_path / package / "__init__.py").write_text("print('\"stock\"')")
    assert printed_json(f"import kubesynth, {package}", cwd=tmp_path) == "stock"


FIELDS_APP = """
import kubesynth, cdk8s
from kubesynth._runtime.calls import add_fields

chart = cdk8s.Testing.chart()
fields = {"spec": {"text": "é\\n", "none": None, "list": [1, 2.5, False, [], {}]}, "data": {}}
add_fields(cdk8s.ApiObject(chart, "thing", api_version="v1", kind="Thing"), fields)
print(json.dumps(chart.to_json()[0]))
"""


def test_an_objects_fields_are_the_same_when_sent_ahead():
    patched = printed_json(FIELDS_APP)
    assert patched["spec"] == {"text": "é\n", "list": [1, 2.5, False, [], {}]}
    assert patched == printed_json(FIELDS_APP, env={"KUBESYNTH_STOCK_IMPORTS": "1"})
