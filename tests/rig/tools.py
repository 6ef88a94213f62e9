"""Finds the programs that `make test` installs, and runs them apart from the user's settings."""

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"

# The folder under .tools for each program that is not in "clis".
PACKAGES = {
    "actionlint": "actionlint",
    "aws": "awscli",
    "busybox": "busybox",
    "cdk8s": "cdk-clis",
    "cdktf": "cdk-clis",
    "cdktn": "cdk-clis",
    "checkov": "checkov",
    "coredns": "coredns",
    "etcd": "etcd",
    "kubectl": "kubernetes-1.34",
    "kustomize": "kustomize",
    "mysqld": "mysql",
    "node": "node",
    "shellcheck": "actionlint",
}


def installed(path):
    """The path under .tools. A missing tool fails the test: a skip would hide lost coverage."""
    found = TOOLS / path
    if not found.exists():
        raise FileNotFoundError(f"{found} is not installed; run make test")
    return found


def tool(name, package=None):
    """The path of a program. `package` picks between versions, as in "terraform-oldest"."""
    return str(installed(Path(package or PACKAGES.get(name, "clis"), "bin", name)))


def environment(home, *programs, **variables):
    """An environment without the user's credentials, proxies or settings.

    PATH holds Node.js, the system's folders and `programs`, which are paths from `tool`.
    """
    links = Path(home) / "bin"
    links.mkdir(parents=True, exist_ok=True)
    for program in map(Path, programs):
        (links / program.name).unlink(missing_ok=True)
        (links / program.name).symlink_to(program)
    return {
        "PATH": os.pathsep.join([str(links), str(installed("node/bin")), os.defpath]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "KUBECONFIG": os.devnull,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "CHECKPOINT_DISABLE": "1",
        "GOGC": "400",  # Most tools are Go programs, and their runs are short.
        # With a cache under the scratch HOME, jsii would unpack the AWS bindings every time.
        "JSII_RUNTIME_PACKAGE_CACHE_ROOT": str(Path.home() / ".cache/aws/jsii/package-cache"),
        **{name: str(value) for name, value in variables.items()},
    }


def run(command, *, env, cwd=None, input=None, check=True, timeout=900):
    """Runs a program to its end. With `check`, a failure shows all that it printed."""
    command = [str(word) for word in command]
    result = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        input=input or "",
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    if check and result.returncode != 0:
        raise AssertionError(
            f"{shlex.join(command)} exited with {result.returncode}\n{result.stdout}{result.stderr}"
        )
    return result
