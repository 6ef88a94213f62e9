"""The GKE stack on a real API server. A stand-in for Google's provider says where that is."""

import base64
import json

import pytest

from tests.rig import samples
from tests.rig.helm import ChartRepository, releases
from tests.rig.kubernetes import ADMIN
from tests.rig.terraform import refused
from tests.rig.web import serving


@pytest.fixture
def cluster(start_cluster):
    return start_cluster(controllers=True, ready_pods=True)


@pytest.fixture
def stage(cluster, new_terraform, tmp_path):
    gke = {
        "name": "main",
        "location": "europe-west1",
        "endpoint": cluster.url.removeprefix("https://"),
        "certificate": base64.b64encode(cluster.ca_file.read_bytes()).decode(),
        "token": cluster.tokens[ADMIN],
    }
    terraform = new_terraform()
    terraform.add_stand_in("hashicorp/google", tmp_path / "gke.json")
    charts = ChartRepository()

    def stage(default_project="default", **options):
        """`default_project` is what the real provider takes from GOOGLE_PROJECT."""
        (tmp_path / "gke.json").write_text(json.dumps(gke | {"default_project": default_project}))
        return charts.stage(terraform, samples.gke(**options), url)

    with serving(charts) as url:
        yield stage


def test_apply_an_empty_plan_and_destroy(cluster, stage):
    larger = {"persistence": {"size": "500Gi"}}
    terraform = stage(nfs_helm_values=larger)
    assert cluster.tokens[ADMIN] not in terraform.apply().stdout
    release = releases(cluster)["nfs-server-provisioner"]
    assert (release.version, release.status) == ("1.8.0", "deployed")
    assert release.values == {
        "persistence": {"enabled": True, "storageClass": "standard", "size": "500Gi"},
        "storageClass": {"name": "env0-state-sc", "defaultClass": False, "reclaimPolicy": "Retain"},
    }
    assert terraform.pending() == ""
    assert refused(terraform.destroy(check=False)) == {"gke_cluster", "nfs_volume"}
    elsewhere = stage(default_project="another", nfs_helm_values=larger)
    assert refused(elsewhere.apply(check=False)) == {"gke_cluster"}
    renamed = stage(nfs_helm_values={"fullnameOverride": "other"})
    assert refused(renamed.apply(check=False)) == {"nfs_volume"}
    stage(deletion_protection=False).destroy()
    assert releases(cluster) == {}
