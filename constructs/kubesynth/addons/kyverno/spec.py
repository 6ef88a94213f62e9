"""What Kyverno says of itself."""

from kubesynth.addons.spec import AddOnSpec, ChartRecord, Danger, DiffRules
from kubesynth.catalog.kyverno import KYVERNO

_LOSES_POLICIES = Danger(
    "Helm deletes Kyverno's CRDs, and with them every policy in the cluster",
    "Undo the change, or destroy the policies' stacks first and save any other policy.",
    error=True,
)
CHART = ChartRecord(
    KYVERNO,
    DiffRules(
        on_removal=_LOSES_POLICIES,
        on_upgrade=Danger(
            "A new Kyverno may refuse policies that the old one ran, and has no way back",
            "Read the release notes of each minor version in between.",
        ),
        on_change={"crds.install": _LOSES_POLICIES},
        defaults={"crds.install": True},
    ),
    images={
        "global.image.registry": "reg.kyverno.io",
        "test.image.registry": "ghcr.io",
        "webhooksCleanup.image.registry": "ghcr.io",
    },
    env="global.extraEnvVars",
    mounts={
        f"{name}Controller.extraVolumes": f"{name}Controller.extraVolumeMounts"
        for name in ("admission", "background", "cleanup", "reports")
    },
    oldest=(3, 8),
)
SPEC = AddOnSpec("Kyverno", [CHART])
