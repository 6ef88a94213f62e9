"""Reads a `.tfvars` or `.tfvars.json` file into placed values, as Terraform reads it."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import hcl2
from lark import Token, Tree, UnexpectedInput

from kubesynth.adopt.tfvars import literals
from kubesynth.adopt.tfvars.literals import NotFixed, Scalar, as_text
from kubesynth.adopt.tfvars.masking import Unclosed, masked
from kubesynth.config.document import Findings, Placed, place_yaml
from kubesynth.core.reading import limits
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError, OptionPath

_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_WORDS = {"true": True, "false": False, "null": None}
_BAD_ESCAPE = r"a string has an escape that HCL lacks; write \\ for a backslash"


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
            value = as_text(literals.number(value))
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
            return hcl2.parses_to_tree(masked(self._text))
        except Unclosed as error:
            message = f"is not HCL: a {error.what} is never closed; close it"
            raise self._refusal(message, error.position) from None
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
        text = None if value is None else as_text(value)
        return Placed(text, path, line, bare=not isinstance(value, str))

    def _entries(self, tree: Tree[Token], path: OptionPath) -> dict[str, Placed]:
        entries: dict[str, Placed] = {}
        for element in _branches(tree):
            key, value = _branches(element)
            word = self._chosen(next(_branches(key)))
            is_word = word.data in ("identifier", "keyword", "literal_value")
            name = self._source(word) if is_word else as_text(self._scalar(word))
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
                return literals.number(source)
            case "literal_value", _:
                return _WORDS[source]
            case "string", _ if source.startswith("<<"):
                return literals.heredoc(source)
            case "string", parts:
                return "".join(map(self._string_part, parts))
            case "unary_op", [operand] if source.startswith("-"):
                return literals.operate(Decimal(0), "-", self._scalar(operand))
            case "unary_op", [operand]:
                return not literals.operate(True, "&&", self._scalar(operand))
            case "binary_op", [left, term]:
                symbol, right = _branches(term)
                operator = self._source(symbol).strip()
                return literals.operate(self._scalar(left), operator, self._scalar(right))
        raise NotFixed

    def _string_part(self, part: Tree[Token]) -> str:
        for inner in _branches(part):
            if inner.data != "interpolation":
                raise NotFixed
            return as_text(self._scalar(next(_branches(inner))))
        try:
            return literals.unescaped(self._source(part))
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
