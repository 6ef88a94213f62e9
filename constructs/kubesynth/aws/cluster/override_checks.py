"""What overrides do to a cluster's options that only a knowledge of AWS can tell.

terraform/hidden_options.py finds an option whose value an override takes away. Here the value
stays, and is of no use.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubesynth.aws.option_types import GROUP_ADDRESS
from kubesynth.aws.pod_role import IDENTITY_SERVICE
from kubesynth.aws.spec import ClusterSpec
from kubesynth.core.options import is_token, problems_of
from kubesynth.core.trees import ABSENT, dig, leaves
from kubesynth.core.versions import KubernetesVersion
from kubesynth.errors import OptionPath, Problem

_CLUSTER, _EFS = "aws_eks_cluster.eks", "aws_security_group.efs"
_ENDPOINT_GROUP = "aws_security_group.eks_endpoint"
_CLUSTERS_OWN = "cluster_security_group_id"
_GROUPS_OF_THE_CLUSTER = (_CLUSTER, "vpc_config", "security_group_ids")
_SECURITY_GROUP_RULES = ("aws_security_group_rule", "aws_vpc_security_group_ingress_rule")
_HOPS = "http_put_response_hop_limit"
_LAST_WITH_AL2 = KubernetesVersion.parse("1.32")


def override_problems(spec: ClusterSpec) -> Iterator[Problem]:
    checks = (
        named_groups_exist,
        terraform_can_reach_the_cluster,
        nodes_reach_the_control_plane,
        nodes_reach_each_other,
        nodes_reach_efs,
        private_access_takes_effect,
        node_options_take_effect,
        roles_trust_pod_identity,
    )
    return problems_of(spec, checks)


def _override(spec: ClusterSpec, address: str, *path: str) -> Any:
    """ABSENT if there is none. Terraform takes a block alone or in a list of one."""
    value = spec.overrides.get(address)
    for key in path:
        value = dig(dig(value, 0, default=value), key, default=ABSENT)
    return value


def _named_groups(value: Any) -> set[str]:
    """The security groups in a value that is written by hand, spelt as an option spells them."""
    found = set()
    for text in (leaf for _, leaf in leaves(value) if isinstance(leaf, str)):
        found |= {*GROUP_ADDRESS.findall(text)}
        found |= {text} if text.startswith("sg-") else set()
        found |= {_CLUSTERS_OWN} if _CLUSTERS_OWN in text else set()
    return found


def _rules_of(spec: ClusterSpec, group: str) -> list[Any]:
    """What is written by hand of who may get into the group.

    `adopt` names the sources of rules that Terraform doesn't hold in `depends_on`.
    """
    rules = [
        block
        for address, block in spec.by_hand.items()
        if address.startswith(_SECURITY_GROUP_RULES)
        and dig(block, "type") != "egress"
        and group in _named_groups(dig(block, "security_group_id"))
    ]
    return [*rules, *(dig(spec.by_hand.get(group), key) for key in ("ingress", "depends_on"))]


def _admit_addresses(rules: list[Any]) -> bool:
    return any("cidr" in str(path) or "prefix_list" in str(path) for path, _ in leaves(rules))


class _Nodes(NamedTuple):
    name: str
    groups: set[str]
    # The override that decides them.
    override: OptionPath = ()


def _all_nodes(spec: ClusterSpec) -> Iterator[_Nodes]:
    shared = {*spec.nodes.node_security_group_ids}
    shared |= {_CLUSTERS_OWN} if spec.nodes.attach_cluster_security_group else set()
    for group in spec.groups.values():
        name = f"the group {group.name}"
        place = (group.address("aws_launch_template"), "vpc_security_group_ids")
        if (given := _override(spec, *place)) is ABSENT:
            yield _Nodes(name, {*shared, *group.security_group_ids})
        elif named := _named_groups(given) if given else {_CLUSTERS_OWN}:
            yield _Nodes(name, named, ("overrides", *place))
    if spec.pool:
        yield _Nodes(spec.pool.owner, {*shared, *spec.pool.nodes[0].security_group_ids})


def _may_overlap(some: set[str], others: set[str]) -> bool:
    """An id may be that of a group which the other side names by its address."""
    some, others = some - {_CLUSTERS_OWN}, others - {_CLUSTERS_OWN}
    return bool(some and others) and not all(map(GROUP_ADDRESS.fullmatch, some | others))


def named_groups_exist(spec: ClusterSpec) -> Iterator[Problem]:
    given: dict[OptionPath, list[str]] = {
        ("node_security_group_ids",): spec.nodes.node_security_group_ids,
        ("control_plane_security_group_ids",): spec.control_plane.control_plane_security_group_ids,
    }
    given |= {g.place("security_group_ids"): g.security_group_ids for g in spec.groups.values()}
    if spec.pool:
        given[spec.pool.option, "security_group_ids"] = spec.pool.nodes[0].security_group_ids
    for place, groups in given.items():
        for index, group in enumerate(groups):
            if GROUP_ADDRESS.fullmatch(group) and spec.by_hand.get(group) is None:
                message = "is not in extra_resources. Define it there, or give its id. To delete "
                message += "it, first take it out of this list and apply"
                yield Problem((*place, index), f"{group} {message}")


def _control_plane_groups(spec: ClusterSpec) -> list[Any]:
    given = _override(spec, *_GROUPS_OF_THE_CLUSTER)
    if given is ABSENT:
        return spec.control_plane.control_plane_security_group_ids
    return [*given] if isinstance(given, list | tuple) else [given] * bool(given)


def terraform_can_reach_the_cluster(spec: ClusterSpec) -> Iterator[Problem]:
    options = spec.control_plane
    is_public = _override(spec, _CLUSTER, "vpc_config", "endpoint_public_access") is True
    is_public |= options.endpoint_public_access
    if is_public or options.private_access_from_vpc or options.private_access_cidrs:
        return
    groups = _control_plane_groups(spec)
    if not any(_may_admit_others(spec, group) for group in groups):
        yield Problem(
            ("private_access_from_vpc",),
            "false, with no public endpoint, admits only the nodes, so Terraform is locked out; "
            "add where it runs to private_access_cidrs",
            # Other code may add rules to a group.
            warning=bool(groups) or spec.is_reshaped("aws_eks_cluster", *_SECURITY_GROUP_RULES),
        )


def _may_admit_others(spec: ClusterSpec, group: object) -> bool:
    address = GROUP_ADDRESS.search(str(group))
    if address is None or address[0].startswith("data."):
        return True
    rules = _rules_of(spec, address[0])
    sources = _named_groups(rules).difference({address[0]}, *(n.groups for n in _all_nodes(spec)))
    return bool(sources) or _admit_addresses(rules)


def nodes_reach_the_control_plane(spec: ClusterSpec) -> Iterator[Problem]:
    if not (spec.nodes.attach_cluster_security_group or _control_plane_groups(spec)):
        yield Problem(
            ("attach_cluster_security_group",),
            "false leaves the control plane no security group that the nodes admit; remove it, "
            "or name one in control_plane_security_group_ids",
            warning=_is_bridged(spec)
            or not all(map(GROUP_ADDRESS.fullmatch, spec.nodes.node_security_group_ids)),
        )


def _is_bridged(spec: ClusterSpec) -> bool:
    """Whether a rule of the user's own may join the cluster's own group to others."""
    rules = [block for key, block in spec.by_hand.items() if key.startswith(_SECURITY_GROUP_RULES)]
    return _CLUSTERS_OWN in _named_groups(rules)


def nodes_reach_each_other(spec: ClusterSpec) -> Iterator[Problem]:
    every = list(_all_nodes(spec))
    for old in (nodes for nodes in every if nodes.override):
        apart = [nodes for nodes in every if not (nodes.override or nodes.groups & old.groups)]
        if not apart:
            continue
        fix = f"add `node_security_group_ids: [{', '.join(sorted(old.groups))}]` and "
        fix += "`attach_cluster_security_group: false`"
        yield Problem(
            old.override,
            f"leaves these nodes no security group in common with {apart[0].name}, whose pods "
            "would lose DNS and EFS; "
            + ("remove it" if _CLUSTERS_OWN in old.groups else f"{fix}, so that all nodes get it"),
            # The rules of a group that is named by its id are out of sight.
            warning=_is_bridged(spec)
            or all(group.startswith("sg-") for group in old.groups)
            or all(_may_overlap(nodes.groups, old.groups) for nodes in apart),
        )


def nodes_reach_efs(spec: ClusterSpec) -> Iterator[Problem]:
    admitted = _named_groups(rules := _rules_of(spec, _EFS)) - {_EFS}
    is_by_hand = isinstance(_override(spec, _EFS, "ingress"), list | tuple | None)
    if not is_by_hand:
        attached = spec.nodes.attach_cluster_security_group
        admitted |= {_CLUSTERS_OWN} if attached else {*spec.nodes.node_security_group_ids[:1]}
    every = list(_all_nodes(spec))
    shut_out = [nodes for nodes in every if not nodes.groups & admitted]
    if not (spec.has_efs and admitted and shut_out) or any(nodes_reach_each_other(spec)):
        return
    yield Problem(
        ("overrides", _EFS, "ingress") if is_by_hand else shut_out[0].override,
        f"leaves the nodes of {shut_out[0].name} no security group that EFS admits, so their "
        f"mounts would hang; remove it, or give the nodes one of {', '.join(sorted(admitted))}",
        warning=_admit_addresses(rules)
        or all(_may_overlap(nodes.groups, admitted) for nodes in shut_out)
        # A group that is set apart by hand may need no EFS.
        or (shut_out != every and all(nodes.override for nodes in shut_out)),
    )


def _defeated(place: tuple[str, ...], why: str, fix: str, **options: object) -> Iterator[Problem]:
    for name in (name for name, is_set in options.items() if is_set):
        yield Problem(("overrides", *place), f"{why}, so the option {name} has no effect; {fix}")


def private_access_takes_effect(spec: ClusterSpec) -> Iterator[Problem]:
    options, given = spec.control_plane, _override(spec, *_GROUPS_OF_THE_CLUSTER)
    is_needed = "private_access_from_vpc" in options.model_fields_set
    is_needed |= not options.endpoint_public_access
    wanted = {
        "private_access_cidrs": options.private_access_cidrs,
        "private_access_from_vpc": options.private_access_from_vpc and is_needed,
    }
    groups = ", ".join(sorted(named := _named_groups(given)))
    if given is not ABSENT and not is_token(given) and _ENDPOINT_GROUP not in named:
        fix = f"delete it, and set `control_plane_security_group_ids: [{groups}]`"
        why = f"leaves {_ENDPOINT_GROUP} off the cluster"
        yield from _defeated(_GROUPS_OF_THE_CLUSTER, why, fix, **wanted)
    if _override(spec, *(place := (_CLUSTER, "vpc_config", "endpoint_private_access"))) is False:
        yield from _defeated(place, "turns the private endpoint off", "delete it", **wanted)


def node_options_take_effect(spec: ClusterSpec) -> Iterator[Problem]:
    disk_key = {"kms_keys.disks": spec.keys.key_for("disks")}
    rolls = "delete it, which rolls the nodes"
    for group in spec.groups.values():
        nodes, template = group.address("aws_eks_node_group"), group.address("aws_launch_template")
        place: tuple[str, ...] = (template, "block_device_mappings", "ebs", "encrypted")
        if _override(spec, *place) in (None, False, "false"):
            yield from _defeated(place, "leaves the disks unencrypted", rolls, **disk_key)
        if _override(spec, *(place := (template, "metadata_options", _HOPS))) in (None, 1):
            used = spec.nodes.pods_use_node_role
            why = "keeps pods from the metadata service"
            yield from _defeated(place, why, rolls, pods_use_node_role=used)
        if _override(spec, *(place := (nodes, "launch_template", "version"))) is not ABSENT:
            given = {name: getattr(group, name) for name in ("user_data", "ssh_key_name")}
            why = "keeps the nodes on an old template"
            yield from _defeated(place, why, rolls, egress=spec.egress, **given, **disk_key)
        if _override(spec, *(place := (nodes, "node_role_arn"))) is not ABSENT:
            fix = "delete it, which replaces the nodes, or attach the policies in extra_resources"
            why = "gives the nodes another role"
            yield from _defeated(place, why, fix, node_policy_arns=spec.node_policy_arns)
        if str(_override(spec, *(place := (nodes, "ami_type")))).startswith("AL2_"):
            is_past = KubernetesVersion.parse(spec.kubernetes_version) > _LAST_WITH_AL2
            yield from _defeated(
                place,
                f"keeps the nodes on AL2, which reads no NodeConfig and ends with {_LAST_WITH_AL2}",
                "delete it, which replaces the nodes",
                kubernetes_version=is_past and _override(spec, nodes, "version") is ABSENT,
                user_data="NodeConfig" in str(group.user_data),
                egress=spec.egress and spec.egress.proxy,
            )


def roles_trust_pod_identity(spec: ClusterSpec) -> Iterator[Problem]:
    for address in spec.overrides if spec.roles.uses_pod_identity() else ():
        place = (address, "assume_role_policy")
        trust = json.dumps(_override(spec, *place), default=str)
        if "AssumeRoleWithWebIdentity" in trust and IDENTITY_SERVICE not in trust:
            fix = f"delete it, or let {IDENTITY_SERVICE} call sts:AssumeRole and sts:TagSession"
            yield from _defeated(place, "doesn't trust EKS Pod Identity", fix, pod_roles=True)
