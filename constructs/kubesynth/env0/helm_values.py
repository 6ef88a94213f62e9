"""Checks of the agent's Helm values, and of the Secrets that they name.

What the chart refuses or ignores is an error, unless the user pins a chart that we don't know.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from kubesynth.addons.spec import AddOnSpec, ChartRecord, Danger, DiffRules
from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.env0 import (
    CHECKED_VERSION,
    DEFAULT_LIMITS,
    DEPLOYMENT_POD,
    KINDS,
    MAPS_OF_TEXT,
    PULL_SECRET_KEY,
    SECRETS,
    STATE_KEY_VALUE,
    TOKEN_VALUE,
)
from kubesynth.core.options import is_token
from kubesynth.core.quantities import amount_of, unit_slip
from kubesynth.core.suggestions import respelling
from kubesynth.core.trees import dig, dig_mapping
from kubesynth.core.versions import version_numbers
from kubesynth.errors import OptionPath, Problem

_CHART = ChartRecord(
    AGENT,
    DiffRules(
        on_removal=Danger(
            "Deployments wait until an agent is back, and a running one can fail",
            "Apply while no deployment runs.",
            kills_deployments=True,
        ),
        harmless=(
            # Rules of their own judge these three.
            *(STATE_KEY_VALUE, TOKEN_VALUE, "storageClassName"),
            *("customSecrets", "customSecretMounts", "*AdditionalEnvVars.*"),
            *("jobHistoryLimit*", "deploymentPodWarmPoolSize", "logger", "customCertificates"),
            *("agentImagePullPolicy", *SECRETS),
        ),
    ),
    # Its proxy and CA have values of their own: see agent.py.
    images={"dockerImage": "ghcr.io/env0/deployment-agent:{version}"},
)
SPEC = AddOnSpec("the agent", [_CHART])

_RESOURCES = {"cpu": '"1500m"', "memory": '"3Gi"'}
_PROXY = ("agentProxy",)
# Every version of the chart wants text in these.
_ALWAYS_TEXT = ("limits", "requests", "podAdditionalEnvVars")
_KIND_OF = (
    (bool, "true or false"),
    (int | float, "a number"),
    (str, "text"),
    (Mapping, "a mapping"),
    (list | tuple, "a list"),
)


def value_problems(values: Mapping[str, Any], chart_version: str) -> Iterator[Problem]:
    """Paths start inside the values."""
    oldest, pinned, newest = map(version_numbers, (CHECKED_VERSION, chart_version, AGENT.version))
    may_differ = is_token(chart_version) or not oldest <= pinned <= newest
    yield from _names_and_kinds(values, may_differ)
    for name in MAPS_OF_TEXT:
        yield from _only_text((name,), dig_mapping(values, name), may_differ)
    for pod in DEFAULT_LIMITS:
        is_off = pod == _PROXY and dig_mapping(values, *pod).get("install") is False
        for problem in _size_problems(values, pod, may_differ):
            yield replace(problem, warning=True) if is_off else problem


def deployment_request(values: Mapping[str, Any], resource: str) -> Decimal:
    """The CPUs or bytes that a deployment's pod asks of its node. Zero if unknown."""
    limits = {**DEFAULT_LIMITS[DEPLOYMENT_POD], **dig_mapping(values, "limits")}
    asked = dig_mapping(values, "requests").get(resource, limits[resource])
    return amount_of(asked) or Decimal(0)


def _names_and_kinds(values: Mapping[str, Any], may_differ: bool) -> Iterator[Problem]:
    for name, value in values.items():
        kind = next((kind for types, kind in _KIND_OF if isinstance(value, types)), None)
        wanted = KINDS.get(name)
        if name == "resources":
            message = "is ignored by the chart; give limits and requests at the top of the values"
        elif name not in KINDS and (meant := respelling(name, KINDS)):
            message = f"is no value of chart {CHECKED_VERSION}; did you mean {meant!r}?"
        elif kind and wanted and kind != wanted and not is_token(value):
            message = f"is {kind}, which chart {CHECKED_VERSION} refuses; give {wanted}"
        else:
            continue
        # A name that we don't know may be one of a later chart.
        yield Problem((name,), message, warning=may_differ or name not in (*KINDS, "resources"))


def _size_problems(
    values: Mapping[str, Any], pod: tuple[str, ...], may_differ: bool
) -> Iterator[Problem]:
    for path in ((*pod, "limits"), (*pod, "requests")):
        yield from _only_text(path, dig_mapping(values, *path), may_differ)
        yield from _quantities(path, dig_mapping(values, *path), may_differ)
    yield from _requests_fit_limits(values, pod, may_differ)


