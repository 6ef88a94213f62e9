"""The EKS cluster itself: its role, its logs, its OIDC provider and the way to its API server."""

from typing import Any

from kubesynth.aws.iam.policies import trust_service
from kubesynth.aws.keys import DiskKey, check_keys, protection
from kubesynth.aws.option_types import GROUP_ADDRESS
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.spec import ClusterSpec
from kubesynth.core.options import is_token
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import (
    Fn,
    TerraformIterator,
    TerraformLocal,
    TerraformResource,
    TerraformResourceLifecycle,
    Token,
)
from kubesynth.terraform.providers import connect_to_cluster

_ENDPOINT = "endpoint"
_HTTPS_PORT = 443


class ControlPlane:
    """Adds its resources to `part`, so that they have the part's addresses."""

    def __init__(
        self, part: AwsPart, spec: ClusterSpec, vpc_id: str | None, subnet_ids: list[str]
    ) -> None:
        self._part, self._spec = part, spec
        check_keys(part, {use: spec.keys.key_for(use) for use in ("secrets", "disks", "logs")})
        self.role = part.add_role(
            "cluster",
            name=part.derived_name(spec.name, "cluster"),
            trust=trust_service("eks"),
            managed={"": part.aws_policy("AmazonEKSClusterPolicy")},
        )
        self.endpoint_security_group = _add_endpoint_group(
            part, spec, vpc_id, subnet_ids, self.role
        )
        self.cluster = self._add_cluster(subnet_ids)
        if spec.keys.deletion_protection is False:
            self._unprotect_before_deleting()
        attribute = self.cluster.get_string_attribute
        self.name: str = attribute("name")
        self.endpoint: str = attribute("endpoint")
        self.certificate_authority_data: str = attribute("certificate_authority[0].data")
        self.security_group_id: str = attribute("vpc_config[0].cluster_security_group_id")
        own = [self.security_group_id] if spec.nodes.attach_cluster_security_group else []
        self.node_security_group_ids = [*own, *group_ids(spec.nodes.node_security_group_ids)]
        self.oidc_provider = part.add(
            aws.iam_openid_connect_provider.IamOpenidConnectProvider,
            url=attribute("identity[0].oidc[0].issuer"),
            client_id_list=["sts.amazonaws.com"],
            tags=part.tags(),
        )
        # What must exist before Terraform can reach the API server.
        self.reachable: list[TerraformResource] = [self.endpoint_security_group]
        self.disk_key = DiskKey(part, spec.keys.key_for("disks"))
        self.before_nodes = [self.disk_key.grant_to_auto_scaling(spec.name, spec.caller)]
        if spec.tags:
            self._tag_security_group()

    def connect_providers(self) -> None:
        connect_to_cluster(
            self._part.stack,
            host=self.endpoint,
            base64_certificate=self.certificate_authority_data,
            token_command=self._spec.caller.token_command(self.name, self._part.region),
        )

    def _add_cluster(self, subnet_ids: list[str]) -> Any:
        part, spec, module = self._part, self._spec, aws.eks_cluster
        options = spec.control_plane
        # Left to EKS, the group would keep logs for ever and outlive the cluster.
        self.log_group = part.add(
            aws.cloudwatch_log_group.CloudwatchLogGroup,
            name=f"/aws/eks/{spec.name}/cluster",
            retention_in_days=options.cluster_log_retention_days,
            kms_key_id=spec.keys.key_for("logs"),
            tags=part.tags(),
        )
        public = options.endpoint_public_access
        groups = [self.endpoint_security_group.id]
        given = options.control_plane_security_group_ids
        admits = options.private_access_from_vpc or options.private_access_cidrs
        if not admits and any(map(GROUP_ADDRESS.fullmatch, given)):
            # An adopted cluster needs no update for a group with no rule.
            groups = group_ids(given)
        elif given:
            more = group_ids(given)
            groups = Token.as_list(Fn.concat([groups, more])) if is_token(given) else groups + more
        encryption = None
        if key := spec.keys.key_for("secrets"):
            encryption = module.EksClusterEncryptionConfig(
                provider=module.EksClusterEncryptionConfigProvider(key_arn=key),
                resources=["secrets"],
            )
        return part.add(
            module.EksCluster,
            name=spec.name,
            version=spec.kubernetes_version,
            role_arn=self.role.arn,
            enabled_cluster_log_types=options.cluster_log_types,
            # Changing either bootstrap setting replaces the cluster.
            access_config=module.EksClusterAccessConfig(
                authentication_mode="API", bootstrap_cluster_creator_admin_permissions=False
            ),
            # Gives the first nodes a kube-proxy, so that its addon can follow them in an upgrade.
            bootstrap_self_managed_addons=True,
            vpc_config=module.EksClusterVpcConfig(
                subnet_ids=subnet_ids,
                security_group_ids=groups,
                endpoint_private_access=True,
                endpoint_public_access=public,
                public_access_cidrs=options.public_access_cidrs if public else None,
            ),
            encryption_config=encryption,
            deletion_protection=spec.keys.deletion_protection,
            # EKS's own protection would stop a destroy only once the releases and nodes are gone.
            lifecycle=protection(spec.keys),
            depends_on=[*self.role.grants, self.log_group],
            tags=part.tags(),
        )

    def _unprotect_before_deleting(self) -> None:
        """A destroy updates nothing, so it would fail on a flag that an earlier `true` has set."""
        region = '${split(":", self.arn)[3]}'
        cli = self._spec.caller.aws_cli(region)
        if is_token(cli):  # A provisioner that runs at destroy may refer only to its resource.
            return
        cluster = ["--region", region, "--name", "${self.name}"]
        steps = (
            (["update-cluster-config", *cluster], "--no-deletion-protection"),
            (["wait", "cluster-active", *cluster], "--no-paginate"),
        )
        commands = [
            {
                "when": "destroy",
                "interpreter": [*cli, "eks", *words],
                # With --version, the CLI calls nothing.
                "command": f'${{self.deletion_protection == true ? "{last}" : "--version"}}',
                # If the flag stays, the deletion says so.
                "on_failure": "continue",
            }
            for words, last in steps
        ]
        self.cluster.add_override("provisioner", [{"local-exec": step} for step in commands])

    def _tag_security_group(self) -> None:
        each = TerraformIterator.from_map(self.cluster.tags)
        self._part.add(
            aws.ec2_tag.Ec2Tag,
            "security_group",
            for_each=each,
            resource_id=self.security_group_id,
            key=Token.as_string(each.key),
            value=Token.as_string(each.value),
        )


