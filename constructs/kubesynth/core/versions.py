"""Versions, taken as people paste them and compared by their numbers."""

import functools
import re
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, WithJsonSchema

_PASTED = re.compile(r"[vV]?(1)\.(\d{1,3})(\.(\d+|x))?([-+][0-9A-Za-z.+-]+)?", re.ASCII)


class KubernetesVersion(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, value: object) -> "KubernetesVersion":
        """From `1.30`, `v1.30.4` or `1.30.4+k3s1`. Raises ValueError with the fix."""
        if isinstance(value, KubernetesVersion):
            return value
        match = _PASTED.fullmatch(str(value).strip())
        if match is None:
            raise ValueError(f'{value!r} is not a Kubernetes version; write one such as "1.35"')
        if isinstance(value, float) and len(match[2]) == 1:
            raise ValueError(
                f"the number {value} could be {value} or {value}0; "
                f'write it in quotes, as in "{value}0"'
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


KubernetesVersionText = Annotated[
    str,
    BeforeValidator(lambda value: str(KubernetesVersion.parse(value))),
    WithJsonSchema({"type": ["string", "number"]}),
]


def allowed_versions(constraint: str) -> range:
    """What a Terraform constraint allows, as a span to compare. Empty if it is malformed."""
    base = 10**6
    start, stop = 0, base**3
    for clause in constraint.split(","):
        match = re.fullmatch(
            r"(~>|[<>!]?=|[<>]|)\s*(\d+(\.\d+){0,2})([-+][\w.+-]+)?", clause.strip()
        )
        if match is None:
            return range(0)
        numbers = version_numbers(match[2])
        at = sum(number * base ** (2 - index) for index, number in enumerate(numbers))
        step = base if len(numbers) == 3 else base**2
        ends = {"~>": (at // step + 1) * step, "<": at, "<=": at + 1, "=": at + 1, "": at + 1}
        start = max(start, {">": at + 1, "<": 0, "<=": 0, "!=": 0}.get(match[1], at))
        stop = min(stop, ends.get(match[1], stop))
    return range(start, stop)


@functools.cache
def version_numbers(version: str) -> tuple[int, ...]:
    """The first three, by which any two versions compare: `v1.2.3-eksbuild.4` gives (1, 2, 3)."""
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
