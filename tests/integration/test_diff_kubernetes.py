"""diff's verdicts on Kubernetes objects, and the commands that it prints, on real API servers."""

import copy
import json
import shlex

import pytest

from kubesynth.changes.rules.kubernetes_objects import IMMUTABLE
from tests.rig.terraform import changes
from tests.rig.tools import run
from tests.support.diff_outputs import Verdict, chart, hetzner
from tests.support.object_updates import UPDATES

RBAC = "rbac.authorization.k8s.io"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
POD = {
    "metadata": {"labels": {"app": "a", "tier": "b"}},
    "spec": {"containers": [{"name": "main", "image": "one"}]},
}
JOB_POD = {"spec": {**POD["spec"], "restartPolicy": "Never"}}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": POD}}
WORKLOAD_EDITS = {"spec.selector": {"matchLabels": {"tier": "b"}}, "spec.minReadySeconds": 5}
ROLE = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}
BINDING_EDITS = {"roleRef": ROLE | {"name": "edit"}, "subjects": [{"kind": "User", "name": "a"}]}

# For each kind: its API, an object, and edits to try one at a time. Some are allowed.
SAMPLES = {
    "ClusterRoleBinding": (f"{RBAC}/v1", {"roleRef": ROLE}, BINDING_EDITS),
    "CSIDriver": (
        "storage.k8s.io/v1",
        {"spec": {}},
        {
            "spec.attachRequired": False,
            "spec.volumeLifecycleModes": ["Ephemeral"],
            "spec.fsGroupPolicy": "File",
            "spec.podInfoOnMount": True,
            "spec.seLinuxMount": True,
        },
    ),
    "DaemonSet": ("apps/v1", WORKLOAD, WORKLOAD_EDITS),
    "Deployment": ("apps/v1", WORKLOAD, WORKLOAD_EDITS),
    "IngressClass": (
        "networking.k8s.io/v1",
        {"spec": {"controller": "example.com/a"}},
        {"spec.controller": "example.com/b"},
    ),
    "Job": (
        "batch/v1",
        {"spec": {"template": JOB_POD}},
        {"spec.template": {"spec": JOB_POD["spec"] | {"hostname": "a"}}, "spec.parallelism": 2},
    ),
    "PersistentVolumeClaim": (
        "v1",
        {"spec": CLAIM | {"storageClassName": "a"}},
        {
            "spec.accessModes": ["ReadWriteMany"],
            "spec.storageClassName": "b",
            "spec.volumeMode": "Block",
        },
    ),
    "PriorityClass": (
        "scheduling.k8s.io/v1",
        {"value": 1},
        {"value": 2, "preemptionPolicy": "Never", "description": "b"},
    ),
    "ReplicaSet": ("apps/v1", WORKLOAD, WORKLOAD_EDITS),
    "RoleBinding": (f"{RBAC}/v1", {"roleRef": ROLE}, BINDING_EDITS),
    "RuntimeClass": ("node.k8s.io/v1", {"handler": "a"}, {"handler": "b"}),
    "Secret": ("v1", {}, {"type": "example.com/other", "stringData": {"a": "b"}}),
    "StatefulSet": (
        "apps/v1",
        WORKLOAD,
        {
            **WORKLOAD_EDITS,
            "spec.podManagementPolicy": "Parallel",
            "spec.serviceName": "other",
            "spec.volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}],
        },
    ),
    "StorageClass": (
        "storage.k8s.io/v1",
        {"provisioner": "example.com/a"},
        {
            "parameters": {"a": "b"},
            "provisioner": "example.com/b",
            "reclaimPolicy": "Retain",
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
            "allowedTopologies": [{"matchLabelExpressions": [{"key": "a", "values": ["b"]}]}],
            "mountOptions": ["ro"],
        },
    ),
}


def edited(manifest, path, value):
    result = parent = copy.deepcopy(manifest)
    *parents, key = path.split(".")
    for name in parents:
        parent = parent[name]
    parent[key] = value
    return result


