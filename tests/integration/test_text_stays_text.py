"""Any string is unchanged once the real Terraform, Helm or kubectl has read it."""

import base64
import json
import unicodedata

import cdk8s
import cdktf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubesynth import AwsAgentStack, KyvernoWaitFor, Project
from kubesynth.terraform.text import literal, yaml_document
from tests.rig.tools import run, tool
from tests.support import stack_json

HAZARDS = [
    *[
        "${x}",
        "%{x}",
        "$${",
        "%%{",
        "${",
        "%{",
        "$",
        "%",
        "{",
        "}",
        "~",
        '"',
        "'",
        "\\",
        "C:\\temp",
    ],
    *["0o755", "0755", "0x1F", "1e3", "1_000", "1:30", "=", "<<", "yes", "n", "null", ".inf", "-"],
    *[
        "2026-01-01",
        "---",
        "#",
        ": ",
        " #",
        "&a",
        "*a",
        "!a",
        "{{ x }}",
        "//",
        ".",
        "BusinessOwner",
    ],
    *[
        " ",
        "\t",
        "\n",
        "\r\n",
        "\r",
        "\x00",
        "\x7f",
        "\x85",
        "\xa0",
        "\u2028",
        "\ufeff",
        "\U0001f600",
    ],
    "e\u0301",
]
ANY_TEXT = st.lists(st.sampled_from(HAZARDS) | st.text(max_size=4), max_size=6).map("".join)


@pytest.fixture(scope="module")
def texts():
    """Drawn first and then checked in one run, since a real tool takes long to start."""
    drawn = set(HAZARDS)

    @settings(max_examples=600)
    @given(ANY_TEXT)
    def draw(text):
        drawn.add(text)

    draw()
    assert len(drawn) > 400
    return sorted(drawn)


def composed(text):
    """Terraform holds every string in this normal form, so no escape can keep another."""
    return unicodedata.normalize("NFC", text)


def evaluate(terraform, expression, variables=None):
    terraform.write({"variable": variables or {"none": {"default": 0}}}, "variables.tf.json")
    terraform.write({"output": {"result": {"value": expression}}}).apply()
    return terraform.output()["result"]


def read_by_helm(values, folder, env):
    (folder / "templates").mkdir()
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (folder / "templates/echo.yaml").write_text("values: {{ toJson .Values | b64enc | quote }}")
    printed = run([tool("helm"), "template", folder, "--values=-"], env=env, input=values).stdout
    return json.loads(base64.b64decode(printed.split('"')[1]))


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_tags_and_helm_values(texts, new_terraform, tool_env, tmp_path, program):
    terraform = new_terraform(program)
    keys = {f"{number}:{text}": text for number, text in enumerate(map(composed, texts))}
    values = {"texts": texts, "keys": {f"k{text}": text for text in texts}, "unset": [None]}
    project = Project()
    AwsAgentStack(project.terraform, "a", cluster_name="a", agent_helm_values={"mine": values})
    batches = [dict(list(keys.items())[start : start + 40]) for start in range(0, len(keys), 40)]
    for number, tags in enumerate(batches):
        # IAM refuses most of these characters, so they can't be the whole stack's tags.
        groups = {"deployment": {"tags": tags}}
        AwsAgentStack(project.terraform, f"t{number}", cluster_name="a", node_groups=groups)
    output = project.render()
    stacks = {p.split("/")[2]: json.loads(f.text) for p, f in output.items() if "cdk.tf" in p}
    tags = [
        stacks[f"t{number}"]["resource"]["aws_eks_node_group"]["eks"]["tags"]
        for number in range(len(batches))
    ]
    assert evaluate(terraform, tags) == batches
    document = evaluate(terraform, stacks["a"]["resource"]["helm_release"]["agent"]["values"][-1])
    assert read_by_helm(document, tmp_path, tool_env) == {"mine": values}


def test_text_beside_a_real_token(texts, new_terraform, tool_env, tmp_path):
    late = 'known "${late}"\n\\'
    project = Project()
    stack = cdktf.TerraformStack(project.terraform, "s")
    token = cdktf.TerraformVariable(stack, "v").string_value
    mixed = [f"{text}{token}{text}" for text in texts]
    cdktf.TerraformLocal(stack, "both", [literal(mixed), yaml_document({"mixed": mixed})])
    both = stack_json(project, "s")["locals"]["both"]
    strings, document = evaluate(new_terraform(), both, {"v": {"default": late}})
    expected = [f"{text}{late}{text}" for text in texts]
    assert strings == [composed(text) for text in expected]
    assert read_by_helm(document, tmp_path, tool_env) == {"mixed": expected}


@pytest.mark.parametrize("own_app", [False, True])
def test_manifests(texts, tool_env, own_app):
    project, app = Project(), cdk8s.App()
    chart = KyvernoWaitFor(app if own_app else project.cluster("c"), "chart")
    body = {"texts": texts, "keys": {text: text for text in texts}}
    chart.add({"apiVersion": "a.b/v1", "kind": "Echo", "metadata": {"name": "e"}, "spec": body})
    text = app.synth_yaml() if own_app else project.render()["cdk8s.out/c/chart.k8s.yaml"].text
    echo = next(document for document in text.split("\n---\n") if "kind: Echo" in document)
    command = [tool("kubectl"), "label", "--local", "--filename=-", "--output=json", "read=yes"]
    assert json.loads(run(command, env=tool_env, input=echo).stdout)["spec"] == body
