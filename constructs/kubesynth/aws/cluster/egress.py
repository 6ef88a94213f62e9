"""An EKS cluster behind a proxy: what is reached directly, and the VPC CNI's way to EC2."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kubesynth.addons.egress import ClusterEgress
from kubesynth.addons.secrets import Secrets
from kubesynth.aws.cluster.control_plane import ControlPlane
from kubesynth.aws.nodes.user_data import NodeEgress
from kubesynth.aws.options import EksOptions
from kubesynth.aws.part import AwsPart
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.aws import domain_of
from kubesynth.catalog.eks_addons import VPC_CNI
from kubesynth.terraform.bindings import kubernetes
from kubesynth.terraform.core import Fn, TerraformResource

_CNI = "aws-node"


class EksEgress:
    """Adds its resources to `part`."""

    def __init__(self, part: AwsPart, options: EksOptions, control_plane: ControlPlane) -> None:
        assert options.egress
        self._part, settings = part, options.egress
        inside = _inside(part, options, control_plane) if settings.proxy else []
        self.for_pods = ClusterEgress(settings, inside, nodes_use_mirror=True)
        self.for_nodes: NodeEgress = replace(
            ClusterSpec(options).node_egress(),
            proxy_url=self.for_pods.proxy_url(part),
            no_proxy=[".svc", ".cluster.local", *inside, *settings.no_proxy],
        )

    def route_cni(self, after: Sequence[TerraformResource]) -> list[TerraformResource]:
        """No node is ready until the CNI reaches EC2, and the addon takes no proxy.

        EKS keeps variables that another field manager sets on the addon's DaemonSet.
        """
        if VPC_CNI in self.for_pods.settings.exempt:
            return []
        secrets = Secrets(self._part, "vpc_cni", "kube-system", after)
        variables = self.for_pods.proxy_variables(self._part, secrets, f"{_CNI}-proxy")
        if not variables:
            return []
        if secrets.added:
            variables["EGRESS_REVISION"] = secrets.revision()
        module = kubernetes.env
        patch = self._part.add(
            module.Env,
            "vpc_cni",
            api_version="apps/v1",
            kind="DaemonSet",
            metadata=module.EnvMetadata(name=_CNI, namespace="kube-system"),
            container=_CNI,
            env=[_variable(name, source) for name, source in variables.items()],
            field_manager="kubesynth",
            # Takes over from a `kubectl set env`, which AWS's own guide tells users to run.
            force=True,
            depends_on=list(after),
        )
        return [patch]


def _variable(name: str, source: str | dict[str, str]) -> Any:
    module = kubernetes.env
    if isinstance(source, str):
        return module.EnvEnv(name=name, value=source)
    reference = module.EnvEnvValueFromSecretKeyRef(**source)
    return module.EnvEnv(name=name, value_from=module.EnvEnvValueFrom(secret_key_ref=reference))


def _inside(part: AwsPart, options: EksOptions, control_plane: ControlPlane) -> list[str]:
    cluster = control_plane.cluster
    return [
        *options.vpc_cidrs,
        cluster.get_string_attribute("kubernetes_network_config[0].service_ipv4_cidr"),
        Fn.lower(Fn.trimprefix(control_plane.endpoint, "https://")),
        # Mount targets. EFS's API has another name, and goes through the proxy.
        f".efs.{part.region}.{domain_of(options.region)}",
    ]
