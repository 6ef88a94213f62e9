import pytest
import yaml

from kubesynth.wait_for.grammar import ANNOTATION
from tests.support.deps_reports import (
    application,
    codes,
    config_map,
    custom,
    helm_release,
    postgres_cluster,
    report_of,
    report_on,
    waits,
    write,
)
from tests.support.graph_objects import service, workload

WAIT = {ANNOTATION: "db:80"}
VALUES = {"podAnnotations": WAIT}
TEXT = yaml.safe_dump(VALUES)
ESCAPED = "podAnnotations.dependency\\.kyverno\\.io/wait-for"
POINTER = "/spec/template/metadata/annotations/dependency.kyverno.io~1wait-for"
PATCH = yaml.safe_dump([{"op": "add", "path": POINTER, "value": "db:80"}])
OTHERS = [service("db", "apps"), config_map("values", {"values.yaml": TEXT, "db": "db:80"}, "apps")]
OTHERS += [config_map("quoted", {"values.yaml": "'db:80'"}, "apps")]
POD = workload("a")["spec"]["template"]
FROM_MAP = {"kind": "ConfigMap", "name": "values"}


@pytest.mark.parametrize(
    "release",
    [
        helm_release(values=VALUES),
        helm_release(namespace="flux", targetNamespace="apps", values={"a": [{"b": VALUES}]}),
        helm_release(values={"server": {"annotations": yaml.safe_dump(WAIT)}}),
        helm_release(valuesFrom=[FROM_MAP]),
        helm_release(valuesFrom=[FROM_MAP | {"valuesKey": "db", "targetPath": ESCAPED}]),
        helm_release(
            values={"podAnnotations": {ANNOTATION: "replaced"}},
            valuesFrom=[FROM_MAP | {"name": "quoted", "targetPath": ESCAPED}],
        ),
        helm_release(values=VALUES, valuesFrom=[{"kind": "Secret", "targetPath": "db.password"}]),
        helm_release(postRenderers=[{"kustomize": {"patches": [{"patch": PATCH}]}}]),
        application(chart="wiki", helm={"values": TEXT}),
        application(chart="wiki", helm={"valuesObject": VALUES, "values": "ignored: ["}),
        application(
            chart="wiki",
            helm={
                "values": TEXT.replace("db:80", "replaced"),
                "parameters": [{"name": ESCAPED, "value": "db:80"}],
            },
        ),
    ],
)
def test_a_wait_in_a_releases_values(release):
    report = report_of(*OTHERS, release)
    assert (waits(report), codes(report)) == ({"apps/wiki": ["db.apps"]}, [])


def test_argo_value_files_in_the_repository(tmp_path):
    release = application(chart="wiki", helm={"valueFiles": ["$values/wiki/values.yaml"]})
    report = report_on(
        write(tmp_path, {"argo/a.yaml": [release, *OTHERS], "wiki/values.yaml": TEXT})
    )
    assert (waits(report), codes(report)) == ({"apps/wiki": ["db.apps"]}, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TEXT, ["not-inspected"]),
        (PATCH, ["not-inspected"]),
        ("replicas: 3", []),
        (f"description: Set {ANNOTATION} on a pod.", []),
    ],
)
def test_a_wait_in_a_file_that_nothing_uses_is_named(tmp_path, text, expected):
    assert codes(report_on(write(tmp_path, {"a.yaml": OTHERS, "values.yaml": text}))) == expected


@pytest.mark.parametrize(
    ("release", "code"),
    [
        (helm_release(values={"podAnnotations": {ANNOTATION: "db"}}), "malformed-annotation"),
        (helm_release(values={"podAnnotations": {ANNOTATION: 0}}), "malformed-annotation"),
        (helm_release(values={"service": {"annotations": WAIT}}), "misplaced-annotation"),
        (helm_release(values={"podLabels": WAIT}), "misplaced-annotation"),
        (helm_release(values={"a": {ANNOTATION: "{{ .Release.Name }}:80"}}), "not-inspected"),
        (helm_release(values={"a": f"{ANNOTATION}: {{{{ .Values.db }}}}\n"}), "not-inspected"),
        (helm_release(valuesFrom=[{"kind": "Secret", "name": "values"}]), "not-inspected"),
        (helm_release(valuesFrom=[FROM_MAP | {"name": "gone"}]), "not-inspected"),
        (helm_release(chart={"spec": {"sourceRef": {"kind": "GitRepository"}}}), "not-inspected"),
        (application(chart="wiki", helm={"valueFiles": ["prod.yaml"]}), "not-inspected"),
        (application(chart="wiki", helm={"values": "a: ["}), "not-inspected"),
        (custom("argoproj.io/v1alpha1", "ApplicationSet", "all", "argocd"), "not-inspected"),
    ],
)
def test_what_is_wrong_or_hidden_in_a_release(release, code):
    assert codes(report_of(*OTHERS, release)) == [code]


