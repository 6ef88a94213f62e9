"""What Karpenter says of itself, and its checks against the cluster."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pydantic import Field

from kubesynth.addons.spec import ChartRecord, Danger, DiffRules
from kubesynth.aws.addons.karpenter.options import POOL, KarpenterOptions
from kubesynth.aws.addons.spec import AutoscalingChoice, AwsAddOnSpec, Pool, one_autoscaler
from kubesynth.aws.nodes.layout import MOST_TAGS_ON_NODES
from kubesynth.aws.nodes.user_data import size_problems
from kubesynth.aws.pod_role import PodRole
from kubesynth.aws.spec import ClusterSpec
from kubesynth.catalog import karpenter
from kubesynth.core.options import is_token, problems_of, rule
from kubesynth.core.versions import KubernetesVersion, version_numbers
from kubesynth.errors import OptionPath, Problem

_TAGS_OF_KARPENTER = (
    *("eks:eks-cluster-name", "karpenter.k8s.aws/ec2nodeclass"),
    *("karpenter.sh/nodeclaim", "karpenter.sh/nodepool"),
)
_KEPT_BEFORE_1_9 = (
    r"(?!([^/]*(node|node-restriction|topology|beta)\.kubernetes|[^/]*kops\.k8s)\.io/"
    r"|kubernetes\.io/(arch|os)$)[^/]*(kubernetes|k8s)\.io/"
)
_REACHES_NEW_NODES = Danger(
    "Only new nodes get it, since Karpenter never replaces a node that has pods",
    "To retire the others as their deployments end, run "
    "`kubectl delete nodeclaims --selector karpenter.sh/nodepool=deployment --wait=false`.",
)

CONTROLLER_RULES = DiffRules(
    on_removal=Danger(
        "Nothing ends the instances that it started, and they go on costing money",
        "Delete every NodePool first, and apply once `kubectl get nodeclaims` lists none.",
        steps=["kubectl delete nodepools --all", "kubectl get nodeclaims"],
        error=True,
    ),
    on_upgrade=Danger(
        "A new release of Karpenter may need steps of its own",
        "Read its upgrade guide, up to the new version.",
    ),
)
CRD_RULES = DiffRules(
    on_removal=Danger(
        "Every NodePool and EC2NodeClass goes with it, also your own",
        "Save those that you still need.",
    )
)
NODE_RULES = DiffRules(
    on_removal=Danger(
        "Its nodes end once their deployments have, and no deployment starts in the meantime",
        "Apply while no deployment runs, and check that a node group has room for them.",
        kills_deployments=True,
    ),
    on_change={
        **{
            f"nodeClass.spec.{field}": _REACHES_NEW_NODES
            for field in ("amiSelectorTerms", "blockDeviceMappings", "userData")
        },
        "nodeClass.spec.securityGroupSelectorTerms": _REACHES_NEW_NODES,
        "nodePool.spec.template": _REACHES_NEW_NODES,
    },
    harmless=("nodePool.spec.disruption.consolidateAfter", "nodeClass.spec.subnetSelectorTerms"),
)
_CONTROLLER = ChartRecord(
    karpenter.CONTROLLER,
    CONTROLLER_RULES,
    images={"controller.image.repository": "public.ecr.aws/karpenter/controller"},
    env="controller.env",
    mounts={"extraVolumes": "controller.extraVolumeMounts"},
    starts_nodes=True,
)
ROLE = PodRole("karpenter", "kube-system", "karpenter", "serviceAccount")
SPEC = AwsAddOnSpec(
    "Karpenter",
    [
        _CONTROLLER,
        ChartRecord(karpenter.CRDS, CRD_RULES),
        ChartRecord(karpenter.NODES, NODE_RULES),
    ],
    provides=["autoscaling"],
    conflicts=one_autoscaler("karpenter"),
    precedes_agent=True,
    values_option=("karpenter", "helm_values"),
)


class KarpenterChoice(AutoscalingChoice):
    """As the agent's stack takes it."""

    karpenter: KarpenterOptions | None = Field(
        default=None, description="Karpenter's release and nodes, with `autoscaling: karpenter`."
    )

    def karpenter_options(self) -> KarpenterOptions | None:
        """None unless it is switched on."""
        if self.autoscaling != "karpenter":
            return None
        return self.karpenter or KarpenterOptions.model_construct()

    def _karpenter(self) -> Iterator[AwsAddOnSpec]:
        if own := self.karpenter_options():
            yield described(own)

    def _karpenter_arns(self) -> Iterator[tuple[OptionPath, str]]:
        for index, arn in enumerate(self.karpenter.node_policy_arns if self.karpenter else ()):
            yield ("karpenter", "node_policy_arns", index), arn

    def _karpenter_problems(self, spec: ClusterSpec) -> Iterator[Problem]:
        if own := self.karpenter_options():
            checks = (_chart_fits, _image_fits, _tags_fit, _a_deployment_fits, _user_data_fits)
            yield from problems_of(spec, [partial(check, own) for check in checks])

    @rule
    def options_need_karpenter(self) -> Iterator[Problem]:
        if self.autoscaling != "karpenter" and self.karpenter is not None:
            message = f"has no effect while autoscaling is {self.autoscaling}"
            yield Problem(("karpenter",), f"{message}; set autoscaling to karpenter, or remove it")


