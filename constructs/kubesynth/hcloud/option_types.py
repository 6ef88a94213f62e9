"""The kinds of single value that HcloudCsi takes, each with its check."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from kubesynth.catalog import hcloud as catalog
from kubesynth.catalog.hcloud import Change
from kubesynth.core.versions import KubernetesVersion, KubernetesVersionText

_RELEASE = r"\.".join([r"(0|[1-9][0-9]{0,3})"] * 3)


def _supported(version: str) -> str:
    if KubernetesVersion.parse(version) < catalog.OLDEST_KUBERNETES:
        raise ValueError(
            f"{version} is too old for the driver; use {catalog.OLDEST_KUBERNETES} or newer"
        )
    return version


def _known_release(value: object) -> str:
    version = str(value).strip().removeprefix("v")
    if version in catalog.REFUSED:
        working = catalog.first_release_with(Change.SPLIT_DRIVER).version
        raise ValueError(f"{version} {catalog.REFUSED[version]}; use {working} or newer")
    if not re.fullmatch(_RELEASE, version) or not catalog.release_named(version):
        old = [r.version for r in catalog.RELEASES if not r.has(Change.SPLIT_DRIVER)]
        raise ValueError(
            f"{value!r} is not a release of the driver; give one such as "
            f"{catalog.RELEASES[-1].version}, or of 1.x one of {', '.join(old)}"
        )
    return version


def _kubelet_dir(path: str) -> str:
    if not re.fullmatch(r"(/[^/:\x00-\x1f]+)+/?", path) or ".." in path.split("/"):
        raise ValueError(f"{path!r} is not a plain absolute path; write one like /var/lib/kubelet")
    return path.rstrip("/")


def _token_variable(name: str) -> str:
    # A token is 64 letters and digits. One pasted here must not be printed.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or (len(name) >= 32 and "_" not in name):
        raise ValueError(
            "is not a variable's name; give a name such as HCLOUD_TOKEN, never the token itself"
        )
    return name


def _matching(pattern: str, complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} {complaint}")
        return text

    return AfterValidator(check)


SupportedVersion = Annotated[KubernetesVersionText, AfterValidator(_supported)]
SecretKey = Annotated[
    str, _matching(r"[-.\w]{1,253}", "is not a Secret's key; use letters, digits, '-', '_', '.'")
]
Location = Annotated[
    str, _matching(r"[a-z]+\d*", "is not a location; write one such as fsn1, with no data centre")
]
Mirror = Annotated[
    str,
    _matching(
        r"[A-Za-z0-9][-A-Za-z0-9.]*(:\d+)?(/[a-z0-9][-a-z0-9._]*)*/?",
        "is not a registry; write host[:port][/path], with no https://",
    ),
]
ImageTag = Annotated[
    str,
    _matching(
        r"\w[-.\w]{0,127}(@sha256:[0-9a-f]{64})?",
        "is not an image's tag; write one such as v2.22.1, with an optional @sha256: digest",
    ),
]
Interval = Annotated[str, _matching(r"(\d+(ms|s|m|h))+", 'is not a duration; write "30s" or "1m"')]
DriverVersion = Annotated[str, BeforeValidator(_known_release)]
KubeletDir = Annotated[str, AfterValidator(_kubelet_dir)]
TokenVariable = Annotated[str, AfterValidator(_token_variable)]
