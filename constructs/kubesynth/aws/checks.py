"""The checks across a cluster's parts. A check within one part is a rule of its options."""

import re
from collections.abc import Iterator

from kubesynth.aws.cluster.override_checks import override_problems
from kubesynth.aws.nodes import checks as nodes
from kubesynth.aws.nodes.placement import placement_problems, values_select_lasting_labels
from kubesynth.aws.option_types import LATEST, without_path
from kubesynth.aws.pod_role import IDENTITY_AGENT
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog import eks
from kubesynth.catalog.aws import domain_of
from kubesynth.catalog.eks_addons import KNOWN, VPC_CNI, known_addon
from kubesynth.core.options import is_token, problems_of
from kubesynth.core.trees import dig_text
from kubesynth.core.versions import KubernetesVersion
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import unused

_MOST_TAGS_ON_ENTRIES = 50


def cluster_problems(spec: ClusterSpec) -> Iterator[Problem]:
    """Of every cluster, also one that `Eks` makes alone."""
    checks = (
        version_is_supported,
        override_problems,
        someone_has_access,
        assumed_role_is_an_admin,
        entries_have_room_for_tags,
        nodes.groups_are_within_the_quota,
        nodes.placement_names_groups,
        nodes.names_are_left_free,
        values_select_lasting_labels,
        nodes.types_exist_in_the_region,
        nodes.zones_are_in_the_region,
        nodes.tags_fit_on_nodes,
        nodes.types_suit_the_images,
        nodes.releases_suit_the_cluster,
        nodes.user_data_fits,
        a_login_reaches_the_nodes,
        aws_is_reached_without_the_ca,
        egress_reaches_every_addon,
        addons_suit_pod_identity,
        addon_pins_are_eks_builds,
        kube_proxy_suits_the_cluster,
        custom_networking_has_its_configs,
    )
    return problems_of(spec, checks)


