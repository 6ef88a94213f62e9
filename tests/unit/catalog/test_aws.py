import json
from itertools import pairwise

import botocore.session
import pytest

from kubesynth.aws.options import AwsAgentOptions
from kubesynth.catalog import eks
from kubesynth.catalog.aws import REGIONS, architecture_of, partition_of
from kubesynth.catalog.eks import chart_misfit
from kubesynth.core.options import check_options
from kubesynth.core.versions import KubernetesVersion
from tests.support import call_cli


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


def test_a_new_row_judges_a_pin_as_the_old_ones_do(monkeypatch):
    newest = eks.NEWEST_KUBERNETES
    following = KubernetesVersion(1, newest.minor + 1)
    assert chart_misfit(following, "9.99.0", None) is None
    row = eks.RELEASES[newest]._replace(oldest_chart="9.100.0", chart="9.105.0")
    monkeypatch.setitem(eks.RELEASES, following, row)
    assert "whose charts are 9.100.0 to 9.105.0" in chart_misfit(following, "9.99.0", None)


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
    rows = [line.split() for line in call_cli("versions").stdout.splitlines()]
    assert ["1.34", "9.53.0", "v1.34.5", "2026-12-02", "2027-12-02", "2.22.1"] in rows
    assert ["1.22", "-", "-", "-", "-", "1.6.0"] in rows


def test_versions_as_json():
    rows = {row["kubernetes"]: row for row in json.loads(call_cli("versions", "-o", "json").stdout)}
    assert rows["1.35"]["autoscaler_chart"] == "9.59.0"
    assert rows["1.22"]["eks_extended_support_ends"] is None
