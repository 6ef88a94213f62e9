"""Terraform JSON and Kubernetes manifests from typed Python.

The public API is the names that __init__.pyi lists, with those objects' attributes. Every other
module may change. Names load on first use, so that a program pays only for what it imports.
"""

from kubesynth._runtime.import_hook import install_import_hook
from kubesynth.core import exports
from kubesynth.core.export_loading import load_public

__all__ = sorted(exports.MODULES)
__dir__ = __all__.copy


def __getattr__(name: str) -> object:
    if name not in exports.MODULES:
        raise AttributeError(f"module 'kubesynth' has no attribute {name!r}")
    globals()[name] = load_public(name)
    return globals()[name]


install_import_hook()
