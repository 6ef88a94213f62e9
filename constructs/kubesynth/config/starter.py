"""The files of a new project."""

import json
import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from kubesynth.catalog.eks import DEFAULT_KUBERNETES
from kubesynth.config.file_names import APP, CONFIG
from kubesynth.config.schema import schema_text
from kubesynth.errors import InputError, OperationError, warn
from kubesynth.output.files import GITIGNORE, MANIFEST_DIR, TERRAFORM_DIR
from kubesynth.output.ignoring import keep_out_of_git, terraform_patterns

if TYPE_CHECKING:
    from kubesynth.config.tfvars.migration import Migration

_SCHEMA = "kubesynth.schema.json"

_EDITOR_LINE = f"# yaml-language-server: $schema={_SCHEMA}\n"
_CONFIG_TEXT = f"""\
# State holds secrets. Until you name a bucket, it is a file in this folder.
# backend: {{bucket: my-terraform-state, region: us-east-1}}

clusters:
  env0-agent:
    kubernetes_version: "{DEFAULT_KUBERNETES}"
    # An EKS cluster that runs the env zero agent.
    aws_agent:
      region: us-east-1
      create_efs_storage: false
    # Installs Kyverno on that cluster.
    kyverno: {{}}
    # A Kyverno policy that holds pods back until their dependencies answer.
    wait_for: {{deliver: terraform}}

  # hetzner:
  #   kubernetes_version: "{DEFAULT_KUBERNETES}"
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
    kubernetes_version="{DEFAULT_KUBERNETES}",
    region="us-east-1",
    create_efs_storage=False,
)
# What goes on that cluster. The name is the stack's.
cluster = project.cluster("env0-agent")
Kyverno(cluster, "kyverno")
# A Kyverno policy that holds pods back until their dependencies answer.
KyvernoWaitFor(cluster, "wait-for", kubernetes_version="{DEFAULT_KUBERNETES}", deliver="terraform")

project.synth()
"""
IGNORED = (*terraform_patterns(TERRAFORM_DIR), "*.tfvars", "*.tfvars.json")


def project_files(python: bool, migration: "Migration | None") -> dict[str, str]:
    """Each file's text by its name, with the app or config file first."""
    if python:
        files = {APP: _migrated_app(migration) if migration else _APP_TEXT}
    else:
        text = _migrated_config(migration) if migration else _CONFIG_TEXT
        files = {CONFIG: _EDITOR_LINE + text, _SCHEMA: schema_text()}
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
    return files | {
        "cdktf.json": json.dumps(cdktf, indent=2) + "\n",
        "cdk8s.yaml": yaml.safe_dump(cdk8s, sort_keys=False),
        GITIGNORE: "\n".join([*ignored, "", ".venv/", "__pycache__/", ""]),
    }


def write_project(folder: Path, files: dict[str, str]) -> list[Path]:
    """Create the files that are missing, and return them. After a failure, none is left."""
    source = folder / next(iter(files))
    if os.path.lexists(source):
        raise InputError(f"{source} exists, and init overwrites nothing; name another folder")
    created: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            try:
                with (folder / name).open("xb") as stream:
                    created.append(folder / name)
                    stream.write(text.encode())
            except FileExistsError:
                if name == GITIGNORE:
                    keep_out_of_git(folder, IGNORED)
                else:
                    _say_what_is_kept(folder / name, source.name)
    except OSError as error:
        for path in created:
            path.unlink()
        place = error.filename or folder
        raise OperationError(f"can't create {place}: {error.strerror}") from None
    if source.name == CONFIG and (folder / APP).exists():
        warn(f"commands read {folder / APP} by default; give them {CONFIG} by name")
    return created


def _say_what_is_kept(path: Path, source: str) -> None:
    if path.name == _SCHEMA:
        warn(f"{path} exists and is kept; `kubesynth schema` prints the current one")
    else:
        warn(
            f"{path} exists and is kept; to use it here, set its app to `kubesynth synth {source}`"
        )


def _notes(migration: "Migration") -> str:
    left_out = ", ".join(map(ascii, migration.left_out))
    notes = [*migration.advice, *([f"Not carried over: {left_out}."] if left_out else [])]
    comments = [textwrap.fill(n, 100, initial_indent="# ", subsequent_indent="# ") for n in notes]
    return "\n#\n".join(comments) + "\n\n"


class _Dumper(yaml.SafeDumper):
    """Quotes text that another YAML version takes for a number, such as `09` or `1e3`."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = '"' if data[:1].isdigit() or not data.isprintable() else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _migrated_config(migration: "Migration") -> str:
    cluster = {component.key: options for component, options in migration.options.items()}
    config = {"clusters": {migration.cluster: cluster}}
    return _notes(migration) + yaml.dump(config, None, _Dumper, sort_keys=False, allow_unicode=True)


def _migrated_app(migration: "Migration") -> str:
    name = migration.cluster
    imports = sorted(["Project", *(component.construct for component in migration.options)])
    lines = [f"from kubesynth import {', '.join(imports)}", "", "project = Project()"]
    for component, options in migration.options.items():
        if component.is_chart:
            arguments = [f"project.cluster({name!r})", repr(component.id)]
        else:
            arguments = ["project.terraform", repr(component.stack_name(name))]
        if "cluster_name" in component.model.model_fields:
            arguments.append(f"cluster_name={name!r}")
        links = [link for link in component.links if link.option and link.to in migration.options]
        arguments += [f"{link.option}={link.to.key}" for link in links]
        arguments += [f"{key}={value!r}" for key, value in options.items()]
        lines += [
            f"{component.key} = {component.construct}(",
            *(f"    {a}," for a in arguments),
            ")",
        ]
    return _notes(migration) + "\n".join([*lines, "project.synth()", ""])
