"""A real Kubernetes control plane on loopback. It has no kubelet, so no container runs."""

import contextlib
import json
import queue
import secrets
import threading
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.rig.processes import LOOPBACK, Server, free_port, wait_until
from tests.rig.tools import environment, run, tool

ADMIN = "admin"
MERGE, APPLY = "application/merge-patch+json", "application/apply-patch+yaml"

# On one thread each, with fewer sweeps for garbage and no queues for fairness, the servers start
# for two thirds of the CPU time.
THRIFT = {"GOMAXPROCS": "1", "GOGC": "400"}
NO_FAIRNESS = "--enable-priority-and-fairness=false"
API_SERVER_FLAGS = {
    "1.17": ["--insecure-port=0"],
    "1.22": [NO_FAIRNESS],
    "1.34": [
        NO_FAIRNESS,
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ],
}
CONTROLLER_FLAGS = {"1.17": ["--port=0"], "1.22": ["--port=0"], "1.34": []}


class Cluster:
    """etcd and kube-apiserver, running for as long as the `with` lasts.

    `controllers` adds the controller manager, which makes ReplicaSets, Jobs and Pods.
    `ready_pods` marks each Pending pod Running and Ready, if `self.may_start(pod)` agrees.
    `users` have a token and no rights: see `kubeconfig_for`. `flags` go to the API server.
    """

    def __init__(
        self, folder, version="1.34", *, controllers=False, ready_pods=False, users=(), flags=()
    ):
        self.folder = Path(folder)
        self.version = version
        self.may_start = lambda pod: True
        self.port = free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.ca_file = self.folder / "certs" / "apiserver.crt"
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, *users)}
        self.env = environment(self.folder / "home")
        self.kubeconfig = self.kubeconfig_for(ADMIN)
        self._controllers = controllers
        self._ready_pods = ready_pods
        self._flags = flags
        self._signing_key = self.folder / "service-accounts.key"
        self._running = contextlib.ExitStack()
        self._session = self._running.enter_context(requests.Session())
        self._session.trust_env = False

    def __enter__(self):
        try:
            self._start_api_server(self._start_etcd())
            if self._controllers:
                self._start_controllers()
            if self._ready_pods:
                self._running.enter_context(self._starting_pods())
        except BaseException:
            self._running.close()
            raise
        return self

    def __exit__(self, *_):
        self._running.close()

    def kubectl(self, *args, input=None, check=True, user=ADMIN):
        """Runs this version's kubectl, and returns the CompletedProcess."""
        command = [self._program("kubectl"), "--kubeconfig", self.kubeconfig_for(user), *args]
        return run(command, env=self.env, input=input, check=check)

    def get(self, *args):
        """What `kubectl get ARGS` finds, parsed."""
        return json.loads(self.kubectl("get", *args, "--output=json").stdout)

    def apply(self, *manifests, check=True):
        """With `kubectl apply`. For mere set-up, `store` is far cheaper."""
        # Not as a List, for which kubectl would fetch and parse the whole OpenAPI document.
        text = "\n".join(map(json.dumps, manifests))
        return self.kubectl("apply", "--filename=-", input=text, check=check)

    def store(self, *manifests):
        """Creates or updates each by a server-side apply. A new CRD's kind is waited for."""
        for each in manifests:
            metadata = each["metadata"]
            root, served = self.wait_for_kind(each["apiVersion"], each["kind"])
            if served["namespaced"]:
                root += f"/namespaces/{metadata.get('namespace', 'default')}"
            path = f"{root}/{served['name']}/{metadata['name']}"
            options = {"fieldManager": "test", "force": "true", "fieldValidation": "Strict"}
            answer = self.request("PATCH", path, each, media=APPLY, **options)
            assert answer.ok, answer.text

    def wait_for_kind(self, api_version, kind):
        """The root of its paths and its entry in discovery, once the server lists it."""
        root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"

        def served():
            listing = self.request("GET", root)
            entries = listing.json()["resources"] if listing.ok else []
            return next((e for e in entries if e["kind"] == kind and "/" not in e["name"]), None)

        return root, wait_until(served, f"{api_version} to serve {kind}")

    def request(self, method, path, body=None, *, user=ADMIN, media=None, **params):
        """One call to the API, far cheaper than kubectl. By default PATCH is a merge patch."""
        media = media or (MERGE if method == "PATCH" else "application/json")
        return self._session.request(
            method,
            self.url + path,
            json=body,
            params=params,
            headers={"Authorization": f"Bearer {self.tokens[user]}", "Content-Type": media},
            verify=str(self.ca_file),
            stream="watch" in params,
            timeout=None if "watch" in params else 120,
        )

    def create_namespace(self, name, labels=None):
        """A namespace that admits pods at once: it has its default service account."""
        namespace = {"metadata": {"name": name, "labels": labels or {}}}
        self.request("POST", "/api/v1/namespaces", namespace).raise_for_status()
        account = {"metadata": {"name": "default"}}
        created = self.request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", account)
        # The controller manager may have been quicker.
        assert created.status_code in (201, 409), created.text

    def kubeconfig_for(self, user):
        """The path of a kubeconfig whose one context, "test", acts as `user`."""
        server = {"server": self.url, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "current-context": "test",
        }
        path = self.folder / f"{user}.kubeconfig"
        if not path.exists():
            path.touch(mode=0o600)
            path.write_text(json.dumps(config))
        return path

    def _program(self, name):
        return tool(name, f"kubernetes-{self.version}")

    def _start(self, program, *flags, **variables):
        log, env = self.folder / f"{Path(program).name}.log", self.env | variables
        return self._running.enter_context(Server([program, *flags], env=env, log=log))

    def _answers(self, path):
        with contextlib.suppress(OSError):
            return self.request("GET", path).ok
        return False

    def _start_etcd(self):
        clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        self._start(
            tool("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            **THRIFT,
        )
        return clients

    def _start_api_server(self, etcd_url):
        self._signing_key.write_bytes(_new_private_key())
        token_file = self.folder / "tokens.csv"
        token_file.write_text(
            "".join(
                f"{token},{user},{user},{'system:masters' if user == ADMIN else 'testers'}\n"
                for user, token in self.tokens.items()
            )
        )
        self._start(
            self._program("kube-apiserver"),
            f"--etcd-servers={etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={self.ca_file.parent}",
            f"--token-auth-file={token_file}",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            *API_SERVER_FLAGS[self.version],
            *self._flags,
            **THRIFT,
        ).wait_until(
            lambda: self._answers("/readyz") and self._answers("/api/v1/namespaces/default")
        )

    def _start_controllers(self):
        self._start(
            self._program("kube-controller-manager"),
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self.ca_file}",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            "--horizontal-pod-autoscaler-sync-period=1s",
            # Nodes made up by a test send no heartbeat, and this one would evict their pods.
            "--controllers=*,-nodelifecycle",
            *CONTROLLER_FLAGS[self.version],
            **THRIFT,
        ).wait_until(lambda: self._answers("/api/v1/namespaces/default/serviceaccounts/default"))

    @contextlib.contextmanager
    def _starting_pods(self):
        events, stopped = queue.SimpleQueue(), threading.Event()
        # The watch ends with the server.
        threading.Thread(target=self._watch_pods, args=(events, stopped), daemon=True).start()
        starter = threading.Thread(target=self._start_pods, args=(events, stopped), daemon=True)
        starter.start()
        try:
            yield
        finally:
            stopped.set()
            starter.join()

    def _watch_pods(self, events, stopped):
        """The server ends a watch now and then. The next one begins with all pending pods."""
        query = {"watch": "true", "resourceVersion": "0", "fieldSelector": "status.phase=Pending"}
        while not stopped.is_set():
            with (
                contextlib.suppress(OSError),
                self.request("GET", "/api/v1/pods", **query) as watch,
            ):
                for line in watch.iter_lines(chunk_size=None) if watch.ok else ():
                    if line and (event := json.loads(line))["type"] != "ERROR":
                        events.put(event)
            stopped.wait(0.1)

    def _start_pods(self, events, stopped):
        pending = {}
        while not stopped.is_set():
            # Also with no event, since `may_start` may have changed its mind.
            with contextlib.suppress(queue.Empty):
                event = events.get(timeout=0.1)
                while True:
                    pod = event["object"]
                    pending[pod["metadata"]["uid"]] = pod
                    if event["type"] == "DELETED":
                        del pending[pod["metadata"]["uid"]]
                    event = events.get_nowait()
            for uid, pod in list(pending.items()):
                if self.may_start(pod) and self._mark_ready(pod).status_code in (200, 404, 409):
                    del pending[uid]

    def _mark_ready(self, pod):
        """Refused with 409 if the pod has changed since. The watch then brings it again."""
        conditions = [
            {"type": kind, "status": "True"} for kind in ("Initialized", "ContainersReady", "Ready")
        ]
        patch = {
            "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
            "status": {"phase": "Running", "conditions": conditions},
        }
        path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
        return self.request("PATCH", path, patch)


def _new_private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
