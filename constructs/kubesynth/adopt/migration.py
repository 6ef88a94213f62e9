"""The app or config file that an importer gives, and how all importers write YAML."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

import yaml

from kubesynth.config.components import Component
from kubesynth.delivery.options import is_delivered

WIDTH = 100
# Text that no version of YAML takes for anything else.
_PLAIN = re.compile(r"(?!(?i:true|false|yes|no|on|off|null|y|n)$)[A-Za-z_/$][ -~]*|[\d.]+/\d+")


class Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if _PLAIN.fullmatch(data) else '"'
        if '"' in data and data.isascii() and data.isprintable():
            style = "'"  # A policy would be all backslashes.
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_float(self, data: float) -> yaml.ScalarNode:
        """As Python writes it, which is the only spelling that a config file takes for a number."""
        tag = self.resolve(yaml.ScalarNode, str(data), (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, str(data))

    def ignore_aliases(self, data: object) -> bool:
        return True


Dumper.add_representer(str, Dumper.represent_str)
Dumper.add_representer(float, Dumper.represent_float)


def comment(text: str, margin: str = "") -> str:
    wrapper = textwrap.TextWrapper(WIDTH, f"{margin}# ", f"{margin}# ", break_on_hyphens=False)
    return "".join(f"{wrapper.fill(line)}\n" for line in text.splitlines())


@dataclass(frozen=True)
class Migration:
    """One cluster, from a file of settings."""

    cluster: str
    options: dict[Component, dict[str, Any]]
    left_out: list[str]
    advice: list[str]

    @property
    def has_stacks(self) -> bool:
        return any(not kind.is_chart or is_delivered(own) for kind, own in self.options.items())

    def source(self, python: bool) -> str:
        left_out = ", ".join(map(ascii, self.left_out))
        notes = [*self.advice, *([f"Not carried over: {left_out}."] if left_out else [])]
        return "#\n".join(map(comment, notes)) + "\n" + (self._app() if python else self._config())

    def _config(self) -> str:
        cluster = {component.key: options for component, options in self.options.items()}
        config = {"clusters": {self.cluster: cluster}}
        return yaml.dump(config, None, Dumper, sort_keys=False, allow_unicode=True)

    def _app(self) -> str:
        name = self.cluster
        imports = sorted(["Project", *(component.construct for component in self.options)])
        lines = [f"from kubesynth import {', '.join(imports)}", "", "project = Project()"]
        for component, options in self.options.items():
            if component.is_chart:
                arguments = [f"project.cluster({name!r})", repr(component.id)]
            else:
                arguments = ["project.terraform", repr(component.stack_name(name))]
            if "cluster_name" in component.model.model_fields:
                arguments.append(f"cluster_name={name!r}")
            links = [link for link in component.links if link.to in self.options]
            arguments += [f"{link.option}={link.to.key}" for link in links]
            arguments += [f"{key}={value!r}" for key, value in options.items()]
            lines += [
                f"{component.key} = {component.construct}(",
                *(f"    {a}," for a in arguments),
                ")",
            ]
        return "\n".join([*lines, "project.synth()", ""])
