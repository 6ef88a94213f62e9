"""Reads a values file, and names each value that is not carried over."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from kubesynth.adopt.helm_values.chart_options import CLASSES, carry_options
from kubesynth.adopt.helm_values.chart_patches import carry_patches
from kubesynth.adopt.helm_values.installers import RELEASE, Install, installs_in
from kubesynth.adopt.helm_values.transfer import Transfer
from kubesynth.adopt.migration import Migration
from kubesynth.catalog.eks import DEFAULT_KUBERNETES
from kubesynth.config.components import HCLOUD_CSI
from kubesynth.core.reading.documents import Document, read_documents, unpacked
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, OptionPath, Problem, path_text, warn

# `helm get values` prints this above them, unless it is given `-o yaml`.
_HEADING = re.compile(r"\A(USER-SUPPLIED|COMPUTED) VALUES:")
# What it prints for a release that was given none.
_NO_VALUES = re.compile(r"^null\s*$", re.MULTILINE)
_SECTIONS = {
    *("global", "controller", "node", "metrics", "storageClasses", "serviceAccount"),
    *("nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "commonAnnotations"),
}
_KEEP_IT = (
    "deletes the StorageClasses, the CSIDriver and a token that the chart holds. kubesynth's guide "
    "to taking over has steps that keep them."
)


def migrate_helm_values(path: Path) -> Migration:
    text = _HEADING.sub("", read_text(path))
    documents = read_documents(text, str(path))
    if not documents and not _NO_VALUES.search(text):
        raise InputError(
            f"{path}: is empty, as a failed `helm get values` leaves it; run `helm get values -n "
            f"kube-system {RELEASE}` again. For the chart's defaults, write {{}} in the file"
        )
    install, where = _the_install(documents, path)
    transfer = Transfer(install.values, {"kubernetes_version": str(DEFAULT_KUBERNETES)})
    carry_options(transfer, install)
    carry_patches(transfer)
    problems = [
        Problem(place, f"is not carried over: {reason}", where((*install.place, *place)))
        for place, reason in transfer.left_out()
    ] + [
        Problem(place, "is not carried over: write what it does under patches", where(place))
        for place in install.left_out
    ]
    # Without its class, a claim stays pending, or gets another default that may not encrypt.
    if lost := [p for p in problems if p.path[0] == CLASSES and len(p.path) <= 2]:
        fix = "A project without it would lose a StorageClass, so correct it in this file"
        raise InputError(replace(p, message=f"{p.message}. {fix}") for p in lost)
    for problem in problems:
        warn(problem)
    left_out = [path_text(problem.path) for problem in problems]
    return Migration(
        "hetzner", {HCLOUD_CSI: transfer.options}, left_out, _advice(install, transfer)
    )


def _the_install(
    documents: list[Document], path: Path
) -> tuple[Install, Callable[[OptionPath], str]]:
    """With a function that gives the line of a place in its object."""

    def where(document: Document, start: OptionPath, place: OptionPath) -> str:
        return f"{path}:{document.line_of((*start, *place))}"

    values = documents[0].value if documents else {}
    if len(documents) < 2 and isinstance(values, dict) and (not values or _SECTIONS & {*values}):
        return Install(values), lambda place: where(documents[0], (), place)
    items = [
        (partial(where, d, start), item) for d in documents for start, item in unpacked(d.value)
    ]
    objects, found = [item for _, item in items], []
    for line, item in items:
        try:
            found += [(install, line) for install in installs_in(item, objects)]
        except InputError as error:
            raise InputError(f"{line(())}: {item['kind']}: {error}") from None
    if len(found) > 1:
        lines = " and ".join(line(()) for _, line in found)
        raise InputError(f"{lines} each install Hetzner's chart; keep one in the file")
    if not found:
        raise InputError(
            f"{path}: is not one set of values for Hetzner's hcloud-csi chart, nor a HelmRelease, "
            f"HelmChart or Application that installs it; save the values with `helm get values -n "
            f"kube-system {RELEASE}`"
        )
    return found[0]


def _advice(install: Install, transfer: Transfer) -> list[str]:
    checked = transfer.checked()
    is_placed = checked.namespace == install.namespace or transfer.has(("namespaceOverride",))
    known = {"driver_version": checked.driver_version, "namespace": is_placed}
    unknown = " and ".join(option for option, is_known in known.items() if not is_known)
    shown_by = "`kubectl get daemonset -A -o wide`"
    return [
        "The file doesn't say all about your cluster. Check kubernetes_version"
        + (f", and set {unknown} from {shown_by}." if unknown else "."),
        f"Don't just remove the release {install.release} from {install.installer}: that {_KEEP_IT}"
        if install.installer
        else f"Don't run `helm uninstall`: it {_KEEP_IT}",
    ]
