import copy
import json
import re
import shutil
import subprocess
from functools import cached_property, reduce
from pathlib import Path

import pytest
import yaml

from kubesynth import InputError, load_project
from kubesynth.adopt.state.adoption import take_over
from kubesynth.adopt.state.project import write_adoption
from kubesynth.adopt.state.reading import parse_state
from kubesynth.adopt.state.report import report
from kubesynth.config.load import load_config
from kubesynth.core.trees import merged
from kubesynth.terraform.blocks import blocks_of
from tests.support import ROOT, call_cli, files_under, stack_json
from tests.support import module_states as states
from tests.support.module_states import attributes, instance, resource, state_text, without

AGENT, TEMPLATE = "helm_release.agent", "aws_launch_template.eks"
NO_EFS = ("storage", "driver")


def edited(project, folder, **options):
    """The config file of a copy of the project, in which the cluster has these options."""
    shutil.copytree(project, folder, ignore=shutil.ignore_patterns("*.out", "states"))
    file = folder / "kubesynth.yaml"
    config = yaml.safe_load(file.read_text())
    cluster = config["clusters"]["legacy"]
    given = {k: v for k, v in merged(cluster["aws_agent"], options).items() if v is not None}
    file.write_text(yaml.safe_dump({"clusters": {"legacy": cluster | {"aws_agent": given}}}))
    return file


def blocks_in(file, stack="legacy"):
    return blocks_of(stack_json(load_project(file), stack))


class Adopted:
    def __init__(self, resources, folder):
        self.folder = Path(folder)
        state = parse_state(state_text(resources), "old")
        takeovers = take_over(state, "old")
        write_adoption(self.folder, takeovers, state)
        self.printed = "\n".join(report(takeovers, state, self.folder))
        self.said = " ".join(self.printed.split())
        self.left = [old.address for old in state.free]
        self.file = self.folder / "kubesynth.yaml"
        files = [self.file, *self.folder.glob("adopted/*/*.yaml")]
        self.text = "".join(file.read_text() for file in files)
        self.clusters = yaml.safe_load(self.file.read_text())["clusters"]
        self.parts = {f"{f.parent.name}/{f.stem}": yaml.safe_load(f.read_text()) for f in files[1:]}
        for name, cluster in self.clusters.items():
            key = next(key for key in cluster if key != "kubernetes_version")
            cluster[key].pop("include", None)
            own = [part for path, part in self.parts.items() if path.startswith(f"{name}/")]
            cluster[key] = reduce(merged, [*own, cluster[key]])
        self.options = self.clusters.get("legacy", {}).get("aws_agent")

    def copy_with(self, folder, **options):
        return edited(self.folder, folder, **options)

    def state(self, stack="legacy"):
        return json.loads((self.folder / f"terraform.{stack}.tfstate").read_text())

    def secrets(self, stack="legacy"):
        return {name: output["value"] for name, output in self.state(stack)["outputs"].items()}

    @cached_property
    def blocks(self):
        return blocks_of(stack_json(load_project(self.folder / "kubesynth.yaml"), "legacy"))

    def hidden_values(self):
        return {item["name"]: item["value"] for item in self.blocks[AGENT]["set_sensitive"]}


@pytest.fixture
def adopt(tmp_path):
    return lambda resources: Adopted(resources, tmp_path / "new")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    resources = [*states.eks(), *states.log_storage(), *states.gke(), *states.hetzner()]
    return Adopted(resources, tmp_path_factory.mktemp("whole"))


def test_each_system_gets_a_stack_and_a_private_state(whole):
    files = sorted(whole.folder.glob("*.tfstate"))
    assert [file.name.split(".")[1] for file in files] == [
        *("env0-log-storage", "hetzner-hcloud-csi", "legacy", "runners-gcp-nfs")
    ]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert whole.left == ["random_id.mine"]
    assert "random_id.mine: kubesynth has no counterpart" in whole.said
    assert whole.clusters["env0"]["log_storage"] == {
        "region": "eu-west-2",
        "agent_key": "pool-1",
        "external_id": "organization-1",
    }
    assert whole.clusters["runners"]["gcp_nfs"] == {
        "cluster_location": "europe-west1",
        "project": "acme-prod",
        "nfs_helm_values": {
            "persistence": {"size": "400Gi"},
            "storageClass": {"defaultClass": True},
        },
        "nfs_chart_version": "1.5.0",
    }


