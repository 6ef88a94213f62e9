import json

import pytest

from kubesynth.errors import InputError
from kubesynth.graph.report import Question, Report
from kubesynth.graph.repository.reading import read_manifests
from kubesynth.wait_for.grammar import ANNOTATION
from tests.support.deps_reports import codes, report_on, waits, write
from tests.support.graph_objects import service, workload

KEY = f'"{ANNOTATION}"'
OTHERS = {"db.yaml": [service("db"), workload("db")]}
WEB = json.dumps(workload("web", "db:80"))
FOUND = {"shop/web": ["db.shop"]}


def deployment(annotations, before="", name='"web"', namespace='"shop"', pod=""):
    return f"""
    resource "kubernetes_deployment_v1" "web" {{
      {before}
      metadata {{
        name      = {name}
        namespace = {namespace}
      }}
      spec {{
        template {{
          metadata {{ annotations = {annotations} }}
          spec {{
            {pod}
          }}
        }}
      }}
    }}
    """


def waiting(value, **parts):
    return deployment(f"{{ {KEY} = {value} }}", **parts)


def read(folder, text, **files):
    return report_on(write(folder, {"main.tf": text, **OTHERS, **files}))


@pytest.mark.parametrize(
    "text",
    [
        waiting('"db:80"'),
        "\ufeff" + waiting('"db:80"').replace("\n", "\r\n"),
        waiting("<<-EOT\n  db:${70 + 10}\n  EOT\n"),
        waiting('"${local.db.host}:${local.db["port"]}"') + 'locals { db = {host="db", port=80} }',
        waiting('join(",", [for h in ["db", "x"] : format("%s:%d", h, 80) if h != "x"])'),
        waiting('lookup({a = 1}, "b", "db:80")'),
        waiting('join(",", [for key, _ in toset(["db:80"]) : key])'),
        waiting('join(",", [for index, _ in tolist(toset(["x"])) : "db:8${index}"])'),
        waiting("each.value", before='for_each = { web = "db:80" }', name="each.key"),
        waiting('"db:8${count.index}"', before="count = true ? 1 : 0"),
        waiting('"db:80"', namespace="kubernetes_namespace.a.metadata.0.name")
        + 'resource "kubernetes_namespace" "a" {\n metadata { name = "shop" }\n}',
        deployment('merge({ "sum/${var.x}" = sha1(var.y) }, { (local.key) = "db:80" })')
        + f"locals {{ key = {KEY} }}",
        f'resource "kubernetes_manifest" "a" {{ manifest = {WEB} }}',
        f"""resource "kubectl_manifest" "a" {{
          yaml_body = yamlencode({WEB})
        }}""",
        r"""resource "helm_release" "a" {
          name      = "web"
          namespace = "shop"
          set {
            name  = "podAnnotations.dependency\\.kyverno\\.io/wait-for"
            value = "db:80"
          }
        }""",
    ],
)
def test_a_wait_that_the_files_settle(tmp_path, text):
    report = read(tmp_path, text)
    assert (waits(report), codes(report)) == (FOUND, [])


@pytest.mark.parametrize(
    ("text", "known"),
    [
        (waiting("var.db"), {}),
        (waiting('"db:80,${aws_db_instance.a.address}:5432"'), FOUND),
        (waiting('var.on == "x" ? "db:80" : ""'), {}),
        (waiting("local.a") + "locals {\n a = local.b\n b = local.a\n}", {}),
        (waiting("var.db") + 'variable "db" { default = "db:80" }', FOUND),
        (
            waiting('join(",", [for key, _ in var.db : key])')
            + 'variable "db" {\n type = set(string)\n default = ["db:80"]\n}',
            FOUND,
        ),
        (waiting('"db:80"', before="count = var.n") + 'variable "n" { default = 0 }', {}),
        (waiting("var.db") + 'variable "db" {\n default = "hunter2"\n sensitive = true\n}', {}),
        (waiting('file("../outside")'), {}),
        (waiting("each.value", before="for_each = var.all", name="each.key"), {}),
        (deployment("var.annotations"), {}),
        (deployment("var.annotations") + 'variable "annotations" { default = {} }', {}),
        (deployment(f'merge({{ {KEY} = "db:80" }}, var.more)'), FOUND),
        (deployment('{ (var.key) = "db:80" }'), {}),
        ('resource "kubernetes_manifest" "a" { manifest = yamldecode(var.text) }', {}),
        ('resource "helm_release" "a" { values = [var.text] }', {}),
        ('resource "helm_release" "a" { values = ["podAnnotations: ${var.x}"] }', {}),
        (f'resource "kubernetes_annotations" "a" {{ template_annotations = {{{KEY} = 1}} }}', {}),
        (f'module "a" {{\n source = "a/b/c"\n annotations = {{ {KEY} = "db:80" }}\n}}', {}),
        ('resource "kubernetes_pod" "a" { hunter2', {}),
    ],
)
def test_what_is_computed_is_named(tmp_path, text, known):
    (tmp_path / "outside").write_text("hunter2")
    report = read(tmp_path / "top", text)
    assert (waits(report), codes(report)) == (known, ["not-inspected"])
    assert "hunter2" not in report.as_json()


