"""The EKS cluster itself: its role, its logs, its OIDC provider and the way to its API server."""

from typing import Any

from kubesynth.aws.cluster.eks_options import EksOptions
from kubesynth.aws.cluster.private_access import add_endpoint_group
from kubesynth.aws.iam.policies import trust_service
from kubesynth.aws.keys import check_keys, grant_to_auto_scaling, protection
from kubesynth.aws.part import AwsPart
from kubesynth.core.options import is_token
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, TerraformIterator, TerraformResource, Token
from kubesynth.terraform.providers import connect_to_cluster


class ControlPlane:
    """Adds its resources to `part`, so that they have the part's addresses."""

    def __init__(self, part: AwsPart, options: EksOptions) -> None:
        self._part, self._options = part, options
        check_keys(part, {use: options.key_for(use) for use in ("secrets", "disks", "logs")})
        self.role = part.add_role(
            "cluster",
            name=part.derived_name(options.cluster_name, "cluster"),
            trust=trust_service("eks"),
            managed={"": part.aws_policy("AmazonEKSClusterPolicy")},
        )
        self.endpoint_security_group = add_endpoint_group(part, options, self.role)
        self.cluster = self._add_cluster()
        if options.deletion_protection is False:
            self._unprotect_before_deleting()
        attribute = self.cluster.get_string_attribute
        self.name: str = attribute("name")
        self.endpoint: str = attribute("endpoint")
        self.certificate_authority_data: str = attribute("certificate_authority[0].data")
        self.security_group_id: str = attribute("vpc_config[0].cluster_security_group_id")
        self.oidc_provider = part.add(
            aws.iam_openid_connect_provider.IamOpenidConnectProvider,
            url=attribute("identity[0].oidc[0].issuer"),
            client_id_list=["sts.amazonaws.com"],
            tags=part.tags(),
        )
        # What must exist before Terraform can reach the API server.
        self.reachable: list[TerraformResource] = [self.endpoint_security_group]
        self.before_nodes: list[TerraformResource] = []
        if disk_key := options.key_for("disks"):
            self.before_nodes.append(grant_to_auto_scaling(part, options, disk_key))
        if options.tags:
            self._tag_security_group()

    def connect_providers(self) -> None:
        connect_to_cluster(
            self._part.stack,
            host=self.endpoint,
            base64_certificate=self.certificate_authority_data,
            token_command=self._options.token_command(self.name, self._part.region),
        )

    def _add_cluster(self) -> Any:
        part, options, module = self._part, self._options, aws.eks_cluster
        # Left to EKS, the group would keep logs for ever and outlive the cluster.
        self.log_group = part.add(
            aws.cloudwatch_log_group.CloudwatchLogGroup,
            name=f"/aws/eks/{options.cluster_name}/cluster",
            retention_in_days=options.cluster_log_retention_days,
            kms_key_id=options.key_for("logs"),
            tags=part.tags(),
        )
        public = options.endpoint_public_access
        groups = [self.endpoint_security_group.id]
        if more := options.control_plane_security_group_ids:
            groups = Token.as_list(Fn.concat([groups, more])) if is_token(more) else groups + more
        encryption = None
        if key := options.key_for("secrets"):
            encryption = module.EksClusterEncryptionConfig(
                provider=module.EksClusterEncryptionConfigProvider(key_arn=key),
                resources=["secrets"],
            )
        return part.add(
            module.EksCluster,
            name=options.cluster_name,
            version=options.kubernetes_version,
            role_arn=self.role.arn,
            enabled_cluster_log_types=options.cluster_log_types,
            # Changing either bootstrap setting replaces the cluster.
            access_config=module.EksClusterAccessConfig(
                authentication_mode="API", bootstrap_cluster_creator_admin_permissions=False
            ),
            # Gives the first nodes a kube-proxy, so that its addon can follow them in an upgrade.
            bootstrap_self_managed_addons=True,
            vpc_config=module.EksClusterVpcConfig(
                subnet_ids=options.subnet_ids,
                security_group_ids=groups,
                endpoint_private_access=True,
                endpoint_public_access=public,
                public_access_cidrs=options.public_access_cidrs if public else None,
            ),
            encryption_config=encryption,
            deletion_protection=options.deletion_protection,
            # EKS's own protection would stop a destroy only once the releases and nodes are gone.
            lifecycle=protection(options),
            depends_on=[*self.role.grants, self.log_group],
            tags=part.tags(),
        )

    def _unprotect_before_deleting(self) -> None:
        """A destroy updates nothing, so it would fail on a flag that an earlier `true` has set."""
        region = '${split(":", self.arn)[3]}'
        cli = self._options.aws_cli(region)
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
