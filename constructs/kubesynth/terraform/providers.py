"""Provider blocks under full sources, and our own small bindings for env0 and Google."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cdktf
from constructs import Construct

from kubesynth._runtime.calls import add_plain_override
from kubesynth.catalog.providers import PROVIDERS
from kubesynth.core.children import strict
from kubesynth.terraform.bindings import helm, kubernetes

ProviderT = TypeVar("ProviderT")


class CatalogProvider(cdktf.TerraformProvider):
    """The base of our own bindings, which take their source and versions from the catalog.

    No package ships the env0 provider's, and Google's are 49 MB for two data sources.
    """

    def __init__(self, scope: Construct, id: str, name: str) -> None:
        source, versions = PROVIDERS[name]
        super().__init__(
            scope,
            id,
            terraform_resource_type=name,
            terraform_provider_source=source,
            terraform_generator_metadata=cdktf.TerraformProviderGeneratorMetadata(
                provider_name=name, provider_version_constraint=versions
            ),
        )


def has_provider(stack: cdktf.TerraformStack, name: str) -> bool:
    return any(_name_of(provider) == name for provider in stack.all_providers())


def _name_of(provider: cdktf.TerraformProvider) -> str:
    """A binding's class tells it without a call into Node.js."""
    name = type(provider).__name__.removesuffix("Provider").lower()
    return name if name in PROVIDERS else provider.terraform_resource_type


def add_provider(
    stack: cdktf.TerraformStack, name: str, binding: Callable[..., ProviderT], **config: Any
) -> ProviderT:
    """Configure a provider, under its full source and with a range for the binding's pin."""
    source, versions = PROVIDERS[name]
    requirement = {"source": source, "version": versions}
    add_plain_override(stack, f"terraform.required_providers.{name}", requirement)
    return strict(binding)(stack, f"provider.{name}", **config)


def connect_to_cluster(
    stack: cdktf.TerraformStack,
    *,
    host: str,
    base64_certificate: str,
    token: str | None = None,
    token_command: Sequence[str] = (),
) -> None:
    """Configure both providers, used or not: removing a resource needs its provider's settings."""
    server = {
        "host": host,
        "cluster_ca_certificate": cdktf.Fn.base64decode(base64_certificate),
        "token": token,
    }
    helm_exec = kubernetes_exec = None
    if token_command:
        plugin = {
            "api_version": "client.authentication.k8s.io/v1beta1",
            "command": token_command[0],
            "args": list(token_command[1:]),
        }
        helm_exec = helm.provider.HelmProviderKubernetesExec(**plugin)
        kubernetes_exec = [kubernetes.provider.KubernetesProviderExec(**plugin)]
    cluster = helm.provider.HelmProviderKubernetes(**server, exec=helm_exec)
    add_provider(stack, "helm", helm.provider.HelmProvider, kubernetes=cluster)
    add_provider(
        stack, "kubernetes", kubernetes.provider.KubernetesProvider, **server, exec=kubernetes_exec
    )


class Env0Provider(CatalogProvider):
    """Reads its credentials from ENV0_API_KEY and ENV0_API_SECRET."""

    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id, "env0")


class AgentPool(cdktf.TerraformResource):
    def __init__(self, scope: Construct, id: str, *, name: str) -> None:
        super().__init__(scope, id, terraform_resource_type="env0_agent_pool")
        self.add_override("name", name)
        self.has_logs = False

    @property
    def id(self) -> str:
        return self.get_string_attribute("id")

    def put_logs(self, *, account_id: str, region: str, external_id: str) -> None:
        self.has_logs = True
        self.add_override(
            "logs", {"account_id": account_id, "region": region, "external_id": external_id}
        )


class AgentSecret(cdktf.TerraformResource):
    def __init__(self, scope: Construct, id: str, *, agent_id: str) -> None:
        super().__init__(scope, id, terraform_resource_type="env0_agent_secret")
        self.add_override("agent_id", agent_id)

    @property
    def secret(self) -> str:
        return self.get_string_attribute("secret")


class AgentProjectAssignment(cdktf.TerraformResource):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        agent_id: str,
        project_id: str,
        depends_on: Sequence[cdktf.ITerraformDependable] | None = None,
    ) -> None:
        super().__init__(
            scope,
            id,
            terraform_resource_type="env0_agent_project_assignment",
            depends_on=depends_on,
        )
        self.add_override("agent_id", agent_id)
        self.add_override("project_id", project_id)


class DataOrganization(cdktf.TerraformDataSource):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id, terraform_resource_type="env0_organization")

    @property
    def id(self) -> str:
        return self.get_string_attribute("id")


class GoogleProvider(CatalogProvider):
    def __init__(self, scope: Construct, id: str, *, project: str | None = None) -> None:
        super().__init__(scope, id, "google")
        if project:
            self.add_override("project", project)


class DataClientConfig(cdktf.TerraformDataSource):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id, terraform_resource_type="google_client_config")

    @property
    def access_token(self) -> str:
        return self.get_string_attribute("access_token")


class DataContainerCluster(cdktf.TerraformDataSource):
    def __init__(self, scope: Construct, id: str, *, name: str, location: str) -> None:
        super().__init__(scope, id, terraform_resource_type="google_container_cluster")
        self.add_override("name", name)
        self.add_override("location", location)

    @property
    def endpoint(self) -> str:
        return self.get_string_attribute("endpoint")

    @property
    def cluster_ca_certificate(self) -> str:
        return self.get_string_attribute("master_auth[0].cluster_ca_certificate")
