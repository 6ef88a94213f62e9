"""One function for each way in which a change can do harm, and the list of them all."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Final

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.risk import Risk
from kubesynth.changes.rules import (
    access,
    aws_keys,
    delivery,
    eks,
    env0,
    grants,
    hcloud,
    helm,
    kubernetes_objects,
    network,
    node_groups,
    ordering,
    resources,
    stacks,
)

Rule = Callable[[Comparison], Iterable[Risk]]


def _each_stack(check: Callable[[Forecast], Iterable[Risk]]) -> Rule:
    """Calls it with each stack that both outputs have, and makes that the place of its risks."""
    return lambda comparison: (
        replace(risk, place=name)
        for name, forecast in comparison.forecasts.items()
        for risk in check(forecast)
    )


# In the order of a report. A name starts the ids of its risks, which users' waivers hold.
RULES: Final[dict[str, Rule]] = {
    "no-admin": _each_stack(access.no_admin),
    "endpoint-access": _each_stack(access.endpoint_access),
    "wider-access": grants.wider_access,
    "fewer-groups": _each_stack(access.fewer_groups),
    "other-account": _each_stack(access.other_account),
    "any-account": _each_stack(access.any_account),
    "new-caller": _each_stack(access.new_caller),
    "secrets-key": _each_stack(aws_keys.secrets_key),
    "old-key": _each_stack(aws_keys.old_key),
    "shorter-retention": _each_stack(aws_keys.shorter_retention),
    "lost-data": _each_stack(aws_keys.lost_data),
    "deletion-protection": _each_stack(aws_keys.deletion_protection),
    "cluster-subnets": _each_stack(network.cluster_subnets),
    "nat-subnet": _each_stack(network.nat_subnet),
    "new-nat-address": _each_stack(network.new_nat_address),
    "private-access": _each_stack(access.private_access),
    "kubectl-to-terraform": delivery.from_kubectl_to_terraform,
    "terraform-to-kubectl": delivery.from_terraform_to_kubectl,
    "removed-manifests": delivery.removed_manifests,
    "left-in-cluster": delivery.left_in_cluster,
    "must-not-be-pruned": delivery.must_not_be_pruned,
    "version-step": _each_stack(eks.version_step),
    "new-nodes": _each_stack(node_groups.new_nodes),
    "lost-home": node_groups.lost_home,
    "cycle": _each_stack(ordering.cycle),
    "made-first": _each_stack(ordering.replaced_beside_itself),
    "stale-addon-pin": _each_stack(eks.stale_addon_pin),
    "raised-minimum": _each_stack(node_groups.raised_minimum),
    "lowered-minimum": _each_stack(node_groups.lowered_minimum),
    "lowered-maximum": _each_stack(node_groups.lowered_maximum),
    "no-nodes": _each_stack(node_groups.no_nodes),
    "volume-driver-removed": _each_stack(eks.volume_driver_removed),
    "addon-settings-stay": _each_stack(eks.addon_settings_stay),
    "pod-roles": _each_stack(eks.pod_roles),
    "storage-mode": _each_stack(env0.storage_mode),
    "state-key": _each_stack(env0.state_key),
    "agent-volume": _each_stack(env0.agent_volume),
    "agent-storage-class": _each_stack(env0.agent_storage_class),
    "agent-token": _each_stack(env0.agent_token),
    "token-rotation": _each_stack(env0.token_rotation),
    "csi-major-version": hcloud.major_version,
    "csi-topology": hcloud.topology,
    "csi-fewer-nodes": hcloud.fewer_nodes,
    "csi-token": hcloud.token,
    "other-chart": _each_stack(helm.other_chart),
    "chart-upgrade": _each_stack(helm.chart_upgrade),
    "chart-value": _each_stack(helm.chart_value),
    "unread-values": _each_stack(helm.unread_values),
    "immutable-field": kubernetes_objects.immutable_field,
    "renamed-class": kubernetes_objects.renamed_class,
    "no-default-class": kubernetes_objects.no_default_class,
    "new-default-class": kubernetes_objects.new_default_class,
    "new-image": _each_stack(node_groups.new_image),
    "stale-image-pin": _each_stack(node_groups.stale_image_pin),
    "stale-own-image": _each_stack(node_groups.stale_own_image),
    "evicting-taint": _each_stack(node_groups.evicting_taint),
    "untolerated-taint": _each_stack(node_groups.untolerated_taint),
    "destroyed-but-looked-up": _each_stack(resources.destroyed_but_looked_up),
    "created-but-exists": _each_stack(resources.created_but_exists),
    "deleted-but-used": resources.deleted_but_used,
    "created-but-used": resources.created_but_used,
    "prevent-destroy": _each_stack(resources.protected_resource),
    "module": _each_stack(resources.module),
    "changed-address": _each_stack(resources.changed_address),
    "removed-stack": stacks.removed_stack,
    "renamed-cluster": stacks.renamed_cluster,
    "moved-state": _each_stack(stacks.moved_state),
    "other-region": _each_stack(stacks.other_region),
    "other-target": _each_stack(stacks.other_target),
}
