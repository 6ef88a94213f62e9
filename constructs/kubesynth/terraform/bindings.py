"""The providers' generated bindings, each loaded on first use: `aws.eks_cluster.EksCluster`.

They are untyped on purpose. A type checker that saw these packages would read all their modules,
hundreds of megabytes, and it would do so for every app that imports kubesynth.
"""

import importlib
from typing import Any


class _Bindings:
    def __init__(self, provider: str) -> None:
        self._package = f"cdktf_cdktf_provider_{provider}"

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        setattr(self, module, found := importlib.import_module(f"{self._package}.{module}"))
        return found


aws: Any = _Bindings("aws")
helm: Any = _Bindings("helm")
kubernetes: Any = _Bindings("kubernetes")
random: Any = _Bindings("random")
