"""Gives a chart or Kyverno a stack of its own, and points that stack at its cluster."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, cast

from constructs import Construct, IConstruct

from kubesynth.core.component import project_of
from kubesynth.core.tokens import is_token
from kubesynth.delivery.options import USUAL_KUBECONFIG, DestinationOptions
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.bindings import helm, kubernetes
from kubesynth.terraform.core import App, TerraformStack
from kubesynth.terraform.stack import Stack
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.addons.kyverno.add_on import Kyverno
    from kubesynth.aws.stack import AwsAgentStack

NEEDS_A_STACK = "needs a stack; use project.cluster(name) or a cdktf App as scope"


def is_in_stack(scope: Construct) -> bool:
    return any(isinstance(parent, TerraformStack) for parent in scope.node.scopes)


def can_hold_stack(scope: Construct) -> bool:
    return isinstance(scope.node.root, App) or project_of(scope) is not None


def cluster_of(scope: Construct) -> str | None:
    """The name in `project.cluster(name)`, for that scope and those under it."""
    return None if isinstance(scope.node.root, App) else scope.node.path.partition("/")[0]


def new_stack(scope: Construct, id: str, options: DestinationOptions) -> Stack:
    project = project_of(scope)
    if project and cluster_of(scope):
        scope, id = project.terraform, "-".join([*scope.node.path.split("/"), id])
        if scope.node.try_find_child(id):
            raise InputError(f"its stack would be {id!r}, which exists; choose another id")
    return Stack(scope, id, options)


def is_agent(construct: object) -> bool:
    """The class is in a layer above this one."""
    return isinstance(construct, Stack) and hasattr(type(construct), "connect_other_stack")


def check_agent(options: DestinationOptions) -> None:
    if not (options.agent is None or is_agent(options.agent)):
        kind = type(options.agent).__name__
        raise InputError([Problem(("agent",), f"is a {kind}; give the AwsAgentStack itself")])


def agents_in(scope: Construct) -> list["AwsAgentStack"]:
    project = project_of(scope)
    app = project.terraform if project else scope.node.root
    return [cast("AwsAgentStack", stack) for stack in _stacks_under(app) if is_agent(stack)]


def agent_beside(scope: Construct) -> "AwsAgentStack | None":
    """The one whose id is the name of the scope's cluster, or else whose `cluster_name` is."""
    if (name := cluster_of(scope)) is None:
        return None
    agents = [agent for agent in agents_in(scope) if "options" in vars(agent)]
    found = [agent for agent in agents if agent.node.id == name] or [
        agent for agent in agents if agent.options.cluster_name == name
    ]
    if len(found) > 1:
        stacks = " and ".join(agent.node.id for agent in found)
        message = f"is unset, and {stacks} each have a cluster named {name}; give one of them"
        raise InputError([Problem(("agent",), message)])
    return found[0] if found else None


def kyvernos_in(stack: Construct) -> list["Kyverno"]:
    """All those of the stack's app. Each adds itself."""
    found: list[Kyverno] = vars(stack.node.root).setdefault("_kyvernos", [])
    return found


def kubeconfig_settings(options: DestinationOptions, cluster: str | None) -> dict[str, Any]:
    """For the helm and kubernetes providers. Given no context, they would take the current one."""
    path, context = options.kubeconfig()
    if context is None and path != USUAL_KUBECONFIG:
        # Installers write a file for one cluster, and call its context `default` or the like.
        file = f"yamldecode(file(pathexpand({_as_argument(path)})))"
        fallback = _as_argument(cluster or "kubeconfig_context is unset")
        chosen = f"${{try(one({file}.contexts).name, {fallback})}}"
    elif name := context or cluster:
        chosen = literal(name)
    else:
        message = (
            "is unset, and nothing else says which cluster this is for; give the name that "
            "`kubectl config get-contexts` shows for it, or use project.cluster(name) as the scope"
        )
        raise InputError([Problem(("kubeconfig_context",), message)])
    return {"config_path": literal(path), "config_context": chosen}


def _as_argument(text: str) -> str:
    return f'"{text}"' if is_token(text) else json.dumps(literal(text), ensure_ascii=False)


def connect(
    stack: Stack,
    options: DestinationOptions,
    provider: Literal["helm", "kubernetes"],
    cluster: str | None,
) -> None:
    if options.agent is None:
        kubeconfig = kubeconfig_settings(options, cluster)
        if provider == "helm":
            settings = helm.provider.HelmProviderKubernetes(**kubeconfig)
            stack.provider("helm", helm.provider.HelmProvider, kubernetes=settings)
        else:
            stack.provider("kubernetes", kubernetes.provider.KubernetesProvider, **kubeconfig)
    elif "eks" in vars(options.agent):  # Otherwise its errors are gathered, and nothing is written.
        options.agent.connect_other_stack(stack)
        stack.add_dependency(options.agent)


def _stacks_under(scope: IConstruct) -> Iterable[TerraformStack]:
    for child in scope.node.children:
        yield from [child] if isinstance(child, TerraformStack) else _stacks_under(child)
