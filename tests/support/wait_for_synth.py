"""The policy's output, as a user gets it."""

import yaml

from kubesynth.project import Project
from kubesynth.wait_for.policy import KyvernoWaitFor

ENGINES = ["mutating-policy", "cluster-policy", "native"]


def render(**options):
    project = Project()
    KyvernoWaitFor(project.cluster("test"), "wait-for", **options)
    return project.render()


def policy_text(**options):
    return render(**options)["cdk8s.out/test/wait-for.k8s.yaml"].text


def policy_objects(**options):
    return list(yaml.load_all(policy_text(**options), yaml.CSafeLoader))
