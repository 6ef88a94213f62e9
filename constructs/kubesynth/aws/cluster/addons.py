"""Writes every EKS addon, and the three that each cluster has."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kubesynth.addons.secrets import with_secret_variables
from kubesynth.aws.cluster.control_plane import ControlPlane
from kubesynth.aws.cluster.eks_options import EksSettings
from kubesynth.aws.iam.policies import ServiceAccount, Statement, allow, by_policy_name
from kubesynth.aws.keys import disk_key_statements
from kubesynth.aws.option_types import LATEST
from kubesynth.aws.part import AwsPart, Role
from kubesynth.catalog.eks_addons import CORE, EBS_DRIVER, KNOWN, VPC_CNI, known_addon, volume_tags
from kubesynth.core.trees import merged, under
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.text import yaml_document

if TYPE_CHECKING:
    from kubesynth.addons.egress import ClusterEgress
    from kubesynth.terraform.resource_types.aws_eks_addon import EksAddon


def add_addon(
    part: AwsPart,
    suffix: str,
    name: str,
    options: EksSettings,
    *,
    cluster_name: str,
    role: Role | None,
    after: Sequence[TerraformResource],
    **config: Any,
) -> "EksAddon":
    _, version = options.addon_version(name)
    if version in (None, LATEST):
        # With no version given, an upgrade of the cluster would leave the addon behind.
        version = part.add(
            aws.data_aws_eks_addon_version.DataAwsEksAddonVersion,
            suffix,
            addon_name=name,
            kubernetes_version=options.kubernetes_version,
            most_recent=version == LATEST or None,
        ).version
    entry, configuration = options.addons.get(name), addon_configuration(name, options)
    if name == EBS_DRIVER and (egress := TargetCluster.of(part.stack).egress):
        configuration = merged(_ebs_proxy(part, egress), configuration or {}) or configuration
    configuration = with_secret_variables(part, configuration)
    existing_role = entry.iam_role.existing_arn if entry and entry.iam_role else None
    addon: EksAddon = part.add(
        aws.eks_addon.EksAddon,
        suffix,
        cluster_name=cluster_name,
        addon_name=name,
        addon_version=version,
        configuration_values=None if configuration is None else yaml_document(configuration),
        service_account_role_arn=role.arn if role else existing_role,
        resolve_conflicts_on_create="OVERWRITE",
        resolve_conflicts_on_update="OVERWRITE",
        depends_on=[*(role.grants if role else ()), *after],
        tags=part.tags(),
        **config,
    )
    return addon


def addon_configuration(name: str, options: EksSettings) -> dict[str, Any] | None:
    """The user's settings over ours, or None if there are none."""
    entry, path = options.addons.get(name), known_addon(name).controller_at
    own = entry.configuration_values if entry else None
    if name == VPC_CNI:
        # Always given: the provider keeps the old settings when the argument goes away.
        ours = {"env": {"ANNOTATE_POD_IP": "true"}} if options.enable_calico else {}
        return dict(merged(ours, _with_text_for_cni(own or {})))
    scheduling = {} if path is None else under(path, options.controller_scheduling())
    # Likewise, so that a placement can end. But a user may have configured coredns by hand.
    is_always_given = path is not None and name not in CORE
    if name == EBS_DRIVER and (tags := volume_tags(options.tags)):
        own = merged(under("controller", {"extraVolumeTags": tags}), own or {})
    is_given = is_always_given or scheduling or own is not None
    return merged(scheduling, own or {}) if is_given else None


def _ebs_proxy(part: AwsPart, egress: "ClusterEgress") -> dict[str, Any]:
    url = None if EBS_DRIVER in egress.settings.exempt else egress.proxy_url(part)
    return {"proxy": {"http_proxy": url, "no_proxy": egress.no_proxy()}} if url else {}


def add_addon_role(
    part: AwsPart, suffix: str, name: str, options: EksSettings, oidc_provider_arn: str
) -> Role | None:
    """None if the addon needs no rights, or has a role of the user's."""
    known, entry = known_addon(name), options.addons.get(name)
    own = entry.iam_role if entry else None
    if own.existing_arn if own else not known.has_rights:
        return None
    account = ServiceAccount(
        (own and own.namespace) or known.namespace,
        str((own and own.service_account) or known.service_account),
    )
    usual = [part.aws_policy(policy) for policy in known.policies]
    more = [arn for arn in (own.policy_arns if own else ()) if arn not in usual]
    role = part.add_role(
        suffix,
        name=part.derived_name(options.cluster_name, name),
        trust=account.trust(oidc_provider_arn),
        managed=_attachments(usual) | by_policy_name(more),
        inline=_usual_statements(part, name, options),
    )
    if own and own.policy:
        at, holder = f"{suffix}_custom".lstrip("_"), role.resource.name
        role.grants.append(part.add_policy(at, role=holder, name="custom", policy=own.policy))
    return role


def _attachments(usual: list[str]) -> dict[str, str]:
    """The first has the role's own address. An ARN may hold a token for its partition."""
    return {arn.rpartition("/")[2] if index else "": arn for index, arn in enumerate(usual)}


def _usual_statements(part: AwsPart, name: str, options: EksSettings) -> list[Statement]:
    if name == EBS_DRIVER and (key := options.key_for("disks")):
        return disk_key_statements(key)
    return [
        allow(actions, Resource=resource.format(partition=part.partition))
        for resource, actions in known_addon(name).actions.items()
    ]


def _with_text_for_cni(values: Mapping[str, Any]) -> dict[str, Any]:
    """The CNI's schema takes these only as text, which YAML makes easy to miss."""

    def as_text(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: as_text(item) for key, item in value.items()}
        return str(value).lower() if isinstance(value, int) else value

    as_texts = {key: as_text(values[key]) for key in values.keys() & {"env", "enableNetworkPolicy"}}
    return {**values, **as_texts}


CNI_ACCOUNT = ServiceAccount(KNOWN[VPC_CNI].namespace, str(KNOWN[VPC_CNI].service_account))


class CoreAddons:
    """Nodes never become Ready without the CNI, and coredns never becomes healthy without nodes."""

    def __init__(self, part: AwsPart, options: EksSettings, control_plane: ControlPlane) -> None:
        self._part, self._options, self._control_plane = part, options, control_plane
        role = add_addon_role(part, "vpc_cni", VPC_CNI, options, control_plane.oidc_provider.arn)
        self.vpc_cni = self._add(VPC_CNI, [], role)

    def add_after_nodes(self, nodes: Sequence[TerraformResource]) -> None:
        self.kube_proxy = self._add("kube-proxy", nodes)
        self.coredns = self._add("coredns", nodes)

    def _add(
        self, name: str, after: Sequence[TerraformResource], role: Role | None = None
    ) -> "EksAddon":
        return add_addon(
            self._part,
            name.replace("-", "_"),
            name,
            self._options,
            cluster_name=self._control_plane.name,
            role=role,
            after=after,
            preserve=True,
        )
