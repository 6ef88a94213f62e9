"""The input as users write it: the options of AwsAgentStack, and of Eks and Efs alone.

Each subject has its own group of fields, with the rules that read only those. The rules here are
about choosing among the parts. All other checks read the ClusterSpec, and checks.py lists them.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field

from kubesynth.aws.account_options import AwsStackOptions
from kubesynth.aws.addons.options import AddOnSettings
from kubesynth.aws.addons.spec import AwsAddOnSpec
from kubesynth.aws.checks import cluster_problems, stack_problems
from kubesynth.aws.cluster.options import EksSettings
from kubesynth.aws.iam.policy_checks import policy_problems
from kubesynth.aws.network.vpc_options import VpcOptions
from kubesynth.aws.nodes.placement import selections_by_eks_name, why_homeless
from kubesynth.aws.option_types import (
    ClusterOptions,
    KeySettings,
    PolicyArns,
    Region,
    RoleArn,
    SecurityGroupId,
    SubnetIds,
    VpcId,
    account_in,
    has_too_few,
    is_service_linked,
    partition_problems,
)
from kubesynth.aws.pod_role import PodRole, by_policy_name
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.aws import partition_of
from kubesynth.catalog.eks_addons import CORE
from kubesynth.core.options import is_token, problems_of, rule
from kubesynth.core.suggestions import unknown_key
from kubesynth.core.trees import merged
from kubesynth.env0.options import DEPLOYMENT_SERVICE_ACCOUNT, AgentSettings
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import Document, PartOptions, changed, unused

OUTPUTS = {
    "cluster_name": "The EKS cluster's name",
    "cluster_endpoint": "The URL of its API server",
    "cluster_certificate_authority_data": "Its CA certificate, in base64",
    "oidc_provider_arn": "For service accounts' IAM roles",
    "vpc_id": "The cluster's VPC",
    "private_subnet_ids": "The subnets of its nodes",
    "nat_ips": "The addresses that its traffic to the internet comes from",
    "node_role_arn": "The IAM role of the node groups",
    "node_security_group_id": "The security group that every node has",
    "deployment_role_arn": "The IAM role that deployments run as",
}
_POLICIES_QUOTA = 10
_NEW_ROLE = ("deployment_policy_arns", "deployment_policy")
_DEPLOYMENT_ROLE = (*_NEW_ROLE, "deployment_role_arn")


class AwsAgentOptions(AwsStackOptions, AgentSettings, AddOnSettings, EksSettings, VpcOptions):
    """An EKS cluster that runs the env zero agent."""

    region: Region = Field(default="us-east-1", description="The AWS region.")
    install_agent: bool = Field(
        default=True, description="False gives the cluster alone, and needs no env0 provider."
    )
    vpc_id: VpcId | None = Field(
        default=None, description="An existing VPC to use, with `private_subnet_ids`."
    )
    private_subnet_ids: SubnetIds = Field(
        default=[],
        description="Its subnets for nodes, in two or more zones, with a route to the internet.",
    )
    deployment_policy_arns: PolicyArns = Field(
        default=[], description="Give deployments an IAM role with these managed policies."
    )
    deployment_policy: Document | None = Field(
        default=None, description="Give deployments an IAM role with this policy document."
    )
    deployment_role_arn: RoleArn | None = Field(
        default=None,
        description="Give deployments an existing IAM role, which must trust the service account "
        "`env0-deployment` in the agent's namespace, or with `pod_roles: pod-identity`, EKS.",
    )

    def spec(self) -> ClusterSpec:
        return _StackSpec(self)

    def target(self, cluster: str | None) -> tuple[str, str] | None:
        real = f"the EKS cluster {self.cluster_name} in {self.region} of account {self.account()}"
        return ("cluster_name", real) if self.account() else None

    def deployment_role(self) -> PodRole | None:
        if not (self.deployment_policy_arns or self.deployment_policy or self.deployment_role_arn):
            return None
        return PodRole(
            "deployment",
            self.agent_namespace,
            DEPLOYMENT_SERVICE_ACCOUNT,
            policy_arns=by_policy_name(self.deployment_policy_arns),
            policy=self.deployment_policy or (),
            existing_arn=self.deployment_role_arn,
        )

    def own_outputs(self) -> dict[str, Any]:
        """The blocks of those in `extra_resources`, by name."""
        blocks = self.extra_resources.items()
        return {a.removeprefix("output."): block for a, block in blocks if a.startswith("output.")}

    def controller_scheduling(self) -> dict[str, Any]:
        """What `placement` asks of a controller of another stack."""
        return self.spec().controller_scheduling()

    def why_homeless(self, pod: Mapping[str, Any]) -> str | None:
        """What rules out each node for a controller of another stack, if anything does."""
        return why_homeless(self.spec(), pod)

    def selection_problems(self, values: Mapping[str, Any]) -> Iterator[Problem]:
        """Of a chart in another stack, whose values may select this cluster's nodes."""
        return selections_by_eks_name(self.spec(), values)

    @rule
    def parts_fit_together(self) -> Iterator[Problem]:
        yield from problems_of(self.spec(), [stack_problems, self.add_on_problems])

    @rule
    def values_name_outputs(self) -> Iterator[Problem]:
        for key, release in self.helm_releases.items():
            for path, name in release.values_from_outputs.items():
                if message := self._why_no_output(name):
                    yield Problem(("helm_releases", key, "values_from_outputs", path), message)

    def _why_no_output(self, name: str) -> str | None:
        if (own := self.own_outputs().get(name)) is not None:
            if own.get("sensitive"):
                return f"{name} is sensitive, and plans show values; use secret_variables"
            return None if "value" in own else f"output.{name} has no value; give it one"
        if name == "nat_ips" and self.vpc_id:
            return (
                "nat_ips is only known for a VPC that the stack makes; add output.nat_ips to "
                "extra_resources, with the addresses of yours"
            )
        if name == "deployment_role_arn" and not changed(self, *_NEW_ROLE):
            return f"the stack has {name} only with {' or '.join(_NEW_ROLE)}; set one of them"
        return (
            None
            if name in OUTPUTS
            else unknown_key(name, [*OUTPUTS, *self.own_outputs()], "output")
        )

    @rule
    def an_existing_vpc_is_complete(self) -> Iterator[Problem]:
        if self.vpc_id:
            yield from _spans_two_zones("private_subnet_ids", self.private_subnet_ids)
        elif self.private_subnet_ids:
            yield Problem(("vpc_id",), "is required with private_subnet_ids; add it")

    @rule
    def an_existing_vpc_has_no_layout(self) -> Iterator[Problem]:
        if self.vpc_id:
            layout = [f for f in VpcOptions.model_fields if f not in ClusterOptions.model_fields]
            yield from unused(self, layout, "vpc_id names an existing VPC")

    @rule
    def agent_options_need_the_agent(self) -> Iterator[Problem]:
        if not self.install_agent:
            fields = [field for field in AgentSettings.model_fields if field != "egress"]
            yield from unused(self, [*fields, *_DEPLOYMENT_ROLE], "install_agent is false")

    @rule
    def storage_options_need_their_mode(self) -> Iterator[Problem]:
        if self.create_efs_storage:
            yield from unused(self, ["state_key_variable"], "create_efs_storage is true")

    @rule
    def deployments_have_one_identity(self) -> Iterator[Problem]:
        if self.deployment_role_arn:
            yield from unused(self, _NEW_ROLE, "deployment_role_arn names an existing role")
        if changed(self, *_DEPLOYMENT_ROLE):
            yield from self.service_account_problems()

    @rule
    def deployment_policy_suits_iam(self) -> Iterator[Problem]:
        if self.deployment_policy is not None:
            region = vars(self).get("region")  # A bad region must not hide the policy's mistakes.
            partition = partition_of(region) if region and not is_token(region) else None
            for problem in policy_problems(self.deployment_policy, partition):
                yield problem.under("deployment_policy")

    @rule
    def deployments_can_have_their_policies(self) -> Iterator[Problem]:
        if (count := len(self.deployment_policy_arns)) > _POLICIES_QUOTA:
            yield Problem(
                ("deployment_policy_arns",),
                f"{count} policies are above IAM's default quota of {_POLICIES_QUOTA} for a role; "
                "merge some, or have the quota raised",
                warning=True,
            )
        for place, arn in self._arns():
            if place[0] in _DEPLOYMENT_ROLE and arn and is_service_linked(arn):
                yield Problem(place, f"{arn} is only for one of AWS's own services; give another")

    @rule
    def arns_are_in_the_regions_partition(self) -> Iterator[Problem]:
        for place, arn in self._arns():
            yield from partition_problems(place, arn, self.region)

    @rule
    def existing_roles_suit_pod_identity(self) -> Iterator[Problem]:
        for place, arn in self._arns() if self.uses_pod_identity() and self.account() else ():
            is_for_pods = place[-1] in ("existing_arn", "deployment_role_arn")
            if is_for_pods and account_in(arn) not in (None, self.account()):
                message = "is of another account, which Pod Identity refuses; use pod_roles: irsa"
                yield Problem(place, f"{arn} {message}, or a role here that may assume that one")

    def _arns(self) -> Iterator[tuple[OptionPath, str | None]]:
        for field in ("permissions_boundary", "deployment_role_arn"):
            yield (field,), getattr(self, field)
        for field in ("deployment_policy_arns", "node_policy_arns"):
            for index, arn in enumerate(getattr(self, field)):
                yield (field, index), arn
        yield from self.add_on_arns()
        for place, arn, _ in self._principals():
            yield place, arn
        for key, entry in self.cluster_access_entries.items():
            for name, grant in entry.policy_associations.items():
                yield ("cluster_access_entries", key, "policy_associations", name), grant.policy_arn


