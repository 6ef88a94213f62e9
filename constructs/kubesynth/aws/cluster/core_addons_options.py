"""The settings of EKS's addons: the VPC CNI, kube-proxy and coredns, and the map of them all."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from kubesynth.aws.cluster.addon_options import (
    NOT_BARE,
    AddonName,
    AddonVersion,
    EksAddonOptions,
)
from kubesynth.aws.cluster.control_plane_options import VersionOptions
from kubesynth.aws.option_types import LATEST
from kubesynth.catalog.eks_addons import CORE, EBS_DRIVER, KNOWN, VPC_CNI, known_addon
from kubesynth.core.kubernetes_version import KubernetesVersion
from kubesynth.core.loose_values import mapping_at
from kubesynth.core.options import is_token, rule
from kubesynth.core.suggestions import respelling
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import changed, unused


class CoreAddonSettings(VersionOptions):
    coredns_version: AddonVersion | None = Field(
        default=None, description="Pins the coredns addon. Unset, EKS's default for the cluster."
    )
    kube_proxy_version: AddonVersion | None = Field(
        default=None, description="Pins the kube-proxy addon. Unset, EKS's default."
    )
    vpc_cni_version: AddonVersion | None = Field(
        default=None, description="Pins the vpc-cni addon. Unset, EKS's default."
    )
    enable_calico: bool = Field(
        default=False, description="Calico enforces network policies, and the VPC CNI helps it."
    )
    addons: dict[AddonName, Annotated[EksAddonOptions, NOT_BARE]] = Field(
        default={},
        description="EKS addons, by EKS's names. `vpc-cni`, `kube-proxy` and `coredns` are always "
        "there, and an entry configures them.",
    )

    def addon_version(self, name: str) -> tuple[OptionPath, str | None]:
        """What is asked for, and by which option."""
        if name in CORE and (pin := getattr(self, CORE[name])):
            return (CORE[name],), pin
        entry = self.addons.get(name)
        return ("addons", name, "version"), entry.version if entry else None

    def addon_controllers(self) -> Iterator[tuple[str, OptionPath, Mapping[str, Any]]]:
        """The addons that follow `placement`, each with the user's settings for its pods."""
        for name in dict.fromkeys(["coredns", *self.addons]):
            if (path := known_addon(name).controller_at) is not None:
                keys, entry = path.split(), self.addons.get(name)
                own = mapping_at(entry and entry.configuration_values, *keys)
                yield name, ("addons", name, "configuration_values", *keys), own

    def _pins(self) -> Iterator[tuple[str, OptionPath, str]]:
        for name in dict.fromkeys([*CORE, *self.addons]):
            place, pin = self.addon_version(name)
            if pin and pin != LATEST and not is_token(pin):
                yield name, place, pin

    @rule
    def addon_pins_are_eks_builds(self) -> Iterator[Problem]:
        for name, place, pin in self._pins():
            if name in KNOWN and not re.fullmatch(r"v[\d.]+-eksbuild\.\d+", pin):
                yield Problem(
                    place,
                    f"{pin} doesn't end as EKS's versions do, in -eksbuild.1 or the like; "
                    "choose one from `aws eks describe-addon-versions`",
                )

    @rule
    def kube_proxy_suits_the_cluster(self) -> Iterator[Problem]:
        for place, pin in ((p, pin) for name, p, pin in self._pins() if name == "kube-proxy"):
            behind = KubernetesVersion.parse(self.kubernetes_version).minor - int(pin.split(".")[1])
            if behind:
                yield Problem(
                    place,
                    f"{pin} is not for kubernetes_version {self.kubernetes_version}; "
                    f"pin a v{self.kubernetes_version} build, or remove the pin",
                    warning=0 < behind <= 3,  # The skew that Kubernetes supports.
                )

    @rule
    def only_the_stack_adds_addons(self) -> Iterator[Problem]:
        for name in sorted(self.addons.keys() - CORE):
            message = f"needs an AwsAgentStack; Eks alone takes only {', '.join(CORE)}"
            yield Problem(("addons", name), message)

    @rule
    def entries_suit_their_addons(self) -> Iterator[Problem]:
        for name, entry in self.addons.items():
            for problem in (*self._entry_problems(name, entry), *_role_problems(name, entry)):
                yield problem.under("addons", name)

    @rule
    def one_enforcer_of_network_policies(self) -> Iterator[Problem]:
        entry = self.addons.get(VPC_CNI)
        enforces = mapping_at(entry and entry.configuration_values).get("enableNetworkPolicy")
        if str(enforces).lower() == "true" and self.enable_calico:
            place = ("addons", VPC_CNI, "configuration_values", "enableNetworkPolicy")
            yield Problem(place, "conflicts with Calico; remove it, or enable_calico")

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
