"""The JSON Schema and the option reference, which both come from the models."""

import json
import re
import runpy

import jsonschema
import pytest
import yaml

from kubesynth.core.exports import CONSTRUCTS, options_model
from tests.support import ROOT, call_cli


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(call_cli("schema").stdout)
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    return validator(schema)


def test_the_schema_accepts_the_examples(validator):
    for path in [*ROOT.glob("examples/*/kubesynth.yaml"), *ROOT.glob("examples/teams/teams/*")]:
        validator.validate(yaml.safe_load(path.read_text()))


def in_cluster(text):
    return f"clusters: {{a: {{kubernetes_version: 1.35, {text}}}}}"


@pytest.mark.parametrize(
    "text",
    [
        in_cluster("aws_agent: , log_storage: , hcloud_csi: , wait_for: , backend: "),
        in_cluster("aws_agent: {capacity_type: on-demand, enable_calico: 'no', min_capacity: '1'}"),
        in_cluster("aws_agent: {tags: {Cost: 42, Public: true}, azs: , agent_helm_values: }"),
        in_cluster("hcloud_csi: {controller: , storage_classes: [{name: a, fs_type: XFS}]}"),
        in_cluster("hcloud_csi: {node: {resources: {limits: {cpu: 1}}, env: {DEBUG: 1}}}"),
        in_cluster("wait_for: {timeout_seconds: '600'}"),
        "$schema: s.json\nx-a: 1\ndefaults:\n" + in_cluster("wait_for: "),
        "defaults: {gcp_nfs: {cluster_location: europe-west1}}\n" + in_cluster("gcp_nfs: {}"),
        "backend: {bucket: state}\n" + in_cluster("backend: {region: eu-west-1}, aws_agent: "),
    ],
)
def test_the_schema_accepts_what_validate_does(validator, load, text):
    assert load(text)
    validator.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "cluster: {}",
        in_cluster("waitfor: {}"),
        in_cluster("wait_for: false"),
        in_cluster("aws_agent: {regoin: eu-west-1}"),
        in_cluster("aws_agent: {region: }"),
        in_cluster("aws_agent: {capacity_type: cheap}"),
        in_cluster("aws_agent: {min_capacity: -1}"),
        in_cluster("aws_agent: {enable_calico: maybe}"),
        in_cluster("aws_agent: , log_storage: {agent: a}"),
        in_cluster("hcloud_csi: {storage_classes: [{default: true}]}"),
    ],
)
def test_the_schema_refuses_wrong_keys_and_types(validator, errors, text):
    assert errors(text)
    assert not validator.is_valid(yaml.safe_load(text))


def test_every_key_has_a_description(validator):
    models = {"top": validator.schema, **validator.schema["definitions"]}
    assert not [
        f"{name}.{key}"
        for name, model in models.items()
        for key, option in model.get("properties", {}).items()
        if not option.get("description")
    ]


def test_the_option_reference_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    monkeypatch.setattr("sys.argv", ["option_reference.py", "--check"])
    runpy.run_module("option_reference", run_name="__main__")  # It exits if the page is stale.


def test_the_option_reference_has_every_construct_and_no_dead_link():
    page = (ROOT / "docs/reference/options.md").read_text()
    headings = re.findall(r"^### (\w+)$", page, re.MULTILINE)
    constructs = {name for name in CONSTRUCTS if options_model(name).model_fields}
    assert {"AwsAgentStack", "Vpc"} <= constructs <= set(headings)
    assert set(re.findall(r"\(#(\w+)\)", page)) == {heading.lower() for heading in headings}
