"""Each of the chart's values is carried over, or named."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubesynth import InputError
from kubesynth.adopt.helm_values.migration import migrate_helm_values
from kubesynth.core.options import check_options
from kubesynth.hcloud.chart_names import CONTROLLER_NAMES, NODE_NAMES, SIDECARS
from kubesynth.hcloud.class_parameters import SECRET_NAME, SECRET_NAMESPACE
from kubesynth.hcloud.manifests import manifests
from kubesynth.hcloud.options import HcloudCsiOptions
from tests.support import call_cli
from tests.support.hcloud_samples import (
    TOKEN,
    container,
    controller_pod,
    node_pod,
    of_kind,
    variables,
)

LIMIT = {"limits": {"memory": "80Mi"}}


@pytest.fixture
def convert(tmp_path):
    def convert(values):
        file = tmp_path / "values.yaml"
        file.write_text(values if isinstance(values, str) else yaml.safe_dump(values))
        migration = migrate_helm_values(file)
        (options,) = migration.options.values()
        return options, migration.left_out

    return convert


def objects_of(options):
    return manifests(HcloudCsiOptions(**options))


@pytest.mark.parametrize(
    "text", ["null\n", "USER-SUPPLIED VALUES:\r\nnull\r\n", "{}", "controller: {}"]
)
def test_no_values_give_the_charts_defaults(convert, text):
    options, left_out = convert(text)

    assert (options.keys(), left_out) == ({"kubernetes_version", "metrics"}, [])
    assert options["metrics"] is False


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("global: {enableProvidedByTopology: true}", {"robot_topology": True}),
        (
            "node: {extraEnvVars: [{name: ENABLE_PROVIDED_BY_TOPOLOGY, value: t}]}",
            {"robot_topology": True},
        ),
        ("global: {imagePullSecrets: [a]}", {"image_pull_secrets": ["a"]}),
        ("storageClasses: []", {"storage_classes": []}),
        (
            "storageClasses: [{name: a, defaultStorageClass: true, extraParameters: {x: z}}]",
            {"storage_classes": [{"name": "a", "default": True, "parameters": {"x": "z"}}]},
        ),
        ("controller: {image: {hcloudCSIDriver: {tag: v2.21.2}}}", {"driver_version": "2.21.2"}),
        ("controller: {volumeExtraLabels: {year: 2024}}", {"volume_labels": {"year": "2024"}}),
        (
            "controller: {hcloudToken: {existingSecret: {name: a, key: token}}}",
            {"secret_name": "a"},
        ),
        (
            "controller: {hcloudToken: {existingSecret: {key: api-token}}}",
            {"secret_key": "api-token"},
        ),
        (
            "controller: {replicaCount: 2, podDisruptionBudget: {create: false}}",
            {"controller": {"replicas": 2, "disruption_budget": False}},
        ),
        (
            "node: {kubeletDir: /k0s, hostNetwork: true}",
            {"kubelet_dir": "/k0s", "node": {"host_network": True}},
        ),
        (
            {"node": {"resources": dict.fromkeys(SIDECARS["node"], LIMIT)}},
            {"node": {"sidecar_resources": LIMIT}},
        ),
        ("node: {livenessProbe: {enabled: true, periodSeconds: 2}, schedulerName: ''}", {}),
    ],
)
def test_a_value_becomes_its_option_and_needs_no_patch(convert, values, expected):
    options, left_out = convert(values)

    del options["kubernetes_version"], options["metrics"]
    assert (options, left_out) == (expected, [])


@pytest.mark.parametrize(("role", "pod_of"), [("controller", controller_pod), ("node", node_pod)])
def test_custom_probes_and_hooks_reach_the_driver(convert, role, pod_of):
    live, ready, started = ({"exec": {"command": [word]}} for word in ("live", "ready", "started"))
    hooks = {"preStop": {"exec": {"command": ["sync"]}}}
    probes = {"LivenessProbe": live, "ReadinessProbe": ready, "StartupProbe": started}
    values = {f"custom{name}": probe for name, probe in probes.items()}
    options, left_out = convert({role: values | {"lifecycleHooks": hooks}})

    driver = container(pod_of(objects_of(options)))
    fields = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle")
    assert ([driver.get(field) for field in fields], left_out) == (
        [live, ready, started, hooks],
        [],
    )


def test_values_with_no_option_become_patches(convert):
    volume, mount = {"name": "ca", "emptyDir": {}}, {"name": "ca", "mountPath": "/ca"}
    only_workers = [{"key": "worker", "operator": "Exists"}]
    options, left_out = convert(
        {
            "controller": {
                "resources": {"csiResizer": LIMIT},
                "image": {"csiAttacher": {"name": "example.com/attacher"}},
                "extraVolumes": [volume],
                "extraVolumeMounts": [mount],
                "hcloudToken": {"file": "/vault/hcloud"},
                "livenessProbe": {"periodSeconds": 9},
            },
            "node": {"tolerations": only_workers, "podSecurityContext": {"enabled": False}},
        }
    )

    objects = objects_of(options)
    pod = controller_pod(objects)
    assert left_out == []
    assert [c["name"] for c in pod["containers"] if c.get("resources") == LIMIT] == ["csi-resizer"]
    assert container(pod, "csi-attacher")["image"].startswith("example.com/attacher:v")
    assert (pod["volumes"][-1], container(pod)["volumeMounts"][-1]) == (volume, mount)
    assert variables(pod)["HCLOUD_TOKEN_FILE"] == "/vault/hcloud"
    assert "HCLOUD_TOKEN" not in variables(pod)
    assert container(pod)["livenessProbe"]["periodSeconds"] == 9
    assert node_pod(objects)["tolerations"] == only_workers
    assert "securityContext" not in node_pod(objects)


@pytest.mark.parametrize(
    ("values", "place", "reason"),
    [
        ("commonLabels: {a: b}", "commonLabels.a", "no option matches it"),
        ("controller: {replicas: 2}", "controller.replicas", "no option matches it"),
        ("node: {podLabels: {a: '{{ .Release.Name }}'}}", "node.podLabels.a", "a Helm template"),
        ("node: {podLabels: {app: x}}", "node.podLabels.app", "is what selectors match"),
        ("storageClasses: [{name: a, size: 1}]", "storageClasses[0].size", "no option"),
        (
            "controller: {image: {hcloudCSIDriver: {tag: v1.5.2}}}",
            "controller.image.hcloudCSIDriver.tag",
            "driver 1.5.2",
        ),
        (
            "node: {extraEnvVars: [{name: HTTPS_PROXY, value: 'http://u:made-up@proxy'}]}",
            "node.extraEnvVars[0]",
            "looks like a secret",
        ),
    ],
)
def test_any_other_value_is_named_with_its_line_and_reason(convert, capsys, values, place, reason):
    options, left_out = convert(f"\n{values}")

    warning = capsys.readouterr().err
    assert left_out == [place]
    assert f"values.yaml:2 {place}: is not carried over" in warning
    assert reason in warning
    assert "made-up" not in warning + str(options)


@pytest.mark.parametrize("text", ["", "\ufeff\n", "# none\n", "USER-SUPPLIED VALUES:\n"])
def test_what_a_failed_helm_leaves_is_refused(convert, text):
    with pytest.raises(InputError, match="is empty"):
        convert(text)


@pytest.mark.parametrize(
    ("name", "others", "option"),
    [
        ("hcloud-csi-secret", {}, "vault/hcloud-csi-secret"),
        (
            "luks",
            {f"csi.storage.k8s.io/node-expand-secret-name{end}": "luks" for end in ("", "space")},
            "vault/luks",
        ),
        ("${pvc.name}", {"fsFormatOptions": "-m 0"}, None),
    ],
)
def test_an_encrypted_class_keeps_its_secrets_name(convert, name, others, option):
    parameters = {SECRET_NAME: name, SECRET_NAMESPACE: "vault", **others}

    options, left_out = convert({"storageClasses": [{"name": "a", "extraParameters": parameters}]})

    [written] = of_kind(objects_of(options), "StorageClass")
    assert (written["parameters"], left_out) == (parameters, [])
    assert options["storage_classes"][0].get("encryption_secret") == option


@pytest.mark.parametrize(
    "classes",
    ["[{name: a}, {name: A}]", "[{name: '{{ .Release.Name }}'}]", "[{}]", "[a]", "{name: a}"],
)
def test_a_class_that_cannot_be_carried_over_stops_the_import(convert, classes):
    with pytest.raises(InputError, match=r"values.yaml:1 storageClasses.*lose a StorageClass"):
        convert(f"storageClasses: {classes}")


@pytest.mark.parametrize("version", ["1.1.5", "1.5.3", "1.6.0"])
def test_a_1x_driver_is_named(convert, version):
    options, _ = convert({"controller": {"image": {"hcloudCSIDriver": {"tag": version}}}})

    pod = controller_pod(objects_of(options))
    assert options["driver_version"] == version
    assert variables(pod)["HCLOUD_TOKEN"]["secretKeyRef"]["name"] == "hcloud"


@pytest.mark.parametrize("text", ["[a]", "kind: Deployment", "node: {}\n---\nnode: {}"])
def test_another_kind_of_file_is_refused(convert, text):
    with pytest.raises(InputError, match="not one set of values"):
        convert(text)


KEYS = st.sampled_from(
    [
        *sorted(
            {*CONTROLLER_NAMES, *NODE_NAMES, "affinity", "nodeAffinity", "name", "tag", "resources"}
        ),
        "hcloudCSIDriver",
        "csiAttacher",
        "value",
        "file",
        "enabled",
        "tolerations",
        "pullSecrets",
    ]
)
ANYTHING = st.recursive(
    st.sampled_from([None, True, 0, 2, "", "a", "v1.6.0", "v2.1.0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(["controller", "node", "storageClasses"]), ANYTHING))
def test_values_of_any_shape_give_valid_options(tmp_path_factory, values):
    file = tmp_path_factory.mktemp("values") / "values.yaml"
    file.write_text(yaml.safe_dump(values))

    try:
        (options,) = migrate_helm_values(file).options.values()
    except InputError as error:
        assert {problem.path[0] for problem in error.problems} == {"storageClasses"}
    else:
        assert objects_of(options)


@pytest.mark.parametrize("flags", [[], ["--python"]])
def test_init_writes_a_project_that_synthesizes_without_the_token(tmp_path, flags):
    values = {"controller": {"hcloudToken": {"value": TOKEN}, "schedulerName": "1e3"}}
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values).replace("1e3", "'1e3'"))

    started = call_cli("init", "new", "--from-helm-values", "values.yaml", *flags, cwd=tmp_path)
    call_cli("synth", cwd=tmp_path / "new")

    text = (tmp_path / "new/cdk8s.out/hetzner/hcloud-csi.k8s.yaml").read_text()
    pod = controller_pod(list(yaml.safe_load_all(text)))
    assert pod["schedulerName"] == "1e3"
    assert variables(pod)["HCLOUD_TOKEN"]["secretKeyRef"]["name"] == "hcloud-csi-hcloud-token"
    written = [path.read_text() for path in (tmp_path / "new").rglob("*") if path.is_file()]
    assert TOKEN not in "".join([*written, started.stdout, started.stderr])


@pytest.mark.parametrize(
    ("raw", "ours"),
    [
        ({"storageClasses": []}, "storage_classes"),
        ({"global": {}}, "robot_topology"),
        ({"controller": {"replicaCount": 2}}, "replicas"),
        ({"node": {"extraEnvVars": []}}, "env"),
        ({"storage_classes": [{"name": "a", "defaultStorageClass": True}]}, "default"),
    ],
)
def test_an_error_for_a_charts_name_points_to_our_option(raw, ours):
    (problem,) = check_options(HcloudCsiOptions, {"kubernetes_version": "1.35", **raw})[1]

    assert f"that is the Helm chart's name; use {ours}" in problem.message


@pytest.mark.parametrize("none", [[], None])
def test_emptied_tolerations_remove_the_charts_own(convert, none):
    options, left_out = convert({"node": {"tolerations": none}})

    assert ("tolerations" in node_pod(objects_of(options)), left_out) == (False, [])


def test_a_sidecar_with_no_name_does_not_hide_the_driver(convert):
    options, _ = convert({"controller": {"sidecars": [{}], "hcloudToken": {"file": "/token"}}})

    assert "HCLOUD_TOKEN_FILE" in str(options["patches"])
