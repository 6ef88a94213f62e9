"""The policy in CEL, as Kubernetes and Kyverno both run it.

Expressions keep to what the oldest supported release of each compiles. Validation and match
conditions also run in ClusterPolicies and webhooks, so they use no two-variable comprehension.
"""

import json
import textwrap

from kubesynth.kubernetes.manifest import Manifest
from kubesynth.wait_for import container, grammar
from kubesynth.wait_for.engines.common import INIT_CONTAINERS, NEW_PODS, TEMPLATES, Target
from kubesynth.wait_for.options import WaitForOptions
from kubesynth.wait_for.protocols import MYSQL_PORT

ENTRY_TEXT = f"r'[^{grammar.SEPARATORS}]+'"
_IS_OURS = f"'{grammar.MARKER}' in c.?command.orValue([])"


class _Expression(str):
    """CEL source, as opposed to text that must be quoted."""


def mutation_spec(options: WaitForOptions) -> Manifest:
    return {
        "failurePolicy": options.failure_policy or "Fail",
        "matchConstraints": _constraints(NEW_PODS),
        "matchConditions": mutation_conditions(options),
        "variables": _named(
            **_parsed("object"), **_wanted(options), **_PLACEMENT, waits=_new_waits(options)
        ),
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _PATCH}}],
        # A later mutation may add a native sidecar, which the waits must follow.
        "reinvocationPolicy": "IfNeeded",
    }


def validation_spec(options: WaitForOptions) -> Manifest:
    return {
        "failurePolicy": options.failure_policy or "Fail",
        "matchConstraints": _constraints(NEW_PODS, *TEMPLATES),
        "matchConditions": validation_conditions(options),
        "variables": validation_variables(),
        "validations": validations(),
    }


def mutation_conditions(options: WaitForOptions) -> list[Manifest]:
    """The API server checks these itself, so other pods never depend on a webhook."""
    return _named(
        annotated=f"{_annotation('object')}.matches({ENTRY_TEXT})",
        linux="object.?spec.?os.?name.orValue('') != 'windows' &&\n"
        "object.?spec.?nodeSelector[?'kubernetes.io/os'].orValue('') != 'windows'",
        **_included(options),
    )


def validation_conditions(options: WaitForOptions) -> list[Manifest]:
    new, old = map(_pod_or_template, ("object", "oldObject"))
    changes = [
        f"{_annotation(old, key)} !=\n{_annotation(new, key)}"
        for key in (grammar.ANNOTATION, grammar.TIMEOUT_ANNOTATION)
    ]
    return _named(
        annotated=f"{_annotation(new)}.matches({ENTRY_TEXT})",
        # A workload that predates the policy must still scale, and lose its finalizers.
        changed=" ||\n".join(["oldObject == null", *changes]),
        **_included(options),
    )


def validation_variables() -> list[Manifest]:
    return _named(**_parsed(_pod_or_template("object")))


def validations() -> list[Manifest]:
    has_login = f"variables.malformed.exists(entry, entry.matches('{grammar.LOGIN}'))"
    entries = _Expression("""variables.malformed.map(entry, "'" + entry + "'").join(', ')""")
    about_urls = _Expression(
        "(variables.malformed.exists(entry, entry.contains('/')) ?\n"
        f"  {json.dumps(f'; {grammar.URL_FORM}')} : '')"
    )
    start, end = f"{grammar.ANNOTATION} can't use ", f"; {grammar.RIGHT_FORM}"
    timeout_start = f"{grammar.TIMEOUT_ANNOTATION} can't use "
    timeout = _Expression("variables.timeoutText")
    # `message` is shown when the value is too long to quote, or has a line break.
    return [
        {"expression": f"!{has_login}", "message": str(grammar.MalformedAnnotation([]))},
        {
            "expression": f"size(variables.malformed) == 0 ||\n{has_login}",
            "messageExpression": _joined(start, entries, end, about_urls),
            "message": f"{start}an entry{end}",
        },
        {
            "expression": "variables.timeoutIsWellFormed",
            "messageExpression": _joined(
                f"{timeout_start}'", timeout, f"'; {grammar.TIMEOUT_FORM}"
            ),
            "message": f"{timeout_start}its value; {grammar.TIMEOUT_FORM}",
        },
    ]


