"""Reads the two annotations in JMESPath, for the ClusterPolicy."""

from kubesynth.wait_for import container, grammar
from kubesynth.wait_for.options import WaitForOptions
from kubesynth.wait_for.protocols import MYSQL_PORT


def _annotation(key: str) -> str:
    return f"(request.object.metadata.annotations.\"{key}\" || '')"


def rewritten(text: str, *rules: tuple[str, str]) -> str:
    for pattern, replacement in rules:
        text = f"regex_replace_all('{pattern}', {text}, '{replacement}')"
    return text


def _parts(entry: str) -> str:
    """A well-formed entry as `host port scheme path`."""
    start = rewritten(entry, (grammar.PARTS, "$2 $3 $1 "))
    return rewritten(
        f"join('', [to_lower({start}), {rewritten(entry, (grammar.PARTS, '$4'))}])",
        (r"^(\S+ \d+)  $", f"$1 {grammar.TCP} "),
        *((f" {alias} ", f" {scheme} ") for alias, scheme in grammar.SCHEME_ALIASES.items()),
        *((f"  {name} ", f" {port} {name} ") for name, port in grammar.DEFAULT_PORTS.items()),
        (f" ({'|'.join(grammar.DATABASES)}) /.*", " $1 "),
        (f" {grammar.HTTP} $", f" {grammar.HTTP} /"),
    )


def variables(options: WaitForOptions) -> dict[str, str]:
    """The last is `wanted`: for each container, its arguments with spaces between them."""
    text = _annotation(grammar.TIMEOUT_ANNOTATION)
    amount = f"to_number({rewritten(text, ('[a-z]', ''))})"
    in_seconds = (
        f"(ends_with({text}, '{unit}') && multiply({amount}, `{seconds}`))"
        for unit, seconds in grammar.UNIT_SECONDS.items()
    )
    lines = "join('', [join(join('', [' ', timeout, ',']), parts), ' ', timeout])"
    if options.single_container:
        lines = rewritten(lines, (",", " "))
    elif container.allows_plain_waits(options):
        # RE2 can't look behind, so the entries that must stay whole are hidden for one step.
        mysql = f" {MYSQL_PORT} {grammar.TCP} "
        hidden = mysql.upper()
        plain = rewritten(lines, (mysql, hidden), (rf" {grammar.TCP}  \d+", ""), (hidden, mysql))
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
