"""A kubeconfig's `auth-provider: oidc`: an ID token, renewed with a refresh token."""

import base64
import json
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote_plus, urlencode

from urllib3 import make_headers
from urllib3.exceptions import HTTPError

from kubesynth.errors import OperationError, warn
from kubesynth.graph.connection.credentials import Credentials, bearer
from kubesynth.graph.connection.entries import UserEntry
from kubesynth.graph.connection.files import read_kubeconfig
from kubesynth.graph.connection.pools import open_pool, trusting
from kubesynth.graph.connection.proxies import proxy_from_environment
from kubesynth.graph.objects import Json
from kubesynth.kubernetes.manifest import dump_manifests

_MARGIN = timedelta(seconds=10)
_TIMEOUT_SECONDS = 30


def oidc_credentials(user: UserEntry) -> Credentials:
    # Read again, since kubectl or an earlier call may have renewed the tokens.
    kubeconfig = read_kubeconfig(user.file)
    body = kubeconfig.entries["user"].get(user.name, {})
    settings = (body.get("auth-provider") or {}).get("config") or {}
    credentials = _from_token(settings.get("id-token") or "")
    if not credentials.expired:
        return credentials
    try:
        tokens = _renew(user, settings)
        settings["id-token"] = str(tokens["id_token"])
    except (HTTPError, OSError, KeyError, TypeError, ValueError):
        raise OperationError(
            f"Unauthorized: the OIDC token of {user.label} has expired, and its issuer gave no "
            "new one; log in again"
        ) from None
    settings["refresh-token"] = tokens.get("refresh_token") or settings["refresh-token"]
    _save(user.file, kubeconfig.content)
    return _from_token(settings["id-token"])


def _from_token(token: str) -> Credentials:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        expires = datetime.fromtimestamp(claims["exp"], UTC) - _MARGIN
    except (LookupError, OverflowError, TypeError, ValueError):
        expires = datetime.now(UTC)
    return Credentials(bearer(token), expires=expires)


def _renew(user: UserEntry, settings: Json) -> Json:
    field = "idp-certificate-authority"
    authority = user.pem(field, settings.get(f"{field}-data", ""), settings.get(field, ""))

    def ask(url: str, form: Json | None = None, login: str | None = None) -> Json:
        headers = make_headers(basic_auth=login)
        if form:
            headers["content-type"] = "application/x-www-form-urlencoded"
        with open_pool(trusting(authority), proxy_from_environment(url)) as pool:
            answer: Json = pool.request(
                "POST" if form else "GET",
                url,
                body=urlencode(form) if form else None,
                headers=headers,
                timeout=_TIMEOUT_SECONDS,
            ).json()
        return answer

    grant = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    client, secret = settings["client-id"], settings.get("client-secret") or ""
    issuer = str(settings["idp-issuer-url"]).rstrip("/")
    endpoint = ask(f"{issuer}/.well-known/openid-configuration")["token_endpoint"]
    tokens = ask(endpoint, grant, f"{quote_plus(client)}:{quote_plus(secret)}")
    if "id_token" in tokens:
        return tokens
    # Some issuers take the client's login only in the form.
    login = {"client_id": client} | ({"client_secret": secret} if secret else {})
    return ask(endpoint, grant | login)


def _save(file: Path, content: Json) -> None:
    """An issuer may accept a refresh token only once, so kubectl must find the new one."""
    target = file.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_text(dump_manifests([content]), encoding="utf-8")
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        warn(f"{file}: the renewed OIDC token can't be saved ({error.strerror}); log in again soon")
