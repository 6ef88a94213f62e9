"""Changes that part a stack from its state, its region or its cluster."""

from collections.abc import Iterator
from typing import Any

from kubesynth.changes.comparison import Comparison
from kubesynth.changes.documents import Stack, type_of
from kubesynth.changes.forecast import Forecast
from kubesynth.changes.records import is_regional
from kubesynth.changes.risk import Risk
from kubesynth.changes.rules.access import account_of
from kubesynth.changes.rules.delivery import stacks_handed_to_kubectl
from kubesynth.changes.trees import at, entries
from kubesynth.output.files import TERRAFORM_DIR
from kubesynth.terraform.blocks import GUARD
from kubesynth.terraform.references import is_fixed

# The settings, of any backend, that say where the state is. The rest say how to reach it.
_LOCATION = (
    *("address", "bucket", "container_name", "hostname", "key", "organization", "path", "prefix"),
    *("schema_name", "secret_suffix", "storage_account_name", "workspace_key_prefix", "workspaces"),
    *("endpoint", "endpoints"),
)
_CLUSTER = ("host", "config_path", "config_paths", "config_context", "config_context_cluster")
# The settings that say where a provider works, and what it may reach when one changes.
TARGETS = {
    "aws": ("account", ("profile", "assume_role.role_arn")),
    "google": ("project, and so another cluster", ("project",)),
    "helm": ("cluster", tuple(f"kubernetes.{key}" for key in _CLUSTER)),
    "kubernetes": ("cluster", _CLUSTER),
}
_FOLLOWING_THE_NAME = {
    ("aws_eks_cluster.", "name"): "cluster_name",
    ("data.google_container_cluster.", "name"): "cluster_name",
    ("provider.helm", "kubernetes.config_context"): "kubeconfig_context",
    ("provider.kubernetes", "config_context"): "kubeconfig_context",
}


def removed_stack(comparison: Comparison) -> Iterator[Risk]:
    """Terraform never sees a stack that is gone, so nothing destroys or updates its resources."""
    handed_over = stacks_handed_to_kubectl(comparison)
    gone = {n: comparison.old.stacks[n] for n in comparison.removed_stacks if n not in handed_over}
    problem = "the stack is removed, but what it deployed stays, with nothing to manage it"
    for name, stack in gone.items():
        if any(other in gone for other in stack.needs):
            yield Risk(
                problem, "It depends on another removed stack, whose steps cover it.", place=name
            )
        else:
            order = _with_dependents(name, gone)
            yield _removal(problem, {other: gone[other] for other in order}, name)
    for name, former in comparison.renamed.items():
        yield from _rename(comparison.forecasts[name], former)


def _with_dependents(name: str, stacks: dict[str, Stack]) -> list[str]:
    """Those that depend on it come first, since they can't be destroyed without it."""
    dependents = [other for other, stack in stacks.items() if name in stack.needs]
    return [*(found for other in dependents for found in _with_dependents(other, stacks)), name]


def _removal(problem: str, stacks: dict[str, Stack], place: str) -> Risk:
    advice, steps = "If that is meant to go, run these before you synthesize.", []
    if any(GUARD in stack.resources for stack in stacks.values()):
        advice = (
            "If that is meant to go, first put it back with deletion_protection set to false, "
            "synthesize, and run these. Then remove it again."
        )
    kept = {name: _protected(stack) for name, stack in stacks.items()}
    for name, addresses in kept.items():
        steps.append(_terraform(name, "init"))
        steps += [_terraform(name, f"state rm {' '.join(addresses)}")] if addresses else []
        steps.append(_terraform(name, "destroy"))
    if any(kept.values()):
        advice += " What `state rm` names, such as the log tables, stays until you delete it."
    return Risk(problem, advice, steps, place=place)


def _protected(stack: Stack) -> list[str]:
    """What would fail a destroy, whatever deletion_protection says."""
    return [
        address
        for address, body in stack.resources.items()
        if at(body, "lifecycle.prevent_destroy")
        and (address in stack.users_own or GUARD not in stack.resources)
    ]


def _terraform(stack: str, command: str) -> str:
    return f"terraform -chdir={TERRAFORM_DIR}/stacks/{stack} {command}"


def _rename(forecast: Forecast, former: str) -> Iterator[Risk]:
    name, location = forecast.name, _location(forecast.old)
    if location == _location(forecast.new) and (location["key"] or location["path"]):
        return
    copy = f"{former}.copy.tfstate"
    pins = " and ".join(f"{option} to {value}" for option, value in _pins(forecast).items())
    yield Risk(
        f"the stack is removed, or renamed to {name}. Under a new name it finds no state, and "
        "would create everything a second time",
        f"Keep the old name. Or {f'set {pins}, which followed the name, and ' * bool(pins)}move "
        "the state. If the stack is meant to go, remove it in a change of its own.",
        [
            "# Before you synthesize:",
            _terraform(former, "init"),
            _terraform(former, f"state pull > {copy}"),
            "# Afterwards:",
            _terraform(name, "init"),
            _terraform(name, f"state push - < {copy} && rm {copy}"),
        ],
        place=former,
    )


