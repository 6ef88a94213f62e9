"""Karpenter's roles and releases, in an order that applies at once and strands no instance."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.helm import add_release, hidden_values, set_text
from kubesynth.addons.secrets import with_secret_variables
from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.contract import AwsAddOn
from kubesynth.aws.addons.karpenter.options import KarpenterOptions
from kubesynth.aws.addons.karpenter.policy import controller_policy
from kubesynth.aws.addons.karpenter.pool import node_class, node_pool
from kubesynth.aws.addons.karpenter.spec import ROLE, SPEC, chart_version, described
from kubesynth.aws.cluster.control_plane import group_ids
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.iam.policies import allow, policy_text
from kubesynth.aws.iam.roles import add_node_role, outlast_updates
from kubesynth.aws.nodes.offerings import check_some_type_exists, look_up_release
from kubesynth.aws.nodes.placement import sure_nodes_for
from kubesynth.aws.nodes.user_data import user_data
from kubesynth.aws.option_types import LATEST
from kubesynth.aws.part import AwsPart, Role
from kubesynth.aws.pod_role import PodRole
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog.aws import architecture_of
from kubesynth.catalog.charts import HelmChart
from kubesynth.catalog.karpenter import CONTROLLER, CRDS, NODES, POOL_LABEL
from kubesynth.core.options import is_token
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
        options: KarpenterOptions,
        spec: ClusterSpec,
        eks: Eks,
        *,
        subnet_ids: list[str],
        volumes: Sequence[TerraformResource],
    ) -> None:
        """No node can drain without `volumes`, the drivers that unmount its pods' volumes."""
        self._cluster, self._options, self._eks = spec, options, eks
        self._subnet_ids = subnet_ids
        super().__init__(scope, id, depends_on=volumes)

    def helm_release(self) -> HelmRelease:
        self.queue = _add_interruption_queue(self, self.cluster_name)
        spread = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone"}
        values = {
            "settings": {
                "clusterName": self.cluster_name,
                "clusterEndpoint": self._eks.endpoint,
                "interruptionQueue": self.queue.name,
            },
            # Helm waits for every replica, and each needs a node of its own.
            "replicas": min(2, sure_nodes_for(self._cluster, described(self._options))),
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
        name = self.derived_name(self.cluster_name, "karpenter-nodes")
        policies = [*self._cluster.node_policy_arns, *self._options.node_policy_arns]
        self.node_role = add_node_role(self, name, policies)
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
        outlast_updates(may_join)
        self._eks.disk_key.allow_the_default(self, self.role)
        first = [self.instance_profile, may_join, *self.node_role.grants, *self.prerequisites]
        # Helm never upgrades the CRDs in the controller's own chart.
        self.crds = add_release(self, self._release_of(CRDS), "crds", depends_on=first)
        return [self.crds]

    def after_release(self) -> Sequence[TerraformResource]:
        self.release.add_override("skip_crds", True)
        aws_cli = self._cluster.caller.aws_cli(self.region)
        guard = _add_destroy_guard(self, self.cluster_name, aws_cli, [self.release])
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
        self._check_with_aws()
        self._eks.pool_resources = [guard, self.nodes]
        return [self.nodes]

    def _check_with_aws(self) -> None:
        """Karpenter would take a pool whose image or types don't exist, and start nothing."""
        options = self._options
        if options.ami_release != LATEST:
            is_arm = {"arm64"} == set(map(architecture_of, options.instance_types))
            look_up_release(
                self, self._cluster, options.as_group(), "arm64" if is_arm else "x86_64"
            )
        if options.instance_types:
            check_some_type_exists(self, options.instance_types)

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
            version=chart_version(self._options, self._cluster),
            **values,
        )

    def _node_class(self) -> dict[str, Any]:
        options = self._options
        own = with_secret_variables(self, options.user_data)
        return node_class(
            options,
            instance_profile=self.instance_profile.name,
            subnet_terms=self._subnet_terms(),
            security_group_ids=[
                *self._eks.node_security_group_ids,
                *group_ids(options.security_group_ids),
            ],
            metadata_hops=self._cluster.nodes.metadata_hops(),
            disk_key=self._cluster.keys.key_for("disks"),
            tags={**self._cluster.tags, "Name": f"{self.cluster_name}-karpenter", **options.tags},
            user_data=user_data(options.ami_family, own, self._eks.node_egress),
        )

    def _subnet_terms(self) -> object:
        ids = self._subnet_ids
        if not is_list_token(ids):
            return [{"id": id} for id in ids]
        given = self.add_local("subnet_ids", "", ids)
        terms = f"${{[for id in {given} : {{id = id}}]}}"
        return self.add(TerraformLocal, "subnet_terms", expression=terms).as_list


