"""Reads a values file, and names each value that is not carried over."""

import re
from dataclasses import replace
from pathlib import Path

from kubesynth.adopt.helm_values.chart_options import CLASSES, RELEASE, carry_options
from kubesynth.adopt.helm_values.chart_patches import carry_patches
from kubesynth.adopt.helm_values.transfer import Transfer
from kubesynth.adopt.migration import Migration
from kubesynth.catalog.eks import DEFAULT_KUBERNETES
from kubesynth.config.components import HCLOUD_CSI
from kubesynth.core.reading.documents import read_documents
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, Problem, warn

# `helm get values` prints this above them, unless it is given `-o yaml`.
_HEADING = re.compile(r"\A(USER-SUPPLIED|COMPUTED) VALUES:")
# What it prints for a release that was given none.
_NO_VALUES = re.compile(r"^null\s*$", re.MULTILINE)
_SECTIONS = {
    *("global", "controller", "node", "metrics", "storageClasses", "serviceAccount"),
    *("nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "commonAnnotations"),
}
_ADVICE = [
    "A values file doesn't say which cluster, chart version or namespace it is for. Check "
    f"kubernetes_version, and set driver_version and namespace from `helm list -A -f {RELEASE}`.",
    "Don't run `helm uninstall`: it deletes the StorageClasses, the CSIDriver and a token that the "
    "chart holds. kubesynth's guide to taking over has steps that keep them.",
]


def migrate_helm_values(path: Path) -> Migration:
    text = _HEADING.sub("", read_text(path))
    documents = read_documents(text, str(path))
    if not documents and not _NO_VALUES.search(text):
        raise InputError(
            f"{path}: is empty, as a failed `helm get values` leaves it; run `helm get values -n "
            f"kube-system {RELEASE}` again. For the chart's defaults, write {{}} in the file"
        )
    values = documents[0].value if documents else {}
    if len(documents) > 1 or not isinstance(values, dict) or (values and not _SECTIONS & {*values}):
        raise InputError(
            f"{path}: is not one set of values for Hetzner's hcloud-csi chart; "
            f"save them with `helm get values -n kube-system {RELEASE}`"
        )
    transfer = Transfer(values, {"kubernetes_version": str(DEFAULT_KUBERNETES)})
    carry_options(transfer)
    carry_patches(transfer)
    problems = [
        Problem(place, f"is not carried over: {reason}", f"{path}:{documents[0].line_of(place)}")
        for place, reason in transfer.left_out()
    ]
    # Without its class, a claim stays pending, or gets another default that may not encrypt.
    if lost := [p for p in problems if p.path[0] == CLASSES and len(p.path) <= 2]:
        fix = "A project without it would lose a StorageClass, so correct it in this file"
        raise InputError(replace(p, message=f"{p.message}. {fix}") for p in lost)
    for problem in problems:
        warn(problem)
    left_out = [str(Problem(problem.path, "")).removesuffix(": ") for problem in problems]
    return Migration("hetzner", {HCLOUD_CSI: transfer.options}, left_out, _ADVICE)
