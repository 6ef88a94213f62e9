"""Kyverno's ClusterPolicy. It validates with the shared CEL, but can mutate only with JMESPath.

Kyverno evaluates `{{ }}` in whatever it has just substituted. So nothing from the pod is
substituted but well-formed entries, indexes and resource amounts.
"""

import json

from kubesynth.kubernetes.manifest import Manifest
from kubesynth.wait_for import container, grammar
from kubesynth.wait_for.engines import cel
from kubesynth.wait_for.engines.common import (
    INIT_CONTAINERS,
    INJECT,
    NEW_PODS,
    TEMPLATES,
    VALIDATE,
    Policy,
    Target,
)
from kubesynth.wait_for.options import WaitForOptions
from kubesynth.wait_for.protocols import MYSQL_PORT

_SPEC = "request.object.spec"
_INIT = f"({_SPEC}.initContainers || `[]`)"
_INDEXED = f"items({_INIT}, 'index', 'container')"
_INDEX = "to_number(to_string(elementIndex))"  # As it comes, arithmetic refuses it.
_IS_LINUX = (
    f"({_SPEC}.os.name || '') != 'windows' && "
    f"({_SPEC}.nodeSelector.\"kubernetes.io/os\" || '') != 'windows'"
)
_FOR_WANTED = ["wellFormed", "timeout", "parts", "wanted"]


def _is_ours(command: str) -> str:
    return f"contains({command} || `[]`, '{grammar.MARKER}')"


_CONTEXT = {
    "ours": f"{_INDEXED}[?{_is_ours('container.command')}]",
    "lastNumber": f"max([`0`, [{_INIT}, {_SPEC}.containers][] | [?!{_is_ours('command')}] | "
    f"[?regex_match('{container.NUMBERED_NAME}', name)].to_number(split(name, '-')[-1])][])",
    "lastSidecar": f"max([`-1`, {_INDEXED}[?container.restartPolicy == 'Always'].index][])",
}


def manifests(options: WaitForOptions) -> list[Manifest]:
    mutations = [_remove_stale_waits(options), _add_waits(options), _follow_sidecars(options)]
    validation = {
        "name": "well-formed-entries",
        **_matching(options, NEW_PODS, *TEMPLATES),
        "celPreconditions": cel.validation_conditions(options),
        "validate": {
            "failureAction": "Enforce",
            "cel": {"variables": cel.validation_variables(), "expressions": cel.validations()},
        },
    }
    return [
        _policy(options, INJECT, mutations, cel.mutation_conditions(options)),
        _policy(options, VALIDATE, [validation], cel.validation_conditions(options)),
    ]


def _policy(
    options: WaitForOptions, policy: Policy, rules: list[Manifest], conditions: list[Manifest]
) -> Manifest:
    # Match conditions get the policy a webhook of its own. Without them, Fail would block every pod
    # in an outage. Ignore does without, since Kyverno's CLI crashes on a policy that has them.
    webhook: Manifest = {"failurePolicy": options.failure_policy or "Fail"}
    if options.failure_policy != "Ignore":
        webhook["matchConditions"] = conditions
    no_autogen = {"pod-policies.kyverno.io/autogen-controllers": "none"}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": policy.kyverno_metadata(**no_autogen),
        "spec": {"background": False, "webhookConfiguration": webhook, "rules": rules},
    }


def _matching(options: WaitForOptions, *targets: Target) -> Manifest:
    resources = [
        {
            "kinds": [f"{target.group}/v1/{kind}".lstrip("/") for kind in target.kinds],
            "operations": list(target.operations),
        }
        for target in targets
    ]
    matching = {"match": {"any": [{"resources": each} for each in resources]}}
    if options.exclude_namespaces:
        matching["exclude"] = {"any": [{"resources": {"namespaces": options.exclude_namespaces}}]}
    return matching


def _mutation(
    options: WaitForOptions, name: str, uses: list[str], when: list[str], foreach: list[Manifest]
) -> Manifest:
    known = _CONTEXT | _variables(options)
    return {
        "name": name,
        **_matching(options, NEW_PODS),
        "context": _context(**{key: known[key] for key in ["entries", "ours", *uses]}),
        "preconditions": _all("length(entries) > `0`", _IS_LINUX, *when),
        "mutate": {"foreach": foreach},
    }


def _remove_stale_waits(options: WaitForOptions) -> Manifest:
    """A copy of a pod brings the waits of the annotation that it used to have."""
    return _mutation(
        options,
        "remove-stale-waits",
        uses=_FOR_WANTED,
        when=["wellFormed", "ours[*].container.args != map(&split(@, ' '), wanted)"],
        foreach=[
            {
                "list": "ours",
                "order": "Descending",
                "patchesJson6902": _patch(op="remove", path=_position("element.index")),
            }
        ],
    )


