"""Works out expressions and templates, with the functions that manifests commonly use."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.reading.hcl import HclFile, Literals, Node, NotFixed, as_text, branches, heredoc
from kubesynth.errors import InputError
from kubesynth.graph.objects import COMPUTED, Json, is_computed
from kubesynth.graph.repository.terraform.syntax import (
    Expression,
    as_written,
    each_block,
    labelled,
    parse_expression,
)

_REFERENCE = re.compile(r"((?:data\.)?[\w-]+)\.([\w-]+)")
_INSERTION = re.compile(r"\$\$\{|%%\{|%\{|\$\{~?((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*?)~?\}")
# A value of the wrong type or shape. Terraform would refuse it, or knows more than we do.
_WRONG = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, OSError)
_UNKNOWABLE = (NotFixed, InputError, RecursionError, *_WRONG)


class _Set(list[Any]):
    """In a loop, each of its items is its own key."""


class Evaluator(ABC):
    @abstractmethod
    def referred_to(self, first: str, name: str) -> Any:
        """The value of `first.name`, such as `var.port`."""

    @abstractmethod
    def file_text(self, name: str) -> str: ...

    def value(self, written: Any, names: Json) -> Any:
        """`names` has those that a loop or a template adds, such as `each`."""
        if isinstance(written, Expression):
            return _Scope(written.file, self, names).value(written.tree)
        if isinstance(written, list):
            return [self.value(each, names) for each in written]
        if isinstance(written, dict):
            found = {
                text_of(self.template(key, names)): self.value(each, names)
                for key, each in written.items()
                if key not in ("dynamic", "//")
            }
            for (name,), dynamic in labelled(written.get("dynamic"), (), 1):
                found[name] = each_block(found.get(name)) + self._dynamic(name, dynamic, names)
            return found
        return self.template(written, names) if isinstance(written, str) else _numbered(written)

    def template(self, text: str, names: Json) -> Any:
        def inserted(match: re.Match[str]) -> Any:
            if match[0] == "%{":  # A condition or a loop.
                raise NotFixed
            is_escape = match[1] is None
            return match[0][1:] if is_escape else self.value(parse_expression(match[1]), names)

        with suppress(*_UNKNOWABLE):
            if (match := _INSERTION.match(text)) and match.end() == len(text):
                return inserted(match)
            return _INSERTION.sub(lambda match: text_of(inserted(match)), text)
        return COMPUTED

    def _dynamic(self, name: str, block: Json, names: Json) -> list[Json]:
        iterator = as_written(block.get("iterator", name))
        return [
            self.value(content, names | {iterator: {"key": key, "value": value}})
            for key, value in items_of(self.value(block.get("for_each"), names))
            for content in each_block(block.get("content"))
        ]


class _Scope(Literals):
    def __init__(self, file: HclFile, module: Evaluator, names: Json) -> None:
        super().__init__(file)
        self._module = module
        self._names = names

    def value(self, tree: Node) -> Any:
        try:
            return self._value(self.chosen(tree))
        except _UNKNOWABLE:
            return COMPUTED

    def other(self, tree: Node) -> Any:
        """An operand, a condition or a key, which must be known in full."""
        return _known(self.value(tree))

    def _value(self, tree: Node) -> Any:
        source = self.file.source(tree)
        match tree.data, list(branches(tree)):
            case "string", _ if source.startswith("<<"):
                return self._module.template(heredoc(source), self._names)
            case "string", parts:
                return "".join(map(self._part, parts))
            case "tuple", items:
                return [self.value(each) for each in items]
            case "object", elements:
                return {self._key(key): self.value(each) for key, each in map(branches, elements)}
            case "identifier", _:
                return self._names[source]
            case "get_attr_expr_term" | "index_expr_term", [whole, step]:
                match = _REFERENCE.fullmatch(source)
                if match and match[1] not in self._names:
                    return self._module.referred_to(match[1], match[2])
                is_computed_key = step.data == "braces_index"
                key = self.scalar(next(branches(step))) if is_computed_key else None
                return _element(self.value(whole), key, self.file.source(step).strip(". "))
            case "function_call", [name, *rest] if len(rest) <= 1:
                arguments = [self.value(each) for given in rest for each in branches(given)]
                if re.search(r"\.\.\.\s*\)$", source):
                    arguments += _list(arguments.pop())
                return self._call(self.file.source(name), arguments)
            case "for_tuple_expr" | "for_object_expr", [intro, *results]:
                return self._loop(tree, intro, results)
            case "int_lit" | "float_lit" | "literal_value" | "unary_op" | "binary_op", _:
                return self.scalar(tree)
        raise NotFixed

    def _part(self, part: Node) -> str:
        inner = next(branches(part), None)
        if inner is not None and inner.data == "interpolation":
            return text_of(self.value(next(branches(inner))))
        return self.string_part(part)

    def _key(self, tree: Node) -> str:
        try:
            return self.key(tree)
        except _UNKNOWABLE:
            return text_of(self.value(next(branches(tree))))

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name == "file":
            return self._module.file_text(arguments[0])
        if name == "templatefile":
            return self._module.template(self._module.file_text(arguments[0]), dict(arguments[1]))
        return _FUNCTIONS[name](*arguments)

    def _loop(self, tree: Node, intro: Node, results: list[Node]) -> Any:
        *variables, collection = branches(intro)
        conditions = [next(branches(results.pop()))] if results[-1].data == "for_cond" else []
        rows = []
        for pair in items_of(self.value(collection)):
            names = dict(zip(map(self.file.source, variables[::-1]), pair[::-1], strict=False))
            scope = _Scope(self.file, self._module, self._names | names)
            if all(map(scope.scalar, conditions)):
                rows.append([scope.value(each) for each in results])
        if "..." in tree.children:
            raise NotFixed
        return [row[0] for row in rows] if len(results) == 1 else {text_of(k): v for k, v in rows}


def as_type(value: Any, name: str) -> Any:
    """Only the difference between a set and a list matters here."""
    convert = {"set": _Set, "list": list}.get(name)
    return convert(value) if convert and isinstance(value, list) else value


def items_of(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, _Set):
        return [(each, each) for each in value]
    if isinstance(value, list):
        return [(Decimal(index), each) for index, each in enumerate(value)]
    return list(value.items()) if isinstance(value, dict) else [(COMPUTED, COMPUTED)]


def _element(whole: Any, key: Any, written: str) -> Any:
    name = written if key is None else as_text(key)
    if isinstance(whole, dict):
        # JSON may give a block as an object, and Terraform still numbers it.
        is_index = name.isdigit() and name not in whole
        return whole.get(int(name), {"0": whole}.get(name, COMPUTED)) if is_index else whole[name]
    return _list(whole)[int(name)]


def text_of(value: Any) -> str:
    with suppress(NotFixed):
        return COMPUTED if isinstance(value, dict | list) else as_text(value)
    return COMPUTED


def _known(value: Any) -> Any:
    if is_computed(str(value)):
        raise NotFixed
    return value


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise NotFixed
    return value


def _numbered(value: Any) -> Any:
    return Decimal(str(value)) if type(value) in (int, float) else value


def _merge(*maps: Any) -> Json:
    known = (each if isinstance(each, dict) else {COMPUTED: COMPUTED} for each in maps if each)
    return {key: value for each in known for key, value in each.items()}


def _format(text: str, *arguments: Any) -> str:
    return re.sub("%[dv]", "%s", text) % tuple(map(text_of, arguments))


def _encoded(value: Any) -> str:
    """JSON is YAML too."""
    return json.dumps(value, default=lambda n: int(n) if n == int(n) else float(n))


def _decoded(text: str) -> Any:
    [document] = read_documents(text, "")
    return json.loads(json.dumps(document.value), parse_int=Decimal, parse_float=Decimal)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("jsonencode", "yamlencode"), _encoded),
    **dict.fromkeys(("jsondecode", "yamldecode"), _decoded),
    **dict.fromkeys(("tomap", "try"), lambda value, *_: value),
    "coalesce": lambda *values: next((each for each in values if each not in (None, "")), None),
    "concat": lambda *lists: [item for each in lists for item in _list(each)],
    "format": _format,
    "join": lambda glue, items: glue.join(map(text_of, _list(items))),
    "length": lambda value: Decimal(len(_known(value))),
    "lookup": lambda given, key, *rest: (
        given[key] if key in given else _known([given, key, *rest])[2]
    ),
    "lower": str.lower,
    "merge": _merge,
    "tolist": lambda value: as_type(value, "list"),
    "tonumber": lambda value: Decimal(int(value)),
    "toset": lambda value: as_type(value, "set"),
    "tostring": text_of,
    "trimspace": str.strip,
}