def test_hetzners_objects_are_moved_or_imported(whole):
    options = whole.clusters["hetzner"]["hcloud_csi"]
    assert (options["driver_version"], options["deliver"]) == ("1.5.3", "terraform")
    assert options["storage_classes"][0]["reclaim_policy"] == "Retain"
    assert "overrides" not in options
    assert len(options["extra_resources"]) == 8
    moved = [found["type"] for found in whole.state("hetzner-hcloud-csi")["resources"]]
    assert moved == ["kubernetes_secret_v1", "kubernetes_storage_class_v1"]
    assert whole.secrets("hetzner-hcloud-csi") == {"hcloud_token": states.HCLOUD_TOKEN}


@pytest.mark.parametrize(("driver", "kubernetes"), [("1.1.5", "1.15"), ("1.5.3", "1.17")])
def test_the_kubernetes_version_suits_hetzners_deployed_driver(driver, kubernetes):
    text = state_text(states.hetzner()).replace("csi-driver:1.5.3", f"csi-driver:{driver}")
    [takeover] = take_over(parse_state(text, "old"), "old")
    options = takeover.options
    assert (options["driver_version"], options["kubernetes_version"]) == (driver, kubernetes)


def test_the_new_state_has_only_the_stacks_addresses_and_providers(whole):
    state = whole.state()
    assert state["lineage"] != "old"
    for found in state["resources"]:
        block = whole.blocks[f"{found['type']}.{found['name']}"]
        assert found["provider"].startswith("provider[")
        assert ("index_key" in found["instances"][0]) == ("count" in block or "for_each" in block)
    assert attributes(state["resources"], "aws_route")["timeouts"] is None


def test_options_are_used_where_they_fit(whole):
    assert whole.options.items() >= {
        "azs": ["eu-west-1c", "eu-west-1a"],
        "node_disk_size": 80,
        "cluster_log_retention_days": 90,
        "private_access_from_vpc": False,
        "agent_pool_name": "Main pool",
    }.items()  # fmt: skip
    assert list(whole.options["cluster_access_entries"]) == ["auditors"]


def test_what_would_roll_nodes_or_change_reach_is_kept(whole):
    template, cluster = whole.blocks[TEMPLATE], whole.blocks["aws_eks_cluster.eks"]
    assert template["metadata_options"] == {
        "http_endpoint": "enabled",
        "http_tokens": "required",
        "http_put_response_hop_limit": 2,
    }
    assert "encrypted" not in template["block_device_mappings"][0]["ebs"]
    assert template["vpc_security_group_ids"] == ["${aws_security_group.module_workers.id}"]
    assert cluster["access_config"]["authentication_mode"] == "API_AND_CONFIG_MAP"
    assert cluster["vpc_config"]["security_group_ids"] == ["${aws_security_group.module_plane.id}"]
    assert "precondition" not in whole.blocks["aws_eks_node_group.eks"]["lifecycle"]
    assert "ingress" not in whole.blocks["aws_security_group.efs"]


def test_every_override_and_extra_resource_has_a_comment(whole):
    lines = whole.text.splitlines()
    entries = [n for n, line in enumerate(lines) if re.match(r" {2}[\w.-]+\.[\w-]+:$", line)]
    assert len(entries) > 30
    assert [lines[n] for n in entries if not lines[n - 1].lstrip().startswith("#")] == []


def test_an_adopted_file_gets_no_warning_of_its_overrides(whole, capsys):
    load_project(whole.folder / "kubesynth.yaml").render()
    assert "overrides" not in capsys.readouterr().err


def test_the_file_to_edit_is_short_and_the_rest_is_sorted_by_when_it_can_go(whole):
    assert len(whole.file.read_text().splitlines()) <= 100
    assert not re.search("overrides:|extra_resources:", whole.file.read_text())
    assert re.findall(r"rm adopted/(\S+)\.yaml", whole.printed) == [
        *("legacy/1-nodes", "legacy/2-security-groups", "legacy/3-leftovers", "hetzner/imports")
    ]
    assert "state rm" not in whole.printed.partition("Stage 1.")[2]
    policy = whole.parts["legacy/3-leftovers"]["extra_resources"][
        "aws_iam_policy.module_eks_cluster"
    ]
    assert policy["policy"]["Statement"][0]["Action"] == "ec2:CreateVolume"


def test_long_options_move_out_of_the_file_to_edit(adopt):
    resources = states.eks()
    values = {f"part{number}": {"size": "a"} for number in range(80)}
    attributes(resources, "helm_release", "driver")["values"].append(json.dumps(values))
    new = adopt(resources)
    assert len(new.file.read_text().splitlines()) <= 100
    assert "part79" in new.parts["legacy/settings"]["csi_driver_helm_values"]
    assert "part79" in new.blocks["helm_release.csi_driver"]["values"][1]


