"""Changes to EKS's addons."""

from collections.abc import Iterator

from kubesynth.aws.nodes.pod_fit import GROUP_LABEL
from kubesynth.catalog.eks_addons import known_addon
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.risk import Risk
from kubesynth.changes.rule import stack_rule
from kubesynth.changes.trees import at
from kubesynth.core.trees import dig_mapping

_ADDON = "aws_eks_addon"
_GROUP = "aws_eks_node_group"


@stack_rule("volume-driver-removed")
def volume_driver_removed(forecast: Forecast) -> Iterator[Risk]:
    for address in forecast.deleted:
        old = forecast.old.resources[address]
        if type_of(address) == _ADDON and known_addon(str(at(old, "addon_name"))).serves_volumes:
            yield Risk(
                forecast.name,
                f"{address} is destroyed. Without the driver no pod can mount its volumes, and "
                "deleting a claim no longer deletes the volume",
                "Undo the change, unless nothing uses such a volume.",
                subject=address,
                covers=[address],
            )


@stack_rule("addon-settings-stay")
def addon_settings_stay(forecast: Forecast) -> Iterator[Risk]:
    """The provider keeps an addon's configuration when the argument goes away."""
    for address, old, new in forecast.updated(_ADDON):
        settings = at(old, "configuration_values")
        if settings not in (None, "{}", {}) and at(new, "configuration_values") is None:
            group = dig_mapping(settings, "nodeSelector").get(GROUP_LABEL)
            is_homeless = group is not None and group not in _group_names(forecast)
            outcome = f", which ties it to the removed group {group}" if is_homeless else ""
            yield Risk(
                forecast.name,
                f"{address} is no longer given a configuration, so it keeps the old one{outcome}",
                f"To clear it, apply `{at(new, 'addon_name')}: {{configuration_values: {{}}}}` "
                "under `addons`.",
                warning=not is_homeless,
                subject=address,
            )


def _group_names(forecast: Forecast) -> list[object]:
    resources = forecast.new.resources.items()
    return [at(body, "node_group_name") for a, body in resources if type_of(a) == _GROUP]
