"""Reads the two annotations in CEL."""

import json

from kubesynth.wait_for import container, grammar
from kubesynth.wait_for.options import WaitForOptions
from kubesynth.wait_for.protocols import MYSQL_PORT

ENTRY_TEXT = f"r'[^{grammar.SEPARATORS}]+'"


def annotation(pod: str, key: str = grammar.ANNOTATION) -> str:
    return f"{pod}.?metadata.?annotations[?'{key}'].orValue('')"


def parsed(pod: str) -> dict[str, str]:
    return {
        "entries": f"{annotation(pod)}.findAll({ENTRY_TEXT})",
        "malformed": "variables.entries.filter(entry,\n"
        f"  entry.matches(r'{grammar.OVERLONG}') ||\n"
        f"  !entry.matches(r'{grammar.ADDRESS}') ||\n"
        f"  !entry.matches(r'{grammar.FORM}'))",
        "timeoutText": annotation(pod, grammar.TIMEOUT_ANNOTATION),
        "timeoutIsWellFormed": "variables.timeoutText == '' || "
        f"variables.timeoutText.matches(r'{grammar.TIMEOUT}')",
    }


def wanted(options: WaitForOptions) -> dict[str, str]:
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
