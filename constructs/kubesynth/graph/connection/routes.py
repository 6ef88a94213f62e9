"""The way to a server: which proxy leads there, what TLS trusts, and why no answer came."""

import os
import ssl
import tempfile
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from urllib3 import PoolManager, ProxyManager, make_headers
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from kubesynth.errors import InputError

_SCHEMES = ("http", "https", "socks5", "socks5h")
_OPEN_FILES = Path("/proc/self/fd")
_SOCKS_PORT = 1080


class Proxy(NamedTuple):
    url: Url
    setting: str

    def __str__(self) -> str:
        return f"the proxy {self.url.scheme}://{self.url.netloc} (from {self.setting})"


def parse_proxy(text: str, setting: str) -> Proxy:
    with suppress(LocationParseError):
        url = parse_url(text if "://" in text else f"http://{text}")
        if url.host and url.scheme in _SCHEMES:
            return Proxy(url, setting)
    # The value is left out, since it could hold a login.
    raise InputError(f"{setting}: not a proxy's URL; start it with http://, https:// or socks5://")


def proxy_from_environment(server: str) -> Proxy | None:
    """By the rules of kubectl's HTTP library."""
    url = parse_url(server)
    setting, text = _variable(f"{url.scheme}_proxy")
    if not text or is_loopback(url):
        return None
    port = url.port or (443 if url.scheme == "https" else 80)
    exceptions = [entry.strip() for entry in _variable("no_proxy")[1].lower().split(",")]
    if any(_covers(entry, _host(url), port) for entry in exceptions if entry):
        return None
    return parse_proxy(text, setting)


def is_loopback(url: Url) -> bool:
    host = _host(url)
    return host == "localhost" or any(_is_in(host, block) for block in ("127.0.0.0/8", "::1"))


def _variable(name: str) -> tuple[str, str]:
    name = name.upper() if os.environ.get(name.upper()) else name
    return name, os.environ.get(name, "").strip()


def _host(url: Url) -> str:
    return (url.host or "").strip("[]")


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY names the server."""
    if entry == "*" or _is_in(host, entry):
        return True
    name = entry.removesuffix(f":{port}")
    if _is_in(host, name.strip("[]")):
        return True
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")


def _is_in(host: str, block: str) -> bool:
    try:
        return ip_address(host) in ip_network(block, strict=False)
    except ValueError:
        return False


def trusting(authority: bytes, *, verify: bool = True) -> ssl.SSLContext:
    """Trusts the certificates in `authority`, or else the system's."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As for kubectl, a trusted certificate need not be a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority:
        context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    else:
        context.load_default_certs()
    return context


def present(context: ssl.SSLContext, key_pair: bytes) -> None:
    """OpenSSL takes a key only from a file. On Linux, that file is never on a disk."""
    # With no password given, OpenSSL would ask for one on the terminal.
    if hasattr(os, "memfd_create") and _OPEN_FILES.is_dir():
        with os.fdopen(os.memfd_create("key-pair"), "wb", buffering=0) as memory:
            memory.write(key_pair)
            context.load_cert_chain(_OPEN_FILES / str(memory.fileno()), password="")
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "key-pair.pem")
        file.write_bytes(key_pair)
        context.load_cert_chain(file, password="")


def open_pool(
    tls: ssl.SSLContext, proxy: Proxy | None, proxy_authority: bytes = b"", **options: Any
) -> PoolManager:
    """An HTTPS proxy is trusted if the system or `proxy_authority` vouches for it."""
    options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode}
    if proxy is None:
        return PoolManager(**options)
    url = proxy.url
    username, _, password = (unquote(part) for part in (url.auth or "").partition(":"))
    if url.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # For kubectl it is always the proxy that looks up the server's name.
        address = f"socks5h://{url.host}:{url.port or _SOCKS_PORT}"
        return SOCKSProxyManager(address, username or None, password or None, **options)
    if url.scheme == "https":
        options["proxy_ssl_context"] = trusting(proxy_authority, verify=tls.check_hostname)
        options["proxy_ssl_context"].load_default_certs()
    login = f"{username}:{password}".encode().decode("latin-1") if url.auth else None
    headers = make_headers(proxy_basic_auth=login)
    return ProxyManager(f"{url.scheme}://{url.netloc}", proxy_headers=headers, **options)


def describe_failure(error: BaseException) -> tuple[str, str]:
    """Why no answer came, in plain words, and a fix if there is a better one than the route."""
    while inner := _inner(error):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({error.reason}: {error.verify_message.rstrip('.')})",
            "check certificate-authority and tls-server-name in the kubeconfig",
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or 'the connection was closed'})", ""
    return getattr(error, "strerror", None) or str(error), ""


def _inner(error: BaseException) -> BaseException | None:
    wrapped = (error.__cause__, *error.args, error.__context__)
    return next((each for each in wrapped if isinstance(each, Exception)), None)
