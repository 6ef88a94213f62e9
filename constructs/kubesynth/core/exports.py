"""Where each public name lives, which of them are constructs, and what options those take."""

import importlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from kubesynth.core.options import Options

_STUB = (Path(__file__).parents[1] / "__init__.pyi").read_text(encoding="utf-8")
MODULES: dict[str, str] = {
    name: module for module, name in re.findall(r"from kubesynth\.(\S+) import[\s(]+(\w+)", _STUB)
}

# Classes to build on, and those that calls return.
_WITHOUT_OPTIONS = (
    "AddOn",
    "AgentPool",
    "AgentSecret",
    "AwsAddOn",
    "DataContainerCluster",
    "Delivery",
    "DeploymentRole",
    "ExistingVpc",
    "GoogleProvider",
    "Karpenter",
    "ListedAddon",
    "ListedRelease",
    "LogTables",
    "PartGroup",
    "Role",
    "TerraformApp",
)
# These need Node.js. Each has the path of its options.
CONSTRUCTS = {
    "Autoscaler": "aws.addons.autoscaler.spec.AutoscalerOptions",
    "AwsAgentStack": "aws.options.AwsAgentOptions",
    "Calico": "aws.addons.calico.spec.CalicoOptions",
    "Efs": "aws.options.EfsOptions",
    "EfsCsiDriver": "aws.addons.efs_csi.spec.EfsCsiDriverOptions",
    "Eks": "aws.options.EksOptions",
    "Env0Agent": "env0.options.Env0AgentOptions",
    "GcpNfsStack": "gcp.options.GcpNfsOptions",
    "HcloudCsi": "hcloud.options.HcloudCsiOptions",
    "Kyverno": "addons.kyverno.spec.KyvernoOptions",
    "KyvernoWaitFor": "wait_for.options.WaitForOptions",
    "LogStorageStack": "aws.logs.log_storage_options.LogStorageOptions",
    "Vpc": "aws.network.vpc_options.VpcOptions",
} | dict.fromkeys(_WITHOUT_OPTIONS, "core.options.Options")


def options_model(construct: str) -> type["Options"]:
    """A construct's options, with no start of Node.js."""
    return cast("type[Options]", load(CONSTRUCTS[construct]))


def load(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"kubesynth.{module}"), name)
