"""`overrides` and `extra_resources`: Terraform's own JSON, for what no option covers."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from kubesynth.core.options import rule
from kubesynth.core.secret_check import ComponentOptions
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import Document

_NAME = r"[A-Za-z_][\w-]*"
_ADDRESS = re.compile(rf"(data\.|provider\.|(?!data\.)){_NAME}\.{_NAME}", re.ASCII)


class OverrideSettings(ComponentOptions):
    overrides: dict[str, Document | None] = Field(
        default={},
        description="Terraform arguments by address, laid over kubesynth's own. Mappings merge, "
        "a list replaces, and null removes. `${...}` is evaluated.",
    )
    extra_resources: dict[str, Document] = Field(
        default={},
        description="More resources by address, as Terraform's JSON. `${...}` is evaluated.",
    )

    @rule
    def overrides_are_well_formed(self) -> Iterator[Problem]:
        for address, arguments in self.overrides.items():
            yield from _entry_problems("overrides", address, arguments or {})

    @rule
    def extra_resources_are_well_formed(self) -> Iterator[Problem]:
        for address, arguments in self.extra_resources.items():
            yield from _entry_problems("extra_resources", address, arguments)


def _entry_problems(field: str, address: str, arguments: dict[str, Any]) -> Iterator[Problem]:
    place = (field, address)
    if not _ADDRESS.fullmatch(address):
        fix = "give type.name, as in aws_eks_cluster.eks, and put the arguments under it"
        if "[" in address:
            fix = "leave out the index, since all instances share their arguments"
        elif address.startswith("data."):
            fix = "give data.type.name, as in data.aws_ami.mine, and put the arguments under it"
        yield Problem(place, f"{address!r} is not an address; {fix}")
    for name in arguments:
        if "." in name:
            yield Problem((*place, name), "is not an argument's name; nest each part in the last")
