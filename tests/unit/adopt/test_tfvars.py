"""`init --from-tfvars`."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubesynth import InputError
from kubesynth.adopt.hcl import read_tfvars
from kubesynth.adopt.tfvars import migrate
from kubesynth.cli.init import init
from kubesynth.cli.source import render_source
from kubesynth.config.document import Findings
from kubesynth.config.load import load_config
from kubesynth.config.values import to_python
from tests.support.tfvars_samples import AS_TERRAFORM_READS

TOKEN = "s3cr3t" * 10 + "0000"
AWS = r"""
# Production
cluster_name       = "no"
region             = "eu-west-1" // Dublin
kubernetes_version = 1.34
coredns_version    = null
max_capacity       = "8"
capacity_type      = "spot"
enable_calico      = true
instance_types = [
  "m6i.xlarge", # first choice
  "m5.xlarge",
]
tags = { Cost = "09", "a.b/c" : "Z\u00fcrich", Size = 1.50 }
cluster_access_entries = {
  ops = {
    principal_arn = "arn:aws:iam::111122223333:role/ops"
    user_name     = "say \"$${hi}\" \\ %%{x}"
  }
}
"""
AWS_OPTIONS = {
    "region": "eu-west-1",
    "kubernetes_version": "1.34",
    "max_capacity": 8,
    "capacity_type": "spot",
    "enable_calico": True,
    "instance_types": ["m6i.xlarge", "m5.xlarge"],
    "tags": {"Cost": "09", "a.b/c": "Zürich", "Size": "1.5"},
    "cluster_access_entries": {
        "ops": {
            "principal_arn": "arn:aws:iam::111122223333:role/ops",
            "user_name": 'say "${hi}" \\ %{x}',
        }
    },
}
LOGS = 'agent_key = "pool-1"\nexternal_id = "org-1"\n'
HETZNER = f'hcloud_token = "{TOKEN}"\nkube_version = 1.20\n'
GKE = 'cluster_name = "gke"\ncluster_location = "europe-west1"\n'


@pytest.fixture
def convert(write):
    def convert(content, name="in.tfvars"):
        init(Path("new"), from_tfvars=write(content, name))
        assert load_config(Path("new/kubesynth.yaml"))
        return yaml.safe_load(Path("new/kubesynth.yaml").read_text())["clusters"]

    return convert


@pytest.mark.parametrize(
    ("content", "name"),
    [
        pytest.param(AWS, "in.tfvars", id="hcl"),
        pytest.param(AWS.replace("\n", "\r\n").encode("utf-16"), "in.tfvars", id="windows"),
        pytest.param(
            json.dumps({"//": "note", "cluster_name": "no", **AWS_OPTIONS}),
            "in.tfvars.json",
            id="json",
        ),
    ],
)
def test_aws(convert, capsys, content, name):
    assert convert(content, name) == {"no": {"aws_agent": {**AWS_OPTIONS, "install_agent": False}}}
    assert "not carried over" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("value", "kept"), [(None, "SPOT"), ("null", "SPOT"), ('"ON_DEMAND"', "ON_DEMAND")]
)
def test_the_nodes_stay_as_the_module_made_them(convert, value, kept):
    clusters = convert('cluster_name = "a"\n' + (f"capacity_type = {value}" if value else ""))
    assert clusters["a"]["aws_agent"]["capacity_type"] == kept


@pytest.mark.parametrize(
    ("content", "clusters"),
    [
        (
            GKE + 'region = "europe-west1"',
            {"gke": {"gcp_nfs": {"cluster_location": "europe-west1"}}},
        ),
        (
            LOGS + 'region = "eu-west-1"',
            {
                "env0-agent": {
                    "log_storage": {
                        "agent_key": "pool-1",
                        "external_id": "org-1",
                        "region": "eu-west-1",
                    }
                }
            },
        ),
        (
            HETZNER,
            {
                "hetzner": {
                    "hcloud_csi": {
                        "kube_version": "1.20",
                        "driver_version": "1.6.0",
                        "secret_name": "hcloud-csi",
                    }
                }
            },
        ),
    ],
    ids=["gke", "log storage", "hetzner"],
)
def test_the_other_modules(convert, content, clusters):
    assert convert(content) == clusters


def test_a_cluster_with_no_name_gets_one_and_a_warning(convert, capsys):
    assert list(convert("max_capacity = 8")) == ["env0-agent"]
    assert "in.tfvars:1 cluster_name: is not set here" in capsys.readouterr().err


def test_what_is_left_out_is_named_and_no_secret_is_copied(convert, capsys):
    convert(
        f'{HETZNER}api_key = <<-END\n  {TOKEN}\n  END\nzone = "${{var.zone}}"\nname = upper("a")\n'
        f'calico_docker_hub_credentials = {{ password = "{TOKEN}" }}'
    )
    printed = "".join(capsys.readouterr())
    written = "".join(path.read_text() for path in Path("new").iterdir())
    assert "s3cr3t" not in printed + written
    places = ["1 hcloud_token", "3 api_key", "6 zone", "7 name", "8 calico_docker_hub_credentials"]
    for place in places:
        assert f"in.tfvars:{place}: is not carried over" in printed
        assert repr(place.split()[1]) in written


@pytest.mark.parametrize("content", [AWS, GKE, LOGS, HETZNER], ids=range(4))
def test_the_user_is_told_that_addresses_differ(convert, capsys, content):
    convert(content)
    assert "differ from" in capsys.readouterr().err
    assert "differ from" in Path("new/kubesynth.yaml").read_text().replace("\n#", "")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "1: sets no input"),
        (f'a = 1\nhcloud_token = "{TOKEN}" ]', "2: is not HCL"),
        ('variable "region" {}', "1: starts a block"),
        ('cluster_name = "a"\ncluster_name = "b"', "2 cluster_name: is given twice"),
        ('cluster_name = "../a"', "1 cluster_name: '../a' can't name a file"),
        ('cluster_name = "a"\nmin_capacity = -1', "2 min_capacity: -1 is too small"),
        ('cluster_name = "a"\nmin_capacity = 30', "2 min_capacity: 30 is above max_capacity"),
        ('agent_key = "a"', "1 external_id: is required"),
        ("/* a\nb */ a = 1\nb = ]", "3: is not HCL at column 5"),
        (f'a = "{TOKEN}\nb = "x"', "1: is not HCL: a string is never closed"),
        ("a = 1\nb = <<END\nx", "2: is not HCL: a heredoc is never closed"),
        ("a = 1 /* x", "1: is not HCL: a comment is never closed"),
        (r'a = "C:\data"', "1: a string has an escape that HCL lacks"),
        pytest.param("#" * (2 * 2**20 + 1), " is larger than the limit of 2 MiB", id="large"),
        pytest.param("a = " + "[" * 2000 + "]" * 2000, "1: nests more than", id="deep"),
    ],
)
def test_a_bad_file_writes_nothing(convert, content, expected):
    with pytest.raises(InputError) as caught:
        convert(content)
    [error] = map(str, caught.value.problems)
    assert error.startswith(f"in.tfvars:{expected}")
    assert "s3cr3t" not in error
    assert not Path("new").exists()


@pytest.mark.parametrize("content", [AWS + LOGS, GKE, HETZNER], ids=["aws", "gke", "hetzner"])
def test_the_app_and_the_file_give_the_same_bytes(write, content):
    tfvars = write(content, "in.tfvars")
    init(Path("file"), from_tfvars=tfvars)
    init(Path("app"), python=True, from_tfvars=tfvars)
    assert render_source(Path("app")) == render_source(Path("file"))


@pytest.mark.parametrize("source", AS_TERRAFORM_READS)
def test_values_mean_what_they_do_to_terraform(write, source):
    findings = Findings(write(f"tags = {source}".encode(), "in.tfvars"))
    root, _ = read_tfvars(findings)
    findings.report()
    assert to_python(root.entries["tags"], dict[str, str]) == (AS_TERRAFORM_READS[source], [])


def test_a_comment_may_stand_anywhere(convert):
    clusters = convert('/**/cluster_name/* a\nb */="a"\nmax_capacity = /* was 12 */ 6 # six')
    assert clusters["a"]["aws_agent"]["max_capacity"] == 6


PIECES = st.sampled_from(
    [
        *("a", "É", "=", ":", "\n", " ", ",", ".", "[", "]", "{", "}", "(", ")", '"', '"x"', "\\"),
        *("1", "0", "1e999999999999999999999", "1e999", "-", "+", "/", "!", "?", "==", "true"),
        *("null", "for", "${", "$${", "%{", "/*", "*/", "#", "<<E\n", "\nE\n", "\\ud800", "\x1b"),
    ]
)


@settings(max_examples=500)
@given(
    start=st.sampled_from(["tags = ", "tags = { a = ", 'region = "', "cluster_name = ", '{"azs":']),
    middle=st.lists(PIECES, max_size=6).map("".join),
    end=st.sampled_from(["", "}", '"']),
)
def test_any_text_is_converted_or_gets_an_input_error(write, start, middle, end):
    with suppress(InputError):
        assert migrate(write(f"{start}{middle}{end}".encode(), "in.tfvars")).options


@pytest.mark.parametrize(
    ("line", "driver"),
    [("", "1.5.3"), ("kube_version = 1.15", "1.1.5"), ('kube_version = "v1.30.2"', None)],
)
def test_hetzners_driver_is_named_if_it_is_of_1x(write, line, driver):
    (options,) = migrate(write(f'hcloud_token = "x"\n{line}', "a.tfvars")).options.values()
    assert options.get("driver_version") == driver
