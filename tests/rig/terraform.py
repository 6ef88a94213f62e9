"""Runs Terraform or OpenTofu on one stack, offline, with real providers."""

import json
import re
import shlex
import shutil
from pathlib import Path

from tests.rig.forked import forked_aws
from tests.rig.provider_server import launcher
from tests.rig.tools import environment, installed, run, tool

PROGRAMS = {
    "terraform": ("terraform", "clis"),
    "terraform-oldest": ("terraform", "terraform-oldest"),
    "tofu": ("tofu", "clis"),
}
PROVIDERS = {"bindings": "providers", "newest": "providers-newest"}
STAND_IN_VERSIONS = {"env0/env0": "1.33.0", "hashicorp/google": "7.0.0"}
REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")
# Or Terraform makes a key and a certificate for each start of a provider.
TUNING = {"TF_DISABLE_PLUGIN_TLS": "1"}


class Terraform:
    """One working folder. `program` is a key of PROGRAMS, and `providers` one of PROVIDERS.

    `scratch` takes the provider mirror and HOME. The stack goes in `folder`, by default a new
    one under `scratch`. `env` adds variables, and `self.env` may be changed between commands.
    `tuned` saves time with TUNING, GOGC, provider_relay.py and forked.py. A benchmark must not.
    """

    def __init__(
        self,
        scratch,
        program="terraform",
        providers="bindings",
        *,
        folder=None,
        env=(),
        tuned=True,
    ):
        scratch = Path(scratch)
        self.program = tool(*PROGRAMS[program])
        # As deep as in a project, since a stack's local state lies outside the output folder.
        self.folder = Path(folder or scratch / "project" / "cdktf.out" / "stacks" / "stack")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._mirror = scratch / "mirror"
        settings = scratch / "terraform.rc"
        self.env = environment(
            scratch / "home",
            self.program,
            forked_aws() if tuned else tool("aws"),
            TF_CLI_CONFIG_FILE=settings,
            TF_IN_AUTOMATION="1",
            TF_INPUT="0",
            **(TUNING if tuned else {"GOGC": "100"}) | dict(env),
        )
        mirror = json.dumps(str(self._mirror))
        settings.write_text(
            f"provider_installation {{\n filesystem_mirror {{ path = {mirror} }}\n}}\n"
        )
        plugins = installed(Path(PROVIDERS[providers], "plugins", REGISTRIES[0]))
        for binary in plugins.glob("*/*/*/*/terraform-provider-*"):
            namespace, name, version, self._platform, _ = binary.relative_to(plugins).parts
            command = launcher("provider_relay", name, binary) if tuned else [binary]
            self.add_provider(f"{namespace}/{name}", version, command)

    def add_provider(self, source, version, command):
        """Puts a launcher in the mirror. Terraform hashes it on every run, in place of 1 GB."""
        for registry in REGISTRIES:
            folder = self._mirror / registry / source / version / self._platform
            folder.mkdir(parents=True, exist_ok=True)
            launcher = folder / f"terraform-provider-{source.split('/')[1]}_v{version}"
            launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
            launcher.chmod(0o755)

    def add_stand_in(self, source, path):
        """Swaps a provider for ours in stand_in_providers.py, which keeps its data at `path`."""
        for registry in REGISTRIES:
            shutil.rmtree(self._mirror / registry / source, ignore_errors=True)
        command = launcher("stand_in_providers", source.split("/")[1], path)
        self.add_provider(source, STAND_IN_VERSIONS[source], command)

    def write(self, stack, name="cdk.tf.json"):
        """Writes a stack, given as text or as parsed JSON, into the working folder."""
        text = stack if isinstance(stack, str) else json.dumps(stack, indent=1)
        file = self.folder / name
        # Output that is there already keeps its bytes, or `kubesynth plan` would refuse it.
        if isinstance(stack, str) or not file.exists() or json.loads(file.read_bytes()) != stack:
            file.write_text(text, encoding="utf-8")
        return self

    def run(self, command, *args, check=True):
        words = [self.program, command, "-no-color", *args]
        return run(words, env=self.env, cwd=self.folder, check=check)

    def init(self, *args):
        self.run("init", *args)
        return self

    def validate(self):
        """Every error and warning, as text. A clean stack gives an empty list."""
        report = json.loads(self.run("validate", "-json", check=False).stdout)
        return [
            f"{found['severity']}: {found.get('address', '')} {found['summary']}: {found['detail']}"
            for found in report["diagnostics"]
        ]

    def plan(self, *args):
        """The plan as `terraform show -json` gives it. `apply("plan")` carries it out."""
        self.run("plan", "-parallelism=30", "-out=plan", *args)
        return json.loads(self.run("show", "-json", "plan").stdout)

    def pending(self):
        """All that a plan prints if it fails or finds a change, and else nothing."""
        result = self.run("plan", "-parallelism=30", "-detailed-exitcode", check=False)
        return result.stdout + result.stderr if result.returncode else ""

    def apply(self, *args, check=True):
        return self.run("apply", "-auto-approve", "-parallelism=30", *args, check=check)

    def destroy(self, *args, check=True):
        return self.apply("-destroy", *args, check=check)

    def output(self):
        outputs = json.loads(self.run("output", "-json").stdout)
        return {name: output["value"] for name, output in outputs.items()}


def changes(plan):
    """What a plan does to each address: "create", "update", "delete" or "replace"."""
    found = {}
    for resource in plan.get("resource_changes", []):
        actions = resource["change"]["actions"]
        if actions not in (["no-op"], ["read"]):
            found[resource["address"]] = "replace" if len(actions) == 2 else actions[0]
    return found


def refused(result):
    """The keys at which the deletion guard stopped a command. Any other failure raises."""
    text = " ".join(re.sub(r"\x1b\[\d+m|[│╷╵]", "", result.stdout + result.stderr).split())
    keys = set(
        re.findall(r'deletion_protection_is_false\["([^"]+)"\] has \S*prevent_destroy', text)
    )
    assert bool(keys) == bool(result.returncode), result.stdout + result.stderr
    return keys


def planned(plan, type):
    """The values that each resource of a type will have, where the plan knows them."""
    resources = plan["planned_values"]["root_module"]["resources"]
    return [resource["values"] for resource in resources if resource["type"] == type]
