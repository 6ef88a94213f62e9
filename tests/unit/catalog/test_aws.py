import json
from itertools import pairwise

import botocore.session
import pytest

from kubesynth.aws.options import AwsAgentOptions
from kubesynth.catalog import eks
from kubesynth.catalog.autoscaler import chart_misfit
from kubesynth.catalog.aws import REGIONS, architecture_of, partition_of
from kubesynth.core.options import check_options
from kubesynth.core.versions import KubernetesVersion
from tests.support import run_cli


def check(**options):
    checked, found = check_options(AwsAgentOptions, {"cluster_name": "prod", **options})
    return checked, [str(problem) for problem in found if not problem.warning]


def test_releases_follow_each_other():
    for (version, release), (next_version, next_release) in pairwise(eks.RELEASES.items()):
        assert next_version.minor == version.minor + 1
        assert release.oldest_chart <= release.chart <= next_release.chart


@pytest.mark.parametrize("version", [str(version) for version in eks.RELEASES])
def test_each_version_selects_a_chart_and_image_that_its_own_checks_accept(version):
    options, _ = check(kubernetes_version=version)
    pins = {
        "cluster_autoscaler_chart_version": options.autoscaler_chart(),
        "cluster_autoscaler_image_tag": options.autoscaler_image_tag(),
    }
    assert check(kubernetes_version=version, **pins)[1] == []


@pytest.mark.parametrize(
    ("version", "chart", "image", "refusal"),
    [
        ("1.35", "9.53.0", None, "charts are 9.54.0 to 9.59.0"),  # Lacks resource.k8s.io RBAC.
        ("1.35", "9.54.0", None, None),
        ("1.35", "9.100.0", None, None),
        ("1.34", "9.51.0", None, "charts are 9.52.0 to 9.53.0"),
        ("1.34", "9.59.0", None, "charts are 9.52.0 to 9.53.0"),
        ("1.32", "9.46.2", None, "charts are 9.46.3 to 9.46.6"),  # Lacks volumeattachments.
        ("1.36", "9.53.0", "v1.36.1", "charts are 9.54.0 to 9.59.0"),
        ("1.36", "9.59.0", None, None),
        ("1.36", "9.60.0", None, None),
        ("1.99", "9.53.0", "v1.99.1", "lacks RBAC"),
        ("1.99", "9.59.0", None, "ships an autoscaler older than 1.99"),
        ("1.99", "9.59.0", "v1.99.1", None),
    ],
)
def test_a_chart_must_fit_the_cluster(version, chart, image, refusal):
    options, errors = check(
        kubernetes_version=version,
        cluster_autoscaler_chart_version=chart,
        cluster_autoscaler_image_tag=image,
    )
    if refusal:
        assert [refusal in error for error in errors] == [True]
    else:
        assert options.autoscaler_chart() == chart
        assert options.autoscaler_image_tag().startswith(image or f"v{version}.")


def test_a_new_row_turns_no_valid_pin_into_an_error(monkeypatch):
    pins = [
        (KubernetesVersion(1, minor), f"9.{chart}.0", image)
        for minor in range(eks.OLDEST_KUBERNETES.minor, eks.NEWEST_KUBERNETES.minor + 4)
        for chart in range(30, 100)
        for image in (None, f"v1.{minor}.0")
    ]

    def valid():
        return {pin for pin in pins if not (misfit := chart_misfit(*pin)) or misfit.warning}

    before = valid()
    for step, (oldest, newest) in enumerate([("9.70.0", "9.75.0"), ("9.80.0", "9.85.0")], 1):
        row = eks.RELEASES[eks.NEWEST_KUBERNETES]._replace(oldest_chart=oldest, chart=newest)
        monkeypatch.setitem(
            eks.RELEASES, KubernetesVersion(1, eks.NEWEST_KUBERNETES.minor + step), row
        )
        assert before <= valid()
    assert chart_misfit(KubernetesVersion(1, 35), "9.85.0", None).warning


def test_every_eks_region_is_accepted_in_its_partition():
    session = botocore.session.get_session()
    for partition in session.get_available_partitions():
        for region in session.get_available_regions("eks", partition):
            assert check(region=region)[1] == []
            assert region in REGIONS
            assert partition_of(region) == partition


def test_architecture_follows_the_family():
    arm = ["a1", "t4g", "c7gn", "m8gd", "g5g", "im4gn", "is4gen", "hpc7g", "x2gd", "p6e-gb200"]
    x86 = ["t3a", "g4dn", "g5", "g6e", "gr6", "c7i-flex", "u-6tb1", "m5zn", "p6-b200"]
    assert {architecture_of(f"{family}.large") for family in arm} == {"arm64"}
    assert {architecture_of(f"{family}.large") for family in x86} == {"x86_64"}


def test_versions_prints_the_table():
    rows = [line.split() for line in run_cli("versions").stdout.splitlines()]
    assert ["1.34", "9.53.0", "v1.34.5", "2026-12-02", "2027-12-02", "2.22.1"] in rows
    assert ["1.22", "-", "-", "-", "-", "1.6.0"] in rows


def test_versions_as_json():
    rows = {row["kubernetes"]: row for row in json.loads(run_cli("versions", "-o", "json").stdout)}
    assert rows["1.35"]["autoscaler_chart"] == "9.59.0"
    assert rows["1.22"]["eks_extended_support_ends"] is None
