"""Where each public name lives. __init__.py loads them, and lists them again for type checkers."""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple, cast

if TYPE_CHECKING:
    from kubesynth.core.options import Options


class _Construct(NamedTuple):
    module: str
    options: str = "core.options.Options"


CONSTRUCTS = {
    "Autoscaler": _Construct(
        "aws.addons.autoscaler.add_on", "aws.addons.autoscaler.spec.AutoscalerOptions"
    ),
    "AwsAgentStack": _Construct("aws.stack", "aws.options.AwsAgentOptions"),
    "Calico": _Construct("aws.addons.calico.add_on", "aws.addons.calico.spec.CalicoOptions"),
    "Efs": _Construct("aws.storage.efs", "aws.options.EfsOptions"),
    "EfsCsiDriver": _Construct(
        "aws.addons.efs_csi.add_on", "aws.addons.efs_csi.spec.EfsCsiDriverOptions"
    ),
    "Eks": _Construct("aws.cluster.eks", "aws.options.EksOptions"),
    "Env0Agent": _Construct("env0.agent", "env0.options.Env0AgentOptions"),
    "GcpNfsStack": _Construct("gcp.nfs", "gcp.options.GcpNfsOptions"),
    "HcloudCsi": _Construct("hcloud.csi", "hcloud.options.HcloudCsiOptions"),
    "Kyverno": _Construct("addons.kyverno.add_on", "addons.kyverno.spec.KyvernoOptions"),
    "KyvernoWaitFor": _Construct("wait_for.policy", "wait_for.options.WaitForOptions"),
    "LogStorageStack": _Construct(
        "aws.logs.log_storage", "aws.logs.log_storage_options.LogStorageOptions"
    ),
    "Vpc": _Construct("aws.network.vpc", "aws.network.vpc_options.VpcOptions"),
    # Classes to build on, and those that calls return.
    "AddOn": _Construct("addons.contract"),
    "AgentPool": _Construct("terraform.providers"),
    "AgentSecret": _Construct("terraform.providers"),
    "AwsAddOn": _Construct("aws.addons.contract"),
    "DataContainerCluster": _Construct("terraform.providers"),
    "Delivery": _Construct("delivery.stack"),
    "DeploymentRole": _Construct("aws.iam.roles"),
    "ExistingVpc": _Construct("aws.network.vpc"),
    "GoogleProvider": _Construct("terraform.providers"),
    "Karpenter": _Construct("aws.addons.karpenter.add_on"),
    "ListedAddon": _Construct("aws.addons.listed.add_on"),
    "ListedRelease": _Construct("aws.addons.listed.add_on"),
    "LogTables": _Construct("aws.logs.log_storage"),
    "PartGroup": _Construct("terraform.part"),
    "Role": _Construct("aws.part"),
    "TerraformApp": _Construct("terraform.stack"),
}
WITHOUT_NODEJS = {
    "AccessEntry": "aws.cluster.access_options",
    "AccessScope": "aws.cluster.access_options",
    "Affinity": "kubernetes.pod_options",
    "AwsAgentOptions": "aws.options",
    "ConfigProject": "config.project",
    "ControllerOptions": "hcloud.pod_options",
    "Danger": "addons.spec",
    "DiffRules": "addons.spec",
    "EksAddonOptions": "aws.cluster.addon_options",
    "Egress": "addons.egress_options",
    "Endpoint": "wait_for.grammar",
    "HelmRelease": "addons.spec",
    "HelmReleaseOptions": "aws.addons.listed.release_options",
    "IamRoleOptions": "aws.pod_role",
    "InputError": "errors",
    "KarpenterOptions": "aws.addons.karpenter.options",
    "KubesynthError": "errors",
    "LogStorageOptions": "aws.logs.log_storage_options",
    "NodeGroup": "aws.nodes.options",
    "NodeOptions": "hcloud.pod_options",
    "NodeRequirement": "aws.addons.karpenter.options",
    "OperationError": "errors",
    "Output": "output.files",
    "OutputFile": "output.files",
    "Placement": "aws.nodes.layout",
    "PolicyAssociation": "aws.cluster.access_options",
    "Problem": "errors",
    "Project": "project",
    "ReleaseRoleOptions": "aws.addons.listed.release_options",
    "Resources": "kubernetes.pod_options",
    "S3Backend": "terraform.options",
    "ServiceAccountRole": "aws.pod_role",
    "StorageClassOptions": "hcloud.options",
    "Taint": "aws.nodes.options",
    "Toleration": "kubernetes.pod_options",
    "load_project": "config.project",
    "wait_for_annotation": "wait_for.grammar",
}

PUBLIC_NAMES = sorted([*CONSTRUCTS, *WITHOUT_NODEJS])


def options_model(construct: str) -> type["Options"]:
    """A construct's options, with no start of Node.js."""
    return cast("type[Options]", load(CONSTRUCTS[construct].options))


def load(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"kubesynth.{module}"), name)
