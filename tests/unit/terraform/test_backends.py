import json

import pytest

from kubesynth import GcpNfsStack, GcsBackend, HttpBackend, InputError, Project, S3Backend
from kubesynth.cli.source import render_source
from kubesynth.config.load import load_config
from kubesynth.core.options import check_options
from kubesynth.core.versions import allowed_versions
from kubesynth.terraform.options import StackOptions
from tests.support import stack_json

HETZNER = {"bucket": "state", "region": "fsn1", "endpoint": "https://fsn1.your-objectstorage.com"}
GCS = {"type": "gcs", "bucket": "state"}
REMOTE = {"type": "remote", "organization": f"{'1' * 8}{'-1111' * 3}-{'1' * 12}"}
HTTP = {"type": "http", "address": "https://state.example/"}
ROLE = "arn:aws:iam::111122223333:role/deployer"
LOGIN = "hunter" + "2"


def said(**options):
    found = check_options(StackOptions, options)[1]
    return [f"{'warning ' * problem.warning}{problem}" for problem in found]


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ({"type": "azurerm"}, "backend.type: 'azurerm' is not a choice here; use 's3', 'gcs', "),
        ("gcs", "backend: 'gcs' is not a mapping"),
        ({"type": "GCS"}, "backend.bucket: is required"),
        (GCS | {"bucket": "gs://state"}, "backend.bucket: 'gs://state' is not a bucket's name"),
        (GCS | {"prefix": "a"}, "backend.prefix: unknown option 'prefix'; use key_prefix"),
        (GCS | {"credentials": LOGIN}, "backend.credentials: unknown option 'credentials'; set"),
        (GCS | {"key_prefix": "${var.a}"}, "backend.key_prefix: '${var.a}' is an expression"),
        (REMOTE | {"token": LOGIN}, "backend.token: unknown option 'token'; run `terraform login"),
        (REMOTE | {"hostname": "https://a.example"}, "backend.hostname: 'https://a.example' is"),
        (REMOTE | {"hostname": f"a:{LOGIN}@a.example"}, "backend.hostname: has an @"),
        (REMOTE | {"organization": "acme"}, "warning backend.organization: 'acme' doesn't look"),
        (HTTP | {"password": LOGIN}, "backend.password: unknown option 'password'; set TF_HTTP_"),
        (HTTP | {"address": f"https://a:{LOGIN}@a.example"}, "backend.address: has an @"),
        (HTTP | {"address": f"https://a.example/?t={LOGIN}"}, "backend.address: has an @ or a ?"),
        (HTTP | {"address": "https://a.example/{name}"}, "backend.address: 'https://a.example/{"),
        (HTTP | {"address": "http://localhost.example"}, "warning backend.address: is plain http"),
        (HTTP | {"locking": "none"}, "warning backend.locking: lets two applies"),
        (HETZNER | {"secret_key": LOGIN}, "backend.secret_key: unknown option 'secret_key'; set"),
        (HETZNER | {"endpoint": "store.example"}, "backend.endpoint: 'store.example' is not a URL"),
        (HETZNER | {"endpoint": "https://state.fsn1.your-objectstorage.com"}, "backend.endpoint"),
        (HETZNER | {"dynamodb_table": "locks"}, "backend.dynamodb_table: needs AWS"),
        (HETZNER | {"assume_role_arn": ROLE}, "backend.assume_role_arn: needs AWS"),
    ],
)
def test_a_wrong_backend_gets_one_message_with_no_credential(backend, message):
    [found] = said(backend=backend)
    assert found.startswith(message)
    assert LOGIN not in found


