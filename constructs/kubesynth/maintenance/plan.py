"""What a shutdown or a startup will do, and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from kubesynth.graph.objects import Json, Ref


@dataclass(frozen=True)
class Step:
    """`services` are the holds that it adds or drops, and `sizes` those before and after."""

    text: str
    services: Sequence[str]
    sizes: tuple[int, int]
    notes: Sequence[str] = ()
    # The kinds of controller that are paused for it.
    paused: Sequence[str] = ()


@dataclass
class Plan:
    steps: dict[Ref, Step] = field(default_factory=dict)
    # For each step, the steps that must succeed before it begins.
    after: dict[Ref, list[Ref]] = field(default_factory=dict)
    # What happens to Argo CD's, Flux's and KEDA's objects, in order.
    controllers: dict[Ref, str] = field(default_factory=dict)
    # What can't be done safely, and why.
    refusals: dict[Ref, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.steps and not self.controllers

    def stages(self) -> dict[Ref, int]:
        """Each step's place in the order. Those with the same number don't wait for each other."""
        sorter = TopologicalSorter(self.after)
        sorter.prepare()
        stages: dict[Ref, int] = {}
        for stage, ready in enumerate(iter(sorter.get_ready, ()), 1):
            stages |= dict.fromkeys(sorted(ready), stage)
            sorter.done(*ready)
        return stages

    def step_lines(self) -> Iterator[str]:
        width = max((len(str(ref)) for ref in self.steps), default=0)
        for ref, stage in self.stages().items():
            yield f"  {stage}. {ref!s:{width}}  {self.steps[ref].text}"
            yield from (f"       {note}" for note in self.steps[ref].notes)

    def controller_lines(self, when: str) -> list[str]:
        return [f"  {when}: {ref}: {text}" for ref, text in self.controllers.items()]

    def as_json(self) -> Json:
        steps = [
            {
                **ref.as_json(),
                "stage": stage,
                "after": [earlier.as_json() for earlier in self.after[ref]],
                "services": (step := self.steps[ref]).services,
                "from": step.sizes[0],
                "to": step.sizes[1],
                "action": step.text,
                "notes": step.notes,
            }
            for ref, stage in self.stages().items()
        ]
        return {
            "steps": steps,
            "controllers": [r.as_json() | {"action": t} for r, t in self.controllers.items()],
            "refusals": [r.as_json() | {"reason": t} for r, t in self.refusals.items()],
            "warnings": self.warnings,
        }