def renamed_cluster(comparison: Comparison) -> Iterator[Risk]:
    """In a config file, the cluster's name follows its key unless it is given."""
    for name, former in comparison.renamed.items():
        if pinned := _pins(comparison.forecasts[name]).get("cluster_name"):
            yield Risk(
                f"the stack seems to be {former} renamed, and its cluster gets another name. With "
                "the old state, that loses the cluster and everything in it",
                f"Set cluster_name to {pinned}. If this is another cluster, add it in a change of "
                "its own.",
                place=name,
            )


def _pins(forecast: Forecast) -> dict[str, str]:
    """The options that must be given the value which they took from the old name."""
    pins = {}
    for address, old in forecast.old.blocks.items():
        for (start, path), option in _FOLLOWING_THE_NAME.items():
            was = at(old, path) if address.startswith(start) else None
            if is_fixed(was) and at(forecast.new.blocks.get(address), path) not in (was, None):
                pins[option] = str(was)
    return pins


def moved_state(forecast: Forecast) -> Iterator[Risk]:
    """At a new location Terraform finds no state, and plans to create everything again."""
    old, new = _location(forecast.old), _location(forecast.new)
    if changed := [key for key in old | new if old.get(key) != new.get(key)]:
        what = f"a new {' and '.join(changed)}"
        if "backend" in changed:
            what = f"{old['backend']} to {new['backend']}"
        yield Risk(
            f"the state moves ({what}). Without it, Terraform "
            "would create everything a second time",
            "Run `terraform init` in the stack's folder before you synthesize. Afterwards run this "
            "there, and never -reconfigure:",
            ["terraform init -migrate-state"],
            explains=[("terraform", "backend cloud")],
        )


def other_region(forecast: Forecast) -> Iterator[Risk]:
    """The AWS provider records each resource's region, so its own applies only to new ones."""
    for address, _, body in forecast.kept():
        if not is_regional(type_of(address)) or at(body, "region"):
            continue
        old = at(forecast.old.provider_of(forecast.origin[address]), "region")
        new = at(forecast.new.provider_of(address), "region")
        # An unset region comes from the environment.
        if old and new and forecast.difference("region", old, new):
            yield Risk(
                f"the region changes from {old} to {new}. Terraform moves nothing: it leaves what "
                "exists in the old region, and puts whatever it creates or replaces in the new one",
                "Undo the change. To move, add a second stack in the new region and copy the data.",
            )
            return


def other_target(forecast: Forecast) -> Iterator[Risk]:
    """The output can't tell a renamed context from another cluster, so this only warns."""
    reported = set()
    for name, old, new in _providers(forecast):
        if name == "aws" and account_of(old) and account_of(new):
            continue
        target, keys = TARGETS.get(name, ("", ()))
        causes = [forecast.difference(key, at(old, key), at(new, key)) for key in keys]
        # A host that follows a new cluster is that cluster's error.
        changed = [cause.argument for cause in causes if cause and not cause.follows]
        if not changed or target in reported:
            continue
        reported.add(target)
        problem = (
            f"gets a new {' and '.join(changed)}, so it may now reach another {target}. Terraform "
            "would create everything there, and forget what it put in the old one, volumes included"
        )
        advice = "If it is not the same one, add a stack with a name of its own."
        if len(changed) == 1 and changed[0].endswith("config_context") and not at(old, changed[0]):
            problem = (
                "now names its context, where it took the current one. If that context is another "
                "cluster's, Terraform would create everything there, and if there is none of that "
                "name, the plan fails"
            )
            advice = (
                "Set kubeconfig_context to the context that you have applied this stack with, "
                "unless that is the cluster's name or the only one in a kubeconfig of its own."
            )
        yield Risk(f"the {name} provider {problem}", advice, warning=True, subject=name)


def _providers(forecast: Forecast) -> Iterator[tuple[str, Any, Any]]:
    """Each provider's name, with its old and new settings. A resource may also change provider."""
    for address, old in forecast.old.blocks.items():
        if address.startswith("provider.") and address in forecast.new.blocks:
            yield address.split(".")[1], old, forecast.new.blocks[address]
    for address, old, new in forecast.kept():
        if at(old, "provider") != at(new, "provider"):
            before = forecast.old.provider_of(forecast.origin[address])
            yield address.partition("_")[0], before, forecast.new.provider_of(address)


def _location(stack: Stack) -> dict[str, Any]:
    settings = stack.blocks.get("terraform")
    kind, backend = next(entries(at(settings, "backend")), ("local", None))
    if cloud := at(settings, "cloud"):
        kind, backend = "cloud", cloud
    return {"backend": kind} | {key: at(backend, key) for key in _LOCATION}
