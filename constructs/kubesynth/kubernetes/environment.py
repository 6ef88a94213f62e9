"""A container's environment. Keys that Kubernetes defines keep its spelling."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kubesynth.core.options import Options, rule
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import ObjectName, matching
from kubesynth.kubernetes.pod_options import Quantity

_POD_FIELD = (
    r"metadata\.(name|namespace|uid|(labels|annotations)\['[^']+'\])"
    r"|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?"
)
_VARIABLE_FIX = "use letters, digits, '_', '-', '.'"
VariableName = Annotated[
    str, matching(r"[A-Za-z_.-][\w.-]*", f"is not a variable's name; {_VARIABLE_FIX}")
]
PodField = Annotated[
    str, matching(_POD_FIELD, "is no field that a pod can read; give one like spec.nodeName")
]


class KeyReference(Options):
    """One key of a Secret or a ConfigMap in the pod's namespace."""

    name: ObjectName = Field(description="The object's name.")
    key: str = Field(pattern=r"^[-._a-zA-Z0-9]{1,253}$", description="The key in it.")
    optional: bool | None = Field(default=None, description="Start even if it is missing.")


class FieldReference(Options):
    """A field of the pod itself."""

    fieldPath: PodField = Field(description="Such as `spec.nodeName`.")
    apiVersion: str | None = Field(default=None, pattern="^v1$", description="Only `v1`.")


class ResourceReference(Options):
    """A request or a limit of a container."""

    resource: str = Field(
        pattern=r"^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-\w+)$",
        description="Such as `limits.memory`.",
    )
    containerName: str | None = Field(default=None, description="Unset, this container.")
    divisor: Quantity | None = Field(default=None, description="The unit, such as `1Mi`.")


class ValueSource(Options):
    """Where a variable's value is. Give one of these."""

    secretKeyRef: KeyReference | None = Field(default=None, description="In a Secret.")
    configMapKeyRef: KeyReference | None = Field(default=None, description="In a ConfigMap.")
    fieldRef: FieldReference | None = Field(default=None, description="In the pod.")
    resourceFieldRef: ResourceReference | None = Field(
        default=None, description="In a container's resources."
    )

    @rule
    def there_is_one(self) -> Iterator[Problem]:
        given = [name for name, source in self if source]
        if len(given) != 1:
            choices = ", ".join(given or type(self).model_fields)
            yield Problem((), f"has {len(given)} sources; give one of {choices}")


class EnvSource(Options):
    """A variable whose value Kubernetes looks up when the container starts."""

    valueFrom: ValueSource = Field(description="Where the value is.")