def test_a_missing_service_names_the_release_that_may_make_it():
    report = report_of(helm_release("redis"), workload("web", "redis-master.apps:6379"))
    assert "the chart of HelmRelease apps/redis" in report.findings[-1].message


def test_a_cycle_between_app_template_releases():
    def release(name, other):
        values = {
            "controllers": {name: {"containers": {"app": {}}}},
            "service": {"app": {"ports": {"http": {"port": 80}}}},
            "defaultPodOptions": {"annotations": {ANNOTATION: f"{other}:80"}},
        }
        return helm_release(name, values=values)

    assert codes(report_of(release("a", "b"), release("b", "a"))) == ["cycle"]


def test_the_services_that_cloudnative_pg_makes():
    extra = {"serviceTemplate": {"metadata": {"name": "outside"}}}
    report = report_of(
        postgres_cluster(
            managed={"services": {"disabledDefaultServices": ["ro"], "additional": [extra]}},
            inheritedMetadata={"annotations": {ANNOTATION: "s3.example.com:443"}},
        ),
        custom("postgresql.cnpg.io/v1", "Pooler", "pool", "shop", cluster={"name": "pg"}),
        custom("cluster.x-k8s.io/v1beta1", "Cluster", "other", "shop"),
        service("own", selector={"cnpg.io/cluster": "pg", "cnpg.io/instanceRole": "primary"}),
        workload("web", "pg-rw:5432,pg-r:1,outside:5432,own:80,pool:5432,pg-ro:1,other-rw:1"),
    )
    assert [line.partition(" -> ")[2] for line in report.as_tree().splitlines()[1:]] == [
        "Cluster shop/pg",
        "s3.example.com (external)",
        *["Cluster shop/pg (see above)"] * 3,
        "Pooler shop/pool",
        "pg-ro.shop (unknown Service)",
        "other-rw.shop (unknown Service)",
    ]
    assert codes(report) == ["unknown-service", "unknown-service", "unknown-port"]


@pytest.mark.parametrize("name", ["pg", "pg-rw", "cluster/pg"])
def test_a_databases_dependents_come_through_its_poolers_and_published_names(name):
    hostname = {"external-dns.alpha.kubernetes.io/hostname": "pg.example.com"}
    extra = {"serviceTemplate": {"metadata": {"name": "outside", "annotations": hostname}}}
    report = report_of(
        postgres_cluster(managed={"services": {"additional": [extra]}}),
        custom("postgresql.cnpg.io/v1", "Pooler", "pool", "shop", cluster={"name": "pg"}),
        workload("pooled", "pool:5432"),
        workload("named", "pg.example.com:5432"),
        workload("other", "www.example.com:5432"),
        dependents_of=name,
    )
    found = [line.split()[2] for line in report.as_tree().splitlines()[1:]]
    assert found == ["shop/named", "shop/pooled"]


@pytest.mark.parametrize(
    ("version", "kind", "spec", "expected"),
    [
        ("helm.cattle.io/v1", "HelmChart", {"valuesContent": TEXT}, ["not-inspected"]),
        ("example.com/v1", "Runner", {"jobTargetRef": {"a": WAIT}}, ["not-inspected"]),
        ("keda.sh/v1alpha1", "ScaledJob", {"jobTargetRef": {}}, []),
        ("core.oam.dev/v1beta1", "Application", {"components": [WAIT]}, ["not-inspected"]),
        ("batch.volcano.sh/v1alpha1", "Job", {"tasks": [WAIT]}, ["not-inspected"]),
        ("postgresql.cnpg.io/v1", "Cluster", {"other": WAIT}, ["not-inspected"]),
        ("a.example/v1", "Set", {"template": POD, "workers": VALUES}, ["not-inspected"]),
        ("kyverno.io/v1", "ClusterPolicy", {"rules": [WAIT]}, []),
    ],
)
def test_a_wait_in_a_kind_whose_pods_are_unknown_is_named(version, kind, spec, expected):
    assert (
        codes(report_of(*OTHERS, workload("b"), custom(version, kind, "a", "apps", **spec)))
        == expected
    )


