"""`addons`, `helm_releases` and Kyverno."""

from kubesynth import AwsAgentStack, Kyverno
from kubesynth.core.component import project_of
from tests.support.aws_stacks import ACCOUNT
from tests.support.option_walk import AGENT, NOT_JUDGED, QUIET, UNSET, WIDER, Walk

EBS, APP = "addons.aws-ebs-csi-driver", "helm_releases.app"
READ = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
POLICY = {"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
CHART = {"repository": "https://example.com", "chart": "app", "version": "1.0.0", "namespace": "a"}
LOGIN = {"repository_username": "a", "repository_password_variable": "b"}
S3 = {"bucket": "states", "region": "us-east-1"}
LOST = "warning destroyed"

plain = AGENT.having(create_efs_storage=False)
listed = plain.having(
    addons={"aws-ebs-csi-driver": {}, "metrics-server": {}},
    helm_releases={"app": {**CHART, **LOGIN, "iam_role": {"policy_arns": READ}}, "b": CHART},
)
kyverno = Walk("Kyverno", kubernetes_version="1.35", kubeconfig_context="prod")
charts = [
    Walk(construct, kubernetes_version="1.35", deliver="terraform")
    for construct in ("HcloudCsi", "KyvernoWaitFor")
]


def _app(scope):
    return project_of(scope).terraform


def an_agent(scope):
    return AwsAgentStack(_app(scope), "agent", cluster_name="a", install_agent=False)


def a_kyverno(scope):
    return Kyverno(_app(scope), "kyverno", kubeconfig_context="other")


STEPS = [
    plain.change(EBS, {}, QUIET, "error volume-driver-removed"),
    plain.change("addons.metrics-server", {}, QUIET, LOST),
    plain.change(
        "addons.coredns.configuration_values",
        {"replicaCount": 3},
        QUIET,
        "warning addon-settings-stay",
    ),
    plain.change(
        "placement.controllers",
        "system",
        QUIET,
        "error addon-settings-stay",
        node_groups={"system": {"min_capacity": 1}},
    ),
    listed.change(f"{EBS}.version", "v1.50.0-eksbuild.1", NOT_JUDGED, QUIET),
    listed.change(f"{EBS}.needs", ["metrics-server"], QUIET, NOT_JUDGED),
    listed.change(f"{EBS}.precedes_agent", True, QUIET, NOT_JUDGED),
    listed.change(f"{EBS}.default_storage_class", "gp3", "warning new-default-class", LOST),
    listed.change(f"{EBS}.iam_role.existing_arn", f"{ACCOUNT}:role/ebs", LOST, QUIET),
    listed.change(f"{EBS}.iam_role.policy", POLICY, WIDER, LOST),
    listed.change(f"{EBS}.iam_role.policy_arns", READ, WIDER, LOST),
    listed.change(f"{EBS}.iam_role.namespace", "other", WIDER),
    listed.change(f"{EBS}.iam_role.service_account", "other", WIDER),
    plain.change(APP, CHART, QUIET, "error destroyed"),
    listed.change(f"{APP}.chart", "other", "error other-chart"),
    listed.change(f"{APP}.create_namespace", False, QUIET),
    listed.change(f"{APP}.name", "other", "error replaced"),
    listed.change(f"{APP}.namespace", "other", "error replaced"),
    listed.change(f"{APP}.needs", ["b"], QUIET, NOT_JUDGED),
    listed.change(f"{APP}.precedes_agent", True, QUIET, NOT_JUDGED),
    listed.change(f"{APP}.repository", "oci://example.com/charts", NOT_JUDGED),
    listed.change(f"{APP}.repository_password_variable", "other", QUIET),
    listed.change(f"{APP}.repository_username", "other", QUIET),
    listed.change(f"{APP}.secret_variables", {"token": "token"}, NOT_JUDGED),
    listed.change(f"{APP}.timeout", 60, QUIET),
    listed.change(f"{APP}.values_from_outputs", {"vpcId": "vpc_id"}, NOT_JUDGED),
    listed.change(f"{APP}.values", {"fullnameOverride": "a"}, "warning chart-value"),
    listed.change(f"{APP}.version", "2.0.0", NOT_JUDGED),
    listed.change(f"{APP}.version", "1.0.1", QUIET, NOT_JUDGED),
    listed.change(
        f"{APP}.iam_role.existing_arn",
        f"{ACCOUNT}:role/app",
        LOST,
        QUIET,
        **{f"{APP}.iam_role.policy_arns": UNSET},
    ),
    listed.change(f"{APP}.iam_role.namespace", "other", WIDER),
    listed.change(f"{APP}.iam_role.policy", POLICY, WIDER, LOST),
    listed.change(f"{APP}.iam_role.policy_arns", [*READ, f"{ACCOUNT}:policy/a"], WIDER, LOST),
    listed.change(f"{APP}.iam_role.service_account", "other", f"{WIDER}, {NOT_JUDGED}"),
    listed.change(f"{APP}.iam_role.values_path", "controller.serviceAccount", NOT_JUDGED),
    kyverno.change("admission_replicas", 1, QUIET),
    kyverno.change("backend", S3, "error moved-state"),
    kyverno.change("chart_version", "3.8.2", "warning chart-upgrade"),
    kyverno.change("helm_values", {"crds": {"install": False}}, "error chart-value"),
    kyverno.change("kubeconfig_context", "dev", "warning other-target"),
    kyverno.change("kubeconfig_path", "~/.kube/dev", "warning other-target"),
    kyverno.change("kubernetes_version", "1.32", "warning chart-upgrade"),
    kyverno.change("namespace", "policies", "error replaced"),
    kyverno.change("overrides", {"helm_release.kyverno": {"timeout": 60}}, QUIET),
    kyverno.change("extra_resources", {"terraform_data.a": {"input": "a"}}, QUIET),
    *(
        walk.change("agent", an_agent, "warning other-target", "error removed-stack", **also)
        for walk, also in [(kyverno, {"kubeconfig_context": UNSET}), *((c, {}) for c in charts)]
    ),
    charts[1].change("kyverno", a_kyverno, "warning other-target", "error removed-stack"),
]
