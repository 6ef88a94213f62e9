"""Karpenter's roles and releases, in an order that applies at once and strands no instance."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.helm import add_release, hidden_values, set_text
from kubesynth.addons.secrets import with_secret_variables
from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.contract import AwsAddOn
from kubesynth.aws.addons.karpenter.destroy_guard import add_destroy_guard
from kubesynth.aws.addons.karpenter.interruptions import add_interruption_queue
from kubesynth.aws.addons.karpenter.policy import controller_policy
from kubesynth.aws.addons.karpenter.pool import node_class, node_pool
from kubesynth.aws.addons.karpenter.spec import ROLE, SPEC, KarpenterSwitch
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.iam.roles import add_node_role
from kubesynth.aws.nodes.placement import sure_nodes_for
from kubesynth.aws.nodes.user_data import user_data
from kubesynth.aws.part import Role
from kubesynth.aws.pod_role import PodRole
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.charts import HelmChart
from kubesynth.catalog.karpenter import CONTROLLER, CRDS, NODES
from kubesynth.core.secret_check import SECRET_VARIABLE
from kubesynth.core.tokens import is_list_token
from kubesynth.terraform.bindings import aws, helm
from kubesynth.terraform.core import TerraformAsset, TerraformLocal, TerraformResource
from kubesynth.terraform.text import literal, yaml_document

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.aws_iam_instance_profile import IamInstanceProfile
    from kubesynth.terraform.resource_types.aws_sqs_queue import SqsQueue
    from kubesynth.terraform.resource_types.helm_release import Release

# For the nodes to drain and end.
_UNINSTALL_SECONDS = 1800


class Karpenter(AwsAddOn):
    """Starts nodes for deployments. `AwsAgentStack` adds it for `autoscaling="karpenter"`."""

    _spec = SPEC

    role: Role
    node_role: Role
    instance_profile: "IamInstanceProfile"
    queue: "SqsQueue"
    crds: "Release"
    release: "Release"
    # The release that holds the node class and the pool.
    nodes: "Release"

    def __init__(
        self,
        scope: Construct,
        id: str,
        settings: KarpenterSwitch,
        spec: ClusterSpec,
        eks: Eks,
        *,
        subnet_ids: list[str],
        volumes: Sequence[TerraformResource],
    ) -> None:
        """No node can drain without `volumes`, the drivers that unmount its pods' volumes."""
        self._cluster, self._options, self._eks = spec, settings.karpenter_options(), eks
        self._subnet_ids, self._version = subnet_ids, settings.karpenter_version()
        super().__init__(scope, id, depends_on=volumes)

    def helm_release(self) -> HelmRelease:
        self.queue = add_interruption_queue(self, self.cluster_name)
        placed = replace(SPEC, user_values=self._options.helm_values)
        spread = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone"}
        values = {
            "settings": {
                "clusterName": self.cluster_name,
                "clusterEndpoint": self._eks.endpoint,
                "interruptionQueue": self.queue.name,
            },
            # Helm waits for every replica, and each needs a node of its own.
            "replicas": min(2, sure_nodes_for(self._cluster, placed)),
            "topologySpreadConstraints": [{**spread, "whenUnsatisfiable": "ScheduleAnyway"}],
            "controller": {
                # It can't ask the metadata service, which answers no pod.
                "env": [{"name": "AWS_REGION", "value": self.region}],
                "resources": {"requests": {"cpu": "250m", "memory": "512Mi"}},
            },
            **SPEC.controller.values_for(self._eks.controller_scheduling),
        }
        return self._release_of(CONTROLLER, values=values, user_values=self._options.helm_values)

    def iam_role(self) -> PodRole:
        self.node_role = self._add_node_role()
        policy = controller_policy(
            partition=self.partition,
            region=self.region,
            cluster_name=self.cluster_name,
            cluster_arn=self._eks.cluster.arn,
            node_role_arn=self.node_role.arn,
            queue_arn=self.queue.arn,
            disk_key=self._cluster.keys.key_for("disks"),
        )
        return replace(ROLE, policy=policy)

    def before_release(self) -> Sequence[TerraformResource]:
        self.instance_profile = self.add(
            aws.iam_instance_profile.IamInstanceProfile,
            "nodes",
            name=self.derived_name(self.cluster_name, "karpenter-nodes"),
            role=self.node_role.resource.name,
            tags=self.tags(),
        )
        may_join = self.add(
            aws.eks_access_entry.EksAccessEntry,
            "nodes",
            cluster_name=self._eks.cluster_name,
            principal_arn=self.node_role.arn,
            type="EC2_LINUX",
            tags=self.tags(),
        )
        first = [self.instance_profile, may_join, *self.node_role.grants, *self.prerequisites]
        # Helm never upgrades the CRDs in the controller's own chart.
        self.crds = add_release(self, self._release_of(CRDS), "crds", depends_on=first)
        return [self.crds]

    def after_release(self) -> Sequence[TerraformResource]:
        self.release.add_override("skip_crds", True)
        aws_cli = self._cluster.caller.aws_cli(self.region)
        guard = add_destroy_guard(self, self.cluster_name, aws_cli, [self.release])
        # A kubernetes_manifest can't be planned before its CRD exists, and a release can.
        source = str(Path(__file__).with_name("chart"))
        chart = TerraformAsset(self, "chart", path=source, asset_hash=NODES.name)
        objects = {"nodeClass": self._node_class(), "nodePool": node_pool(self._options)}
        hidden = self._take_out_secrets(objects["nodeClass"]["spec"])
        self.nodes = self.add(
            helm.release.Release,
            "nodes",
            name=NODES.name,
            namespace=ROLE.namespace,
            chart=f"./{chart.path}",
            version=NODES.version,
            values=[yaml_document(objects)],
            set_sensitive=hidden or None,
            # An uninstall waits for the node class, which Karpenter holds until its nodes are gone.
            wait=True,
            timeout=_UNINSTALL_SECONDS,
            depends_on=[guard],
        )
        return [self.nodes]

    def _take_out_secrets(self, node_class: dict[str, Any]) -> list[Any]:
        """A plan shows a release's `values`, and user data may hold a secret variable."""
        has_login = self._cluster.egress and self._cluster.egress.proxy_login_variable
        if not (has_login or SECRET_VARIABLE.search(str(self._options.user_data))):
            return []
        text = self.add(TerraformLocal, "user_data", expression=literal(node_class.pop("userData")))
        return hidden_values({"nodeClass.spec.userData": set_text(text.as_string)})

    def _release_of(self, chart: HelmChart, **values: Any) -> HelmRelease:
        return HelmRelease(
            name=chart.name,
            namespace=ROLE.namespace,
            create_namespace=False,
            repository=chart.repository,
            chart=chart.name,
            version=self._version,
            **values,
        )

    def _add_node_role(self) -> Role:
        name = self.derived_name(self.cluster_name, "karpenter-nodes")
        policies = [*self._cluster.node_policy_arns, *self._options.node_policy_arns]
        return add_node_role(self, name, policies)

    def _node_class(self) -> dict[str, Any]:
        options = self._options
        own = with_secret_variables(self, options.user_data)
        return node_class(
            options,
            instance_profile=self.instance_profile.name,
            subnet_terms=self._subnet_terms(),
            cluster_security_group=self._eks.security_group_id,
            disk_key=self._cluster.keys.key_for("disks"),
            tags={**self._cluster.tags, "Name": f"{self.cluster_name}-karpenter", **options.tags},
            user_data=user_data(options.ami_family, own, self._eks.node_egress),
        )

    def _subnet_terms(self) -> object:
        ids = self._subnet_ids
        if not is_list_token(ids):
            return [{"id": id} for id in ids]
        given = self.add(TerraformLocal, "subnet_ids", expression=ids).friendly_unique_id
        terms = f"${{[for id in local.{given} : {{id = id}}]}}"
        return self.add(TerraformLocal, "subnet_terms", expression=terms).as_list
