"""The stacks that several test files share, each built once, and ways to read them."""

import functools
import json
import re

from kubesynth import AwsAgentStack, GcpNfsStack, LogStorageStack, Project
from kubesynth.core.links import Member
from tests.support import stack_json

ACCOUNT = "arn:aws:iam::111122223333"
KEY = "arn:aws:kms:us-east-1:111122223333:key/0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69"
OTHER_KEY = KEY.replace("0b9c", "1c8d")
VIEW_POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
TAGS = {"Team": "platform", "example.com/CostCenter": "42"}
EVERYTHING = {
    "cluster_name": "prod",
    "region": "eu-west-1",
    "tags": TAGS,
    "permissions_boundary": f"{ACCOUNT}:policy/boundary",
    "nat_gateway_per_zone": True,
    "public_access_cidrs": ["203.0.113.0/24"],
    "admin_principal_arns": [f"{ACCOUNT}:role/teams/ops"],
    "cluster_access_entries": {
        "readers": {
            "principal_arn": f"{ACCOUNT}:role/readers",
            "kubernetes_groups": ["readers"],
            "policy_associations": {
                "view": {
                    "policy_arn": VIEW_POLICY,
                    "access_scope": {"type": "namespace", "namespaces": ["env0-agent"]},
                }
            },
        }
    },
    "enable_calico": True,
    "coredns_version": "v1.13.1-eksbuild.1",
    "project_ids": ["0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69"],
    "agent_helm_values": {"limits": {"cpu": "1500m", "memory": "3Gi"}},
    "agent_secret_variables": {"agentImagePullSecret": "pull_secret"},
    "deployment_policy_arns": ["arn:aws:iam::aws:policy/ViewOnlyAccess"],
    "deployment_policy": {
        "Statement": [
            {"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": f"{ACCOUNT}:role/deploy"}
        ]
    },
    "backend": {"bucket": "states", "region": "eu-west-1"},
}
NAMES = ("bootstrap", "everything", "logs", "gke")


def agent_stack(**options):
    project = Project()
    AwsAgentStack(project.terraform, "agent", **{"cluster_name": "prod", **options})
    return stack_json(project, "agent")


@functools.cache
def _rendered():
    project = Project()
    # As in app.py.
    AwsAgentStack(
        project.terraform, "bootstrap", cluster_name="env0-agent", create_efs_storage=False
    )
    agent = AwsAgentStack(project.terraform, "everything", **EVERYTHING)
    LogStorageStack(project.terraform, "logs", agent=agent)
    GcpNfsStack(project.terraform, "gke", cluster_name="gke", cluster_location="europe-west1")
    return project.render()


def shared_stack(name):
    return json.loads(_rendered()[f"cdktf.out/stacks/{name}/cdk.tf.json"].text)


def resources(stack, kind=None):
    """Each resource's arguments, by address."""
    return {
        f"{resource_type}.{name}": {key: value for key, value in body.items() if key != "//"}
        for resource_type, named in stack.get("resource", {}).items()
        for name, body in named.items()
        if kind in (None, resource_type)
    }


def resource(stack, address):
    return resources(stack)[address]


def comes_after(stack, address):
    """Every resource that Terraform creates before this one, and destroys after it."""
    bodies = resources(stack)
    found, waiting = set(), [address]
    while waiting:
        mentioned = re.findall(r"(?<![\w.])\w+\.[\w-]+", json.dumps(bodies[waiting.pop()]))
        new = set(mentioned) & bodies.keys() - found
        found |= new
        waiting += new
    return found


def document(text):
    """A policy or Helm values, with each expression in it left as a string."""
    text = re.sub(r"\$\{jsonencode\((.*?)\)\}", lambda m: json.dumps(f"${{{m[1]}}}"), text)
    return json.loads(re.sub(r"\$\{replace\(([\w.]+),.*?\)\}", r"issuer of \1", text))


def linked_agent(options):
    """An agent as the options of its neighbours hold it, with no construct."""
    return Member("AwsAgentStack", "prod", "prod", place=lambda problem: problem, options=options)
