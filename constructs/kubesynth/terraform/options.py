"""The options that every stack takes."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from kubesynth.catalog.aws import REGIONS
from kubesynth.core.links import LinkedOptions
from kubesynth.core.options import Options, is_token, rule
from kubesynth.core.quantities import amount_of, unit_slip
from kubesynth.core.trees import dig_mapping
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import Document, matching

_NAME = r"[A-Za-z_][\w-]*"
_ADDRESS = re.compile(rf"(data\.|provider\.|(?!data\.)){_NAME}\.{_NAME}", re.ASCII)


def _entry_problems(field: str, address: str, arguments: dict[str, Any]) -> Iterator[Problem]:
    place = (field, address)
    if not _ADDRESS.fullmatch(address):
        fix = "give type.name, as in aws_eks_cluster.eks, and put the arguments under it"
        if "[" in address:
            fix = "leave out the index, since all instances share their arguments"
        elif address.startswith("data."):
            fix = "give data.type.name, as in data.aws_ami.mine, and put the arguments under it"
        yield Problem(place, f"{address!r} is not an address; {fix}")
    for name in arguments:
        if "." in name:
            yield Problem((*place, name), "is not an argument's name; nest each part in the last")


SESSION_NAME = "kubesynth"
NO_ROLE = "none"
_SIDES = ("limits", "requests")
# Linked constructs check themselves, and the agent's chart reads no `resources`.
_NO_CHARTS_OWN = ("agent", "kyverno", "agent_helm_values", "overrides", "extra_resources")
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


FixedText = Annotated[str, AfterValidator(_fixed)]


class S3Backend(Options):
    """Keeps the state in S3, locked and encrypted."""

    bucket: Annotated[str, AfterValidator(_bucket_name)] = Field(description="An existing bucket.")
    region: FixedText = Field(min_length=1, description="The bucket's region.")
    key_prefix: FixedText = Field(
        default="", description="A stack's state is `<key_prefix>/<stack>/terraform.tfstate`."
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
    profile: Annotated[FixedText, PROFILE] | None = Field(
        default=None, description="Reach the state with this AWS profile. Unset, the stack's."
    )

    def role(self) -> str | None:
        return None if self.assume_role_arn == NO_ROLE else self.assume_role_arn

    def reached_as(self, role_arn: str | None, profile: str | None) -> "S3Backend":
        """With a stack's role and profile, where it has none of its own."""
        if self.profile:
            return self
        caller = {"assume_role_arn": self.assume_role_arn or role_arn, "profile": profile}
        return self.model_copy(update=caller)

    @rule
    def names_suit_aws(self) -> Iterator[Problem]:
        yield from unknown_region(self.region)
        for field, (pattern, message) in _FORMS.items():
            if (text := getattr(self, field)) and not re.fullmatch(pattern, text):
                # S3 has older buckets, and other stores speak its protocol.
                yield Problem((field,), f"{text!r} {message}", warning=field == "bucket")


class StackOptions(LinkedOptions):
    overrides: dict[str, Document | None] = Field(
        default={},
        description="Terraform arguments by address, laid over kubesynth's own. Mappings merge, "
        "a list replaces, and null removes. `${...}` is evaluated.",
    )
    extra_resources: dict[str, Document] = Field(
        default={},
        description="More resources by address, as Terraform's JSON. `${...}` is evaluated.",
    )
    backend: S3Backend | None = Field(
        default=None,
        description="Where the state lives. Unset, it is `terraform.<stack>.tfstate` "
        "beside `cdktf.out`.",
    )

    def state_backend(self) -> S3Backend | None:
        """The backend, with whoever reaches it."""
        return self.backend

    @rule
    def overrides_are_well_formed(self) -> Iterator[Problem]:
        for address, arguments in self.overrides.items():
            yield from _entry_problems("overrides", address, arguments or {})

    @rule
    def extra_resources_are_well_formed(self) -> Iterator[Problem]:
        for address, arguments in self.extra_resources.items():
            yield from _entry_problems("extra_resources", address, arguments)

    @rule
    def charts_containers_can_start(self) -> Iterator[Problem]:
        for place, sizes in _container_sizes(self):
            for name in ("cpu", "memory"):
                limit, request = (dig_mapping(sizes, side).get(name) for side in _SIDES)
                for side, size in zip(_SIDES, (limit, request), strict=True):
                    # Other text may be a template, which the chart fills in.
                    if re.fullmatch(r"[\d.]+ ?[A-Za-z]+", str(size)) and amount_of(size) is None:
                        message = f"{size!r} is not a quantity; write one such as 500m or 1Gi"
                        yield Problem((*place, side, name), message)
                if name == "memory" and (slip := unit_slip(name, limit, is_limit=True)):
                    yield Problem((*place, "limits", name), slip)
                elif is_token([limit, request]):
                    continue
                elif 0 < (amount_of(limit) or 0) < (amount_of(request) or 0):
                    message = f"{request} is above the limit ({limit}), which Kubernetes refuses"
                    yield Problem((*place, "requests", name), f"{message}; raise the limit")


def _container_sizes(value: object, path: OptionPath = ()) -> Iterator[tuple[OptionPath, object]]:
    """Each `resources` in the values of a chart or an addon."""
    if isinstance(value, Options | Mapping):
        for key, item in (vars(value) if isinstance(value, Options) else value).items():
            if key == "resources" and any(str(name).endswith("values") for name in path):
                yield (*path, key), item
            elif path or key not in _NO_CHARTS_OWN:
                yield from _container_sizes(item, (*path, key))
