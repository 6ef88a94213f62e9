"""The checks across a cluster's parts. A check within one part is a rule of its options."""

from collections.abc import Iterator, Mapping

from kubesynth.aws.nodes.checks import NODE_CHECKS
from kubesynth.aws.option_types import without_path
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog import eks
from kubesynth.core.options import is_token, problems_of
from kubesynth.core.versions import KubernetesVersion
from kubesynth.errors import Problem

_SECURITY_GROUP_RULES = ("aws_security_group_rule", "aws_vpc_security_group_ingress_rule")
_MOST_TAGS_ON_ENTRIES = 50


def cluster_problems(spec: ClusterSpec) -> Iterator[Problem]:
    checks = (
        version_is_supported,
        terraform_can_reach_the_cluster,
        someone_has_access,
        assumed_role_is_an_admin,
        entries_have_room_for_tags,
        *NODE_CHECKS,
    )
    return problems_of(spec, checks)


def version_is_supported(spec: ClusterSpec) -> Iterator[Problem]:
    release = eks.RELEASES.get(KubernetesVersion.parse(spec.kubernetes_version))
    if release is None or release.standard_support_ends >= eks.CHECKED_ON:
        return
    version, ends = spec.kubernetes_version, release.extended_support_ends
    if ends < eks.CHECKED_ON:
        state = f"EKS ended support for {version} on {ends}"
    else:
        state = f"{version} is in paid extended support, at six times the price, until {ends}"
    message = f"{state}; see `kubesynth versions` for newer ones"
    # A cluster outlives the end of its support for a while, and must be able to upgrade.
    yield Problem(("kubernetes_version",), message, warning=True)


def terraform_can_reach_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    ways_in = (
        spec.control_plane.endpoint_public_access,
        spec.control_plane.private_access_from_vpc,
        spec.control_plane.private_access_cidrs,
        spec.control_plane.control_plane_security_group_ids,
    )
    if not (any(ways_in) or _overrides_a_way_in(spec)):
        yield Problem(
            ("private_access_from_vpc",),
            "false, with no public endpoint, admits only the nodes, so a first apply can't "
            "finish; add where Terraform runs to private_access_cidrs",
            warning=spec.is_reshaped("aws_eks_cluster", *_SECURITY_GROUP_RULES),
        )


def _overrides_a_way_in(spec: ClusterSpec) -> bool:
    """An adopted cluster keeps its security groups so."""
    network = (spec.by_hand.get("aws_eks_cluster.eks") or {}).get("vpc_config")
    return any(
        block.get("security_group_ids") or block.get("endpoint_public_access")
        for block in (network if isinstance(network, list | tuple) else [network])
        if isinstance(block, Mapping)
    )


def someone_has_access(spec: ClusterSpec) -> Iterator[Problem]:
    if spec.access.enable_cluster_creator_admin_permissions or spec.access.admin_principal_arns:
        return
    entries = spec.access.cluster_access_entries.values()
    if not any(entry.may_be_an_admin() for entry in entries):
        lack = "no admin to install the charts" if entries else "nobody with access"
        yield Problem(
            ("enable_cluster_creator_admin_permissions",),
            f"false leaves {lack}; add your role to admin_principal_arns",
            warning=bool(entries) and spec.is_reshaped("aws_eks_cluster", "aws_eks_access_"),
        )


def assumed_role_is_an_admin(spec: ClusterSpec) -> Iterator[Problem]:
    role = spec.caller.assume_role_arn
    if not role or spec.access.enable_cluster_creator_admin_permissions:
        return
    entries = spec.access.cluster_access_entries.values()
    admins = spec.access.admin_principal_arns + [
        e.principal_arn for e in entries if e.may_be_an_admin()
    ]
    if not is_token([role, admins]) and without_path(role) not in map(without_path, admins):
        yield Problem(
            ("assume_role_arn",),
            f"{role} installs the charts, and is no admin of the cluster; "
            "add it to admin_principal_arns",
        )


def entries_have_room_for_tags(spec: ClusterSpec) -> Iterator[Problem]:
    for key, entry in spec.access.cluster_access_entries.items():
        if (count := len(spec.tags | entry.tags)) > _MOST_TAGS_ON_ENTRIES:
            yield Problem(
                ("cluster_access_entries", key, "tags"),
                f"with the cluster's tags these are {count}; keep {_MOST_TAGS_ON_ENTRIES} in all",
            )