KEY = "arn:aws:kms:eu-west-1:123456789012:key/11111111-2222-3333-4444-555555555555"
LATER = {
    "node_groups": {"big": {}},
    "autoscaling": "karpenter",
    "private_access_cidrs": ["10.99.0.0/16"],
    "kms_keys": {"disks": KEY},
}
WORKERS, PLANE = "aws_security_group.module_workers", "aws_security_group.module_plane"


def assert_later_options_work(blocks):
    for template in (TEMPLATE, f"{TEMPLATE}_big"):
        assert blocks[template]["vpc_security_group_ids"] == [f"${{{WORKERS}.id}}"]
    assert f"{WORKERS}.id" in blocks["helm_release.karpenter_nodes"]["values"][0]
    assert blocks["aws_eks_cluster.eks"]["vpc_config"]["security_group_ids"] == [
        *("${aws_security_group.eks_endpoint.id}", f"${{{PLANE}.id}}")
    ]


def test_what_is_added_later_honours_the_old_objects(adopt, tmp_path):
    new = adopt(without(states.eks(), "scaler"))
    blocks = blocks_in(new.copy_with(tmp_path / "later", **LATER))
    assert_later_options_work(blocks)
    disk = blocks[TEMPLATE]["block_device_mappings"][0]["ebs"]
    assert (disk["encrypted"], disk["kms_key_id"]) == ("true", KEY)
    assert blocks[f"{TEMPLATE}_big"]["metadata_options"]["http_put_response_hop_limit"] == 2
    assert blocks["output.node_security_group_id"]["value"] == f"${{{WORKERS}.id}}"


RELEASED = ROOT / "tests/released/856e0a3/projects/adopted"


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"node_groups": LATER["node_groups"]}, f"node_security_group_ids: [{WORKERS}]"),
        ({"autoscaling": "karpenter"}, f"node_security_group_ids: [{WORKERS}]"),
        (
            {"private_access_cidrs": ["10.99.0.0/16"]},
            f"control_plane_security_group_ids: [{PLANE}]",
        ),
        (
            {"private_access_from_vpc": None, "endpoint_public_access": False},
            "from_vpc has no effect",
        ),
        ({"kms_keys": LATER["kms_keys"]}, "kms_keys.disks has no effect; delete it"),
        ({"kms_key_arn": KEY}, "kms_keys.disks has no effect; delete it"),
        ({"pod_roles": "pod-identity"}, "pod_roles has no effect"),
        ({"kubernetes_version": "1.33"}, "keeps the nodes on AL2"),
        ({"overrides": {TEMPLATE: {"vpc_security_group_ids": None}}}, "mounts would hang"),
    ],
)
def test_a_project_of_an_earlier_adopt_gets_an_error_with_the_fix(tmp_path, options, fix):
    with pytest.raises(InputError, match=re.escape(fix)):
        load_config(edited(RELEASED, tmp_path / "old", **options))


