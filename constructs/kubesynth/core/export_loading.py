"""Loads a public name, and starts Node.js meanwhile if the name needs it."""

import functools
from typing import Any

from kubesynth.core.exports import CONSTRUCTS, MODULES, load, options_model


@functools.cache
def load_public(name: str) -> Any:
    module = MODULES[name]
    if name not in CONSTRUCTS:
        return load(f"{module}.{name}")
    from kubesynth._runtime.nodejs import start_nodejs
    from kubesynth._runtime.provider_loading import expecting_providers

    providers = ("aws", "kubernetes") if module.startswith("aws.") else ()
    with expecting_providers(*providers):
        start_nodejs()
        construct = load(f"{module}.{name}")
        options_model(name).model_rebuild()
    return construct
