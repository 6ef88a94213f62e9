"""One AWS account on loopback, and Terraform pointed at it."""

import contextlib
import io
import json
import re
import tempfile
import threading
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import boto3
from botocore.config import Config
from moto.core import DEFAULT_ACCOUNT_ID
from moto.iam.models import iam_backends
from moto.moto_api._internal.models import moto_api_backend
from werkzeug import Request, Response

from tests.rig.aws import moto_gaps
from tests.rig.aws.eks_guards import GuardedEks
from tests.rig.aws.moto_speed import moto_application
from tests.rig.aws.permissions import Permissions
from tests.rig.aws.rest_json import Router
from tests.rig.helm import ChartRepository, releases
from tests.rig.kubernetes import Cluster
from tests.rig.terraform import Terraform
from tests.rig.web import serving

ACCOUNT = DEFAULT_ACCOUNT_ID
OTHER_ACCOUNT = "999988887777"
# Calls outside EKS that take something away from running pods.
RECORDED = re.compile(rb"Action=(DeleteRoute|DisassociateRouteTable|DeleteNatGateway)\b")


class Event(NamedTuple):
    """A call to AWS, and the Helm releases that the cluster held at that moment."""

    action: str
    target: str
    releases: dict


class Cloud:
    """Runs for as long as the `with` lasts. moto's state is global, so run one at a time."""

    def __init__(self, folder, region="us-east-1"):
        self.folder = Path(folder)
        self.region = region
        self._boto = boto3.Session("testing", "testing", region_name=region)
        self.partition = self._boto.get_partition_for_region(region)
        self.eks = GuardedEks(self)
        self.events = []
        self.permissions = Permissions()
        self.callers = self.permissions.callers
        # Where Terraform runs, if at a private address. The cluster must then admit it.
        self.runner_address = None
        self._eks_router = Router("eks", self.eks)
        self._moto = moto_application()
        self._one_at_a_time = threading.Lock()
        self._clients = {}
        self._charts = ChartRepository()
        self._running = contextlib.ExitStack()

    def __enter__(self):
        self._running.callback(moto_api_backend.reset)
        self._running.enter_context(moto_gaps.closed())
        # An account that an earlier test opened by itself has no managed policies.
        for account in iam_backends.values():
            account.reset()
        self.url = self._running.enter_context(serving(self._respond))
        self._charts_url = self._running.enter_context(serving(self._charts))
        self.creator = self.new_caller("creator")
        return self

    def __exit__(self, *_):
        self._running.close()

    def terraform(self, stack, program="terraform", providers="bindings", **options):
        """An initialised Terraform that applies `stack` here, as `self.creator`."""
        scratch = tempfile.mkdtemp(prefix="terraform-", dir=self.folder)
        # An HTTP 500 from moto would otherwise be retried for many minutes.
        env = {"AWS_ENDPOINT_URL": self.url, "AWS_MAX_ATTEMPTS": "2", **self.creator.env}
        terraform = Terraform(scratch, program, providers, env=env, **options)
        terraform.add_stand_in("env0/env0", self._env0_folder)
        return self.stage(terraform, stack)

    def stage(self, terraform, stack):
        """Gives `terraform` a new version of its stack, with charts from the local repository."""
        return self._charts.stage(terraform, stack, self._charts_url)

    def client(self, service):
        with self._one_at_a_time:
            if service not in self._clients:
                config = Config(proxies={}, retries={"max_attempts": 0})
                self._clients[service] = self._boto.client(
                    service, endpoint_url=self.url, config=config
                )
            return self._clients[service]

    def new_caller(self, name):
        """A person who has assumed a role of their own, as with single sign-on."""
        return self._session(self.new_role(name))

    def new_outsider(self, name):
        """Someone in another account, who may only assume the roles that trust them."""
        arn = f"arn:{self.partition}:iam::{OTHER_ACCOUNT}:role/{name}"
        self.permissions.limit(arn, services=())
        return self._session(arn)

    def new_role(self, name, trusts=(), **limits):
        """Its ARN. It trusts the callers `trusts`, and `limits` are those of Permissions.limit."""
        role = self.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument="{}")["Role"]
        self.permissions.trusted[role["Arn"]] = {caller.arn for caller in trusts}
        if limits:
            self.permissions.limit(role["Arn"], **limits)
        return role["Arn"]

    def _session(self, role_arn):
        name = role_arn.rpartition("/")[2]
        keys = self.client("sts").assume_role(RoleArn=role_arn, RoleSessionName=name)
        return self.callers[keys["Credentials"]["AccessKeyId"]]

    def arn(self, service, resource):
        return f"arn:{self.partition}:{service}:{self.region}:{ACCOUNT}:{resource}"

    def default_route(self, subnet):
        """The id of the gateway through which a subnet reaches the internet, if any."""
        filters = [{"Name": "association.subnet-id", "Values": [subnet]}]
        for table in self.client("ec2").describe_route_tables(Filters=filters)["RouteTables"]:
            for route in table["Routes"]:
                if route.get("DestinationCidrBlock") == "0.0.0.0/0":
                    return route.get("NatGatewayId") or route.get("GatewayId")
        return None

    def env0(self, kind):
        """The objects of one kind, such as "agent_pool", that exist in the stand-in env zero."""
        return [json.loads(file.read_text()) for file in self._env0_folder.glob(f"{kind}.*.json")]

    def releases(self):
        return releases(self.kubernetes) if "kubernetes" in vars(self) else {}

    def record(self, action, target=""):
        self.events.append(Event(action, target, self.releases()))

    @cached_property
    def kubernetes(self):
        """The API server behind EKS. It outlives the cluster, so a test can see what was left."""
        webhook = self.folder / "token-review.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "eks", "cluster": {"server": f"{self.url}/token-review"}}],
            "contexts": [{"name": "eks", "context": {"cluster": "eks"}}],
            "current-context": "eks",
        }
        webhook.write_text(json.dumps(config))
        flags = [
            f"--authentication-token-webhook-config-file={webhook}",
            "--authentication-token-webhook-version=v1",
            "--authentication-token-webhook-cache-ttl=0",
        ]
        cluster = Cluster(self.folder / "cluster", controllers=True, ready_pods=True, flags=flags)
        cluster.may_start = lambda pod: self.eks.has_nodes()
        return self._running.enter_context(cluster)

    @cached_property
    def _env0_folder(self):
        return Path(tempfile.mkdtemp(prefix="env0-", dir=self.folder))

    @Request.application
    def _respond(self, request):
        if request.path == "/token-review":
            review = request.get_json()
            name = next(iter(self.eks.clusters), "")
            status = self.eks.review_token(review["spec"]["token"], name)
            return Response(json.dumps({**review, "status": status}), mimetype="application/json")
        scope = re.search(r"Credential=([^,]+)", request.headers.get("Authorization", ""))
        access_key, _, _, service, _ = scope[1].split("/")
        body = request.get_data()
        if not self.permissions.allows(access_key, service, request):
            return self.permissions.refusal(access_key, service, request)
        if service == "eks":
            caller = self.callers.get(access_key, self.creator)
            return self._eks_router.respond(request, caller=caller.arn)
        if recorded := RECORDED.search(body):
            self.record(recorded[1].decode())
        # moto is not safe for threads, and reads the body again.
        with self._one_at_a_time:
            environ = {**request.environ, "wsgi.input": io.BytesIO(body)}
            response = Response.from_app(self._moto, environ, buffered=True)
        if service == "sts":
            self.permissions.learn_session(body, response)
        return response
