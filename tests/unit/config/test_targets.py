"""Two entries that lead to one real cluster."""

import pytest

from kubesynth import HcloudCsi, Project
from tests.support import call_cli, problems

SHARED = """
defaults:
  kubernetes_version: "1.35"
  aws_agent: {cluster_name: agent, region: eu-west-1, account_id: "111122223333"}
  gcp_nfs: {cluster_name: main, cluster_location: europe-west1, project: acme-prod}
  hcloud_csi: {deliver: terraform}
clusters:
  prod: {aws_agent: {}, gcp_nfs: {}}
  edge: {hcloud_csi: {}, kyverno: {}}
"""


def validate(folder, clusters):
    (folder / "kubesynth.yaml").write_text(SHARED + clusters)
    return call_cli("validate", cwd=folder)


def test_a_config_file_names_each_second_entry(tmp_path):
    result = validate(
        tmp_path,
        """
  staging: {aws_agent: {}, gcp_nfs: {}}
  copied: {hcloud_csi: {kubeconfig_context: edge}, kyverno: {kubeconfig_context: edge}}
""",
    )
    assert result.returncode == 2
    said = " ".join(result.stderr.split())
    assert "the EKS cluster agent in eu-west-1 of account 111122223333, where prod goes" in said
    assert "the GKE cluster main in europe-west1 of acme-prod, where prod goes" in said
    assert said.count("the context edge of ~/.kube/config, where edge goes too") == 2


def test_what_may_be_another_cluster_passes(tmp_path):
    result = validate(
        tmp_path,
        """
  us: {aws_agent: {region: us-east-1}, gcp_nfs: {project: acme-test}}
  a: {aws_agent: {account_id: null}, gcp_nfs: {project: null}}
  b: {aws_agent: {account_id: null}, gcp_nfs: {project: null}}
  other-file: {hcloud_csi: {kubeconfig_path: ~/k3s, kubeconfig_context: edge}}
  by-kubectl: {hcloud_csi: {deliver: manifests}}
  policy: {wait_for: {deliver: terraform, kubeconfig_context: edge}}
""",
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("scope", ["prod", "staging"])
def test_an_app_is_refused_too(scope):
    project = Project()
    options = {"kubernetes_version": "1.35", "deliver": "terraform", "kubeconfig_context": "prod"}
    HcloudCsi(project.cluster("prod"), "first", **options)
    HcloudCsi(project.cluster(scope), "second", **options)
    [problem] = problems(project)
    assert problem.startswith(f"{scope}.second.kubeconfig_context: leads to the context prod")
