"""Verdicts on changes to Kubernetes objects, in both deliveries."""

from itertools import pairwise

import pytest

from tests.support.diff_outputs import Verdict, chart, hetzner, stack
from tests.support.object_updates import UPDATES

both_deliveries = pytest.mark.parametrize("deliver", ["manifests", "terraform"])
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "data"}}


def test_a_provider_that_gains_a_context_says_which_to_set():
    def through(**context):
        return stack(provider={"kubernetes": [{"config_path": "~/.kube/config", **context}]})

    verdict = Verdict(through(), through(config_context="prod"))

    assert verdict.rules == {"warning other-target"}
    assert "Set kubeconfig_context to the context that you have applied" in verdict.text


def in_stack(*manifests, **sections):
    resources = {f"r{i}": {"manifest": manifest} for i, manifest in enumerate(manifests)}
    return stack(resource={"kubernetes_manifest": resources}, **sections)


def test_only_the_step_to_driver_2_is_an_error():
    outputs = {minor: hetzner(kubernetes_version=f"1.{minor}") for minor in range(15, 37)}
    errors = {new: Verdict(outputs[old], outputs[new]).errors for old, new in pairwise(outputs)}
    assert [minor for minor in errors if errors[minor]] == [23]


@both_deliveries
def test_crossing_the_drivers_major_version(deliver):
    one = hetzner(kubernetes_version="1.22", deliver=deliver, image_mirror="mirror.example")
    two = hetzner(kubernetes_version="1.23", deliver=deliver, namespace="storage")
    [error] = Verdict(one, two).errors
    assert "goes from 1.x to 2.x" in error
    assert "kubectl delete statefulset hcloud-csi-controller --namespace kube-system" in error
    [error] = Verdict(two, one).errors
    assert "2.x down to 1.x" in error


@both_deliveries
@pytest.mark.parametrize(
    ("change", "field"),
    [({"fs_type": "xfs"}, "parameters"), ({"reclaim_policy": "Retain"}, "reclaimPolicy")],
)
def test_a_storage_class_cannot_be_updated(deliver, change, field):
    old = hetzner(deliver=deliver, storage_classes=[{"name": "fast"}])
    verdict = Verdict(old, hetzner(deliver=deliver, storage_classes=[{"name": "fast"} | change]))
    # Terraform replaces the class itself, and the new policy loses nothing.
    is_safe = (deliver, field) == ("terraform", "reclaimPolicy")
    [error] = verdict.warnings if is_safe else verdict.errors
    assert f"StorageClass fast changes {field}" in error
    fix = "kubectl delete storageclass fast" if deliver == "manifests" else "let Terraform delete"
    assert fix in error


@both_deliveries
def test_ordinary_driver_changes_raise_nothing(deliver):
    new = hetzner(
        deliver=deliver,
        storage_classes=[{"name": "fast"}, {"name": "second"}],
        controller={"replicas": 2, "labels": {"team": "a"}},
        default_location="fsn1",
    )
    verdict = Verdict(hetzner(deliver=deliver, storage_classes=[{"name": "fast"}]), new)
    assert verdict.risks == []
    assert "spec.replicas: 1 -> 2" in verdict.text
    assert "${null}" not in verdict.text


@pytest.mark.parametrize(
    ("deliver", "fix"),
    [
        (chart, "kubectl delete deployment web --namespace shop"),
        (in_stack, "terraform apply -replace=kubernetes_manifest.r0"),
    ],
)
def test_a_selector_cannot_be_updated(deliver, fix):
    def deployment(app):
        metadata = {"name": "web", "namespace": "shop"}
        spec = {"selector": {"matchLabels": {"app": app}}}
        return deliver({"kind": "Deployment", "metadata": metadata, "spec": spec})

    [error] = Verdict(deployment("a"), deployment("b")).errors
    assert "Deployment shop/web changes spec.selector" in error
    assert fix in error


def test_a_switch_to_terraform_needs_imports():
    [risk] = Verdict(hetzner(), hetzner(deliver="terraform")).risks
    assert not risk.warning
    assert (
        "terraform import kubernetes_storage_class_v1.csi_hcloud-volumes hcloud-volumes"
        in risk.steps
    )


def test_import_blocks_settle_it():
    imports = {"import": [{"to": "kubernetes_manifest.r0", "id": "..."}]}
    old = chart(NAMESPACE) | in_stack()
    assert len(Verdict(old, in_stack(NAMESPACE)).errors) == 1
    assert Verdict(old, in_stack(NAMESPACE, **imports)).risks == []


def test_a_switch_to_kubectl_is_never_told_to_destroy():
    [error] = Verdict(hetzner(deliver="terraform"), hetzner()).errors
    assert "terraform state rm kubernetes_manifest." in error
    assert "terraform destroy" not in error


def test_another_clusters_objects_are_no_switch():
    verdict = Verdict(hetzner(), hetzner(cluster="other", deliver="terraform"))
    assert verdict.errors == []


def test_kubectl_leaves_what_terraform_deletes():
    other = {**NAMESPACE, "metadata": {"name": "other"}}
    [risk] = Verdict(chart(other, NAMESPACE), chart(other)).risks
    assert (risk.warning, risk.steps) == (True, ())
    assert risk.problem == "Namespace data leaves the manifests, and it may hold data"
    [error] = Verdict(in_stack(other, NAMESPACE), in_stack(other)).errors
    assert "r1 (Namespace data) is destroyed" in error


def test_what_kubectl_leaves_and_nothing_needs_gets_its_delete_command():
    account = {"apiVersion": "v1", "kind": "ServiceAccount"}
    account["metadata"] = {"name": "old", "namespace": "data"}
    [risk] = Verdict(chart(NAMESPACE, account), chart(NAMESPACE)).risks
    assert risk.warning
    assert list(risk.steps) == ["kubectl delete serviceaccount old --namespace data --context edge"]


def test_a_renamed_cluster_is_not_told_to_delete_its_objects():
    [risk] = Verdict(hetzner(), hetzner(cluster="other")).risks
    assert (risk.warning, risk.steps) == (True, ())


def test_an_objects_file_does_not_matter():
    assert Verdict(chart(NAMESPACE), chart(NAMESPACE, name="other")).text == ""
    assert Verdict(chart(NAMESPACE) | chart(NAMESPACE, name="other"), chart(NAMESPACE)).text == ""


@pytest.mark.parametrize(("old", "new", "field"), UPDATES)
def test_a_field_that_is_fixed_by_its_value(old, new, field):
    errors = Verdict(chart(old), chart(new)).errors
    assert [f"changes {field}, which" in error for error in errors] == ([True] if field else [])
