"""Outputs to compare, from the real constructs or from bare JSON."""

import json

import yaml

from kubesynth import AwsAgentStack, GcpNfsStack, HcloudCsi, LogStorageStack, Project
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.findings import assess
from kubesynth.changes.listing import list_changes, without_hidden_values
from kubesynth.changes.reports.text import change_lines
from kubesynth.core.options import noting_typed_texts
from kubesynth.output.files import OutputFile
from tests.support.hcloud_samples import for_version

STACK = "cdktf.out/stacks/prod/cdk.tf.json"
_rendered = {}
# Outputs are rendered once and compared in many tests, so this lasts for the whole run.
_noting = noting_typed_texts()
_noting.__enter__()


def cached(build):
    def render(**options):
        key = build, repr(options)
        if key not in _rendered:
            project = Project()
            build(project, **options)
            _rendered[key] = project.render()
        return _rendered[key]

    return render


@cached
def aws(project, id="prod", logs=False, **options):
    defaults = {"cluster_name": "prod", "kubernetes_version": "1.33"}
    agent = AwsAgentStack(project.terraform, id, **defaults | options)
    if logs:
        LogStorageStack(project.terraform, "logs", agent=agent)


@cached
def logs(project, **options):
    LogStorageStack(project.terraform, "prod", **{"agent_key": "a", "external_id": "id"} | options)


@cached
def gke(project, **options):
    defaults = {"cluster_name": "gke", "cluster_location": "europe-west1"}
    GcpNfsStack(project.terraform, "prod", **defaults | options)


@cached
def hetzner(project, cluster="edge", **options):
    version = options.get("kubernetes_version", "1.34")
    HcloudCsi(project.cluster(cluster), "csi", **for_version(version) | options)


def stack(**sections):
    return {STACK: OutputFile(json.dumps(sections))}


def chart(*manifests, name="app"):
    text = yaml.safe_dump_all(manifests)
    return {f"cdk8s.out/edge/{name}.k8s.yaml": OutputFile(text, secret=name.endswith(".secret"))}


def document(output):
    return json.loads(output[STACK].text)


def overridden(output, address, **arguments):
    """As `add_override` on one resource would give."""
    found = document(output)
    kind, name = address.split(".")
    found["resource"][kind][name] |= arguments
    return output | stack(**found)


def renamed(output, old, new, moved=False):
    found = json.loads(output[STACK].text.replace(old, new))
    of_kind = found["resource"][old.split(".")[0]]
    of_kind[new.split(".")[1]] = of_kind.pop(old.split(".")[1])
    if moved:
        found["moved"] = [{"from": old, "to": new}]
    return output | stack(**found)


class Verdict:
    """What diff says of two outputs. Each error and warning is one string."""

    def __init__(self, old, new, show_values=False):
        self.comparison = Comparison(old, new)
        changes = list_changes(self.comparison, show_values)
        self.lines = [line.strip() for line in change_lines(changes)]
        self.risks = without_hidden_values(assess(self.comparison), self.comparison)
        assert len({risk.id for risk in self.risks}) == len(self.risks), "two risks share an id"
        self.errors, self.warnings = (
            [
                "\n".join([f"{risk.place}: {risk.problem}", risk.advice, *risk.steps])
                for risk in self.risks
                if risk.warning == warning
            ]
            for warning in (False, True)
        )
        self.text = "\n".join([*self.lines, *self.errors, *self.warnings])

    @property
    def rules(self):
        """Such as `{"error destroyed", "warning new-nodes"}`."""
        return {f"{risk.severity} {risk.rule}" for risk in self.risks}