_EVENTS = {
    "ec2": [
        "EC2 Capacity Reservation Instance Interruption Warning",
        "EC2 Instance Rebalance Recommendation",
        "EC2 Instance State-change Notification",
        "EC2 Spot Instance Interruption Warning",
    ],
    "health": ["AWS Health Event"],
}


def _add_interruption_queue(part: AwsPart, cluster_name: str) -> Any:
    queue = part.add(
        aws.sqs_queue.SqsQueue,
        name=part.derived_name(cluster_name, "karpenter"),
        # A Spot node is gone two minutes after its warning.
        message_retention_seconds=300,
        sqs_managed_sse_enabled=True,
        tags=part.tags(),
    )
    arn, rule_arns = queue.arn, []
    for source, kinds in _EVENTS.items():
        rule = part.add(
            aws.cloudwatch_event_rule.CloudwatchEventRule,
            source,
            name=part.derived_name(cluster_name, f"karpenter-{source}"),
            event_pattern=json.dumps({"source": [f"aws.{source}"], "detail-type": kinds}),
            tags=part.tags(),
        )
        target = aws.cloudwatch_event_target.CloudwatchEventTarget
        part.add(target, source, rule=rule.name, target_id="karpenter", arn=arn)
        rule_arns.append(rule.arn)
    from_the_rules = allow(
        ["sqs:SendMessage"],
        Principal={"Service": "events.amazonaws.com"},
        Resource=arn,
        Condition={"ArnEquals": {"aws:SourceArn": rule_arns}},
    )
    only_over_tls = {
        "Effect": "Deny",
        "Action": ["sqs:*"],
        "Principal": "*",
        "Resource": arn,
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    }
    policy = policy_text([from_the_rules, only_over_tls])
    part.add(aws.sqs_queue_policy.SqsQueuePolicy, queue_url=queue.url, policy=policy)
    return queue


# Its arguments are the region, the cluster, what stands for `aws`, and last the command's words.
_GUARD_SCRIPT = (
    "set -ef; region=$1 cluster=$2; shift 2; "
    'left=$("$@" --region "$region" --output text '
    "--query 'Reservations[].Instances[].InstanceId' "
    '--filters "Name=tag:kubernetes.io/cluster/$cluster,Values=owned" '
    f"Name=tag-key,Values={POOL_LABEL} "
    "Name=instance-state-name,Values=pending,running,stopping,stopped); "
    '[ -z "$left" ] || { echo Karpenter still has the instances $left. '
    "Let their pods end, delete any NodePool of your own, and destroy again. "
    "If Karpenter no longer runs, terminate them yourself. >&2; exit 1; }"
)


def _add_destroy_guard(
    part: AwsPart, cluster_name: str, aws_cli: list[str], after: list[TerraformResource]
) -> Any:
    """Helm forgets a release whose uninstall timed out, so a second destroy would go on.

    Terraform keeps a resource whose provisioner fails, and with it all of `after`.
    """
    keepers = {"cluster": cluster_name, "region": part.region}
    caller = []
    for index, word in enumerate(aws_cli):
        # A provisioner that runs at destroy may refer to nothing but its own resource.
        if is_token(word):
            keepers[f"word_{index}"] = word
        caller.append(f"${{self.keepers.word_{index}}}" if is_token(word) else literal(word))
    where = ["${self.keepers.region}", "${self.keepers.cluster}"]
    command = {
        "when": "destroy",
        "interpreter": ["sh", "-c", _GUARD_SCRIPT, "sh", *where, *caller, "ec2"],
        "command": "describe-instances",
    }
    guard = part.add_trigger("no_nodes_left", keepers, depends_on=after)
    guard.add_override("provisioner", [{"local-exec": command}])
    return guard
