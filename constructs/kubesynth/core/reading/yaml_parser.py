"""Parses YAML or JSON into values as they were written, within the limits.

It works from PyYAML's events, because its loaders lose lines, let a repeated key win silently,
refuse an anchor's name used twice, read `1.30` as 1.3 and set no limits.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from kubesynth.core.reading import limits
from kubesynth.errors import InputError

# Text copied from a web page has these, and to YAML they are letters.
NO_BREAK_SPACE = re.compile(r"^[ -]*\xa0|:\xa0")
USE_PLAIN_SPACES = "the line has a no-break space (U+00A0); use plain spaces"
KEY_IS_NO_TEXT = (
    "a key is a list or mapping; put text such as {{ x }} in quotes, or render a chart first "
    "with `helm template`"
)

# What is usually behind a syntax error, by the look of its line.
_CAUSES = (
    (r"^ *\t", "the line is indented with a tab; use spaces"),
    (NO_BREAK_SPACE.pattern, USE_PLAIN_SPACES),
    (r"^```", "this is a Markdown fence; remove the line"),
    (r"^\s*(//|/\*)", "this kind of comment is not allowed; remove it"),
    (r"^(<{7}|={7}|>{7})", "this is a merge conflict's marker; resolve the conflict"),
    (r"^\s*[\w-]+\s*=", "the line reads `key = value`; write `key: value`"),
    (r"^\.\.\.\s*$", "`...` ends the document, so what follows would be lost; write ---"),
)
_HELM_TEMPLATE = re.compile(r"\{\{.{0,200}(\.Values|\.Release|include )")


def syntax_error(error: yaml.YAMLError, text: str, name: str, first_line: int) -> InputError:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, max(0, text.find(chr(error.character))))
        message = f"the control character U+{error.character:04X} is not allowed; remove it"
        return limits.refusal(name, message, first_line + line)
    assert isinstance(error, yaml.MarkedYAMLError)
    lines = text.split("\n")
    marked = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    # A line that reads as plain text runs on into those after it, and one of those fails.
    for line in (*marked, *(line - 1 for line in marked), 0):
        for pattern, cause in _CAUSES:
            if 0 <= line < len(lines) and re.search(pattern, lines[line]):
                return limits.refusal(name, cause, first_line + line)
    message = f"can't be parsed: {error.problem}"
    if error.context_mark:
        message += f" {error.context} from line {first_line + error.context_mark.line}"
    if "nesting depth" in message:  # libyaml reads ahead, and may meet its own limit before ours.
        message = limits.TOO_DEEP
    elif template := _HELM_TEMPLATE.search(text):
        marked = [text.count("\n", 0, template.start())]
        message = "this is a chart's template; render it first with `helm template`"
    else:
        message += "; check the indentation, quotes and brackets"
    return limits.refusal(name, message, first_line + marked[0])


STANDARD_TAG = "tag:yaml.org,2002:"
NULLS = ("", "~", "null", "Null", "NULL")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SEPARATOR = re.compile(r"^---[ \t]*(?:#.*)?(?:\n|\Z)", re.MULTILINE)
_DIRECTIVE = re.compile(r"^%(?:YAML|TAG) ", re.MULTILINE)
_JSON_ESCAPE = re.compile(r"(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\.", re.IGNORECASE)
_MOST_RESPELLINGS = 100


@dataclass(slots=True)
class Parsed:
    """A scalar's text, a list, or a mapping's pairs in a tuple. An alias shares its content."""

    content: "str | list[Parsed] | tuple[tuple[Parsed, Parsed], ...]"
    line: int
    tag: str | None = None
    # A scalar with no quotes and no tag, which may stand for a number, a boolean or null.
    bare: bool = False

    @property
    def is_merge_key(self) -> bool:
        return self.content == "<<" and (self.bare or self.tag == f"{STANDARD_TAG}merge")


class Section(NamedTuple):
    """The text between two `---` lines, and the line where it starts."""

    text: str
    line: int


class _Anchored(NamedTuple):
    value: Parsed
    size: int
    height: int


def sections(text: str) -> Iterator[Section]:
    """As kubectl does, this cuts the text before it parses any of it."""
    start, previous, line = 0, 0, 1
    for separator in _SEPARATOR.finditer(text):
        if not _DIRECTIVE.search(text, previous, separator.start()):
            # `cat` leaves each file's byte order mark in place.
            yield Section(text[start : separator.start()].lstrip("\ufeff"), line)
            line += text.count("\n", start, separator.end())
            start = separator.end()
        previous = separator.end()
    yield Section(text[start:].lstrip("\ufeff"), line)


class YamlParser:
    """Parses the sections of one input, and counts them all against the limits."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, _Anchored] = {}
        self._first_line = 1
        self._values = self._copies = self._deepest = 0

    def documents(self, section: Section) -> list[Parsed]:
        """Those that are not empty. Raises InputError if the text can't be read to its end."""
        text, self._first_line = _join_surrogates(section.text), section.line
        counted, respellings = self._values, 0
        while True:
            try:
                return list(self._documents(text))
            except UnicodeDecodeError:  # Only a tag's %-escapes get past libyaml's own check.
                message = "a tag in this document is not UTF-8; remove it"
                raise limits.refusal(self._name, message, section.line) from None
            except yaml.YAMLError as error:
                respelled = _respelled(text, error)
                if respelled is None or respellings == _MOST_RESPELLINGS:
                    raise syntax_error(error, text, self._name, section.line) from None
                text, self._values, respellings = respelled, counted, respellings + 1

    def count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > limits.MOST_VALUES:
            raise limits.refusal(self._name, limits.TOO_MANY_VALUES, line)

    def _documents(self, text: str) -> Iterator[Parsed]:
        # Half of a surrogate pair can't be encoded. As bytes, the parser refuses it in its place.
        self._events = iter(_LOADER(text.encode(errors="surrogatepass")).get_event, None)
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._copies = {}, 0
                document = self._value(next(self._events), 0)
                if not (document.bare and document.content in NULLS):
                    yield document

    def _value(self, event: Any, level: int) -> Parsed:
        line = event.start_mark.line + self._first_line
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event.anchor, line, level)
        if event.anchor:
            return self._anchored(event, level)
        if kind is yaml.ScalarEvent:
            self.count(1 + len(event.value) // limits.CHARACTERS_IN_A_VALUE, line)
            return Parsed(event.value, line, event.tag, not (event.style or event.tag))
        self._reach(level + 1, line)
        self.count(1, line)
        children = []
        for child in self._events:
            if isinstance(child, yaml.CollectionEndEvent):
                break
            children.append(self._value(child, level + 1))
        if kind is yaml.SequenceStartEvent:
            return Parsed(children, line, event.tag)
        keys = children[::2]
        for key in keys:
            if not isinstance(key.content, str):
                raise limits.refusal(self._name, KEY_IS_NO_TEXT, key.line)
        return Parsed(tuple(zip(keys, children[1::2], strict=True)), line, event.tag)

    def _anchored(self, event: Any, level: int) -> Parsed:
        name, event.anchor = event.anchor, None
        earlier, counted, deepest = self._anchors.get(name), self._values, self._deepest
        self._deepest = level
        value = self._value(event, level)
        # The name may be used again inside the value, and its last use wins.
        if self._anchors.get(name) is earlier:
            self._anchors[name] = _Anchored(value, self._values - counted, self._deepest - level)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, name: str, line: int, level: int) -> Parsed:
        if name not in self._anchors:
            # The name is left out: it may be a password that starts with a star.
            message = "this *alias has no &anchor that ends before it; define it first, or quote it"
            raise limits.refusal(self._name, message, line)
        value, size, height = self._anchors[name]
        self._copies += size
        if self._copies > limits.MOST_COPIES:
            raise limits.refusal(self._name, limits.TOO_MANY_COPIES, line)
        self.count(size, line)
        self._reach(level + height, line)
        return Parsed(value.content, line, value.tag, value.bare)

    def _reach(self, level: int, line: int) -> None:
        if level > limits.MOST_LEVELS:
            raise limits.refusal(self._name, limits.TOO_DEEP, line)
        self._deepest = max(self._deepest, level)


def _join_surrogates(text: str) -> str:
    """JSON escapes an emoji as two halves, which YAML refuses."""
    if not text.lstrip().startswith("{"):
        return text
    return _JSON_ESCAPE.sub(lambda m: json.loads(f'"{m[1]}"') if m[1] else m[0], text)


def _respelled(text: str, error: yaml.YAMLError) -> str | None:
    """kubectl reads two things that libyaml refuses: `"it\\'s"`, and `[host:]`."""
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark and error.context_mark):
        return None
    lines = text.split("\n")
    number, column = error.problem_mark.line, error.problem_mark.column
    line = lines[number] if number < len(lines) else ""
    if error.problem == "found unknown escape character" and line.startswith("\\'", column):
        lines[number] = line[:column] + line[column + 1 :]
    elif error.problem == "found unexpected ':'" and error.context_mark.line == number:
        start, end = error.context_mark.column, column + 1
        lines[number] = line[:start] + json.dumps(line[start:end], ensure_ascii=False) + line[end:]
    else:
        return None
    return "\n".join(lines)
