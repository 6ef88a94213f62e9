"""Each kubeconfig is given to the real kubectl and to kubesynth, against a real API server."""

import base64
import json
import os
import sys

import pytest
import yaml

from kubesynth.errors import KubesynthError
from kubesynth.graph.cluster import Cluster
from kubesynth.graph.connection.contexts import load_connection
from tests.rig.forward_proxy import ForwardProxy
from tests.rig.kubeconfig_lab import Lab, self_signed
from tests.rig.oidc_issuer import FRESH_ID_TOKEN, id_token, running_issuer
from tests.rig.processes import LOOPBACK, Server, free_port
from tests.rig.tools import tool

CERTIFICATE, KEY = self_signed("carol")
PLUGIN_API = "client.authentication.k8s.io/v1"
# It reaches this machine, but doesn't count as loopback when a proxy is chosen.
ANY_ADDRESS = "0.0.0.0"


@pytest.fixture(scope="module")
def cluster(start_cluster, tmp_path_factory):
    authority = tmp_path_factory.mktemp("clients") / "ca.crt"
    authority.write_text(CERTIFICATE)
    return start_cluster(users=["alice", "bob"], flags=[f"--client-ca-file={authority}"])


@pytest.fixture
def lab(cluster, tmp_path, monkeypatch):
    return Lab(cluster, tmp_path, monkeypatch)


@pytest.fixture
def admin(cluster):
    return {"token": cluster.tokens["admin"]}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def failure():
    with pytest.raises(KubesynthError) as caught:
        Cluster(load_connection(None)).list_all("Service")
    return str(caught.value)


def plugin(lab, *statuses, **fields):
    """Prints each status in turn, and then the last one. `runs` gets a line for each run."""
    answers = [{"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": s} for s in statuses]
    script = f"""#!{sys.executable} -S
import json, os, sys
with open({str(lab.folder / "runs")!r}, "a+") as runs:
    runs.seek(0)
    print({list(map(json.dumps, answers))!r}[min(len(runs.readlines()), {len(answers) - 1})])
    info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    print(json.dumps([sys.argv[1:], os.getcwd(), os.environ.get("TEAM"), info]), file=runs)
"""
    lab.write("bin/login", script, 0o700)
    fields = {"command": "./bin/login", "interactiveMode": "IfAvailable"} | fields
    return {"exec": {"apiVersion": PLUGIN_API, **fields}}


def plugin_runs(lab):
    return [json.loads(line) for line in (lab.folder / "runs").read_text().splitlines()]


def test_a_token_file_is_trimmed_found_beside_the_kubeconfig_and_preferred(lab):
    lab.write("token.txt", lab.cluster.tokens["alice"] + "\r\n")
    bob = {"token": lab.cluster.tokens["bob"]}
    for user, name in [
        ({"tokenFile": "token.txt"}, "alice"),
        ({"tokenFile": "token.txt"} | bob, "alice"),
        ({"tokenFile": "gone.txt"} | bob, "bob"),
    ]:
        lab.use(user)
        assert lab.identity()["username"] == name


def test_impersonation(lab, admin):
    extra = {"example.com/reason": ["night", "on call"]}
    more = {"as-uid": "7", "as-groups": ["audit", "a,b"], "as-user-extra": extra}
    lab.use(admin | {"as": "zoë"} | more)
    groups = ["audit", "a,b", "system:authenticated"]
    assert lab.identity() == {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}

    lab.use(admin | {"as": "auditor"})
    assert "Forbidden" in lab.kubectl("get", "--raw=/api/v1/services", check=False).stderr
    assert lab.deps(status=1).startswith("error: Forbidden: ")


def test_a_client_certificate_and_its_place_before_a_plugin(lab):
    lab.write("tls/me.crt", CERTIFICATE)
    lab.write("tls/me.key", KEY)
    files = {"client-certificate": "tls/me.crt", "client-key": "tls/me.key"}
    data = {"client-certificate-data": encoded(CERTIFICATE), "client-key-data": encoded(KEY)}
    for user in (files, data | plugin(lab, {"token": lab.cluster.tokens["bob"]})):
        lab.use(user)
        assert lab.identity()["username"] == "carol"
    assert not (lab.folder / "runs").exists()


def test_a_plugin_is_run_as_kubectl_runs_it(lab):
    fields = {"args": ["a b"], "env": [{"name": "TEAM", "value": "x"}], "provideClusterInfo": True}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}
    lab.use(plugin(lab, {"token": lab.cluster.tokens["alice"]}, **fields), extensions=[extension])
    assert lab.identity()["username"] == "alice"
    ours, kubectls = plugin_runs(lab)
    assert ours == kubectls

    lab.use(plugin(lab, {"clientCertificateData": CERTIFICATE, "clientKeyData": KEY}))
    assert lab.identity()["username"] == "carol"


