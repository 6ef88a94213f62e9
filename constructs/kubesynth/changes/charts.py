"""Looks into Helm releases: their chart, its values, and the rules for it."""

from contextlib import suppress
from typing import Any

from kubesynth.addons.spec import DiffRules, chart_records
from kubesynth.catalog.charts import HelmChart
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.trees import at, listed


def chart_name(release: Any) -> str:
    """A mirror may put a registry or a folder before the name."""
    return str(at(release, "chart")).rpartition("/")[2]


def kept_releases(forecast: Forecast, chart: HelmChart) -> list[Kept]:
    return [found for found in forecast.kept("helm_release") if chart_name(found.old) == chart.name]


def deleted_releases(forecast: Forecast, chart: HelmChart) -> list[str]:
    releases = forecast.old.of_type("helm_release").items()
    return [a for a, old in releases if a in forecast.deleted and chart_name(old) == chart.name]


def helm_value(release: Any, path: str) -> Any:
    for setting in [*listed(at(release, "set_sensitive")), *listed(at(release, "set"))]:
        if at(setting, "name") == path:
            return at(setting, "value")
    return at(release, f"values.{path}")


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
