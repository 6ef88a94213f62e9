"""Turns the variables of the HCL modules into one cluster of a config file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kubesynth.adopt.hcl import read_tfvars
from kubesynth.adopt.migration import Migration
from kubesynth.catalog.env0 import AWS_MODULE_INPUTS, UNMATCHED_AWS_INPUTS
from kubesynth.catalog.hcloud import Change, release_for
from kubesynth.config.components import AWS_AGENT, GCP_NFS, HCLOUD_CSI, LOG_STORAGE, Component
from kubesynth.config.document import Findings, Placed
from kubesynth.config.load import check_config
from kubesynth.config.values import to_python
from kubesynth.core.versions import KubernetesVersion

_INPUTS = {
    AWS_AGENT: ("region", "kubernetes_version", *AWS_MODULE_INPUTS, "tags"),
    LOG_STORAGE: ("agent_key", "external_id", "region", "tags"),
    GCP_NFS: ("cluster_location", "project"),
    HCLOUD_CSI: ("kube_version", "kubernetes_version"),
}
_TOKEN = "hcloud_token"
_CAPACITY = "capacity_type"
_MODULES_KUBE_VERSION = "1.18"
_JSON_COMMENT = "//"
_REASONS = {
    _TOKEN: "it is a secret. The driver reads it from the Secret hcloud-csi, as with the module",
    **UNMATCHED_AWS_INPUTS,
}
_ONLY_SETTINGS = (
    "This carries over settings alone, for a new system. The addresses differ from those of the "
    "modules, so never point it at their state. To take over what you run, start the project with "
    "`terraform state pull | kubesynth adopt -` instead."
)
_ADVICE = {
    AWS_AGENT: "The aws module installs no agent, so install_agent is false. Remove that line to "
    "have an agent pool created and the agent installed. The module's nodes are SPOT unless it is "
    "told otherwise. AWS may reclaim those in the middle of a deployment, so check capacity_type.",
    HCLOUD_CSI: f"The module assumes Kubernetes {_MODULES_KUBE_VERSION} by default, so check the "
    "version. From 1.23 on, give no driver_version, to get a driver that mounts volumes.",
    LOG_STORAGE: "The module takes its region from the provider, so check log_storage's region.",
}


def migrate(path: Path) -> Migration:
    """Warns of each variable that is left out. Raises InputError if a value is refused."""
    findings = Findings(path, has_clusters=False)
    root, expressions = read_tfvars(findings)
    # To Terraform, null is unset.
    given = {k: v for k, v in root.entries.items() if v.value is not None and k != _JSON_COMMENT}
    components = _components({*given, *(str(placed.path[0]) for placed in expressions)})
    if not components:
        message = "sets no input of the aws, gcp, log-storage or Hetzner module; check the path"
        findings.add(root, message)
        findings.report()
    name, cluster = _cluster(components, replace(root, value=given), findings)
    check_config(Placed({"clusters": Placed({name: cluster}, (), 1)}, (), 1), findings)

    carried = {"cluster_name", *(key for component in components for key in _INPUTS[component])}
    unknown = "it is no input of the module"
    left_out = [(v, _REASONS.get(k, unknown)) for k, v in given.items() if k not in carried]
    left_out += [(placed, "it is an expression; add its value yourself") for placed in expressions]
    for placed, reason in left_out:
        findings.warn(placed, f"is not carried over: {reason}")
    findings.report()
    return Migration(
        name,
        {c: to_python(cluster.entries[c.key], c.model)[0] for c in components},
        [str(placed.path[0]) for placed, _ in left_out],
        [_ONLY_SETTINGS, *(_ADVICE[component] for component in components if component in _ADVICE)],
    )


def _components(names: set[str]) -> list[Component]:
    """Names such as `region` are in anyone's file, so the rarer ones decide."""
    telling = {
        LOG_STORAGE: {"agent_key", "external_id"},
        GCP_NFS: {"cluster_location"},
        HCLOUD_CSI: {_TOKEN, "kube_version"},
    }
    found = [component for component, keys in telling.items() if keys & names]
    if names & {"cluster_name", *AWS_MODULE_INPUTS} and not {GCP_NFS, HCLOUD_CSI} & {*found}:
        found.insert(0, AWS_AGENT)
    return found


def _as_hetzners_module(given: Placed) -> dict[str, str]:
    """The options for what the module does unasked. Driver 1.x is written only by its name."""
    versions = [placed.value for placed in given.only(*_INPUTS[HCLOUD_CSI]).entries.values()]
    options = {} if versions else {"kube_version": _MODULES_KUBE_VERSION}
    with suppress(ValueError):  # The check of the options says what is wrong with it.
        release = release_for(KubernetesVersion.parse(str([*versions, _MODULES_KUBE_VERSION][0])))
        if not release.has(Change.SPLIT_DRIVER):
            options["driver_version"] = release.version
    return options | {"secret_name": "hcloud-csi"}


def _cluster(components: list[Component], given: Placed, findings: Findings) -> tuple[str, Placed]:
    added = {
        AWS_AGENT: {
            # Unset, the module's nodes are Spot, and ours are not.
            _CAPACITY: given.entries.get(_CAPACITY, Placed("SPOT", (_CAPACITY,), 1)),
            "install_agent": Placed("false", ("install_agent",), 1, bare=True),
        },
        HCLOUD_CSI: {k: Placed(v, (k,), 1) for k, v in _as_hetzners_module(given).items()},
    }
    entries = {
        c.key: replace(given, value=given.only(*_INPUTS[c]).entries | added.get(c, {}))
        for c in components
    }
    name = "hetzner" if HCLOUD_CSI in components else "env0-agent"
    named = given.entries.get("cluster_name", Placed(None, ("cluster_name",), 1))
    if isinstance(named.value, str):
        name = named.value
    elif named.value is not None:
        findings.add(named, "is not text; give the cluster's name, in quotes")
    elif {AWS_AGENT, GCP_NFS} & {*components}:
        findings.warn(named, f"is not set here, so the cluster is named {name}; rename it")
    return name, replace(named, value=entries)