def test_a_plugin_runs_again_only_when_its_token_is_rejected_or_has_expired(lab):
    tokens = lab.cluster.tokens
    expired = {"token": tokens["alice"], "expirationTimestamp": "2020-01-01T00:00:00Z"}
    lab.use(plugin(lab, {"token": "revoked"}, expired, {"token": tokens["bob"]}))
    transport = load_connection(None).transport
    assert [lab.our_identity(transport)["username"] for _ in range(3)] == ["alice", "bob", "bob"]
    assert len(plugin_runs(lab)) == 3


def test_a_failing_plugin_is_heard_and_nothing_else_is(lab):
    lab.use(plugin(lab, {}, command="sh", args=["-c", "echo 'session ended. ' >&2; exit 3"]))
    assert lab.deps(status=1) == (
        "session ended. error: Unauthorized: the credential plugin 'sh' of user 'me' "
        "ended with status 3; log in again"
    )
    lab.use(plugin(lab, {}, command="no-such-login", installHint="ask the platform team"))
    assert failure().endswith("is not on PATH; ask the platform team")
    lab.use(plugin(lab, {"clientKeyData": "hunter2"}))
    assert "printed no ExecCredential" in failure()


def test_merged_files_each_keep_their_own_folder(lab):
    lab.write("a/ca.crt", lab.cluster.ca_file.read_text())
    lab.write("b/token", lab.cluster.tokens["alice"])
    first = lab.config(certificate_authority="ca.crt") | {"users": None, "current-context": ""}
    second = lab.config({"tokenFile": "token"}, server=f"https://{LOOPBACK}:{free_port()}")
    texts = {"empty": "", "a/config": yaml.safe_dump(first), "b/config": json.dumps(second)}
    paths = [lab.folder / "missing", *(lab.write(*item) for item in texts.items())]
    lab.set(KUBECONFIG=os.pathsep.join(map(str, paths)))
    assert lab.identity()["username"] == "alice"


def test_ways_to_trust_the_server(lab, admin):
    data = encoded(lab.cluster.ca_file.read_text())
    by_other_name = f"https://{ANY_ADDRESS}:{lab.cluster.port}/"
    for fields in [
        {"certificate_authority": None, "certificate_authority_data": data},
        {"server": by_other_name, "tls_server_name": "kubernetes.default"},
        {"certificate_authority": "", "insecure_skip_tls_verify": True},
    ]:
        lab.use(admin, **fields)
        assert lab.identity()["username"] == "admin"
    assert lab.deps(status=0) == ""

    for fields in [{"server": by_other_name}, {"certificate_authority": None}]:
        lab.use(admin, **fields)
        assert "x509" in lab.kubectl("get", "--raw=/api", check=False).stderr
        assert "its certificate is not trusted" in failure()


def test_a_user_with_no_body_behind_kubectl_proxy_and_a_path(lab):
    port = free_port()
    flags = [f"--kubeconfig={lab.cluster.kubeconfig}", f"--port={port}", "--api-prefix=/k8s/"]
    with Server([tool("kubectl"), "proxy", *flags], env=lab.env, log=lab.folder / "log") as proxy:
        proxy.wait_until(lambda: "Starting to serve" in proxy.log.read_text())
        lab.use(server=f"http://{LOOPBACK}:{port}/k8s", certificate_authority=None)
        assert lab.kubectl("get", "services", "--output=name").stdout == "service/kubernetes\n"
        assert lab.deps(status=0) == ""


@pytest.mark.parametrize("login", ["", "me:p%40ss@"])
@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_beats_no_proxy_and_the_proxy_looks_up_the_name(lab, admin, scheme, login):
    with ForwardProxy(lab.cluster.port, lab.server_tls() if scheme == "https" else None) as proxy:
        lab.set(NO_PROXY="*")
        url = f"{scheme}://{login}{proxy.address}"
        lab.use(
            admin | {"as": "a", "as-groups": ["b", "c"]},
            server=f"https://localhost:{lab.cluster.port}",
            proxy_url=url,
            tls_server_name="kubernetes",
        )
        assert lab.identity()["groups"][:2] == ["b", "c"]
    assert proxy.asked == [("localhost", login and "me:p@ss")] * 2


