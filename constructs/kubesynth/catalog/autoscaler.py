"""Whether a pinned chart of the cluster autoscaler fits a Kubernetes version."""

from kubesynth.catalog import eks
from kubesynth.core.versions import KubernetesVersion, version_numbers


def chart_misfit(version: KubernetesVersion, chart: str, image_tag: str | None) -> str | None:
    """What is wrong with this chart on this version, if anything. `image_tag` is the user's pin."""
    newest = max(eks.RELEASES)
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
