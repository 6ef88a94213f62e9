"""A StorageClass's parameters, as the API server, the provisioner and the driver each read them.

From kubernetes-csi/external-provisioner 6.3 and Hetzner's driver 2.22.1. The last two read them
only for a claim, when the class can no longer be changed.
"""

import re
import shlex
from collections.abc import Iterator, Mapping

from kubesynth.catalog.hcloud import Change, Release
from kubesynth.core.suggestions import respelling
from kubesynth.core.versions import version_numbers
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import NAMESPACE, OBJECT_NAME

_RESERVED = "csi.storage.k8s.io/"
FS_TYPE = f"{_RESERVED}fstype"
SECRET_NAME = f"{_RESERVED}node-publish-secret-name"
SECRET_NAMESPACE = f"{SECRET_NAME}space"
FORMAT_OPTIONS = "fsFormatOptions"
# What the driver's image can format.
_FILE_SYSTEMS = ("", "ext2", "ext3", "ext4", "xfs", "btrfs", "vfat")
# The calls that can have a Secret: the first provisioner that knows each, and its older key.
_SECRETS = {
    "": ("1.6.0", ""),
    "provisioner-": ("1.0.1", "csiProvisionerSecretName"),
    "controller-publish-": ("1.0.1", "csiControllerPublishSecretName"),
    "controller-expand-": ("1.3.0", ""),
    "controller-modify-": ("6.2.0", ""),
    "node-stage-": ("1.0.1", "csiNodeStageSecretName"),
    "node-publish-": ("1.0.1", "csiNodePublishSecretName"),
    "node-expand-": ("3.3.0", ""),
}
_READ_BY_SIDECARS = ("", "provisioner-", "controller-publish-", "controller-expand-")
_IN_A_NAMESPACE = r"\$\{(pv\.name|pvc\.namespace)\}"
_IN_A_NAME = rf"{_IN_A_NAMESPACE}|\$\{{pvc\.(name|annotations\['[^'}}]+'\])\}}"
_WORD = r"[A-Za-z\d]([-\w.]{0,61}[A-Za-z\d])?"
_LABEL_KEY = rf"([A-Za-z\d]([-\w.]{{0,253}}[A-Za-z\d])?/)?{_WORD}"
_FAILS = "so every claim would fail"


def parameter_problems(
    parameters: Mapping[str, str], release: Release, may_read_secrets: bool
) -> Iterator[Problem]:
    size = sum(len((key + text).encode(errors="replace")) for key, text in parameters.items())
    if "" in parameters or len(parameters) > 512 or size > 256 * 1024:
        yield Problem((), "Kubernetes takes up to 512, in 256 KiB, and no empty key; remove some")
        return
    secret_keys = []
    for call, (since, older) in _SECRETS.items():
        if version_numbers(release.provisioner) >= version_numbers(since):
            names = list(filter(None, (f"{_RESERVED}{call}secret-name", older)))
            secret_keys += [*names, *(f"{name}space" for name in names)]
            yield from _secret_problems(parameters, names)
            if call in _READ_BY_SIDECARS and not may_read_secrets:
                message = (
                    f"names a Secret that the sidecars of driver {release.version} may not read, "
                    "and that the driver has no use for; remove it, or under patches let "
                    "ClusterRole/hcloud-csi-controller get secrets"
                )
                only_resizes = call == "controller-expand-"
                given = (name for name in names if name in parameters)
                yield from (Problem((name,), message, warning=only_resizes) for name in given)
    types = [key for key in parameters if key == FS_TYPE or key.lower() == "fstype"]
    for key, text in parameters.items():
        if key in types[1:]:
            yield Problem((key,), f"repeats {types[0]}, {_FAILS}; set only fs_type")
        elif key in types and text not in _FILE_SYSTEMS:
            yield Problem((key,), f"the driver can't format {text!r}; use ext4, xfs or btrfs")
        elif key.lower() == "labels":
            for label in filter(None, text.split(",")):
                name, _, value = label.partition("=")
                if mistake := label_mistake(name.strip(), value.strip(), release):
                    yield Problem((key,), mistake)
        elif key == FORMAT_OPTIONS:
            try:
                shlex.split(text)
            except ValueError:
                yield Problem((key,), "ends in an open quote or a \\, so no volume would mount")
        elif key not in (*types, *secret_keys):
            yield _unknown(key, secret_keys)


def label_mistake(key: str, value: str, release: Release) -> str | None:
    if len(value) > 63 and release.has(Change.CUTS_LABELS):
        value = re.sub(r"^[^A-Za-z0-9]+", "", value[-63:])
    if re.match(r"([^/]*\.)?hetzner\.cloud/", key):
        return f"Hetzner keeps the label {key!r} for itself, {_FAILS}; use another prefix"
    if re.fullmatch(_LABEL_KEY, key, re.ASCII) and re.fullmatch(f"({_WORD})?", value, re.ASCII):
        return None
    return (
        f"Hetzner refuses the label {f'{key}={value}'!r}, {_FAILS}; write key=value,key=value, "
        "each of up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
    )


def _secret_problems(parameters: Mapping[str, str], spellings: list[str]) -> Iterator[Problem]:
    """Never shows the value, which may be the passphrase itself."""
    names, spaces = ([k + end for k in spellings if k + end in parameters] for end in ("", "space"))
    for keys, others, missing, form, tokens in (
        (names, spaces, f"{spellings[0]}space", OBJECT_NAME, _IN_A_NAME),
        (spaces, names, spellings[0], NAMESPACE, _IN_A_NAMESPACE),
    ):
        if keys[1:]:
            yield Problem((keys[1],), f"repeats {keys[0]}, {_FAILS}; remove one of them")
        elif keys and not others:
            yield Problem((keys[0],), f"comes without {missing}, {_FAILS}; add that")
        elif keys and not re.fullmatch(form, re.sub(tokens, "a", parameters[keys[0]])):
            more = ", ${pvc.name}, ${pvc.annotations['KEY']}" * (keys is names)
            yield Problem(
                (keys[0],),
                f"is not a name in Kubernetes, {_FAILS}; use lower-case letters, digits and "
                f"'-', or ${{pv.name}}{more} or ${{pvc.namespace}}",
            )


def _unknown(key: str, secret_keys: list[str]) -> Problem:
    known = {"fs_type": "fs_type", "encrypted": "encryption_secret", "location": "default_location"}
    known |= {k.removeprefix(_RESERVED): k for k in ("labels", FORMAT_OPTIONS, *secret_keys)}
    meant = respelling(key.rpartition("/")[2], known)
    fix = f"use {known[meant]}" if meant else "remove it"
    if key.startswith(_RESERVED):
        return Problem((key,), f"is unknown to this release's provisioner, {_FAILS}; {fix}")
    return Problem((key,), f"has no effect, since the driver ignores it; {fix}", warning=True)
