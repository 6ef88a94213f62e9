"""While Kyverno is down.

Kyverno gives a policy that has match conditions a webhook of its own, with the policy's rules,
conditions and failure policy. These tests do the same, and point the webhook at a closed port.
"""

import pytest

from tests.rig.processes import LOOPBACK, free_port, wait_until
from tests.rig.wait_for_engines import (
    TEMPLATE_KINDS,
    collection,
    dry_run,
    pod,
    workload,
)
from tests.support.wait_for_synth import policy_objects

EXISTING = workload("Deployment", "db:1", "running")


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster()
    for name in ("apps", "excluded", "kyverno", "running"):
        cluster.create_namespace(name)
    cluster.store(EXISTING)
    return cluster


@pytest.fixture(
    scope="module",
    params=[{}, {"engine": "cluster-policy"}],
    ids=["mutating-policy", "cluster-policy"],
)
def outage(cluster, request):
    policies = policy_objects(exclude_namespaces=["excluded"], **request.param)
    rules = [each["spec"]["matchConstraints"]["resourceRules"] for each in policy_objects()]
    name = f"down.{policies[0]['kind'].lower()}.example.com"
    for kind, policy, its_rules in zip(["Mutating", "Validating"], policies, rules, strict=True):
        settings = policy["spec"].get("webhookConfiguration", policy["spec"])
        webhook = {
            "name": name,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "clientConfig": {"url": f"https://{LOOPBACK}:{free_port()}"},
            "rules": its_rules,
            "failurePolicy": settings["failurePolicy"],
            "matchConditions": settings["matchConditions"],
        }
        cluster.store(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": f"{kind}WebhookConfiguration",
                "metadata": {"name": "kyverno"},
                "webhooks": [webhook],
            }
        )
    annotated = [pod("db:1"), workload("CronJob", "db:1")]
    wait_until(
        lambda: all(f'webhook "{name}"' in dry_run(cluster, each).refusal for each in annotated),
        "annotated objects to be refused",
    )
    return cluster


def test_a_pod_of_a_workload_that_was_admitted_before_is_refused(outage):
    assert "failed calling webhook" in dry_run(outage, pod("db:1", "running")).refusal


def test_objects_without_the_annotation_are_admitted(outage):
    otherwise_annotated = pod(None)
    otherwise_annotated["metadata"]["annotations"] = {"team": "shop"}
    templates = [workload(kind, None) for kind in TEMPLATE_KINDS]
    for manifest in [pod(None), pod(None, "kyverno"), pod(""), otherwise_annotated, *templates]:
        assert dry_run(outage, manifest).refusal == ""


def test_an_excluded_namespace_is_not_blocked(outage):
    assert dry_run(outage, pod("db:1", "excluded")).refusal == ""


def test_an_annotated_workload_can_still_be_scaled(outage):
    path = f"{collection(EXISTING)}/test"
    assert outage.request("PATCH", path, {"spec": {"replicas": 0}}, dryRun="All").ok