@pytest.mark.parametrize(
    ("backend", "place"),
    [(HETZNER, "key"), (GCS, "prefix"), (REMOTE, "workspaces"), (HTTP, "address")],
)
def test_each_stack_has_its_own_state_and_the_next_one_reads_it(write, capsys, backend, place):
    agent = {"region": "eu-west-1", "assume_role_arn": ROLE, "profile": "work"}
    cluster = {"kubernetes_version": "1.35", "aws_agent": agent, "log_storage": {}}
    output = render_source(write(json.dumps({"backend": backend, "clusters": {"a": cluster}})))
    first, second = (
        json.loads(output[f"cdktf.out/stacks/{name}/cdk.tf.json"].text)
        for name in ("a", "a-log-storage")
    )
    kind = backend.get("type", "s3")
    own, other = (stack["terraform"]["backend"][kind] for stack in (first, second))
    assert own[place] != other[place]
    assert not own.keys() & {"assume_role", "profile"}
    [reader] = second["data"]["terraform_remote_state"].values()
    own.pop("use_lockfile", None)
    assert (reader["backend"], reader["config"]) == (kind, own)
    assert capsys.readouterr().err == ""


def test_an_endpoint_of_aws_keeps_the_role():
    url = "https://bucket.vpce-1a2b.s3.eu-west-1.vpce.amazonaws.com"
    backend = S3Backend(bucket="state", region="eu-west-1", endpoint=url)
    assert backend.reached_as(ROLE, None, None).role() == ROLE


def test_gitlabs_address_gets_gitlabs_lock():
    base = "https://gitlab.example/api/v4/projects/7/terraform/state"
    assert HttpBackend(address=base + "/eu-{stack}").settings("prod") == {
        "address": f"{base}/eu-prod",
        "lock_address": f"{base}/eu-prod/lock",
        "unlock_address": f"{base}/eu-prod/lock",
        "lock_method": "POST",
        "unlock_method": "DELETE",
    }


def test_a_backend_takes_from_the_shared_one_only_if_their_type_is_the_same(write):
    file = """\
        backend: {type: remote, hostname: tf.example, organization: acme}
        defaults: {gcp_nfs: {cluster_location: europe-west1}}
        clusters:
          a: {gcp_nfs: {}, backend: {workspace_prefix: a-}}
          b:
            backend: {type: gcs, bucket: bbb}
            gcp_nfs: {backend: {impersonate_service_account: a@b}}
        """
    a, b = (entry.member.options.backend for entry in load_config(write(file)))
    assert (a.organization, a.workspace_prefix) == ("acme", "a-")
    assert b == GcsBackend(bucket="bbb", impersonate_service_account="a@b")
    with pytest.raises(InputError, match=r"yaml:4 clusters.a.backend.workspace_prefx: .* did you"):
        load_config(write(file.replace("prefix", "prefx")))


@pytest.mark.parametrize(
    ("pin", "required"),
    [("7.1.0", "7.1.0"), ("~> 7.1", "~> 7.1"), (">= 7", ">= 6.49.2, < 9.0.0, >= 7")],
)
def test_a_providers_pin_narrows_its_requirement(pin, required):
    project = Project()
    overrides = {
        "provider.google": {"version": pin, "region": "europe-west1"},
        "provider.random": {"version": "3.7.2"},
    }
    GcpNfsStack(
        project.terraform, "a", cluster_name="a", cluster_location="us-east1", overrides=overrides
    )
    stack = stack_json(project, "a")
    assert stack["provider"]["google"] == [{"region": "europe-west1"}]
    versions = {k: v["version"] for k, v in stack["terraform"]["required_providers"].items()}
    assert (versions["google"], versions["random"]) == (required, "3.7.2")


@pytest.mark.parametrize("pin", ["latest", "^6.30", "6.x", "> 7, < 6", "~> 5.0", "7.0.0", "6.24.9"])
def test_a_pin_that_cannot_be_installed_is_refused(pin):
    [found] = said(overrides={"provider.aws": {"version": pin}})
    assert found.startswith(f"overrides.provider.aws.version: {pin!r}")


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("~> 6.30.1", "6.30.9", "6.31.0"),
        ("~> 6.30", "6.99.0", "7.0.0"),
        ("> 6.1, <= 6.2", "6.2.0", "6.1.0"),
        ("6.30", "6.30.0", "6.30.1"),
    ],
)
def test_constraints_mean_what_they_do_to_terraform(constraint, inside, outside):
    assert allowed_versions(f"{constraint}, {inside}")
    assert not allowed_versions(f"{constraint}, {outside}")
