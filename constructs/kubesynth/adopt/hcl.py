"""Reads a `.tfvars` or `.tfvars.json` file into placed values, as Terraform reads it."""

import operator
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, DecimalException
from typing import Any

import hcl2
from lark import Token, Tree, UnexpectedInput

from kubesynth.config.document import Findings, Placed, place_yaml
from kubesynth.core.reading import limits
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, OptionPath

_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_WORDS = {"true": True, "false": False, "null": None}
_BAD_ESCAPE = r"a string has an escape that HCL lacks; write \\ for a backslash"
Scalar = str | Decimal | bool | None
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$(\$\{)|%(%\{)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_TEMPLATE = re.compile(r"(?<!\$)\$\{|(?<!%)%\{")
_LARGEST_EXPONENT = 100
_OPERATORS: dict[str, tuple[type, Callable[[Any, Any], Scalar]]] = {
    "+": (Decimal, operator.add),
    "-": (Decimal, operator.sub),
    "*": (Decimal, operator.mul),
    "/": (Decimal, operator.truediv),
    "%": (Decimal, operator.mod),
    "<": (Decimal, operator.lt),
    "<=": (Decimal, operator.le),
    ">": (Decimal, operator.gt),
    ">=": (Decimal, operator.ge),
    "&&": (bool, operator.and_),
    "||": (bool, operator.or_),
    "==": (object, lambda a, b: type(a) is type(b) and a == b),
    "!=": (object, lambda a, b: type(a) is not type(b) or a != b),
}
_IN_CODE = re.compile(r'["(\[{}\])\n]|#|//|/\*|<<-?([^\s"<]+)\n|[^\x00-\x7f]')
_IN_STRING = re.compile(r'\\.|\$\$\{|%%\{|[$%]\{|["\n]')


def read_tfvars(findings: Findings) -> tuple[Placed, list[Placed]]:
    """The variables with fixed values, and apart from them those that only Terraform can give."""
    text = read_text(findings.file)
    if findings.file.suffix == ".json" or text.lstrip().startswith("{"):
        return _normalized(place_yaml(text, findings)), []
    if len(text.encode()) > limits.MOST_HCL_MIB * 2**20:
        raise limits.refusal(findings.file, limits.TOO_LARGE_FOR_HCL)
    root, expressions = _Reader(text + "\n", findings).variables()
    return _normalized(root), expressions


def _normalized(placed: Placed) -> Placed:
    """Terraform composes accents, and forgets how a number was written."""
    value = placed.value
    if isinstance(value, dict):
        value = {unicodedata.normalize("NFC", k): _normalized(v) for k, v in value.items()}
    elif isinstance(value, list):
        value = [_normalized(item) for item in value]
    elif value and not placed.bare:
        value = unicodedata.normalize("NFC", value)
    elif value and _NUMBER.fullmatch(value) and not _is_version(placed.path):
        with suppress(NotFixed):
            value = _as_text(_number(value))
    return replace(placed, value=value)


def _is_version(path: OptionPath) -> bool:
    """Whoever wrote `kube_version = 1.20` did not mean 1.2."""
    return len(path) == 1 and str(path[0]).endswith("_version")


class _Reader:
    """Works on the parser's tree, since `hcl2.loads` loses lines and repeated names."""

    def __init__(self, text: str, findings: Findings) -> None:
        self._text = text
        self._findings = findings
        self._line_ends = [match.start() for match in re.finditer("\n", text)]

    def variables(self) -> tuple[Placed, list[Placed]]:
        fixed: dict[str, Placed] = {}
        lines: dict[str, int] = {}
        expressions = []
        for item in _branches(next(_branches(self._parse()))):
            if item.data == "block":
                message = "starts a block, as in a .tf file; give a file of `name = value` lines"
                raise self._refusal(message, item.meta.start_pos)
            key, value = _branches(item)
            name, line = self._source(key), self._line(item.meta.start_pos)
            place = Placed(None, (name,), line)
            if name in lines:
                self._findings.add(place, f"is given twice, first on line {lines[name]}; keep one")
                continue
            lines[name] = line
            try:
                fixed[name] = self._place(value, (name,), line)
            except (NotFixed, RecursionError):  # Such as a sum of a thousand terms.
                expressions.append(place)
        return Placed(fixed, (), 1), expressions

    def _parse(self) -> Tree[Token]:
        try:
            return hcl2.parses_to_tree(_masked(self._text))
        except Unclosed as error:
            what, position = error.args
            raise self._refusal(
                f"is not HCL: a {what} is never closed; close it", position
            ) from None
        except UnexpectedInput as error:
            # The parser's own wording quotes the line, which may hold a token.
            position = min(error.pos_in_stream or 0, len(self._text.rstrip()))
            column = position - self._text.rfind("\n", 0, position)
            message = f"is not HCL at column {column}; check the quotes, commas and brackets"
            raise self._refusal(message, position) from None

    def _place(self, tree: Tree[Token], path: OptionPath, line: int) -> Placed:
        if len(path) > limits.MOST_LEVELS:
            raise limits.refusal(self._findings.file, limits.TOO_DEEP, line)
        tree = self._chosen(tree)
        if tree.data == "tuple":
            items = [
                self._place(item, (*path, index), self._line(item.meta.start_pos))
                for index, item in enumerate(_branches(tree))
            ]
            return Placed(items, path, line)
        if tree.data == "object":
            return Placed(self._entries(tree, path), path, line)
        value = self._scalar(tree)
        if isinstance(value, Decimal):
            return Placed(str(value), path, line, bare=True)
        text = None if value is None else _as_text(value)
        return Placed(text, path, line, bare=not isinstance(value, str))

    def _entries(self, tree: Tree[Token], path: OptionPath) -> dict[str, Placed]:
        entries: dict[str, Placed] = {}
        for element in _branches(tree):
            key, value = _branches(element)
            word = self._chosen(next(_branches(key)))
            is_word = word.data in ("identifier", "keyword", "literal_value")
            name = self._source(word) if is_word else _as_text(self._scalar(word))
            placed = self._place(value, (*path, name), self._line(element.meta.start_pos))
            if first := entries.get(name):
                message = f"is given twice; as for Terraform, this replaces line {first.line}"
                self._findings.warn(placed, message)
            entries[name] = placed
        return entries

    def _chosen(self, tree: Tree[Token]) -> Tree[Token]:
        """What is inside parentheses, or the branch that a condition picks."""
        while tree.data in ("expr_term", "conditional"):
            inner, *choices = _branches(tree)
            if choices and not isinstance(condition := self._scalar(inner), bool):
                raise NotFixed
            tree = choices[not condition] if choices else inner
        return tree

    def _scalar(self, tree: Tree[Token]) -> Scalar:
        tree = self._chosen(tree)
        source = self._source(tree)
        match tree.data, list(_branches(tree)):
            case "int_lit" | "float_lit", _:
                return _number(source)
            case "literal_value", _:
                return _WORDS[source]
            case "string", _ if source.startswith("<<"):
                return _heredoc(source)
            case "string", parts:
                return "".join(map(self._string_part, parts))
            case "unary_op", [operand] if source.startswith("-"):
                return _operate(Decimal(0), "-", self._scalar(operand))
            case "unary_op", [operand]:
                return not _operate(True, "&&", self._scalar(operand))
            case "binary_op", [left, term]:
                symbol, right = _branches(term)
                return _operate(
                    self._scalar(left), self._source(symbol).strip(), self._scalar(right)
                )
        raise NotFixed

    def _string_part(self, part: Tree[Token]) -> str:
        for inner in _branches(part):
            if inner.data != "interpolation":
                raise NotFixed
            return _as_text(self._scalar(next(_branches(inner))))
        try:
            return _unescaped(self._source(part))
        except ValueError:
            raise self._refusal(_BAD_ESCAPE, part.meta.start_pos) from None

    def _source(self, tree: Tree[Token]) -> str:
        return self._text[tree.meta.start_pos : tree.meta.end_pos]

    def _line(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1

    def _refusal(self, message: str, position: int) -> InputError:
        return limits.refusal(self._findings.file, message, self._line(position))


def _branches(tree: Tree[Token]) -> Iterator[Tree[Token]]:
    return (c for c in tree.children if isinstance(c, Tree) and c.data != "new_line_or_comment")


class NotFixed(Exception):
    """A value that only Terraform can work out."""


def _unescaped(source: str) -> str:
    """Raises ValueError for an escape that Terraform refuses."""

    def meaning(match: re.Match[str]) -> str:
        if (escape := match[1]) is None:
            return match[2] or match[3]
        if escape in _ESCAPED:
            return _ESCAPED[escape]
        character = chr(min(int(escape[1:], 16), 2**21))
        return character.encode().decode()  # Half of a surrogate pair fails here.

    return _ESCAPE.sub(meaning, source)


def _heredoc(source: str) -> str:
    opening, *lines, _ = source.split("\n")
    if opening.startswith("<<-"):
        indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
        lines = [line[indent:] if line.strip() else line for line in lines]
    text = "".join(f"{line}\n" for line in lines)
    if _TEMPLATE.search(text):
        raise NotFixed
    return text.replace("$${", "${").replace("%%{", "%{")


def _number(source: str) -> Decimal:
    try:
        return Decimal(source)
    except DecimalException:
        raise NotFixed from None


def _operate(left: Scalar, symbol: str, right: Scalar) -> Scalar:
    kind, function = _OPERATORS[symbol]
    if not (isinstance(left, kind) and isinstance(right, kind)):
        raise NotFixed
    try:
        return function(left, right)
    except DecimalException:
        raise NotFixed from None


def _as_text(value: Scalar) -> str:
    """As Terraform's `tostring`, for which 1.50 is "1.5"."""
    if isinstance(value, Decimal):
        if abs(value.adjusted()) > _LARGEST_EXPONENT:
            raise NotFixed
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if value is None:
        raise NotFixed
    return str(value).lower() if isinstance(value, bool) else value


class Unclosed(Exception):
    """Says what is never closed, and its position."""


def _masked(text: str) -> str:
    """Hides from python-hcl2 what its grammar gets wrong, and keeps every position.

    Comments become spaces, a heredoc becomes a string, and a letter outside ASCII becomes `x`. The
    parser then finds the structure, and values are read from `text`, which ends with a newline.
    """
    result = list(text)
    opened = ["{"]
    position = 0
    while token := (_IN_STRING if opened[-1] == '"' else _IN_CODE).search(text, position):
        mask = _in_string(token, opened) if opened[-1] == '"' else _in_code(token, opened)
        position = token.start() + len(mask)
        result[token.start() : position] = mask
    return "".join(result)


def _in_string(token: re.Match[str], opened: list[str]) -> str:
    if token[0] == "\n":
        raise Unclosed("string", token.start())
    if token[0] == '"':
        opened.pop()
    elif token[0] in ("${", "%{"):
        opened.append("(")
    else:
        return "x" * len(token[0])
    return token[0]


def _in_code(token: re.Match[str], opened: list[str]) -> str:
    text, start, found = token.string, token.start(), token[0]
    if found in ("#", "//"):
        return " " * (text.index("\n", start) - start)
    if found == "/*":
        if (end := text.find("*/", token.end())) < 0:
            raise Unclosed("comment", start)
        return " " * (end + 2 - start)
    if token[1]:
        closing = re.compile(rf"^[^\S\n]*{re.escape(token[1])}[^\S\n]*$", re.MULTILINE)
        if not (last_line := closing.search(text, token.end())):
            raise Unclosed("heredoc", start)
        return '"' + "x" * (last_line.end() - start - 2) + '"'
    if found == "\n":
        return "\n" if opened[-1] == "{" else " "
    if found in '"([{':
        opened.append(found)
    elif found in ")]}" and len(opened) > 1:
        opened.pop()
    return "x" if f"a{found}".isidentifier() else found
