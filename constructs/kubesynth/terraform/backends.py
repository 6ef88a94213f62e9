"""Where a stack keeps its state. No backend takes a credential, since the output is committed."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, WrapValidator

from kubesynth.catalog.aws import REGIONS
from kubesynth.core.options import Options, any_spelling, is_token, rule
from kubesynth.errors import Problem
from kubesynth.terraform.part_options import is_unencrypted, matching

SESSION_NAME = "kubesynth"
NO_ROLE = "none"
# The local that tells `kubesynth plan` its role for each of "aws", "cluster" and "state".
PLAN_ROLES = "plan_roles"
PROFILE = matching(
    r"[^\s$%\[\]-]([^\x00-\x1f$%\[\]]*[^\s$%\[\]])?",
    "an AWS profile's name",
    "give one that `aws configure list-profiles` prints",
)
_BACKEND_ROLE = matching(
    rf"arn:aws[a-z-]*:iam::\d{{12}}:role/[\w+=,.@/-]+|{NO_ROLE}",
    "a role's ARN",
    f"give one such as arn:aws:iam::111122223333:role/state, or {NO_ROLE}",
)
_GCS_BUCKET = matching(
    r"[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]",
    "a bucket's name",
    "use lower-case letters, digits, '.', '_' and '-', with no gs:// in front",
)
_CLOUD_KMS_KEY = matching(
    r"projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+",
    "a Cloud KMS key's name",
    "give projects/<project>/locations/<location>/keyRings/<ring>/cryptoKeys/<key>",
)
_SERVICE_ACCOUNT = matching(r"[\w.-]+@[\w.-]+", "a service account", "give its e-mail address")
_ORGANIZATION = matching(r"[\w.-]+", "an organization", "give its id or name")
_HOSTNAME = matching(r"[a-zA-Z0-9.-]+(:\d+)?", "a host's name", "leave out https:// and any path")
_WORKSPACE_PREFIX = matching(r"[\w-]*", "a workspace's prefix", "use letters, digits, '_' and '-'")
_ENV0_HOST = "backend.api.env0.com"
_STACK = "{stack}"

_FORMS = {
    "bucket": (
        r"(?!.*\.\.)(?!\d+(\.\d+){3}$)(?!xn--|sthree-).*",
        "is a name that S3 gives no new bucket; check it",
    ),
    "key_prefix": (
        r"(?!.*[^/]//+[^/]).*",
        "has two slashes in a row, which the backend refuses; give only a path in the bucket",
    ),
    "dynamodb_table": (r"(arn:.+:table/)?[\w.-]{3,255}", "is not a table's name or ARN; check it"),
    "kms_key_id": (
        r"(arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:(key/|(?=alias/)))?"
        r"([0-9a-f-]{36}|mrk-[0-9a-f]{32}|alias/[\w/-]+)",
        "is not a KMS key's id, alias or ARN; give its ARN",
    ),
}


def unknown_region(region: str | None) -> Iterator[Problem]:
    """Only a warning, since AWS opens new ones."""
    if region and region not in REGIONS and not is_token(region):
        message = f"{region!r} is no AWS region that kubesynth knows; check its spelling"
        yield Problem(("region",), message, warning=True)


def _fixed(text: str) -> str:
    if is_token(text) or "${" in text or "%{" in text:
        raise ValueError(f"{text!r} is an expression, and a backend allows none; give fixed text")
    return text


def _bucket_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
        raise ValueError(
            f"{name!r} is not an S3 bucket's name; use 3 to 63 lower-case letters, digits, "
            "'.' and '-', with no s3:// in front"
        )
    return name


def _no_login(url: str) -> str:
    """Never shows the URL."""
    if "@" in url or "?" in url:
        raise ValueError(
            "has an @ or a ?, so it may hold a login, which would be in the output; give only the "
            "host and path, and put the login in the backend's environment variables"
        )
    return url


def _unencrypted(field: str, url: str | None) -> Iterator[Problem]:
    if is_unencrypted(url):
        message = "is plain http, so the state's secrets cross the network in the clear; use https"
        yield Problem((field,), message, warning=True)


def _from_environment(**variables: str) -> dict[str, str]:
    return {key: f"set {name}, since the output is committed" for key, name in variables.items()}


FixedText = Annotated[str, AfterValidator(_fixed)]
Url = Annotated[
    str,
    AfterValidator(_no_login),
    AfterValidator(_fixed),
    matching(
        r"https?://[\w.:\[\]-]+(/([^\s#{}]|\{stack})*)?",
        "a URL",
        "give one such as https://state.example.com",
    ),
]


class _Backend(Options):
    def reached_as(self, role_arn: str | None, profile: str | None, planner: str | None) -> Self:
        """With an AWS stack's roles and profile, if it takes those and has none of its own."""
        return self


