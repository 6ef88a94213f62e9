"""The GKE stack on a real API server. A stand-in for Google's provider says where that is."""

import base64
import json

import pytest

from tests.rig import samples
from tests.rig.helm import ChartRepository, releases
from tests.rig.kubernetes import ADMIN
from tests.rig.web import serving


@pytest.fixture
def cluster(start_cluster):
    return start_cluster(controllers=True, ready_pods=True)


@pytest.fixture
def terraform(cluster, new_terraform, tmp_path):
    gke = {
        "name": "main",
        "location": "europe-west1",
        "endpoint": cluster.url.removeprefix("https://"),
        "certificate": base64.b64encode(cluster.ca_file.read_bytes()).decode(),
        "token": cluster.tokens[ADMIN],
    }
    (tmp_path / "gke.json").write_text(json.dumps(gke))
    terraform = new_terraform()
    terraform.add_stand_in("hashicorp/google", tmp_path / "gke.json")
    stack = samples.gke(nfs_helm_values={"persistence": {"size": "500Gi"}})
    charts = ChartRepository()
    with serving(charts) as url:
        yield charts.stage(terraform, stack, url)


def test_apply_an_empty_plan_and_destroy(cluster, terraform):
    assert cluster.tokens[ADMIN] not in terraform.apply().stdout
    release = releases(cluster)["nfs-server-provisioner"]
    assert (release.version, release.status) == ("1.8.0", "deployed")
    assert release.values == {
        "persistence": {"enabled": True, "storageClass": "standard", "size": "500Gi"},
        "storageClass": {"name": "env0-state-sc", "defaultClass": False, "reclaimPolicy": "Retain"},
    }
    assert terraform.pending() == ""
    terraform.destroy()
    assert releases(cluster) == {}
