"""The way out of a closed network: a proxy, a private CA, and mirrors of images and charts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from kubesynth.core.options import Options, is_token, rule
from kubesynth.core.secret_check import VariableName
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, matching, unused

ANY_REGISTRY = "*"
CA_VOLUME = "private-ca"
CA_FOLDER = "/etc/private-ca"

_HOST = r"[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?"
_PORT = r"(:(?P<port>\d{1,5}))?"
_HIGHEST_PORT = 65535


def _address(pattern: str, kind: str, example: str, login: str) -> AfterValidator:
    def check(text: str) -> str:
        if "@" in text:  # Never shown.
            raise ValueError(f"holds a login, which would be in the output as plain text; {login}")
        found = re.fullmatch(pattern, text := text.rstrip("/"), re.ASCII)
        if not found or not 0 < int(found["port"] or 1) <= _HIGHEST_PORT:
            may_hold_login = re.search(r"\?|:(?!//|\d{1,5}(/|$))", text)
            shown = "this" if may_hold_login else repr(text)
            raise ValueError(f"{shown} is not {kind}; give one such as {example}")
        return text

    return AfterValidator(check)


def _certificates(text: str) -> str:
    from kubesynth.addons.certificates import tidied

    return tidied(text)


def host_of(url: str) -> str | None:
    """None if the text has none, or if only Terraform will know it."""
    try:
        parts = urlsplit(url)
    except ValueError:  # As for the brackets of a token.
        return None
    return None if is_token(parts.netloc) else parts.hostname


def _direct_host(text: str) -> str:
    if "@" in text:  # Never shown.
        raise ValueError("holds a login; give only the host")
    if text.startswith("*."):
        raise ValueError(f"{text!r} has a wildcard, which many programs ignore; write {text[1:]}")
    return text


ProxyUrl = Annotated[
    str,
    KNOWN_NOW,
    _address(
        rf"https?://{_HOST}{_PORT}",
        "a proxy's URL",
        "http://proxy.example.com:3128",
        "take it out, and name a Terraform variable in proxy_login_variable",
    ),
]
DirectHost = Annotated[
    str,
    AfterValidator(_direct_host),
    matching(
        r"[\w.:-]+(/\d{1,3})?",
        "a host, a domain or a block of addresses",
        "give one in each entry, such as .example.com or 10.0.0.0/8",
    ),
]
Registry = Annotated[
    str, KNOWN_NOW, matching(rf"\*|{_HOST}{_PORT}", "a registry's host", "give one such as ghcr.io")
]
ImageMirror = Annotated[
    str,
    KNOWN_NOW,
    _address(
        rf"(?=[^/]*[.:]){_HOST}{_PORT}(/[a-z0-9]+([._-]+[a-z0-9]+)*)*",
        "the start of an image's name",
        "registry.example.com/mirror, with no https://",
        "let the nodes pull without one",
    ),
]
ChartMirror = Annotated[
    str,
    KNOWN_NOW,
    _address(
        rf"(https?|oci)://{_HOST}{_PORT}(/[\w.~%+-]+)*",
        "a chart repository's URL",
        "https://charts.example.com or oci://registry.example.com/charts",
        "see docs/guides/proxy.md for how to log in",
    ),
]


class Egress(Options):
    """How nodes and releases reach what lies outside the network."""

    foreign_names: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("http_proxy", "https_proxy"), "use proxy, which serves both"
    )

    proxy: ProxyUrl | None = Field(
        default=None, description="The URL of the proxy for HTTP and HTTPS, without a login."
    )
    proxy_login_variable: VariableName | None = Field(
        default=None,
        description="The name of a sensitive Terraform variable that will hold the proxy's "
        "`user:password`, percent-encoded as in a URL.",
    )
    no_proxy: Annotated[list[DirectHost], NO_REPEATS] = Field(
        default=[],
        description="Hosts, domains and blocks to reach directly, besides the cluster's own.",
    )
    private_ca: Annotated[str, KNOWN_NOW, AfterValidator(_certificates)] | None = Field(
        default=None, description="Certificates to trust besides the public ones, as PEM text."
    )
    image_mirror: ImageMirror | dict[Registry, ImageMirror] | None = Field(
        default=None,
        description="What takes the place of the registry's host in an image's name: one for all "
        "registries, or one for each by its host, with `*` for the rest.",
    )
    chart_mirror: ChartMirror | None = Field(
        default=None, description="An `https` or `oci` repository that has each chart by its name."
    )
    exempt: Annotated[list[str], NO_REPEATS] = Field(
        default=[],
        description="Releases and EKS addons, by name, that get neither the proxy nor the CA, "
        "and no warning: they need none, or your own values give them.",
    )

    @rule
    def proxy_options_need_a_proxy(self) -> Iterator[Problem]:
        if self.proxy is None:
            yield from unused(self, ["proxy_login_variable", "no_proxy"], "proxy is unset")

    def within(self, inside: Sequence[str]) -> Self:
        """With a cluster's own blocks and hosts, which are reached directly."""
        return self.model_copy(update={"no_proxy": [*inside, *self.no_proxy]})

    def certificates(self) -> list[str]:
        from kubesynth.addons.certificates import split

        return split(self.private_ca or "")

    def image_mirrors(self) -> dict[str, str]:
        mirror = self.image_mirror
        return {ANY_REGISTRY: mirror} if isinstance(mirror, str) else mirror or {}

    def mirrored(self, image: str) -> str | None:
        """The name of an image, or the start of one, in its mirror. None if it has no mirror."""
        registry, mirrors = image.partition("/")[0], self.image_mirrors()
        mirror = mirrors.get(registry) or mirrors.get(ANY_REGISTRY)
        return mirror and mirror + image.removeprefix(registry)

    def chart_source(self, repository: str) -> str:
        """The mirror, unless the repository is inside the network already, or may be."""
        if not (self.chart_mirror and (host := host_of(repository))):
            return repository
        is_inside = host == host_of(self.chart_mirror) or self.is_direct(host)
        return repository if is_inside else self.chart_mirror

    def is_direct(self, host: str) -> bool:
        return any(f".{host}".endswith(f".{entry.lstrip('.')}") for entry in self.no_proxy)

    def missed_by(self, name: str) -> str | None:
        """The warning for a release or an addon whose settings for these we don't know."""
        given = [field for field in ("proxy", "private_ca") if getattr(self, field)]
        if name in self.exempt or not given:
            return None
        return (
            f"doesn't get egress.{' or egress.'.join(given)}, since kubesynth doesn't know its "
            f"settings; give them yourself if its pods call out, and add {name} to egress.exempt"
        )


class EgressSettings(Options):
    egress: Egress | None = Field(
        default=None, description="A proxy, a private CA, and mirrors of images and charts."
    )
