"""What `kubesynth diff` says of changes to the EFS CSI driver."""

from kubesynth.addons.spec import Danger, DiffRules

DIFF_RULES = DiffRules(
    on_removal=Danger(
        "Without the driver no pod can mount an EFS volume, such as the environments' state",
        "Undo the change, unless nothing uses such a volume or another install takes over.",
        error=True,
    )
)
