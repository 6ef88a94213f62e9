"""The chart as Flux, k3s and Argo CD install it."""

import base64

import pytest
import yaml

from kubesynth import InputError
from kubesynth.adopt.helm_values.migration import migrate_helm_values
from tests.support import call_cli

CLASSES = "storageClasses: [{name: vault, reclaimPolicy: Retain}]"
FLUX = f"""\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: csi, namespace: flux-system}}
spec:
  targetNamespace: storage
  chart: {{spec: {{chart: hcloud-csi, version: 2.21.2}}}}
  values:
    {CLASSES}
    controller: {{replicaCount: 2}}
"""
FROM_SECRET = FLUX.replace(CLASSES, "") + "  valuesFrom: [{kind: Secret, name: more}]\n"
MORE = base64.b64encode(f"{CLASSES}\ncontroller: {{replicaCount: 5}}".encode()).decode()
K3S = f"""\
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {{name: hcloud-csi, namespace: storage}}
spec:
  chart: hcloud-csi
  version: v2.21.2
  set: {{controller.replicaCount: 2, metrics.enabled: "false"}}
  valuesContent: |
    controller: {{replicaCount: 5}}
---
kind: HelmChartConfig
metadata: {{name: hcloud-csi, namespace: storage}}
spec: {{valuesContent: '{CLASSES}'}}
"""
ARGO = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: csi, namespace: argocd}
spec:
  destination: {namespace: storage}
  sources:
    - {repoURL: "https://git.example/hcloud-csi-values", ref: values}
    - chart: hcloud-csi
      targetRevision: 2.*
      helm:
        valueFiles: [$values/csi.yaml]
        values: "metrics: {enabled: true}"
        valuesObject: {controller: {replicaCount: 5}}
        parameters: [{name: controller.replicaCount, value: "2"}]
status: {sync: {revisions: [0a1b2c, 2.21.2]}}
"""


@pytest.fixture
def convert(tmp_path):
    def convert(text):
        (tmp_path / "in.yaml").write_text(text)
        return migrate_helm_values(tmp_path / "in.yaml")

    return convert


@pytest.mark.parametrize(
    "text",
    [
        FLUX,
        yaml.safe_dump(
            {
                "kind": "List",
                "items": [
                    yaml.safe_load(FLUX.replace("hcloud-csi", "other")),
                    yaml.safe_load(FLUX),
                ],
            }
        ),
        FLUX.replace("2.21.2", "2.x") + "status: {history: [{chartVersion: 2.21.2}]}",
        FLUX.replace(
            "chart: {spec: {chart: hcloud-csi, version: 2.21.2}}",
            "chartRef: {kind: OCIRepository, name: a}",
        )
        + "---\nkind: OCIRepository\nmetadata: {name: a}\n"
        + "spec: {url: 'oci://r.example/hcloud-csi', ref: {tag: 2.21.2}}",
        f"{FROM_SECRET}---\nkind: Secret\nmetadata: {{name: more}}\n"
        + f"data: {{values.yaml: {MORE}}}",
        K3S,
        f"{ARGO}---\n{CLASSES}",
    ],
    ids=["flux", "list", "range", "oci", "secret", "k3s", "argo"],
)
def test_the_values_come_with_their_version_and_namespace(convert, text):
    migration = convert(text)

    (options,) = migration.options.values()
    del options["kubernetes_version"]
    assert options == {
        "driver_version": "2.21.2",
        "namespace": "storage",
        "storage_classes": [{"name": "vault", "reclaim_policy": "Retain"}],
        "metrics": False,
        "controller": {"replicas": 2},
    }
    assert migration.left_out == []
    assert "driver_version" not in migration.advice[0]


def test_the_tokens_secret_follows_the_releases_name_and_what_is_unknown_is_said(convert):
    token = "{kind: Secret, name: t, valuesKey: token, targetPath: controller.hcloudToken.value}"
    text = FLUX.replace("2.21.2", "2.x") + f"  valuesFrom: [{token}]\n  postRenderers: [{{}}]\n"

    migration = convert(text)

    (options,) = migration.options.values()
    assert options["secret_name"] == "storage-csi-hcloud-csi-hcloud-token"
    assert "spec.postRenderers" in migration.left_out
    assert "set driver_version from" in migration.advice[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FROM_SECRET, "in.yaml:1: HelmRelease: takes values from the key values.yaml of Secret"),
        (ARGO, "takes values from $values/csi.yaml"),
        (f"{FLUX}---\n{K3S}", "each install Hetzner's chart"),
        (FLUX.replace("hcloud-csi", "cilium"), "nor a HelmRelease"),
        (K3S.replace("controller: {replicaCount: 5}", "- a"), "not a mapping"),
        (K3S.replace("metrics.enabled", '"a[99999999999]"'), "no path of a value"),
    ],
    ids=["secret", "files", "two", "other", "list", "index"],
)
def test_values_that_cannot_be_told_stop_it(convert, text, words):
    with pytest.raises(InputError) as raised:
        convert(text)
    assert words in str(raised.value)


def test_a_project_with_no_terraform_sees_nothing_of_it(tmp_path):
    (tmp_path / "release.yaml").write_text(FLUX)
    call_cli("init", "--from-helm-values", "release.yaml", cwd=tmp_path)

    assert [path.name for path in tmp_path.glob("cd*")] == ["cdk8s.yaml"]
    shown = call_cli("versions", cwd=tmp_path).stdout
    assert shown.startswith("Kubernetes  Hetzner CSI\n")
    assert "EKS" not in shown
    assert "EKS" in call_cli("versions", "--all", cwd=tmp_path).stdout
    assert "autoscaler_chart" in call_cli("versions", "-o", "json", cwd=tmp_path).stdout
