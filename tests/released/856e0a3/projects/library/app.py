"""The names that 0.2.0 added: add-ons of the user's own, groups of parts, and typed children."""

import json
from pathlib import Path

from cdktf import TerraformOutput, TerraformResource, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider
from cdktf_cdktf_provider_kubernetes.namespace_v1 import NamespaceV1, NamespaceV1Metadata
from constructs import Construct

from kubesynth import (
    AddOn,
    AwsAddOn,
    AwsAgentStack,
    ConfigProject,
    Danger,
    DiffRules,
    Egress,
    Eks,
    EksAddonOptions,
    GcpNfsStack,
    HcloudCsi,
    HelmRelease,
    HelmReleaseOptions,
    IamRoleOptions,
    KarpenterOptions,
    Kyverno,
    KyvernoWaitFor,
    LogStorageStack,
    NodeGroup,
    NodeRequirement,
    OutputFile,
    PartGroup,
    Placement,
    ReleaseRoleOptions,
    ServiceAccountRole,
    Taint,
    Vpc,
    load_project,
)

READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess"


class ExternalSecrets(AwsAddOn):
    needs = ("nodes", "dns", "cert-manager")
    provides = ("secret-store",)
    conflicts = ("kubernetes-external-secrets",)
    precedes_agent = True
    diff_rules = DiffRules(
        on_removal=Danger("Its Secrets go with it", "Copy them first.", error=True),
        on_upgrade=Danger("Its CRDs may change", "Read its release notes."),
        on_change={"installCRDs": Danger("Its CRDs may go", "Copy the Secrets first.")},
    )

    def helm_release(self) -> HelmRelease:
        return HelmRelease(
            name="external-secrets",
            namespace="external-secrets",
            repository="https://charts.external-secrets.io",
            chart="external-secrets",
            version="0.20.4",
            values={"replicaCount": 2, "podLabels": {"cluster": self.cluster_name}},
            user_values={"leaderElect": True},
        )

    def iam_role(self) -> ServiceAccountRole:
        read = {
            "Effect": "Allow",
            "Action": ["secretsmanager:GetSecretValue"],
            "Resource": f"arn:{self.partition}:secretsmanager:{self.region}:*:secret:platform/*",
        }
        return ServiceAccountRole(
            service_account="external-secrets", policy=[read], policy_arns={"read": READ_ONLY}
        )


class Reloader(AddOn):
    def __init__(self, scope: Construct, id: str, namespace: str) -> None:
        self.namespace = namespace
        super().__init__(scope, id)

    def before_release(self) -> list[TerraformResource]:
        metadata = NamespaceV1Metadata(name=self.namespace)
        return [self.add(NamespaceV1, metadata=metadata, depends_on=self.prerequisites)]

    def helm_release(self) -> HelmRelease:
        return HelmRelease(
            name="reloader",
            namespace=self.namespace,
            repository="https://stakater.github.io/stakater-charts",
            chart="reloader",
            version="2.1.0",
        )


project = load_project(Path(__file__).with_name("kubesynth.yaml"))
assert isinstance(project, ConfigProject)
assert list(project.cluster_names) == ["loaded"]
loaded = project.component("loaded", AwsAgentStack)
loaded.eks.cluster.put_upgrade_policy(support_type="STANDARD")
loaded.eks.node_group.add_override("node_repair_config", {"enabled": True})

agent = AwsAgentStack(
    project.terraform,
    "agent",
    cluster_name="agent",
    region="eu-west-1",
    enable_calico=True,
    deployment_policy_arns=[READ_ONLY],
    agent_secret_variables={"agentImagePullSecret": "pull_secret"},
    node_groups={
        "system": NodeGroup(capacity_type="ON_DEMAND", taints=[Taint(key="dedicated")]),
    },
    placement=Placement(agent="system"),
    addons={
        "aws-ebs-csi-driver": EksAddonOptions(
            default_storage_class="gp3", iam_role=IamRoleOptions(policy_arns=[READ_ONLY])
        ),
    },
    helm_releases={
        "cert-manager": HelmReleaseOptions(
            chart="oci://quay.io/jetstack/charts/cert-manager",
            version="v1.19.1",
            namespace="cert-manager",
            iam_role=ReleaseRoleOptions(policy_arns=[READ_ONLY]),
        ),
    },
)
agent.eks.cluster.deletion_protection = True
secrets = ExternalSecrets(agent, "external_secrets")
TerraformOutput(agent, "secrets_role", value=secrets.role.arn)
logs = LogStorageStack(project.terraform, "logs", agent=agent)
kyverno = Kyverno(project.terraform, "kyverno", agent=agent)
policy = KyvernoWaitFor(project.terraform, "policy", deliver="terraform", kyverno=kyverno)

guest = AwsAgentStack(
    project.terraform,
    "guest",
    cluster_name="guest",
    region="eu-west-1",
    vpc_id="vpc-0a1b2c3d4e5f60718",
    private_subnet_ids=["subnet-0a1b2c3d4e5f60711", "subnet-0a1b2c3d4e5f60712"],
    create_efs_storage=False,
    capacity_type="ON_DEMAND",
    autoscaling="karpenter",
    karpenter=KarpenterOptions(
        ami_family="bottlerocket",
        requirements=[NodeRequirement(key="karpenter.k8s.aws/instance-cpu", values=[4, 8])],
    ),
    egress=Egress(image_mirror="registry.example.com/mirror"),
)

nfs = GcpNfsStack(project.terraform, "nfs", cluster_name="main", cluster_location="europe-west1")
csi = HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35", deliver="terraform")

# A PartGroup adds nothing to an address, and a plain Construct adds its id.
stack = TerraformStack(project.terraform, "parts")
AwsProvider(stack, "aws", region="eu-west-1")
vpc = Vpc(PartGroup(stack, "network"), "vpc", cluster_name="blue")
eks = Eks(
    Construct(stack, "blue"),
    "eks",
    cluster_name="blue",
    region="eu-west-1",
    vpc_id=vpc.vpc_id,
    subnet_ids=vpc.private_subnet_ids,
    capacity_type="ON_DEMAND",
    depends_on=vpc.egress,
)
eks.connect_providers()
reloader = Reloader(stack, "reloader", "ops")

file = project.render()["cdktf.out/stacks/parts/cdk.tf.json"]
assert isinstance(file, OutputFile)
assert not file.secret
resources = json.loads(file.text)["resource"]
assert (list(resources["aws_vpc"]), list(resources["aws_eks_cluster"])) == (["vpc"], ["blue_eks"])

project.synth()
