"""Hetzner Cloud's CSI driver, as a chart."""

import os
import re

import cdk8s
from constructs import Construct

from kubesynth.catalog.hcloud import DRIVER_NAME, Change, Release
from kubesynth.core.component import takes_options
from kubesynth.delivery.chart import Chart
from kubesynth.errors import InputError, Problem
from kubesynth.hcloud.manifests import manifests
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.kubernetes.manifest import Manifest
from kubesynth.kubernetes.objects import SecretChart

_TOKEN_LENGTH = 64


class HcloudCsi(Chart):
    """Hetzner Cloud's CSI driver, in the release that suits the cluster.

    To change what no option covers, patch `controller`, `node_plugin`, `csi_driver`,
    `service_account`, `cluster_role` or one of `storage_classes`.
    """

    @takes_options(HcloudCsiOptions)
    def __init__(self, scope: Construct, id: str, options: HcloudCsiOptions) -> None:
        super().__init__(scope, id, options)
        self.driver_version = options.release.version
        objects = manifests(options)
        if options.create_namespace:
            self.add(objects.pop(0))
        self._add_secret(options)
        added = [
            (manifest["kind"], manifest["metadata"], self.add(manifest)) for manifest in objects
        ]
        by_kind = {kind: child for kind, _, child in added}
        self.service_account = by_kind["ServiceAccount"]
        self.cluster_role = by_kind["ClusterRole"]
        self.csi_driver = by_kind["CSIDriver"]
        self.controller = by_kind.get("Deployment") or by_kind["StatefulSet"]
        self.node_plugin = by_kind["DaemonSet"]
        self.storage_classes: dict[str, cdk8s.ApiObject] = {
            metadata["name"]: child for kind, metadata, child in added if kind == "StorageClass"
        }
        if self.delivery:
            self.delivery.output("hcloud_csi_driver_name", DRIVER_NAME, "The CSI driver's name.")

    def _add_secret(self, options: HcloudCsiOptions) -> None:
        if options.token_env:
            token = _read_token(options.token_env, options.release)
            SecretChart(self).add(_token_secret(options, token))
        elif self.delivery and not options.use_existing_secret:
            token = self.delivery.secret_variable("hcloud_token", "A Hetzner Cloud API token.")
            self.add(_token_secret(options, token))


def _read_token(variable: str, release: Release) -> str:
    """No message shows the token."""
    # A token read from a file ends in a newline, which the driver would send to the API.
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        message = (
            f"{variable} has white space or a character outside ASCII in it; copy the token again"
            if token
            else f"{variable} is unset or empty; export it with your Hetzner Cloud API token"
        )
        raise InputError([Problem(("token_env",), message)])
    if len(token) != _TOKEN_LENGTH and not release.has(Change.ANY_TOKEN_LENGTH):
        message = (
            f"{variable} has {len(token)} characters, and driver {release.version} starts only "
            f"with {_TOKEN_LENGTH}; copy the token again"
        )
        raise InputError([Problem(("token_env",), message)])
    return token


def _token_secret(options: HcloudCsiOptions, token: str) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": options.token_secret, "namespace": options.namespace},
        "stringData": {options.secret_key: token},
    }
