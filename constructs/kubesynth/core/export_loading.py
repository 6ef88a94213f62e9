"""Loads a public name, and starts Node.js meanwhile if the name needs it."""

import functools
from typing import Any

from kubesynth.core.exports import CONSTRUCTS, WITHOUT_NODEJS, load, options_model


@functools.cache
def load_public(name: str) -> Any:
    if name in WITHOUT_NODEJS:
        return load(f"{WITHOUT_NODEJS[name]}.{name}")
    from kubesynth._runtime.nodejs import start_nodejs
    from kubesynth._runtime.provider_loading import expecting_providers

    module = CONSTRUCTS[name].module
    providers = ("aws", "kubernetes") if module.startswith("aws.") else ()
    with expecting_providers(*providers):
        start_nodejs()
        construct = load(f"{module}.{name}")
        options_model(name).model_rebuild()
    return construct
