"""A cluster with the modules' shapes is taken over, sheds them, and is destroyed.

Terraform and OpenTofu both plan the takeover. `kubesynth apply` has Terraform apply it and
each stage, and OpenTofu checks and destroys the result.
The tests follow the stack's life, so each stage's tests come before the next stage's.
"""

import copy
import json
import re
import shutil

import pytest
import yaml

from tests.rig.aws import inventory
from tests.rig.terraform import changes, refused
from tests.rig.tools import run
from tests.support import ROOT, call_cli
from tests.support.deploying import kubesynth

OLD_CHARTS = {
    "env0-agent": "v5.4.0",
    "cluster-autoscaler": "9.33.0",
    "aws-efs-csi-driver": "3.0.3",
    "tigera-operator": "v3.27.3",
}
OF_THE_NODES = (
    *("nodegroupArn", "createdAt", "amiType", "releaseVersion", "launchTemplate", "nodeRole"),
    *("instanceTypes", "capacityType", "scalingConfig", "subnets"),
)
STACK = "cdktf.out/stacks/legacy"


@pytest.fixture(scope="module")
def aws_region():
    return "eu-west-1"


@pytest.fixture(scope="module")
def old(cloud):
    cloud.new_caller("auditor")
    # Staging them puts the charts in the local repository, and tells where that is.
    charts = {n: {"chart": n, "version": v, "repository": ""} for n, v in OLD_CHARTS.items()}
    terraform = cloud.terraform({"resource": {"helm_release": charts}})
    staged = json.loads((terraform.folder / "charts_override.tf.json").read_text())
    url = staged["resource"]["helm_release"]["env0-agent"]["repository"]
    shutil.rmtree(terraform.folder)
    shutil.copytree(ROOT / "tests/support/module_shapes", terraform.folder)
    terraform.init().apply(f"-var=charts={url}")
    return terraform


def state_command(terraform, *words):
    command = [terraform.program, "state", *words]
    return run(command, env=terraform.env, cwd=terraform.folder).stdout


def in_the_cloud(cloud):
    """All that a takeover must leave as it is."""
    ec2, efs, iam = (cloud.client(service) for service in ("ec2", "efs", "iam"))
    [template] = ec2.describe_launch_templates()["LaunchTemplates"]
    [nodes] = cloud.eks.nodegroups.values()
    [system] = efs.describe_file_systems()["FileSystems"]
    groups = ec2.describe_security_groups(Filters=inventory.in_vpc(cloud))["SecurityGroups"]
    rules = {g["GroupId"]: g["IpPermissions"] + g["IpPermissionsEgress"] for g in groups}
    policies = iam.list_policies(Scope="Local")["Policies"]
    releases = cloud.releases()
    return copy.deepcopy(
        {
            "cluster": cloud.eks.clusters["legacy"],
            "nodes": {name: nodes[name] for name in OF_THE_NODES},
            "template": (template["LaunchTemplateId"], template["LatestVersionNumber"]),
            "reach": {group: admitted for group, admitted in rules.items() if admitted},
            "backups": efs.describe_backup_policy(FileSystemId=system["FileSystemId"])[
                "BackupPolicy"
            ],
            "mount targets": efs.describe_mount_targets(FileSystemId=system["FileSystemId"])[
                "MountTargets"
            ],
            "storage class": cloud.kubernetes.get("storageclass", "env0-state-sc")["metadata"][
                "uid"
            ],
            "access": {arn: list(granted) for arn, granted in cloud.eks.policies.items()},
            "addons": {name: addon["addonVersion"] for name, addon in cloud.eks.addons.items()},
            "policy": [(policy["PolicyId"], policy["DefaultVersionId"]) for policy in policies],
            "env zero": [cloud.env0(kind) for kind in ("agent_pool", "agent_secret")],
            "agent": releases["env0-agent"],
            "pull secret": releases["tigera-operator"].values["imagePullSecrets"],
            "namespaces": {chart: release.namespace for chart, release in releases.items()},
        }
    )


@pytest.fixture(scope="module")
def before(cloud, old):
    return in_the_cloud(cloud)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def advice(old, before, project):
    result = call_cli("adopt", "-", cwd=project, stdin=state_command(old, "pull"))
    assert result.returncode == 0, result.stderr
    return result.stdout


def synthesized(project):
    result = call_cli("synth", cwd=project)
    assert result.returncode == 0, result.stderr
    assert "hides" not in result.stderr
    return json.loads((project / STACK / "cdk.tf.json").read_text())