def test_the_fixes_mend_a_project_of_an_earlier_adopt(tmp_path):
    fixes = {
        "node_security_group_ids": [WORKERS],
        "attach_cluster_security_group": False,
        "control_plane_security_group_ids": [PLANE],
    }
    file = edited(RELEASED, tmp_path / "old", **fixes)
    config = yaml.safe_load(file.read_text())
    agent = config["clusters"]["legacy"]["aws_agent"]
    del agent["overrides"]["aws_eks_cluster.eks"]["vpc_config"]
    file.write_text(yaml.safe_dump(config))
    before, after = blocks_in(edited(RELEASED, tmp_path / "same")), blocks_in(file)
    assert [a for a in after if after[a] != before[a]] == ["output.node_security_group_id"]

    del agent["overrides"][TEMPLATE]["block_device_mappings"]
    for by_address in (agent["overrides"], agent["extra_resources"]):
        for address in [address for address in by_address if "autoscaler" in address]:
            del by_address[address]
    agent |= LATER
    file.write_text(yaml.safe_dump(config))
    assert_later_options_work(blocks_in(file))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tags": {"Team": "a"}}, "1-nodes.yaml:\\d+ .*hides the option tags"),
        ({"node_security_group_ids": None}, "is required while attach_cluster"),
        ({"control_plane_security_group_ids": None}, "leaves the control plane no security group"),
        ({"node_security_group_ids": ["aws_security_group.a"]}, "is not in extra_resources"),
        (
            {"node_security_group_ids": None, "attach_cluster_security_group": True},
            "mounts would hang",
        ),
    ],
)
def test_an_edit_that_the_old_objects_defeat_is_an_error(whole, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        blocks_in(whole.copy_with(tmp_path / "edited", **options))


def test_going_private_with_no_way_in_is_warned_of(whole, tmp_path, capsys):
    load_config(whole.copy_with(tmp_path / "private", endpoint_public_access=False))
    assert "Terraform is locked out" in capsys.readouterr().err


def test_diff_tells_when_a_skipped_stage_parts_old_nodes_from_new(whole, tmp_path):
    file = whole.copy_with(tmp_path / "hasty")
    assert call_cli("synth", cwd=file.parent).returncode == 0
    for stage in file.parent.glob("adopted/legacy/[12]-*"):
        stage.unlink()
    file.write_text(re.sub(r" +\w+_security_group_ids:\n.*\n", "", file.read_text()))
    said = " ".join(call_cli("diff", cwd=file.parent).stdout.split())
    assert "Old and new nodes share no security group" in said


def test_values_select_a_group_by_the_label_that_outlasts_it(adopt):
    resources, label = states.eks(), "eks.amazonaws.com/nodegroup"
    terms = [
        {"key": label, "operator": "In", "values": [name]} for name in ("deployment", "theirs")
    ]
    values = {"node": {"nodeSelector": {label: "deployment"}}, "terms": terms}
    attributes(resources, "helm_release", "driver")["values"].append(json.dumps(values))
    given = adopt(resources).options["csi_driver_helm_values"]
    assert given["node"]["nodeSelector"] == {"kubesynth/node-group": "deployment"}
    assert [term["key"] for term in given["terms"]] == ["kubesynth/node-group", label]


def test_a_forks_policies_boundary_and_groups_become_options(adopt):
    resources, boundary = states.eks(), "arn:aws:iam::123456789012:policy/boundary"
    for role in (r for r in resources if r["type"] == "aws_iam_role"):
        role["instances"][0]["attributes"]["permissions_boundary"] = boundary
    links = next(
        r
        for r in resources
        if (r["type"], r["name"]) == ("aws_iam_role_policy_attachment", "group")
    )
    links["instances"].append(copy.deepcopy(links["instances"][0]) | {"index_key": "ssm"})
    ssm = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
    links["instances"][-1]["attributes"]["policy_arn"] = ssm
    own = attributes(resources, "aws_eks_cluster")["vpc_config"][0]["cluster_security_group_id"]
    attributes(resources, "aws_launch_template")["vpc_security_group_ids"] += ["sg-0db", own]
    new = adopt(resources)
    assert new.options["node_policy_arns"] == [ssm]
    assert new.options["node_security_group_ids"] == [WORKERS, "sg-0db"]
    assert new.blocks["aws_iam_role.eks_vpc_cni"]["permissions_boundary"] == boundary
    assert "vpc_security_group_ids" not in new.options["overrides"][TEMPLATE]
    assert f"take {WORKERS} out of node_security_group_ids" in new.said


FLEET = """\
backend: {bucket: acme-state, region: us-east-1}
defaults:
  aws_agent: {capacity_type: SPOT, pod_roles: pod-identity, tags: {Team: a}}
# Ours.
clusters:
  first: {aws_agent: {}}
"""


def add_to(folder, resources, name=None):
    state = parse_state(state_text(resources), "old")
    takeovers = take_over(state, "old", name, folder / "kubesynth.yaml")
    write_adoption(folder, takeovers, state)


def test_a_cluster_joins_a_project_with_its_backend_and_without_its_defaults(whole, tmp_path):
    file = tmp_path / "kubesynth.yaml"
    file.write_text(FLEET)
    add_to(tmp_path, states.eks(), "second")
    assert file.read_text().replace("include: [adopted/*.yaml]\n\n", "") == FLEET
    stack = stack_json(load_project(file), "second")
    assert stack["terraform"]["backend"]["s3"]["key"] == "second/terraform.tfstate"
    assert json.dumps(blocks_of(stack)).replace('"second/', '"legacy/') == json.dumps(whole.blocks)
    assert (tmp_path / "terraform.second.tfstate").exists()
    before = files_under(tmp_path)
    with pytest.raises(InputError, match=r"has the EKS cluster legacy in .* already, as second"):
        add_to(tmp_path, states.eks())
    with pytest.raises(InputError, match="give it a name with --name"):
        add_to(tmp_path, states.gke(), "First")
    assert files_under(tmp_path) == before


def test_a_cluster_that_joins_reads_no_other_clusters_secrets(tmp_path):
    own = "{create_efs_storage: false, state_key_variable: state_key}"
    (tmp_path / "kubesynth.yaml").write_text(f"clusters: {{first: {{aws_agent: {own}}}}}")
    add_to(tmp_path, without(states.eks(), *NO_EFS, "policies", "env0_", "random_password"))
    first, second = (entry.member.options for entry in load_config(tmp_path / "kubesynth.yaml"))
    assert (first.state_key_variable, second.state_key_variable) == ("state_key", "state_key_2")


def test_two_hetzner_drivers_each_get_their_own_token(adopt):
    other = [found | {"module": "module.other"} for found in states.hetzner()]
    assert re.findall(r"export (\w+)=", adopt([*states.hetzner(), *other]).printed) == [
        *("TF_VAR_hcloud_token__hetzner_hcloud_csi", "TF_VAR_hcloud_token__hetzner_2_hcloud_csi")
    ]


def test_an_opentofu_state_is_planned_and_applied_by_opentofu(adopt):
    text = json.dumps(states.hetzner()).replace("registry.terraform.io", "registry.opentofu.org")
    start = "TERRAFORM_BINARY_NAME=tofu kubesynth"
    assert re.findall(
        r"(?m)^ +(.*kubesynth \w+)(?:$| --stack)", adopt(json.loads(text)).printed
    ) == [
        *("kubesynth synth", f"{start} plan", f"{start} apply", "kubesynth synth", f"{start} apply")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "include: [a.yaml]  # Teams\n",
        "include:\n  - a.yaml\n",
        "include:\n- a.yaml\n",
        "include: a.yaml\n",
        "include: [a.yaml, adopted/*.yaml]\n",
        "include: []\nclusters: {a: {wait_for: {}}}\n",
        "include:\nclusters: {a: {wait_for: {}}}\n",
        '{"clusters": {"a": {"wait_for": {}}}}',
        "\ufeff---\r\n# é\r\nclusters:\r\n  a: {wait_for: {}}\r\n",
    ],
)
def test_a_projects_file_of_any_style_gains_the_cluster(tmp_path, text):
    file = tmp_path / "kubesynth.yaml"
    file.write_bytes(text.encode())
    (tmp_path / "a.yaml").write_text("clusters: {a: {wait_for: {}}}")
    state = parse_state(state_text(states.gke()), "old")
    write_adoption(tmp_path, take_over(state, "old"), state)
    assert sorted(entry.cluster for entry in load_config(file)) == ["a", "runners"]
    assert (b"\r\n" in file.read_bytes()) == ("\r\n" in text)