def _joined(*texts: str) -> str:
    return " +\n".join(map(_source, texts))


def _named(**expressions: str) -> list[Manifest]:
    return [{"name": name, "expression": source} for name, source in expressions.items()]


def _constraints(*targets: Target) -> Manifest:
    rules = [
        {
            "apiGroups": [target.group],
            "apiVersions": ["v1"],
            "operations": list(target.operations),
            "resources": [f"{kind.lower()}s" for kind in target.kinds],
        }
        for target in targets
    ]
    return {"resourceRules": rules}


def _included(options: WaitForOptions) -> dict[str, str]:
    if not options.exclude_namespaces:
        return {}
    return {"included": f"!(request.namespace in {json.dumps(options.exclude_namespaces)})"}


def _pod_or_template(name: str) -> str:
    # Without dyn(), the type checker warns of every field that one of the kinds lacks.
    return (
        f"dyn({name}).?spec.?jobTemplate.?spec.?template"
        f".or(dyn({name}).?spec.?template).orValue(dyn({name}))\n  "
    )


_PLACEMENT = {
    "init": "object.spec.?initContainers.orValue([])",
    "ours": f"variables.init.transformList(i, c, {_IS_OURS}, i)",
    "upToDate": "variables.ours.map(i, variables.init[i].?args.orValue([])) == variables.args",
    "afterSidecars": "([0] + variables.init.transformList(i, c, "
    "c.?restartPolicy.orValue('') == 'Always', i + 1)).max()",
    "early": "variables.ours.filter(i, i < variables.afterSidecars)",
    "lastNumber": f"""\
([0] + (variables.init + object.spec.containers)
  .filter(c, !({_IS_OURS}))
  .filter(c, c.name.matches(r'{container.NUMBERED_NAME}'))
  .map(c, int(c.name.find('[0-9]+$')))).max()""",
}

# Waits that match the annotation are at most moved, which keeps what other mutations did to them.
# Any others, as in a copy of a pod, are replaced. Each removal shifts the later indexes by one.
_PATCH = f"""\
size(variables.malformed) > 0 || !variables.timeoutIsWellFormed ? [] :
variables.upToDate ?
  variables.early.transformList(n, i, JSONPatch{{
    op: 'move',
    from: '{INIT_CONTAINERS}/' + string(i - n),
    path: '{INIT_CONTAINERS}/' + string(variables.afterSidecars - 1)
  }}) :
  (size(variables.init) > 0 ? [] : [JSONPatch{{op: 'add', path: '{INIT_CONTAINERS}', value: []}}]) +
  variables.ours.transformList(n, i, JSONPatch{{
    op: 'remove',
    path: '{INIT_CONTAINERS}/' + string(i - n)
  }}) +
  variables.waits.transformList(n, wait, JSONPatch{{
    op: 'add',
    path: '{INIT_CONTAINERS}/' + string(variables.afterSidecars - size(variables.early) + n),
    value: wait
  }})"""


def _new_waits(options: WaitForOptions) -> str:
    letter = f"[{container.SLUG_CHARACTERS}]"
    slug = (
        f"variables.addresses[n].findAll('{letter}+').join('-')"
        f".find('^.{{0,{container.LONGEST_SLUG - 1}}}{letter}')"
    )
    if options.single_container:
        slug = f"'{container.SINGLE_SLUG}'"
    command = _source(container.wait_command(options, plain=False))
    if container.allows_plain_waits(options):
        plain = _source(container.wait_command(options, plain=True))
        command = f"size(args) == 2 ?\n{plain} :\n{command}"
    number = "string(variables.lastNumber + n + 1)"
    copied = {
        bound: _Expression(
            f"object.spec.containers[0].?resources.?{bound}.orValue({{}})"
            f".transformMap(k, v, k in {json.dumps(container.COPIED_RESOURCES)}, v)"
        )
        for bound in ("requests", "limits")
    }
    wait = container.wait_container(
        options,
        name=_Expression(f"'{container.NAME_PREFIX}' + {slug} + '-' + {number}"),
        command=_Expression(command),
        args=_Expression("args"),
        copied_resources=copied,
    )
    return f"variables.args.transformList(n, args, {_source(wait)})"


