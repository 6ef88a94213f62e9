"""Sends objects through a real engine, then through a real API server as a dry run."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import yaml

from kubesynth.wait_for.container import allows_plain_waits, wait_command
from kubesynth.wait_for.grammar import ANNOTATION, TIMEOUT_ANNOTATION
from kubesynth.wait_for.options import WaitForOptions
from tests.rig.processes import wait_until
from tests.rig.stand_in_kyverno import policy_crd
from tests.rig.tools import run, tool
from tests.support.crds import install_crd
from tests.support.wait_for_synth import policy_text

TEMPLATE_KINDS = {
    "ReplicationController": "v1",
    **dict.fromkeys(["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"], "apps/v1"),
    **dict.fromkeys(["CronJob", "Job"], "batch/v1"),
}


def container(name="app", **fields):
    return {"name": name, "image": "app:1", **fields}


def pod(annotation, namespace="apps", timeout=None, **spec):
    """With `annotation=None`, the pod has no annotations."""
    metadata = {"name": "test", "namespace": namespace}
    if annotation is not None:
        metadata["annotations"] = {ANNOTATION: annotation}
    if timeout is not None:
        metadata["annotations"][TIMEOUT_ANNOTATION] = timeout
    spec = {"containers": [container()], "automountServiceAccountToken": False, **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def workload(kind, annotation, namespace="apps", timeout=None):
    restart = "Never" if "Job" in kind else "Always"
    template = pod(annotation, namespace, timeout, restartPolicy=restart)
    labels = {"app": "test"}
    metadata = {"labels": labels, "annotations": template["metadata"].pop("annotations", {})}
    spec = {"template": {"metadata": metadata, "spec": template["spec"]}}
    if kind == "CronJob":
        spec = {"schedule": "@daily", "jobTemplate": {"spec": spec}}
    elif TEMPLATE_KINDS[kind] == "apps/v1":
        spec["selector"] = {"matchLabels": labels}
    return template | {"apiVersion": TEMPLATE_KINDS[kind], "kind": kind, "spec": spec}


def collection(manifest):
    api = manifest["apiVersion"]
    root = "/api/v1" if api == "v1" else f"/apis/{api}"
    return f"{root}/namespaces/{manifest['metadata']['namespace']}/{manifest['kind'].lower()}s"


class Verdict(NamedTuple):
    """The object as the API server would store it, or the reason for which it was refused."""

    stored: dict | None
    refusal: str = ""

    @property
    def init(self):
        assert self.stored, self.refusal
        return self.stored["spec"].get("initContainers", [])

    @property
    def names(self):
        return [each["name"] for each in self.init]

    @property
    def probes(self):
        return [tuple(each["args"]) for each in self.init]


def dry_run(cluster, manifest):
    answer = cluster.request(
        "POST", collection(manifest), manifest, dryRun="All", fieldValidation="Strict"
    )
    return Verdict(answer.json()) if answer.ok else Verdict(None, answer.json()["message"])


def dry_runs(cluster, manifests):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda manifest: dry_run(cluster, manifest), manifests))


class Engine:
    def admit_each(self, manifests):
        """The verdict on each value of a dict. One batch costs far less than many."""
        return dict(zip(manifests, self.admit(list(manifests.values())), strict=True))


class Native(Engine):
    def __init__(self, cluster, **options):
        self.cluster = cluster
        cluster.kubectl("apply", "--filename=-", input=policy_text(engine="native", **options))
        wait_until_enforced(cluster, **options)

    def admit(self, manifests):
        return dry_runs(self.cluster, manifests)


def wait_until_enforced(cluster, **options):
    """It tells the policy from an earlier one by the waits that it gives."""
    account = {"metadata": {"name": "default"}}  # Without controllers, nothing else makes it.
    cluster.request("POST", "/api/v1/namespaces/default/serviceaccounts", account)
    wanted = WaitForOptions(**options)
    command = wait_command(wanted, plain=allows_plain_waits(wanted))
    waits = [(command, bool(wanted.resources))] * (1 if wanted.single_container else 2)

    def enforced():
        good, bad = dry_runs(cluster, [pod("db:1,db:2", "default"), pod("db", "default")])
        given = good.stored and [(each["command"], bool(each["resources"])) for each in good.init]
        return given == waits and bad.refusal

    wait_until(enforced, "the API server to load the policies")


class Kyverno(Engine):
    """The CLI passes pods that no cluster would take, so its output goes on to `cluster`."""

    def __init__(self, cluster, policy=None, **options):
        """`policy` is the text of another policy than ours."""
        self.cluster = cluster
        if options.get("engine") == "cluster-policy":
            # The CLI crashes on the match conditions that come with Fail. The rules are the same.
            options["failure_policy"] = "Ignore"
        self.policy = policy or policy_text(**options)

    def admit(self, manifests):
        named = {
            f"n{index}": each | {"metadata": each["metadata"] | {"name": f"n{index}"}}
            for index, each in enumerate(manifests)
        }
        folder = Path(tempfile.mkdtemp(dir=self.cluster.folder))
        refusals = self._apply(folder, named.values())
        passed = {
            name: _mutated(folder / "out" / f"{name}-mutated.yaml") or manifest
            for name, manifest in named.items()
            if name not in refusals
        }
        verdicts = dict(zip(passed, dry_runs(self.cluster, passed.values()), strict=True))
        return [verdicts.get(name) or Verdict(None, refusals[name]) for name in named]

    def _apply(self, folder, manifests):
        (folder / "out").mkdir()
        (folder / "policy.yaml").write_text(self.policy)
        # Quoted, because Python and Go disagree on which plain scalars are numbers.
        documents = (json.dumps(each, ensure_ascii=False) for each in manifests)
        (folder / "in.yaml").write_text("\n---\n".join(documents), encoding="utf-8")
        flags = ["--output=out", "--policy-report", "--output-format=json", "--continue-on-fail"]
        command = [tool("kyverno"), "apply", "policy.yaml", "--resource=in.yaml", *flags]
        ran = run(command, env=self.cluster.env, cwd=folder, check=False)
        start = ran.stdout.find('{"kind":"ClusterReport"')
        assert start >= 0, ran.stdout + ran.stderr
        results = json.JSONDecoder().raw_decode(ran.stdout, start)[0]["results"]
        assert [each for each in results if each["result"] == "error"] == []
        return {r["resources"][0]["name"]: r["message"] for r in results if r["result"] == "fail"}


def _mutated(path):
    documents = yaml.load_all(path.read_text("utf-8"), yaml.CSafeLoader) if path.exists() else []
    return next(filter(None, documents), None)


def add_stand_in_crds(cluster, policies):
    kinds = {(policy["apiVersion"], policy["kind"]) for policy in policies}
    install_crd(cluster, *(policy_crd(*kind) for kind in sorted(kinds)))
