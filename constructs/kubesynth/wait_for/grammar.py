"""The grammar of the wait-for annotations.

The policy engines embed these patterns, so they keep to what Python and Go's RE2 read alike.
They avoid `(?i)`, which in both also matches letters outside ASCII.
"""

import math
import re
from typing import Any, NamedTuple, Protocol, runtime_checkable

from kubesynth.core.trees import dig, dig_list, dig_text
from kubesynth.errors import InputError, Problem

ANNOTATION = "dependency.kyverno.io/wait-for"
TIMEOUT_ANNOTATION = f"{ANNOTATION}-timeout"
# A wait's $0. Every release knows its containers by it, so it must never change.
MARKER = "kubesynth-wait-for"

TCP, HTTP = "tcp", "http"
DEFAULT_PORTS = {HTTP: 80, "postgres": 5432, "redis": 6379, "mysql": 3306}
DATABASES = [scheme for scheme in DEFAULT_PORTS if scheme != HTTP]
SCHEME_ALIASES = {"postgresql": "postgres"}
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}

RIGHT_FORM = (
    "write host:port with a port from 1 to 65535, and put commas between entries, "
    "as in postgresql.dbaas:5432,redis.redis:6379"
)
URL_FORM = (
    "a URL is tcp://host:port, http://host[:port][/path], or postgres://, redis:// or mysql:// "
    "with host[:port]; percent-encode a path's other characters than letters, digits and "
    "-._~/:?&=+, and write host:port for a server that needs TLS"
)
LOGIN_REFUSAL = (
    "an entry that may hold a login, so none is shown; "
    "remove the user, the password and any parameters, which a wait never needs"
)
TIMEOUT_FORM = (
    "write a whole number of seconds, minutes or hours, as in '90', '90s', '5m' or '1h', "
    "or '0' for no timeout"
)

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"
_GROUP = r"[\dA-Fa-f]{1,4}"
_IPV6 = "|".join(
    [
        f"({_GROUP}:){{7}}{_GROUP}",
        f"({_GROUP}:){{1,7}}:",
        f":((:{_GROUP}){{1,7}}|:)",
        *(f"({_GROUP}:){{1,{left}}}(:{_GROUP}){{1,{7 - left}}}" for left in range(1, 7)),
    ]
)
# One label must be more than digits, or a mistyped address would pass for a name.
_NAME = r"(\d+\.)*\d*([A-Za-z_]|\d-+\w)\w*((\.|-+)\w+)*\.?"
_PORT = r"[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]"

_HOST = rf"({_NAME}|{_IPV4}|\[({_IPV6})\])"
# It has no `$`, quote, brace or backslash, which Kubernetes, Kyverno or JSON would read.
_PATH = r"/([\w.~/:?&=+-]|%[\dA-Fa-f]{2})*"


def _scheme(*names: str) -> str:
    any_case = ("".join(f"[{letter}{letter.upper()}]" for letter in name) for name in names)
    return f"({'|'.join(any_case)})://"


SEPARATORS = r", \t\r\n"  # the inside of a character class
# An entry is well formed if it matches ADDRESS and FORM, and not OVERLONG (DNS's limits).
ADDRESS = rf"^([A-Za-z]+://)?{_HOST}(:({_PORT}))?(/|$)"
FORM = (
    rf"^(({_scheme(TCP)})?[^/]+:\d+"
    rf"|{_scheme(HTTP)}[^/]+({_PATH})?"
    rf"|{_scheme(*DATABASES, *SCHEME_ALIASES)}[^/]+(/[\w.-]*)?)$"
)
OVERLONG = r"^([A-Za-z]+://)?[^/]*([\w-]{64}|[\w.-]{253}[\w-])"
# Splits a well-formed entry into its scheme, host, port and path.
PARTS = r"^(?:([A-Za-z]+)://)?\[?([^/]*?)\]?(?::(\d+))?(/.*)?$"
# A password may hold a separator, so one malformed entry that matches this hides them all.
LOGIN = "[@=]"
TIMEOUT = rf"^(0|[1-9]\d{{0,7}})[{''.join(UNIT_SECONDS)}]?$"


