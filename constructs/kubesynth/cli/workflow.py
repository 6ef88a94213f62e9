"""The GitHub workflow that `kubesynth init` can write."""

import json
import re
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

from kubesynth._runtime.folders import writing_to
from kubesynth.errors import InputError, warn
from kubesynth.output.files import OutputFile
from kubesynth.output.replacing import Change, apply_changes, signals_held

_PATH = ".github/workflows/kubesynth.yml"
_UNKNOWN_OWNER = "OWNER"
_GITHUB = re.compile(r"\w+://(?:[^/]*@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def write_workflow(folder: Path, source: str) -> Path:
    """`source` is the name of the app or config file in that folder."""
    path, action = folder / _PATH, _action()
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and init overwrites nothing; move it away first")
    template = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
    text = template.replace("<action>", action).replace("<source>", source)
    with signals_held(), writing_to(path):
        apply_changes([Change(path, OutputFile(text))])
    if action.startswith(f"{_UNKNOWN_OWNER}/"):
        warn(f"in {path}, replace {action} with the GitHub repository and tag of your kubesynth")
    place = folder.resolve()
    root = next((parent for parent in (place, *place.parents) if (parent / ".git").exists()), place)
    if root != place:
        warn(
            f"GitHub reads workflows only in {(root / _PATH).parent}; move {path} there, and set "
            f"its PROJECT to {place.relative_to(root).as_posix()}"
        )
    return path


def _action() -> str:
    """The commit that is installed, if it came from GitHub: CI must give the same bytes."""
    installed = distribution("kubesynth")
    with suppress(KeyError, ValueError):
        origin = json.loads(installed.read_text("direct_url.json") or "")
        if repository := _GITHUB.fullmatch(origin["url"]):
            return f"{repository[1]}@{origin['vcs_info']['commit_id']}"
    return f"{_UNKNOWN_OWNER}/kubesynth@v{installed.version}"
