"""The chart's values that have no option, as patches. One that changes nothing gives none."""

from typing import Any

from kubesynth.adopt.helm_values.transfer import Transfer
from kubesynth.core.trees import dig
from kubesynth.errors import OptionPath
from kubesynth.hcloud.chart_names import DRIVER, DRIVER_CONTAINER, SIDECARS
from kubesynth.kubernetes.manifest import Manifest
from kubesynth.kubernetes.patches import target_of

_POD = ("spec", "template", "spec")
_POD_FIELDS = {
    "controller": ("initContainers", "terminationGracePeriodSeconds", "schedulerName"),
    # The option adds to tolerations that admit every node, where the chart's value replaces them.
    "node": (
        "initContainers",
        "terminationGracePeriodSeconds",
        "serviceAccountName",
        "tolerations",
    ),
}
_DRIVER_FIELDS = {
    "customLivenessProbe": "livenessProbe",
    "customReadinessProbe": "readinessProbe",
    "customStartupProbe": "startupProbe",
    "lifecycleHooks": "lifecycle",
}
# What the chart gives by default, and our objects have no other way to say.
_DEFAULTS: dict[OptionPath, object] = {
    ("controller", "rbac", "create"): True,
    ("controller", "podDisruptionBudget", "minAvailable"): 1,
    ("serviceAccount", "create"): True,
    ("metrics", "serviceMonitor", "honorLabels"): False,
    ("fullnameOverride",): "hcloud-csi",
    ("nameOverride",): "hcloud-csi",
    **{
        (role, *path): port
        for role in SIDECARS
        for path, port in (
            (("containerPorts", "metrics"), 9189),
            (("containerPorts", "healthz"), 9808),
            (("service", "ports", "metrics"), 9189),
        )
    },
}


def carry_patches(transfer: Transfer) -> None:
    transfer.settle(*(path for path, value in _DEFAULTS.items() if transfer.get(path) == value))
    for role in SIDECARS:
        _containers(transfer, role)
        _driver(transfer, role)
        _pod(transfer, role)
    _token_file(transfer)
    account = _Patcher(transfer, "ServiceAccount")
    for name, path in (
        ("annotations", ("metadata", "annotations")),
        ("automountServiceAccountToken", ("automountServiceAccountToken",)),
    ):
        account.copy(("serviceAccount", name), path)
    _Patcher(transfer, "ClusterRole").append(("controller", "rbac", "rules"), ("rules",))


class _Patcher:
    """Patches one object, or one container in it."""

    def __init__(self, transfer: Transfer, kind: str, container: str | None = None) -> None:
        self._transfer = transfer
        self._kind = kind
        self._root: OptionPath = ()
        self._guard: list[Manifest] = []
        if container:
            names = [dig(item, "name") for item in self.now((*_POD, "containers"))]
            self._root = (*_POD, "containers", names.index(container))
            self._guard = [{"op": "test", "path": self.pointer(("name",)), "value": container}]

    def now(self, path: OptionPath) -> Any:
        return dig(self._transfer.object(self._kind), *self._root, *path)

    def copy(self, source: OptionPath, path: OptionPath) -> None:
        if (value := self._transfer.given(source)) is not None:
            self.set([source], path, value)

    def set(self, sources: list[OptionPath], path: OptionPath, value: Any) -> None:
        """None removes what is there."""
        if self.now(path) == value:
            self._transfer.settle(*sources)
        elif value is None:
            self.add(sources, {"op": "remove", "path": self.pointer(path)})
        else:
            self.add(sources, {"op": "add", "path": self.pointer(path), "value": value})

    def append(self, source: OptionPath, path: OptionPath) -> None:
        for place, item in self._transfer.items(source):
            self.add([place], {"op": "add", "path": self.pointer((*path, "-")), "value": item})

    def add(self, sources: list[OptionPath], *operations: Manifest) -> None:
        target = target_of(self._transfer.object(self._kind))
        earlier = self._transfer.options.get("patches", {}).get(target, [])
        guard = [test for test in self._guard if test not in earlier]
        self._transfer.carry(sources, ("patches", target), [*guard, *operations], extend=True)

    def pointer(self, path: OptionPath) -> str:
        return "".join(f"/{key}" for key in (*self._root, *path))


