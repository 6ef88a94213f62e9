"""The KMS keys that encrypt what a stack stores, and the guard against deleting it."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from kubesynth.aws.option_types import ClusterOptions, partition_problems
from kubesynth.core.options import is_token, rule
from kubesynth.errors import OptionPath, Problem
from kubesynth.terraform.part_options import matching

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
