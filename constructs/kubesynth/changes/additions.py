"""New resources and objects. One is quiet only if it is known to leave what is there alone."""

import re
from collections.abc import Iterator
from typing import Any

from kubesynth.addons.spec import chart_records
from kubesynth.catalog.charts import AGENT
from kubesynth.changes.charts import chart_name, kept_releases
from kubesynth.changes.comparison import Comparison, KubernetesObject
from kubesynth.changes.documents import OTHER_STACK, name_in_cluster, type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.harmless import our_commands
from kubesynth.changes.records import acts_on_instances, stands_alone
from kubesynth.changes.records.kubernetes import is_hcloud_driver, object_stands_alone
from kubesynth.changes.records.others import CHARTS_FOR_EVERY_POD
from kubesynth.changes.records.wait_for import is_as_we_write_it
from kubesynth.changes.risk import some_of
from kubesynth.changes.trees import at, entries
from kubesynth.core.trees import leaves
from kubesynth.terraform.references import is_fixed, references

_ACCOUNT_WIDE = re.compile(
    r"aws_(organizations_|default_|\w*account|\w+_default|\w+_block_)|kubernetes_\w+_data"
)
_RUNS_PODS = re.compile(r"(Deployment|Job|Pod|[Ss]et)$")
_AWS_ID = re.compile(r"[a-z]+-[0-9a-f]{4,17}")
_SECRETS = ("env0_agent_secret", "random_password")


def doubtful_resources(forecast: Forecast) -> Iterator[tuple[str, str]]:
    """The address of each, and what it does."""
    ours = _names_of_ours(forecast) if forecast.new.users_own else {}
    for resource in forecast.added():
        if doubt := next(_doubts(forecast, resource, ours), None):
            yield resource.address, doubt


def _doubts(forecast: Forecast, resource: Kept, ours: dict[str, str]) -> Iterator[str]:
    address, body, kind = resource.address, resource.new, type_of(resource.address)
    if not our_commands(None, at(body, "provisioner")):
        yield "has a provisioner"
    if acts_on_instances(kind, body):
        yield "acts on instances"
    if address in forecast.new.imported():
        return
    if kind == "helm_release" and forecast.old.resources:
        if chart_name(body) in CHARTS_FOR_EVERY_POD:
            yield "acts on every pod"
        if chart_name(body) not in chart_records() and at(body, "namespace") in _homes(forecast):
            yield "runs beside the agent"
    if forecast.is_ours(address):
        return
    if name := _name(address, body):
        twins = (kept.address for kept in forecast.kept(kind) if _name(*kept[::2]) == name)
        yield from (f"has the name of {twin}" for twin in twins)
    used = _used(forecast, resource)
    touched = [ours[name] for name in used if name in ours]
    if stands_alone(kind):
        yield from (f"gets the secret of {a}" for a in touched if type_of(a) in _SECRETS)
    elif any(name.startswith(OTHER_STACK) for name in used):
        yield "acts on another stack"
    elif touched:
        yield f"acts on {some_of(touched, 3)}"
    elif ours and _ACCOUNT_WIDE.match(kind):
        yield "acts on what is there"
    elif forecast.old.resources:
        # What belongs only to other new resources, as a new bucket's settings do, changes nothing.
        others = [name for name in used if name in forecast.new.resources]
        if kept := [name for name in others if name not in forecast.created]:
            yield f"acts on {some_of(kept, 3)}"
        elif not others:
            yield "may act on what is there"


def _name(address: str, body: Any) -> Any:
    """What no second one of its type can have."""
    name = at(body, "name") if stands_alone(type_of(address)) else None
    return name_in_cluster(address, body) or (is_fixed(name) and name)


def _names_of_ours(forecast: Forecast) -> dict[str, str]:
    """Our resources by their addresses and names, and by the ids of what they are put in."""
    names: dict[str, str] = {}
    for address, body in forecast.new.resources.items():
        if forecast.is_ours(address):
            ids = [value for _, value in leaves(body) if _AWS_ID.fullmatch(str(value))]
            given = [body.get("name")] if address.startswith("aws_") else []
            names |= {str(name): address for name in [address, *ids, *given] if name}
    return names


def _used(forecast: Forecast, resource: Kept) -> list[str]:
    """The addresses that it refers to, and each text that may be another resource's name."""
    own = ("name", "tags", "description", "depends_on", "lifecycle")
    arguments = [*entries(resource.new), *entries(forecast.settled(resource)[1])]
    given = [value for key, value in arguments if key not in own]
    return [*references(given), *(str(value).rpartition("/")[2] for _, value in leaves(given))]


def _homes(forecast: Forecast) -> list[Any]:
    """A pod in an agent's namespace can mount the environments' state, and read the token."""
    return [at(agent.new, "namespace") for agent in kept_releases(forecast, AGENT)]


def acts_on_what_runs(comparison: Comparison, found: KubernetesObject) -> bool:
    """Of a new object."""
    forecast = comparison.forecasts.get(found.place)
    if not comparison.existed(found.place) or (forecast and forecast.is_ours(found.subject)):
        return False
    if is_hcloud_driver(found.new) or is_as_we_write_it(found.new):
        return False
    kind, namespace, _ = found.identity
    is_inside = forecast and namespace in _homes(forecast) and _RUNS_PODS.search(kind)
    return bool(is_inside) or not object_stands_alone(found.new, comparison.written(found))
