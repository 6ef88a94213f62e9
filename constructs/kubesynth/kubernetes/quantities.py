"""A request or a limit as an option."""

from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from kubesynth.core.quantities import amount_of


def _quantity(value: object) -> str:
    if amount_of(value) is None:
        raise ValueError(f'{value!r} is not a quantity; write one such as "100m" or "64Mi"')
    return str(value).strip()


Quantity = Annotated[
    str, BeforeValidator(_quantity), WithJsonSchema({"type": ["string", "number"]})
]


def amount(quantity: Quantity) -> Decimal:
    return amount_of(quantity) or Decimal(0)
