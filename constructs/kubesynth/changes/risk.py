"""What a rule reports."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from kubesynth.addons.spec import Danger


@dataclass(frozen=True)
class Risk:
    """Its text names things and versions, and never a value that could be secret."""

    place: str
    problem: str
    advice: str
    steps: Sequence[str] = ()
    _: KW_ONLY
    # A warning leaves the exit status at 0. All else loses data or can't apply.
    warning: bool = False
    # What tells it from the rule's other risks in this place, such as an address.
    subject: str = ""
    # The old addresses whose loss it explains, so that no general risk repeats it.
    covers: Sequence[str] = ()
    rule: str = ""

    @classmethod
    def of(cls, danger: Danger, place: str, event: str, subject: str) -> "Risk":
        problem = f"{event}. {danger.problem.removesuffix('.')}"
        warning = not danger.error
        return cls(place, problem, danger.advice, danger.steps, warning=warning, subject=subject)

    @property
    def id(self) -> str:
        """Users' waivers hold it, so it doesn't depend on the wording.

        A warning's is its own, so that accepting it can't let an error pass later.
        """
        parts = [self.rule, self.place, self.subject, "warning" if self.warning else ""]
        return "/".join(filter(None, parts)).replace(" ", ":")

    @property
    def severity(self) -> str:
        return "warning" if self.warning else "error"
