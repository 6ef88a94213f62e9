"""What a cluster in a config file can hold."""

from kubesynth.config.component import (
    Component,
    Link,
    in_build_order,
    is_delivered,
    names_no_kubeconfig,
)

AWS_AGENT = Component("aws_agent", "AwsAgentStack", id="")
# For a chart, which Terraform then applies to this cluster.
_DELIVERED_TO_AGENT = Link(
    AWS_AGENT, option="agent", when=lambda given: is_delivered(given) and names_no_kubeconfig(given)
)
LOG_STORAGE = Component(
    "log_storage",
    "LogStorageStack",
    id="log-storage",
    links=(Link(AWS_AGENT, option="agent"),),
    check_peers=lambda options, earlier: options.role_clashes(earlier),
)
GCP_NFS = Component("gcp_nfs", "GcpNfsStack", id="gcp-nfs")
HCLOUD_CSI = Component(
    "hcloud_csi", "HcloudCsi", id="hcloud-csi", is_chart=True, links=(_DELIVERED_TO_AGENT,)
)
KYVERNO = Component(
    "kyverno",
    "Kyverno",
    id="kyverno",
    links=(Link(AWS_AGENT, option="agent", when=names_no_kubeconfig),),
)
WAIT_FOR = Component(
    "wait_for",
    "KyvernoWaitFor",
    id="wait-for",
    is_chart=True,
    links=(
        Link(AWS_AGENT, check=lambda policy, agent: policy.problems_on_eks(agent)),
        _DELIVERED_TO_AGENT,
        Link(KYVERNO, option="kyverno"),
    ),
)

COMPONENTS = in_build_order(AWS_AGENT, LOG_STORAGE, GCP_NFS, HCLOUD_CSI, KYVERNO, WAIT_FOR)
