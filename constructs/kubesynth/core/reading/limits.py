"""How large an input may be. Past these, it is refused before it can use up time or memory."""

from kubesynth.errors import InputError, Problem

MOST_MIB = 64
# Its parser is written in Python, and is far slower than YAML's.
MOST_HCL_MIB = 2
MOST_LEVELS = 100
MOST_VALUES = 5_000_000
MOST_COPIES = 1_000_000
CHARACTERS_IN_A_VALUE = 100
_BLOCK = 2**18

TOO_LARGE = f"is larger than the limit of {MOST_MIB} MiB; split it"
TOO_LARGE_FOR_HCL = f"is larger than the limit of {MOST_HCL_MIB} MiB for HCL; split it"
TOO_DEEP = f"nests more than the limit of {MOST_LEVELS} levels deep; flatten it"
TOO_MANY_VALUES = f"holds more than the limit of {MOST_VALUES:,} values; split it"
TOO_MANY_COPIES = (
    f"grows by more than the limit of {MOST_COPIES:,} values once aliases and defaults are "
    "written out; use fewer aliases, or split the file"
)


def check_json_values(text: str, name: object, line: int | None = None) -> None:
    """Counts keys and values by their punctuation, since parsing would first build them all."""
    if len(text) <= MOST_VALUES:
        return
    text = text.replace("\\\\", "").replace('\\"', "")
    values = quotes = 0
    for start in range(0, len(text), _BLOCK):
        parts = text[start : start + _BLOCK].split('"')
        outside = '"'.join(parts[quotes % 2 :: 2])
        quotes += len(parts) - 1
        values += sum(map(outside.count, ",:[{")) - outside.count("[]") - outside.count("{}")
        if values > MOST_VALUES:
            raise refusal(name, TOO_MANY_VALUES, line)


def refusal(name: object, message: str, line: int | None = None) -> InputError:
    """The error for an input that can't be read any further."""
    return InputError([Problem((), message, f"{name}:{line}" if line else str(name))])
