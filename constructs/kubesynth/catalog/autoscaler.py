"""Whether a pinned chart of the cluster autoscaler fits a Kubernetes version."""

from typing import Final, NamedTuple

from kubesynth.catalog import eks
from kubesynth.core.versions import KubernetesVersion, version_numbers

# Only the rows up to this one can refuse a pin. A later row can only warn, since the same pin was
# accepted before that row existed. So this never moves.
_LAST_STRICT: Final = KubernetesVersion(1, 35)


class Misfit(NamedTuple):
    message: str
    warning: bool


def chart_misfit(version: KubernetesVersion, chart: str, image_tag: str | None) -> Misfit | None:
    """What is wrong with this chart on this version, if anything. `image_tag` is the user's pin."""
    message = _misfit(version, chart, image_tag, newest=max(eks.RELEASES))
    if message is None:
        return None
    return Misfit(message, warning=not _misfit(version, chart, image_tag, newest=_LAST_STRICT))


def _misfit(
    version: KubernetesVersion, chart: str, image_tag: str | None, newest: KubernetesVersion
) -> str | None:
    """Judges by the rows up to `newest` alone."""
    release, last = eks.RELEASES[min(version, newest)], eks.RELEASES[newest]
    too_old = version_numbers(chart) < version_numbers(release.oldest_chart)
    is_later = version_numbers(chart) > version_numbers(release.chart)
    if version <= newest:
        # A chart that is newer than the whole catalog may still ship its last autoscaler.
        if too_old or (is_later and release.chart != last.chart):
            return (
                f"{chart} doesn't fit kubernetes_version {version}, whose charts are "
                f"{release.oldest_chart} to {release.chart}; use one, or remove this option"
            )
    elif too_old:
        return f"{chart} lacks RBAC that autoscaler {version} needs; use a newer chart"
    elif not is_later and not image_tag:
        return (
            f"{chart} ships an autoscaler older than {version}; use a newer chart, "
            f"or set cluster_autoscaler_image_tag to v{version}.0 or later"
        )
    return None
