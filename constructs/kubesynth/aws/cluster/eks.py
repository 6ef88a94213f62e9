"""An EKS cluster with its access entries, nodes and addons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth._runtime.calls import add_plain_override
from kubesynth.addons.egress import proxy_url
from kubesynth.aws.cluster.access import ClusterAccess
from kubesynth.aws.cluster.addons import CoreAddons
from kubesynth.aws.cluster.control_plane import ControlPlane
from kubesynth.aws.nodes.groups import NodeGroups
from kubesynth.aws.nodes.offerings import NodeSubnets
from kubesynth.aws.options import EksOptions
from kubesynth.aws.part import AwsPart
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.aws import domain_of
from kubesynth.core.component import takes_options
from kubesynth.terraform.core import (
    Fn,
    TerraformResource,
    TerraformResourceLifecycle,
    add_waits,
    address_of,
)
from kubesynth.terraform.part import Guard

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.aws_cloudwatch_log_group import CloudwatchLogGroup
    from kubesynth.terraform.resource_types.aws_eks_addon import EksAddon
    from kubesynth.terraform.resource_types.aws_eks_cluster import EksCluster
    from kubesynth.terraform.resource_types.aws_eks_node_group import EksNodeGroup
    from kubesynth.terraform.resource_types.aws_iam_openid_connect_provider import (
        IamOpenidConnectProvider,
    )
    from kubesynth.terraform.resource_types.aws_launch_template import LaunchTemplate
    from kubesynth.terraform.resource_types.aws_security_group import SecurityGroup


class Eks(AwsPart):
    """Whatever Terraform puts in the cluster should have `ready` as its `depends_on`."""

    cluster: "EksCluster"
    endpoint_security_group: "SecurityGroup"
    log_group: "CloudwatchLogGroup"
    oidc_provider: "IamOpenidConnectProvider"
    vpc_cni: "EksAddon"
    kube_proxy: "EksAddon"
    coredns: "EksAddon"
    launch_templates: "dict[str, LaunchTemplate]"
    node_groups: "dict[str, EksNodeGroup]"
    # Those of the group `deployment`.
    launch_template: "LaunchTemplate"
    node_group: "EksNodeGroup"
    # Of the nodes that an add-on starts for deployments, which other add-ons keep off.
    pool_label: str | None = None
    # The resources whose removal ends those nodes. The first is removed last.
    pool_resources: Sequence[TerraformResource] = ()

    @takes_options(EksOptions)
    def __init__(self, scope: Construct, id: str, options: EksOptions) -> None:
        super().__init__(scope, id, options, options.region)
        self.spec = spec = ClusterSpec(options)
        control_plane = ControlPlane(self, spec, options.vpc_id, options.subnet_ids)
        self._control_plane = control_plane
        self.cluster = control_plane.cluster
        self.cluster_role = control_plane.role
        self.endpoint_security_group = control_plane.endpoint_security_group
        self.log_group = control_plane.log_group
        self.disk_key = control_plane.disk_key
        self.oidc_provider = control_plane.oidc_provider
        self.cluster_name: str = control_plane.name
        self.endpoint: str = control_plane.endpoint
        self.certificate_authority_data: str = control_plane.certificate_authority_data
        self.security_group_id: str = control_plane.security_group_id
        # Those that every node has.
        self.node_security_group_ids: list[str] = control_plane.node_security_group_ids
        self.oidc_provider_arn: str = self.oidc_provider.arn
        entries = ClusterAccess(self, self.cluster_name, spec.access)
        access, admins = entries.grants, entries.admin_grants

        self._inside, self._egress, self.node_egress = [], None, None
        if spec.egress:
            self._inside = self._own_addresses(options.vpc_cidrs) if spec.egress.proxy else []
            self._egress = spec.egress.within(self._inside)
            with_login = self._egress.model_copy(update={"proxy": proxy_url(self, spec.egress)})
            self.node_egress = with_login.within([".svc", ".cluster.local"])
        first_of_all = [*control_plane.before_nodes, *options.depends_on]
        addons = CoreAddons(self, spec, control_plane, self._egress, first_of_all, admins)
        self.vpc_cni, self.pod_roles = addons.vpc_cni, addons.pod_roles
        subnets = NodeSubnets(
            self, options.subnet_ids, options.subnet_zones, options.groups_keep_to_zones
        )
        nodes = NodeGroups(
            self, spec, control_plane, subnets, addons.before_nodes, self.node_egress
        )
        self.node_role = nodes.role
        self.launch_templates, self.node_groups = nodes.templates, nodes.groups
        self.autoscaling_group_names: dict[str, str] = nodes.autoscaling_group_names
        first = spec.first_group.name
        self.launch_template = self.launch_templates[first]
        self.node_group = self.node_groups[first]
        self.autoscaling_group_name: str = self.autoscaling_group_names[first]
        self.controller_scheduling: dict[str, Any] = spec.controller_scheduling()
        addons.add_after_nodes([*self.node_groups.values()])
        self.kube_proxy, self.coredns = addons.kube_proxy, addons.coredns

        self.ready_without_dns: list[TerraformResource] = [
            *access,
            *control_plane.reachable,
            *options.depends_on,
            *self.node_groups.values(),
            self.kube_proxy,
        ]
        self.ready: list[TerraformResource] = [*self.ready_without_dns, self.coredns]
        guard = Guard.of(self.stack)
        guard.start_after([*access, self.kube_proxy, self.coredns])
        guard.keep(self, options.deletion_protection, cluster=self.cluster.arn)

    def connect_providers(self) -> None:
        """Point the stack's helm and kubernetes providers at this cluster."""
        self._control_plane.connect_providers()
        if self.spec.roles.uses_pod_identity():
            self._remove_associations_first()
        target = self.target_cluster
        target.egress, target.inside = self._egress, self._inside
        target.created_by(self, nodes=self.ready_without_dns, dns=[self.coredns])

    def start_dns_after(self, resource: TerraformResource) -> None:
        """For something that pods need before they can get an address."""
        add_waits(self.coredns, [resource])

    def _remove_associations_first(self) -> None:
        """Only in a plan that updates the cluster, where the usual order would be a cycle.

        Terraform leaves out the wait for a release's removal if it sees the cycle by then, which
        this makes sure of. `outlast_updates` won't do: on the way back to IRSA, an association
        must go before its pods restart.
        """
        again = TerraformResourceLifecycle(replace_triggered_by=[address_of(self.cluster)])
        first = self.pod_roles.before_providers = self.add_trigger(
            "before_providers", {}, lifecycle=again
        )
        # Each comes to its default.
        known = f"{address_of(first)}.byte_length"
        settings = {"helm": ("debug", f"${{{known} == 0}}")}
        if not (self._egress and self._egress.proxy):  # Associations wait for the proxy's settings.
            settings["kubernetes"] = ("ignore_labels", f"${{slice([{known}], 0, 0)}}")
        for name, setting in settings.items():
            add_plain_override(self.stack.node.find_child(f"provider.{name}"), *setting)

    def _own_addresses(self, vpc_cidrs: list[str]) -> list[str]:
        return [
            *vpc_cidrs,
            self.cluster.get_string_attribute("kubernetes_network_config[0].service_ipv4_cidr"),
            Fn.lower(Fn.trimprefix(self.endpoint, "https://")),
            # Mount targets. EFS's API has another name, and goes through the proxy.
            f".efs.{self.region}.{domain_of(self.spec.region)}",
        ]
