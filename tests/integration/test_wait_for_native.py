"""What only a live admission chain shows: updates, and re-invocation after another mutation."""

import pytest

from kubesynth.wait_for.grammar import ANNOTATION, TIMEOUT_ANNOTATION
from tests.rig.processes import wait_until
from tests.rig.wait_for_engines import Native, collection, container, dry_run, pod, workload

OLD_DEPLOYMENT = workload("Deployment", "malformed", "old")
OLD_POD = pod("db:1", "old")

# The API server runs policies in no fixed order, so this one may come before or after ours.
SIDECAR_INJECTOR = """
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: proxy}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{op: 'add', path: '/spec/initContainers/-',
          value: {'name': 'proxy', 'image': 'proxy:1', 'restartPolicy': 'Always'}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: proxy}
spec:
  policyName: proxy
  matchResources: {namespaceSelector: {matchLabels: {mesh: "on"}}}
"""


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster()
    cluster.create_namespace("apps")
    cluster.create_namespace("old")
    cluster.create_namespace("mesh", {"mesh": "on"})
    cluster.store(OLD_DEPLOYMENT, OLD_POD)
    Native(cluster)
    return cluster


def patch(cluster, manifest, change):
    return cluster.request("PATCH", f"{collection(manifest)}/test", change, dryRun="All")


def annotated(text):
    return {"metadata": {"annotations": {ANNOTATION: text}}}


def test_a_workload_older_than_the_policy_can_still_be_scaled(cluster):
    assert patch(cluster, OLD_DEPLOYMENT, {"spec": {"replicas": 0}}).ok


def test_an_edited_annotation_is_checked(cluster):
    typo, fix = (
        patch(cluster, OLD_DEPLOYMENT, {"spec": {"template": annotated(text)}})
        for text in ("db", "db:1")
    )
    assert "can't use 'db'" in typo.json()["message"]
    assert fix.ok


def test_an_edited_timeout_is_checked(cluster):
    good = workload("Deployment", "db:1", "apps")
    cluster.store(good)
    template = {"metadata": {"annotations": {TIMEOUT_ANNOTATION: "soon"}}}
    refusal = patch(cluster, good, {"spec": {"template": template}}).json()["message"]
    assert "can't use 'soon'" in refusal


def test_an_existing_pod_is_not_mutated(cluster):
    assert "initContainers" not in patch(cluster, OLD_POD, annotated("db:2")).json()["spec"]


def test_waits_follow_a_sidecar_that_another_policy_injects(cluster):
    cluster.kubectl("apply", "--filename=-", input=SIDECAR_INJECTOR)
    meshed = pod("a:1,b:2", "mesh", initContainers=[container("setup")])
    wait_until(lambda: "proxy" in dry_run(cluster, meshed).names, "the injector to load")
    assert dry_run(cluster, meshed).names == ["setup", "proxy", "wait-for-a-1-1", "wait-for-b-2-2"]