def test_an_unknown_kind_may_pass_its_own_annotations_on():
    unknown = custom("a.example/v1", "Broker", "a", "apps")
    unknown["metadata"]["annotations"] = WAIT
    assert codes(report_of(*OTHERS, workload("b"), unknown)) == ["not-inspected"]
    # As kustomize's commonAnnotations leave it.
    web = workload("web", "db:80", namespace="apps", meta={"annotations": WAIT})
    assert codes(report_of(*OTHERS, web, unknown)) == []


def test_a_scaled_job_is_a_workload():
    job = workload("a", "db:80", "Job")["spec"]
    report = report_of(
        *OTHERS, custom("keda.sh/v1alpha1", "ScaledJob", "a", "apps", jobTargetRef=job)
    )
    assert (waits(report), codes(report)) == ({"apps/a": ["db.apps"]}, [])


TENANT = workload("<< inputs.name >>", "<< inputs.db.host | quote >>:80", namespace="apps")
TENANTS = [{"name": name, "db": {"host": "db"}} for name in "ab"]
BOTH = {"apps/a": ["db.apps"], "apps/b": ["db.apps"]}


@pytest.mark.parametrize(
    ("spec", "known", "expected"),
    [
        ({"resources": [TENANT], "inputs": TENANTS}, BOTH, []),
        ({"resourcesTemplate": yaml.safe_dump(TENANT, width=999), "inputs": TENANTS}, BOTH, []),
        ({"resources": [TENANT], "inputs": TENANTS, "inputsFrom": [{}]}, BOTH, ["not-inspected"]),
        ({"resourcesTemplate": "<<- range inputs.all >>"}, {}, ["not-inspected"]),
        ({"steps": [{"resources": [TENANT]}]}, {}, ["not-inspected"]),
    ],
)
def test_a_resource_set_is_filled_in_for_each_input(tmp_path, spec, known, expected):
    made = custom("fluxcd.controlplane.io/v1", "ResourceSet", "all", "flux", **spec)
    report = report_on(write(tmp_path, {"a.yaml": [*OTHERS, made]}))
    assert (waits(report), codes(report)) == (known, expected)


def two_controllers(version="4.1.0", search=None, **service):
    values = {
        "defaultPodOptions": {"annotations": {ANNOTATION: "keep-search:7700"}},
        "controllers": {
            "keep": {"containers": {"app": {}}},
            "search": {"containers": {"app": {}}, "pod": {"annotations": search or {"a": "b"}}},
        },
        "service": {
            "app": {"controller": "keep", "ports": {"http": {"port": 80}}, **service},
            "search": {"controller": "search", "ports": {"http": {"port": 7700}}},
        },
    }
    return helm_release("keep", chart={"spec": {"version": version}}, values=values)


def test_each_controller_of_app_template_has_its_own_waits():
    assert codes(report_of(two_controllers())) == ["cycle"]
    report = report_of(two_controllers(search={ANNOTATION: ""}))
    assert (waits(report), codes(report)) == ({"apps/keep": ["keep-search.apps"]}, [])


@pytest.mark.parametrize(
    ("version", "service", "name"),
    [
        ("4.1.0", {"primary": True}, "keep-app"),
        ("4.1.0", {"forceRename": "{{ .Release.Name }}"}, "keep"),
        ("4.1.0", {"prefix": "a", "suffix": "b"}, "a-keep-app-b"),
        ("3.7.3", {"primary": True}, "keep"),
        ("3.7.3", {"nameOverride": "web"}, "keep-web"),
    ],
)
def test_the_names_of_app_templates_services(version, service, name):
    release = two_controllers(version, {ANNOTATION: ""}, **service)
    assert codes(report_of(release, workload("web", f"{name}.apps:80"))) == []
