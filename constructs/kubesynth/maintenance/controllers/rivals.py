"""What may start a stopped workload again, and the command that keeps each still."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.findings import some_of
from kubesynth.graph.objects import Json, Ref, Resource
from kubesynth.graph.render import identify
from kubesynth.maintenance.controllers.finding import Controllers, controller_name
from kubesynth.maintenance.controllers.switches import (
    KEDA_PAUSED_COUNT,
    SWITCHES,
    Settings,
    as_patch,
    to_pause,
    under_way,
    value_at,
)


@dataclass(frozen=True)
class Rival:
    ref: Ref
    product: str
    advice: str
    pause_command: str = ""
    resume_command: str = ""
    # Whether --pause-controllers takes care of it.
    can_pause: bool = False

    @property
    def name(self) -> str:
        return controller_name(self.ref)

    @property
    def sets_whole_spec(self) -> bool:
        return self.ref.kind not in ("ScaledObject", "HorizontalPodAutoscaler")

    def as_json(self, workloads: list[Ref]) -> Json:
        return (
            identify(self.ref)
            | {"pause": self.pause_command or None, "resume": self.resume_command or None}
            | {"advice": self.advice, "workloads": [identify(ref) for ref in workloads]}
        )


def find_rivals(
    workloads: Collection[Resource], controllers: Controllers, context: str
) -> dict[Rival, list[Ref]]:
    """Parents first, each with the workloads that it may start."""
    rivals: dict[Rival, list[Ref]] = defaultdict(list)
    for ref, managed in controllers.managed(workloads).items():
        switchable = _switchable_rival(ref, controllers, context)
        for rival in filter(None, (switchable, *_despite_a_pause(ref, controllers))):
            rivals[rival] += managed
    for workload in workloads:
        for rival in _other_rivals(workload, controllers):
            rivals[rival].append(workload.ref)
    return dict(rivals)


def may_start_again(rivals: dict[Rival, list[Ref]]) -> list[str]:
    lines = (f"{some_of(list(map(str, refs)))} (by {each.name})" for each, refs in rivals.items())
    return [f"May start again: {line}" for line in dict.fromkeys(lines)]


def _despite_a_pause(ref: Ref, controllers: Controllers) -> Iterator[Rival]:
    if (resource := controllers.objects.get(ref)) is None:
        return
    product = SWITCHES[ref.kind].product
    if work := under_way(resource):
        yield Rival(ref, product, work)
    if not (owner := resource.controller) or owner.kind != "ApplicationSet":
        return
    if parent := controllers.objects.get(owner):
        if parent.mapping("spec", "strategy").get("type") == "RollingSync":
            advice = (
                "with RollingSync it starts syncs itself, which no pause prevents; stop the "
                "ApplicationSet controller, or deny them with a sync window"
            )
            yield Rival(owner, product, advice)
    elif why := controllers.unread.get(owner.kind):
        yield Rival(owner, product, f"kubesynth can't see whether it starts syncs, since {why}")


def _other_rivals(workload: Resource, controllers: Controllers) -> Iterator[Rival]:
    """Those that have no switch."""
    if owner := workload.controller:
        yield Rival(owner, "its operator", "pause that operator")
    for each in controllers.autoscalers.get(workload.ref, ()):
        # Any other autoscaler stands still while its target is at zero.
        if each.spec.get("minReplicas") == 0 and not each.controller:
            yield Rival(each.ref, "the autoscaler", "raise its minReplicas above 0")


def _switchable_rival(ref: Ref, controllers: Controllers, context: str) -> Rival | None:
    """None if it is known to be still."""
    product = SWITCHES[ref.kind].product
    resource = controllers.objects.get(ref)
    if resource is None:
        why = controllers.unread.get(ref.kind, "it is not in this cluster")
        advice = f"kubesynth can't see whether it is paused, since {why}"
        may_be_here = ref.kind in controllers.unread
        return Rival(ref, product, advice, *_blind_commands(ref, context if may_be_here else ""))
    if (count := resource.annotations.get(KEDA_PAUSED_COUNT, "0")) != "0":
        advice = f"it is pinned by {KEDA_PAUSED_COUNT}: {count}, which is left to you"
        return Rival(ref, product, advice)
    if not to_pause(resource):
        return None
    advice = "pass --pause-controllers, or pause it yourself"
    return Rival(ref, product, advice, *_commands(resource, context), can_pause=True)


def _blind_commands(ref: Ref, context: str) -> tuple[str, str]:
    if ref.kind == "ApplicationSet":
        return "", ""  # Its patch would replace lists that can't be seen.
    if ref.kind == "Application":
        name = f"{ref.namespace}/{ref.name}".strip("/") or "NAME"
        command = f"argocd app set {shlex.quote(name)} --sync-policy"
        return f"{command} none", f"{command} automated  # and its --self-heal and --auto-prune"
    metadata = {"name": ref.name, "namespace": ref.namespace}
    return _commands(Resource({"kind": ref.kind, "metadata": metadata}), context)


def _commands(resource: Resource, context: str) -> tuple[str, str]:
    ref = resource.ref
    words = ["kubectl", *(["--context", context] if context else []), "-n", ref.namespace]
    words += ["patch", API_KINDS[ref.kind].full_name, ref.name, "--type=merge"]
    # Flux takes away whatever kubectl's own field manager has set.
    words += ["--field-manager=kubesynth", "-p"]

    def command(settings: Settings) -> str:
        return shlex.join([*words, json.dumps(as_patch(settings), separators=(",", ":"))])

    settings = to_pause(resource)
    return command(settings), command({path: value_at(resource, path) for path in settings})