class _StackSpec(ClusterSpec):
    """With the parts that only the agent's stack has."""

    _given: AwsAgentOptions

    @property
    def own_vpc(self) -> VpcOptions | None:
        return None if self._given.vpc_id else self._given

    @property
    def agent(self) -> AgentSettings | None:
        return self._given if self._given.install_agent else None

    @property
    def add_ons(self) -> Sequence[AwsAddOnSpec]:
        return list(self._given.add_ons())

    @property
    def listed_charts(self) -> list[str]:
        return [release.chart_name() for release in self._given.helm_releases.values()]

    def pod_settings(self) -> Iterator[tuple[OptionPath, Any]]:
        yield from super().pod_settings()
        for key, release in self._given.helm_releases.items():
            yield ("helm_releases", key, "values"), release.values

    @property
    def has_efs(self) -> bool:
        return self._given.create_efs_storage

    @property
    def overrides(self) -> Mapping[str, Any]:
        return self._given.overrides

    @property
    def by_hand(self) -> Mapping[str, Any]:
        return dict(merged(self._given.extra_resources, self._given.overrides))


def _spans_two_zones(field: str, subnet_ids: list[str]) -> Iterator[Problem]:
    if has_too_few(subnet_ids, 2):
        yield Problem((field,), f"{subnet_ids} is too few for EKS; give subnets in two zones")


