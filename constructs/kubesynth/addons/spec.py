"""What an add-on says of itself, as plain data that needs no Node.js."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Final

from pydantic import Field

from kubesynth.core.options import Options
from kubesynth.kubernetes.names import Namespace
from kubesynth.terraform.part_options import ChartVersion, Document, matching

ReleaseName = Annotated[
    str,
    matching(
        r"(?=.{1,53}$)[a-z0-9]([a-z0-9.-]*[a-z0-9])?",
        "a name that Helm accepts",
        "use up to 53 lower-case letters, digits, '-' and '.'",
    ),
]


class HelmRelease(Options):
    """A chart to install, with its values."""

    name: ReleaseName = Field(description="The release's name.")
    namespace: Namespace = Field(description="The release's namespace.")
    repository: str = Field(min_length=1, description="The repository's `https` or `oci` URL.")
    chart: str = Field(min_length=1, description="The chart's name in its repository.")
    version: ChartVersion = Field(description="The chart's version.")
    values: Document = Field(default={}, description="The chart's values, shown in the output.")
    user_values: Document = Field(default={}, description="Helm merges these over `values`.")
    create_namespace: bool = Field(default=True, description="Create the namespace if need be.")
    timeout: int = Field(
        default=600,
        ge=1,
        description="Seconds to wait for its pods. A new node must pull their images first.",
    )


COMMENT_KEY: Final = "diff_rules"


@dataclass(frozen=True)
class Danger:
    """What a change costs, and what to do about it. An error makes `diff` exit 1."""

    problem: str
    advice: str
    steps: Sequence[str] = ()
    error: bool = False


@dataclass(frozen=True)
class DiffRules:
    """The dangers of an add-on. In a step, `{version}` is the new chart version, without a v."""

    # The release is removed, or installed anew under another name or namespace.
    on_removal: Danger | None = None
    # The chart's version changes.
    on_upgrade: Danger | None = None
    # The Helm value at this dotted path changes.
    on_change: Mapping[str, Danger] = field(default_factory=dict)
    # The chart's own values for those paths, so that spelling one out is no change.
    defaults: Mapping[str, object] = field(default_factory=dict)

    def as_override(self) -> tuple[str, str]:
        """Arguments for the release's `add_override`, which keep the rules in its comment.

        They travel in the output, because a removed add-on is no longer in the app.
        """
        rules = {**vars(self), "on_change": dict(self.on_change), "defaults": dict(self.defaults)}
        return f"//.{COMMENT_KEY}", json.dumps(rules, default=asdict)

    @classmethod
    def from_comment(cls, text: str) -> "DiffRules":
        """Raises ValueError for anything that `as_override` didn't write."""
        try:
            rules = json.loads(text)
            return cls(
                rules["on_removal"] and _danger(rules["on_removal"]),
                rules["on_upgrade"] and _danger(rules["on_upgrade"]),
                {path: _danger(danger) for path, danger in rules["on_change"].items()},
                dict(rules["defaults"]),
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("not a set of diff rules") from error


def _danger(fields: Any) -> Danger:
    steps = tuple(map(str, fields["steps"]))
    return Danger(str(fields["problem"]), str(fields["advice"]), steps, bool(fields["error"]))
