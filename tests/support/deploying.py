"""Runs `kubesynth plan`, `apply` and `destroy` on the rig."""

import contextlib
import subprocess
import sys

from tests.rig.forked import run_forked

_SETTINGS = {
    "ENV0_API_KEY": "stand-in",
    "ENV0_API_SECRET": "stand-in",
    **dict.fromkeys(("TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"), "-parallelism=30"),
}


def kubesynth(terraform, *words, status=0):
    """In the project of that rig's stack, and with its environment. Gives all that it printed."""
    result = run_forked(*words, **_place(terraform))
    said = result.stdout + result.stderr
    assert result.returncode == status, said
    return said


@contextlib.contextmanager
def waiting_apply(terraform, *words):
    """The block runs once `apply` says what it waits for. The apply must then succeed."""
    command = [sys.executable, "-m", "kubesynth", "apply", "--yes", "--wait=10m", *words]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **_place(terraform), **streams) as process:
        said = ""
        while ": waiting for " not in said:
            line = process.stdout.readline()
            assert line, said
            said += line
        try:
            yield said
        except BaseException:
            process.terminate()
            raise
        said += process.stdout.read()
    assert process.returncode == 0, said


@contextlib.contextmanager
def running_a_deployment(cluster, namespace):
    """A pod with the label that the agent's chart gives a deployment."""
    spec = {"restartPolicy": "Never", "containers": [{"name": "deployment", "image": "agent"}]}
    pod = {"metadata": {"name": "running", "labels": {"env0": "agent-deployment"}}, "spec": spec}
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.request("POST", pods, pod).raise_for_status()

    def end():
        cluster.request("DELETE", f"{pods}/running", {"gracePeriodSeconds": 0})

    try:
        yield end
    finally:
        end()


def _place(terraform):
    return {"env": terraform.env | _SETTINGS, "cwd": terraform.folder.parents[2]}
