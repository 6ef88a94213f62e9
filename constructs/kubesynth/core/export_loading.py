"""Loads a public name, and starts Node.js meanwhile if the name needs it."""

import functools
import gc
from collections.abc import Iterator
from contextlib import contextmanager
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
    with _collector_paused(), expecting_providers(*providers):
        start_nodejs()
        construct = load(f"{module}.{name}")
        options_model(name).model_rebuild()
    return construct


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports make many objects and no garbage, so each collection among them is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # Together these make all old, so none is examined now.
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