class S3Backend(_Backend):
    """Keeps the state in S3, locked and encrypted, or in another store that has its protocol."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        "endpoints": "give the URL in endpoint",
        "key": "each stack has a key of its own; use key_prefix",
        "address": "add `type: http`",
        "organization": "add `type: remote`",
        **_from_environment(access_key="AWS_ACCESS_KEY_ID", secret_key="AWS_SECRET_ACCESS_KEY"),
    }

    type: Literal["s3"] = Field(default="s3", description="The kind of backend.")
    bucket: Annotated[str, AfterValidator(_bucket_name)] = Field(description="An existing bucket.")
    region: FixedText = Field(min_length=1, description="The bucket's region.")
    key_prefix: FixedText = Field(
        default="", description="A stack's state is `<key_prefix>/<stack>/terraform.tfstate`."
    )
    endpoint: Url | None = Field(
        default=None,
        description="The store's URL, such as `https://fsn1.your-objectstorage.com`. One outside "
        "AWS takes neither the stack's role nor its profile.",
    )
    encrypt: bool | None = Field(
        default=None,
        description="Ask the store to encrypt the state. Unset, only AWS is asked, since other "
        "stores may refuse. Hetzner's does it with the key in `AWS_SSE_CUSTOMER_KEY`.",
    )
    dynamodb_table: FixedText | None = Field(
        default=None,
        description="Lock in this table. Unset, the lock is a file in the bucket, "
        "which needs Terraform or OpenTofu 1.10.",
    )
    kms_key_id: FixedText | None = Field(
        default=None, description="Encrypt with this KMS key, in place of S3's own."
    )
    assume_role_arn: Annotated[FixedText, _BACKEND_ROLE] | None = Field(
        default=None,
        description="Reach the state as this role, or with `none` as no role. Unset, it is the "
        "stack's role, unless the backend has a `profile` of its own.",
    )
    plan_role_arn: Annotated[FixedText, _BACKEND_ROLE] | None = Field(
        default=None,
        description="`kubesynth plan` reads the state as this role, or with `none` as an apply "
        "does. Unset, it is the stack's `plan_role_arn`, unless the backend has its own caller.",
    )
    profile: Annotated[FixedText, PROFILE] | None = Field(
        default=None, description="Reach the state with this AWS profile. Unset, the stack's."
    )

    def role(self) -> str | None:
        return None if self.assume_role_arn == NO_ROLE else self.assume_role_arn

    def is_on_aws(self) -> bool:
        own = r"https?://[^/]+\.(amazonaws\.com(\.cn)?|api\.aws)(/|:|$)"
        return not self.endpoint or bool(re.match(own, self.endpoint))

    def reached_as(self, role_arn: str | None, profile: str | None, planner: str | None) -> Self:
        if self.profile or not self.is_on_aws():
            return self
        caller = {"assume_role_arn": self.assume_role_arn or role_arn, "profile": profile}
        if self.assume_role_arn in (None, role_arn):
            caller["plan_role_arn"] = self.plan_role_arn or planner
        return self.model_copy(update=caller)

    @rule
    def settings_suit_the_store(self) -> Iterator[Problem]:
        yield from _unencrypted("endpoint", self.endpoint)
        if self.endpoint and re.search(
            rf"//{re.escape(self.bucket)}\.\w+\.your-obj", self.endpoint
        ):
            yield Problem(("endpoint",), "is the bucket's own URL; leave out the bucket's name")
        if self.kms_key_id and self.encrypt is False:
            yield Problem(("encrypt",), "is false, so kms_key_id would do nothing; remove one")
        if self.is_on_aws():
            yield from unknown_region(self.region)
            return
        for field in ("dynamodb_table", "kms_key_id", "assume_role_arn"):
            if getattr(self, field) not in (None, NO_ROLE):
                yield Problem((field,), "needs AWS, and the endpoint is another store; remove it")

    @rule
    def names_suit_aws(self) -> Iterator[Problem]:
        for field, (pattern, message) in _FORMS.items():
            if (text := getattr(self, field)) and not re.fullmatch(pattern, text):
                # S3 has older buckets, and other stores speak its protocol.
                yield Problem((field,), f"{text!r} {message}", warning=field == "bucket")


class GcsBackend(_Backend):
    """Keeps the state in Google Cloud Storage, locked and encrypted."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        "prefix": "use key_prefix",
        "region": "remove it, as a bucket's name is enough",
        **_from_environment(
            credentials="GOOGLE_BACKEND_CREDENTIALS",
            access_token="GOOGLE_OAUTH_ACCESS_TOKEN",
            encryption_key="GOOGLE_ENCRYPTION_KEY",
        ),
    }

    type: Literal["gcs"] = Field(default="gcs", description="The kind of backend.")
    bucket: Annotated[FixedText, _GCS_BUCKET] = Field(description="An existing bucket.")
    key_prefix: FixedText = Field(
        default="", description="A stack's state is `<key_prefix>/<stack>/default.tfstate`."
    )
    kms_encryption_key: Annotated[FixedText, _CLOUD_KMS_KEY] | None = Field(
        default=None,
        description="Encrypt with this Cloud KMS key, in place of Google's own. It needs "
        "Terraform 1.4.",
    )
    impersonate_service_account: Annotated[FixedText, _SERVICE_ACCOUNT] | None = Field(
        default=None, description="Reach the state as this service account."
    )