def _containers(transfer: Transfer, role: str) -> None:
    kind = transfer.workload(role)["kind"]
    running = [dig(item, "name") for item in _Patcher(transfer, kind).now((*_POD, "containers"))]
    for name, container in {DRIVER: DRIVER_CONTAINER, **SIDECARS[role]}.items():
        if container not in running:  # Some 1.x releases have fewer sidecars.
            continue
        patcher, image = _Patcher(transfer, kind, container), (role, "image", name)
        repository, tag = transfer.given((*image, "name")), transfer.given((*image, "tag"))
        own_repository, _, own_tag = patcher.now(("image",)).partition("@")[0].rpartition(":")
        if tag is None and transfer.has((*image, "tag")):  # The name then holds the tag.
            wanted = repository or own_repository
        elif tag is None or ".Chart." in str(tag):
            wanted = f"{repository or own_repository}:{own_tag}"
        else:
            wanted = f"{repository or own_repository}:{tag}"
        # A patch must not bring in the driver that the options refused.
        if (repository or tag) and not transfer.is_left((*image, "tag")):
            patcher.set([(*image, "name"), (*image, "tag")], ("image",), wanted)
        patcher.copy((*image, "pullPolicy"), ("imagePullPolicy",))
        if resources := transfer.resources(role, name):
            patcher.set([(role, "resources", name)], ("resources",), resources)


def _driver(transfer: Transfer, role: str) -> None:
    driver = _Patcher(transfer, transfer.workload(role)["kind"], DRIVER_CONTAINER)
    _switchable(transfer, driver, (role, "livenessProbe"), ("livenessProbe",))
    for name, field in _DRIVER_FIELDS.items():
        driver.copy((role, name), (field,))
    driver.append((role, "extraVolumeMounts"), ("volumeMounts",))


def _pod(transfer: Transfer, role: str) -> None:
    workload = _Patcher(transfer, transfer.workload(role)["kind"])
    strategy = "strategy" if role == "controller" else "updateStrategy"
    if isinstance(given := transfer.given((role, "updateStrategy")), dict):
        wanted = {"type": "RollingUpdate"} | given
        workload.set([(role, "updateStrategy")], ("spec", strategy), wanted)
    _switchable(transfer, workload, (role, "podSecurityContext"), (*_POD, "securityContext"))
    for name in _POD_FIELDS[role]:
        workload.copy((role, name), (*_POD, name))
    tolerations = (role, "tolerations")
    if role == "node" and transfer.has(tolerations) and not transfer.given(tolerations):
        workload.set([tolerations], (*_POD, "tolerations"), None)
    workload.append((role, "sidecars"), (*_POD, "containers"))
    workload.append((role, "extraVolumes"), (*_POD, "volumes"))


def _switchable(
    transfer: Transfer, patcher: _Patcher, source: OptionPath, path: OptionPath
) -> None:
    """A mapping that Helm lays over its default, and that `enabled: false` removes."""
    if isinstance(given := transfer.given(source), dict):
        merged = (patcher.now(path) or {}) | given
        wanted = {key: value for key, value in merged.items() if value is not None}
        patcher.set([source], path, wanted if wanted.pop("enabled", True) else None)


def _token_file(transfer: Transfer) -> None:
    source = ("controller", "hcloudToken", "file")
    if file := transfer.given(source):
        driver = _Patcher(transfer, transfer.workload("controller")["kind"], DRIVER_CONTAINER)
        index = [item["name"] for item in driver.now(("env",))].index("HCLOUD_TOKEN")
        place = driver.pointer(("env", index))
        driver.add(
            [source],
            {"op": "test", "path": f"{place}/name", "value": "HCLOUD_TOKEN"},
            {"op": "replace", "path": place, "value": {"name": "HCLOUD_TOKEN_FILE", "value": file}},
        )
