"""`kubesynth validate`, `schema` and `versions`, which help to write a config, with no Node.js."""

from pathlib import Path
from typing import Annotated

import typer

from kubesynth.cli.arguments import TableFormat, TableFormatOption
from kubesynth.cli.validation import DEFAULT_FILE, validate_file


def validate(
    file: Annotated[Path, typer.Argument(help="A config file, in YAML or JSON.")] = DEFAULT_FILE,
) -> None:
    """Check a config file. Needs no Node.js."""
    validate_file(file)


def schema() -> None:
    """Print the JSON Schema of kubesynth.yaml, for an editor."""
    from kubesynth.config.schema import schema_text

    print(schema_text(), end="")


_HEADINGS = {
    "kubernetes": "Kubernetes",
    "autoscaler_chart": "Autoscaler chart",
    "autoscaler_image": "Its image",
    "eks_standard_support_ends": "EKS standard to",
    "eks_extended_support_ends": "Extended to",
    "hcloud_csi_driver": "Hetzner CSI",
}


def versions(output_format: TableFormatOption = TableFormat.TABLE) -> None:
    """Show what each Kubernetes version selects, and how long EKS supports it."""
    import json

    from kubesynth.catalog import eks, karpenter

    rows = _rows()
    if output_format is TableFormat.JSON:
        print(json.dumps(rows, indent=2))
        return
    print("  ".join(_HEADINGS.values()))
    for row in rows:
        cells = [(row[key] or "-").ljust(len(heading)) for key, heading in _HEADINGS.items()]
        print("  ".join(cells).rstrip())
    print(
        f"\nKarpenter is {', and '.join(karpenter.spans())}."
        f"\nOn EKS, a version after {eks.NEWEST_KUBERNETES} needs cluster_autoscaler_chart_version,"
        " or karpenter.chart_version."
        "\nOn Hetzner, a version after the first row gets that row's driver."
    )


def _rows() -> list[dict[str, str | None]]:
    """Newest first. None where a system has no entry for that version."""
    from kubesynth.catalog import eks, hcloud, karpenter
    from kubesynth.core.versions import KubernetesVersion

    newest = max(eks.NEWEST_KUBERNETES, hcloud.NEWEST_KUBERNETES)
    rows = []
    for minor in range(newest.minor, hcloud.OLDEST_KUBERNETES.minor - 1, -1):
        version = KubernetesVersion(newest.major, minor)
        row: dict[str, str | None] = dict.fromkeys(_HEADINGS)
        row.update(kubernetes=str(version), hcloud_csi_driver=hcloud.release_for(version).version)
        if release := eks.RELEASES.get(version):
            row.update(
                autoscaler_chart=release.chart,
                autoscaler_image=release.image_tag,
                eks_standard_support_ends=str(release.standard_support_ends),
                eks_extended_support_ends=str(release.extended_support_ends),
            )
        picked = karpenter.RELEASES.get(version)
        row.update(karpenter=picked.version if picked else None)
        rows.append(row)
    return rows
