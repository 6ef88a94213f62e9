"""Proves who the user is: by a token, a certificate, a password, a plugin or OIDC."""

import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, quote_plus

from urllib3 import make_headers
from urllib3.exceptions import HTTPError

from kubesynth.errors import InputError, OperationError, warn
from kubesynth.graph.connection.kubeconfig import ClusterEntry, Plugin, UserEntry, read_kubeconfig
from kubesynth.graph.connection.routes import open_pool, proxy_from_environment, trusting
from kubesynth.graph.objects import Json
from kubesynth.kubernetes.manifest import dump_manifests

# A pod's token is replaced while it runs.
_TOKEN_FILE_LIFETIME = timedelta(minutes=1)
_REMOVED_PROVIDERS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_OIDC_MARGIN = timedelta(seconds=10)
_OIDC_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Credentials:
    authorization: str = field(default="", repr=False)
    # The client's certificate and its key, as PEM.
    key_pair: bytes = field(default=b"", repr=False)
    expires: datetime | None = field(default=None, compare=False)

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


def _bearer(token: str) -> str:
    return f"Bearer {token.strip()}" if token.strip() else ""


def log_in(user: UserEntry, cluster: ClusterEntry) -> Credentials:
    """Picks among the user's ways to log in, in kubectl's order."""
    key_pair = _key_pair(user)
    if user.token_file:
        expires = datetime.now(UTC) + _TOKEN_FILE_LIFETIME
        return Credentials(_bearer(_token_from_file(user)), key_pair, expires)
    if user.token:
        return Credentials(_bearer(user.token), key_pair)
    if user.username:
        login = f"{user.username}:{user.password}".encode().decode("latin-1")
        return Credentials(make_headers(basic_auth=login)["authorization"], key_pair)
    if provider := user.auth_provider:
        if provider.name != "oidc":
            plugin = _REMOVED_PROVIDERS.get(provider.name, "a credential plugin")
            raise user.error(f"kubectl has no auth-provider {provider.name!r}; log in by {plugin}")
        return replace(_oidc_credentials(user), key_pair=key_pair)
    if user.plugin and not key_pair:
        return _run_plugin(user.plugin, user, cluster)
    return Credentials(key_pair=key_pair)


def impersonation(user: UserEntry) -> list[tuple[str, str]]:
    """The headers that make the server apply another user's rights."""
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.as_user:
        return [("Impersonate-User", user.as_user), *headers]
    if headers:
        raise user.error("as-uid, as-groups and as-user-extra need a user; add `as`")
    return []


def _token_from_file(user: UserEntry) -> str:
    try:
        token = user.read("tokenFile", user.token_file).decode(errors="replace").strip()
    except InputError:
        if not user.token:
            raise
        return user.token
    if not token and not user.token:
        raise user.error(f"tokenFile {user.token_file!r} is empty; write the token to it")
    return token or user.token


def _key_pair(user: UserEntry) -> bytes:
    certificate = user.pem(
        "client-certificate", user.client_certificate_data, user.client_certificate
    )
    if not certificate:
        return b""
    key = user.pem("client-key", user.client_key_data, user.client_key)
    if not key:
        raise user.error("client-certificate has no key; add client-key or client-key-data")
    return certificate + b"\n" + key


def _run_plugin(plugin: Plugin, user: UserEntry, cluster: ClusterEntry) -> Credentials:
    """Such as `aws eks get-token`."""

    def failure(reason: str) -> OperationError:
        return OperationError(
            f"Unauthorized: the credential plugin {plugin.command!r} of {user.label} {reason}"
        )

    interactive = plugin.interactive_mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    if plugin.interactive_mode == "Always" and not interactive:
        raise failure("needs a terminal; run this in one")
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {each.name: each.value for each in plugin.env}
    variables["KUBERNETES_EXEC_INFO"] = json.dumps(request, default=str)
    is_path = "/" in plugin.command or os.sep in plugin.command
    program = str(user.path(plugin.command)) if is_path else shutil.which(plugin.command)
    if program is None:
        raise failure(f"is not on PATH; {plugin.install_hint.strip() or 'install it'}")
    try:
        # Its standard error stays ours, since that is where it asks the user to log in.
        result = subprocess.run(
            [program, *plugin.args],
            env=os.environ | variables,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise failure(f"can't be run ({reason}); check its command") from None
    if result.returncode:
        raise failure(f"ended with status {result.returncode}; log in again")
    try:
        return _from_plugin(json.loads(result.stdout), plugin.api_version)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise failure(
            f"printed no ExecCredential of {plugin.api_version} with a token or a key pair; "
            "check its version and arguments"
        ) from None


def _cluster_info(cluster: ClusterEntry) -> Json:
    extensions = {each.name: each.extension for each in cluster.extensions}
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(cluster.authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    given = {key: value for key, value in info.items() if value}
    return given | {"config": extensions.get(_CLUSTER_EXTENSION)}


def _from_plugin(answer: Json, api_version: str) -> Credentials:
    status = answer["status"]
    key_pair = b""
    if certificate := status.get("clientCertificateData"):
        key_pair = f"{certificate}\n{status['clientKeyData']}".encode()
    authorization = _bearer(status.get("token") or "")
    if answer.get("apiVersion", api_version) != api_version or not (authorization or key_pair):
        raise ValueError
    expiry = status.get("expirationTimestamp")
    expires = datetime.fromisoformat(expiry).astimezone(UTC) if expiry else None
    return Credentials(authorization, key_pair, expires)


def _oidc_credentials(user: UserEntry) -> Credentials:
    """An ID token, renewed with a refresh token."""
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
        expires = datetime.fromtimestamp(claims["exp"], UTC) - _OIDC_MARGIN
    except (LookupError, OverflowError, TypeError, ValueError):
        expires = datetime.now(UTC)
    return Credentials(_bearer(token), expires=expires)


def _renew(user: UserEntry, settings: Json) -> Json:
    field = "idp-certificate-authority"
    authority = user.pem(field, settings.get(f"{field}-data", ""), settings.get(field, ""))

    def ask(url: str, form: Json | None = None, login: str | None = None) -> Json:
        headers = make_headers(basic_auth=login)
        with open_pool(
            trusting(authority), proxy_from_environment(url), timeout=_OIDC_TIMEOUT_SECONDS
        ) as pool:
            answer: Json = pool.request_encode_body(
                "POST" if form else "GET", url, form, headers, encode_multipart=False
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