def group_ids(groups: list[str]) -> list[str]:
    """With a reference in place of each address."""
    return [
        Token.as_string(Fn.lookup_nested(Token.as_any(group), ["id"]))
        if GROUP_ADDRESS.fullmatch(group)
        else group
        for group in groups
    ]


def _add_endpoint_group(
    part: AwsPart, spec: ClusterSpec, known_vpc: str | None, subnet_ids: list[str], role: Role
) -> Any:
    """A security group of our own, which the cluster needs before it exists.

    In the group that EKS makes, a rule would open the nodes' port too, and EC2 would refuse it if
    someone had added the same one by hand. With no rule the group stays, since Terraform would
    try to delete it while the cluster still has it.
    """
    vpc_id = known_vpc or _vpc_of(part, subnet_ids, role)
    blocks = spec.control_plane.private_access_cidrs
    if spec.control_plane.private_access_from_vpc:
        own = _blocks_of(part, vpc_id)
        blocks = (
            Token.as_list(Fn.distinct(Token.as_list(Fn.concat([own, blocks])))) if blocks else own
        )
    rule = aws.security_group.SecurityGroupIngress(
        description="HTTPS to the API server",
        protocol="tcp",
        from_port=_HTTPS_PORT,
        to_port=_HTTPS_PORT,
        cidr_blocks=blocks,
    )
    return part.add(
        aws.security_group.SecurityGroup,
        _ENDPOINT,
        name_prefix="eks-endpoint-",
        description="Private endpoint of an EKS cluster",
        vpc_id=vpc_id,
        ingress=[rule] if blocks else [],
        # While the lookup has to wait, a plan doesn't know the VPC, and would replace this.
        lifecycle=None if known_vpc else TerraformResourceLifecycle(ignore_changes=["vpc_id"]),
        tags=part.tags({"Name": f"{spec.name}-endpoint"}),
    )


def _vpc_of(part: AwsPart, subnet_ids: list[str], role: Role) -> str:
    """Waits for the cluster's role, so that a new cluster's plan needs no subnet to exist yet."""
    first = Token.as_string(Fn.element(subnet_ids, 0))
    return str(
        part.add(
            aws.data_aws_subnet.DataAwsSubnet, _ENDPOINT, id=first, depends_on=[role.resource]
        ).vpc_id
    )


def _blocks_of(part: AwsPart, vpc_id: str) -> list[str]:
    """Looked up, since a VPC can gain blocks after it is made."""
    # Through a local, or any change to the VPC would put the look-up off until the apply.
    local = part.add(TerraformLocal, "vpc_id", expression=vpc_id).as_string
    vpc = part.look_up(aws.data_aws_vpc.DataAwsVpc, _ENDPOINT, id=local)
    blocks = (
        f"${{[for block in {vpc}.cidr_block_associations : "
        'block.cidr_block if block.state == "associated"]}'
    )
    return part.add(TerraformLocal, "vpc_blocks", expression=blocks).as_list
