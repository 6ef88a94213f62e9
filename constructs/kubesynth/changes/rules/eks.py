"""What EKS refuses of a cluster's version, and changes to its addons."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kubesynth.addons.spec import chart_records
from kubesynth.aws.nodes.options import EKS_GROUP_LABEL, GROUP_LABEL
from kubesynth.aws.pod_role import IDENTITY_AGENT, POD_MARK, ROLE_ANNOTATION
from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.eks_addons import known_addon
from kubesynth.changes.charts import chart_name, group_name
from kubesynth.changes.documents import type_of
from kubesynth.changes.forecast import Forecast, Kept
from kubesynth.changes.risk import Risk
from kubesynth.changes.trees import at, canonical, listed
from kubesynth.core.trees import dig_mapping
from kubesynth.core.versions import KubernetesVersion
from kubesynth.terraform.references import is_fixed

_ADDON = "aws_eks_addon"
_ASSOCIATION = "aws_eks_pod_identity_association"


def version_step(forecast: Forecast) -> Iterator[Risk]:
    """EKS moves a control plane up, by one minor version at a time."""
    for cluster, old, new in _version_changes(forecast):
        if new < old:
            yield Risk(
                f"{cluster.address} goes from Kubernetes {old} down to {new}, "
                "which an apply can't do",
                f"Keep kubernetes_version at {old}, or add a second cluster on {new}. Within 7 "
                "days of an upgrade, you can undo it outside Terraform with EKS's own rollback.",
                subject=f"{cluster.address}/{old}-{new}",
            )
        elif new.minor > old.minor + 1:
            yield Risk(
                f"{cluster.address} goes from Kubernetes {old} to {new}, "
                "and EKS upgrades one minor version at a time",
                "Set kubernetes_version, synthesize and apply for each step:",
                [f"1.{minor} -> 1.{minor + 1}" for minor in range(old.minor, new.minor)],
                subject=f"{cluster.address}/{old}-{new}",
            )


def stale_addon_pin(forecast: Forecast) -> Iterator[Risk]:
    """A pinned addon stays behind in an upgrade, and the plan says nothing of it."""
    for cluster, old, new in _version_changes(forecast):
        for addon in forecast.kept(_ADDON) if new > old else ():
            before, pin = forecast.values(addon, "addon_version")
            is_ours = forecast.values(addon, "cluster_name") == forecast.values(cluster, "name")
            if is_ours and pin == before and is_fixed(pin):
                name = str(at(addon.new, "addon_name"))
                yield Risk(
                    f"the {name} addon stays pinned at {pin} while the cluster moves to {new}",
                    f"Remove {name.replace('-', '_')}_version to follow EKS's default, "
                    "or choose a version from:",
                    [
                        f"aws eks describe-addon-versions --addon-name {name} "
                        f"--kubernetes-version {new}"
                    ],
                    warning=True,
                    subject=addon.address,
                )


def _version_changes(
    forecast: Forecast,
) -> Iterator[tuple[Kept, KubernetesVersion, KubernetesVersion]]:
    for cluster, old, new in forecast.changes("aws_eks_cluster", "version"):
        with suppress(ValueError):  # An expression, or unset.
            yield cluster, KubernetesVersion.parse(old), KubernetesVersion.parse(new)


def volume_driver_removed(forecast: Forecast) -> Iterator[Risk]:
    for address in forecast.deleted:
        old = forecast.old.resources[address]
        if type_of(address) == _ADDON and known_addon(str(at(old, "addon_name"))).serves_volumes:
            yield Risk(
                f"{address} is destroyed. Without the driver no pod can mount its volumes, and "
                "deleting a claim no longer deletes the volume",
                "Undo the change, unless nothing uses such a volume.",
                subject=address,
                covers=[address],
            )


def addon_settings_stay(forecast: Forecast) -> Iterator[Risk]:
    """The provider keeps an addon's configuration when the argument goes away."""
    groups = list(map(group_name, forecast.new.of_type("aws_eks_node_group").values()))
    for address, old, new in forecast.updated(_ADDON):
        settings = at(old, "configuration_values")
        if settings not in (None, "{}", {}) and at(new, "configuration_values") is None:
            selector = dig_mapping(settings, "nodeSelector")
            group = selector.get(GROUP_LABEL, selector.get(EKS_GROUP_LABEL))
            is_homeless = group is not None and group not in groups
            outcome = f", which ties it to the removed group {group}" if is_homeless else ""
            yield Risk(
                f"{address} is no longer given a configuration, so it keeps the old one{outcome}",
                f"To clear it, apply `{at(new, 'addon_name')}: {{configuration_values: {{}}}}` "
                "under `addons`.",
                warning=not is_homeless,
                subject=address,
            )