def test_a_computed_namespace_is_named_and_its_wait_is_still_checked(tmp_path):
    report = read(tmp_path, waiting('"db"', namespace="var.namespace"))
    assert codes(report) == ["not-inspected", "malformed-annotation"]


def test_a_module_is_read_once_for_each_call(tmp_path):
    module = waiting("var.db", name="var.name") + 'variable "name" {}\n'
    module += 'variable "db" { default = "db:80" }\noutput "host" { value = "${var.name}.example" }'
    calls = """
    variable "first" {}
    module "a" {
      source = "./app"
      name   = var.first
    }
    module "b" {
      source = "./app"
      name   = "b"
      db     = "${module.a.host}.com:1"
    }
    module "c" {
      source = "./app"
      count  = 0
    }
    """
    report = read(tmp_path, calls, **{"app/main.tf": module, "terraform.tfvars": 'first = "a"'})
    assert waits(report) == {"shop/a": ["db.shop"], "shop/b": ["a.example.com"]}
    assert codes(report) == []


def test_a_values_file_is_read_through_its_release(tmp_path):
    release = """resource "helm_release" "a" {
      name      = "web"
      namespace = "shop"
      values    = [templatefile("${path.module}/v.yaml", { db = "db", password = var.password })]
    }"""
    values = f"password: ${{password}}\npodAnnotations:\n  {ANNOTATION}: ${{db}}:80\n"
    report = read(tmp_path, release, **{"v.yaml": values})
    assert (waits(report), codes(report)) == (FOUND, [])


def test_the_json_syntax_and_one_named_file(tmp_path):
    template = {"metadata": {"annotations": {ANNOTATION: "${local.db}:80"}}}
    web = {"metadata": {"name": "web", "namespace": "shop"}, "spec": [{"template": template}]}
    files = {
        "web.tf.json": json.dumps({"resource": {"kubernetes_daemon_set_v1": [{"web": web}]}}),
        "other.tf": 'locals { db = "db" }' + waiting('"bad"', name='"other"'),
    }
    report = report_on(write(tmp_path, files | OTHERS) / "web.tf.json", tmp_path / "db.yaml")
    assert (waits(report), codes(report)) == (FOUND, [])


def test_a_named_file_that_is_broken_ends_the_run(tmp_path):
    with pytest.raises(InputError, match=r"main\.tf:2: is not HCL"):
        report_on(write(tmp_path, {"main.tf": "\nresource = = 1"}) / "main.tf")


def test_a_suggestion_is_no_patch_that_terraform_would_undo(tmp_path):
    pod = """container {
      dynamic "env" {
        for_each = { API_URL = "http://user:${var.password}@db/" }
        content {
          name  = env.key
          value = env.value
        }
      }
    }"""
    write(tmp_path, {"main.tf": deployment("{}", pod=pod), **OTHERS})
    report = Report(read_manifests([str(tmp_path)], "default"), Question(suggest=True))
    [found] = json.loads(report.as_json())["suggestions"]
    assert (found["annotation"], found["command"]) == ("db:80", None)
    assert found["remark"].startswith("Terraform kubernetes_deployment_v1.web makes it.")