def apply(cluster, output):
    text = "---\n".join(file.text for file in output.values())
    return cluster.kubectl("apply", "--filename=-", input=text, check=False)


def follow(verdict, program):
    """Runs the commands that diff printed with its errors."""
    for risk in verdict.risks:
        for step in [] if risk.warning else risk.steps:
            if words := shlex.split(step, comments=True):
                program(*words[1:])


def test_the_server_refuses_exactly_what_diff_calls_immutable(cluster):
    old, new = [], []
    for kind, fields in IMMUTABLE.items():
        api, body, edits = SAMPLES[kind]
        assert fields.keys() <= edits.keys()
        defaults = [(path, value) for path, value in fields.items() if value is not None]
        for path, value in [*edits.items(), *defaults]:
            metadata = {"name": f"sample-{len(old):02}"}
            old.append({"apiVersion": api, "kind": kind, "metadata": metadata, **body})
            new.append(edited(old[-1], path, value))
    assert apply(cluster, chart(*old)).returncode == 0
    verdict = Verdict(chart(*old), chart(*new))

    accepted = apply(cluster, chart(*new)).stdout

    names = [manifest["metadata"]["name"] for manifest in new]
    refused = [name for name in names if name not in accepted]
    assert refused == [name for name in names if name in "".join(verdict.errors)]
    assert len(refused) == sum(map(len, IMMUTABLE.values()))


def test_its_steps_let_a_refused_driver_apply(start_cluster):
    cluster = start_cluster("1.22")
    # The steps name the context after the manifests' folder.
    cluster.kubectl("config", "rename-context", "test", "edge")
    current = hetzner(kubernetes_version="1.22")
    assert apply(cluster, current).returncode == 0
    second = {"kubernetes_version": "1.22", "driver_version": "2.2.0"}
    retained = [{"name": "hcloud-volumes", "reclaim_policy": "Retain"}]
    for new in (hetzner(**second), hetzner(**second, storage_classes=retained)):
        assert apply(cluster, new).returncode != 0

        follow(Verdict(current, new), cluster.kubectl)

        assert apply(cluster, new).returncode == 0
        current = new


def test_its_steps_switch_the_delivery_and_keep_the_objects(cluster, new_terraform):
    storage = [{"name": "fast"}]

    def delivered(**options):
        output = hetzner(
            deliver="terraform",
            kubeconfig_path=str(cluster.kubeconfig),
            use_existing_secret=True,
            metrics=False,
            **{"storage_classes": storage} | options,
        )
        terraform.write(json.loads(output["cdktf.out/stacks/edge-csi/cdk.tf.json"].text))
        return output

    def as_typed(*words):
        run([terraform.program, *words], env=terraform.env, cwd=terraform.folder)

    def uids():
        found = cluster.get("deployments,daemonsets,storageclasses,csidrivers", "--all-namespaces")
        return {item["metadata"]["uid"] for item in found["items"]}

    terraform = new_terraform()
    by_kubectl, by_terraform = hetzner(metrics=False, storage_classes=storage), delivered()
    assert apply(cluster, by_kubectl).returncode == 0
    before = uids()
    assert "already exists" in terraform.init().apply(check=False).stderr

    follow(Verdict(by_kubectl, by_terraform), as_typed)
    terraform.apply()
    assert uids() == before

    changed = delivered(
        namespace="other", storage_classes=[storage[0] | {"reclaim_policy": "Retain"}]
    )
    forecast = Verdict(by_terraform, changed).comparison.forecasts["edge-csi"]
    replaced = {
        address for address, action in changes(terraform.plan()).items() if action == "replace"
    }
    assert replaced == {
        address for address, _, _ in forecast.kept() if forecast.replacement(address)
    }
    assert len(replaced) == 4

    follow(Verdict(delivered(), by_kubectl), as_typed)
    terraform.destroy()
    assert uids() == before


@pytest.mark.parametrize(("old", "new", "field"), UPDATES)
def test_the_fields_that_are_fixed_by_their_value(cluster, old, new, field):
    cluster.apply(old)
    assert (cluster.apply(new, check=False).returncode != 0) == bool(field)