def stack_problems(spec: ClusterSpec) -> Iterator[Problem]:
    """Of the agent's stack, which knows the network and all that runs on the nodes."""
    checks = (
        cluster_problems,
        a_first_apply_reaches_the_cluster,
        nodes.subnets_hold_the_nodes,
        nodes.types_are_what_env_zero_asks,
        nodes.a_deployment_fits_a_node,
        nodes.placed_pods_have_room,
        placement_problems,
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


def a_first_apply_reaches_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    links = ("aws_vpc_peering", "aws_ec2_transit", "aws_ec2_client_vpn", "aws_vpn", "module")
    may_be_reached = spec.is_reshaped("aws_eks_cluster", "aws_vpc.", *links)
    options = spec.control_plane
    # One that admits nobody has a message of its own.
    is_private = options.private_access_from_vpc or options.private_access_cidrs
    if spec.own_vpc and is_private and not (options.endpoint_public_access or may_be_reached):
        yield Problem(
            ("endpoint_public_access",),
            "false leaves no way into a VPC that doesn't exist yet, so a first apply fails at "
            "Helm; apply once with true and public_access_cidrs, and close it when you have a "
            "route into the VPC",
            warning=True,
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


def _pins(spec: ClusterSpec) -> Iterator[tuple[str, OptionPath, str]]:
    for name in spec.eks_addons:
        place, pin = spec.addon_version(name)
        if pin and pin != LATEST and not is_token(pin):
            yield name, place, pin


def addon_pins_are_eks_builds(spec: ClusterSpec) -> Iterator[Problem]:
    for name, place, pin in _pins(spec):
        if name in KNOWN and not re.fullmatch(r"v[\d.]+-eksbuild\.\d+", pin):
            yield Problem(
                place,
                f"{pin} doesn't end as EKS's versions do, in -eksbuild.1 or the like; "
                "choose one from `aws eks describe-addon-versions`",
            )


def kube_proxy_suits_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    for place, pin in ((p, pin) for name, p, pin in _pins(spec) if name == "kube-proxy"):
        behind = KubernetesVersion.parse(spec.kubernetes_version).minor - int(pin.split(".")[1])
        if behind:
            yield Problem(
                place,
                f"{pin} is not for kubernetes_version {spec.kubernetes_version}; "
                f"pin a v{spec.kubernetes_version} build, or remove the pin",
                warning=0 < behind <= 3,  # The skew that Kubernetes supports.
            )


def custom_networking_has_its_configs(spec: ClusterSpec) -> Iterator[Problem]:
    values = spec.eks_addons[VPC_CNI].configuration_values
    switch = ("env", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG")
    is_on = dig_text(values, *switch).lower() in ("true", "t", "1")
    if is_on and dig_text(values, "eniConfig", "create").lower() in ("", "false"):
        yield Problem(
            ("addons", VPC_CNI, "configuration_values", *switch),
            "needs an ENIConfig for each zone before the first node, or no node becomes ready; "
            "add eniConfig to these values, with create: true, the region and the subnets",
            # A cluster that runs may have got them in another way.
            warning=not spec.own_vpc or bool(spec.by_hand or spec.listed_charts),
        )


def a_login_reaches_the_nodes(spec: ClusterSpec) -> Iterator[Problem]:
    if spec.egress and spec.egress.proxy and spec.egress.proxy_login_variable:
        # Only a warning: a node needs the login before it can reach any store of secrets.
        pods = "every pod and " if spec.nodes.metadata_hops() > 1 else ""
        pool = f" or get {spec.pool.owner}'s node class" if spec.pool else ""
        yield Problem(
            ("egress", "proxy_login_variable"),
            f"goes into the nodes' user data, which {pods}anyone who may describe launch templates"
            f"{pool} can read; give a login that opens nothing else, or admit the VPC without one",
            warning=True,
        )


def aws_is_reached_without_the_ca(spec: ClusterSpec) -> Iterator[Problem]:
    if not (spec.egress and spec.egress.proxy and spec.egress.private_ca):
        return
    region = spec.region if spec.region and not is_token(spec.region) else "<region>"
    hosts = [f"{service}.{region}.{domain_of(region)}" for service in ("ec2", "sts")]
    if spec.roles.uses_pod_identity():
        domain = "api.amazonwebservices.com.cn" if region.startswith("cn-") else "api.aws"
        hosts.append(f"eks-auth.{region}.{domain}")
    if proxied := [host for host in hosts if not spec.egress.is_direct(host)]:
        yield Problem(
            ("egress", "private_ca"),
            "reaches neither a node's first calls nor the VPC CNI, so nodes never join if the "
            f"proxy inspects {' or '.join(proxied)}; let those pass uninspected, or give them "
            "VPC endpoints and add them to no_proxy",
            warning=True,
        )


def egress_reaches_every_addon(spec: ClusterSpec) -> Iterator[Problem]:
    if spec.egress is None:
        return
    for name in spec.eks_addons:
        is_ours = name == IDENTITY_AGENT and spec.roles.uses_pod_identity()
        is_served = is_ours or known_addon(name).suits_a_proxy
        if not is_served and (message := spec.egress.missed_by(name)):
            yield Problem(("addons", name), message, warning=True)


def addons_suit_pod_identity(spec: ClusterSpec) -> Iterator[Problem]:
    if not spec.roles.uses_pod_identity():
        return
    reason = "pod_roles installs it before the nodes"
    for problem in unused(spec.eks_addons[IDENTITY_AGENT], ["needs", "iam_role"], reason):
        yield problem.under("addons", IDENTITY_AGENT)
    for name, entry in spec.eks_addons.items():
        role = entry.iam_role
        if role and role.existing_arn and not known_addon(name).service_account:
            for field in (f for f in ("service_account", "namespace") if not getattr(role, f)):
                message = "is required for the association of pod_roles; see the addon's docs"
                yield Problem(("addons", name, "iam_role", field), message)
