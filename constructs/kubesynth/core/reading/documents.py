"""Reads YAML or JSON into plain data, as kubectl does: manifests, kubeconfigs, earlier output."""

import base64
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kubesynth.core.reading import limits
from kubesynth.core.reading.yaml_parser import (
    NULLS,
    STANDARD_TAG,
    Parsed,
    Section,
    YamlParser,
    sections,
)
from kubesynth.core.trees import levels
from kubesynth.errors import InputError, OptionPath, Problem

# A scalar means what it does to kubectl and Helm, which follow neither YAML 1.1 nor 1.2 exactly.
Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = dict.fromkeys(NULLS) | {
    spelling: meaning
    for meaning, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-f]+|0o[0-7]+|0b[01]+|(0[0-7]*)|[1-9][0-9]{0,19})", re.I)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:e[-+]?[0-9]+)?", re.I)
_DATE = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ].*)?")
_TAGGED_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


def bare_scalar(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match[1] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # It passes through JSON, where 1.0 is 1.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def tagged_scalar(text: str, tag: str) -> Scalar:
    """Another tool's tag, such as `!Ref`, leaves text. Raises ValueError if the text can't fit."""
    name = tag.removeprefix(STANDARD_TAG) if tag.startswith(STANDARD_TAG) else ""
    if name == "binary":
        with suppress(ValueError):
            return base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
    elif name in _TAGGED_TYPES:
        if type(value := bare_scalar(text)) in _TAGGED_TYPES[name]:
            return value
    elif name != "timestamp" or _DATE.fullmatch(text):
        return text
    raise ValueError(f"the value does not fit its tag !!{name}; correct it, or remove the tag")


_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


class DoubledKey(NamedTuple):
    """A key that one mapping sets twice. As for kubectl, the later value is the one in force."""

    path: OptionPath
    line: int
    hidden_line: int
    hidden_value: Any


@dataclass(frozen=True)
class Document:
    """`value` holds only what JSON can: every key is text, and so is a date."""

    value: Any = field(repr=False)
    line: int
    doubled_keys: list[DoubledKey] = field(repr=False)
    _section: Section = field(repr=False)

    def line_of(self, path: OptionPath) -> int:
        """Of the key or item at `path`, or of the last one on the way to it that is written."""
        found, line = self._parsed, self.line
        for step in path:
            content = found.content if found else ""
            if isinstance(content, list) and isinstance(step, int) and step < len(content):
                found, line = content[step], content[step].line
            elif isinstance(content, tuple) and (
                pairs := [pair for pair in content if pair[0].content == step]
            ):
                found, line = pairs[-1][1], pairs[-1][0].line
            else:
                break
        return line

    @cached_property
    def _parsed(self) -> Parsed | None:
        """Parsed again on demand, since keeping every value's line would treble the memory."""
        with suppress(InputError):  # A few things in JSON are no YAML.
            for document in YamlParser("").documents(self._section):
                if document.line == self.line:
                    return document
        return None


def read_documents(text: str, name: str) -> list[Document]:
    """The documents that are not empty. Raises InputError, which quotes none of the text."""
    parser = YamlParser(name)
    documents: list[Document] = []
    for section in sections(text if text.endswith("\n") else text + "\n"):
        if found := _json_values(section, name):
            for value, own in found:
                documents += _json_document(value, own, parser, name)
        else:
            documents += _yaml_documents(section, parser, name)
    return documents


def unpacked(value: Any) -> list[tuple[OptionPath, Any]]:
    """The items of a List, as `kubectl get` prints one, or else the value. Each has its place."""
    is_list = isinstance(value, dict) and str(value.get("kind")).endswith("List")
    if is_list and isinstance(items := value.get("items"), list):
        return [(("items", index), item) for index, item in enumerate(items)]
    return [((), value)]


def _yaml_documents(section: Section, parser: YamlParser, name: str) -> Iterator[Document]:
    for parsed in parser.documents(section):
        converter = _Converter(name)
        yield Document(converter.value(parsed, ()), parsed.line, converter.doubled_keys, section)


class _Converter:
    def __init__(self, name: str) -> None:
        self._name = name
        self.doubled_keys: list[DoubledKey] = []

    def value(self, parsed: Parsed, path: OptionPath) -> Any:
        content = parsed.content
        if isinstance(content, tuple):
            return self._mapping(content, path)
        if isinstance(content, list):
            return [self.value(item, (*path, index)) for index, item in enumerate(content)]
        if parsed.tag is None:
            return bare_scalar(content) if parsed.bare else content
        try:
            return tagged_scalar(content, parsed.tag)
        except ValueError as error:
            raise self._error(path, str(error), parsed.line) from None

    def _mapping(self, pairs: tuple[tuple[Parsed, Parsed], ...], path: OptionPath) -> Any:
        mapping: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, parsed in pairs:
            if key.is_merge_key:
                # Unlike YAML's rule, kubectl's lets a merge replace the keys above it.
                for name, value in self._merged(parsed, path).items():
                    if name in lines and mapping[name] != value:
                        doubled = DoubledKey((*path, name), key.line, lines[name], mapping[name])
                        self.doubled_keys.append(doubled)
                    mapping[name] = value
                continue
            name = self.value(key, path)
            if not isinstance(name, str):
                name = json.dumps(name)
            if name in lines:
                doubled = DoubledKey((*path, name), key.line, lines[name], mapping[name])
                self.doubled_keys.append(doubled)
            mapping[name], lines[name] = self.value(parsed, (*path, name)), key.line
        return mapping

    def _merged(self, parsed: Parsed, path: OptionPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in parsed.content if isinstance(parsed.content, list) else [parsed]:
            if not isinstance(source.content, tuple):
                message = "can't be merged; give a mapping, or a list of them"
                raise self._error((*path, "<<"), message, source.line)
            merged = self._mapping(source.content, path) | merged
        return merged

    def _error(self, path: OptionPath, message: str, line: int) -> InputError:
        return InputError([Problem(path, message, f"{self._name}:{line}")])


class _Ambiguous(dict[str, Any]):
    """A JSON object with a doubled key."""


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    return mapping if len(mapping) == len(pairs) else _Ambiguous(mapping)


def _json_values(section: Section, name: str) -> list[tuple[Any, Section]]:
    """JSON values one after another, as kubectl and jq print them. Empty for anything else."""
    text, line = section
    if not _JSON_START.match(text):
        return []
    limits.check_json_values(text, name, line)
    decoder = json.JSONDecoder(object_pairs_hook=_json_object, parse_constant=str)
    values, start, end = [], 0, 0
    while match := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, match.start())
        start = match.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        values.append((value, Section(text[start:end], line)))
    return values


def _json_document(value: Any, section: Section, parser: YamlParser, name: str) -> list[Document]:
    """`json` is many times faster, but only the YAML parser can say where something is wrong."""
    values = 1
    for depth, level in enumerate(levels(value)):
        if depth == limits.MOST_LEVELS or any(isinstance(item, _Ambiguous) for item in level):
            return list(_yaml_documents(section, parser, name))
        values += sum(len(item) * (2 if isinstance(item, dict) else 1) for item in level)
    parser.count(values, section.line)
    return [Document(value, section.line, [], section)]
