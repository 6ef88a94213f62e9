"""An EKS cluster that runs the env zero agent: the parts, wired together."""

from typing import TYPE_CHECKING

from constructs import Construct

from kubesynth.aws.addons.autoscaler.add_on import Autoscaler
from kubesynth.aws.addons.calico.add_on import Calico
from kubesynth.aws.addons.efs_csi.add_on import EfsCsiDriver
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.iam.roles import DeploymentRole, PodAccess
from kubesynth.aws.network.vpc import ExistingVpc, Vpc
from kubesynth.aws.nodes.placement import placed_agent_values
from kubesynth.aws.options import AwsAgentOptions, EfsOptions, EksOptions
from kubesynth.aws.pod_role import PodRole
from kubesynth.aws.storage.efs import Efs
from kubesynth.core.component import takes_options, with_options
from kubesynth.env0.agent import Env0Agent
from kubesynth.env0.options import Env0AgentOptions
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import Fn, Token
from kubesynth.terraform.part import Guard
from kubesynth.terraform.part_options import part_options
from kubesynth.terraform.providers import connect_to_cluster
from kubesynth.terraform.stack import Stack

if TYPE_CHECKING:
    from kubesynth.aws.addons.karpenter.add_on import Karpenter
    from kubesynth.aws.addons.listed.add_on import ListedAddon, ListedRelease
    from kubesynth.terraform.resource_types.aws_provider import AwsProvider


class AwsAgentStack(Stack):
    """An EKS cluster that runs the env zero agent. A part that is switched off is None."""

    options: AwsAgentOptions
    aws_provider: "AwsProvider"
    vpc: Vpc | ExistingVpc
    eks: Eks
    efs: Efs | None
    autoscaler: Autoscaler | None
    csi_driver: EfsCsiDriver | None
    calico: Calico | None
    karpenter: "Karpenter | None"
    addons: "dict[str, ListedAddon]"
    helm_releases: "dict[str, ListedRelease]"

    @takes_options(AwsAgentOptions)
    def __init__(self, scope: Construct, id: str, options: AwsAgentOptions) -> None:
        super().__init__(scope, id, options)
        self.options = options
        self.aws_provider = self.provider(
            "aws", aws.provider.AwsProvider, region=options.region, **options.provider_settings()
        )
        guard = Guard.of(self)
        guard.is_lifted = options.deletion_protection is False
        self.vpc = self._add_vpc()
        self.eks = self._add_eks()
        # A cluster can't follow a change of either, and the apply would fail with its nodes gone.
        guard.keep(
            self.eks, options.deletion_protection, region=options.region, vpc=self.vpc.vpc_id
        )
        self.efs = self._add_efs() if options.create_efs_storage else None
        self._add_add_ons()
        self.deployment_role: DeploymentRole | None = None
        self.agent = self._add_agent() if options.install_agent else None

    def connect_other_stack(self, stack: Stack) -> None:
        """Point another stack's helm and kubernetes providers at this cluster."""
        connect_to_cluster(
            stack,
            host=self.eks.endpoint,
            base64_certificate=self.eks.certificate_authority_data,
            token_command=self.options.token_command(self.eks.cluster_name, self.options.region),
        )

    def _add_vpc(self) -> Vpc | ExistingVpc:
        options = self.options
        if options.vpc_id:
            return ExistingVpc(self, "vpc", options.vpc_id, options.private_subnet_ids)
        return with_options(Vpc, self, "vpc", options)

    def _add_eks(self) -> Eks:
        options = part_options(
            EksOptions,
            self.options,
            vpc_id=self.vpc.vpc_id,
            subnet_ids=self.vpc.private_subnet_ids,
            vpc_cidrs=self._vpc_cidrs() if self.options.egress else [],
            subnet_zones=self.vpc.private_subnet_zones,
            groups_keep_to_zones=self.options.create_efs_storage,
            depends_on=self.vpc.egress,
        )
        eks = with_options(Eks, self, "eks", options)
        eks.connect_providers()
        self.output("cluster_name", eks.cluster_name, "The EKS cluster's name")
        self.output("cluster_endpoint", eks.endpoint, "The URL of its API server")
        self.output(
            "cluster_certificate_authority_data",
            eks.certificate_authority_data,
            "Its CA certificate, in base64",
        )
        self.output("oidc_provider_arn", eks.oidc_provider_arn, "For service accounts' IAM roles")
        return eks

    def _vpc_cidrs(self) -> list[str]:
        if isinstance(self.vpc, Vpc):
            return [self.options.cidr]
        blocks = Fn.lookup_nested(self.vpc.vpc, ["cidr_block_associations", "*", "cidr_block"])
        return [Fn.join(",", Token.as_list(blocks))]

    def _add_efs(self) -> Efs:
        options = part_options(
            EfsOptions,
            self.options,
            vpc_id=self.vpc.vpc_id,
            subnet_ids=self.vpc.private_subnet_ids,
            subnet_zones=self.vpc.private_subnet_zones,
            # EKS puts a managed group's nodes in the cluster's own security group.
            security_group_ids=[self.eks.security_group_id],
        )
        return with_options(Efs, self, "efs", options)

    def _add_add_ons(self) -> None:
        """Each after those that it needs. One that few stacks have is loaded only for them."""
        options, spec, eks = self.options, self.options.spec(), self.eks
        eks.pool_label = spec.pool.label if spec.pool else None
        self.autoscaler = Autoscaler.for_stack(self, options, eks)
        self.csi_driver = EfsCsiDriver.for_stack(self, options, eks, self.efs) if self.efs else None
        self.calico = Calico.for_stack(self, options, eks) if options.enable_calico else None
        self.karpenter, self.addons, self.helm_releases = None, {}, {}
        if own := options.karpenter_options():
            from kubesynth.aws.addons.karpenter.add_on import Karpenter

            self.karpenter = Karpenter(
                self,
                "karpenter",
                own,
                spec,
                eks,
                subnet_ids=self.vpc.private_subnet_ids,
                volumes=self.csi_driver.ready if self.csi_driver else (),
            )
        if options.listed():
            from kubesynth.aws.addons.listed.add_on import add_listed

            self.addons, self.helm_releases = add_listed(eks, options)

    def _add_deployment_role(self, wanted: PodRole) -> PodAccess:
        part = DeploymentRole(self, "deployment", self.options, self.options.region)
        access = self.eks.pod_roles.add(part, wanted)
        if access.role:
            self.deployment_role, part.role = part, access.role
            self.output(
                "deployment_role_arn", part.role.arn, "The IAM role that deployments run as"
            )
        return access

    def _add_agent(self) -> Env0Agent:
        after = [*self.eks.ready, *TargetCluster.of(self).before_agent]
        wanted = self.options.deployment_role()
        if access := wanted and self._add_deployment_role(wanted):
            after += access.grants
        options = part_options(
            Env0AgentOptions,
            self.options,
            agent_pool_name=self.options.agent_pool_name or self.options.cluster_name,
            agent_helm_values=placed_agent_values(self.options.spec()),
            hosted_state=not self.options.create_efs_storage,
            service_account_annotations=access.annotations if access else None,
            depends_on=after,
        )
        return with_options(Env0Agent, self, "agent", options)