def follow(advice, start, terraform, folder):
    """Runs the printed commands that start so, and returns the variables that they export."""
    lines = re.findall(rf"^ +((?:{start})(?:.*\\\n)*.*)", advice, re.MULTILINE)
    assert lines
    result = run(["bash", "-ec", "\n".join([*lines, "env -0 >&2"])], env=terraform.env, cwd=folder)
    pairs = (line.partition("=") for line in result.stderr.split("\0"))
    return {name: value for name, _, value in pairs if name.startswith("TF_VAR_")}


@pytest.fixture(scope="module")
def programs(cloud, advice, project):
    """Terraform and OpenTofu, each in a folder of its own, on the one new state."""
    stack = synthesized(project)
    terraform = cloud.terraform(stack, folder=project / STACK)
    steps = r"mv |export |terraform -chdir\S+ (?:init|state push)"
    secrets = follow(advice, steps, terraform, project)
    tofu = cloud.terraform(stack, "tofu", folder=project / "tofu/stacks/legacy")
    for program in (terraform, tofu):
        program.env.update(secrets)
    return terraform, tofu


@pytest.fixture(scope="module")
def plans(programs):
    return [changes(program.plan()) for program in programs]


@pytest.fixture(scope="module")
def applied(cloud, advice, programs, plans):
    cloud.events.clear()
    apply_as_printed(advice, programs[0])


def apply_as_printed(advice, terraform):
    words = re.search(r"^ +kubesynth (apply .*)", advice, re.MULTILINE)[1].split()
    return kubesynth(terraform, *words, "--yes")


def ways_of_the_nodes(cloud):
    """For each node group, its security groups and what it needs in order to work."""
    ec2, iam = cloud.client("ec2"), cloud.client("iam")
    network = cloud.eks.clusters["legacy"]["resourcesVpcConfig"]
    own = network["clusterSecurityGroupId"]
    groups = ec2.describe_security_groups(Filters=inventory.in_vpc(cloud))["SecurityGroups"]

    def admitted(port, holders=None):
        return {
            source["GroupId"]
            for group in groups
            for rule in group["IpPermissions"]
            for source in rule["UserIdGroupPairs"]
            if rule.get("ToPort") == port and (holders is None or group["GroupId"] in holders)
        }

    ways = {}
    for name, nodes in list(cloud.eks.nodegroups.items()):
        held = set(
            cloud.eks.template_data(nodes["launchTemplate"]).get("SecurityGroupIds") or [own]
        )
        role = nodes["nodeRole"].rpartition("/")[2]
        ways[name] = {
            "groups": held,
            "works": {
                "is ready": nodes["status"] == "ACTIVE",
                "efs": bool(held & admitted(2049)),
                "api": bool(held & {own, *admitted(443, network["securityGroupIds"])}),
                "role": "EKSWorkerNodePolicy"
                in str(iam.list_attached_role_policies(RoleName=role)),
            },
            "size": nodes["scalingConfig"]["desiredSize"],
            "tagged": [
                group["GroupId"]
                for group in groups
                if group["GroupId"] in held - {own}
                and "kubernetes.io/cluster" in str(group["Tags"])
            ],
        }
    return ways


@pytest.fixture(scope="module")
def shed(cloud, project, programs, advice, applied):
    """Takes the printed stages. Gives each one's diff, and the nodes as one goes and at its end."""
    file, stages, record = project / "kubesynth.yaml", [], cloud.record

    def watch(action, target=""):
        if action == "DeleteNodegroup":
            stages[-1]["handover"] = ways_of_the_nodes(cloud)
        record(action, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cloud, "record", watch)
        for text in re.split(r"\nStage \d\. ", advice)[1:]:
            config = yaml.safe_load(file.read_text())
            for option in re.findall(r"# In kubesynth.yaml, delete (\w+)", text):
                del config["clusters"]["legacy"]["aws_agent"][option]
            file.write_text(yaml.safe_dump(config))
            follow(text, "rm ", programs[1], project)
            stages.append(
                {"start": ways_of_the_nodes(cloud), "diff": call_cli("diff", cwd=project)}
            )
            assert "\n     kubesynth synth\n" in text
            stack = synthesized(project)
            stages[-1]["said"] = apply_as_printed(text, cloud.stage(programs[0], stack))
            stages[-1]["end"] = ways_of_the_nodes(cloud)
    cloud.stage(programs[1], stack)
    return stages


