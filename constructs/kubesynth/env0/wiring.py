"""The agent's Kubernetes Secrets, and its proxy and CA, for which its chart has its own values."""

from collections.abc import Sequence
from typing import Any

from kubesynth.addons.egress import certificate_files, no_proxy, proxy_url, with_values
from kubesynth.addons.egress_options import Egress
from kubesynth.addons.secrets import Secrets, secret_variable
from kubesynth.addons.spec import HelmRelease
from kubesynth.core.tokens import is_list_token, is_token
from kubesynth.env0.options import PRIVATE_CA_SECRET, Env0AgentOptions
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.core import Fn, TerraformResource, Token
from kubesynth.terraform.part import Part

# The chart's Service, whose short name has no domain to match.
_TRIGGER_SERVICE = "agent-trigger"
_REVISION = "kubesynth/secrets-revision"


def wired(
    part: Part,
    release: HelmRelease,
    options: Env0AgentOptions,
    egress: Egress | None,
    after: Sequence[TerraformResource],
) -> tuple[HelmRelease, dict[str, str]]:
    """The release, and more values for it that must stay hidden."""
    secrets = Secrets(part, "", release.namespace, after, creating_release=release.name)
    for name, variables in options.agent_secrets.items():
        data = {
            key: secret_variable(part, variable, f"The {key} of the Secret {name}").string_value
            for key, variable in variables.items()
        }
        if data:
            secrets.add(name, data)
    values: dict[str, Any] = {}
    hidden: dict[str, str] = {}
    if egress and release.name not in egress.exempt:
        if url := proxy_url(part, egress):
            unset = [key for key in ("httpProxy", "httpsProxy") if not options.sets_value(key)]
            place = hidden if egress.proxy_login_variable else values
            place |= dict.fromkeys(unset, url)
            service = (_TRIGGER_SERVICE, f"{_TRIGGER_SERVICE}.{release.namespace}")
            values["noProxy"] = no_proxy(egress, *service)
            if "noProxy" in release.user_values:  # Alone, it would cut off the API server.
                hosts = [values["noProxy"], *_hosts(release.user_values["noProxy"])]
                joined = {**release.user_values, "noProxy": ",".join(filter(None, hosts))}
                release = release.model_copy(update={"user_values": joined})
        if files := certificate_files(egress):
            secrets.add(PRIVATE_CA_SECRET, files)
            values["customCertificates"] = [PRIVATE_CA_SECRET]
    if secrets.added:
        values["agentAdditionalAnnotations"] = {_REVISION: secrets.revision()}
    return with_values(part, release, values), hidden


def _hosts(given: Any) -> list[str]:
    """The user's `noProxy`, as pieces of text to join with commas."""
    if isinstance(given, list | tuple):
        if is_list_token(given):
            return [Fn.join(",", list(given))]
        return [host for item in given for host in _hosts(item)]
    if isinstance(given, str | None):
        return [given or ""]
    if is_token(given):
        return [Token.as_string(given)]
    message = f"holds a {type(given).__name__}; give hosts as text, such as a.example.com"
    raise InputError([Problem(("agent_helm_values", "noProxy"), message)])
