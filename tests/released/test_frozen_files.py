"""A release's files never change. When one of these fails, restore the file from git."""

import hashlib
import re
from pathlib import Path

import yaml

from tests.support import ROOT

# The digest of each release's SHA256SUMS, so that rewriting that list doesn't pass either.
DIGESTS = {
    "39f8a12": "c95c6782f4bf8b560c264bdf8652d09e7216ec2bfb96234d037fe68829a0ab11",
    "856e0a3": "22409a2fe08a51858461c68efbe5359bd38309027b087e5bc22f6065e569942d",
}
# What users stored must open as it is, so no upgrade step may edit it.
STORED = re.compile(r"\.out/|/states/|waivers\.yaml|/maintenance/(?!cluster-role)")


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_every_release_has_its_list_of_files():
    lists = Path(__file__).parent.glob("*/SHA256SUMS")
    assert {path.parent.name: digest(path) for path in lists} == DIGESTS


def test_no_file_was_changed_added_or_removed(frozen):
    lines = (frozen / "SHA256SUMS").read_text().splitlines()
    listed = {name: expected for expected, name in map(str.split, lines)}
    found = {
        path.relative_to(frozen).as_posix(): digest(path)
        for path in frozen.rglob("*")
        if path.is_file() and path.name != "SHA256SUMS" and "__pycache__" not in path.parts
    }
    assert found == listed


def test_each_step_is_in_the_changelog_and_edits_nothing_that_users_stored(step):
    patch = yaml.safe_load(step.read_text())
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    section = changelog.partition(f"\n## {step.parent.name}\n")[2].partition("\n## ")[0]
    assert " ".join(patch["changelog"].split()) in " ".join(section.split())
    for path in patch["edits"]:
        assert (Path(__file__).parent / path).is_file()
        assert not STORED.search(path)
