"""What runs on an EKS cluster: its addons, its Helm releases, and the agent with its secrets."""

import base64

from kubesynth.addons.spec import Adoption, chart_records
from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.release_values import chart_of, sensitive_value, values_of
from kubesynth.adopt.state.systems.roles import take_role
from kubesynth.adopt.state.takeover import Takeover
from kubesynth.catalog.charts import AGENT, AUTOSCALER, EFS_CSI_DRIVER
from kubesynth.catalog.eks import NEWEST_KUBERNETES
from kubesynth.catalog.env0 import STATE_KEY_VALUE, TOKEN_VALUE
from kubesynth.core.trees import leaves
from kubesynth.core.versions import KubernetesVersion
from kubesynth.terraform.blocks import Block

_CORE_ADDONS = ("coredns", "kube-proxy", "vpc-cni")
_FOLLOW_THE_CLUSTER = (
    "The addons' versions of today. Remove them when you upgrade the cluster, so that the addons "
    "follow it."
)
AGENT_RELEASE = "helm_release.agent"
_LOSES_STATE = "Without it, the agent looks for the environments' state elsewhere, and loses it."


def take_add_ons(takeover: Takeover, state: State, cluster: Deployed, oidc: Deployed) -> None:
    _take_eks_addons(takeover, state, cluster)
    _take_autoscaler(takeover, state, cluster, oidc)
    if takeover.options["create_efs_storage"]:
        _take_efs_driver(takeover, state, oidc)
    for chart, record in chart_records().items():
        if record.adoption and (release := _release_on(state, cluster, chart)):
            _take_as_recorded(takeover, release, record.adoption)


def _release_on(state: State, cluster: Deployed, chart: str) -> Deployed | None:
    """A release names no cluster, so where there are several, the closest one has it."""
    clusters = [old for old in state.managed if old.type == "aws_eks_cluster"]
    clusters += [old for old in state.data if old.type == "google_container_cluster"]
    # The modules' guide names an agent's pool after its cluster.
    pools = [pool["name"] for pool in state.all("env0_agent_pool") if chart == AGENT.name]
    found = []
    for release in state.all("helm_release"):
        if chart_of(release) == chart:
            ranks = {
                c: (release.depends_on(c), release.closeness(c), c["name"] in pools)
                for c in clusters
            }
            best = [c for c in clusters if ranks[c] == max(ranks.values())]
            if best == [cluster]:
                found.append(release)
            elif cluster in best:
                state.reasons[release] = "nothing in the state tells which cluster it is on"
    return found[0] if found else None


def _take_eks_addons(takeover: Takeover, state: State, cluster: Deployed) -> None:
    for addon in state.beside(cluster, "aws_eks_addon", cluster_name=cluster["name"]):
        name = addon["addon_name"].replace("-", "_")
        takeover.move(addon, f"eks_{name}")
        option, version = f"{name}_version", addon["addon_version"]
        if addon["addon_name"] not in _CORE_ADDONS:
            takeover.options.setdefault("addons", {})[addon["addon_name"]] = {"version": version}
            takeover.comments["addons"] = _FOLLOW_THE_CLUSTER
            continue
        takeover.options[option], takeover.comments[option] = version, _FOLLOW_THE_CLUSTER
        unset = ("service_account_role_arn", "configuration_values")
        gained = takeover.changes[f"aws_eks_addon.eks_{name}"] = [n for n in unset if not addon[n]]
        if name == "vpc_cni" and unset[0] in gained:
            takeover.restarts.append(
                "The aws-node pods, one by one, which get a role of their own."
            )


def _release_and_role(state: State, chart: str, oidc: Deployed) -> tuple[Deployed, Deployed] | None:
    """The release whose values name a role that trusts this cluster."""
    for release in state.all("helm_release"):
        if chart_of(release) == chart:
            named = [value for _, value in leaves(values_of(release))]
            for role in state.all("aws_iam_role"):
                if role["arn"] in named and oidc["arn"] in role["assume_role_policy"]:
                    return release, role
    return None


