"""Resources that exist only in the state. What follows from a new value has its own risk."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import HARMLESS, Argument, Record

_CHARACTERS = ("lower", "numeric", "special", "upper")

RESOURCES = {
    "terraform_data": Record(["triggers_replace"], HARMLESS),
    "random_id": Record(["byte_length", "keepers", "prefix"], HARMLESS),
    "random_password": Record(
        [
            *("keepers", "length", "override_special"),
            *(Argument(kind, True) for kind in (*_CHARACTERS, "number")),
            *(Argument(f"min_{kind}", 0) for kind in _CHARACTERS),
        ],
        Danger(
            "Its value is lost, and whatever was encrypted or locked with it stays so",
            "Save the value first if anything still needs it.",
        ),
    ),
}
