"""What can't be a secret, and so may be shown. All else may be one."""

import re
from functools import lru_cache

from kubesynth.core.secrets import is_secret
from kubesynth.core.secrets.names import is_random, may_hold_secrets

_VERSION = (
    r"v?\d{1,4}(\.(\d{1,8}|x)){1,3}"
    r"([-+](alpha|beta|rc|eksbuild|gke|k3s|alpine|debian|slim|r|\d{8})[.-]?\d{0,4}(\.\d\d?)?){0,3}"
)
_AMOUNT = r"-?\d{1,12}(\.\d{1,9})?([KMGTPE]i?B?|[mk%]|ms|[shd])?|(\d{1,4}[hms]){2,3}"
_IMAGE_WORD = r"(?:[a-z]{1,24}(?:\d{1,3}[a-z]{0,12})?|\d{1,4})"
_REPOSITORY = rf"{_IMAGE_WORD}([-._]{_IMAGE_WORD})*"
_REGISTRY = r"[a-z\d-]+(\.[a-z\d-]+)+(:\d{2,5})?"
_TAG = rf"(:({_VERSION}|v?\d{{1,3}}|latest|stable))?(@sha256:[\da-f]{{1,64}})?"


def cannot_be_secret(value: object, *names: str) -> bool:
    """Whether it is a boolean, number, quantity, version or image, under no secret's name."""
    if value is None or isinstance(value, bool):
        return True
    if not isinstance(value, str | int | float) or any(map(may_hold_secrets, names)):
        return False
    text = str(value)
    if re.fullmatch(rf"(?i:true|false)|{_AMOUNT}|([<>=~^]{{1,2}} ?)?{_VERSION}", text):
        return True
    image = len(text) < 300 and re.fullmatch(
        rf"({_REGISTRY}/)?({_REPOSITORY}/)*{_REPOSITORY}{_TAG}", text
    )
    # `admin:1.5` may be a login, and `example.com/hook` a secret URL, so it takes two signs.
    is_named = any("image" in name.lower() for name in names[-2:])
    signs = [is_named, "/" in text, bool(re.search(r":[^/]+$", text)), "@" in text]
    return bool(image) and sum(signs) >= 2


@lru_cache(maxsize=4096)
def is_plain_name(key: str) -> bool:
    """Whether a key is made of words, as a setting's name is and a generated secret is not."""
    word = r"\d{0,5}([A-Za-z]+\d{1,4}){0,2}[A-Za-z]*"
    return (
        bool(re.fullmatch(r"(aws:)?[\w./-]{1,120}", key))
        and all(re.fullmatch(word, run) for run in re.findall(r"[A-Za-z\d]+", key))
        and not re.search(r"([a-z][A-Z]+[a-z]?(?![a-z]).*){3}|[a-z]{25}", key)
        and not (is_random(key) or is_secret(key))
    )
