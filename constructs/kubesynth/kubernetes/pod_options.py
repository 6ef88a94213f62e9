"""Pods' sizes, places and environments. Keys that Kubernetes defines keep its spelling."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue, StrictInt, StrictStr, WithJsonSchema

from kubesynth.core.options import Options, check_options, rule
from kubesynth.core.quantities import amount_of, unit_slip
from kubesynth.core.tokens import is_token
from kubesynth.errors import Problem
from kubesynth.kubernetes.names import LabelKey, Labels, LabelValue, ObjectName, matching


def _quantity(value: object) -> str:
    if amount_of(value) is None:
        raise ValueError(f'{value!r} is not a quantity; write one such as "100m" or "64Mi"')
    return str(value).strip()


Quantity = Annotated[
    str, BeforeValidator(_quantity), WithJsonSchema({"type": ["string", "number"]})
]


def _amount(quantity: Quantity) -> Decimal:
    return amount_of(quantity) or Decimal(0)


# Users give an affinity's inner parts as plain mappings, which reach the manifest as written. So
# their types are strict: text that merely looks like a number would be refused by the apply.
Weight = Annotated[StrictInt, Field(ge=1, le=100)]


class Requirement(Options):
    key: LabelKey
    operator: str
    values: list[StrictStr] | None = None

    @rule
    def values_fit_the_operator(self) -> Iterator[Problem]:
        count = len(self.values or [])
        if self.operator in ("In", "NotIn") and not count:
            yield Problem(("values",), f"is empty, and {self.operator} needs some; list them")
        elif self.operator in ("Exists", "DoesNotExist") and count:
            yield Problem(("values",), f"can't go with {self.operator}; remove it, or use In")
        elif self.operator in ("Gt", "Lt") and count != 1:
            yield Problem(("values",), f"has {count} entries; give {self.operator} just one")


class LabelRequirement(Requirement):
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]


class NodeLabelRequirement(Requirement):
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]


class NodeFieldRequirement(Options):
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]
    values: list[StrictStr] = Field(min_length=1, max_length=1)


class NodeTerm(Options):
    matchExpressions: list[NodeLabelRequirement] | None = None
    matchFields: list[NodeFieldRequirement] | None = None


class PreferredNodeTerm(Options):
    weight: Weight
    preference: NodeTerm | None = None


class LabelSelector(Options):
    matchLabels: Labels | None = None
    matchExpressions: list[LabelRequirement] | None = None


class PodTerm(Options):
    topologyKey: LabelKey
    labelSelector: LabelSelector | None = None
    namespaces: list[StrictStr] | None = None
    namespaceSelector: LabelSelector | None = None
    matchLabelKeys: list[LabelKey] | None = None
    mismatchLabelKeys: list[LabelKey] | None = None


class PreferredPodTerm(Options):
    weight: Weight
    podAffinityTerm: PodTerm


class PodTerms(Options):
    requiredDuringSchedulingIgnoredDuringExecution: list[PodTerm] | None = None
    preferredDuringSchedulingIgnoredDuringExecution: list[PreferredPodTerm] | None = None


def _refusals(model: type[Options], written: object, *path: str | int) -> Iterator[Problem]:
    """What the API server would say of a mapping. One with a Terraform token can't be judged."""
    if written is not None and not is_token(written):
        for problem in check_options(model, written)[1]:
            yield problem.under(*path)


Quantities = dict[Literal["cpu", "memory", "ephemeral-storage"], Quantity]


class Resources(Options):
    """What one container asks for, and may use."""

    requests: Quantities = Field(default={}, description="Such as `{cpu: 10m, memory: 32Mi}`.")
    limits: Quantities = Field(default={}, description="Such as `{memory: 128Mi}`.")

    @rule
    def requests_fit_limits(self) -> Iterator[Problem]:
        for name, request in self.requests.items():
            if name in self.limits and _amount(request) > _amount(self.limits[name]):
                yield Problem(
                    ("requests", name),
                    f"{request} is above the limit ({self.limits[name]}); raise the limit",
                )

    @rule
    def units_are_meant(self) -> Iterator[Problem]:
        for side, quantities in (("requests", self.requests), ("limits", self.limits)):
            for name, quantity in quantities.items():
                if slip := unit_slip(name, quantity, is_limit=side == "limits"):
                    # A pod still runs with a tiny request, or with a huge limit above its request.
                    is_asked = side == "requests" or name not in self.requests
                    may_run = not is_asked if name == "cpu" else side == "requests"
                    yield Problem((side, name), slip, warning=may_run)