@pytest.mark.parametrize(
    ("host", "variables", "is_used"),
    [
        (LOOPBACK, {"HTTPS_PROXY": "http://{proxy}"}, False),
        (ANY_ADDRESS, {"HTTPS_PROXY": "socks5://{proxy}"}, True),
        (ANY_ADDRESS, {"https_proxy": "{proxy}"}, True),
        (ANY_ADDRESS, {"HTTP_PROXY": "{proxy}", "ALL_PROXY": "{proxy}"}, False),
        (ANY_ADDRESS, {"HTTPS_PROXY": "{proxy}", "no_proxy": "a, 0.0.0.0/8"}, False),
        (ANY_ADDRESS, {"HTTPS_PROXY": "{proxy}", "NO_PROXY": "0.0.0.0:{port}"}, False),
        (ANY_ADDRESS, {"HTTPS_PROXY": "{proxy}", "NO_PROXY": "0.0.0.0:1", "no_proxy": "*"}, True),
    ],
)
def test_the_environments_proxy(lab, admin, host, variables, is_used):
    port = lab.cluster.port
    with ForwardProxy(port) as proxy:
        lab.set(**{k: v.format(proxy=proxy.address, port=port) for k, v in variables.items()})
        lab.use(admin, server=f"https://{host}:{port}", tls_server_name="kubernetes")
        lab.identity()
    assert proxy.asked == [(host, "")] * 2 * is_used


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_dead_proxy_is_named_without_its_login(lab, admin, scheme):
    address = f"{LOOPBACK}:{free_port()}"
    lab.use(admin, proxy_url=f"{scheme}://me:hunter2@{address}")
    source = f"proxy-url in {lab.folder / 'kubeconfig'}"
    assert failure().endswith(
        f"through the proxy {scheme}://{address} (from {source}): Connection refused; "
        "check the proxy and the context"
    )


@pytest.mark.parametrize(
    ("user", "cluster_fields", "words"),
    [
        ({"token": "hunter2\nx"}, {}, "would hold a line end"),
        ({"tokenFile": "gone"}, {}, "tokenFile 'gone' can't be read"),
        ({"client-certificate-data": encoded(CERTIFICATE)}, {}, "has no key"),
        (dict.fromkeys(["client-certificate-data", "client-key-data"], "eA=="), {}, "not a pair"),
        ({"auth-provider": {"name": "gcp"}}, {}, "gke-gcloud-auth-plugin"),
        ({"token": "hunter2"}, {"certificate_authority": "kubeconfig"}, "has no certificate"),
    ],
)
def test_what_kubectl_refuses_gets_a_plain_error(lab, user, cluster_fields, words):
    lab.use(user, **cluster_fields)
    assert lab.kubectl("get", "--raw=/api", check=False).returncode
    assert words in failure()
    assert "hunter2" not in failure()


def test_a_pods_service_account(lab, monkeypatch):
    lab.write("account/ca.crt", lab.cluster.ca_file.read_text())
    lab.write("account/namespace", "ops")
    token = lab.write("account/token", "rotated-out")
    monkeypatch.setattr("kubesynth.graph.connection.contexts.SERVICE_ACCOUNT", token.parent)
    lab.set(KUBECONFIG="", HOME=lab.folder, POD_NAMESPACE="")
    lab.set(KUBERNETES_SERVICE_HOST=LOOPBACK, KUBERNETES_SERVICE_PORT=lab.cluster.port)
    connection = load_connection(None)
    assert connection.transport.request("GET", "/api", {}).status == 401
    token.unlink()
    assert connection.transport.request("GET", "/api", {}).status == 401
    token.write_text(lab.cluster.tokens["bob"])
    assert lab.our_identity(connection.transport)["username"] == "bob"
    assert connection.namespace == "ops"


@pytest.fixture
def issuer(lab):
    with running_issuer(lab.server_tls()) as url:
        yield url


def logins(lab):
    ours = load_connection(None).transport.request("GET", "/echo", {}).json()
    return ours["login"], json.loads(lab.kubectl("get", "--raw=/echo").stdout)["login"]


def test_a_password(lab, issuer):
    lab.use({"username": "zoë", "password": "a:€"}, server=issuer)
    assert logins(lab) == (f"Basic {encoded('zoë:a:€')}",) * 2


def test_an_oidc_token_is_renewed_from_a_trusted_issuer_and_saved_for_kubectl(lab, issuer):
    settings = {"idp-issuer-url": issuer, "client-id": "lab", "id-token": id_token(1)}
    settings["refresh-token"] = "first"
    lab.use({"auth-provider": {"name": "oidc", "config": settings}}, server=issuer)
    assert failure().startswith("Unauthorized: the OIDC token of user 'me' has expired")

    settings["idp-certificate-authority"] = str(lab.cluster.ca_file)
    lab.use({"auth-provider": {"name": "oidc", "config": settings}}, server=issuer)
    assert logins(lab) == (f"Bearer {FRESH_ID_TOKEN}",) * 2
    saved = lab.folder / "kubeconfig"
    assert "refresh-token: second" in saved.read_text()
    assert saved.stat().st_mode & 0o777 == 0o600
