"""The option type that names a sensitive Terraform variable."""

from typing import Annotated

from pydantic import AfterValidator

from kubesynth.core.secret_check import is_variable_name


def _variable_name(name: str) -> str:
    """Never shows the text, since the likely mistake is to give the secret itself."""
    if not is_variable_name(name):
        raise ValueError(
            "is not a variable's name; give a name such as my_secret, never the secret itself, "
            "and set TF_VAR_my_secret when you apply"
        )
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]
