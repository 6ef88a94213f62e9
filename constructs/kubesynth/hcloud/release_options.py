"""The options that pick the driver's release, and whether that suits the cluster."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from kubesynth.catalog import hcloud as catalog
from kubesynth.catalog.hcloud import Change, Release
from kubesynth.core.options import rule
from kubesynth.core.versions import KubernetesVersion, KubernetesVersionText
from kubesynth.delivery.options import ChartOptions
from kubesynth.errors import OptionPath, Problem
from kubesynth.kubernetes.names import matching

_RELEASE = r"\.".join([r"(0|[1-9][0-9]{0,3})"] * 3)


def _supported(version: str) -> str:
    if KubernetesVersion.parse(version) < catalog.OLDEST_KUBERNETES:
        raise ValueError(
            f"{version} is too old for the driver; use {catalog.OLDEST_KUBERNETES} or newer"
        )
    return version


def _known_release(value: object) -> str:
    version = str(value).strip().removeprefix("v")
    if version in catalog.REFUSED:
        working = catalog.first_release_with(Change.SPLIT_DRIVER).version
        raise ValueError(f"{version} {catalog.REFUSED[version]}; use {working} or newer")
    if not re.fullmatch(_RELEASE, version) or not catalog.release_named(version):
        old = [r.version for r in catalog.RELEASES if not r.has(Change.SPLIT_DRIVER)]
        raise ValueError(
            f"{value!r} is not a release of the driver; give one such as "
            f"{catalog.RELEASES[-1].version}, or of 1.x one of {', '.join(old)}"
        )
    return version


SupportedVersion = Annotated[KubernetesVersionText, AfterValidator(_supported)]
ImageTag = Annotated[
    str,
    matching(
        r"\w[-.\w]{0,127}(@sha256:[0-9a-f]{64})?",
        "is not an image's tag; write one such as v2.22.1, with an optional @sha256: digest",
    ),
]
DriverVersion = Annotated[str, BeforeValidator(_known_release)]


class ReleaseOptions(ChartOptions):
    kubernetes_version: SupportedVersion | None = Field(
        default=None,
        description="The cluster's version, which picks the driver. Required.",
    )
    kube_version: SupportedVersion | None = Field(
        default=None, description="Another name for `kubernetes_version`."
    )
    driver_version: DriverVersion | None = Field(
        default=None,
        description="Another release, such as `2.21.2`. One newer than kubesynth knows works, "
        "with a warning. Driver 1.x, which mounts no volume, is written only if this names it.",
    )
    image_tag: ImageTag | None = Field(
        default=None,
        description="Another tag for the driver's image, such as a build of your own or a tag "
        "with a digest. The objects stay those of the release.",
    )

    @property
    def _versions(self) -> dict[str, str]:
        """Each version given, by the name that it was given under. Nothing else knows of two."""
        names = ("kubernetes_version", "kube_version")
        return {name: version for name in names if (version := getattr(self, name))}

    @property
    def kubernetes(self) -> KubernetesVersion:
        """With no version, which is an error, the other rules judge as for the newest."""
        version = next(iter(self._versions.values()), None)
        return KubernetesVersion.parse(version) if version else catalog.NEWEST_KUBERNETES

    @property
    def release(self) -> Release:
        pinned = catalog.release_named(self.driver_version) if self.driver_version else None
        return pinned or catalog.release_for(self.kubernetes)

    @property
    def driver_image(self) -> str:
        repository, _, tag = self.release.driver_image.rpartition(":")
        return f"{repository}:{self.image_tag or tag}"

    @rule
    def one_known_kubernetes_version(self) -> Iterator[Problem]:
        place = ("kubernetes_version",)
        if len(set(self._versions.values())) > 1:
            (name, version), (other_name, other) = self._versions.items()
            message = f"{other} differs from {name} ({version}); remove one of them"
            yield Problem((other_name,), message)
        elif not self._versions:
            message = (
                "is required, since it picks the driver; give the server's version that "
                f'`kubectl version` shows, as in `kubernetes_version: "{self.kubernetes}"`'
            )
            yield Problem(place, message)
        elif self.kubernetes > catalog.NEWEST_KUBERNETES:
            message = (
                f"{self.kubernetes} is newer than {catalog.NEWEST_KUBERNETES}, the newest that "
                f"kubesynth knows, and gets driver {self.release.version}; "
                "look for a newer kubesynth"
            )
            yield Problem(place, message, warning=True)

    @rule
    def hetzner_serves_the_driver(self) -> Iterator[Problem]:
        if self.release.has(Change.SPLIT_DRIVER):
            return
        version = self.release.version
        harm = (
            f"selects driver {version}, with which no volume mounts: Hetzner's API stopped "
            f"serving 1.x on {catalog.DRIVER_1_ENDED}"
        )
        fix = f"move to Kubernetes {catalog.FIRST_WITH_DRIVER_2} or newer, which gets 2.x"
        if self.driver_version:
            fix = "use a 2.x driver" if self.kubernetes >= catalog.FIRST_WITH_DRIVER_2 else fix
            yield Problem(("driver_version",), f"{harm}; {fix}", warning=True)
        else:
            yield Problem(
                (next(iter(self._versions)),),
                f'{harm}; {fix}, or to keep that driver, add `driver_version: "{version}"` '
                f'(in Python, `driver_version="{version}"`)',
            )

    @rule
    def the_objects_are_those_of_the_image(self) -> Iterator[Problem]:
        release = self.release
        if release.modelled_on:
            message = (
                f"kubesynth doesn't know {release.version}, and gives it the objects and sidecars "
                f"of {release.modelled_on}; check Hetzner's changelog for what else it needs"
            )
            yield Problem(("driver_version",), message, warning=True)
        tagged = re.match(r"v?(\d+\.\d+\.\d+)", self.image_tag or "")
        if tagged and tagged[1] != release.version:
            message = (
                f"looks like driver {tagged[1]}, but gets the flags and permissions of "
                f"{release.version}; set driver_version to {tagged[1]}"
            )
            # Drivers 1 and 2 have other programs, flags and Secrets.
            may_run = tagged[1].startswith("1.") != release.has(Change.SPLIT_DRIVER)
            yield Problem(("image_tag",), message, warning=may_run)

    @rule
    def cluster_serves_what_is_needed(self) -> Iterator[Problem]:
        if self.release.has(Change.V1_STORAGE_API):
            served = self.kubernetes >= KubernetesVersion(1, 17)
        else:
            served = self.kubernetes < KubernetesVersion(1, 22)
        if not served and self._versions:
            message = (
                f"the sidecars of {self.release.version} call a storage API that Kubernetes "
                f"{self.kubernetes} doesn't serve; set driver_version to "
                f"{catalog.release_for(self.kubernetes).version}"
            )
            yield Problem(("driver_version",), message)
        if self.deliver == "terraform" and self.kubernetes < KubernetesVersion(1, 16):
            message = (
                f"Terraform needs server-side apply, which is off in {self.kubernetes}; "
                "turn on the ServerSideApply feature gate, or deliver manifests"
            )
            yield Problem(("deliver",), message, warning=True)

    def _require(self, change: Change, path: OptionPath, what: str) -> Iterator[Problem]:
        if not self.release.has(change):
            chooser = "driver_version" if self.driver_version else f"Kubernetes {self.kubernetes}"
            yield Problem(
                path,
                f"{what} needs driver {catalog.INTRODUCED_IN[change]} or newer, and {chooser} "
                f"selects {self.release.version}; remove it, or set driver_version to "
                f"{catalog.first_release_with(change).version} or newer",
            )
