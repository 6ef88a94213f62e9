"""The settings of EKS's addons."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from kubesynth.aws.option_types import LATEST
from kubesynth.aws.pod_role import IamRoleOptions, KubernetesName
from kubesynth.catalog.eks_addons import CORE, EBS_DRIVER, KNOWN, known_addon
from kubesynth.core.options import Options, rule
from kubesynth.core.suggestions import respelling
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import (
    KNOWN_NOW,
    NO_REPEATS,
    Document,
    changed,
    matching,
    unused,
)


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
    default_storage_class: KubernetesName | None = Field(
        default=None,
        description="For `aws-ebs-csi-driver`: adds a default StorageClass of this name, for gp3 "
        "volumes that the cluster's key for disks encrypts.",
    )


class CoreAddonSettings(Options):
    coredns_version: AddonVersion | None = Field(
        default=None, description="Pins the coredns addon. Unset, EKS's default for the cluster."
    )
    kube_proxy_version: AddonVersion | None = Field(
        default=None, description="Pins the kube-proxy addon. Unset, EKS's default."
    )
    vpc_cni_version: AddonVersion | None = Field(
        default=None, description="Pins the vpc-cni addon. Unset, EKS's default."
    )
    addons: dict[AddonName, Annotated[EksAddonOptions, NOT_BARE]] = Field(
        default={},
        description="EKS addons, by EKS's names. `vpc-cni`, `kube-proxy` and `coredns` are always "
        "there, and an entry configures them.",
    )

    @rule
    def entries_suit_their_addons(self) -> Iterator[Problem]:
        for name, entry in self.addons.items():
            for problem in (*self._entry_problems(name, entry), *_role_problems(name, entry)):
                yield problem.under("addons", name)

    def _entry_problems(self, name: str, entry: EksAddonOptions) -> Iterator[Problem]:
        if name not in KNOWN and (meant := _meant(name)):
            message = f"is no addon that kubesynth knows; did you mean {meant!r}?"
            yield Problem((), message, warning=True)
        if name in CORE:
            yield from unused(entry, ["needs", "precedes_agent"], "it comes before all others")
            if entry.version and getattr(self, CORE[name]):
                yield Problem(("version",), f"is also set by {CORE[name]}; remove one of them")
        if name != EBS_DRIVER and changed(entry, "default_storage_class"):
            yield Problem(("default_storage_class",), f"is only for {EBS_DRIVER}; remove it")


def _meant(name: str) -> str | None:
    spellings = (name, f"aws-{name}", f"eks-{name}", f"amazon-{name}", name.removeprefix("aws-"))
    return next(filter(None, (respelling(spelling, KNOWN) for spelling in spellings)), None)


def _role_problems(name: str, entry: EksAddonOptions) -> Iterator[Problem]:
    known, role = known_addon(name), entry.iam_role
    if role is None:
        if known.service_account and not known.has_rights:
            message = "is unset, and the addon can do nothing without rights; give a policy"
            yield Problem(("iam_role",), message, warning=True)
    elif name in CORE and not known.service_account:
        yield Problem(("iam_role",), f"has no effect, since {name} never calls AWS; remove it")
    elif not (known.has_rights or role.has_rights()):
        yield Problem(("iam_role",), "allows nothing; give policy_arns, policy or existing_arn")
    elif not (known.service_account or role.existing_arn):
        for field in ("service_account", "namespace"):
            if getattr(role, field) is None:
                message = f"is required, since kubesynth doesn't know {name}'s; see its docs"
                yield Problem(("iam_role", field), message)