def _take_autoscaler(takeover: Takeover, state: State, cluster: Deployed, oidc: Deployed) -> None:
    found = _release_and_role(state, AUTOSCALER.name, oidc)
    if found is None:
        takeover.options["autoscaling"] = "none"
        takeover.comments["autoscaling"] = "The state had no autoscaler. Remove this to get one."
        return
    release, role = found
    takeover.move(release, "autoscaler")
    takeover.releases[release] = "autoscaler_helm_values"
    take_role(takeover, state, role, "autoscaler", {})
    # Otherwise the chart follows the cluster: the module's may be for another version.
    takeover.changes["helm_release.autoscaler"] = ["version"]
    if KubernetesVersion.parse(cluster["version"]) > NEWEST_KUBERNETES:
        takeover.options["cluster_autoscaler_chart_version"] = release["version"]
        takeover.options["cluster_autoscaler_image_tag"] = f"v{cluster['version']}.0"


def _take_efs_driver(takeover: Takeover, state: State, oidc: Deployed) -> None:
    if found := _release_and_role(state, EFS_CSI_DRIVER.name, oidc):
        release, role = found
        takeover.take_release(release, "csi_driver")
        take_role(takeover, state, role, "csi_driver", {"AmazonEFSCSIDriverPolicy": "csi_driver"})


def _take_as_recorded(takeover: Takeover, release: Deployed, adoption: Adoption) -> None:
    takeover.options |= adoption.options(release["version"], values_of(release))
    takeover.take_release(release, adoption.name)
    if str(release["repository"]).rstrip("/") == adoption.former_repository:
        takeover.changes[takeover.moves[release].address] = ["repository"]


def take_agent(takeover: Takeover, state: State, cluster: Deployed) -> None:
    release = _release_on(state, cluster, AGENT.name)
    values = values_of(release) if release else {}
    if not (release and values.get(TOKEN_VALUE)):
        takeover.options["install_agent"] = False
        takeover.comments["install_agent"] = (
            "This stack took over no agent. Without this, it creates a pool and installs one."
        )
        if release:
            state.reasons[release] = (
                f"it has no {TOKEN_VALUE}, with which kubesynth's agent signs in"
            )
        return
    takeover.take_release(release, "agent")
    takeover.options["agent_namespace"] = release["namespace"]
    _take_token(takeover, state, str(values[TOKEN_VALUE]))
    if STATE_KEY_VALUE in values and not takeover.options["create_efs_storage"]:
        key = str(values[STATE_KEY_VALUE])
        if password := _password_of(state, key):
            takeover.move(password, "agent_state_key")
        else:
            takeover.options["state_key_variable"] = takeover.secret("state_key", key)


def keep_where_the_state_is(takeover: Takeover, state: State, block: Block) -> None:
    """kubesynth gives the agent a key or EFS. The modules also allow both, or neither."""
    release = takeover.deployed_at(AGENT_RELEASE)
    key = values_of(release).get(STATE_KEY_VALUE) if release else None
    others = [item for item in block["set_sensitive"] if item["name"] != STATE_KEY_VALUE]
    if (key is None) == (others == block["set_sensitive"]):
        return
    reason = f"The agent has no state key, and uses a volume. {_LOSES_STATE}"
    if key is not None:
        reason = f"The agent has a state key beside EFS. {_LOSES_STATE}"
        if password := _password_of(state, str(key)):
            address = takeover.keep(password, "agent_state_key", f"The state key. {_LOSES_STATE}")
            reference = f"base64encode({address}.result)"
        else:
            reference = takeover.declared_secret("state_key", str(key))
        others.append(sensitive_value(STATE_KEY_VALUE, reference))
    takeover.override(AGENT_RELEASE, "set_sensitive", others, reason)


def _take_token(takeover: Takeover, state: State, token: str) -> None:
    secret = state.first("env0_agent_secret", secret=token)
    pool = secret and state.first("env0_agent_pool", id=secret["agent_id"])
    if not pool:
        takeover.options["agent_token_variable"] = takeover.secret("agent_token", token)
        return
    takeover.move(pool, "agent")
    takeover.move(secret, "agent")
    if secret and secret["description"]:
        takeover.options["agent_token_rotation"] = secret["description"]
        takeover.comments["agent_token_rotation"] = "Any other text, or none, replaces the token."
    if pool["name"] != takeover.options["cluster_name"]:
        takeover.options["agent_pool_name"] = pool["name"]
    for link in state.all("env0_agent_project_assignment", agent_id=pool["id"]):
        takeover.move(link, f"agent_{link['project_id']}")
        takeover.options.setdefault("project_ids", []).append(link["project_id"])


def _password_of(state: State, key: str) -> Deployed | None:
    for password in state.all("random_password"):
        if base64.b64encode(str(password["result"]).encode()).decode() == key:
            return password
    return None
