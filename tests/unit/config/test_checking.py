"""Shared settings, names, and how mistakes are reported."""

import pytest

from tests.support import ROOT, call_cli, run_python

BACKEND = "backend: {bucket: state, region: eu-west-1}\n"


def test_a_cluster_wins_over_defaults_and_a_component_over_its_cluster(load):
    options = load("""
        defaults:
          kubernetes_version: "1.32"
          aws_agent: {kubernetes_version: "1.33", tags: {A: a, B: b}, instance_types: [m5.large]}
        clusters:
          plain: {aws_agent: , wait_for: }
          own:
            kubernetes_version: "1.34"
            aws_agent: {cluster_name: other, tags: {B: own}, instance_types: [m6i.large]}
            wait_for: {kubernetes_version: "1.35"}
          bare: {aws_agent: {tags: null}}
    """)
    assert {name: o.kubernetes_version for name, o in options.items()} == {
        "plain.aws_agent": "1.33",
        "plain.wait_for": "1.32",
        "own.aws_agent": "1.34",
        "own.wait_for": "1.35",
        "bare.aws_agent": "1.33",
    }
    own = options["own.aws_agent"]
    assert own.tags == {"A": "a", "B": "own"}
    assert (own.cluster_name, own.instance_types) == ("other", ["m6i.large"])
    assert options["bare.aws_agent"].tags == {}


def test_a_cluster_can_go_without_a_shared_node_group(load):
    options = load("""
        defaults: {aws_agent: {node_groups: {system: {}, arm: {}}}}
        clusters:
          small: {aws_agent: {node_groups: {arm: null}}}
    """)
    assert list(options["small.aws_agent"].node_groups) == ["system"]


def test_the_backend_reaches_stacks_and_only_charts_that_terraform_delivers(load):
    options = load(
        f"{BACKEND}clusters:\n"
        "  a: {aws_agent: , log_storage: , wait_for: }\n"
        "  b: {backend: {bucket: other}, wait_for: {deliver: Terraform}}\n"
        "  c: {backend: null, gcp_nfs: {cluster_location: europe-west1}}\n"
    )
    assert {name: o.backend and o.backend.bucket for name, o in options.items()} == {
        "a.aws_agent": "state",
        "a.log_storage": "state",
        "a.wait_for": None,
        "b.wait_for": "other",
        "c.gcp_nfs": None,
    }


def test_the_errors_in_the_manual_are_the_real_ones(write):
    write("""\
        defaults:
          aws_agent:
            region: eu-west
        clusters:
          prod:
            aws_agent:
              min_capacity: 5
              max_capacity: 3
            wait-for: {}
          dev:
            aws_agent: {}
            aws_agent: {}
    """)
    result = call_cli("validate")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 4)
    assert result.stderr in (ROOT / "docs/reference/config.md").read_text()


def test_an_error_under_an_anchor_is_reported_where_it_is_written(errors):
    clusters = "".join(f"  {name}: {{wait_for: {{<<: *w}}}}\n" for name in "abcde")
    assert errors(f"x-w: &w\n  imgae: busybox\nclusters:\n{clusters}") == [
        "2 x-w.imgae: unknown option 'imgae'; did you mean 'image'? (used by a, b, c and 2 more)"
    ]


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ("", "2 clusters.a: has no component"),
        ("[wait_for]", "2 clusters.a: is not a mapping"),
        ("{wait_for: false}", "2 clusters.a.wait_for: is not a mapping"),
        ("{waitfor: }", "2 clusters.a.waitfor: unknown key 'waitfor'; did you mean 'wait_for'?"),
        ("{aws_agent: {region: }}", "2 clusters.a.aws_agent.region: has no value"),
        ("{gcp_nfs: {cluster_location: }}", "2 clusters.a.gcp_nfs.cluster_location: has no value"),
        ("\n    gcp_nfs:", "3 clusters.a.gcp_nfs.cluster_location: is required"),
        ("{aws_agent: , log_storage: {agent: b}}", "2 clusters.a.log_storage.agent: is the aws_"),
        ("{aws_agent: {region: x}, log_storage: }", "2 clusters.a.aws_agent.region: 'x' is not"),
        ("{kubernetes_version: new, aws_agent: , wait_for: }", "2 clusters.a.kubernetes_version"),
        (
            "{wait_for: {backend: {bucket: abc, region: r}}}",
            "2 clusters.a.wait_for.backend: has no",
        ),
        (
            "\n    kubernetes_version: 1.35\n    hcloud_csi:\n      storage_classes:\n"
            "      - name: a\n      - name: B",
            "7 clusters.a.hcloud_csi.storage_classes[1].name: 'B' is not",
        ),
    ],
)
def test_one_mistake_gives_one_error(errors, cluster, expected):
    [error] = errors(f"clusters:\n  a: {cluster}")
    assert error.startswith(expected)


