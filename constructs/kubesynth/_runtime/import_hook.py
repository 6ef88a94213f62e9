"""The one thing that `import kubesynth` adds to a process. It answers for jsii's packages alone."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from kubesynth._runtime import PROVIDER_PREFIX, speed_patches_on


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # A package's `_jsii` module is the one that loads its JavaScript.
        if name in ("constructs._jsii", "cdktf._jsii"):
            from kubesynth._runtime.nodejs import start_nodejs

            start_nodejs()
            if name == "cdktf._jsii" and speed_patches_on():
                from kubesynth._runtime.calls import load_hook

                load_hook("cdktf_loading")
        elif name.startswith(PROVIDER_PREFIX) and speed_patches_on():
            from kubesynth._runtime.provider_loading import provider_spec

            return provider_spec(name, path)
        return None


def install_import_hook() -> None:
    sys.meta_path.insert(0, _Finder())
