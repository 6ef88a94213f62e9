"""Kyverno's releases, and the Kubernetes versions that its project tests each on.

Charts are from kyverno/kyverno's chart index, and the ranges from endoflife.date.
"""

from typing import Final, NamedTuple

from kubesynth.catalog.charts import HelmChart
from kubesynth.core.versions import KubernetesVersion, version_numbers


class KyvernoRelease(NamedTuple):
    chart_version: str
    oldest_kubernetes: KubernetesVersion
    newest_kubernetes: KubernetesVersion


# By the minor of Kyverno 1, oldest first. A new release is one row.
RELEASES: Final = {
    minor: KyvernoRelease(chart, KubernetesVersion(1, oldest), KubernetesVersion(1, newest))
    for minor, (chart, oldest, newest) in {
        14: ("3.4.6", 29, 32),
        15: ("3.5.3", 30, 33),
        16: ("3.6.4", 31, 34),
        17: ("3.7.2", 32, 35),
        18: ("3.8.2", 33, 35),
        19: ("3.9.0", 33, 35),
    }.items()
}
NEWEST_KUBERNETES: Final = RELEASES[max(RELEASES)].newest_kubernetes
KYVERNO: Final = HelmChart(
    "https://kyverno.github.io/kyverno", "kyverno", RELEASES[max(RELEASES)].chart_version
)

# The first that serves MutatingPolicy as v1, and the first that refuses a pod when one errors.
FIRST_WITH_CEL_POLICIES: Final = 17
FIRST_TO_FAIL_CLOSED: Final = 18
# Kyverno plans to remove ClusterPolicy here.
FIRST_WITHOUT_CLUSTER_POLICY: Final = 20

_CHART_MAJOR = 3
_MINORS_AHEAD_OF_CHART = 10


def release_for(cluster: KubernetesVersion | None) -> KyvernoRelease | None:
    """The newest that the cluster is not too old for."""
    fitting = [r for r in RELEASES.values() if cluster is None or r.oldest_kubernetes <= cluster]
    return fitting[-1] if fitting else None


def minor_in_chart(chart_version: str) -> int | None:
    """Chart 3.9 holds Kyverno 1.19. None for a version that follows no known scheme."""
    major, minor, _ = version_numbers(chart_version)
    return minor + _MINORS_AHEAD_OF_CHART if major == _CHART_MAJOR else None