def _only_text(path: OptionPath, entries: Mapping[str, Any], may_differ: bool) -> Iterator[Problem]:
    for name, value in entries.items():
        if isinstance(value, int | float) and not is_token(value):
            shown = "this value" if str(path[0]).endswith("EnvVars") else value
            yield Problem(
                (*path, name),
                f"{shown} is refused by the chart, which takes text; put it in quotes",
                # The chart's schema says nothing of the trigger's values.
                warning=path[0] == "agentTrigger" or (may_differ and path[0] not in _ALWAYS_TEXT),
            )


def _quantities(
    path: OptionPath, entries: Mapping[str, Any], may_differ: bool
) -> Iterator[Problem]:
    for name, value in entries.items():
        place = (*path, name)
        if is_token([name, value]):
            continue
        if name not in _RESOURCES:
            message = "is ignored by the chart, which reads only cpu and memory; remove it"
            yield Problem(place, message, warning=may_differ)
        elif isinstance(value, str) and value and amount_of(value) is None:
            yield Problem(
                place, f"{value!r} is not a quantity; write one such as {_RESOURCES[name]}"
            )
        elif name == "memory" and (slip := unit_slip(name, value, path[-1] == "limits")):
            yield Problem(place, slip, warning=path[-1] == "requests")


def _requests_fit_limits(
    values: Mapping[str, Any], pod: tuple[str, ...], may_differ: bool
) -> Iterator[Problem]:
    requests, limits = (dig_mapping(values, *pod, key) for key in ("requests", "limits"))
    for name, default in DEFAULT_LIMITS[pod].items():
        place = (*pod, "requests", name)
        limit = limits.get(name, default)
        asked, allowed = amount_of(requests.get(name)), amount_of(limit)
        if asked and allowed and asked > allowed:
            whose = "the limit" if name in limits else "the chart's default limit"
            yield Problem(
                place,
                f"{requests[name]} is above {whose} ({limit}), which Kubernetes refuses; "
                f"raise {'.'.join((*pod, 'limits', name))}",
                # With limits of its own, the proxy gets no default one.
                warning=name not in limits and (may_differ or (pod == _PROXY and bool(limits))),
            )
        elif requests and name not in requests and pod != ("agentTrigger",):
            yield Problem(
                place,
                f"is missing, so chart {CHECKED_VERSION} writes an empty quantity, which "
                "Kubernetes refuses; give both cpu and memory",
                warning=may_differ,
            )


_CONFIG = "env0ConfigSecretName"
_CERTIFICATES = "customCertificates"
# Each value that names one Secret, and the keys that the chart reads from it.
_SINGLE = {
    _CONFIG: (),
    "agentImagePullSecretRef": (PULL_SECRET_KEY,),
    "vault.caCertificateSecretName": ("ca-cert",),
    "vault.clientCertificateSecretName": ("client-cert", "client-key"),
    "vault.passphraseSecretName": ("passphrase",),
}
_NOT_IN_CONFIG = {
    "AGENT_ACCESS_TOKEN": "would hide the agent's own token; use agent_token_variable",
    "ENV0_STATE_ENCRYPTION_KEY": "would change the state's key, or remove the agent's volume; "
    "use state_key_variable",
}


class _Reference(NamedTuple):
    place: OptionPath
    name: Any
    keys: tuple[Any, ...] = ()


def secret_problems(
    values: Mapping[str, Any], secrets: Mapping[str, Mapping[str, str]]
) -> Iterator[Problem]:
    for place, name, keys in _references(values):
        if not isinstance(name, str) or not name or is_token(name):
            continue
        if name not in secrets:
            yield Problem(
                ("agent_helm_values", *place),
                f"names the Secret {name}, and pods can't start without it; add it to "
                "agent_secrets, as {} if something else creates it",
                warning=True,
            )
        elif secrets[name]:
            for problem in _key_problems(place, keys, secrets[name]):
                yield problem.under("agent_secrets", name)


def _key_problems(
    place: OptionPath, wanted: tuple[Any, ...], data: Mapping[str, str]
) -> Iterator[Problem]:
    for key in wanted:
        if isinstance(key, str) and key not in data and not is_token(key):
            yield Problem((), f"lacks the key {key}, which the chart reads for {place[0]}; add it")
    for key in data:
        if place[0] == _CONFIG and key in _NOT_IN_CONFIG:
            yield Problem((key,), _NOT_IN_CONFIG[key])
        elif place[0] == _CERTIFICATES and not key.endswith(".crt"):
            message = "may be ignored as a certificate; end its name in .crt"
            yield Problem((key,), message, warning=True)


def _references(values: Mapping[str, Any]) -> Iterator[_Reference]:
    for path, keys in _SINGLE.items():
        yield _Reference(tuple(path.split(".")), dig(values, *path.split(".")), keys)
    for field in (_CERTIFICATES, "customSecrets", "customSecretMounts"):
        entries = values.get(field)
        for index, entry in enumerate(entries if isinstance(entries, list | tuple) else ()):
            if isinstance(entry, Mapping):
                yield _Reference((field, index), entry.get("secretName"), (entry.get("key"),))
            else:
                yield _Reference((field, index), entry)
