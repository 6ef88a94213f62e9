"""The wait-for policy is a program, so only one that its options would write is harmless."""

import json
import re
from functools import cache
from typing import Any

from kubesynth.changes.trees import at, canonical
from kubesynth.core.trees import descend, dig_mapping, leaves, map_strings
from kubesynth.wait_for.engines.common import INJECT, VALIDATE

_IMAGE = re.compile(r'"image": (?:dyn\()?"([^"]+)"')
_TIMEOUT = re.compile(r"== '' (?:\?|&&) '([1-9]\d*)'")
_PAUSE = re.compile(r"pause=(\d+)")
_EXCLUDED = re.compile(r'request\.namespace in (\["[\w-]+"(, "[\w-]+")*\])')
_BOUND = re.compile(r'"(requests|limits)": (?:dyn\()?\{([^}]*)\}')
_AMOUNT = re.compile(r'"([^"]+)": (?:dyn\()?"([^"]+)"')


def is_wait_for_policy(manifest: Any) -> bool:
    return at(manifest, "metadata.name") in (INJECT.name, VALIDATE.name)


def is_as_we_write_it(manifest: Any) -> bool:
    """Reads the options back from the policy, and writes it again with them."""
    if not is_wait_for_policy(manifest):
        return False
    annotations = dig_mapping(manifest, "metadata", "annotations").items()
    return any(
        _plain(ours["spec"]) == _plain(at(manifest, "spec"))
        and dig_mapping(ours, "metadata", "annotations").items() <= annotations
        for ours in _policies(canonical(_options_in(at(manifest, "spec"))))
        if (ours["kind"], ours["metadata"]["name"])
        == (at(manifest, "kind"), at(manifest, "metadata.name"))
    )


def waits_in_the_same_image(old: Any, new: Any) -> bool:
    """In an image without busybox's applets, no wait would end."""
    before, after = (
        {re.split("[:@]", image.rpartition("/")[2])[0] for image in _IMAGE.findall(_text(spec))}
        for spec in (old, new)
    )
    return after <= {*before, "busybox"}


@cache
def _policies(options: str) -> list[Any]:
    """Those of every engine. A fleet mostly gives the same options, which come as JSON."""
    from kubesynth.wait_for.engines.cel_policies import kyverno_manifests, native_manifests
    from kubesynth.wait_for.engines.cluster_policy import manifests
    from kubesynth.wait_for.options import WaitForOptions

    try:
        both = [WaitForOptions(**json.loads(options), single_container=s) for s in (False, True)]
    except ValueError:
        return []
    engines = kyverno_manifests, native_manifests, manifests
    return [policy for given in both for engine in engines for policy in engine(given)]


def _options_in(spec: Any) -> dict[str, Any]:
    text = _text(spec)
    options: dict[str, Any] = {"repeat_timeout": "restarted=yes" not in text}
    for name, pattern, read in (
        ("image", _IMAGE, str),
        ("timeout_seconds", _TIMEOUT, int),
        ("retry_interval_seconds", _PAUSE, int),
        ("exclude_namespaces", _EXCLUDED, json.loads),
    ):
        if found := pattern.search(text):
            options[name] = read(found[1])
    names = {"namespaces": "exclude_namespaces", "failurePolicy": "failure_policy"}
    options |= {names[p[-1]]: value for p, value in descend(spec) if p and p[-1] in names}
    if bounds := {name: dict(_AMOUNT.findall(amounts)) for name, amounts in _BOUND.findall(text)}:
        options["resources"] = bounds
    return options


def _text(spec: Any) -> str:
    return "\n".join(str(value) for _, value in leaves(spec))


def _plain(spec: Any) -> str:
    """Without the escapes that it has in a stack."""
    return canonical(map_strings(spec, lambda text: re.sub(r"([$%])+\{", r"\1{", text)))
