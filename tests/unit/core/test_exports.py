import ast
import importlib
from pathlib import Path

import kubesynth


def test_type_checkers_and_python_see_the_same_names():
    tree = ast.parse(Path(kubesynth.__file__).with_suffix(".pyi").read_text())
    declared = {
        alias.asname: node.module
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    assert sorted(declared) == kubesynth.__all__
    for name, module in declared.items():
        assert getattr(importlib.import_module(module), name) is getattr(kubesynth, name)
