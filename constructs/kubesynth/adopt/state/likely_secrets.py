"""Finds the secrets in a release's values, with what the state and the chart know of them."""

from collections.abc import Iterator
from typing import Any

from kubesynth.adopt.state.reading import State
from kubesynth.catalog.env0 import SECRETS
from kubesynth.core.secrets import is_secret, is_secret_name, secrets_in
from kubesynth.core.trees import leaves
from kubesynth.errors import OptionPath

_SHORTEST_SECRET = 8


def likely_secrets(values: dict[str, Any], state: State) -> Iterator[OptionPath]:
    known, everything = set(_secrets_in(state)), dict(leaves(values))
    yield from (found.path for found in secrets_in(values))
    for path, value in everything.items():
        if type(value) not in (str, int) or str(value).lower() in ("", "true", "false"):
            continue
        name = str(everything.get((*path[:-1], "name")) if path[-1] == "value" else path[-1])
        # A needless variable costs less than a leak. These names hold a value, never a reference.
        is_named = (name.isupper() or name.endswith("Encoded")) and is_secret_name(name)
        is_listed = isinstance(path[-1], int) and is_secret(value, str(path[-2]).removesuffix("s"))
        if (
            is_named
            or is_listed
            or path[0] in SECRETS
            or any(secret in str(value) for secret in known)
        ):
            yield path


def _secrets_in(state: State) -> Iterator[str]:
    for deployed in (*state.managed, *state.data):
        for name, value in deployed.attributes.items():
            is_marked = name == "secret" or deployed.is_sensitive(name)
            if is_marked and isinstance(value, str) and len(value) >= _SHORTEST_SECRET:
                yield value
