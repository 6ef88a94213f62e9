"""The kinds of value that AWS options hold, and the options that all AWS constructs share."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network
from typing import Annotated, Final, Literal

from pydantic import AfterValidator, Field

from kubesynth.catalog.aws import partition_of
from kubesynth.core.options import Options, is_token, rule
from kubesynth.core.secret_check import ComponentOptions
from kubesynth.core.tokens import is_list_token
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.backends import unknown_region
from kubesynth.terraform.part_options import KNOWN_NOW, NO_REPEATS, matching

LATEST: Final = "latest"
REGION = r"[a-z]{2,4}(-(gov|iso[a-z]?|de))?-((north|south)?(east|west)|north|south|central)-\d"
GROUP_ADDRESS = re.compile(r"(?:data\.)?aws_security_group\.[A-Za-z_][\w-]*")
_IAM = r"arn:aws[a-z-]*:iam::"
_IAM_NAME = r"([\w+=,.@/-]*/)?[\w+=,.@-]{1,64}"
_IAM_PATH = r"[\w+=,.@/-]+"
_ARN = re.compile(r"arn:[a-z-]+:[a-z0-9-]+:[a-z0-9-]*:(?P<account>\d{12}):.+")
_TAG_TEXT = re.compile(r"([\w.:/=+@-]|[^\S\x00-\x1f\x85])*")
# AWS allows 50 tags on a resource, and a subnet has three of ours.
MOST_TAGS = 47
_RESERVED_RANGES = ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")


def _cidr(text: str) -> str:
    if is_token(text):
        return text
    try:
        network = IPv4Network(text, strict=False)
    except ValueError:
        raise ValueError(f"{text!r} is not an IPv4 CIDR; write one such as 10.0.0.0/16") from None
    if str(network) != text:
        raise ValueError(f"{text!r} is not a network's address and length; write {network}")
    return text


def _id(prefix: str, kind: str) -> AfterValidator:
    return matching(rf"{prefix}-[0-9a-f]+", kind, f"give one such as {prefix}-0123456789abcdef0")


def _arn(pattern: str, kind: str, example: str) -> AfterValidator:
    return matching(_IAM + pattern, kind, f"give one such as arn:aws:iam::{example}")


Cidr = Annotated[str, AfterValidator(_cidr)]
Region = Annotated[str, matching(REGION, "an AWS region", "give one such as eu-west-1")]
ClusterName = Annotated[
    str,
    matching(
        r"[0-9A-Za-z][\w-]{0,99}",
        "a name that EKS accepts",
        "use up to 100 letters, digits, '-' and '_', starting with a letter or digit",
    ),
]
VpcId = Annotated[str, _id("vpc", "a VPC's id")]
SubnetIds = Annotated[list[Annotated[str, _id("subnet", "a subnet's id")]], NO_REPEATS]
SecurityGroupId = Annotated[str, _id("sg", "a security group's id")]
# By its id, or by the address that it has in `extra_resources`.
SecurityGroup = Annotated[
    str,
    matching(
        rf"sg-[0-9a-f]+|{GROUP_ADDRESS.pattern}",
        "a security group's id",
        "give one such as sg-0123456789abcdef0, or an address in extra_resources, such as "
        "aws_security_group.mine",
    ),
]
FileSystemId = Annotated[str, _id("fs", "an EFS file system's id")]
PolicyArn = Annotated[
    str, _arn(rf"(\d{{12}}|aws):policy/{_IAM_PATH}", "a policy's ARN", "aws:policy/ReadOnlyAccess")
]
PolicyArns = Annotated[list[Annotated[PolicyArn, KNOWN_NOW]], NO_REPEATS]
RoleArn = Annotated[
    str, _arn(rf"\d{{12}}:role/{_IAM_NAME}", "a role's ARN", "111122223333:role/deployer")
]
PrincipalArn = Annotated[
    str,
    _arn(
        rf"\d{{12}}:((role|user)/{_IAM_NAME}|root)",
        "an IAM role's or user's ARN",
        "111122223333:role/admin",
    ),
]
OidcProviderArn = Annotated[
    str,
    _arn(
        rf"\d{{12}}:oidc-provider/{_IAM_PATH}",
        "an OIDC provider's ARN",
        "111122223333:oidc-provider/oidc.eks.us-east-1.amazonaws.com/id/0123ABCD",
    ),
]


def is_reserved(block: str) -> bool:
    """Whether the block is for loopback, multicast or the like, where no machine can be."""
    return any(IPv4Network(block).subnet_of(IPv4Network(other)) for other in _RESERVED_RANGES)


def account_in(arn: object) -> str | None:
    """None for a token, and for what AWS itself owns."""
    found = _ARN.fullmatch(arn) if isinstance(arn, str) else None
    return found["account"] if found else None


def is_service_linked(arn: str) -> bool:
    """Whether a role or a policy belongs to one of AWS's own services."""
    return re.search(r":(role|policy)/aws-service-role/", arn) is not None


def without_path(arn: str) -> str:
    """A role's ARN as IAM compares it: its name is unique in the account, whatever the case."""
    return re.sub(r"/.*/", "/", arn).lower()


