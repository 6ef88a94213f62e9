"""A namespace with a database Service, and kubesynth run against it with the documented role."""

import contextlib
import functools
import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
from concurrent.futures import Future
from unittest import mock

import yaml
from typer.main import get_command
from typer.testing import CliRunner

from kubesynth.cli.main import app
from kubesynth.errors import KubesynthError
from tests.rig.api_proxy import Drop
from tests.rig.forked import run_forked
from tests.rig.processes import wait_until
from tests.support import ROOT
from tests.support.controller_objects import CONTROLLER_VERSIONS
from tests.support.graph_objects import service, workload

OPERATOR, PAUSER = "operator", "pauser"
CHAIN = {"api": 3, "web": 2}
STOPPED = {"api": 0, "web": 0}
RECORD = "kubesynth/maintenance"
COPY = "kubesynth/maintenance-copy"
SCALED = ("Deployment", "StatefulSet")
API_VERSIONS = {
    **dict.fromkeys(("Service", "Pod", "ConfigMap", "PersistentVolumeClaim"), "api/v1"),
    "ResourceQuota": "api/v1",
    "Lease": "apis/coordination.k8s.io/v1",
    "EndpointSlice": "apis/discovery.k8s.io/v1",
    **dict.fromkeys((*SCALED, "DaemonSet", "ReplicaSet"), "apis/apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "apis/batch/v1"),
    "HorizontalPodAutoscaler": "apis/autoscaling/v1",
    **{kind: f"apis/{version}" for kind, version in CONTROLLER_VERSIONS.items()},
}
# Typer would read the signature of every command for each run.
_built_once = functools.cache(get_command)


def documented_roles():
    page = (ROOT / "docs/reference/maintenance.md").read_text(encoding="utf-8")
    return list(map(yaml.safe_load, re.findall(r"```yaml\n(apiVersion: rbac.*?)```", page, re.S)))


def documented_role(with_optional=False):
    role, optional, *_ = documented_roles()
    return role | {"rules": role["rules"] + optional["rules"] * with_optional}


def grant(cluster, user, verbs=None, with_optional=False, on_leases=None):
    """Gives `user` the documented role, or only its `verbs`, and only `on_leases` on those."""
    role = documented_role(with_optional) | {"metadata": {"name": user}}
    for rule in role["rules"]:
        kept = on_leases if on_leases is not None and rule["resources"] == ["leases"] else verbs
        rule["verbs"] = [verb for verb in rule["verbs"] if kept is None or verb in kept]
    role["rules"] = [rule for rule in role["rules"] if rule["verbs"]]
    binding = {
        "apiVersion": role["apiVersion"],
        "kind": "ClusterRoleBinding",
        "metadata": {"name": user},
        "roleRef": {"kind": "ClusterRole", "name": user},
        "subjects": [{"kind": "User", "name": user}],
    }
    cluster.store(role, binding)
    wait_until(
        lambda: cluster.request("GET", "/api/v1/services", user=user).ok, "the role to take effect"
    )


def read_until(process, words):
    assert any(words in line for line in process.stdout), f"{words!r} never came"


def finish(process, status):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output


def with_claims(statefulset):
    """Gives it a claim for each pod, which Kubernetes deletes when that pod is scaled away."""
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    statefulset["spec"] |= {
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": request}],
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
    }
    return statefulset


class Site:
    def __init__(self, cluster, proxy, namespace):
        self.cluster, self.proxy, self.namespace = cluster, proxy, namespace
        self.db = f"db.{namespace}"
        cluster.create_namespace(namespace)
        self.create(service("db"))

    def call(self, method, kind, name="", body=None, **params):
        path = f"/{API_VERSIONS[kind]}/namespaces/{self.namespace}/{kind.lower()}s/{name}"
        response = self.cluster.request(method, path.rstrip("/"), body, **params)
        assert response.ok, response.text
        return response.json()

    def create(self, *objects):
        for each in objects:
            metadata = each["metadata"] | {"namespace": self.namespace}
            self.call("POST", each["kind"], body=each | {"metadata": metadata})

    def deploy(self, *objects):
        self.create(*objects)
        wait_until(self.is_ready, "the workloads to be ready")

    def deploy_chain(self):
        """web waits for api, which waits for db."""
        api, web = workload("api", "db:80", replicas=3), workload("web", "api:80", replicas=2)
        self.deploy(service("api"), api, web)

    def items(self, *kinds):
        return [item for kind in kinds for item in self.call("GET", kind)["items"]]

    def is_ready(self):
        return all(
            item["status"].get("observedGeneration") == item["metadata"]["generation"]
            and item["status"].get("readyReplicas", 0) == item["spec"]["replicas"]
            for item in self.items(*SCALED)
        )

    def sizes(self):
        """Replica counts, and "scheduled" or "suspended" for CronJobs."""
        return {
            item["metadata"]["name"]: item["spec"].get(
                "replicas", "suspended" if item["spec"].get("suspend") else "scheduled"
            )
            for item in self.items(*SCALED, "CronJob")
        }

    def records(self):
        return {
            item["metadata"]["name"]: json.loads(item["metadata"]["annotations"][RECORD])
            for item in self.items(*SCALED, "CronJob")
            if RECORD in item["metadata"].get("annotations", {})
        }

    def copies(self):
        """The record in each Lease, by the name of the object that it is for."""
        return {
            item["spec"]["holderIdentity"].partition("/")[2]: json.loads(
                item["metadata"]["annotations"][RECORD]
            )
            for item in self.items("Lease")
        }

    def strip(self, kind, name):
        """Removes its annotations, as a rewrite does."""
        self.call("PATCH", kind, name, {"metadata": {"annotations": {RECORD: None, COPY: None}}})

    def pods(self):
        """The app label of each pod."""
        return sorted(pod["metadata"]["labels"]["app"] for pod in self.items("Pod"))

    def scale(self, name, replicas):
        self.call("PATCH", "Deployment", f"{name}/scale", {"spec": {"replicas": replicas}})

    def once(self, name, action):
        """Runs `action` just before kubesynth's first write to `name` reaches the server."""
        pending = [action]

        def before(call):
            if call.method == "PATCH" and call.name == name and pending:
                pending.pop()()

        self.proxy.before = before

    def written(self):
        """Leaves out the Leases."""
        return [call.name for call in self.proxy.writes if "/leases" not in call.path]

    def kubesynth(self, *args, status=0, user=OPERATOR, stdin=""):
        """All that the command printed, run in this process, once it has ended with `status`."""
        env = {"KUBECONFIG": str(self.proxy.kubeconfig_for(user))}
        others = set(self.proxy.watches)
        with mock.patch("typer.testing._get_command", _built_once):
            result = CliRunner().invoke(app, args, input=stdin, env=env)
        self.proxy.end_watches(but=others)
        self.stdout = result.stdout
        output, code = result.output, result.exit_code
        if isinstance(error := result.exception, KubesynthError):
            output, code = f"{output}error: {error}\n", error.exit_code
        elif error and not isinstance(error, SystemExit):
            raise error
        assert code == status, output
        return output

    def shutdown(self, *flags, of=None, **options):
        return self.kubesynth("maintenance", "shutdown", of or self.db, "--yes", *flags, **options)

    def startup(self, *flags, of=None, **options):
        return self.kubesynth("maintenance", "startup", of or self.db, "--yes", *flags, **options)

    def states(self, **options):
        self.kubesynth("maintenance", "status", "--format=json", **options)
        return {each["name"]: each["state"] for each in json.loads(self.stdout)["workloads"]}

    def spawn(self, command, *flags, stdout=subprocess.PIPE, user=OPERATOR):
        return subprocess.Popen(
            [sys.executable, "-m", "kubesynth", "maintenance", command, self.db, "-y", *flags],
            env=os.environ | {"KUBECONFIG": str(self.proxy.kubeconfig_for(user)), "TERM": "xterm"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def on_terminal(self, command, *flags, status=0, columns=120):
        """All that the command wrote to a terminal."""
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        process = self.spawn(command, *flags, stdout=terminal)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), os.fdopen(screen, "rb", 0) as output:
            while chunk := output.read(4096):
                shown += chunk
        finish(process, status)
        return shown.decode()

    def as_admin(self, *args):
        """Runs a maintenance command in another process, and straight to the server."""
        env = os.environ | {"KUBECONFIG": str(self.cluster.kubeconfig)}
        result = run_forked("maintenance", *args, "--yes", env=env)
        assert result.returncode == 0, result.stderr

    def kill_after(self, count, command, *flags, user=OPERATOR):
        """Kills the command at its `count`th write, before it hears that the write was stored."""
        proxy, pid = self.proxy, Future()

        def before(call):
            if len(proxy.writes) >= count:
                raise Drop

        def after_write(call):
            if len(proxy.writes) == count:
                os.kill(pid.result(), signal.SIGKILL)

        proxy.reset()
        proxy.before, proxy.after_write = before, after_write
        env = os.environ | {"KUBECONFIG": str(proxy.kubeconfig_for(user))}
        words = ("maintenance", command, self.db, "-y", *flags)
        result = run_forked(*words, env=env, started=pid.set_result)
        assert (result.returncode, len(proxy.writes)) == (-signal.SIGKILL, count), result
        proxy.reset()

    def claims(self):
        """The identity of each claim that is neither being deleted nor tied to a pod."""
        return {
            metadata["name"]: metadata["uid"]
            for metadata in (item["metadata"] for item in self.items("PersistentVolumeClaim"))
            if "deletionTimestamp" not in metadata and "ownerReferences" not in metadata
        }

    def when_scaled(self, name):
        spec = self.call("GET", "StatefulSet", name)["spec"]
        return spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"]

    def clear(self):
        """Deletes the workloads of every namespace, since the examples bring their own."""
        at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        for kind in (*SCALED, "CronJob", "DaemonSet", "Job", "Pod", "Lease"):
            root, plural = f"/{API_VERSIONS[kind]}", f"{kind.lower()}s"
            ours = {"labelSelector": COPY} if kind == "Lease" else {}
            items = self.cluster.request("GET", f"{root}/{plural}", **ours).json()["items"]
            for namespace in {item["metadata"]["namespace"] for item in items}:
                path = f"{root}/namespaces/{namespace}/{plural}"
                self.cluster.request("DELETE", path, **at_once, **ours).raise_for_status()
