"""The gcp module: an NFS server on a GKE cluster that something else made."""

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.release_values import chart_of
from kubesynth.adopt.state.takeover import Takeover, Unfit
from kubesynth.catalog.charts import NFS_PROVISIONER
from kubesynth.config.components import GCP_NFS


def is_nfs_release(old: Deployed) -> bool:
    return old.type == "helm_release" and chart_of(old) == NFS_PROVISIONER.name


def take_gke(state: State, release: Deployed) -> Takeover:
    clusters = [old for old in state.data if old.type == "google_container_cluster"]
    beside = [cluster for cluster in clusters if cluster.modules == release.modules]
    if len(beside) != 1:
        raise Unfit("nothing in the state tells which GKE cluster it is on")
    [cluster] = beside
    takeover = Takeover(GCP_NFS, cluster["name"])
    # The data source has a project only if the module gave one, but its id always names it.
    steps = str(cluster["id"]).split("/")
    takeover.options = {
        "cluster_name": cluster["name"],
        "cluster_location": cluster["location"],
        "project": cluster["project"] or (steps[1] if steps[0] == "projects" else None),
    }
    takeover.take_release(release, "nfs")
    return takeover