def _source(value: object) -> str:
    if isinstance(value, _Expression):
        return value
    if isinstance(value, dict) and value:
        # The values of a CEL map must share one type.
        fields = ",\n".join(f"{json.dumps(k)}: dyn({_source(v)})" for k, v in value.items())
        return "{\n" + textwrap.indent(fields, "  ") + "\n}"
    return json.dumps(value)


def _annotation(pod: str, key: str = grammar.ANNOTATION) -> str:
    return f"{pod}.?metadata.?annotations[?'{key}'].orValue('')"


def _parsed(pod: str) -> dict[str, str]:
    return {
        "entries": f"{_annotation(pod)}.findAll({ENTRY_TEXT})",
        "malformed": "variables.entries.filter(entry,\n"
        f"  entry.matches(r'{grammar.OVERLONG}') ||\n"
        f"  !entry.matches(r'{grammar.ADDRESS}') ||\n"
        f"  !entry.matches(r'{grammar.FORM}'))",
        "timeoutText": _annotation(pod, grammar.TIMEOUT_ANNOTATION),
        "timeoutIsWellFormed": "variables.timeoutText == '' || "
        f"variables.timeoutText.matches(r'{grammar.TIMEOUT}')",
    }


def _wanted(options: WaitForOptions) -> dict[str, str]:
    """The variables that end in `args`, the arguments of each container that the pod must have."""
    ports = {scheme: str(port) for scheme, port in grammar.DEFAULT_PORTS.items()}
    plain = f"p[2] == '{grammar.TCP}' && p[1] != '{MYSQL_PORT}' && variables.timeoutText == ''"
    if options.single_container:
        args = "[variables.parts.map(p, p.join(' ')).join(' ').split(' ')]"
    elif container.allows_plain_waits(options):
        args = f"variables.parts.transformList(n, p, {plain} ? [p[0], p[1]] : p)"
    else:
        args = "variables.parts"
    return {
        "timeout": f"""\
variables.timeoutText == '' ? '{options.timeout_seconds or 0}' : string(
  int(variables.timeoutText.find('[0-9]+')) *
  {json.dumps(grammar.UNIT_SECONDS)}[?variables.timeoutText.find('[a-z]')].orValue(1))""",
        "schemes": f"""\
variables.entries
  .map(e, e.contains('://') ? e.split('://')[0].lowerAscii() : '{grammar.TCP}')
  .map(s, {json.dumps(grammar.SCHEME_ALIASES)}[?s].orValue(s))""",
        "located": "variables.entries.map(e, e.substring(size(e.find('^[A-Za-z]+://'))))",
        "addresses": f"""\
variables.located.map(e, e.find('^[^/]+').lowerAscii()).transformList(n, a,
  a.matches(':[0-9]+$') ? a : a + ':' + {json.dumps(ports)}[variables.schemes[n]])""",
        "parts": f"""\
variables.addresses.transformList(n, a, [
  a.substring(0, a.lastIndexOf(':')).replace('[', '').replace(']', ''),
  a.substring(a.lastIndexOf(':') + 1),
  variables.schemes[n],
  variables.schemes[n] == '{grammar.HTTP}' ? (variables.located[n].contains('/') ?
    variables.located[n].find('/.*') : '/') : '',
  variables.timeout
].map(text, string(text)))""",
        "args": args,
    }