def described(own: KarpenterOptions) -> AwsAddOnSpec:
    pool = Pool(
        POOL,
        karpenter.POOL_LABEL,
        owner=SPEC.title,
        option="karpenter",
        nodes=[own.as_group(kind) for kind in own.capacity_types()],
        instance_types=own.instance_types,
    )
    return replace(SPEC, user_values=own.helm_values, pool=pool)


def chart_version(own: KarpenterOptions, spec: ClusterSpec) -> str:
    version = KubernetesVersion.parse(spec.kubernetes_version)
    return own.chart_version or karpenter.RELEASES[version].version


def _chart_fits(own: KarpenterOptions, spec: ClusterSpec) -> Iterator[Problem]:
    version, newest = KubernetesVersion.parse(spec.kubernetes_version), karpenter.NEWEST_KUBERNETES
    pin, place = own.chart_version, ("karpenter", "chart_version")
    release = karpenter.RELEASES[min(version, newest)]
    if pin is None and version > newest:
        yield Problem(
            ("kubernetes_version",),
            f"{version} is newer than the catalog ({newest}); set karpenter.chart_version to "
            "a release that supports it",
        )
    if pin is None or is_token(pin):
        return
    if pin.startswith("v"):
        yield Problem(place, f"{pin} is no tag of Karpenter's charts; leave out the v")
    elif version_numbers(pin) < version_numbers(release.oldest):
        yield Problem(
            place,
            f"{pin} doesn't fit kubernetes_version {version}; "
            f"use {release.oldest} or later, or remove this option",
        )
    elif version > newest and version_numbers(pin) <= version_numbers(release.version):
        message = f"{pin} supports Kubernetes up to {newest} at most; use a later release"
        yield Problem(place, message, warning=True)
    if version_numbers(pin) < (1, 9):
        later = [f"the label {key}" for key in own.labels if re.match(_KEPT_BEFORE_1_9, key)]
        later += [r.operator for r in own.requirements if r.operator in ("Gte", "Lte")]
        if later:
            yield Problem(place, f"{pin} refuses {later[0]}; use 1.9.0 or later")


def _image_fits(own: KarpenterOptions, spec: ClusterSpec) -> Iterator[Problem]:
    for problem in own.as_group().pin_problems(spec.kubernetes_version, spec.egress):
        yield problem.under("karpenter")


def _tags_fit(own: KarpenterOptions, spec: ClusterSpec) -> Iterator[Problem]:
    places: dict[str, OptionPath] = {key: ("tags", key) for key in spec.tags}
    places |= {key: ("karpenter", "tags", key) for key in own.tags}
    for key, place in places.items():
        if key in _TAGS_OF_KARPENTER or key.startswith("kubernetes.io/cluster"):
            yield Problem(place, "is a tag that only Karpenter may give its nodes; remove it")
    if len(places) > MOST_TAGS_ON_NODES:
        yield Problem(
            ("karpenter", "tags") if own.tags else ("tags",),
            f"{len(places)} tags leave no room for those that Karpenter gives a node; "
            f"keep {MOST_TAGS_ON_NODES}",
        )


def _a_deployment_fits(own: KarpenterOptions, spec: ClusterSpec) -> Iterator[Problem]:
    from kubesynth.aws.addons.karpenter.fit import fit_problems

    # A requirement that is wrong in itself has a message already.
    if not any(any(wanted.values_suit_the_operator()) for wanted in own.requirements):
        yield from fit_problems(own, spec)


def _user_data_fits(own: KarpenterOptions, spec: ClusterSpec) -> Iterator[Problem]:
    for problem in size_problems(own.ami_family, own.user_data, spec.egress, SPEC.title):
        yield problem.under("karpenter")
