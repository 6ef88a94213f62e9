"""An NFS server on an existing GKE cluster, for the agent's shared volume."""

from constructs import Construct

from kubesynth.addons.egress import egress_of
from kubesynth.addons.helm import add_release
from kubesynth.addons.spec import HelmRelease
from kubesynth.catalog.charts import NFS_PROVISIONER
from kubesynth.catalog.env0 import STORAGE_CLASS
from kubesynth.core.component import takes_options
from kubesynth.core.trees import dig
from kubesynth.gcp.options import GcpNfsOptions
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import Fn
from kubesynth.terraform.part import Guard, Part
from kubesynth.terraform.providers import (
    DataClientConfig,
    DataContainerCluster,
    GoogleProvider,
    connect_to_cluster,
)
from kubesynth.terraform.stack import Stack
from kubesynth.terraform.text import literal

_VALUES = {
    # The agent claims 300Gi, and the file system takes some of the disk.
    "persistence": {"enabled": True, "storageClass": "standard", "size": "310Gi"},
    # The agent asks for the class by name. As the default, it would take other workloads' data.
    "storageClass": {"name": STORAGE_CLASS, "defaultClass": False, "reclaimPolicy": "Retain"},
}
_NAME_THE_VOLUME = ("fullnameOverride", "nameOverride", "persistence.existingClaim")


class GcpNfsStack(Stack):
    """Storage for the agent's volume on an existing GKE cluster."""

    @takes_options(GcpNfsOptions)
    def __init__(self, scope: Construct, id: str, options: GcpNfsOptions) -> None:
        super().__init__(scope, id, options)
        self.google_provider = self.provider("google", GoogleProvider, project=options.project)
        gke = Part(self, "gke")
        self.cluster = gke.add(
            DataContainerCluster,
            name=options.cluster_name,
            location=options.cluster_location,
        )
        connect_to_cluster(
            self,
            host=f"https://{self.cluster.endpoint}",
            base64_certificate=self.cluster.cluster_ca_certificate,
            token=gke.add(DataClientConfig).access_token,
        )
        release = HelmRelease(
            name="nfs-server-provisioner",
            namespace="default",
            create_namespace=False,
            repository=NFS_PROVISIONER.repository,
            chart=NFS_PROVISIONER.name,
            version=options.nfs_chart_version,
            values=_VALUES,
            user_values=options.nfs_helm_values,
        )
        nfs = Part(self, "nfs")
        # An agent or an add-on that joins this stack takes the same way out.
        TargetCluster.of(self).egress = egress_of(nfs, options.egress)
        self.release = add_release(nfs, release)
        self._guard_the_volume(nfs, options)

    def _guard_the_volume(self, nfs: Part, options: GcpNfsOptions) -> None:
        given = (dig(options.nfs_helm_values, *path.split(".")) for path in _NAME_THE_VOLUME)
        names = [literal(str(name)) for name in given if name and name != NFS_PROVISIONER.name]
        guard = Guard.of(self)
        guard.is_lifted = options.deletion_protection is False
        guard.keep(
            nfs,
            options.deletion_protection,
            # The id also has the project, which may come from the environment.
            gke_cluster=Fn.lookup(self.cluster.fqn, "id", options.cluster_name),
            nfs_volume="/".join([self.release.namespace, self.release.name, *names]),
        )
