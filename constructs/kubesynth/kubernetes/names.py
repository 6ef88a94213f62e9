"""Names, labels and annotations, as Kubernetes checks them."""

import re
from typing import Annotated

from pydantic import AfterValidator

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
NAMESPACE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
OBJECT_NAME = rf"(?!.{{254}}){_LABEL}(\.{_LABEL})*"


def matching(pattern: str, complaint: str) -> AfterValidator:
    """Refuses any other text, which it quotes before the complaint."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} {complaint}")
        return text

    return AfterValidator(check)


def _name(pattern: str, rule: str) -> AfterValidator:
    fix = f"use up to {rule}, starting and ending with a letter or digit"
    return matching(pattern, f"is not a valid Kubernetes name; {fix}")


Namespace = Annotated[str, _name(NAMESPACE, "63 lower-case letters, digits and '-'")]
ObjectName = Annotated[str, _name(OBJECT_NAME, "253 lower-case letters, digits, '-' and '.'")]

_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}"
LABEL_VALUE = rf"({_WORD})?"
_WORD_RULE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_MOST_ANNOTATION_BYTES = 256 * 1024


def _annotations_fit(annotations: dict[str, str]) -> dict[str, str]:
    size = sum(len((key + text).encode(errors="replace")) for key, text in annotations.items())
    if size > _MOST_ANNOTATION_BYTES:
        raise ValueError(f"hold {size:,} bytes, and Kubernetes takes 256 KiB; shorten them")
    return annotations


LabelKey = Annotated[
    str, matching(LABEL_KEY, f"is not a valid key; use {_WORD_RULE}, after an optional domain/")
]
LabelValue = Annotated[str, matching(LABEL_VALUE, f"is not a valid label value; use {_WORD_RULE}")]
Labels = dict[LabelKey, LabelValue]
Annotations = Annotated[dict[LabelKey, str], AfterValidator(_annotations_fit)]
