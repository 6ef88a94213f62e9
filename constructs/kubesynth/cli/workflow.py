"""The GitHub workflow that `kubesynth init` can write, and the jobs of its matrix."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, redirect_stdout, suppress
from importlib.metadata import distribution
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kubesynth._runtime.folders import writing_to
from kubesynth.core.trees import dig, dig_mapping, dig_text
from kubesynth.errors import InputError, KubesynthError, Problem, used_by, warn
from kubesynth.output.files import ListedStack, OutputFile
from kubesynth.output.replacing import Change, apply_changes, signals_held

if TYPE_CHECKING:
    from kubesynth.changes.documents import Stack

_PATH = ".github/workflows/kubesynth.yml"
_UNKNOWN_OWNER = "OWNER"
_GITHUB = re.compile(r"\w+://(?:[^/]*@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_MOST_JOBS = 256  # GitHub's limit for a matrix.
_ENV0_LOGIN = ("ENV0_API_KEY", "ENV0_API_SECRET")


def matrix_jobs(stacks: Sequence[ListedStack], out: Path, base: str | None) -> list[dict[str, str]]:
    """Stacks that depend on each other share a job, since a matrix has no order."""
    group_of: dict[str, list[str]] = {}
    for stack in stacks:
        group = [name for other in stack.depends_on for name in group_of[other]]
        group = list(dict.fromkeys([*group, stack.name]))
        group_of |= dict.fromkeys(group, group)
    groups = [group for name, group in sorted(group_of.items()) if name == group[0]]
    if base is not None:
        from kubesynth.changes.git_ref import changed_since

        folders = {folder for file in changed_since(base, out) for folder in file.parents}
        changed = {stack.name for stack in stacks if out.resolve() / stack.folder in folders}
        groups = [group for group in groups if changed.intersection(group)]
    jobs = (groups[start::_MOST_JOBS] for start in range(min(len(groups), _MOST_JOBS)))
    return [{"name": job[0][0], "stacks": " ".join(map(" ".join, job))} for job in jobs]


def write_workflow(folder: Path, source: str) -> Path:
    """`source` is the name of the app or config file in that folder."""
    path, action = folder / _PATH, _action()
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and init overwrites nothing; move it away first")
    template = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
    stacks = _stacks(folder, source)
    notes = _notes(stacks or {})
    comment = "".join(f"#\n{_comment(note)}\n" for note in notes)
    regions = (dig_text(s.blocks, "provider.aws", "region") for s in (stacks or {}).values())
    filled = {
        "<action>": action,
        "<source>": source,
        # Only for the login, which must be in the stacks' partition.
        "<region>": next((r for r in regions if re.fullmatch(r"[a-z0-9-]+", r)), "us-east-1"),
        "<notes>\n": comment,
        "        <env>\n": textwrap.indent(_env(stacks), " " * 8),
    }
    text = re.sub("|".join(filled), lambda place: filled[place[0]], template)
    with signals_held(), writing_to(path):
        apply_changes([Change(path, OutputFile(text))])
    for note in notes:
        warn(note)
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


def _stacks(folder: Path, source: str) -> "dict[str, Stack] | None":
    """None if the project can't be synthesized here, which is no reason to write no workflow."""
    from kubesynth.changes.documents import parse_output
    from kubesynth.cli.source import render_source

    try:
        with chdir(folder), redirect_stdout(StringIO()):
            return parse_output(render_source(Path(source))).stacks
    except (KubesynthError, OSError):
        warn(
            f"{source} doesn't synthesize, so the workflow can't list what its stacks need; add "
            "their variables yourself, or mend what `kubesynth synth` reports and write it again"
        )
        return None


def _env(stacks: "Mapping[str, Stack] | None") -> str:
    from kubesynth.deploy.checks import OF_ONE_CLUSTER, needed_variables
    from kubesynth.terraform.blocks import own_variable

    names = set(_ENV0_LOGIN if stacks is None else ())
    for name, stack in (stacks or {}).items():
        needed = [*needed_variables(stack), *_logins(stack)]
        names |= {own_variable(each, name) if each in OF_ONE_CLUSTER else each for each in needed}
    lines = [
        f"  {name}: ${{{{ secrets.{name.upper().replace('-', '_')} }}}}\n"
        for name in sorted(names)
        if re.fullmatch(r"[\w-]+", name, re.ASCII)
    ]
    return "".join(["env:\n", *lines]) if lines else ""


def _logins(stack: "Stack") -> Iterator[str]:
    """Those that may also come in other ways, so that `kubesynth plan` doesn't ask for them."""
    backend = dig_mapping(stack.blocks, "terraform", "backend")
    if "gcs" in backend or "provider.google" in stack.blocks:
        yield "GOOGLE_CREDENTIALS"
    if "http" in backend:
        yield from ("TF_HTTP_USERNAME", "TF_HTTP_PASSWORD")
    if dig(backend, "s3", "skip_requesting_account_id") and not dig(backend, "s3", "profile"):
        yield from ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    if host := dig_text(backend, "remote", "hostname"):
        yield f"TF_TOKEN_{host.replace('-', '__').replace('.', '_')}"


def _notes(stacks: "Mapping[str, Stack]") -> list[str]:
    owners: dict[str, list[str]] = {}
    for name, stack in stacks.items():
        for note in dict.fromkeys(_obstacles(stack)):
            owners.setdefault(note, []).append(name)
    return [str(used_by(Problem((), note), names)) for note, names in owners.items()]


def _obstacles(stack: "Stack") -> Iterator[str]:
    from kubesynth.changes.trees import at, listed
    from kubesynth.terraform.backends import PLAN_ROLES

    blocks: Mapping[str, Any] = stack.blocks
    if "local" in dig_mapping(blocks, "terraform", "backend"):
        yield "a job can't keep a local state, so nothing is applied until you set a backend"
    for cluster in stack.of_type("aws_eks_cluster").values():
        admitted = listed(at(cluster, "vpc_config.public_access_cidrs")) or ["0.0.0.0/0"]
        if at(cluster, "vpc_config.endpoint_public_access") is False or "0.0.0.0/0" not in admitted:
            yield (
                "GitHub's runners can't reach a private or limited endpoint; set the variable "
                "KUBESYNTH_RUNNER to the label of a self-hosted runner that can"
            )
        if f"local.{PLAN_ROLES}" not in blocks or not at(blocks[f"local.{PLAN_ROLES}"], "cluster"):
            yield "a role that only reads can't plan a cluster until you set plan_role_arn"
    if at(blocks.get("provider.kubernetes"), "config_path"):
        yield "a job has no kubeconfig; add a step that writes it to the jobs plan and apply"
    if at(blocks.get("provider.aws"), "profile"):
        yield "a job has no AWS profile; add a step that writes it, or use assume_role_arn"


def _comment(note: str) -> str:
    text = f"{note[0].upper()}{note[1:]}."
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")


def _action() -> str:
    """The commit that is installed, if it came from GitHub: CI must give the same bytes."""
    installed = distribution("kubesynth")
    with suppress(KeyError, ValueError):
        origin = json.loads(installed.read_text("direct_url.json") or "")
        if repository := _GITHUB.fullmatch(origin["url"]):
            return f"{repository[1]}@{origin['vcs_info']['commit_id']}"
    return f"{_UNKNOWN_OWNER}/kubesynth@v{installed.version}"
