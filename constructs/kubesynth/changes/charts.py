"""Looks into Helm releases: their chart, its values, the rules for it, and what is harmless."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

from kubesynth.addons.egress_options import CA_FOLDER, CA_VOLUME
from kubesynth.addons.spec import Danger, DiffRules, chart_records
from kubesynth.aws.nodes.options import GROUP_LABEL
from kubesynth.catalog.charts import HelmChart
from kubesynth.catalog.eks_addons import KNOWN
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.harmless import (
    Check,
    Quiet,
    always,
    becomes,
    compatible_version,
    first_of,
    gains_only,
    later_patch,
    never,
    same_image,
    when,
)
from kubesynth.changes.records.kubernetes import ANY_VALUES, KNOWN_VALUES, to_our_nodes
from kubesynth.changes.trees import at, listed
from kubesynth.core.trees import dig, dig_mapping, merged, under

# Nearly every chart names its objects after these.
NAMING_VALUES = dict.fromkeys(
    ("fullnameOverride", "nameOverride", "namespaceOverride"),
    Danger(
        "Helm deletes the objects that are named after it, volume claims too, and creates new ones",
        "Check in the chart what is renamed, and copy any data first.",
    ),
)
_SETTERS = ("set", "set_list", "set_sensitive")


def chart_name(release: Any) -> str:
    """A mirror may put a registry or a folder before the name."""
    return str(at(release, "chart")).rpartition("/")[2]


def kept_releases(forecast: Forecast, chart: HelmChart) -> list[Kept]:
    return [found for found in forecast.kept("helm_release") if chart_name(found.old) == chart.name]


def deleted_releases(forecast: Forecast, chart: HelmChart) -> list[str]:
    releases = forecast.old.of_type("helm_release").items()
    return [a for a, old in releases if a in forecast.deleted and chart_name(old) == chart.name]


def helm_value(release: Any, path: str) -> Any:
    return at(reduce(merged, _settings(release), dig_mapping(release, "values")), path)


def _settings(release: Any) -> Iterator[dict[str, Any]]:
    """What `set` and its like give, each as a layer of values."""
    for key in _SETTERS:
        for setting in listed(at(release, key)):
            parent, _, name = str(at(setting, "name")).rpartition(".")
            yield under(parent, {name: at(setting, "value")})


def chart_rules(forecast: Forecast, old_address: str) -> DiffRules:
    """Those that a user's add-on left in either output, or else ours for that chart."""
    for comment in (
        forecast.new.diff_rules.get(forecast.destination[old_address] or ""),
        forecast.old.diff_rules.get(old_address),
    ):
        with suppress(ValueError):
            return DiffRules.from_comment(comment or "")
    record = chart_records().get(chart_name(forecast.old.resources[old_address]))
    return record.diff_rules if record else DiffRules()


def with_all_values(release: dict[str, Any]) -> dict[str, Any]:
    """With the values that `set` and its like give in their places among the others."""
    values = release.get("values", {})
    if not isinstance(values, dict):
        return release
    body = {key: item for key, item in release.items() if key not in _SETTERS}
    return body | {"values": reduce(merged, _settings(release), _with_nulls(values))}


def _with_nulls(values: Any) -> Any:
    """A null deletes the chart's own value, so it differs from none."""
    if isinstance(values, dict):
        return {key: _with_nulls(item) for key, item in values.items()}
    return "null" if values is None else values


def quiet_in_release(forecast: Forecast, origin: str) -> Quiet:
    release = forecast.old.resources[origin]
    rules, record = chart_rules(forecast, origin), chart_records().get(chart_name(release))
    has_rules = {" ".join([*NAMING_VALUES, *rules.on_change]): always}
    stated = {" ".join(rules.harmless): always}
    if record is None:
        version = always if rules.on_upgrade else later_patch
        return {"version": version, **_below("values", first_of(has_rules, stated, ANY_VALUES))}
    # A mirror takes all of our charts, and an override only one.
    ours = [
        (body, chart_records()[chart_name(body)])
        for address, body in forecast.new.of_type("helm_release").items()
        if forecast.is_ours(address) and chart_name(body) in chart_records()
    ]
    has_charts = all(
        at(body, "repository") != of.chart.repository for body, of in ours if at(body, "repository")
    )
    has_images = all(helm_value(body, path) for body, of in ours for path in [*of.images][:1])
    egress = {path: _mirrors(image, release, has_images) for path, image in record.images.items()}
    egress[" ".join([*record.mounts, *record.mounts.values()])] = gains_only(_is_the_ca)
    known = first_of(has_rules, _placement(forecast), KNOWN_VALUES, ANY_VALUES, stated, egress)
    return {
        "version": always if rules.on_upgrade else compatible_version,
        "repository": always if has_charts else becomes(record.chart.repository),
        "chart": when(has_charts),
        **_below("values", known),
    }


def _is_the_ca(item: Any) -> bool:
    """The volume that the option for a private CA adds, or its mount."""
    return at(item, "name") == CA_VOLUME and at(item, "mountPath") in (None, CA_FOLDER)


def quiet_in_addon(forecast: Forecast, addon: Any) -> Quiet:
    if "configuration_values" not in addon:  # The old ones stay, as their rule says.
        return {"configuration_values": always}
    quiet = ANY_VALUES
    if known := KNOWN.get(str(at(addon, "addon_name"))):
        placement = {} if known.on_every_node else _placement(forecast)
        quiet = first_of(placement, KNOWN_VALUES, ANY_VALUES)
    return _below("configuration_values", quiet)


def _placement(forecast: Forecast) -> Quiet:
    groups = list(map(group_name, forecast.new.of_type("aws_eks_node_group").values()))
    return {
        "node.nodeSelector node.affinity node.tolerations": never,
        "*nodeSelector *affinity": to_our_nodes(groups),
        "*tolerations": lambda old, new: all(at(item, "key") for item in listed(new)),
    }


def group_name(group: Any) -> Any:
    """A node group's name in the options, which a replacement keeps in its label."""
    return dig(group, "labels", GROUP_LABEL) or at(group, "node_group_name")


def _mirrors(default: str, release: Any, is_mirrored: bool) -> Check:
    image = default.replace("{version}", str(at(release, "version")))
    is_registry = "/" not in image.rstrip("/")

    def check(old: Any, new: Any) -> bool:
        old, new = str(old or image), str(new or image)
        is_known = is_mirrored or new.partition("/")[0] in (
            n.partition("/")[0] for n in (old, image)
        )
        return is_known and (is_registry or same_image(old, new))

    return check


def _below(argument: str, quiet: Quiet) -> dict[str, Check]:
    return {" ".join(f"{argument}.{p}" for p in paths.split()): c for paths, c in quiet.items()}