def pod_roles(forecast: Forecast) -> Iterator[Risk]:
    """A pod keeps the source of credentials that it started with, so a switch restarts it."""
    kept = forecast.kept()
    if there := [found for found in kept if _gets_association(found.old, found.new)]:
        yield Risk(
            f"pods move to Pod Identity. {_restarts(there)}. All others keep their rights",
            "Check that an existing role trusts pods.eks.amazonaws.com, and that your own pods' "
            "AWS SDKs are from December 2023 or later. Deployments need version 5.27 of the AWS "
            "provider, and for an S3 backend, OpenTofu 1.10.",
            warning=True,
            subject="pod-identity",
        )
    if back := [found for found in kept if _gets_association(found.new, found.old)]:
        has_deployments = any("service_account" in type_of(found.address) for found in back)
        needed = [address for found in back for address in listed(at(found.old, "depends_on"))]
        used = [address for address in needed if type_of(str(address)) == _ASSOCIATION]
        agent = IDENTITY_AGENT.replace("-", "_")
        yield Risk(
            f"pods move back to IRSA. {_restarts(back)}. Until it restarts, a pod has only the "
            "credentials that it holds, and one that starts during the apply may get none",
            "Apply while no deployment runs, and start none until it ends."
            if has_deployments
            else "Let the apply finish, and run it again at once if it fails.",
            warning=True,
            subject="irsa",
            covers=[address for address in forecast.deleted if address in used or agent in address],
            kills_deployments=has_deployments,
        )
    for found in back:
        if not _surely_restarts(found) and type_of(found.address) in (_ADDON, "helm_release"):
            yield Risk(
                f"{found.address} may not restart its pods, which then lose their role for good",
                "Restart them right after the apply, unless their age shows that it has.",
                warning=True,
                subject=found.address,
            )


def _gets_association(before: Any, after: Any) -> bool:
    def annotations(body: Any) -> int:
        return canonical(body).count(ROLE_ANNOTATION) + bool(at(body, "service_account_role_arn"))

    def is_associated(body: Any) -> bool:
        waits_for = map(type_of, map(str, listed(at(body, "depends_on"))))
        return bool(at(body, "pod_identity_association")) or _ASSOCIATION in waits_for

    if is_associated(before) or not is_associated(after):
        return False
    # The agent's release waits for the deployments' role, and its own pods have none.
    is_release = at(after, "chart") and chart_name(after) != AGENT.name
    return bool(is_release) or annotations(before) > annotations(after)


def _surely_restarts(found: Kept) -> bool:
    """EKS restarts an addon whose own association changes, and our charts take the pods' mark."""
    by_eks = any(at(body, "pod_identity_association") for body in (found.old, found.new))
    is_marked = POD_MARK in canonical([found.old, found.new])
    return by_eks or (is_marked and chart_name(found.new) in chart_records())


def _restarts(switched: list[Kept]) -> str:
    sure = [found.address for found in switched if _surely_restarts(found)]
    marked = [f.address for f in switched if POD_MARK in canonical([f.old, f.new])]
    text = f"The apply restarts those of {', '.join(sure) or 'no known chart or addon'}"
    if maybe := [address for address in marked if address not in sure]:
        text += f", and those of {', '.join(maybe)} if the chart takes podAnnotations"
    return text
