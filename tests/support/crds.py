"""Stand-ins for other projects' CRDs."""

import re

from tests.rig.processes import wait_until

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def crd(api_version, kind, *, scope="Cluster", schema=ANYTHING):
    group, version = api_version.split("/")
    singular = kind.lower()
    plural = re.sub("y$", "ie", re.sub("s$", "se", singular)) + "s"
    served = {"name": version, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{**served, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def install_crd(cluster, *definitions):
    """Returns once discovery has each kind, and the list of groups has its version."""
    cluster.store(*definitions)
    for spec in (each["spec"] for each in definitions):
        version = f"{spec['group']}/{spec['versions'][0]['name']}"
        cluster.wait_for_kind(version, spec["names"]["kind"])
        wait_until(lambda v=version: f'"{v}"' in cluster.request("GET", "/apis").text, version)
