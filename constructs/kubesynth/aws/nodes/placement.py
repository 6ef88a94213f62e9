"""Puts the agent's pods on their groups, and finds the pods that could run on none."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from kubesynth.aws.addons.karpenter.options import POOL
from kubesynth.aws.nodes.layout import DEPLOYMENT
from kubesynth.aws.nodes.options import NodeGroup
from kubesynth.aws.nodes.pod_fit import obstacle, tied_to, tolerations_for
from kubesynth.catalog.karpenter import POOL_LABEL
from kubesynth.core.options import is_token
from kubesynth.core.tokens import is_list_token
from kubesynth.core.trees import dig_mapping
from kubesynth.errors import OptionPath, Problem

if TYPE_CHECKING:
    from kubesynth.aws.options import AwsAgentOptions

# The chart's values for each kind of pod: its affinity, its tolerations and the rest of its spec.
_CHART_VALUES = {
    "agent": ("affinity", "tolerations", "additionalAgentConfig"),
    "deployments": ("deploymentAffinity", "deploymentTolerations", "additionalPodConfig"),
}
_CRITICAL = ({"key": "CriticalAddonsOnly", "operator": "Exists"},)


class Workload(NamedTuple):
    name: str
    # The option of `placement` that moves it.
    placed_by: str
    pod: Mapping[str, Any]
    # The user's values that also steer it, if they do.
    steered_at: OptionPath = ()
    # An autoscaler works only once this runs.
    precedes_scaling: bool = False


def placed_agent_values(options: "AwsAgentOptions") -> dict[str, Any]:
    """`agent_helm_values`, with what `placement` asks for added to the user's own demands."""
    values, groups = dict(options.agent_helm_values), options.groups()
    for kind, name in _agent_homes(options).items():
        affinity, tolerations, _ = _CHART_VALUES[kind]
        if kind == "deployments" and options.autoscaling == "karpenter":
            # The agent's own affinity is for the groups, so it isn't inherited.
            group = options.karpenter_options().as_group()
            values[affinity] = tied_to(POOL, values.get(affinity), POOL_LABEL)
        elif name is not None and name in groups:
            group = groups[name]
            values[affinity] = tied_to(name, _inherited(options.agent_helm_values, kind, 0))
        else:
            continue
        own = _inherited(options.agent_helm_values, kind, 1)
        if both := [*(own if isinstance(own, list) else []), *tolerations_for(group)]:
            values[tolerations] = both
    return values


def deployment_groups(options: "AwsAgentOptions") -> dict[str, NodeGroup]:
    """The groups on which a deployment may land."""
    if not options.install_agent or options.autoscaling == "karpenter":
        return {}
    if not options.node_groups:
        return options.groups()
    pod = _agent_workload(options, "deployments").pod
    return {name: g for name, g in options.groups().items() if not obstacle(pod, name, g)}


def placement_problems(options: "AwsAgentOptions") -> Iterator[Problem]:
    placement = options.placement
    for field in _CHART_VALUES if placement else ():
        if getattr(placement, field) and not options.install_agent:
            message = "has no effect while install_agent is false; use placement.controllers"
            yield Problem(("placement", field), message)
    if placement and placement.deployments and options.autoscaling == "karpenter":
        message = "can't hold while autoscaling is karpenter, whose own nodes run them; remove it"
        yield Problem(("placement", "deployments"), message)
    if any(_agent_homes(options).values()):
        for key in (key for keys in _CHART_VALUES.values() for key in keys[:2]):
            if _is_one_token(options.agent_helm_values.get(key)):
                message = "is only known at apply time, so placement can't add to it; write it out"
                yield Problem(("agent_helm_values", key), message)
    is_placed = all(name in (None, *options.groups()) for _, name in placement or ())
    if (options.node_groups or options.autoscaling == "karpenter") and is_placed:
        yield from _homeless(options, list(_workloads(options)))
    if options.install_agent and options.autoscaling == "karpenter":
        yield from _outside_the_pool(options)


def why_homeless(options: "AwsAgentOptions", own: Mapping[str, Any]) -> str | None:
    """What keeps off every node a controller that follows `placement`, with its own settings."""
    pod = _controller_pod(options, own)
    pool = options.karpenter_options().as_group() if options.autoscaling == "karpenter" else None
    if pool and not obstacle(pod, None, pool):
        return None
    return _reasons(options, Workload("", "controllers", pod))


def nodes_for_karpenter(options: "AwsAgentOptions") -> int:
    """How many nodes surely exist that may run its controller."""
    pod = next(w.pod for w in _workloads(options) if w.name == "Karpenter")
    sizes = [g.min_capacity for name, g in options.groups().items() if not obstacle(pod, name, g)]
    return max(sum(size for size in sizes if not is_token(size)), 1)


def _outside_the_pool(options: "AwsAgentOptions") -> Iterator[Problem]:
    pod, pool = _agent_workload(options, "deployments").pod, options.karpenter_options()
    reasons = [obstacle(pod, None, pool.as_group(kind)) for kind in pool.capacity_types()]
    if all(reasons):
        message = f"deployments can run nowhere: Karpenter's pool {reasons[0]}"
        yield Problem(("agent_helm_values",), f"{message}; change these, or karpenter.labels")


