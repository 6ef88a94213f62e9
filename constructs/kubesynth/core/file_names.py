"""The names of a project's files, and those that can become a file's on every system."""

import os
import re
from pathlib import Path

from kubesynth.core.secrets import is_secret

FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")


def name_problem(name: object) -> str | None:
    """Why a cluster, stack or chart can't have this name, which becomes a file's name."""
    if is_secret(name):
        return "this name looks like a secret, and would be committed; choose another"
    if isinstance(name, str) and FILE_NAME.fullmatch(name):
        return None
    return (
        f"{name!r} can't name a file or folder; use up to 200 letters, digits, '.', '_' and '-', "
        "starting with a letter or digit"
    )


APP = "app.py"
CONFIG = "kubesynth.yaml"
USUAL_KUBECONFIG = "~/.kube/config"


def no_project(folder: Path) -> str:
    """The error for a folder with no source. Near a project, `init` would be bad advice."""
    advice = "name a file, or start a project with `kubesynth init`"
    if (misnamed := folder / "kubesynth.yml").exists():
        advice = f"name {misnamed} in the command, or rename it to {CONFIG}"
    elif project := next(filter(_is_project, folder.resolve().parents), None):
        advice = f"run the command in the project's folder, {os.path.relpath(project)}"
    return f"no {APP} or {CONFIG} in {'this folder' if folder == Path() else folder}; {advice}"


def _is_project(folder: Path) -> bool:
    # Any Python program may have an app.py, but only ours has output beside it.
    has_app = os.path.lexists(folder / APP) and any(folder.glob("cdk*.out"))
    return has_app or os.path.lexists(folder / CONFIG)