class RemoteBackend(_Backend):
    """Keeps the state in env zero, or another service that has Terraform's `remote` protocol."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(
            ("workspace", "workspaces", "prefix", "key_prefix"),
            "each stack has a workspace of its own; use workspace_prefix",
        ),
        "token": "run `terraform login <hostname>`, since the output is committed",
    }

    type: Literal["remote"] = Field(default="remote", description="The kind of backend.")
    organization: Annotated[FixedText, _ORGANIZATION] = Field(
        description="For env zero, `<organization id>.<project id>`."
    )
    hostname: Annotated[FixedText, AfterValidator(_no_login), _HOSTNAME] = Field(
        default=_ENV0_HOST, description="The service's host."
    )
    workspace_prefix: Annotated[FixedText, _WORKSPACE_PREFIX] = Field(
        default="kubesynth-",
        description="A stack's workspace is `<workspace_prefix><stack>`. It must be no other "
        "project's, whose resources an apply would destroy.",
    )

    @rule
    def env0_knows_the_organization(self) -> Iterator[Problem]:
        ids = r"[0-9a-f-]{36}(\.[0-9a-f-]{36})?"
        if self.hostname == _ENV0_HOST and not re.fullmatch(ids, self.organization):
            message = (
                f"{self.organization!r} doesn't look like env zero's <organization id>.<project "
                "id>; give those, or another service's hostname"
            )
            yield Problem(("organization",), message, warning=True)


class HttpBackend(_Backend):
    """Keeps the state behind a URL, such as GitLab's."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(
            ("lock_address", "unlock_address", "lock_method", "unlock_method"), "use locking"
        ),
        "key_prefix": "end the address with it",
        "update_method": "set TF_HTTP_UPDATE_METHOD",
        **_from_environment(username="TF_HTTP_USERNAME", password="TF_HTTP_PASSWORD"),
    }

    type: Literal["http"] = Field(default="http", description="The kind of backend.")
    address: Url = Field(
        description="A stack's state is `<address>/<stack>`, or the address with the stack's name "
        "in place of `{stack}`."
    )
    locking: Annotated[Literal["standard", "gitlab", "none"], any_spelling()] | None = Field(
        default=None,
        description="`standard` sends LOCK and UNLOCK to the state's URL, and `gitlab` sends POST "
        "and DELETE to its `/lock`. Unset, `gitlab` for an address of its API, else `standard`.",
    )

    def settings(self, stack: str) -> dict[str, Any]:
        url = self.address.rstrip("/")
        url = url.replace(_STACK, stack) if _STACK in url else f"{url}/{stack}"
        is_gitlab = re.search(r"/api/v4/projects/[^/]+/terraform/state/", url)
        locking = self.locking or ("gitlab" if is_gitlab else "standard")
        if locking == "none":
            return {"address": url}
        lock = f"{url}/lock" if locking == "gitlab" else url
        methods = {"lock_method": "POST", "unlock_method": "DELETE"} if lock != url else {}
        return {"address": url, "lock_address": lock, "unlock_address": lock, **methods}

    @rule
    def state_is_kept_safe(self) -> Iterator[Problem]:
        yield from _unencrypted("address", self.address)
        if self.locking == "none":
            message = "lets two applies at once overwrite each other's state; remove it if you can"
            yield Problem(("locking",), message, warning=True)


BACKENDS: dict[str, type[Options]] = {
    "s3": S3Backend,
    "gcs": GcsBackend,
    "remote": RemoteBackend,
    "http": HttpBackend,
}


def _of_its_type(given: object, _: object) -> object:
    """Checks it as one kind alone, so that no error speaks of another."""
    if isinstance(given, _Backend):
        return given
    if not isinstance(given, Mapping):
        return S3Backend.model_validate(given)
    kind = _Typed.model_validate({key: given[key] for key in given.keys() & {"type"}}).type
    return BACKENDS[kind].model_validate({**given, "type": kind})


class _Typed(Options):
    type: Annotated[Literal["s3", "gcs", "remote", "http"], any_spelling()] = "s3"


Backend = Annotated[
    S3Backend | GcsBackend | RemoteBackend | HttpBackend, WrapValidator(_of_its_type)
]
