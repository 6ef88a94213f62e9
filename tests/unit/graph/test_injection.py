import pytest

from kubesynth.graph.injection import policy_without_urls
from kubesynth.graph.objects import Resource
from kubesynth.wait_for.grammar import ANNOTATION
from tests.support.deps_reports import codes, custom, report_of
from tests.support.graph_objects import workload
from tests.support.wait_for_synth import ENGINES, policy_objects

RULES = [{"list": ANNOTATION, "patchStrategicMerge": {"spec": {"initContainers": []}}}]
ORIGINAL = custom(
    "kyverno.io/v1", "ClusterPolicy", "inject-dependency-init-containers", None, rules=RULES
)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_original_policy_beside_ours(engine):
    ours = policy_objects(engine=engine)
    assert codes(report_of(*ours)) == codes(report_of(ORIGINAL)) == []
    assert policy_without_urls(map(Resource, ours)) is None
    # Ours of the same kind and name takes its place.
    expected = [] if engine == "cluster-policy" else ["two-policies"]
    assert codes(report_of(ORIGINAL, *ours)) == expected


def test_an_admitted_pod_must_have_its_waits_and_a_windows_pod_never_will():
    def pod(meta, **spec):
        made = workload("web", "db.example.com:1", "Pod", meta=meta)
        return made | {"spec": made["spec"] | spec}

    own = {"name": "wait-for-db", "command": ["sh", "-c", "until nc -z db 1; do :; done"]}
    assert codes(report_of(pod({"uid": "1"}, initContainers=[own]))) == ["not-injected"]
    assert codes(report_of(pod({"uid": "1"}, os={"name": "windows"}))) == ["not-injected"]
    assert codes(report_of(pod({}))) == []