def partition_problems(place: OptionPath, arn: str | None, region: str | None) -> Iterator[Problem]:
    if not (arn and region) or is_token([arn, region]):
        return
    if arn.split(":")[1] != (partition := partition_of(region)):
        yield Problem(place, f"{arn} is out of reach from {region}; start it with arn:{partition}:")


def has_too_few(items: list[str], least: int) -> bool:
    """A list token has one item, however long its list will be."""
    return len(items) < least and not is_list_token(items)


class TagOptions(Options):
    tags: dict[str, str] = Field(default={}, description="Tags for every AWS resource.")

    @rule
    def tags_suit_aws(self) -> Iterator[Problem]:
        if len(self.tags) > MOST_TAGS:
            yield Problem(("tags",), f"{len(self.tags)} tags are too many; keep {MOST_TAGS}")
        spellings: dict[str, str] = {}
        # EC2 takes any text, so only tags that reach a role are sure to be refused.
        may_pass = not isinstance(self, RoleOptions)
        for key, value in self.tags.items():
            if is_token([key, value]):
                continue
            place = ("tags", key)
            first = spellings.setdefault(key.lower(), key)
            if not 0 < len(key) <= 128 or len(value) > 256:
                yield Problem(place, "AWS takes keys of 1 to 128 characters, and values up to 256")
            elif key.lower().startswith("aws:"):
                yield Problem(place, f"{key!r} starts with aws:, which AWS reserves; rename it")
            elif first != key:
                yield Problem(place, f"{key!r} and {first!r} are one key to IAM; remove one")
            elif not _TAG_TEXT.fullmatch(key + value):
                yield Problem(
                    place,
                    f"{'AWS may refuse' if may_pass else 'IAM refuses'} {key!r}: {value!r}; "
                    "use only letters, digits, spaces and _.:/=+-@",
                    warning=may_pass,
                )
            elif value.lower().startswith("aws:"):
                message = f"{value!r} starts with aws:, which AWS reserves in values too; change it"
                yield Problem(place, message, warning=may_pass)


class RoleOptions(TagOptions):
    permissions_boundary: PolicyArn | None = Field(
        default=None, description="The ARN of a policy that bounds every IAM role."
    )


class ClusterOptions(TagOptions, ComponentOptions):
    cluster_name: ClusterName = Field(
        description="The EKS cluster's name. It also names the VPC, EFS and IAM roles."
    )
    region: Region | None = Field(
        default=None, description="The AWS region. Unset, the AWS provider's."
    )

    @rule
    def region_exists(self) -> Iterator[Problem]:
        yield from unknown_region(self.region)


AWS_KEY = "default"
KeyUse = Literal["secrets", "efs", "disks", "logs"]

_KEY_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32}"
_KEY = rf"arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{{12}}:key/({_KEY_ID})"
_FIX = "give the Arn that `aws kms describe-key --key-id ID_OR_ALIAS` prints"

KeyArn = Annotated[str, matching(_KEY, "a KMS key's ARN", _FIX)]
KeyArnOrDefault = Annotated[
    str, matching(f"{_KEY}|{AWS_KEY}", "a KMS key's ARN", f"{_FIX}, or {AWS_KEY} for AWS's own")
]


def own_key(choice: str | None) -> str | None:
    return None if choice == AWS_KEY else choice


def is_placeholder(key: str | None) -> bool:
    """A real key's id is a UUID of a standard form, and the provider looks up no other."""
    real = r"/(mrk-\w+|\w+-\w+-[1-5]\w+-[89ab]\w+-\w+)$"
    return key is not None and not is_token(key) and not re.search(real, key)


def key_problems(place: OptionPath, key: str | None, region: str | None) -> Iterator[Problem]:
    if is_placeholder(own_key(key)):
        message = f"{key} looks like a placeholder, and the plan can't check it; {_FIX}"
        yield Problem(place, message, warning=True)
    if not (key and own_key(key) and region) or is_token([key, region]):
        return
    key_region = key.split(":")[3]
    if key_region != region:
        message = f"{key} is in {key_region}, and can encrypt nothing in {region}; give a key there"
        yield Problem(place, f"{message}, or set region to {key_region} if the stack is new")
    else:
        yield from partition_problems(place, key, region)


class KeySettings(ClusterOptions):
    kms_key_arn: KeyArn | None = Field(
        default=None,
        description="Your KMS key for Secrets, EFS, the nodes' disks and the logs. Unset, AWS's "
        "own keys encrypt them. Adding it later replaces the file system.",
    )
    kms_keys: dict[KeyUse, KeyArnOrDefault] = Field(
        default={},
        description="Another key for one of those uses, or `default` for AWS's own.",
    )
    deletion_protection: bool | None = Field(
        default=None,
        description="Unset, Terraform refuses a destroy, and any change that loses the cluster or "
        "the environments' state. True also has EKS refuse to delete the cluster. False lifts "
        "both.",
    )

    def key_for(self, use: KeyUse) -> str | None:
        return own_key(self.kms_keys.get(use, self.kms_key_arn))

    @rule
    def keys_are_in_the_region(self) -> Iterator[Problem]:
        yield from key_problems(("kms_key_arn",), self.kms_key_arn, self.region)
        for use, key in self.kms_keys.items():
            yield from key_problems(("kms_keys", use), key, self.region)
