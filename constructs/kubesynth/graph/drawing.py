"""Draws a graph, as a tree or for Mermaid."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

from kubesynth.graph.model import Dependency
from kubesynth.graph.objects import Ref, one_line
from kubesynth.graph.view import Subject, View

ASCII_TREE = str.maketrans("├└│─", "|`|-")
# A deeper branch goes on as a tree of its own, or a long chain would be mostly indentation.
_DEEPEST = 10

_Vertex = Ref | str
# Each child's line, and the vertex that it stands for.
_Children = Mapping[_Vertex, list[tuple[str, _Vertex]]]
# Mermaid's defaults. It draws no picture of a chart that is past them.
_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000
# In a crowded chart, long arrows move shared servers clear of their clients' boxes.
_CROWDED = 30
_LONG = {"-->": "------->", "-.->": "-......->"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c510a", "#7b3294")


def as_tree(view: View) -> str:
    """No branch is drawn twice."""
    if view.subject:
        return _dependents(view, view.subject)
    children: dict[_Vertex, list[tuple[str, _Vertex]]] = {
        ref: [
            (f"{wait.entry} -> {end}", end)
            for wait in waits
            for end in wait.providers or (_name_of_dead_end(wait),)
        ]
        for ref, waits in view.dependencies.items()
        if waits
    }
    if not children:
        return f"No waits among {len(view.dependencies)} workloads."
    below = {vertex for each in children.values() for _, vertex in each}
    # A cycle may have no top, so the other workloads get their turn afterwards.
    return "\n".join(_trees(sorted(children, key=below.__contains__), children))


def _dependents(view: View, subject: Subject) -> str:
    """Upside down: each workload is below what it waits for."""
    children: dict[_Vertex, list[tuple[str, _Vertex]]] = defaultdict(list)
    for ref, waits in view.dependencies.items():
        parents: dict[_Vertex, str] = {}
        for wait in waits:
            for parent in (subject.name,) if subject.is_reached_by(wait) else wait.providers:
                parents.setdefault(parent, f"{ref} waits for {wait.entry}")
        for parent, line in parents.items():
            children[parent].append((line, ref))
    if not children:
        return f"Nothing waits for {one_line(subject.name)}."
    # A namespace filter may have taken out the links between the subject and the others.
    return "\n".join(_trees(sorted(children, key=lambda vertex: vertex != subject.name), children))


def _trees(roots: Iterable[_Vertex], children: _Children) -> Iterator[str]:
    drawn: set[_Vertex] = set()
    for root in roots:
        tops = deque([root])
        while tops:
            if (top := tops.popleft()) not in drawn:
                yield from map(one_line, _branch(str(top), top, "", children, drawn, tops))


def _branch(
    line: str,
    vertex: _Vertex,
    indent: str,
    children: _Children,
    drawn: set[_Vertex],
    tops: deque[_Vertex],
) -> Iterator[str]:
    below = children.get(vertex, [])
    if below and vertex in drawn:
        yield f"{line} (see above)"
    elif below and len(indent) >= 4 * _DEEPEST:
        tops.append(vertex)
        yield f"{line} (see below)"
    else:
        yield line
        drawn.add(vertex)
        for position, (label, child) in enumerate(below, 1):
            fork, stem = ("└── ", "    ") if position == len(below) else ("├── ", "│   ")
            yield from _branch(indent + fork + label, child, indent + stem, children, drawn, tops)


def _name_of_dead_end(dependency: Dependency) -> str:
    """Names the end of a dependency that leads to no workload."""
    target = dependency.route[-1]
    if dependency.service:
        return f"{dependency.service.resource.ref} (no known workload)"
    return f"{target.name} ({'unknown Service' if target.in_cluster else 'external'})"


_HOST, _UNKNOWN, _EMPTY = "external", "unknown Service", "no known workload"


def as_mermaid(view: View, suggested: Iterable[tuple[Ref, Dependency]] = ()) -> str:
    """A flowchart with a box for each namespace.

    The ports are on the servers, since on the arrows each would be repeated for every client.
    """
    waits = [(ref, wait, "-->") for ref, waits in view.dependencies.items() for wait in waits]
    waits += [(ref, wait, "-.->") for ref, wait in suggested]
    ports: dict[Ref, set[int]] = defaultdict(set)
    arrows: dict[tuple[Ref, Ref], str] = {}
    for ref, wait, arrow in waits:
        for end in wait.providers or (_dead_end(wait),):
            ports[end].add(wait.endpoint.port)
            arrows.setdefault((ref, end), arrow)
    ids = {ref: f"n{i}" for i, ref in enumerate(sorted({ref for pair in arrows for ref in pair}))}
    by_namespace: dict[str, list[str]] = defaultdict(list)
    for ref, name in ids.items():
        by_namespace[ref.namespace].append(name + _shape(ref, ports[ref]))
    far = {(a, b) for a, b in arrows if a.namespace != b.namespace and len(arrows) > _CROWDED}
    edges = [
        f"{ids[a]} {_LONG[arrow] if (a, b) in far else arrow} {ids[b]}"
        for (a, b), arrow in arrows.items()
    ]
    colours = _colours([ids[b] if (a, b) in far else "" for a, b in arrows])
    return "\n  ".join(["flowchart LR", *_boxes(by_namespace), *edges, *colours])


def is_too_large(chart: str) -> bool:
    return len(chart) > _MOST_CHARACTERS or chart.count("-> ") > _MOST_EDGES


def _boxes(by_namespace: dict[str, list[str]]) -> Iterator[str]:
    outside = by_namespace.pop("", [])
    for number, (namespace, vertices) in enumerate(by_namespace.items()):
        yield f"subgraph g{number}[{_quote(namespace)}]"
        yield from (f"  {vertex}" for vertex in vertices)
        yield "end"
    yield from outside


def _colours(ends: list[str]) -> Iterator[str]:
    """The busiest servers each share a colour with the long arrows that end there."""
    busiest = Counter(filter(None, ends)).most_common()
    for (server, _), colour in zip(busiest, _COLOURS, strict=False):
        numbers = ",".join(str(number) for number, end in enumerate(ends) if end == server)
        yield f"linkStyle {numbers} stroke:{colour}"
        yield f"style {server} stroke:{colour},stroke-width:3px"


def _dead_end(wait: Dependency) -> Ref:
    """A vertex for what is no workload. Its kind says what it is."""
    target = wait.route[-1]
    if not target.in_cluster:
        return Ref("", target.name, _HOST)
    name, _, namespace = target.name.rpartition(".")
    return Ref(namespace, name, _EMPTY if wait.service else _UNKNOWN)


def _shape(ref: Ref, ports: set[int]) -> str:
    address = f"{ref.name}:{', '.join(map(str, sorted(ports)))}" if ports else ref.name
    if ref.kind in (_HOST, _UNKNOWN, _EMPTY):
        return f"([{_quote(f'{address} ({ref.kind})')}])"
    return f"[{_quote(address if ref.kind == 'Deployment' else f'{ref.kind} {address}')}]"


def _quote(label: str) -> str:
    return '"' + re.sub(r"[^\w ./:(),-]", lambda match: f"#{ord(match[0])};", label) + '"'
