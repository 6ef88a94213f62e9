"""Moves values into options one at a time, and knows which never arrived."""

import copy
from collections.abc import Iterator
from typing import Any

from kubesynth.core.options import check_options
from kubesynth.core.trees import dig
from kubesynth.errors import InputError, OptionPath
from kubesynth.hcloud.manifests import manifests
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.kubernetes.manifest import Manifest

_EMPTY: tuple[Any, ...] = (None, "", [], {})


class Transfer:
    """`options` are valid after each step, since a value that they refuse is left behind.

    They refuse a secret too.
    """

    def __init__(self, values: dict[str, Any], options: dict[str, Any]) -> None:
        self.options = options
        self._values = values
        self._settled: set[OptionPath] = set()
        self._reasons: dict[OptionPath, str] = {}

    def get(self, source: OptionPath) -> Any:
        return dig(self._values, *source)

    def has(self, source: OptionPath) -> bool:
        """Also if it is null, by which Helm removes the chart's default."""
        parent = self.get(source[:-1])
        return isinstance(parent, dict) and source[-1] in parent

    def resources(self, role: str, container: str) -> Any:
        value = self.given((role, "resources", container))
        return {k: v for k, v in value.items() if v} if isinstance(value, dict) else value

    def given(self, source: OptionPath) -> Any:
        """None for an empty value too, which the chart takes as unset."""
        value = self.get(source)
        return None if value in _EMPTY else value

    def items(self, source: OptionPath) -> Iterator[tuple[OptionPath, Any]]:
        value = self.get(source)
        for index, item in enumerate(value if isinstance(value, list) else []):
            yield (*source, index), item

    def settle(self, *sources: OptionPath) -> None:
        """These need no option, or none beyond what is carried already."""
        self._settled.update(sources)

    def leave(self, source: OptionPath, reason: str) -> None:
        self._reasons[source] = reason

    def is_left(self, source: OptionPath) -> bool:
        return source in self._reasons

    def copy(self, source: OptionPath, *option: str, default: Any = None) -> None:
        """A value that is the option's `default` needs no option."""
        if (value := self.given(source)) is None:
            return
        if value == default:
            self.settle(source)
        else:
            self.carry([source], option, value)

    def carry(
        self,
        sources: list[OptionPath],
        option: tuple[str, ...],
        value: Any,
        extend: bool = False,
        blamed: OptionPath | None = None,
    ) -> bool:
        """Set the option, or extend its list, and say whether the result is sound."""
        candidate = copy.deepcopy(self.options)
        parent = candidate
        for key in option[:-1]:
            parent = parent.setdefault(key, {})
        parent[option[-1]] = [*parent.get(option[-1], []), *value] if extend else value
        if reason := _unfit({option[-1]: value}) or _refusal(candidate):
            self._reasons |= dict.fromkeys([blamed] if blamed else sources, reason)
            return False
        self.options = candidate
        self.settle(*sources)
        return True

    def checked(self) -> HcloudCsiOptions:
        return HcloudCsiOptions.model_validate(self.options)

    def object(self, *kinds: str) -> Manifest:
        """As the options so far give it."""
        return next(item for item in manifests(self.checked()) if item["kind"] in kinds)

    def workload(self, role: str) -> Manifest:
        return self.object(*(["DaemonSet"] if role == "node" else ["Deployment", "StatefulSet"]))

    def left_out(self) -> Iterator[tuple[OptionPath, str]]:
        return self._left_out(self._values, ())

    def _left_out(self, value: Any, path: OptionPath) -> Iterator[tuple[OptionPath, str]]:
        if path in self._reasons:
            yield path, self._reasons[path]
        elif path in self._settled or value in _EMPTY:
            return
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from self._left_out(item, (*path, key))
        elif isinstance(value, list) and self._is_begun(path):
            for index, item in enumerate(value):
                yield from self._left_out(item, (*path, index))
        else:
            yield path, "no option matches it; if you need it, write it under patches"

    def _is_begun(self, path: OptionPath) -> bool:
        return any(other[: len(path)] == path for other in [*self._settled, *self._reasons])


def _unfit(value: Any) -> str | None:
    is_template = "{{" in str(value)
    return "it is a Helm template; add the value that it gives yourself" if is_template else None


def _refusal(raw: dict[str, Any]) -> str | None:
    options, problems = check_options(HcloudCsiOptions, raw)
    if options is None:
        return str(next(problem for problem in problems if not problem.warning))
    try:
        manifests(options)
    except InputError as error:
        return error.problems[0].message
    return None
