"""The Kubernetes Secrets that the agent's values name, checked against those that we create."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kubesynth.catalog.env0 import PULL_SECRET_KEY
from kubesynth.core.options import is_token
from kubesynth.core.trees import dig
from kubesynth.errors import OptionPath, Problem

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
