"""Keeps states, plans and tokens out of git. A `.gitignore` of the user's only ever gains lines."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from kubesynth.core.trees import dig_mapping
from kubesynth.errors import OperationError, warn
from kubesynth.output.files import GITIGNORE, IGNORE_SECRETS, Output, OutputFile, read_file
from kubesynth.output.replacing import Change, apply_changes

_HEADING = "# kubesynth: these hold secrets."
_ANYWHERE = (".terraform/", "*.tfstate", "*.tfstate.*", "*.tfplan", "tfplan")
# A saved plan has any name. No line starts with `!`, which would undo a rule of the user's, and
# none matches a `.tf` file of theirs.
_IN_A_STACK = ("*plan", "*plan*[!f]", "*.out", "*.bin", "*.zip", "*.log", "*.tfvars*")


def terraform_patterns(tree: str) -> list[str]:
    """What Terraform leaves in a project, whose stacks are in the folder named `tree`."""
    return [*_ANYWHERE, *(f"{_exactly(tree)}/stacks/*/{name}" for name in _IN_A_STACK)]


def ignore_states(files: Output, tree: Path) -> list[Change]:
    """For the Terraform output, by its paths in the tree."""
    backends: dict[str, Any] = {
        path.split("/")[1]: json.loads(file.text) if '"local"' in file.text else {}
        for path, file in files.items()
        if re.fullmatch(r"stacks/[^/]+/cdk\.tf\.json", path)
    }
    return ignore_states_of(backends, tree)


def ignore_states_of(stacks: Mapping[str, Any], tree: Path) -> list[Change]:
    """`stacks` has each one's JSON by its name. Only a local backend in it matters."""
    tree = tree.resolve()  # Terraform's `..` starts at the real folder too.
    project = tree.parent
    # cdktf's test helpers synthesize straight into the temporary folder.
    if not stacks or project == Path(tempfile.gettempdir()).resolve():
        return []
    wanted = {project: terraform_patterns(tree.name)}
    for name, stack in stacks.items():
        for key, ending in (("path", "*"), ("workspace_dir", "/")):
            place = dig_mapping(stack, "terraform", "backend", "local").get(key)
            if not isinstance(place, str):
                continue
            state = (tree / "stacks" / name / place).resolve()
            if state.is_file() and _is_tracked(state):
                warn(
                    f"git tracks {state}, a state, so no .gitignore hides it; "
                    "run `git rm --cached` on it, and replace the secrets that it holds"
                )
            is_covered = state.parent == project and state.suffix == ".tfstate"
            if not is_covered and _may_be_committed(state, project):
                # With the ending, it covers the state's backups.
                wanted.setdefault(state.parent, []).append(_exactly(state.name) + ending)
    return [change for item in wanted.items() for change in additions(*item)]


def keep_out_of_git(folder: Path, patterns: Iterable[str]) -> None:
    """Add the patterns that the folder's `.gitignore` lacks."""
    write_additions(additions(folder, patterns))


def keep_input_out_of_git(file: Path, project: Path) -> None:
    """For what an importer has read. A file that git tracks is in it by the user's choice."""
    file = file.resolve()
    if file.is_file() and _may_be_committed(file, project.resolve()) and not _is_tracked(file):
        keep_out_of_git(file.parent, [_exactly(file.name)])


def write_additions(changes: list[Change]) -> None:
    try:
        apply_changes(changes)
    except OSError as error:
        raise OperationError(f"can't write {changes[0].path}: {error.strerror}") from None


def additions(folder: Path, patterns: Iterable[str]) -> list[Change]:
    file = folder / GITIGNORE
    text = read_file(file) or ""
    # Git reads no `.gitignore` that is a link, so a file takes its place.
    missing = [p for p in dict.fromkeys(patterns) if file.is_symlink() or not _ignores(text, p)]
    if not missing:
        return []
    if folder.is_dir() and not os.access(folder, os.W_OK):
        warn(f"can't write {file}; to keep secrets out of git, add {' '.join(missing)}")
        return []
    old = file.read_bytes().decode(errors="surrogateescape") if text else ""
    end = "\r\n" if "\r\n" in old else "\n"
    gap = end * (1 if old.endswith("\n") else 2) if old else ""
    return [Change(file, OutputFile(old + gap + end.join([_HEADING, *missing, ""])))]


def _ignores(text: str, pattern: str) -> bool:
    """Whether it has the line, and no later one that may undo it."""
    _, found, rest = f"\n{text}\n".rpartition(f"\n{pattern}\n")
    ours = PurePosixPath(pattern).name
    undone = [PurePosixPath(line[1:].strip()).name for line in rest.split("\n") if line[:1] == "!"]
    return bool(found) and not any("*" in name or fnmatchcase(name, ours) for name in undone)


def _exactly(name: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?")


def _may_be_committed(path: Path, project: Path) -> bool:
    return project in path.parents or any((folder / ".git").exists() for folder in path.parents)


def _is_tracked(file: Path) -> bool:
    command = ["git", "--literal-pathspecs", "ls-files", "--", file.name]
    try:
        return bool(subprocess.run(command, cwd=file.parent, capture_output=True).stdout)
    except OSError:
        return False


def with_ignore_files(files: Output, tree: Path, listed: set[str]) -> tuple[Output, set[str]]:
    """One tree's files, by their paths in it, and which of them are the user's, with our line.

    The `.gitignore` at the top serves, unless it is the user's and lacks our line, or a link leads
    past it. Then one goes beside each secret, where it also outranks any rule above.
    """
    if files.get(GITIGNORE) != IGNORE_SECRETS:
        return files, set()
    fitted, users = dict(files), set()
    top_serves = True
    if not _is_free(tree, GITIGNORE, listed):
        del fitted[GITIGNORE]
        top_serves = _ignores_secrets(read_file(tree / GITIGNORE) or "")
    for folder in {PurePosixPath(path).parent for path, file in files.items() if file.secret}:
        if top_serves and not (tree / folder).is_symlink():
            continue
        path = str(folder / GITIGNORE)
        if _is_free(tree, path, listed):
            fitted[path] = IGNORE_SECRETS
        elif not _ignores_secrets(text := read_file(tree / path) or ""):
            fitted[path] = OutputFile(text.rstrip("\n") + "\n" + IGNORE_SECRETS.text)
            users.add(path)
    return fitted, users


def _is_free(tree: Path, path: str, listed: set[str]) -> bool:
    return path in listed or read_file(tree / path) is None


def _ignores_secrets(text: str) -> bool:
    _, found, rest = f"\n{text}\n".rpartition(f"\n{IGNORE_SECRETS.text}")
    return bool(found) and not any(line.startswith("!") for line in rest.splitlines())
