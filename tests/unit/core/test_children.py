import pytest
from cdktf_cdktf_provider_aws.eks_cluster import EksCluster

from kubesynth import AwsAgentStack, InputError, KyvernoWaitFor, Project
from tests.support import stack_json
from tests.support.aws_stacks import resource


@pytest.fixture(scope="module")
def project():
    return Project()


@pytest.fixture(scope="module")
def agent(project):
    return AwsAgentStack(project.terraform, "a", cluster_name="a", create_efs_storage=False)


def test_a_real_attribute_reaches_the_output(project, agent, capsys):
    assert isinstance(agent.eks.cluster, EksCluster)
    agent.eks.cluster.deletion_protection = True
    agent.eks.cluster.vpc_config.endpoint_public_access = False
    cluster = resource(stack_json(project, "a"), "aws_eks_cluster.eks")
    assert cluster["deletion_protection"] is True
    assert cluster["vpc_config"]["endpoint_public_access"] is False
    assert capsys.readouterr().err == ""


def test_a_typo_is_an_error_with_its_line_and_the_right_name(agent):
    with pytest.raises(InputError, match=r"test_children\.py:\d+ .* 'deletion_protection'"):
        agent.eks.cluster.deletion_protecton = True
    with pytest.raises(AttributeError, match="'endpoint_public_access'"):
        agent.eks.cluster.vpc_config.endpoint_public_acess = False
    with pytest.raises(AttributeError, match="'profile'"):
        agent.aws_provider.profle = "prod"


def test_any_other_name_is_an_error_with_the_way_out(project, agent):
    with pytest.raises(InputError, match=r"would ignore it; use add_override$"):
        agent.eks.cluster.owner = "platform"
    with pytest.raises(InputError, match=r"use add_json_patch$"):
        KyvernoWaitFor(project.cluster("c"), "policy").mutation.spec = {}


def test_the_providers_own_class_is_left_alone(agent):
    assert "__setattr__" not in vars(EksCluster)
    assert type(agent.eks.cluster) is not EksCluster
