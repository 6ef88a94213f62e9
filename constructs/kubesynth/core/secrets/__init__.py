"""What counts as a secret: the one classifier, for `synth`, `diff` and the importers.

A secret is recognised by its shape (texts.py), by its name (names.py), or by where it stands in a
tree (here). The patterns are text, so that a run compiles only those that it needs.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kubesynth.core.secrets.names import (
    ABOUT,
    POINTERS,
    doubt_of,
    is_holder,
    is_named_secret,
    is_secret_data,
    is_secret_name,
    may_hold_secrets,
    spelled,
)
from kubesynth.core.secrets.texts import login_in, secret_in_text
from kubesynth.errors import OptionPath

__all__ = ["Found", "is_secret", "is_secret_name", "may_hold_secrets", "secrets_in"]


class Found(NamedTuple):
    path: OptionPath
    # For a message. It holds no part of the secret.
    what: str


def secrets_in(value: object, path: OptionPath = ()) -> Iterator[Found]:
    """Each recognised secret in a tree or a single value, which stands at `path`."""
    return _walk(value, path, [key for key in path if isinstance(key, str)], None)


def is_secret(value: object, *names: str) -> bool:
    """Whether a value under these keys, the innermost last, is or holds a recognised secret."""
    return any(secrets_in(value, names))


def _secret_fields(tree: Mapping[Any, Any], names: list[str]) -> tuple[str, ...]:
    """The keys under which this mapping holds nothing but secrets."""
    if tree.get("kind") == "Secret" or "".join(names[-1:]).startswith("kubernetes_secret"):
        return ("data", "stringData", "binary_data", "data_wo")
    if tree.get("sensitive") is True or tree.get("is_sensitive") is True:
        return ("default", "value")
    if tree.get("type") == "SecureString" or names[-1:] == ["set_sensitive"]:
        return ("value", "value_wo")
    return ("stringData", "secret_binary", "plaintext_value")


def _names_a_secret(tree: Mapping[Any, Any]) -> bool:
    """Then `secretKey` beside it is a key of that Secret."""
    return any(
        value and re.search(r"secret( name)?$|^name$|\bref$", spelled(str(key)))
        for key, value in tree.items()
    )


def _walk(
    value: object, path: OptionPath, names: list[str], data_of: str | None
) -> Iterator[Found]:
    """`data_of` is set inside what is marked as secret, and is then the entry's name."""
    if isinstance(value, Mapping):
        marked = _secret_fields(value, names)
        for key, item in value.items():
            inner = [*names, str(key)]
            if what := secret_in_text(str(key)):
                yield Found((*path, key), what)
                continue
            if key in ("value", "default"):  # An environment variable in a list, or a wrapper.
                called = value.get("name", value.get("key"))
                if isinstance(value.get("path"), str) and "op" in value:  # A JSON patch.
                    inner = value["path"].split("/")
                    marked += ("value",) if inner[1:2] == ["stringData"] else ()
                else:
                    inner = [*names, called] if isinstance(called, str) else names
            elif key in ("data", "plain") and names and may_hold_secrets(names[-1]):
                inner = names
            elif str(key).endswith("ecretKey") and _names_a_secret(value):
                inner = [*names, "secret"]
            entry = "" if key in marked else None if data_of is None else str(key)
            yield from _walk(item, (*path, key), inner, entry)
    elif isinstance(value, list | tuple):
        before: object = None
        for index, item in enumerate(value):
            is_flag = isinstance(before, str) and re.fullmatch(r"--?[\w.-]{3,}", before)
            follows = is_flag and not str(item).startswith("-")
            inner = (
                [str(before)] if follows else names if isinstance(item, Mapping) else [*names, ""]
            )
            found = list(_walk(item, (*path, index), inner, data_of))
            if not found and _ends_a_login(value, index):
                found = [Found((*path, index), "a login")]
            yield from found
            before = item
    elif type(value) in (str, int, float) and (what := _secret_at(str(value), names, data_of)):
        yield Found(path, what)


def _ends_a_login(words: Sequence[object], index: int) -> bool:
    """As the last one does in `[redis-cli, -a, abc]`."""
    if not any(
        isinstance(word, str) and word[:1] == "-" for word in words[max(index - 1, 0) : index + 1]
    ):
        return False
    line = [str(word)[:300] for word in words[max(index - 20, 0) : index + 1]]
    return bool(login_in(" ".join(line))) and not login_in(" ".join(line[:-1]))


def _secret_at(text: str, names: list[str], data_of: str | None) -> str | None:
    if what := secret_in_text(text):
        return what
    if data_of is not None:
        return "a Secret's data" if is_secret_data(data_of, text) else None
    parent, name = ["", "", *names][-2:]
    if parent == "encryptedData":  # Of a SealedSecret, which is made to be committed.
        return None
    doubt = doubt_of(name or parent)
    if doubt and re.search(POINTERS, spelled(parent)):
        doubt = "anything"
    elif not (name and doubt) and is_holder(parent):
        may_name = re.search("secret|credential", parent.lower())
        doubt = None if re.search(ABOUT, spelled(name)) else "a name" if may_name else "nothing"
    elif not doubt and doubt_of(parent) == "nothing":  # One for each stage, or for each service.
        doubt = None if re.search(ABOUT, spelled(name)) else "anything"
    name = name or parent
    return f"a value for {name}" if is_named_secret(name, text, doubt) else None
