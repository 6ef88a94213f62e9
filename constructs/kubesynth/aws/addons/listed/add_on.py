"""Builds the entries of `addons` and `helm_releases`, as add-ons."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

from kubesynth.addons.helm import set_text
from kubesynth.addons.secrets import secret_variable
from kubesynth.addons.spec import HelmRelease
from kubesynth.aws.addons.contract import AwsAddOn
from kubesynth.aws.addons.listed.release_options import HelmReleaseOptions
from kubesynth.aws.cluster.addons import add_addon, add_addon_role
from kubesynth.aws.iam.policies import ServiceAccount, by_policy_name
from kubesynth.aws.pod_role import ServiceAccountRole
from kubesynth.core.trees import under
from kubesynth.terraform.bindings import kubernetes
from kubesynth.terraform.cluster import TargetCluster
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.aws.stack import AwsAgentStack
    from kubesynth.terraform.resource_types.aws_eks_addon import EksAddon
    from kubesynth.terraform.resource_types.helm_release import Release
    from kubesynth.terraform.resource_types.kubernetes_storage_class_v1 import StorageClassV1


def add_listed(stack: "AwsAgentStack") -> None:
    """After the built-in add-ons, which give the entries nodes, volumes and network policies."""
    options, cluster = stack.options, TargetCluster.of(stack)
    built_in, needs = cluster.resources_for(cluster.offers), options.listed_needs()
    ready: dict[str, list[TerraformResource]] = {}
    for key in TopologicalSorter(needs).static_order():
        after = [*dict.fromkeys([*built_in, *(r for need in needs[key] for r in ready[need])])]
        if key in options.helm_releases:
            stack.helm_releases[key] = ListedRelease(stack, key, after)
            ready[key] = stack.helm_releases[key].ready
        else:
            stack.addons[key] = ListedAddon(stack, key, after)
            ready[key] = stack.addons[key].ready


class ListedAddon(AwsAddOn):
    """An entry of `addons`. Another add-on can need it by that name."""

    addon: "EksAddon"
    storage_class: "StorageClassV1 | None"

    def __init__(
        self, stack: "AwsAgentStack", name: str, after: Sequence[TerraformResource]
    ) -> None:
        self._name, self._options, self._eks = name, stack.options, stack.eks
        self.provides = [name]
        self.precedes_agent = stack.options.addons[name].precedes_agent
        super().__init__(stack, f"eks_{name.replace('-', '_')}", depends_on=after)

    def before_release(self) -> Sequence[TerraformResource]:
        name, options, eks = self._name, self._options, self._eks
        self.role = add_addon_role(self, "", name, options, eks.oidc_provider_arn)
        self.addon = add_addon(
            self,
            "",
            name,
            options,
            cluster_name=eks.cluster_name,
            role=self.role,
            after=self.prerequisites,
        )
        class_name = options.addons[name].default_storage_class
        self.storage_class = self._add_storage_class(class_name) if class_name else None
        return [self.addon, *filter(None, [self.storage_class])]

    def _add_storage_class(self, name: str) -> "StorageClassV1":
        module, key = kubernetes.storage_class_v1, self._options.key_for("disks")
        as_default = {"storageclass.kubernetes.io/is-default-class": "true"}
        storage_class: StorageClassV1 = self.add(
            module.StorageClassV1,
            metadata=module.StorageClassV1Metadata(name=name, annotations=as_default),
            storage_provisioner="ebs.csi.aws.com",
            # A volume is in one zone, so it must be made where its pod can run.
            volume_binding_mode="WaitForFirstConsumer",
            allow_volume_expansion=True,
            parameters={"type": "gp3", "encrypted": "true", **({"kmsKeyId": key} if key else {})},
            depends_on=[self.addon],
        )
        return storage_class


class ListedRelease(AwsAddOn):
    """An entry of `helm_releases`. Another add-on can need it by its key or its chart."""

    release: "Release"

    def __init__(
        self, stack: "AwsAgentStack", key: str, after: Sequence[TerraformResource]
    ) -> None:
        self._key = key
        self._entry: HelmReleaseOptions = stack.options.helm_releases[key]
        self.precedes_agent = self._entry.precedes_agent
        super().__init__(stack, f"release_{key}", depends_on=after)
        # Not through `provides`: a key is the user's own word, and must conflict with nothing.
        TargetCluster.of(stack).offers.setdefault(key, [*self.ready])

    def helm_release(self) -> HelmRelease:
        entry, role, values = self._entry, self._entry.iam_role, {}
        if role and role.existing_arn and role.values_path:
            account = ServiceAccount(entry.namespace, entry.service_account(self._key))
            values = under(role.values_path, account.helm_values(role.existing_arn))
        repository, chart = entry.source()
        return HelmRelease(
            name=entry.name or self._key,
            namespace=entry.namespace,
            repository=repository,
            chart=chart,
            version=entry.version,
            values=values,
            user_values=entry.values,
            create_namespace=entry.create_namespace,
            timeout=entry.timeout,
        )

    def iam_role(self) -> ServiceAccountRole | None:
        role = self._entry.iam_role
        if role is None or role.existing_arn:
            return None
        return ServiceAccountRole(
            purpose=f"release-{self._key}",
            service_account=self._entry.service_account(self._key),
            namespace=role.namespace,
            values_path=role.values_path,
            policy_arns=by_policy_name(role.policy_arns),
            policy=role.policy or [],
        )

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