def test_the_plan_destroys_nothing_and_is_the_one_foretold(advice, plans):
    by_terraform, by_tofu = plans
    assert by_terraform == by_tofu
    actions = list(by_terraform.values())
    assert set(actions) == {"create", "update"}
    assert f"Expect {actions.count('create')} to add" in advice
    assert [address for address in by_terraform if address.partition("[")[0] not in advice] == []


def test_no_secret_is_shown_or_written_down(before, advice, project):
    values = before["agent"].values
    secrets = [
        values["agentAccessToken"],
        values["env0StateEncryptionKey"],
        "pass,word",
        "aHViOmxv",
    ]
    text = advice + "".join(file.read_text() for file in project.rglob("*.yaml"))
    assert [secret for secret in secrets if secret in text] == []


def test_the_apply_leaves_all_that_matters_as_it_was(cloud, before, applied):
    assert in_the_cloud(cloud) == before
    # The group only gains its label.
    actions = {event.action.removesuffix(" ended") for event in cloud.events}
    assert actions <= {"UpdateAddon", "UpdateNodegroupConfig"}


def test_the_next_plan_is_empty(programs, applied):
    assert programs[1].pending() == ""


def test_the_old_state_is_left_with_only_the_users_own(old, advice, applied):
    follow(advice, r"\(umask|terraform state rm", old, old.folder)
    assert state_command(old, "list") == "random_id.mine\n"


def test_diff_refuses_no_stage_and_says_that_the_first_replaces_the_nodes(shed):
    assert [stage["diff"].returncode for stage in shed] == [0, 0, 0]
    assert re.search(r"aws_eks_node_group.eks\b.*replace", shed[0]["diff"].stdout)
    assert not any("share no security group" in stage["said"] for stage in shed)


def test_the_nodes_work_at_every_stage_and_old_ones_reach_new_ones(shed):
    old, new = shed[0]["handover"].values()
    assert (new["size"], new["tagged"]) == (old["size"], [])
    assert ["handover" in stage for stage in shed] == [True, False, False]
    for stage in shed:
        every = [
            nodes for when in stage.keys() - {"diff", "said"} for nodes in stage[when].values()
        ]
        assert [nodes for nodes in every if not all(nodes["works"].values())] == []
        assert set.intersection(*(nodes["groups"] for nodes in every))


def test_shedding_keeps_the_data_and_leaves_an_ordinary_cluster(cloud, before, shed):
    now = in_the_cloud(cloud)
    for kept in ("mount targets", "backups", "storage class", "env zero", "agent", "pull secret"):
        assert now[kept] == before[kept]
    assert now["cluster"]["endpoint"] == before["cluster"]["endpoint"]
    assert now["cluster"]["accessConfig"]["authenticationMode"] == "API"
    assert (now["nodes"]["amiType"], now["policy"]) == ("AL2023_x86_64_STANDARD", [])
    [nfs] = [r for rules in now["reach"].values() for r in rules if r.get("ToPort") == 2049]
    own_group = now["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"]
    assert [source["GroupId"] for source in nfs["UserIdGroupPairs"]] == [own_group]
    groups = cloud.client("ec2").describe_security_groups(Filters=inventory.in_vpc(cloud))
    assert not re.search("legacy-(node|cluster)-", str(groups))


def test_shedding_ends_with_an_empty_plan_and_only_names(project, programs, shed):
    assert programs[1].pending() == ""
    left = {f.name: yaml.safe_load(f.read_text()) for f in project.glob("adopted/legacy/*")}
    assert {
        address: {*names} for address, names in left.pop("names.yaml")["overrides"].items()
    } == {
        "aws_iam_role.eks_cluster": {"name"},
        "aws_security_group.efs": {"name_prefix", "description"},
        "helm_release.agent": {"name"},
    }
    # What the test's own code chooses: a description, secret values and its charts' repository.
    own = {name for names in left.pop("settings.yaml")["overrides"].values() for name in names}
    assert (own, left) == ({"description", "set_sensitive", "repository"}, {})


def test_a_destroy_leaves_nothing(cloud, project, programs, shed):
    guarded = {"agent_volume", "cluster", "file_system", "region", "state_key", "vpc"}
    assert refused(programs[1].destroy("-refresh=false", check=False)) == guarded
    file = project / "kubesynth.yaml"
    file.write_text(
        file.read_text().replace("aws_agent:", "aws_agent:\n      deletion_protection: false")
    )
    cloud.events.clear()
    cloud.stage(programs[1], synthesized(project)).destroy("-refresh=false")
    assert inventory.leftovers(cloud) == {}
    assert inventory.stranded(cloud) == {}
    assert cloud.client("iam").list_policies(Scope="Local")["Policies"] == []