class Toleration(Options):
    """A toleration, as in a pod's spec."""

    key: LabelKey | None = Field(default=None, description="The taint's key. Unset, any.")
    operator: Literal["Equal", "Exists"] = Field(
        default="Equal", description="Whether the value must match."
    )
    value: LabelValue | None = Field(default=None, description="The taint's value.")
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = Field(
        default=None, description="The taint's effect. Unset, any."
    )
    tolerationSeconds: int | None = Field(
        default=None, description="How long the pod stays on a node with a NoExecute taint."
    )

    @rule
    def fields_agree(self) -> Iterator[Problem]:
        if self.operator == "Equal" and self.key is None:
            yield Problem(("key",), "is missing; give one, or set operator to Exists")
        if self.operator == "Exists" and self.value:
            yield Problem(("value",), f"{self.value!r} is never read by Exists; use Equal")
        if self.tolerationSeconds is not None and self.effect != "NoExecute":
            yield Problem(("tolerationSeconds",), "only applies to NoExecute; set that effect")


class NodeSelectorTerm(Options):
    """Requirements that a node must all meet."""

    matchExpressions: list[dict[str, JsonValue]] = Field(default=[], description="On its labels.")
    matchFields: list[dict[str, JsonValue]] = Field(default=[], description="On its fields.")

    @rule
    def kubernetes_accepts_it(self) -> Iterator[Problem]:
        yield from _refusals(NodeTerm, dict(self))


class NodeSelector(Options):
    """The nodes that a pod may run on."""

    nodeSelectorTerms: list[NodeSelectorTerm] = Field(
        min_length=1, description="A node must match one of these."
    )


class NodeAffinity(Options):
    """Node affinity, as in a pod's spec."""

    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector | None = Field(
        default=None, description="Nodes that the pod needs."
    )
    preferredDuringSchedulingIgnoredDuringExecution: list[dict[str, JsonValue]] = Field(
        default=[], description="Nodes that the pod prefers."
    )

    @rule
    def kubernetes_accepts_it(self) -> Iterator[Problem]:
        field = "preferredDuringSchedulingIgnoredDuringExecution"
        for index, term in enumerate(getattr(self, field)):
            yield from _refusals(PreferredNodeTerm, term, field, index)


class Affinity(Options):
    """Affinity, as in a pod's spec."""

    nodeAffinity: NodeAffinity | None = Field(default=None, description="To nodes.")
    podAffinity: dict[str, JsonValue] | None = Field(default=None, description="To other pods.")
    podAntiAffinity: dict[str, JsonValue] | None = Field(
        default=None, description="Away from other pods."
    )

    @rule
    def kubernetes_accepts_it(self) -> Iterator[Problem]:
        for field in ("podAffinity", "podAntiAffinity"):
            yield from _refusals(PodTerms, getattr(self, field), field)


class TopologySpread(Options):
    """A topology spread constraint, as in a pod's spec."""

    topologyKey: LabelKey = Field(description="The node label whose values to spread over.")
    maxSkew: int = Field(default=1, ge=1, description="How uneven the spread may be.")
    whenUnsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = Field(
        default="DoNotSchedule", description="Whether a pod waits for an even spread."
    )
    labelSelector: dict[str, JsonValue] | None = Field(
        default=None, description="The pods to count. Unset, the workload's own."
    )
    matchLabelKeys: list[LabelKey] | None = Field(
        default=None, description="Count only pods that share these labels' values."
    )
    minDomains: int | None = Field(default=None, ge=1, description="The fewest values to use.")
    nodeAffinityPolicy: Literal["Honor", "Ignore"] | None = Field(
        default=None, description="Whether nodes that the pod's affinity rules out count."
    )
    nodeTaintsPolicy: Literal["Honor", "Ignore"] | None = Field(
        default=None, description="Whether nodes whose taints the pod doesn't tolerate count."
    )

    @rule
    def kubernetes_accepts_it(self) -> Iterator[Problem]:
        yield from _refusals(LabelSelector, self.labelSelector, "labelSelector")
        if self.minDomains and self.whenUnsatisfiable != "DoNotSchedule":
            yield Problem(("minDomains",), "only applies to DoNotSchedule; remove it")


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
