"""The files of a new project."""

import json
import os
from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path

import yaml

from kubesynth.catalog import eks, karpenter, kyverno
from kubesynth.config.schema import schema_text
from kubesynth.core.file_names import APP, CONFIG
from kubesynth.errors import InputError, OperationError, warn
from kubesynth.output.files import GITIGNORE, MANIFEST_DIR, TERRAFORM_DIR, OutputFile, read_file
from kubesynth.output.ignoring import additions, terraform_patterns
from kubesynth.output.replacing import (
    Change,
    apply_changes,
    locked,
    make_folders,
    remove_leftovers,
    signals_held,
)

_SCHEMA = "kubesynth.schema.json"

# The newest that every chart supports. The option's own default never moves, and this does.
_KUBERNETES = min(eks.NEWEST_KUBERNETES, karpenter.NEWEST_KUBERNETES, kyverno.NEWEST_KUBERNETES)
_EDITOR_LINE = f"# yaml-language-server: $schema={_SCHEMA}\n"
BACKEND_HINT = """\
# State holds secrets. Until you name a bucket, it is a file in this folder.
# backend: {bucket: my-terraform-state, region: us-east-1}
"""
_CONFIG_TEXT = f"""\
{BACKEND_HINT}
clusters:
  env0-agent:
    kubernetes_version: "{_KUBERNETES}"
    # An EKS cluster that runs the env zero agent.
    aws_agent:
      region: us-east-1
      create_efs_storage: false
    # Installs Kyverno on that cluster.
    kyverno: {{}}
    # A Kyverno policy that holds pods back until their dependencies answer.
    wait_for: {{deliver: terraform}}

  # hetzner:
  #   kubernetes_version: "{_KUBERNETES}"
  #   hcloud_csi: {{}}
"""
_APP_TEXT = f"""\
from kubesynth import AwsAgentStack, Kyverno, KyvernoWaitFor, Project

project = Project()

# An EKS cluster that runs the env zero agent.
# Its state holds secrets. Until you give it a backend, that is a file in this folder.
AwsAgentStack(
    project.terraform,
    "env0-agent",
    cluster_name="env0-agent",
    kubernetes_version="{_KUBERNETES}",
    region="us-east-1",
    create_efs_storage=False,
)
# What goes on that cluster. The name is the stack's.
cluster = project.cluster("env0-agent")
Kyverno(cluster, "kyverno")
# A Kyverno policy that holds pods back until their dependencies answer.
KyvernoWaitFor(cluster, "wait-for", kubernetes_version="{_KUBERNETES}", deliver="terraform")

project.synth()
"""
IGNORED = (*terraform_patterns(TERRAFORM_DIR), "*.tfvars", "*.tfvars.json")


def project_files(python: bool, source: str = "", has_stacks: bool = True) -> dict[str, str]:
    """Each file's text by its name, with the app or config file first, which `source` may give."""
    if python:
        files = {APP: source or _APP_TEXT}
    else:
        files = {CONFIG: _EDITOR_LINE + (source or _CONFIG_TEXT), _SCHEMA: schema_text()}
    # Not `python app.py`, which may be a Python without kubesynth.
    command = f"kubesynth synth {APP if python else CONFIG}"
    cdktf = {
        "language": "python",
        "app": command,
        "output": TERRAFORM_DIR,
        "projectId": "kubesynth",
        "sendCrashReports": "false",
    }
    cdk8s = {"language": "python", "app": command, "output": MANIFEST_DIR}
    ignored = ["# Terraform's state, plans and variables hold secrets.", *IGNORED]
    if has_stacks:
        files["cdktf.json"] = json.dumps(cdktf, indent=2) + "\n"
    return files | {
        "cdk8s.yaml": yaml.safe_dump(cdk8s, sort_keys=False),
        GITIGNORE: "\n".join([*ignored, "", ".venv/", "__pycache__/", ""]),
    }


def write_project(
    folder: Path,
    files: dict[str, str],
    states: dict[str, str] | None = None,
    parts: dict[str, str] | None = None,
    is_edit: bool = False,
) -> list[Path]:
    """Create the files that are missing, all of them or none, and return them.

    `parts` are files that the first one includes. With `is_edit`, the first is there and changes.
    """
    source = folder / next(iter(files))
    contents = {name: OutputFile(text) for name, text in files.items()}
    contents |= {name: OutputFile(text, secret=True) for name, text in (states or {}).items()}
    contents |= {name: OutputFile(text) for name, text in (parts or {}).items()}
    try:
        with signals_held() as signals, ExitStack() as undo:
            make_folders(folder, undo)
            with locked(folder):
                new = _missing(folder, contents, None if is_edit else source, files)
                if is_edit and read_file(source) != files[source.name]:
                    new.append(source.name)
                changes = [] if GITIGNORE in new else additions(folder, IGNORED)
                # Even a run that is killed outright leaves no state for git to add, and no
                # project without its state, which would create a second copy of everything.
                for name in sorted(new, key=lambda name: (name == source.name, name != GITIGNORE)):
                    changes.append(Change((folder / name).resolve(), contents[name]))
                remove_leftovers([folder])
                apply_changes(changes, signals)
            undo.pop_all()
    except OSError as error:
        place = error.filename2 or error.filename or folder
        raise OperationError(
            f"can't create {place}: {error.strerror}; nothing is written"
        ) from None
    for name in files:
        if name not in (*new, GITIGNORE) and read_file(folder / name) != files[name]:
            _say_what_is_kept(folder / name, source.name)
    if source.name == CONFIG and (folder / APP).exists():
        warn(f"commands read {folder / APP} by default; give them {CONFIG} by name")
    return [folder / name for name in new]


def _missing(
    folder: Path, contents: dict[str, OutputFile], source: Path | None, usual: Container[str]
) -> list[str]:
    """A state or a part that is there already must be the same, as after a run that was killed."""
    missing = []
    for name, file in contents.items():
        path = folder / name
        if not os.path.lexists(path):
            missing.append(name)
        elif path == source or (name not in usual and read_file(path) != file.text):
            raise InputError(
                f"{path} exists, and kubesynth overwrites nothing; name another folder"
            )
    return missing


def _say_what_is_kept(path: Path, source: str) -> None:
    if path.name == _SCHEMA:
        warn(f"{path} exists and is kept; `kubesynth schema` prints the current one")
    else:
        warn(
            f"{path} exists and is kept; to use it here, set its app to `kubesynth synth {source}`"
        )
