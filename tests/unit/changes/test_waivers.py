"""Waivers, and the JSON that reports them."""

import json
import re

import pytest

from kubesynth import InputError
from kubesynth.changes.findings import WAIVERS_FILE, read_waivers
from kubesynth.changes.rules import RULES
from kubesynth.output.writing import destinations, write_output
from tests.support import ROOT, call_cli
from tests.support.diff_outputs import hetzner

APP = """
from kubesynth import HcloudCsi, Project

print("not a part of the report")
project = Project()
HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.34", metrics=False)
project.synth()
"""


def test_a_waived_error_lets_the_change_pass_and_a_stale_waiver_is_reported(tmp_path):
    write_output(hetzner(robot_topology=True), destinations(tmp_path))
    (tmp_path / "app.py").write_text(APP)

    refused = call_cli("diff", "--format", "json", cwd=tmp_path)

    report = json.loads(refused.stdout)
    assert (refused.returncode, report["version"], report["verdict"]) == (1, 1, "error")
    assert [(risk["severity"], risk["id"]) for risk in report["risks"]] == [
        ("warning", "left-in-cluster/edge/warning"),
        ("error", "csi-topology/edge"),
    ]
    [change] = [found for found in report["changes"] if found["subject"].startswith("StorageClass")]
    assert (change["scope"], change["place"], change["action"]) == ("cluster", "edge", "change")
    assert change["edits"][0]["path"] == "allowedTopologies[0]"

    (tmp_path / WAIVERS_FILE).write_text("csi-topology/edge: No volume exists.\nold/edge: Done.\n")
    passed, text = (call_cli("diff", "-o", format, cwd=tmp_path) for format in ("json", "text"))

    report = json.loads(passed.stdout)
    assert (passed.returncode, text.returncode, report["verdict"]) == (0, 0, "warning")
    assert [(w["id"], w["reason"]) for w in report["waived"]] == [
        ("csi-topology/edge", "No volume exists.")
    ]
    assert report["staleWaivers"] == [{"id": "old/edge", "reason": "Done."}]
    assert "\nwaived: edge: " in text.stdout
    assert "  Reason: No volume exists.\n  id: csi-topology/edge\n" in text.stdout
    assert "the waiver 'old/edge' matches no risk" in text.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: fine\nb:\n", ":2 b: needs a reason"),
        ("a: true\n", "needs a reason"),
        ("a: ' '\n", "needs a reason"),
        ("- a\n", ":1: is not a mapping"),
        ("a: one\na: two\n", ":2 a: is waived twice"),
        ("a: [\n", WAIVERS_FILE),
        (None, "can't be read"),
    ],
)
def test_a_wrong_file_names_the_place(text, message, tmp_path):
    if text:
        (tmp_path / WAIVERS_FILE).write_text(text)
    with pytest.raises(InputError, match=message):
        read_waivers(tmp_path / WAIVERS_FILE)


def test_a_file_may_hold_no_waiver(tmp_path):
    (tmp_path / WAIVERS_FILE).write_text("# None for now.\n")
    assert read_waivers(tmp_path / WAIVERS_FILE) == {}


def test_the_manual_names_every_rule():
    """Users' waivers hold these names, so one that is renamed must fail here."""
    rows = re.findall(
        r"^\| (`[a-z].*?) \|",
        (ROOT / "docs/reference/diff.md").read_text().split("## Hidden")[0],
        re.M,
    )
    general = {"destroyed", "replaced", "fewer-instances", "unknown-change", "dropped-class"}
    assert set(re.findall(r"`(.+?)`", " ".join(rows))) == RULES.keys() | general


def test_every_rule_that_is_written_is_listed():
    folder = ROOT / "constructs/kubesynth/changes/rules"
    listed = (folder / "__init__.py").read_text()
    for file in folder.glob("[a-z]*.py"):
        for name in re.findall(r"(?m)^def ([a-z]\w*)\(.*-> Iterator\[Risk\]:", file.read_text()):
            assert re.search(rf"\b{file.stem}\.{name}\b", listed), f"{name} would never run"
