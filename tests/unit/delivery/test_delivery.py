"""deliver="terraform": where a chart's stack goes, and what reaches it."""

import json

import cdk8s
import cdktf
import pytest
from constructs import Construct

from kubesynth import HcloudCsi, InputError, Kyverno, KyvernoWaitFor, Project
from kubesynth.core.component import takes_options
from kubesynth.delivery.chart import Chart
from kubesynth.delivery.options import ChartOptions
from kubesynth.terraform.bindings import kubernetes
from tests.support import problems, stack_json

ADDRESS = "notes_configmap_first"


class Notes(Chart):
    @takes_options(ChartOptions)
    def __init__(self, scope, id, options):
        super().__init__(scope, id, options)
        self.first = self.add(config_map("first"))


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def delivered(**options):
    project = Project()
    return project, Notes(project.cluster("edge"), "notes", deliver="terraform", **options)


def resources(project, stack="edge-notes"):
    return stack_json(project, stack)["resource"]["kubernetes_manifest"]


def test_a_cluster_gets_a_stack_and_no_yaml():
    project, _ = delivered(
        kubeconfig_path="/etc/${k}",
        kubeconfig_context="admin@edge",
        backend={"bucket": "state", "region": "eu-west-1"},
    )

    assert [path for path in project.render() if path.startswith("cdk8s.out")] == []
    stack = stack_json(project, "edge-notes")
    assert stack["provider"] == {
        "kubernetes": [{"config_path": "/etc/$${k}", "config_context": "admin@edge"}]
    }
    assert stack["terraform"]["backend"]["s3"]["key"] == "edge-notes/terraform.tfstate"
    assert resources(project)[ADDRESS]["manifest"] == config_map("first")


@pytest.mark.parametrize("options", [{}, {"kubeconfig_context": "edge"}])
def test_the_stack_has_its_provider_at_once(options):
    project, notes = delivered(**options)

    at_once = json.loads(cdktf.Testing.synth(notes.delivery.stack))

    assert len(notes.delivery.stack.all_providers()) == 1
    assert at_once["provider"] == stack_json(project, "edge-notes")["provider"]


def test_later_patches_reach_the_stack():
    project = Project()
    csi = HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35", deliver="terraform")
    project.render()

    csi.controller.add_json_patch(cdk8s.JsonPatch.add("/spec/minReadySeconds", 7))

    controller = resources(project, "edge-csi")["csi_deployment_hcloud-csi-controller"]
    assert controller["manifest"]["spec"]["minReadySeconds"] == 7
    assert stack_json(project, "edge-csi")["terraform"]["required_version"] == ">= 1.4.0"


def test_objects_wait_for_the_one_before_and_for_their_dependencies():
    project, notes = delivered()
    second, third = notes.add(config_map("second")), notes.add(config_map("third"))
    second.add_dependency(third)

    assert {name: body.get("depends_on") for name, body in resources(project).items()} == {
        ADDRESS: None,
        "notes_configmap_third": [f"kubernetes_manifest.{ADDRESS}"],
        "notes_configmap_second": ["kubernetes_manifest.notes_configmap_third"],
    }


def test_an_apply_takes_back_a_field_that_someone_changed_by_hand():
    assert resources(delivered()[0])[ADDRESS]["field_manager"]["force_conflicts"] is True


@pytest.mark.parametrize("stack", ["edge-kyverno", "other-kyverno"])
def test_a_policy_follows_a_kyverno_stack_that_is_named_for_its_cluster(stack):
    project = Project()
    Kyverno(project.terraform, stack, kubeconfig_context="edge")
    KyvernoWaitFor(project.cluster("edge"), "wait-for", deliver="terraform")
    index = json.loads(project.render()["cdktf.out/manifest.json"].text)["stacks"]
    assert (stack in index["edge-wait-for"]["dependencies"]) == (stack == "edge-kyverno")


def test_one_name_in_two_namespaces_gives_two_addresses():
    project, notes = delivered()
    metadata = {"name": "first", "namespace": "other"}
    cdk8s.ApiObject(notes, "twin", api_version="v1", kind="ConfigMap", metadata=metadata)

    assert set(resources(project)) == {ADDRESS, f"{ADDRESS}_other"}


