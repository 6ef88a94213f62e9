"""An add-on for EKS, which may have an IAM role."""

from collections.abc import Sequence

from constructs import Construct

from kubesynth.addons.contract import AddOn, returned
from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.iam.policies import ServiceAccount
from kubesynth.aws.option_types import ClusterOptions
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import ServiceAccountRole
from kubesynth.core.component import check_place, problems_at
from kubesynth.core.trees import merged, under
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.part import stack_of


class AwsAddOn(AddOn, AwsPart):
    """An add-on that knows its EKS cluster's name, region, tags and permissions boundary."""

    cluster_name: str
    role: Role | None

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        depends_on: Sequence[TerraformResource] = (),
        cluster: tuple[ClusterOptions, str] | None = None,
    ) -> None:
        """`cluster` is the options and OIDC provider of a cluster that the stack doesn't hold."""
        check_place(self, scope, id)
        options, self._oidc_provider_arn = cluster or _cluster_in_stack(scope, id)
        AwsPart.__init__(self, scope, id, options, options.region)
        self.cluster_name = options.cluster_name
        self._install(depends_on)

    def iam_role(self) -> ServiceAccountRole | None:
        """What its pods may do in AWS, if anything."""
        return None

    def _add_identity(
        self, release: HelmRelease | None
    ) -> tuple[HelmRelease | None, list[TerraformResource]]:
        wanted = returned(self, "iam_role", ServiceAccountRole)
        if wanted is None:
            self.role = None
            return release, []
        namespace = wanted.namespace or (release.namespace if release else None)
        if namespace is None:
            raise InputError([Problem(("iam_role", "namespace"), "is required with no release")])
        account = ServiceAccount(namespace, wanted.service_account)
        self.role = self.add_role(
            "",
            name=self.derived_name(self.cluster_name, wanted.purpose or self.address_name),
            trust=account.trust(self._oidc_provider_arn),
            managed=wanted.policy_arns,
            inline=wanted.policy,
        )
        if release and wanted.values_path:
            wiring = under(wanted.values_path, account.helm_values(self.role.arn))
            release = release.model_copy(update={"values": merged(release.values, wiring)})
        return release, self.role.grants


def _cluster_in_stack(scope: Construct, id: str) -> tuple[ClusterOptions, str]:
    eks = TargetCluster.of(stack_of(scope)).creator
    if not (isinstance(eks, Eks) and isinstance(eks.aws_options, ClusterOptions)):
        message = "has no EKS cluster; use an AwsAgentStack, or call eks.connect_providers() first"
        raise InputError(problems_at(scope, id, [Problem((), message)]))
    return eks.aws_options, eks.oidc_provider_arn