def _is_one_token(value: object) -> bool:
    if isinstance(value, list | tuple):
        return is_list_token(value)
    return not isinstance(value, Mapping) and is_token(value)


def _agent_homes(options: "AwsAgentOptions") -> dict[str, str | None]:
    if options.autoscaling == "karpenter":
        return {
            "agent": options.placement.agent if options.placement else None,
            "deployments": POOL,
        }
    if options.placement is None:
        return {}
    agent, deployments = options.placement.agent, options.placement.deployments
    # Left alone, the chart would send deployments after the agent.
    return {"agent": agent, "deployments": deployments or (agent and DEPLOYMENT)}


def _inherited(values: Mapping[str, Any], kind: str, index: int) -> Any:
    """Deployments take the agent's affinity or tolerations, unless they have their own."""
    return values.get(_CHART_VALUES[kind][index]) or values.get(_CHART_VALUES["agent"][index])


def _agent_workload(options: "AwsAgentOptions", kind: str) -> Workload:
    values = placed_agent_values(options)
    pod = dict(dig_mapping(values, _CHART_VALUES[kind][2]))
    for index, key in enumerate(("affinity", "tolerations")):
        pod[key] = _inherited(values, kind, index) or pod.get(key)
    keys = (*_CHART_VALUES[kind], *_CHART_VALUES["agent"][:2])
    is_steered = any(key in options.agent_helm_values for key in keys)
    name = "the agent" if kind == "agent" else kind
    return Workload(name, kind, pod, ("agent_helm_values",) if is_steered else ())


def _controller_pod(options: "AwsAgentOptions", own: Mapping[str, Any]) -> dict[str, Any]:
    """As Helm does, this merges the selectors, and takes the last list of tolerations."""
    ours = options.controller_scheduling()
    selector = {**dig_mapping(ours, "nodeSelector"), **dig_mapping(own, "nodeSelector")}
    return {**ours, **own, "nodeSelector": selector}


def _workloads(options: "AwsAgentOptions") -> Iterator[Workload]:
    def controller(name: str, at: OptionPath, own: Mapping[str, Any], **defaults: Any) -> Workload:
        own = {key: own[key] for key in ("nodeSelector", "affinity", "tolerations") if key in own}
        pod = {"tolerations": _CRITICAL, **defaults, **_controller_pod(options, own)}
        return Workload(name, "controllers", pod, at if own else (), precedes_scaling=True)

    for name, at, settings in options.addon_controllers():
        yield controller(name, at, settings)
    if options.autoscaling == "cluster-autoscaler":
        own = options.autoscaler_helm_values
        yield controller("the autoscaler", ("autoscaler_helm_values",), own, tolerations=())
    elif options.autoscaling == "karpenter":
        own = options.karpenter_options().helm_values
        yield controller("Karpenter", ("karpenter", "helm_values"), own)
    if options.create_efs_storage:
        place = ("csi_driver_helm_values", "controller")
        yield controller("the EFS driver", place, dig_mapping(dict(options), *place))
    if options.enable_calico:
        place = ("calico_helm_values", "installation")
        given = dig_mapping(dict(options), *place)
        names = {
            "controlPlaneNodeSelector": "nodeSelector",
            "controlPlaneTolerations": "tolerations",
        }
        yield controller(
            "Calico", place, {new: given[old] for old, new in names.items() if old in given}
        )
    if options.install_agent:
        yield _agent_workload(options, "agent")
        if options.autoscaling != "karpenter":
            yield _agent_workload(options, "deployments")


def _homeless(options: "AwsAgentOptions", workloads: list[Workload]) -> Iterator[Problem]:
    """Workloads that are stuck for one reason share a message."""
    stuck: dict[tuple[OptionPath, str], list[Workload]] = {}
    for workload in workloads:
        if reasons := _reasons(options, workload):
            stuck.setdefault((workload.steered_at, reasons), []).append(workload)
    for (place, reasons), found in stuck.items():
        fields = _in_words([f"placement.{workload.placed_by}" for workload in found])
        if place:
            fix = f"change these values, or remove them and set {fields}"
        elif "min_capacity" in reasons:
            fix = f"raise min_capacity, or name another group in {fields}"
        else:
            fix = f"name a group in {fields}, or remove a taint"
        who = _in_words([workload.name for workload in found])
        yield Problem(place or ("node_groups",), f"{who} can run nowhere: {reasons}; {fix}")


def _in_words(items: list[str]) -> str:
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def _reasons(options: "AwsAgentOptions", workload: Workload) -> str | None:
    """What rules out each group, or None if one will do."""
    groups, reasons = options.groups(), []
    scales = options.autoscaling == "cluster-autoscaler"
    # A first node comes only with a new group, so only an autoscaler makes it dependable.
    starting = options.groups_that_start_a_node() if scales or len(groups) == 1 else set()
    for name, group in groups.items():
        has_nodes = group.min_capacity > 0 or is_token(group.min_capacity) or name in starting
        if reason := obstacle(workload.pod, name, group):
            reasons.append(f"{name} {reason}")
        elif has_nodes or (scales and not workload.precedes_scaling):
            return None
        else:
            reasons.append(f"{name} has min_capacity 0 and nothing to start its first node")
    return ", and ".join(reasons)
