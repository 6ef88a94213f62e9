"""Reads certificates in PEM."""

import re
import ssl

_CERTIFICATE = re.compile(
    r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----"
)
_PEM_LINE = 64


def split(text: str) -> list[str]:
    return [f"{found[0]}\n" for found in _CERTIFICATE.finditer(text)]


def tidied(text: str) -> str:
    """The certificates alone, evenly wrapped, so that an edit around them replaces no node."""
    if "PRIVATE KEY" in text:
        raise ValueError("holds a private key; give only the CA's certificate")
    bodies = ["".join(body.split()) for body in _CERTIFICATE.findall(text)]
    if not bodies:
        raise ValueError("is not PEM; give the text from -----BEGIN CERTIFICATE on, not a path")
    bundle = "".join(map(_pem, dict.fromkeys(bodies)))
    if sum(map(bool, bodies)) < text.count("-----BEGIN") or not _loads(bundle):
        raise ValueError("has a certificate that is cut short or damaged; copy it again")
    return bundle


def _loads(bundle: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=bundle)
    except ssl.SSLError:
        return False
    return True


def _pem(body: str) -> str:
    lines = [body[start : start + _PEM_LINE] for start in range(0, len(body), _PEM_LINE)]
    return "\n".join(["-----BEGIN CERTIFICATE-----", *lines, "-----END CERTIFICATE-----", ""])
