"""What `kubesynth diff` says of changes to Karpenter's three releases."""

from kubesynth.addons.spec import Danger, DiffRules

_REACHES_NEW_NODES = Danger(
    "Only new nodes get it, since Karpenter never replaces a node that has pods",
    "To retire the others as their deployments end, run "
    "`kubectl delete nodeclaims --selector karpenter.sh/nodepool=deployment --wait=false`.",
)

CONTROLLER_RULES = DiffRules(
    on_removal=Danger(
        "Nothing ends the instances that it started, and they go on costing money",
        "Delete every NodePool first, and apply once `kubectl get nodeclaims` lists none.",
        steps=["kubectl delete nodepools --all", "kubectl get nodeclaims"],
        error=True,
    ),
    on_upgrade=Danger(
        "A new release of Karpenter may need steps of its own",
        "Read its upgrade guide, up to the new version.",
    ),
)
CRD_RULES = DiffRules(
    on_removal=Danger(
        "Every NodePool and EC2NodeClass goes with it, also your own",
        "Save those that you still need.",
    )
)
NODE_RULES = DiffRules(
    on_removal=Danger(
        "Its nodes end once their deployments have, and no deployment starts in the meantime",
        "Apply while no deployment runs, and check that a node group has room for them.",
    ),
    on_change={
        **{
            f"nodeClass.spec.{field}": _REACHES_NEW_NODES
            for field in ("amiSelectorTerms", "blockDeviceMappings", "userData")
        },
        "nodeClass.spec.securityGroupSelectorTerms": _REACHES_NEW_NODES,
        "nodePool.spec.template": _REACHES_NEW_NODES,
    },
)
