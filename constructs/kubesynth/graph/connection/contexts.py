"""Chooses the cluster and the user that kubectl would."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kubesynth.core.file_names import USUAL_KUBECONFIG
from kubesynth.errors import InputError
from kubesynth.graph.connection.kubeconfig import (
    ClusterEntry,
    ContextEntry,
    Entry,
    KubeconfigFile,
    UserEntry,
    read_kubeconfig,
)
from kubesynth.graph.connection.transport import Transport

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_Entry = TypeVar("_Entry", bound=Entry)


@dataclass(frozen=True)
class Connection:
    """`context` is empty for a pod's service account."""

    transport: Transport
    name: str
    namespace: str
    context: str = ""


def load_connection(context: str | None) -> Connection:
    setting = os.environ.get("KUBECONFIG")
    search = setting or USUAL_KUBECONFIG
    paths = dict.fromkeys(filter(None, search.split(os.pathsep)))
    # os.path doesn't raise on a home that is unknown or closed to this user.
    expanded = map(os.path.expanduser, paths)
    read = [read_kubeconfig(Path(path)) for path in filter(os.path.exists, expanded)]
    files = [file for file in read if file.content]
    # In everything, the first file to set it wins.
    current = (file.content.get("current-context") for file in files)
    context = context or str(next(filter(None, current), ""))
    # With a mistyped KUBECONFIG, kubectl would act on the pod's own cluster. That is not copied.
    if not setting and not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _from_service_account()
    if not files:
        raise InputError(f"{search}: no kubeconfig there; set KUBECONFIG to your cluster's")
    return connection_from(files, context)


def connection_from(files: list[KubeconfigFile], name: str) -> Connection:
    context = _find(files, ContextEntry, name)
    if context is None:
        problem = f"no context {name!r}" if name else "no current context"
        names = {name for file in files for name in file.entries["context"]}
        choices = ", ".join(sorted(names)) or "(it has none)"
        raise InputError(f"the kubeconfig has {problem}; pass --context with one of: {choices}")
    cluster = _find(files, ClusterEntry, context.cluster)
    if cluster is None:
        raise context.error(f"there is no cluster {context.cluster!r}; add it, or name another")
    user = _find(files, UserEntry, context.user) or UserEntry.parse(context.file, context.user, {})
    transport = Transport(cluster, user)
    acting_as = f", as {user.as_user}" if user.as_user else ""
    title = f"{cluster.name} (context {name}, {transport.server}{acting_as})"
    return Connection(transport, title, context.namespace or "default", name)


def _find(files: list[KubeconfigFile], kind: type[_Entry], name: str) -> _Entry | None:
    for file in files:
        if (body := file.entries[kind.section].get(name)) is not None:
            return kind.parse(file.path, name, body)
    return None


def _from_service_account() -> Connection:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    token = SERVICE_ACCOUNT / "token"
    if not token.is_file():
        raise InputError(
            f"there is no kubeconfig, and this pod has no {token}; set KUBECONFIG, "
            "or give the pod automountServiceAccountToken: true"
        )
    cluster = ClusterEntry.parse(
        token, "of this pod", {"server": server, "certificate-authority": "ca.crt"}
    )
    user = UserEntry.parse(token, "of this pod", {"tokenFile": token.name})
    namespace = os.environ.get("POD_NAMESPACE") or user.read("namespace", "namespace").decode()
    return Connection(Transport(cluster, user), f"of this pod ({server})", namespace.strip())