def test_secrets_become_variables_and_text_stays_text(whole):
    secrets = whole.secrets()
    assert secrets["agent_pod_additional_env_vars_db_password"] == "pass,word\\{1}"
    assert "aHViOmxvZ2lu" in secrets["calico_image_pull_secrets_hub"]
    for secret in (
        "pass,word",
        "aHViOmxvZ2lu",
        states.TOKEN,
        states.STATE_KEY,
        states.HCLOUD_TOKEN,
    ):
        assert secret not in whole.text + whole.said
    assert whole.options["agent_helm_values"] == {
        "podAdditionalEnvVars": {"GREETING": "${hello} %{you}"},
        "limits": {"cpu": "1500m"},
    }
    assert whole.blocks["env0_agent_pool.agent"]["description"] == "Costs $${much}"
    assert "$${aws:PrincipalTag" in whole.blocks["aws_iam_policy.module_eks_cluster"]["policy"]


def test_a_key_beside_efs_is_kept(whole):
    assert "random_password.agent_state_key" in whole.hidden_values()["env0StateEncryptionKey"]


def test_a_hosted_key_and_a_token_from_elsewhere_become_variables(adopt):
    new = adopt(without(states.eks(), *NO_EFS, "policies", "env0_", "random_password"))
    assert new.options["create_efs_storage"] is False
    assert "enable_calico" not in new.options
    assert new.secrets()[new.options["agent_token_variable"]] == states.TOKEN
    assert new.secrets()[new.options["state_key_variable"]] == states.STATE_KEY


def test_an_agent_on_a_volume_of_its_own_gets_no_key(adopt):
    resources = without(states.eks(), *NO_EFS)
    release = attributes(resources, "helm_release", "runner")
    release["set_sensitive"] = [i for i in release["set_sensitive"] if i["value"] == states.TOKEN]
    new = adopt(resources)
    assert "env0StateEncryptionKey" not in new.hidden_values()
    assert "random_password.key" in new.left


def test_a_cluster_alone_in_someone_elses_vpc(adopt):
    new = adopt(without(states.eks(), *NO_EFS, "network", "helm_", "env0_", "scaler"))
    assert (new.options["install_agent"], new.options["autoscaling"]) == (False, "none")
    assert new.options["vpc_id"].startswith("vpc-")
    assert "aws_vpc.vpc" not in new.blocks