class Endpoint(NamedTuple):
    """A TCP address. The host is in lower case, and an IPv6 host has no brackets."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Entry(NamedTuple):
    """An endpoint, and the protocol in which to ask whether it is ready. Only HTTP has a path."""

    endpoint: Endpoint
    scheme: str = TCP
    path: str = ""

    def __str__(self) -> str:
        prefix = "" if self.scheme == TCP else f"{self.scheme}://"
        return f"{prefix}{self.endpoint}{self.path}"


class MalformedAnnotation(ValueError):
    """`entries` holds every malformed entry in order, or none if one of them may hold a login."""

    def __init__(self, entries: list[str]) -> None:
        self.entries = [] if any(map(may_hold_login, entries)) else entries
        super().__init__(self.entries)

    def __str__(self) -> str:
        if not self.entries:
            return f"{ANNOTATION} can't use {LOGIN_REFUSAL}; {URL_FORM}"
        quoted = ", ".join(map(repr, self.entries))
        about_urls = f"; {URL_FORM}" if any("/" in entry for entry in self.entries) else ""
        return f"{ANNOTATION} can't use {quoted}; {RIGHT_FORM}{about_urls}"


class MalformedTimeout(ValueError):
    def __str__(self) -> str:
        return f"{TIMEOUT_ANNOTATION} can't use {self.args[0]!r}; {TIMEOUT_FORM}"


def may_hold_login(text: str) -> bool:
    return bool(re.search(LOGIN, text))


def is_tcp(service_port: dict[str, Any]) -> bool:
    return (service_port.get("protocol") or "TCP") == "TCP"


def split_entries(text: str) -> list[str]:
    return re.findall(f"[^{SEPARATORS}]+", text)


def parse_entries(text: str) -> list[Entry]:
    """The distinct entries of an annotation, in its order."""
    entries = split_entries(text)
    if malformed := [entry for entry in entries if not _is_well_formed(entry)]:
        raise MalformedAnnotation(malformed)
    return list(dict.fromkeys(map(_entry, entries)))


def parse_annotation(text: str) -> list[Endpoint]:
    """The distinct endpoints that an annotation names, in its order."""
    return list(dict.fromkeys(entry.endpoint for entry in parse_entries(text)))


def parse_timeout(value: object) -> int | None:
    """The timeout annotation in seconds. 0 means no timeout, and None that the policy's holds."""
    if value in (None, ""):
        return None
    if not isinstance(value, str) or not re.fullmatch(TIMEOUT, value, re.ASCII):
        raise MalformedTimeout(value)
    return int(value) if value.isdigit() else int(value[:-1]) * UNIT_SECONDS[value[-1]]


def _is_well_formed(entry: str) -> bool:
    return not re.match(OVERLONG, entry, re.ASCII) and all(
        re.match(pattern, entry, re.ASCII) for pattern in (ADDRESS, FORM)
    )


def _entry(text: str) -> Entry:
    [(scheme, host, port, path)] = re.findall(PARTS, text)
    scheme = SCHEME_ALIASES.get(scheme.lower(), scheme.lower()) or TCP
    endpoint = Endpoint(host.lower(), int(port or DEFAULT_PORTS[scheme]))
    return Entry(endpoint, scheme, (path or "/") if scheme == HTTP else "")


class _Construct(Protocol):
    @property
    def node(self) -> Any: ...


@runtime_checkable
class _Duration(Protocol):
    def to_milliseconds(self) -> float: ...


def wait_for_annotation(
    *endpoints: str | _Construct | tuple[str | _Construct, int],
    timeout: int | str | _Duration | None = None,
) -> dict[str, str]:
    """The annotations for a pod template that waits for each `"host:port"`, URL or `(host, port)`.

    A Service of cdk8s-plus may stand for a host, or for both if it has one TCP port.
    `timeout` takes the place of the policy's: seconds, a Duration, text such as `"5m"`, or 0 for
    none.
    Raises InputError with everything that the policy would refuse.
    """
    found: list[Entry] = []
    problems = []
    for index, endpoint in enumerate(endpoints):
        try:
            found += parse_entries(_text(endpoint))
        except ValueError as error:
            problems.append(Problem(("wait_for_annotation", index), str(error)))
    annotations = {ANNOTATION: ",".join(map(str, dict.fromkeys(found)))}
    if isinstance(timeout, _Duration):
        timeout = math.ceil(timeout.to_milliseconds() / 1000)
    try:
        if timeout is not None and parse_timeout(str(timeout)) is not None:
            annotations[TIMEOUT_ANNOTATION] = str(timeout)
    except ValueError as error:
        problems.append(Problem(("wait_for_annotation", "timeout"), str(error)))
    if problems:
        raise InputError(problems)
    return annotations if found else {}


def _text(endpoint: object) -> str:
    match endpoint:
        case str() if split_entries(endpoint):
            return endpoint
        case tuple((str(host), int(port))) if split_entries(host) == [host] and "/" not in host:
            return str(Endpoint(host.removeprefix("[").removesuffix("]"), port))
        case tuple((service, int(port))) if hasattr(service, "node"):
            return _service_address(service, port)
        case _ if hasattr(endpoint, "node"):
            return _service_address(endpoint, None)
    shown = "this value" if may_hold_login(repr(endpoint)) else repr(endpoint)
    raise ValueError(
        f"{shown} is not an endpoint; pass each as its own argument, "
        'as "pg.db:5432" or ("pg.db", 5432)'
    )


def _service_address(construct: Any, port: int | None) -> str:
    """From its manifest, so that every release of cdk8s-plus fits, and an ApiObject too."""
    api_object = construct if hasattr(construct, "to_json") else construct.node.default_child
    path = construct.node.path
    if getattr(api_object, "kind", None) != "Service":
        raise ValueError(f"{path} is no Service; pass the Service in front of it")
    try:
        manifest = api_object.to_json()
    except RuntimeError:  # cdk8s-plus refuses to write a Service that has no port.
        raise ValueError(f"the Service {path} is not complete; give it its ports first") from None
    ports = dig_list(manifest, "spec", "ports")
    tcp = [each["port"] for each in ports if is_tcp(each)]
    is_direct = (
        dig(manifest, "spec", "externalName") or dig(manifest, "spec", "clusterIP") == "None"
    )
    if len(tcp) != 1 if port is None else port not in tcp and not is_direct:
        raise ValueError(
            f"the Service {path} has the TCP ports {tcp}; pick one, as in (service, 5432)"
        )
    names = (dig_text(manifest, "metadata", key) for key in ("name", "namespace"))
    return f"{'.'.join(filter(None, names))}:{tcp[0] if port is None else port}"
