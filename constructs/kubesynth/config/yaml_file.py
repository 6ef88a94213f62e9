"""Reads a config file's YAML or JSON into placed values, more strictly than kubectl would."""

from dataclasses import replace

from kubesynth.config.findings import Findings
from kubesynth.config.placed import Placed
from kubesynth.core.reading import limits
from kubesynth.core.reading.yaml_parser import (
    NO_BREAK_SPACE,
    NULLS,
    STANDARD_TAG,
    USE_PLAIN_SPACES,
    Parsed,
    YamlParser,
    sections,
)
from kubesynth.core.text_files import read_text
from kubesynth.core.tokens import is_token
from kubesynth.errors import OptionPath

_TAGS_OF_BARE = {f"{STANDARD_TAG}{name}" for name in ("int", "float", "bool", "null")}
_TAGS = {None, "!", *_TAGS_OF_BARE, *(f"{STANDARD_TAG}{name}" for name in ("str", "map", "seq"))}


def read_yaml(findings: Findings) -> Placed:
    """The one document in `findings.file`. Raises InputError if it can't be read to its end."""
    return place_yaml(read_text(findings.file), findings)


def place_yaml(text: str, findings: Findings) -> Placed:
    parser = YamlParser(str(findings.file))
    found = [document for section in sections(text) for document in parser.documents(section)]
    if len(found) > 1:
        message = "a second document starts here; put all clusters in one"
        raise limits.refusal(findings.file, message, found[1].line)
    return _Placer(findings).place(found[0], (), found[0].line) if found else Placed(None, (), 1)


class _Placer:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        # What is inside an alias keeps its anchor's place, where a mistake has to be mended.
        self._collections: dict[int, Placed] = {}

    def place(self, parsed: Parsed, path: OptionPath, line: int) -> Placed:
        content = parsed.content
        if isinstance(content, str):
            placed = self._scalar(parsed, content, path, line)
        elif anchored := self._collections.get(id(content)):
            return replace(anchored, path=path, line=line)
        else:
            value = (
                [self.place(item, (*path, i), item.line) for i, item in enumerate(content)]
                if isinstance(content, list)
                else self._mapping(content, path)
            )
            children = value.values() if isinstance(value, dict) else value
            placed = Placed(value, path, line, size=1 + sum(child.size for child in children))
            self._collections[id(content)] = placed
        if parsed.tag not in _TAGS:
            name = str(parsed.tag).replace(STANDARD_TAG, "!!")
            self._findings.add(placed, f"the tag {name} means nothing here; write the value itself")
        return placed

    def _scalar(self, parsed: Parsed, text: str, path: OptionPath, line: int) -> Placed:
        bare = parsed.bare or parsed.tag in _TAGS_OF_BARE
        if bare and NO_BREAK_SPACE.search(text):
            raise limits.refusal(self._findings.file, USE_PLAIN_SPACES, parsed.line)
        size = 1 + len(text) // limits.CHARACTERS_IN_A_VALUE
        value = None if bare and text in NULLS else text
        placed = Placed(value, path, line, bare, size, is_blank=bare and not text)
        if is_token(text):
            self._findings.add(placed, "holds a cdktf token, which only an app can; remove it")
        return placed

    def _mapping(
        self, pairs: tuple[tuple[Parsed, Parsed], ...], path: OptionPath
    ) -> dict[str, Placed]:
        entries: dict[str, Placed] = {}
        inherited: dict[str, Placed] = {}
        lines: dict[str, int] = {}
        for key, parsed in pairs:
            name = str(key.content)
            self.place(key, (*path, "?"), key.line)
            value = self.place(parsed, (*path, name), key.line)
            if name in lines:
                self._findings.add(value, f"is given twice, first on line {lines[name]}; keep one")
            elif key.is_merge_key:
                inherited = self._merged(value)
            else:
                entries[name] = value
            lines.setdefault(name, key.line)
        return inherited | entries

    def _merged(self, sources: Placed) -> dict[str, Placed]:
        entries: dict[str, Placed] = {}
        for source in sources.value if isinstance(sources.value, list) else [sources]:
            if not isinstance(source.value, dict):
                self._findings.add(source, "can't be merged; give a mapping, or a list of them")
            for key, value in source.entries.items():
                entries.setdefault(key, value)
        return entries
