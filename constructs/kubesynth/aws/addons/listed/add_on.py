"""Builds the entries of `addons` and `helm_releases`, as add-ons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.helm import set_text
from kubesynth.addons.secrets import secret_variable
from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.contract import AwsAddOn
from kubesynth.aws.addons.listed.options import ListedAddOnSettings
from kubesynth.aws.addons.listed.release_options import HelmReleaseOptions
from kubesynth.aws.cluster.addons import add_addon
from kubesynth.aws.cluster.eks import Eks
from kubesynth.aws.pod_role import PodRole
from kubesynth.catalog.charts import LOAD_BALANCER_CONTROLLER
from kubesynth.catalog.eks_addons import CLOUDWATCH, EBS_DRIVER
from kubesynth.core.trees import dig
from kubesynth.terraform.bindings import aws, kubernetes
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import TerraformResource, add_waits
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.aws_eks_addon import EksAddon
    from kubesynth.terraform.resource_types.helm_release import Release
    from kubesynth.terraform.resource_types.kubernetes_storage_class_v1 import StorageClassV1


def add_listed(
    eks: Eks, options: ListedAddOnSettings, outputs: Mapping[str, Any]
) -> "tuple[dict[str, ListedAddon], dict[str, ListedRelease]]":
    """After the built-in add-ons, which give the entries nodes, volumes and network policies."""
    cluster = TargetCluster.of(eks.stack)
    built_in, needs = cluster.resources_for(cluster.offers), options.listed_needs()
    addons, releases = {}, {}
    ready: dict[str, list[TerraformResource]] = {}
    # Karpenter ends a node only once its volumes are detached, so their drivers outlast its pool.
    drivers = options.volume_drivers()
    before_pool = [resource for resource in built_in if resource not in eks.pool_resources]
    for key in TopologicalSorter(needs).static_order():
        first = before_pool if key in drivers else built_in
        after = [*dict.fromkeys([*first, *(r for need in needs[key] for r in ready[need])])]
        if entry := options.helm_releases.get(key):
            releases[key] = ListedRelease(eks.stack, key, entry, after, outputs)
            ready[key] = releases[key].ready
            # Not through `provides`: a key is the user's own word, and must conflict with nothing.
            cluster.offers.setdefault(key, [*ready[key]])
        else:
            addons[key] = ListedAddon(eks, key, after)
            ready[key] = addons[key].ready
    for last in eks.pool_resources[:1]:
        add_waits(last, (resource for key in sorted(drivers) for resource in ready[key]))
    return addons, releases


class ListedAddon(AwsAddOn):
    """An entry of `addons`. Another add-on can need it by that name."""

    addon: "EksAddon"
    storage_class: "StorageClassV1 | None"

    def __init__(self, eks: Eks, name: str, after: Sequence[TerraformResource]) -> None:
        self._name, self._eks = name, eks
        self.provides = [name]
        self.precedes_agent = eks.spec.eks_addons[name].precedes_agent
        super().__init__(eks.stack, f"eks_{name.replace('-', '_')}", depends_on=after)

    def before_release(self) -> Sequence[TerraformResource]:
        name, eks = self._name, self._eks
        log_groups = self._add_log_groups() if name == CLOUDWATCH else []
        self.addon, self.role = add_addon(
            self,
            "",
            name,
            eks.spec,
            cluster_name=eks.cluster_name,
            pod_roles=eks.pod_roles,
            after=[*self.prerequisites, *log_groups],
        )
        if name == EBS_DRIVER:
            eks.disk_key.allow_the_default(self, self.role)
        class_name = eks.spec.eks_addons[name].default_storage_class
        self.storage_class = self._add_storage_class(class_name) if class_name else None
        return [self.addon, *filter(None, [self.storage_class])]

    def _add_log_groups(self) -> list[TerraformResource]:
        """Left to the addon, they would keep deployments' output for ever, and with no key."""
        spec = self._eks.spec
        kinds = ("application", "dataplane", "host", "performance")
        names = {kind: f"/aws/containerinsights/{spec.name}/{kind}" for kind in kinds}
        if dig(
            spec.eks_addons[CLOUDWATCH].configuration_values, "otelContainerInsights", "enabled"
        ):
            otel = f"/aws/otel/containerinsights/{spec.name}"
            names |= {f"otel_{kind}": f"{otel}/{kind}" for kind in ("application", "host")}
        return [
            self.add(
                aws.cloudwatch_log_group.CloudwatchLogGroup,
                suffix,
                name=name,
                retention_in_days=spec.control_plane.cluster_log_retention_days,
                kms_key_id=spec.keys.key_for("logs"),
                tags=self.tags(),
            )
            for suffix, name in names.items()
        ]

    def _add_storage_class(self, name: str) -> "StorageClassV1":
        module, key = kubernetes.storage_class_v1, self._eks.spec.keys.key_for("disks")
        as_default = {"storageclass.kubernetes.io/is-default-class": "true"}
        storage_class: StorageClassV1 = self.add(
            module.StorageClassV1,
            metadata=module.StorageClassV1Metadata(name=name, annotations=as_default),
            storage_provisioner="ebs.csi.aws.com",
            # A volume is in one zone, so it must be made where its pod can run.
            volume_binding_mode="WaitForFirstConsumer",
            allow_volume_expansion=True,
            parameters={"type": "gp3", "encrypted": "true", **({"kmsKeyId": key} if key else {})},
            # Not the addon: a plan that removed both and updated the cluster would have a cycle.
            depends_on=self.prerequisites,
        )
        return storage_class


