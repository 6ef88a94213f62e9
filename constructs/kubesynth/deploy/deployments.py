"""Waits until the agent runs no deployment, which new nodes or a new token would kill."""

import base64
import json
import sys
import time
from pathlib import Path
from typing import Any

from kubesynth._runtime.progress import working
from kubesynth.changes.trees import at, entries, listed
from kubesynth.deploy.terraform import Terraform
from kubesynth.errors import KubesynthError, OperationError, warn
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.connection.contexts import Connection, connection_from
from kubesynth.graph.connection.kubeconfig import ClusterEntry, UserEntry, read_kubeconfig
from kubesynth.graph.connection.transport import Transport
from kubesynth.terraform.references import split

_DEPLOYMENT_PODS = "env0=agent-deployment"
_PAUSE_SECONDS = 5


def wait_for_deployments(terraform: Terraform, seconds: float, *, must_look: bool) -> None:
    """Raises if one still runs after that time, and with `must_look` if that can't be told."""
    deadline, shown = time.monotonic() + seconds, list[str]()
    with working(f"{terraform.name}: waiting until no deployment runs"):
        try:
            cluster = Cluster(_connection(terraform))
            while (running := _running(cluster)) and (left := deadline - time.monotonic()) > 0:
                if running != shown:
                    print(f"{terraform.name}: waiting for {', '.join(running)}", file=sys.stderr)
                shown = running
                time.sleep(min(_PAUSE_SECONDS, left))
        except KubesynthError as error:
            blind = f"{terraform.name}: it can't be told whether a deployment runs: {error}"
            if must_look or shown:
                raise OperationError(blind) from None
            warn(blind)
            return
    if running:
        raise OperationError(
            f"{terraform.name}: a deployment still runs: {', '.join(running)}; try later, or give "
            "a longer --wait"
        )


def _running(cluster: Cluster) -> list[str]:
    """In every namespace, since an agent that another tool installed has the same nodes."""
    pods = cluster.list_all("Pod", selector=_DEPLOYMENT_PODS).resources
    return sorted(f"{pod.namespace}/{pod.ref.name}" for pod in pods)


def _connection(terraform: Terraform) -> Connection:
    """To the cluster that the stack's provider reaches, and as the same caller."""
    if not terraform.clusters:
        raise OperationError("the stack has no helm or kubernetes provider")
    settings = _evaluated(terraform, terraform.clusters[0])
    if not at(settings, "host"):
        paths = listed(at(settings, "config_path") or at(settings, "config_paths"))
        context = at(settings, "config_context")
        if not (paths and context):
            raise OperationError("the stack's provider names no host, nor a kubeconfig's context")
        files = [read_kubeconfig(terraform.folder / Path(path).expanduser()) for path in paths]
        return connection_from(files, context)

    def encoded(name: str) -> str:
        return base64.b64encode((at(settings, name) or "").encode()).decode()

    server = {
        "server": at(settings, "host"),
        "certificate-authority-data": encoded("cluster_ca_certificate"),
        "proxy-url": at(settings, "proxy_url") or terraform.env.get("KUBE_PROXY_URL"),
    }
    login = {
        "token": at(settings, "token"),
        "client-certificate-data": encoded("client_certificate"),
        "client-key-data": encoded("client_key"),
    }
    if plugin := dict(entries(at(settings, "exec"))):
        variables = [{"name": name, "value": value} for name, value in entries(plugin.get("env"))]
        how = {"apiVersion": plugin.get("api_version"), "interactiveMode": "Never"}
        login["exec"] = plugin | how | {"env": variables}
    file, name = terraform.folder / "cdk.tf.json", terraform.name
    transport = Transport(
        ClusterEntry.parse(file, name, server), UserEntry.parse(file, name, login)
    )
    return Connection(transport, f"{name} ({transport.server})", "default")


def _evaluated(terraform: Terraform, value: Any) -> Any:
    """Terraform works it out, from the state as it is before the apply."""
    # A sensitive part keeps its mark until the whole is one text.
    expression = f"nonsensitive(sensitive(base64encode(jsonencode({_as_hcl(value)}))))"
    result = terraform.run("console", "-no-color", stdin=f"{expression}\n")
    try:
        answer = next(line for line in result.out.splitlines() if line.startswith('"'))
        return json.loads(base64.b64decode(json.loads(answer)))
    except (StopIteration, ValueError):
        reason = result.err.strip().partition("\n")[0] or "its state lacks a value"
        raise OperationError(f"Terraform can't say where the cluster is: {reason}") from None


def _as_hcl(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)} = {_as_hcl(value[key])}' for key in value)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_hcl, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    parts = split(value)
    parts[::2] = [json.dumps(text, ensure_ascii=False)[1:-1] for text in parts[::2]]
    parts[1::2] = [f"${{{code}}}" for code in parts[1::2]]
    return f'"{"".join(parts)}"'