def test_log_storage_alone_needs_its_ids(errors):
    found = errors("clusters: {a: {log_storage: }}")
    assert [error.split(":")[0] for error in found] == [
        "1 clusters.a.log_storage.agent_key",
        "1 clusters.a.log_storage.external_id",
    ]


def test_shared_values_that_nothing_uses_are_checked_too(errors, capsys):
    found = errors("""\
        backend: {bucket: s3://state}
        defaults: {gcp_nfs: {projcet: x}}
        clusters: {a: {wait_for: }}
    """)
    assert [error.split(":")[0] for error in found] == [
        "1 backend.bucket",
        "2 defaults.gcp_nfs.projcet",
    ]
    assert "2 defaults.gcp_nfs: applies to no cluster" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["../up", "/etc", "..", "a/b", "a\\b", ".git", "", "a" * 201])
def test_a_name_cannot_leave_the_output_folder(errors, name):
    [error] = errors(f"clusters: {{'{name}': {{aws_agent: , wait_for: }}}}")
    assert "can't name a file or folder" in error


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("prod: {wait_for: }", "Prod: {wait_for: }"),
        ("a: {aws_agent: , log_storage: }", "A-Log-Storage: {aws_agent: }"),
        ("a-wait-for: {aws_agent: }", "a: {wait_for: {deliver: terraform}}"),
    ],
)
def test_names_that_share_a_folder_are_refused(errors, first, second):
    [error] = errors(f"clusters:\n  {first}\n  {second}")
    assert error.startswith("3 ")
    assert "on line 2; rename one of the clusters" in error


def test_a_chart_of_manifests_takes_no_stack_name(load):
    assert len(load("clusters: {a-wait-for: {aws_agent: }, a: {wait_for: }}")) == 2


def test_validate_needs_no_node_and_loads_only_the_options_in_use(write):
    write("clusters: {a: {wait_for: }}")
    result = run_python("-v", "-m", "kubesynth", "validate", env={"PATH": ""})
    assert (result.returncode, result.stdout) == (0, "kubesynth.yaml is valid: 1 cluster.\n")
    assert "import 'kubesynth.wait_for.options'" in result.stderr
    for module in ("jsii", "hcl2", "kubesynth.aws", "kubesynth.hcloud"):
        assert f"import '{module}" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [([], "kubesynth init"), (["gone.yaml"], "can't be read"), (["app.py"], "is an app")],
)
def test_validate_without_a_config_file(tmp_path, arguments, expected):
    result = call_cli("validate", *arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("own", "place"),
    [
        ("overrides: {aws_efs_backup_policy.efs: %s}", "overrides.aws_efs_backup_policy.efs"),
        ("overrides: {aws_vpc.vpc: {lifecycle: %s}}", "overrides.aws_vpc.vpc.lifecycle"),
        ("node_groups: {jobs: %s}", "node_groups.jobs"),
        ("node_groups: %s", "node_groups"),
    ],
)
def test_only_a_written_null_removes(load, errors, own, place):
    file = "defaults: {aws_agent: {node_groups: {jobs: {}}}}\n"
    file += f"clusters: {{a: {{aws_agent: {{{own}}}}}}}"
    [error] = errors(file % "")
    assert error.startswith(f"2 clusters.a.aws_agent.{place}: has no value")
    assert load(file % "null")