class ListedRelease(AwsAddOn):
    """An entry of `helm_releases`. Another add-on can need it by its key or its chart."""

    release: "Release"

    def __init__(
        self,
        scope: Construct,
        key: str,
        entry: HelmReleaseOptions,
        after: Sequence[TerraformResource],
        outputs: Mapping[str, Any],
    ) -> None:
        self._key, self._entry, self._outputs = key, entry, outputs
        self._is_controller = entry.chart_name() == LOAD_BALANCER_CONTROLLER
        # The agent has a Service too, which that controller's webhook must admit.
        self.precedes_agent = entry.precedes_agent or self._is_controller
        super().__init__(scope, f"release_{key}", depends_on=after)

    def helm_release(self) -> HelmRelease:
        entry = self._entry
        repository, chart = entry.source()
        values = entry.values_with(self._outputs)
        if self._is_controller:
            values |= self._lacked_by_the_controller(values)
        return HelmRelease(
            name=entry.name or self._key,
            namespace=entry.namespace,
            repository=repository,
            chart=chart,
            version=entry.version,
            user_values=values,
            create_namespace=entry.create_namespace,
            timeout=entry.timeout,
        )

    def _lacked_by_the_controller(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """It would ask the metadata service for the region and the VPC, which answers no pod."""
        known = {"clusterName": self.cluster_name, "region": self.region}
        if not values.get("vpcTags"):
            known["vpcId"] = self._outputs["vpc_id"]
        return {key: value for key, value in known.items() if not values.get(key)}

    def iam_role(self) -> PodRole | None:
        key, entry = self._key, self._entry
        if entry.iam_role is None:
            return None
        role = entry.iam_role.pod_role(
            f"release-{key}", entry.namespace, entry.service_account(key)
        )
        return replace(role, values_path=entry.iam_role.values_path)

    def _release_arguments(self) -> dict[str, Any]:
        entry = self._entry
        secrets = {
            literal(path): set_text(self._secret(name, literal(path)))
            for path, name in entry.secret_variables.items()
        }
        password = entry.repository_password_variable
        login = {
            "repository_username": literal(entry.repository_username),
            "repository_password": password and self._secret(password, "repository password"),
        }
        return {"secrets": secrets, "warned_of_egress": True, **(login if password else {})}

    def _secret(self, variable: str, what: str) -> str:
        return secret_variable(self, variable, f"The {what} of {self._key}").string_value
