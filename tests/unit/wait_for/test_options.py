import pytest

from kubesynth.core.options import check_options
from kubesynth.wait_for.options import WaitForOptions


def problems(**raw):
    return check_options(WaitForOptions, raw)[1]


@pytest.mark.parametrize(
    "raw",
    [
        {},
        {"engine": "Cluster_Policy", "failure_policy": "fail"},
        {"engine": "native", "kubernetes_version": "1.36"},
        {"image": "localhost:5000/tools/busy_box"},
        {"image": f"public.ecr.aws/docker/library/busybox:1.37@sha256:{'0' * 64}"},
        {"resources": {"requests": {"cpu": "500m", "memory": "1G"}, "limits": {"cpu": 0.5}}},
        {"resources": {}},
    ],
)
def test_good_options(raw):
    assert problems(**raw) == []


@pytest.mark.parametrize(
    ("raw", "path", "words"),
    [
        ({"engine": "nativ"}, ("engine",), "native"),
        ({"engine": "native", "kubernetes_version": "1.33"}, ("engine",), "1.34 or later"),
        ({"image": "busybox:{{ tag }}"}, ("image",), "not an image reference"),
        ({"image": "busybox:1.37\n"}, ("image",), "not an image reference"),
        ({"image": ""}, ("image",), "not an image reference"),
        ({"timeout_seconds": 0}, ("timeout_seconds",), "0"),
        ({"timeout_seconds": True}, ("timeout_seconds",), "True"),
        ({"retry_interval_seconds": 0}, ("retry_interval_seconds",), "0"),
        ({"exclude_namespaces": ["ok", "kube-*"]}, ("exclude_namespaces", 1), "'kube-*'"),
        ({"resources": {"limits": {"memory": "16MB"}}}, ("resources", "limits", "memory"), "Mi"),
        (
            {"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}}},
            ("resources", "requests", "memory"),
            "1Gi is above the limit (1G)",
        ),
    ],
)
def test_bad_options_name_the_place_and_the_value(raw, path, words):
    [problem] = problems(**raw)
    assert (problem.path, problem.warning) == (path, False)
    assert words.lower() in problem.message.lower()


@pytest.mark.parametrize("version", ["1.34", "1.35", None])
def test_native_says_which_feature_gate_it_needs(version):
    [problem] = problems(engine="native", kubernetes_version=version)
    assert problem.warning
    assert problem.message.endswith(
        "--feature-gates=MutatingAdmissionPolicy=true "
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true"
    )


def test_a_cluster_too_old_for_kyverno_is_refused():
    [problem] = problems(kubernetes_version="1.28")
    assert not problem.warning and "1.29 or later" in problem.message