def test_helm_values_of_every_form(adopt):
    resources = states.eks()
    attributes(resources, "helm_release", "driver").update(
        set=[
            {"name": "a\\.b.list[1].on", "value": "true"},
            {"name": "words", "value": "{no,1e3,7}"},
            {"name": "text", "value": "1\\,2"},
            {"name": "leak", "value": f"Bearer {states.TOKEN}"},
        ],
        set_sensitive=[{"name": "plain.name", "value": "a\\,b"}],
    )
    attributes(resources, "helm_release", "driver")["values"].append("ratio: 0.0000001\nat: '1:2'")
    attributes(resources, "helm_release", "scaler")["values"].append("image: {tag: latest}")
    new = adopt(resources)
    given = json.loads(new.blocks["helm_release.csi_driver"]["values"][1])
    assert {key: value for key, value in given.items() if key != "node"} == {
        "a.b": {"list": [None, {"on": True}]},
        "words": ["no", "1e3", 7],
        "text": "1,2",
        "ratio": 1e-7,
        "at": "1:2",
    }
    assert new.secrets()["csi_driver_plain_name"] == "a,b"
    assert states.TOKEN not in new.text
    # The option refuses this one, so an override carries it.
    assert "latest" in new.blocks["helm_release.autoscaler"]["values"][-1]


def test_secrets_of_less_usual_forms_stay_out_of_the_config(adopt):
    resources = states.eks()
    hidden = {
        "password": 987654321,
        "env": {"PGPASSWORD": "hush-1", "STORAGE_KEY": "hush-2", "DB": "Host=a;Password=hush-3"},
        "more": [{"name": "VAULT_SECRET_ID", "value": "hush-4"}],
        "args": ["--v=2", "--token=hush-5"],
        "passwords": ["hush-6"],
        "github": "ghp_hush-7aaaaaaaaaaaa",
        "privateKey": "hush-8\n",
        "kafkaAuthEncoded": "hush-9",
    }
    plain = {"tolerations": [{"key": "a", "value": "b"}], "tokenTtl": 3600000, "USE_AUTH": "true"}
    driver = next(r for r in resources if (r["type"], r["name"]) == ("helm_release", "driver"))
    [release] = driver["instances"]
    release["attributes"]["values"].append(json.dumps(hidden | plain))
    release["attributes"]["set_sensitive"] = [{"name": "debug", "value": "false"}]
    release["sensitive_attributes"] = [[{"type": "get_attr", "value": "values"}]]
    new = adopt(resources)
    assert not re.search("hush|987654321", new.text + new.said)
    assert new.secrets()["csi_driver_password"] == "987654321"
    assert new.options["csi_driver_helm_values"].items() >= {**plain, "debug": False}.items()
    assert "Read the others before you commit them" in new.said
    assert """output -raw csi_driver_private_key)"$'\\n'""" in new.said


@pytest.mark.parametrize("is_marked", [False, True])
def test_all_text_is_secret_if_terraform_marks_values_that_show_no_secret(adopt, is_marked):
    resources = states.gke()
    release = instance(resources, "helm_release")
    release["attributes"]["values"].append("motto: hush")
    marks = [[{"type": "get_attr", "value": "values"}]]
    release["sensitive_attributes"] = marks if is_marked else []
    new = adopt(resources)
    assert ("hush" in new.secrets("runners-gcp-nfs").values()) == is_marked
    assert ("hush" in new.text) != is_marked


def test_a_secret_is_known_by_its_own_name_or_that_of_its_entry(adopt):
    resources = states.gke()
    # Only their names tell: the values look like references to Secrets.
    values = {"env": {"STORAGE_KEY": "hush"}, "more": [{"name": "BACKUP_KEY", "value": "hush"}]}
    attributes(resources, "helm_release")["values"].append(json.dumps(values))
    new = adopt(resources)
    assert list(new.secrets("runners-gcp-nfs").values()) == ["hush", "hush"]
    assert "hush" not in new.text


def test_a_secret_in_a_tag_becomes_a_variable(adopt):
    resources = states.eks()
    attributes(resources, "aws_eks_cluster")["tags_all"] = {"ApiToken": "hush-1"}
    attributes(resources, "aws_efs_file_system")["tags"] = {"Password": "hush-2", "Team": "red"}
    new = adopt(resources)
    assert "hush" not in new.text + new.said
    assert {"hush-1", "hush-2"} <= set(new.secrets().values())


