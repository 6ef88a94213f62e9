import pytest

from kubesynth import GcpNfsStack, Project
from kubesynth.terraform.blocks import GUARD
from tests.support import problems, stack_json
from tests.support.aws_stacks import resource, resources


def test_project_and_values():
    project = Project()
    GcpNfsStack(
        project.terraform,
        "gke",
        cluster_name="prod",
        cluster_location="us-east1-b",
        project="my-project",
        nfs_helm_values={"persistence": {"size": "1Ti"}},
    )
    stack = stack_json(project, "gke")
    assert stack["provider"]["google"] == [{"project": "my-project"}]
    assert resource(stack, "helm_release.nfs")["values"][-1] == '{"persistence": {"size": "1Ti"}}'


def test_names_that_google_refuses():
    project = Project()
    GcpNfsStack(project.terraform, "gke", cluster_name="Prod", cluster_location="eu-west-1")
    assert [problem.partition(" is not")[0] for problem in problems(project)] == [
        "gke.cluster_name: 'Prod'",
        "gke.cluster_location: 'eu-west-1'",
    ]


@pytest.mark.parametrize("protection", [None, False])
def test_the_volume_is_guarded_unless_protection_is_off(protection):
    project = Project()
    cluster = {"cluster_name": "prod", "cluster_location": "us-east1"}
    GcpNfsStack(project.terraform, "gke", **cluster, deletion_protection=protection)
    assert (GUARD in resources(stack_json(project, "gke"))) == (protection is None)


@pytest.mark.parametrize("off", [False, None, 0, ""])
def test_a_server_without_a_disk_is_refused(off):
    project = Project()
    cluster = {"cluster_name": "prod", "cluster_location": "us-east1"}
    values = {"persistence": {"enabled": off}}
    GcpNfsStack(project.terraform, "gke", **cluster, nfs_helm_values=values)
    [problem] = problems(project)
    assert problem.startswith("gke.nfs_helm_values.persistence.enabled: gives the server no disk")
