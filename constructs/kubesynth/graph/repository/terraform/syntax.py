"""Parses a file of either syntax into blocks, whose expressions are not yet worked out."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.reading.hcl import HclFile, Node, branches
from kubesynth.core.text_files import read_text
from kubesynth.core.trees import dig, dig_mapping
from kubesynth.graph.objects import Json

LABELS = {"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "locals": 0}


class Expression(NamedTuple):
    file: HclFile
    tree: Node


class Block(NamedTuple):
    """`body` has the shape of Terraform's JSON syntax, whichever syntax it was written in."""

    body: Json
    file: Path
    line: int

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}"


def read_blocks(file: Path) -> Iterator[tuple[tuple[str, ...], Block]]:
    found: list[tuple[tuple[str, ...], Json, int]] = []
    if file.suffix == ".json":
        for document in read_documents(read_text(file), str(file)):
            for kind, depth in LABELS.items():
                for key, body in labelled(dig(document.value, kind), (kind,), depth):
                    found.append((key, body, document.line_of(key)))
    else:
        hcl = HclFile(read_text(file), file)
        for tree in (each for each in branches(hcl.body) if each.data == "block"):
            key, body = _hcl_block(hcl, tree)
            if LABELS.get(key[0]) == len(key) - 1:
                found.append((key, body, hcl.line(tree)))
    for key, body, line in found:
        if key == ("locals",):
            yield from ((("local", n), Block({"value": v}, file, line)) for n, v in body.items())
        else:
            yield key, Block(body, file, line)


def labelled(value: Any, key: tuple[str, ...], depth: int) -> Iterator[tuple[Any, Json]]:
    """In JSON, each level of labels may be one object or a list of them."""
    for each in each_block(value):
        if not depth:
            yield key, each
        else:
            for label, inner in each.items():
                yield from labelled(inner, (*key, label), depth - 1)


def as_written(value: Any) -> str:
    """For a name or a type, which Terraform does not work out either."""
    return value.file.source(value.tree) if isinstance(value, Expression) else str(value)


def each_block(value: Any) -> list[Json]:
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, dict)]


def _hcl_block(file: HclFile, tree: Node) -> tuple[tuple[str, ...], Json]:
    *labels, items = branches(tree)
    return tuple(file.source(each).strip('"') for each in labels), _hcl_body(file, items)


def _hcl_body(file: HclFile, items: Node) -> Json:
    body: Json = {}
    for item in branches(items):
        if item.data == "block":
            (name, *label), inner = _hcl_block(file, item)
            body[name] = [*each_block(body.get(name)), {label[0]: inner} if label else inner]
        else:
            key, value = branches(item)
            body[file.source(key)] = Expression(file, value)
    return body


def read_assignments(file: Path) -> Json:
    if file.suffix == ".json":
        return dig_mapping([d.value for d in read_documents(read_text(file), str(file))], 0)
    hcl = HclFile(read_text(file), file)
    return _hcl_body(hcl, hcl.body)


@lru_cache(maxsize=1024)
def parse_expression(source: str) -> Expression:
    file = HclFile(f"a = ({source})", "")
    return Expression(file, list(branches(next(branches(file.body))))[-1])
