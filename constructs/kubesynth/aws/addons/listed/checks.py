"""Checks an entry of `addons` or `helm_releases` against the rest of the agent's stack."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kubesynth.aws.addons.listed.options import Entry
from kubesynth.aws.addons.listed.release_options import HelmReleaseOptions
from kubesynth.catalog.charts import AGENT, AUTOSCALER, CALICO, EFS_CSI_DRIVER, NFS_PROVISIONER
from kubesynth.catalog.eks_addons import EBS_DRIVER, known_addon, volume_tags
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import unused

if TYPE_CHECKING:
    from kubesynth.aws.options import AwsAgentOptions


def stack_problems(
    options: "AwsAgentOptions", key: str, software: str, entry: Entry
) -> Iterator[Problem]:
    if rival := _rival(options, software):
        yield Problem((), rival)
    if not options.install_agent:
        yield from unused(entry, ["precedes_agent"], "install_agent is false")
    elif _release_of(key, entry) == (options.agent_namespace, AGENT.name):
        yield Problem((), "is the agent's own release; rename it, or use agent_helm_values")
    yield from _taint_problems(options, key, entry)
    if key == EBS_DRIVER and (unfit := options.tags.keys() - volume_tags(options.tags)):
        message = (
            f"can't give its volumes the tags {', '.join(sorted(unfit))}; keep commas, quotes, "
            "braces and the driver's own keys out of tags that they must have"
        )
        yield Problem((), message, warning=True)


def _release_of(key: str, entry: Entry) -> tuple[str, str] | None:
    return (entry.namespace, entry.name or key) if isinstance(entry, HelmReleaseOptions) else None


def _rival(options: "AwsAgentOptions", software: str) -> str | None:
    if options.create_efs_storage and software == EFS_CSI_DRIVER.name:
        return (
            "is installed already, for create_efs_storage, and serves any file system; "
            "remove this, and configure that one with csi_driver_helm_values"
        )
    if options.create_efs_storage and software == NFS_PROVISIONER.name:
        return "can't run beside the EFS driver; remove it, or set create_efs_storage to false"
    if options.enable_calico and software in (CALICO.name, "cilium"):
        return "can't run beside Calico; remove it, or enable_calico"
    autoscaling = options.autoscaling
    if autoscaling != "none" and software in (AUTOSCALER.name, "karpenter"):
        return f"can't run beside the stack's {autoscaling}; remove it, or set autoscaling to none"
    return None


def _taint_problems(options: "AwsAgentOptions", key: str, entry: Entry) -> Iterator[Problem]:
    """`placement` moves only the addons whose settings for it are known."""
    if not all(group.barring_taints() for group in options.groups().values()):
        return
    if isinstance(entry, HelmReleaseOptions):
        field, values = "values", entry.values
    elif (known := known_addon(key)).on_every_node or known.controller_at is not None:
        return
    else:
        field, values = "configuration_values", entry.configuration_values or {}
    if "tolerations" not in str(values).lower():
        message = "has no tolerations, and every node group has taints; add them, or a group"
        yield Problem((field,), message, warning=True)
