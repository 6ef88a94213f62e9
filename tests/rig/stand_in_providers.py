"""Terraform providers for services that no test may reach.

env0 keeps each object in a folder, as <type>.<id>.json. google answers its two data sources from
a JSON file.
"""

import json
import secrets
import uuid
from pathlib import Path

from tf import iface
from tf.blocks import SetNestedBlock
from tf.schema import Attribute, Block, Schema
from tf.types import String

ORGANIZATION_ID = "0e4a1c52-7d0b-4b7e-9c11-5f3a2b6d8e90"


def text(name, **traits):
    return Attribute(name, String(), **traits)


class Named:
    def __init__(self, provider):
        self.path = provider.path

    @classmethod
    def get_name(cls):
        return cls.name


class Env0Resource(Named, iface.Resource):
    blocks = ()

    @classmethod
    def get_schema(cls):
        attributes = [text("id", computed=True), *cls.attributes]
        return Schema(attributes, version=1, block_types=list(cls.blocks))

    def create(self, ctx, planned):
        pool = planned.get("agent_id")
        if pool and not (self.path / f"agent_pool.{pool}.json").exists():
            ctx.diagnostics.add_error(f"no agent pool has the id {pool}")
            return None
        return self.update(ctx, None, {**planned, "id": str(uuid.uuid4())})

    def read(self, ctx, current):
        file = self._file(current)
        return json.loads(file.read_text()) if file.exists() else None

    def update(self, ctx, current, planned):
        self._file(planned).write_text(json.dumps(planned))
        return planned

    def delete(self, ctx, current):
        self._file(current).unlink()

    def _file(self, state):
        return self.path / f"{self.name}.{state['id']}.json"


class AgentPool(Env0Resource):
    name = "agent_pool"
    attributes = (text("name", required=True), text("description", optional=True))
    _logs = Block([text(name, required=True) for name in ("account_id", "region", "external_id")])
    blocks = (SetNestedBlock("logs", _logs),)


class AgentSecret(Env0Resource):
    name = "agent_secret"
    attributes = (
        text("agent_id", required=True, requires_replace=True),
        text("description", optional=True, requires_replace=True),
        text("secret", computed=True, sensitive=True),
    )

    def create(self, ctx, planned):
        return super().create(ctx, {**planned, "secret": secrets.token_urlsafe() + "+/.=="})


class ProjectAssignment(Env0Resource):
    name = "agent_project_assignment"
    attributes = (
        text("agent_id", required=True),
        text("project_id", required=True, requires_replace=True),
    )


class DataSource(Named, iface.DataSource):
    @classmethod
    def get_schema(cls):
        return Schema(list(cls.attributes))


class Organization(DataSource):
    name = "organization"
    attributes = (text("id", computed=True), text("name", computed=True))

    def read(self, ctx, config):
        return {"id": ORGANIZATION_ID, "name": "Example"}


class MasterAuth(String):
    def tf_type(self):
        return b'["list",["object",{"cluster_ca_certificate":"string"}]]'


class GkeCluster(DataSource):
    name = "container_cluster"
    attributes = (
        text("name", required=True),
        text("location", optional=True),
        text("project", optional=True),
        text("id", computed=True),
        text("endpoint", computed=True),
        Attribute("master_auth", MasterAuth(), computed=True),
    )

    def read(self, ctx, config):
        gke = json.loads(self.path.read_text())
        if (config["name"], config["location"]) != (gke["name"], gke["location"]):
            ctx.diagnostics.add_error(f"no cluster {config['name']} in {config['location']}")
        master_auth = [{"cluster_ca_certificate": gke["certificate"]}]
        project = config["project"] or gke["default_project"]
        id = f"projects/{project}/locations/{gke['location']}/clusters/{gke['name']}"
        return {**config, "id": id, "endpoint": gke["endpoint"], "master_auth": master_auth}


class GoogleClientConfig(DataSource):
    name = "client_config"
    attributes = (text("access_token", computed=True, sensitive=True),)

    def read(self, ctx, config):
        return {"access_token": json.loads(self.path.read_text())["token"]}


class Provider(iface.Provider):
    def __init__(self, name, path, settings, resources, data_sources):
        self.name = name
        self.path = Path(path)
        self._settings = settings
        self._resources = resources
        self._data_sources = data_sources

    def full_name(self):
        return self.name

    def get_model_prefix(self):
        return f"{self.name}_"

    def get_provider_schema(self, diags):
        return Schema([text(name, optional=True) for name in self._settings])

    def validate_config(self, diags, config):
        pass

    def configure_provider(self, diags, config):
        pass

    def get_resources(self):
        return self._resources

    def get_data_sources(self):
        return self._data_sources


PROVIDERS = {
    "env0": (
        ["api_endpoint", "api_key", "api_secret", "organization_id"],
        [AgentPool, AgentSecret, ProjectAssignment],
        [Organization],
    ),
    "google": (["project", "region"], [], [GkeCluster, GoogleClientConfig]),
}


def add_service(start, name, path):
    from tf.gen.tfplugin_pb2_grpc import add_ProviderServicer_to_server
    from tf.provider import ProviderServicer

    provider = Provider(name, path, *PROVIDERS[name])
    add_ProviderServicer_to_server(ProviderServicer(provider), start.server)
    return 6