def _add_waits(options: WaitForOptions) -> Manifest:
    address = _rewritten(
        "element", (r"^(\S+ \d+).*", "$1"), (f"[^{container.SLUG_CHARACTERS}]+", "-")
    )
    slug = f"trim(truncate(trim({address}, '-'), `{container.LONGEST_SLUG}`), '-')"
    has_plain = container.allows_plain_waits(options)
    wait = container.wait_container(
        options,
        name=f"{container.NAME_PREFIX}{_value('slug')}-{_value('number')}",
        command=container.wait_command(options, plain=False),
        args=_value("args"),
        copied_resources=_value("resources"),
    )
    patch = _patch(op="add", path=_position("elementIndex"), value=wait)
    for name in ("args", "resources"):
        # Unquoted, a variable stands for a list or an object.
        patch = patch.replace(f'"{_value(name)}"', _value(name))
    add = {
        "list": "wanted",
        "context": _context(
            args="split(element, ' ')",
            slug=f"'{container.SINGLE_SLUG}'" if options.single_container else slug,
            number=f"sum([lastNumber, {_INDEX}, `1`])",
            resources=f"{{requests: {_copied('requests')}, limits: {_copied('limits')}}}",
        ),
        "patchesJson6902": patch,
    }
    # A patch is fixed text, so a second loop gives the plain waits their own script.
    shorten = {
        "list": "wanted",
        "preconditions": _all("length(split(element, ' ')) == `2`"),
        "patchesJson6902": _patch(
            op="replace",
            path=f"{_position('elementIndex')}/command",
            value=container.wait_command(options, plain=True),
        ),
    }
    return _mutation(
        options,
        "wait-for-dependencies",
        uses=[*_FOR_WANTED, "lastNumber"],
        when=["length(ours) == `0`", "wellFormed"],
        foreach=[add, shorten] if has_plain else [add],
    )


def _follow_sidecars(options: WaitForOptions) -> Manifest:
    """Each move shifts the remaining waits one place up."""
    move = {"from": _position(f"subtract(element.index, {_INDEX})")}
    return _mutation(
        options,
        "follow-native-sidecars",
        uses=["lastSidecar"],
        when=["lastSidecar >= `0`"],
        foreach=[
            {
                "list": "ours",
                "preconditions": _all("element.index < lastSidecar"),
                "patchesJson6902": _patch(op="move", **move, path=_position("lastSidecar")),
            }
        ],
    )


def _copied(bound: str) -> str:
    amounts = f"items({_SPEC}.containers[0].resources.{bound} || `{{}}`, 'name', 'amount')"
    kept = f"{amounts}[?contains(`{json.dumps(container.COPIED_RESOURCES)}`, name)]"
    return f"({kept} | object_from_lists([*].name, [*].amount))"


def _context(**expressions: str) -> list[Manifest]:
    return [{"name": name, "variable": {"jmesPath": path}} for name, path in expressions.items()]


def _all(*conditions: str) -> Manifest:
    return {"all": [{"key": _value(c), "operator": "Equals", "value": True} for c in conditions]}


def _value(expression: str) -> str:
    return f"{{{{ {expression} }}}}"


def _position(index: str) -> str:
    return f"{INIT_CONTAINERS}/{_value(index)}"


def _patch(**operation: object) -> str:
    return json.dumps([operation], indent=2)


def _annotation(key: str) -> str:
    return f"(request.object.metadata.annotations.\"{key}\" || '')"


def _rewritten(text: str, *rules: tuple[str, str]) -> str:
    for pattern, replacement in rules:
        text = f"regex_replace_all('{pattern}', {text}, '{replacement}')"
    return text


def _parts(entry: str) -> str:
    """A well-formed entry as `host port scheme path`."""
    start = _rewritten(entry, (grammar.PARTS, "$2 $3 $1 "))
    return _rewritten(
        f"join('', [to_lower({start}), {_rewritten(entry, (grammar.PARTS, '$4'))}])",
        (r"^(\S+ \d+)  $", f"$1 {grammar.TCP} "),
        *((f" {alias} ", f" {scheme} ") for alias, scheme in grammar.SCHEME_ALIASES.items()),
        *((f"  {name} ", f" {port} {name} ") for name, port in grammar.DEFAULT_PORTS.items()),
        (f" ({'|'.join(grammar.DATABASES)}) /.*", " $1 "),
        (f" {grammar.HTTP} $", f" {grammar.HTTP} /"),
    )


def _variables(options: WaitForOptions) -> dict[str, str]:
    """The last is `wanted`: for each container, its arguments with spaces between them."""
    text = _annotation(grammar.TIMEOUT_ANNOTATION)
    amount = f"to_number({_rewritten(text, ('[a-z]', ''))})"
    in_seconds = (
        f"(ends_with({text}, '{unit}') && multiply({amount}, `{seconds}`))"
        for unit, seconds in grammar.UNIT_SECONDS.items()
    )
    lines = "join('', [join(join('', [' ', timeout, ',']), parts), ' ', timeout])"
    if options.single_container:
        lines = _rewritten(lines, (",", " "))
    elif container.allows_plain_waits(options):
        # RE2 can't look behind, so the entries that must stay whole are hidden for one step.
        mysql = f" {MYSQL_PORT} {grammar.TCP} "
        hidden = mysql.upper()
        plain = _rewritten(lines, (mysql, hidden), (rf" {grammar.TCP}  \d+", ""), (hidden, mysql))
        lines = f"({text} == '' && {plain}) || {lines}"
    return {
        "entries": f"split(regex_replace_all('[{grammar.SEPARATORS}]+', "
        f"{_annotation(grammar.ANNOTATION)}, ','), ',')[?@ != '']",
        "wellFormed": f"length(entries[?regex_match('{grammar.OVERLONG}', @) || "
        f"!regex_match('{grammar.ADDRESS}', @) || !regex_match('{grammar.FORM}', @)]) == `0` && "
        f"regex_match('^$|{grammar.TIMEOUT}', {_annotation(grammar.TIMEOUT_ANNOTATION)})",
        "timeout": f"({text} == '' && '{options.timeout_seconds or 0}') || "
        f"to_string({' || '.join([*in_seconds, amount])})",
        "parts": f"map(&{_parts('@')}, entries)",
        "wanted": f"split({lines}, ',')",
    }
