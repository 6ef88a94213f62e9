"""Kubernetes quantities, such as `500m` and `3Gi`."""

import re
import string
from decimal import Decimal

MEBIBYTE = 1024**2
GIBIBYTE = 1024**3
# The least memory with which a container runtime starts a container.
_LEAST_MEMORY = 6 * MEBIBYTE
_MORE_CPUS_THAN_A_NODE = 100

_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    rf"(\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?$)?)({'|'.join(_UNITS)})", re.ASCII
)


def amount_of(quantity: object) -> Decimal | None:
    """In CPUs or bytes. None if Kubernetes would refuse it as a request or a limit."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    return Decimal(match[1]) * _UNITS[match[2]] if match else None


def unit_slip(resource: str, quantity: object, is_limit: bool) -> str | None:
    """What is wrong with a quantity that Kubernetes accepts, but that nobody can have meant."""
    if not (amount := amount_of(quantity)):
        return None
    number = str(quantity).strip().rstrip(string.ascii_letters)
    if resource == "cpu":
        if amount >= _MORE_CPUS_THAN_A_NODE:
            return f"{quantity} is {amount:,.0f} whole CPUs; did you mean {number}m?"
    elif amount < MEBIBYTE:
        meant = f"{number}Gi" if Decimal(number) < 16 else f"{number}Mi"
        return f"{quantity} is only {amount.normalize():f} bytes; did you mean {meant}?"
    elif is_limit and resource == "memory" and amount < _LEAST_MEMORY:
        return f"{quantity} is too little for a container to start; give 6Mi or more"
    return None
