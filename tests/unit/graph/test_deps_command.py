import json

import pytest
import yaml
from typer.testing import CliRunner

from kubesynth.cli.main import app
from kubesynth.errors import InputError
from kubesynth.graph.connection import contexts
from tests.support import ROOT, call_cli, run_cli, run_python
from tests.support.deps_reports import helm_release, write
from tests.support.docs import page_text
from tests.support.graph_objects import service, workload

EXAMPLE = "examples/dependencies"
PAGE = page_text("deps.md")


def deps(*objects, args=()):
    return call_cli("deps", *args, stdin=yaml.safe_dump_all(objects))


def test_the_docs_show_what_the_example_prints():
    tree = call_cli("deps", EXAMPLE, "--strict", cwd=ROOT)
    assert (tree.returncode, tree.stderr) == (0, "")
    assert f"$ kubesynth deps {EXAMPLE}\n{tree.stdout}```" in PAGE
    assert f"```mermaid\n{call_cli('deps', EXAMPLE, '-o', 'mermaid', cwd=ROOT).stdout}```" in PAGE


@pytest.mark.parametrize(
    ("page", "arguments"),
    [
        ("deps", f"{EXAMPLE} --dependents-of mysql.dbaas"),
        ("deps-suggest", f"--suggest {EXAMPLE} examples/unannotated"),
    ],
)
def test_the_docs_show_what_the_flags_print(page, arguments):
    printed = call_cli("deps", *arguments.split(), cwd=ROOT).stdout
    text = page_text(f"{page}.md")
    assert f"$ kubesynth deps {arguments}\n{printed}```" in text


def test_strict_fails_on_what_was_not_inspected_until_it_is_excluded(tmp_path):
    write(tmp_path, {"db.yaml": workload("db"), "tools/tsconfig.json": "{ // a comment\n]"})
    flags = ([], ["--strict"], ["--strict", "--exclude", "tools"])
    assert [call_cli("deps", tmp_path, *each).returncode for each in flags] == [0, 1, 0]


@pytest.mark.parametrize(
    "files",
    [
        {"db.yaml": service("db"), "app.yaml": "kind: {{ .Kind }}\n{{ end }}"},
        {"wiki.yaml": helm_release(valuesFrom=[{"kind": "Secret", "name": "values"}])},
    ],
)
def test_a_run_that_inspected_no_workload_fails_on_what_it_skipped(tmp_path, files):
    result = call_cli("deps", write(tmp_path, files), "-o", "json")
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["severity"], finding["code"]) == (
        1,
        "error",
        "not-inspected",
    )
    assert "no workload was inspected" in result.stderr


def test_json_of_piped_manifests_that_name_no_namespace():
    objects = (
        service("db", None),
        workload("db", namespace=None),
        workload("web", "db:80,gone:1", namespace=None),
    )
    result = deps(*objects, args=["-n", "shop", "--format", "json"])

    assert result.returncode == 0
    db, web = ({"kind": "Deployment", "namespace": "shop", "name": name} for name in ("db", "web"))
    found = {"host": "db", "port": 80, "type": "service", "target": "db.shop", "workloads": [db]}
    gone = {"host": "gone", "port": 1, "type": "unknown", "target": "gone.shop", "workloads": []}
    plain = {"via": [], "scheme": "tcp", "path": None}
    document = json.loads(result.stdout)
    [finding] = document.pop("findings")
    assert document == {
        "version": 1,
        "workloads": [
            db | {"waitsFor": []},
            web | {"waitsFor": [found | plain, gone | plain]},
        ],
    }
    assert finding.items() >= {"severity": "warning", "code": "unknown-service"}.items()
    assert result.stderr == (
        f"warning: {finding['location']} Deployment shop/web: {finding['message']}\n"
    )


def test_exit_status():
    cycle = deps(service("a"), workload("a", "a:80"))
    assert cycle.returncode == 1
    assert cycle.stdout == "Deployment shop/a\n└── a:80 -> Deployment shop/a (see above)\n"
    assert deps(workload("a", "db")).returncode == 1
    assert deps(service("db"), workload("a", "db:1")).returncode == 1
    assert deps(service("db")).returncode == 0
    assert deps(workload("a", "db:1"), args=["--strict"]).returncode == 1


def test_a_pipe_that_brings_nothing_does_not_pass_for_a_clean_graph():
    result = deps()
    assert result.returncode == 2
    assert "<stdin>: holds no Kubernetes object" in result.stderr


@pytest.mark.parametrize("flags", [["--live"], ["--context", "prod"]])
def test_either_flag_adds_the_cluster_to_the_files(flags, monkeypatch):
    def no_cluster(context):
        raise InputError(f"asked for {context}")

    monkeypatch.setattr(contexts, "load_connection", no_cluster)
    result = CliRunner().invoke(app, ["deps", str(ROOT / EXAMPLE), *flags])
    assert str(result.exception) == f"asked for {'prod' if 'prod' in flags else None}"


def test_an_output_without_box_characters_gets_ascii():
    result = run_cli("deps", EXAMPLE, cwd=ROOT, env={"PYTHONIOENCODING": "cp1252"})
    assert "\n`-- api:8080 -> Deployment shop/api\n" in result.stdout


def test_reading_files_loads_neither_jsii_nor_the_kubernetes_client():
    result = run_python("-X", "importtime", "-m", "kubesynth", "deps", EXAMPLE, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "yaml" in imported
    assert not imported & {"jsii", "kubernetes"}
