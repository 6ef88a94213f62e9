"""The env zero agent: its pool, its secrets and its Helm release."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from constructs import Construct

from kubesynth.addons.egress import certificate_files, egress_of, no_proxy, proxy_url, with_values
from kubesynth.addons.egress_options import Egress
from kubesynth.addons.helm import WAIT_ONLY_TO_INSTALL, add_release, set_text
from kubesynth.addons.secrets import Secrets, secret_variable
from kubesynth.addons.spec import HelmRelease
from kubesynth.catalog.charts import AGENT
from kubesynth.catalog.env0 import SERVICE_ACCOUNT_VALUE, STATE_KEY_VALUE, TOKEN_VALUE
from kubesynth.core.component import takes_options
from kubesynth.core.tokens import is_list_token, is_token
from kubesynth.env0.options import DEPLOYMENT_SERVICE_ACCOUNT, PRIVATE_CA_SECRET, Env0AgentOptions
from kubesynth.errors import InputError, Problem
from kubesynth.terraform.bindings import kubernetes, random
from kubesynth.terraform.core import (
    Fn,
    TerraformResource,
    TerraformResourceLifecycle,
    TerraformVariable,
    Token,
)
from kubesynth.terraform.part import Guard, Part
from kubesynth.terraform.providers import (
    AgentPool,
    AgentProjectAssignment,
    AgentSecret,
    Env0Provider,
)
from kubesynth.terraform.text import literal

if TYPE_CHECKING:
    from kubesynth.terraform.resource_types.helm_release import Release
    from kubesynth.terraform.resource_types.kubernetes_service_account_v1 import ServiceAccountV1
    from kubesynth.terraform.resource_types.random_password import Password

# The chart's Service, whose short name has no domain to match.
_TRIGGER_SERVICE = "agent-trigger"
_REVISION = "kubesynth/secrets-revision"


class Env0Agent(Part):
    """Installs on the cluster of the stack's helm provider."""

    release: "Release"
    # Only with a pool.
    secret: AgentSecret
    # Only where the key is generated.
    state_key: "Password"

    @takes_options(Env0AgentOptions)
    def __init__(self, scope: Construct, id: str, options: Env0AgentOptions) -> None:
        super().__init__(scope, id)
        self._options = options
        self.variables: dict[str, TerraformVariable] = {}
        self.pool: AgentPool | None = None
        secrets = {TOKEN_VALUE: self._token()}
        if options.hosted_state:
            secrets[STATE_KEY_VALUE] = self._state_key()
        for path, name in options.agent_secret_variables.items():
            secrets[literal(path)] = self._secret_variable(name, f"The agent's {literal(path)}")

        annotations = options.service_account_annotations
        values = {} if annotations is None else {SERVICE_ACCOUNT_VALUE: DEPLOYMENT_SERVICE_ACCOUNT}
        release = HelmRelease(
            name="env0-agent",
            namespace=options.agent_namespace,
            repository=AGENT.repository,
            chart=AGENT.name,
            version=options.agent_chart_version,
            values=values,
            user_values=options.agent_helm_values,
        )
        cluster = self.target_cluster
        add_ons = [ready for ready in cluster.before_agent if ready not in options.depends_on]
        after = [*options.depends_on, *add_ons]
        if (egress := egress_of(self, options.egress)) or options.agent_secrets:
            release, hidden = _wired(self, release, options, egress, after)
            secrets |= hidden
        self.release = add_release(
            self,
            release,
            secrets=secrets,
            egress=options.egress,
            depends_on=after or None,
            # Finished Jobs, which are no part of the release, hold its volume claim, so an
            # uninstall that waits never ends.
            **({} if options.hosted_state else WAIT_ONLY_TO_INSTALL),
        )
        cluster.run_agent(self.release)
        self.service_account = None if annotations is None else self._add_account(annotations)
        if self.pool:
            self._assign_projects(self.pool)
        self._guard_the_state()

    def _guard_the_state(self) -> None:
        """Reads the release itself, so it also sees an override, and a variable's new value."""
        release = self.release.fqn
        # Not the whole name, so that a search for it finds only the stacks that have a key.
        is_key = f'endswith(secret.name, "{STATE_KEY_VALUE.removeprefix("env0")}")'
        keys = f"[for secret in {release}.set_sensitive : sha256(secret.value) if {is_key}]"
        place = f'join("/", [{release}.namespace, {release}.name])'
        guard = Guard.of(self.stack)
        guard.start_after([self.service_account or self.release])
        guard.keep(
            self,
            self._options.deletion_protection,
            state_key=f'${{concat({keys}, ["none"])[0]}}',
            # An uninstall deletes the claim. An agent with a key has none, and may move.
            agent_volume=f'${{length({keys}) == 0 ? {place} : "none"}}',
        )

    def _token(self) -> str:
        if name := self._options.agent_token_variable:
            return self._secret_variable(name, "The agent's access token, from env zero")
        self.need_provider("env0", Env0Provider)
        pool_name = self._options.agent_pool_name or self.stack.node.id
        self.pool = self.add(AgentPool, name=literal(pool_name))
        self.secret = self.add(AgentSecret, agent_id=self.pool.id)
        # The old token is revoked last, once the release runs with the new one.
        self.secret.add_override("lifecycle.create_before_destroy", True)
        if (rotation := self._options.agent_token_rotation) is not None:
            # The provider replaces a token whose description changes.
            self.secret.add_override("description", literal(str(rotation)))
        return self.secret.secret

    def _state_key(self) -> str:
        if name := self._options.state_key_variable:
            key = self._secret_variable(name, f"The agent's existing {STATE_KEY_VALUE}")
            self.variables[name].add_validation(
                condition=f"${{can(base64decode(var.{name}))}}",
                error_message="The key must be UTF-8 text in base64, as the chart takes it.",
            )
            return key
        self.need_provider("random", random.provider.RandomProvider)
        # A new key loses every environment's state, so no edit may replace this one.
        self.state_key = self.add(
            random.password.Password,
            "state_key",
            length=32,
            special=False,
            lifecycle=TerraformResourceLifecycle(ignore_changes="all"),
        )
        return Fn.base64encode(self.state_key.result)

    def _secret_variable(self, name: str, description: str) -> str:
        self.variables[name] = secret_variable(self, name, description)
        return set_text(self.variables[name].string_value)

    def _add_account(self, annotations: dict[str, str]) -> "ServiceAccountV1":
        """After the release, which makes the namespace. Only deployments use the account."""
        module = kubernetes.service_account_v1
        account: ServiceAccountV1 = self.add(
            module.ServiceAccountV1,
            metadata=module.ServiceAccountV1Metadata(
                name=DEPLOYMENT_SERVICE_ACCOUNT,
                namespace=self._options.agent_namespace,
                annotations=literal(annotations),
            ),
            depends_on=[self.release, *self._options.depends_on],
        )
        return account

    def _assign_projects(self, pool: AgentPool) -> None:
        for index, project in enumerate(self._options.project_ids):
            assignment = self.add(
                AgentProjectAssignment,
                str(index) if is_token(project) else project,
                agent_id=pool.id,
                project_id=project,
                # No deployment is sent to an agent that can't run it yet.
                depends_on=[self.service_account or self.release],
            )
            Guard.of(self.stack).start_after([assignment])


def _wired(
    part: Part,
    release: HelmRelease,
    options: Env0AgentOptions,
    egress: Egress | None,
    after: Sequence[TerraformResource],
) -> tuple[HelmRelease, dict[str, str]]:
    """The release with its Secrets, proxy and CA, and more values for it that must stay hidden."""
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
