"""What IAM calls malformed in a role's policy. Paths start inside the document."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from kubesynth.core.options import is_token
from kubesynth.core.suggestions import unknown_key
from kubesynth.errors import OptionPath, Problem

_VERSIONS = ("2012-10-17", "2008-10-17")
_LONGEST_POLICY = 10_240
_DOCUMENT_KEYS = ("Version", "Id", "Statement")
_PRINCIPALS = ("Principal", "NotPrincipal")
_STATEMENT_KEYS = ("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition")
# IAM stores other names too, but they match nothing, so a Deny of one denies nothing.
_ACTION = re.compile(r"\*|([A-Za-z0-9.-]+|\*):[\w*?-]+")
_OPERATOR = re.compile(
    r"(ForAllValues:|ForAnyValue:)?"
    r"(String(Not)?(Equals(IgnoreCase)?|Like)"
    r"|(Numeric|Date)((Not)?Equals|(Less|Greater)Than(Equals)?)"
    r"|Arn(Not)?(Equals|Like)|Bool|Binary(Not)?Equals|(Not)?IpAddress|Null)"
    r"(IfExists)?",
    re.IGNORECASE,
)


def policy_problems(policy: Mapping[str, Any], partition: str | None) -> Iterator[Problem]:
    """`partition` is the account's, if it is known."""
    statements = policy.get("Statement")
    if not statements:
        yield Problem((), "has no Statement; give an IAM policy document")
        return
    yield from _unknown_keys(policy, _DOCUMENT_KEYS)
    version = policy.get("Version", _VERSIONS[0])
    if version not in _VERSIONS and not is_token(version):
        yield Problem(("Version",), f'{version!r} is no version of IAM; use "{_VERSIONS[0]}"')
    yield from _fits_a_role(policy)
    sids = set()
    for place, statement in _each(policy, "Statement"):
        if not isinstance(statement, Mapping):
            if not is_token(statement):
                yield Problem(place, "is not a mapping; give Effect, Action and Resource")
            continue
        for problem in _statement_problems(statement, partition):
            yield problem.under(*place)
        if (sid := str(statement.get("Sid") or "")) and sid in sids:
            yield Problem((*place, "Sid"), f"{sid!r} names another statement too; rename one")
        sids.add(sid)


def _fits_a_role(policy: Mapping[str, Any]) -> Iterator[Problem]:
    if is_token(policy):
        return
    text = json.dumps({"Version": _VERSIONS[0], **policy}, ensure_ascii=False)
    if (length := len("".join(text.split()))) > _LONGEST_POLICY:
        yield Problem(
            (),
            f"has {length} characters, and IAM allows a role {_LONGEST_POLICY}; "
            "move statements to managed policies",
        )
    if (widest := max(text)) > "\xff":
        message = f"has {widest!r}, and IAM takes only Latin-1 characters; replace it"
        yield Problem((), message)


def _statement_problems(statement: Mapping[str, Any], partition: str | None) -> Iterator[Problem]:
    if is_token(list(statement)):
        return
    yield from _unknown_keys(statement, _STATEMENT_KEYS)
    effect, sid = statement.get("Effect"), statement.get("Sid")
    if effect not in ("Allow", "Deny") and not is_token(effect):
        found = "is required" if effect is None else f"{effect!r} is not an effect"
        yield Problem(("Effect",), f"{found}; write Allow or Deny")
    if isinstance(sid, str) and not re.fullmatch("[A-Za-z0-9]*", sid) and not is_token(sid):
        yield Problem(("Sid",), f"{sid!r} is refused by IAM; use only letters and digits")
    for key in ("Action", "Resource"):
        given = [name for name in (key, f"Not{key}") if statement.get(name)]
        if not given:
            yield Problem((key,), f"is required; give it, or Not{key}")
        elif len(given) > 1:
            yield Problem((given[1],), f"can't be in one statement with {key}; remove one")
    for place, action in _each(statement, "Action", "NotAction"):
        yield from _action_problems(place, action)
    for place, resource in _each(statement, "Resource", "NotResource"):
        yield from _resource_problems(place, resource, partition)
    yield from _condition_problems(statement.get("Condition"))


def _action_problems(place: OptionPath, action: object) -> Iterator[Problem]:
    if is_token(action):
        return
    message = f'{action!r} is not an action; write service:Action, as in s3:PutObject, or "*"'
    if not (isinstance(action, str) and _ACTION.fullmatch(action)):
        yield Problem(place, message)


def _resource_problems(place: OptionPath, arn: object, partition: str | None) -> Iterator[Problem]:
    if arn == "*" or is_token(arn):
        return
    text = arn if isinstance(arn, str) else ""
    fields = text.split(":", 5)
    if fields[0] != "arn" or len(fields) < 6:
        yield Problem(
            place,
            f'{arn!r} is not a whole ARN; write arn:partition:service:region:account:name, or "*"',
            # IAM fills in some short ARNs.
            warning=text.startswith(("${", "*:")) or (fields[0] == "arn" and len(fields) > 2),
        )
    elif partition and fields[1] != partition and re.fullmatch(r"aws[a-z-]*", fields[1]):
        yield Problem(
            place,
            f"{arn} is in another partition, which IAM refuses; start it with arn:{partition}:",
        )


def _condition_problems(condition: object) -> Iterator[Problem]:
    if not isinstance(condition, Mapping):
        if condition and not is_token(condition):
            yield Problem(("Condition",), "is not a mapping; write {operator: {key: value}}")
        return
    for operator, tests in condition.items():
        place = ("Condition", operator)
        if not _OPERATOR.fullmatch(str(operator)) and not is_token(operator):
            message = "is no operator of IAM's; use one such as StringEquals"
            yield Problem(place, message)
        elif not isinstance(tests, Mapping) and not is_token(tests):
            yield Problem(place, "is not a mapping; give condition keys with their values")


def _unknown_keys(mapping: Mapping[str, Any], known: Collection[str]) -> Iterator[Problem]:
    for key in mapping:
        if key in _PRINCIPALS:
            yield Problem((key,), "is refused in a role's own policy; remove it")
        elif key not in known and not is_token(key):
            yield Problem((key,), unknown_key(key, known, "key"))


def _each(mapping: Mapping[str, Any], *keys: str) -> Iterator[tuple[OptionPath, Any]]:
    """IAM takes one item, or a list of them."""
    for key in keys:
        value = mapping.get(key)
        if isinstance(value, list | tuple):
            yield from (((key, index), item) for index, item in enumerate(value))
        elif value:
            yield (key,), value
