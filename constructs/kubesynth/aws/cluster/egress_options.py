"""What `egress` means for an EKS cluster's nodes and addons."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from kubesynth.addons.egress_options import Egress, EgressSettings
from kubesynth.aws.cluster.addon_options import CoreAddonSettings
from kubesynth.aws.nodes.layout import NodeLayoutSettings
from kubesynth.aws.nodes.user_data import NodeEgress
from kubesynth.catalog.aws import domain_of
from kubesynth.catalog.eks_addons import known_addon
from kubesynth.core.options import is_token, rule
from kubesynth.errors import Problem


class EksEgressSettings(CoreAddonSettings, EgressSettings, NodeLayoutSettings):
    foreign_names: ClassVar[Mapping[str, str]] = {
        **NodeLayoutSettings.foreign_names,
        **{name: f"put it under egress, as egress.{name}" for name in Egress.model_fields},
    }

    def node_egress(self) -> NodeEgress:
        """What is known now. `Eks` adds the proxy's login and the cluster's own addresses."""
        if self.egress is None:
            return NodeEgress()
        mirrors = {host: _api_root(to) for host, to in self.egress.image_mirrors().items()}
        return NodeEgress(self.egress.proxy, self.egress.no_proxy, self.egress.private_ca, mirrors)

    @rule
    def a_login_reaches_the_nodes(self) -> Iterator[Problem]:
        if self.egress and self.egress.proxy and self.egress.proxy_login_variable:
            yield Problem(
                ("egress", "proxy_login_variable"),
                "goes into the nodes' user data, which anyone who may describe launch templates "
                "can read; give a login that opens nothing else, or admit the VPC without one",
                warning=True,
            )

    @rule
    def aws_is_reached_without_the_ca(self) -> Iterator[Problem]:
        if not (self.egress and self.egress.proxy and self.egress.private_ca):
            return
        region = self.region if self.region and not is_token(self.region) else "<region>"
        hosts = [f"{service}.{region}.{domain_of(region)}" for service in ("ec2", "sts")]
        if proxied := [host for host in hosts if not self.egress.is_direct(host)]:
            yield Problem(
                ("egress", "private_ca"),
                "reaches neither a node's first calls nor the VPC CNI, so nodes never join if the "
                f"proxy inspects {' or '.join(proxied)}; let those pass uninspected, or give them "
                "VPC endpoints and add them to no_proxy",
                warning=True,
            )

    @rule
    def egress_reaches_every_addon(self) -> Iterator[Problem]:
        if self.egress is None:
            return
        for name in self.addons:
            if not known_addon(name).suits_a_proxy and (message := self.egress.missed_by(name)):
                yield Problem(("addons", name), message, warning=True)


def _api_root(mirror: str) -> str:
    host, _, path = mirror.partition("/")
    return f"https://{host}/v2/{path}" if path else f"https://{host}"
