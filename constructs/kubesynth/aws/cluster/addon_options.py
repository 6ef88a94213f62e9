"""One entry of `addons`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from kubesynth.aws.addons.role_options import AccountName
from kubesynth.aws.iam.pod_role_options import IamRoleOptions
from kubesynth.aws.option_types import LATEST
from kubesynth.core.options import Options
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, Document, matching


def _no_image_tag(version: str) -> str:
    if "-minimal-" in version:
        raise ValueError(
            f"{version} is an image's tag, which EKS refuses as an addon's version; "
            f"write {version.replace('-minimal-', '-')}"
        )
    return version


def _not_bare(entry: object) -> object:
    """Over a shared default, null could as well mean to leave the addon out."""
    if entry is None:
        raise ValueError("has no value; write {} to install it with its defaults")
    return entry


NOT_BARE = BeforeValidator(_not_bare)
AddonVersion = Annotated[
    str,
    matching(
        r"v\d+\.\d+\.\d+-[\w.-]+", "an EKS addon's version", "give one such as v1.2.3-eksbuild.1"
    ),
    AfterValidator(_no_image_tag),
]
AddonName = Annotated[
    str,
    KNOWN_NOW,
    matching(
        r"[A-Za-z0-9][\w.-]{0,99}",
        "an EKS addon's name",
        "choose one from `aws eks describe-addon-versions`",
    ),
]
_OR_LATEST = WrapValidator(lambda value, check: value if value == LATEST else check(value))


class OrderedEntry(Options):
    """What the entries of `addons` and `helm_releases` share."""

    needs: Annotated[list[str], NO_REPEATS] = Field(
        default=[],
        description="Entries of `addons` or `helm_releases` to install before this one, and to "
        "remove after it.",
    )
    precedes_agent: bool = Field(default=False, description="The agent starts once this is ready.")


class EksAddonOptions(OrderedEntry):
    """An addon that EKS installs and updates."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        "addon_version": "use version",
        "attachPolicy": "use iam_role.policy",
        "attachPolicyARNs": "use iam_role.policy_arns",
        "before_compute": "remove it: vpc-cni comes before the nodes, and the rest after them",
        "depends_on": "use needs",
        "most_recent": "use version: latest",
        "service_account_role_arn": "use iam_role.existing_arn",
        "values": "use configuration_values",
        "wellKnownPolicies": "remove it: an addon gets the rights that it is known to need",
    }

    version: Annotated[AddonVersion, _OR_LATEST] | None = Field(
        default=None,
        description="Pins it. `latest` takes the newest for the cluster's version at each plan. "
        "Unset, EKS's default for that version.",
    )
    configuration_values: Document | None = Field(
        default=None,
        description="Its settings, which `aws eks describe-addon-configuration` lists. To clear "
        "them, apply `{}`.",
    )
    iam_role: IamRoleOptions | None = Field(
        default=None, description="More rights in AWS than the addon is known to need."
    )
    default_storage_class: AccountName | None = Field(
        default=None,
        description="For `aws-ebs-csi-driver`: adds a default StorageClass of this name, for gp3 "
        "volumes that the cluster's key for disks encrypts.",
    )