def test_text_is_escaped_and_tokens_resolve():
    project, notes = delivered()
    zone = cdktf.TerraformVariable(notes.delivery.stack, "zone")

    notes.add(config_map("text", **{"a.b/CamelCase": "${x} %{y}", "zone": zone.string_value}))

    assert resources(project)["notes_configmap_text"]["manifest"]["data"] == {
        "a.b/CamelCase": "$${x} %%{y}",
        "zone": "${var.zone}",
    }


def test_only_a_workloads_template_is_left_to_the_server():
    project = Project()
    HcloudCsi(project.cluster("edge"), "csi", kubernetes_version="1.35", deliver="terraform")

    found = resources(project, "edge-csi").values()

    computed = ["metadata.annotations", "metadata.labels", "spec.template"]
    assert {
        body["manifest"]["kind"]: body["computed_fields"]
        for body in found
        if "computed_fields" in body
    } == {"Deployment": computed, "DaemonSet": computed}


@pytest.mark.parametrize(
    ("patch", "complaint"),
    [
        (cdk8s.JsonPatch.replace("/no/such/path", 1), "ConfigMap.first"),
        (cdk8s.JsonPatch.remove("/metadata/name"), "give each a fixed name"),
    ],
)
def test_a_bad_patch_is_an_input_error(patch, complaint):
    project, notes = delivered()
    notes.first.add_json_patch(patch)

    (problem,) = problems(project)

    assert complaint in problem


def test_two_charts_cannot_share_a_stack_name():
    project = Project()
    Notes(project.cluster("a-b"), "c", deliver="terraform")
    Notes(project.cluster("a"), "b-c", deliver="terraform")

    assert problems(project) == [
        "a.b-c: its stack would be 'a-b-c', which exists; choose another id"
    ]


def test_a_users_own_cdktf_app_gets_a_stack(tmp_path):
    app = cdktf.App(outdir=str(tmp_path))
    Notes(app, "notes", deliver="terraform", kubeconfig_context="edge")

    app.synth()

    stack = json.loads((tmp_path / "stacks/notes/cdk.tf.json").read_text())
    assert list(stack["resource"]["kubernetes_manifest"]) == [ADDRESS]


@pytest.mark.parametrize("options", [{}, {"kubeconfig_path": "~/.kube/config"}])
def test_the_context_has_the_clusters_name_or_must_be_given(options):
    project, _ = delivered(**options)
    [provider] = stack_json(project, "edge-notes")["provider"]["kubernetes"]
    assert provider["config_context"] == "edge"

    with pytest.raises(InputError, match="kubeconfig_context: is unset"):
        Notes(cdktf.App(), "notes", deliver="terraform", **options)
    with pytest.raises(InputError, match="kubeconfig_context: is unset"):
        Kyverno(cdktf.App(), "my-kyverno", **options)


def test_a_scope_deep_in_a_users_own_cdktf_app_gets_a_stack_too():
    team = Construct(Construct(cdktf.App(), "company"), "team")
    notes = Notes(team, "notes", deliver="terraform", kubeconfig_context="edge")

    stack = json.loads(cdktf.Testing.synth(notes.delivery.stack))
    assert list(stack["resource"]["kubernetes_manifest"]) == [ADDRESS]


def test_a_users_own_cdk8s_app_has_nowhere_to_put_a_stack():
    with pytest.raises(InputError, match='deliver: "terraform" needs a stack'):
        Notes(cdk8s.App(), "notes", deliver="terraform")


def test_a_chart_in_a_stack_joins_it_and_uses_its_provider():
    project = Project()
    stack = cdktf.TerraformStack(project.terraform, "mine")
    Notes(stack, "notes", deliver="terraform")
    assert "the stack has no Kubernetes provider" in problems(project)[0]

    kubernetes.provider.KubernetesProvider(stack, "kubernetes", config_path="mine")
    Notes(stack, "other", deliver="terraform", kubeconfig_context="other")

    assert {name: body.get("provider") for name, body in resources(project, "mine").items()} == {
        ADDRESS: None,
        "other_configmap_first": "kubernetes.other",
    }
    assert stack_json(project, "mine")["provider"]["kubernetes"] == [
        {"config_path": "mine"},
        {"alias": "other", "config_path": "~/.kube/config", "config_context": "other"},
    ]


def test_a_chart_in_a_stack_cannot_move_its_state():
    project = Project()
    stack = cdktf.TerraformStack(project.terraform, "mine")
    Notes(stack, "notes", deliver="terraform", backend={"bucket": "state", "region": "eu-west-1"})

    assert "backend: belongs to the stack" in problems(project)[0]
