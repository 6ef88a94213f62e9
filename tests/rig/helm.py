"""A chart repository of stand-in charts, and the releases that Helm recorded in a cluster."""

import base64
import gzip
import io
import json
import tarfile
from typing import NamedTuple

from werkzeug import Request, Response

from tests.rig import stand_in_karpenter, stand_in_kyverno

# Helm waits for this, so a release fails unless the cluster can run pods.
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec: {containers: [{name: main, image: "{{ .Chart.Name }}:{{ .Chart.Version }}"}]}
"""
# As in Karpenter's real chart, its pods have an account and take annotations.
WITH_AN_ACCOUNT = """
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "{{ .Values.serviceAccount.name }}"
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata:
      labels: {app: "{{ .Release.Name }}"}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: "{{ .Values.serviceAccount.name }}"
      containers: [{name: main, image: "{{ .Chart.Name }}:{{ .Chart.Version }}"}]
"""
# As in the agent's real chart, there is a claim unless env zero hosts the state. No driver runs
# here to bind it, and Helm waits for that, so it comes with its volume.
STATE_CLAIM = "env0-state-volume-claim"
STATE_VOLUME = """
{{ if not (hasKey .Values "env0StateEncryptionKey") }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: env0-state-volume-claim}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: env0-state-sc
  volumeName: "state-{{ .Release.Namespace }}"
  resources: {requests: {storage: 300Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: "state-{{ .Release.Namespace }}"
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: env0-state-sc
  capacity: {storage: 300Gi}
  csi: {driver: efs.csi.aws.com, volumeHandle: stand-in}
{{ end }}
"""


class ChartRepository:
    """A WSGI application. Each of its charts takes any values, and makes one Deployment."""

    def __init__(self):
        self._charts = {}

    def stage(self, terraform, stack, url):
        """Readies `terraform` to apply `stack`, with its charts taken from here, at `url`."""
        releases = stack.get("resource", {}).get("helm_release", {})
        # One with no repository is a folder beside the stack, and is installed as it is.
        releases = {name: body for name, body in releases.items() if "repository" in body}
        for release in releases.values():
            name, version = release["chart"], release["version"]
            chart = {"apiVersion": "v2", "name": name, "version": version}
            self._charts[f"{name}-{version}.tgz"] = chart
        overrides = {name: {"repository": url} for name in releases}
        override = {"resource": {"helm_release": overrides}} if overrides else {}
        return terraform.write(stack).write(override, "charts_override.tf.json").init()

    @Request.application
    def __call__(self, request):
        file = request.path.rsplit("/", 1)[1]
        if file in self._charts:
            return Response(_package(self._charts[file]))
        entries = {}
        for archive, chart in self._charts.items():
            entries.setdefault(chart["name"], []).append({**chart, "urls": [archive]})
        index = json.dumps({"apiVersion": "v1", "entries": entries})
        return Response(index) if file == "index.yaml" else Response(status=404)


def _package(chart):
    packed = io.BytesIO()
    files = {"Chart.yaml": json.dumps(chart), "templates/deployment.yaml": DEPLOYMENT}
    if chart["name"] == "env0-agent":
        files["templates/state-volume.yaml"] = STATE_VOLUME
    elif chart["name"] == "kyverno":
        files |= stand_in_kyverno.TEMPLATES
    elif chart["name"] == "karpenter":
        files["templates/deployment.yaml"] = WITH_AN_ACCOUNT
    elif chart["name"] == "karpenter-crd":
        files |= stand_in_karpenter.CRD_TEMPLATES
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{chart['name']}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def finish_a_deployment(cluster):
    """A finished pod stays on its node, and so keeps the claim's protection in force."""
    spec = {
        "nodeName": "a-node",
        "restartPolicy": "Never",
        "containers": [{"name": "deployment", "image": "agent"}],
        "volumes": [{"name": "state", "persistentVolumeClaim": {"claimName": STATE_CLAIM}}],
    }
    pod = {"metadata": {"name": "deployment", "labels": {"env0": "agent-deployment"}}, "spec": spec}
    pods, may_start = "/api/v1/namespaces/env0-agent/pods", cluster.may_start
    cluster.may_start = lambda other: other["metadata"]["name"] != "deployment" and may_start(other)
    cluster.request("POST", pods, pod).raise_for_status()
    done = {"status": {"phase": "Succeeded"}}
    cluster.request("PATCH", f"{pods}/deployment/status", done).raise_for_status()


class Release(NamedTuple):
    name: str
    namespace: str
    version: str
    status: str
    values: dict


def releases(cluster):
    """The newest revision of each release, by the name of its chart."""
    secrets = cluster.request("GET", "/api/v1/secrets", labelSelector="owner=helm").json()
    records = [
        json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"]))))
        for secret in secrets["items"]
    ]
    return {
        record["chart"]["metadata"]["name"]: Release(
            record["name"],
            record["namespace"],
            record["chart"]["metadata"]["version"],
            record["info"]["status"],
            record.get("config", {}),
        )
        for record in sorted(records, key=lambda record: record["version"])
    }
