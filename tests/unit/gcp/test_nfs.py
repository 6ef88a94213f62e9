import json

from kubesynth import GcpNfsStack, Project
from tests.support import problems, stack_json
from tests.support.aws_stacks import resource, shared_stack


def test_the_provisioner_backs_the_agents_storage_class():
    release = resource(shared_stack("gke"), "helm_release.nfs")
    assert (release["chart"], release["version"]) == ("nfs-server-provisioner", "1.8.0")
    assert [json.loads(layer) for layer in release["values"]] == [
        {
            "persistence": {"enabled": True, "storageClass": "standard", "size": "310Gi"},
            "storageClass": {
                "name": "env0-state-sc",
                "defaultClass": False,
                "reclaimPolicy": "Retain",
            },
        }
    ]


def test_helm_reaches_the_cluster_that_google_describes():
    cluster = "data.google_container_cluster.gke"
    assert shared_stack("gke")["provider"]["helm"][0]["kubernetes"] == {
        "host": f"https://${{{cluster}.endpoint}}",
        "cluster_ca_certificate": (
            f"${{base64decode({cluster}.master_auth[0].cluster_ca_certificate)}}"
        ),
        "token": "${data.google_client_config.gke.access_token}",
    }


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
