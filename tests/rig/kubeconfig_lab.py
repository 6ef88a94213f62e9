"""Writes kubeconfigs for a test's API server, and asks it who kubectl and kubesynth each are."""

import json
import os
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kubesynth.graph.connection.contexts import load_connection
from tests.rig.tools import run, tool
from tests.support import run_cli

_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_REVIEW = json.dumps({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"})


def self_signed(name):
    """A client's certificate, which is its own authority, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    day, pem = timedelta(days=1), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    certificate = builder.sign(key, hashes.SHA256())
    return certificate.public_bytes(pem).decode(), key.private_bytes(pem, *plain).decode()


class Lab:
    def __init__(self, cluster, folder, monkeypatch):
        self.cluster, self.folder, self.env = cluster, folder, dict(cluster.env)
        self._monkeypatch = monkeypatch
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)

    def set(self, **variables):
        for name, value in variables.items():
            self.env[name] = str(value)
            self._monkeypatch.setenv(name, str(value))

    def config(self, user=None, **cluster):
        """A cluster's fields are given with _ for -."""
        fields = {"server": self.cluster.url, "certificate-authority": str(self.cluster.ca_file)}
        fields |= {name.replace("_", "-"): value for name, value in cluster.items()}
        return {
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me"}}],
            "clusters": [{"name": "lab", "cluster": fields}],
            "users": [{"name": "me"} | ({} if user is None else {"user": user})],
        }

    def use(self, user=None, **cluster):
        self.set(KUBECONFIG=self.write("kubeconfig", json.dumps(self.config(user, **cluster))))

    def write(self, name, text, mode=0o600):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def server_tls(self):
        """The API server's own certificate, for another server on loopback."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cluster.ca_file, self.cluster.ca_file.with_suffix(".key"))
        return context

    def kubectl(self, *args, **options):
        return run([tool("kubectl"), *args], env=self.env, **options)

    def kubectls_identity(self):
        answer = self.kubectl("create", "--raw", _REVIEWS, "--filename=-", input=_REVIEW)
        return json.loads(answer.stdout)["status"]["userInfo"]

    def our_identity(self, transport=None):
        transport = transport or load_connection(None).transport
        headers = {"Content-Type": "application/json"}
        answer = transport.request("POST", _REVIEWS, headers, _REVIEW.encode())
        assert answer.status == 201, answer.data
        return answer.json()["status"]["userInfo"]

    def identity(self):
        """Who both are, once that is seen to be the same."""
        ours = self.our_identity()
        assert ours == self.kubectls_identity()
        return ours

    def deps(self, status):
        """What the real command printed on standard error, after the cluster's name."""
        result = run_cli("deps", "--live")
        assert result.returncode == status, result.stderr
        return "".join(
            line for line in result.stderr.splitlines() if not line.startswith("Reading cluster")
        )