def test_access_entries_whose_keys_give_one_name_stay_apart(adopt):
    resources = states.eks()
    entries = next(r for r in resources if r["type"] == "aws_eks_access_entry")["instances"]
    arns = {key: f"arn:aws:iam::123456789012:role/{n}" for n, key in enumerate(["a.b", "a b"])}
    for key, arn in arns.items():
        entries.append(copy.deepcopy(entries[0]) | {"index_key": key})
        entries[-1]["attributes"]["principal_arn"] = arn
    given = adopt(resources).options["cluster_access_entries"]
    assert [given[key]["principal_arn"] for key in ("a_b", "a_b_2")] == list(arns.values())


def test_a_private_cluster_with_another_accounts_admin_is_taken_as_it_is(adopt):
    resources = states.eks()
    attributes(resources, "aws_eks_cluster")["vpc_config"][0]["endpoint_public_access"] = False
    entries = next(r for r in resources if r["type"] == "aws_eks_access_entry")["instances"]
    entries.append(copy.deepcopy(entries[0]) | {"index_key": "theirs"})
    entries[-1]["attributes"]["principal_arn"] = "arn:aws:iam::999988887777:role/audit"
    options = adopt(resources).options
    assert options["other_account_ids"] == ["999988887777"]
    assert options["endpoint_public_access"] is False


def test_what_a_fork_changed_is_kept_too(adopt):
    resources = states.eks()
    attributes(resources, "aws_launch_template")["user_data"] = "ZWNobyBoZWxsbw=="
    attributes(resources, "aws_eks_cluster")["tags_all"] = {"Owner": "${me}"}
    attributes(resources, "aws_efs_file_system")["throughput_mode"] = "elastic"
    attributes(resources, "aws_efs_backup_policy")["backup_policy"] = [{"status": "DISABLED"}]
    attributes(resources, "aws_eks_node_group").update(version="1.31", labels={"a": "b"})
    for kind, change in (
        ("aws_eks_node_group", {"node_group_name": "big", "launch_template": [{"id": "lt-2"}]}),
        ("aws_launch_template", {"id": "lt-2", "name": "big"}),
        ("aws_eks_addon", {"addon_name": "eks-pod-identity-agent"}),
    ):
        twin = copy.deepcopy(next(found for found in resources if found["type"] == kind))
        twin.update(name="twin", instances=twin["instances"][:1])
        twin["instances"][0]["attributes"].update(change)
        resources.append(twin)
    new = adopt(without(resources, "aws_default_security_group"))
    assert new.left == ["random_id.mine"]
    assert new.blocks[TEMPLATE]["user_data"] == "${var.eks_user_data}"
    assert new.blocks["provider.aws"]["default_tags"] == {"tags": {"Owner": "$${me}"}}
    assert new.blocks["aws_efs_file_system.efs"]["throughput_mode"] == "elastic"
    assert new.blocks["aws_efs_backup_policy.efs"]["backup_policy"] == {"status": "DISABLED"}
    assert new.blocks["aws_eks_node_group.eks"]["version"] == "1.31"
    assert new.blocks["aws_launch_template.eks_big"]["name"] == "big"
    assert new.options["node_groups"]["deployment"] == {"labels": {"a": "b"}}
    assert list(new.options["addons"]) == ["eks-pod-identity-agent"]
    # Adopting the VPC's default group would empty it.
    assert "aws_default_security_group.vpc_default" not in new.blocks


def test_two_clusters_each_take_their_own(adopt):
    other = json.dumps(without(states.eks(legacy="second", platform="other"), "env0_", "runner"))
    other = re.sub(r"\b(vpc|subnet|sg|rtb|nat|igw|lt|fs|eipalloc)-\w", r"\1-fff", other)
    other = re.sub(
        r"(role/|/id/|\"role\": \"|\"name\": \"(?=scaler|driver|deployment-))", r"\1x", other
    )
    other = other.replace('"xsecond', '"second').replace("role/xsecond", "role/second")
    new = adopt([*states.eks(), *without(json.loads(other), "random_password", "mine")])
    assert new.left == ["random_id.mine"]
    second = new.clusters["second"]["aws_agent"]
    assert (second["enable_calico"], second["install_agent"]) == (True, False)
    assert len(new.state()["resources"]) == len(new.state("second")["resources"]) + 5
    assert new.secrets("second")
    assert new.secrets().keys().isdisjoint(new.secrets("second"))


def test_only_what_was_taken_is_removed_from_the_old_state(adopt):
    mine = resource("module.logs", "aws_sns_topic", "alerts", name="alerts")
    said = adopt([*states.log_storage(), *states.gke('module.nfs["a b"]'), mine]).said
    assert "module.logs.aws_iam_role.read" in said
    assert """'module.nfs["a b"]'""" in said
    assert not re.search(r"module\.logs\s", said)
    assert "retired.tf" not in said


