"""What the options of parts and Helm releases share."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, WrapValidator

from kubesynth.core.options import Options, is_token
from kubesynth.core.secret_check import ComponentOptions
from kubesynth.core.trees import ABSENT, dig, leaves
from kubesynth.errors import Problem, path_text

OptionsT = TypeVar("OptionsT", bound=Options)


def matching(pattern: str, kind: str, fix: str) -> AfterValidator:
    """Refuse text of another form. A token passes: only Terraform will know its value."""

    def check(text: str) -> str:
        if not is_token(text) and not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not {kind}; {fix}")
        return text

    return AfterValidator(check)


def is_unencrypted(url: str | None) -> bool:
    """Whether it is plain http to another machine."""
    return bool(url and re.match(r"http://(?!(localhost|127(\.\d+){3}|\[::1])([:/]|$))", url))


def _known_now(value: object) -> object:
    if is_token(value):
        raise ValueError("is only known at apply time, which is too late; give a fixed value")
    return value


def _is_number_token(value: object) -> bool:
    return isinstance(value, float) and is_token(value)


def _no_repeats(items: list[str]) -> list[str]:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice; remove one")
    return items


def _plain_data(document: dict[str, Any]) -> dict[str, Any]:
    """Never shows a value, which may be a secret."""
    for path, value in leaves(document):
        if isinstance(value, float) and not math.isfinite(value):
            message = "is not a finite number; give one, or text in quotes"
        elif isinstance(value, str | int | float) or is_token(value):
            continue
        else:
            message = f"is a {type(value).__name__}, which JSON lacks; put it in quotes"
        raise ValueError(f"{path_text(path)} {message}")
    return document


KNOWN_NOW = AfterValidator(_known_now)
OR_TOKEN = WrapValidator(lambda value, check: value if _is_number_token(value) else check(value))
NO_REPEATS = AfterValidator(_no_repeats)

Document = Annotated[dict[str, Any], AfterValidator(_plain_data)]
ChartVersion = Annotated[
    str, matching(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?", "a chart's version", "give one such as 1.2.3")
]


def _dependable(resource: object) -> object:
    if not hasattr(type(resource), "fqn"):
        raise ValueError(
            f"a {type(resource).__name__} is not a Terraform resource; "
            "give resources, such as those of eks.ready"
        )
    return resource


class PartOptions(ComponentOptions):
    depends_on: list[Annotated[Any, AfterValidator(_dependable)]] = Field(
        default=[],
        description="Resources to create before this part, and to destroy after it.",
    )


class GuardSettings(Options):
    deletion_protection: bool | None = Field(
        default=None,
        description="Terraform refuses a destroy, and any change that loses the environments' "
        "state, unless this is false.",
    )


def part_options(model: type[OptionsT], whole: Options, **inputs: Any) -> OptionsT:
    """A part's options: those it shares with its stack, checked already, and its inputs."""
    shared = {name: value for name, value in whole if name in model.model_fields}
    given = (whole.model_fields_set & shared.keys()) | inputs.keys()
    return model.model_construct(given, **(shared | inputs))


def changed(options: Options, *names: str) -> list[str]:
    """Those of the named options that differ from their defaults."""
    fields = type(options).model_fields
    return [name for name in names if getattr(options, name) != fields[name].default]


def unused(options: Options, names: Iterable[str], reason: str) -> Iterator[Problem]:
    """Refuse options that are set and do nothing."""
    for name in changed(options, *names):
        yield Problem(
            (name,),
            f"has no effect while {reason}; remove one of them",
            # A pin that was the default must stay valid when the catalog moves on.
            warning=name.endswith("_chart_version"),
        )


def reserved_values(options: Options, field: str, reasons: Mapping[str, str]) -> Iterator[Problem]:
    """Refuse Helm values that must agree with something outside the release."""
    for path, reason in reasons.items():
        if dig(getattr(options, field), *path.split("."), default=ABSENT) is not ABSENT:
            yield Problem((field, *path.split(".")), f"can't be set here; {reason}")