class EksOptions(PartOptions, EksSettings):
    subnet_ids: SubnetIds = Field(
        description="Subnets in two or more zones, with a route to the internet."
    )
    vpc_id: VpcId | None = Field(default=None, description="Their VPC. Unset, it is looked up.")
    vpc_cidrs: list[str] = Field(
        default=[], description="That VPC's blocks, which `egress.proxy` is not used for."
    )
    subnet_zones: list[str] | None = Field(
        default=None,
        description="Their zones, by name or by id, which the plan checks `instance_types` "
        "against. Unset, it checks them against the whole region.",
    )
    groups_keep_to_zones: bool = Field(
        default=False,
        description="The plan refuses a group's own `subnet_ids` outside the zones of the "
        "cluster's. Set it if EFS has mount targets only there.",
    )

    @rule
    def only_the_stack_adds_addons(self) -> Iterator[Problem]:
        for name in sorted(self.addons.keys() - CORE):
            message = f"needs an AwsAgentStack; Eks alone takes only {', '.join(CORE)}"
            yield Problem(("addons", name), message)

    @rule
    def subnets_span_two_zones(self) -> Iterator[Problem]:
        yield from _spans_two_zones("subnet_ids", self.subnet_ids)

    @rule
    def the_vpc_is_reached_directly(self) -> Iterator[Problem]:
        if self.egress and self.egress.proxy and not self.vpc_cidrs:
            yield Problem(("vpc_cidrs",), "is required with egress.proxy; give the VPC's blocks")

    @rule
    def parts_fit_together(self) -> Iterator[Problem]:
        yield from cluster_problems(ClusterSpec(self))


class EfsOptions(KeySettings):
    vpc_id: VpcId = Field(description="The VPC of the subnets.")
    subnet_ids: SubnetIds = Field(
        min_length=1, description="The first subnet of each zone gets a mount target."
    )
    subnet_zones: list[str] | None = Field(
        default=None,
        description="Each subnet's zone. Unset, they are looked up, so the subnets must exist "
        "before the plan.",
    )
    security_group_ids: list[SecurityGroupId] = Field(
        min_length=1, description="The security groups of the nodes that mount it."
    )

    @rule
    def each_subnet_has_a_zone(self) -> Iterator[Problem]:
        zones, subnets = self.subnet_zones, self.subnet_ids
        if zones is not None and len(zones) != len(subnets) and not is_token([zones, subnets]):
            yield Problem(("subnet_zones",), f"{zones} doesn't match subnet_ids; give one for each")