@pytest.mark.parametrize(("pull", "calls"), [("echo whole", "pull rm"), ("false", "pull")])
def test_retiring_twice_or_without_a_copy_loses_nothing(adopt, tmp_path, pull, calls):
    step = re.search(r"\(umask.*?> retired.tf", adopt(states.gke()).printed, re.DOTALL)[0]
    terraform = f'terraform() {{ echo $2 >> calls; [ "$2" = rm ] || {pull}; }}'
    subprocess.run(["bash", "-c", f"{terraform}\n{step}\n{step}"], cwd=tmp_path, check=False)
    assert (tmp_path / "calls").read_text().split() == calls.split()
    assert (tmp_path / "retired.tf").exists() == ("rm" in calls)


def changed(**instance_keys):
    resources = states.log_storage()
    instance(resources, "aws_iam_role").update(instance_keys)
    return state_text(resources)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (changed(status="tainted"), "module.logs.aws_iam_role.read is tainted"),
        (changed(deposed="1a2b"), "replacement that didn't finish"),
        (changed(attributes=[]), "Terraform didn't write"),
        (changed()[:-40], "is cut off"),
        (changed().replace("arn:aws:dynamodb", "x").replace(":eu-west-2:", ""), "is not as its"),
        ('{"format_version": "1.0", "values": {}}', "show -json"),
        ('{"serial": 1, "lineage": "a", "encrypted_data": "AAAA"}', "is encrypted"),
        ('{"version": 3, "lineage": "a", "backend": {}}', "only says where the state is"),
        ('{"version": 3, "lineage": "a", "modules": []}', "format 4"),
        ("", "is empty"),
        ("[]", "is not a state"),
        ("[" * 100_000, "is not a state"),
        (state_text([]), "holds no system"),
        (state_text(states.gke()[1:]), "which GKE cluster"),
        (state_text(states.eks(**{"1.32": "1.21"})), "1.21 is no longer on EKS"),
    ],
    ids=lambda value: value[:20],
)
def test_a_state_that_cant_be_taken_is_refused(text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        take_over(parse_state(text, "old"), "old")


@pytest.mark.parametrize(
    "name", ["adopted/hetzner/imports.yaml", "terraform.hetzner-hcloud-csi.tfstate"]
)
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="overwrites nothing"):
        Adopted(states.hetzner(), tmp_path)
    assert files_under(tmp_path) == {name: b"mine"}


def test_the_command_writes_nothing_for_a_state_past_the_limit(tmp_path):
    with (tmp_path / "old.json").open("wb") as file:
        file.truncate(65 * 2**20)
    result = call_cli("adopt", "old.json", "new", cwd=tmp_path)
    assert (result.returncode, "64 MiB" in result.stderr) == (2, True)
    assert not (tmp_path / "new").exists()


def release_with(**given):
    resources = states.gke()
    attributes(resources, "helm_release").update(given)
    return state_text(resources)


def setting(*names):
    return release_with(set=[{"name": name, "value": "1", "type": ""} for name in names])


PAST_A_LIMIT = {
    "values": (lambda: '{"resources": [' + "{}," * 5_000_001, "5,000,000 values"),
    "depth": (lambda: release_with(a=json.loads("[" * 200 + "]" * 200)), "100 levels"),
    "recursion": (lambda: '{"a":' * 100_000, "100 levels"),
    "policy": (lambda: changed(attributes={"policy": "[" * 100_000}), "policy: nests more"),
    "name": (lambda: setting(".".join("a" * 2000)), "100 levels"),
    "indexes-in-a-name": (lambda: setting("a" + "[0]" * 2000), "100 levels"),
    "index": (lambda: setting(f"a[{'9' * 5000}]"), "65,536 items"),
    "many-indexes": (lambda: setting(*(f"a{n}[9999]" for n in range(9))), "65,536 items"),
    "helm-size": (lambda: release_with(values=["a: " + "b" * 2**20]), "1 MiB"),
    "helm-values": (lambda: release_with(values=[json.dumps({"a": [0] * 100_001})]), "100,000"),
}


@pytest.mark.parametrize(("text", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_a_state_past_a_limit_is_refused(text, limit):
    with pytest.raises(InputError, match=limit):
        take_over(parse_state(text(), "old"), "old")


def test_punctuation_in_a_states_text_is_no_value():
    assert parse_state(release_with(notes='\\", ' + "," * 5_000_001 + "\\"), "old").managed


def test_a_second_run_finishes_what_a_killed_one_began(tmp_path):
    Adopted(states.log_storage(), tmp_path)
    whole = files_under(tmp_path)
    (tmp_path / "kubesynth.yaml").unlink()

    Adopted(states.log_storage(), tmp_path)

    assert files_under(tmp_path) == whole
