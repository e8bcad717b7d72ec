"""Positions, and asking Graphviz for them.

Graphviz is told only sizes. No text reaches it, so no machine's fonts move anything.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import pygraphviz  # The other formats do without it.

from tjc.tools.review.diagram import Box, Edge

Point = complex  # x + yj, in pixels from the top left, so that moving is adding.

NAME_SIZE, SMALL_SIZE, LINE_HEIGHT = 13, 11, 14


@dataclass(frozen=True)
class Area:
    corner: Point
    size: Point

    @property
    def end(self) -> Point:
        return self.corner + self.size

    @property
    def centre(self) -> Point:
        return self.corner + self.size / 2

    def moved(self, by: Point) -> Area:
        return Area(self.corner + by, self.size)


@dataclass(frozen=True)
class Route:
    curve: Sequence[Point]  # Its start, then three points for each cubic piece.
    label: Area | None

    def moved(self, by: Point) -> Route:
        return Route(
            [it + by for it in self.curve], self.label and self.label.moved(by)
        )


@dataclass
class Placement:
    size: Point = 0
    nodes: dict[str, Area] = field(default_factory=dict)
    routes: dict[Edge, Route] = field(default_factory=dict)
    boxes: dict[Box, Area] = field(default_factory=dict)

    def take(self, other: Placement, at: Point) -> None:
        self.nodes |= {key: it.moved(at) for key, it in other.nodes.items()}
        self.routes |= {key: it.moved(at) for key, it in other.routes.items()}
        self.boxes |= {key: it.moved(at) for key, it in other.boxes.items()}


def text_width(text: str, size: int) -> int:
    """In a monospaced font."""
    wide = sum(unicodedata.east_asian_width(it) in "WF" for it in text)
    return round((len(text) + wide) * size * 0.61)


def label_size(edge: Edge) -> Point:
    width = max(text_width(line, SMALL_SIZE) for line in edge.lines)
    return complex(width + 8, LINE_HEIGHT * len(edge.lines) + 2)


def label_of(edge: Edge) -> str:
    return f"label={spacer(label_size(edge))}" if edge.lines else ""


def spacer(size: Point, ports: Iterable[int] = ()) -> str:
    """An empty table of this size, with a narrow cell for a port at each distance."""
    cells, x = [], 0
    for at in sorted(ports):
        cells += [("", at - 1 - x), (f' port="p{at}"', 2)]
        x = at + 1
    cells.append(("", round(size.real) - x))
    row = "".join(
        f'<td{port} width="{width}" height="{round(size.imag)}"></td>'
        for port, width in cells
    )
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{row}</tr></table>>'


def run_dot(
    settings: str,
    nodes: dict[str, str],
    sizes: dict[str, Point],
    links: dict[Edge, str],
) -> Placement:
    statements = [
        f"graph [{settings}] node [shape=box] edge [dir=none]",
        *(f"{key} [{attributes}]" for key, attributes in nodes.items()),
        *(f"{link} [id={number}]" for number, link in enumerate(links.values())),
    ]
    graph = pygraphviz.AGraph(string="digraph {\n" + "\n".join(statements) + "\n}")
    graph.layout("dot")
    left, _, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(","))
        return complex(x - left, top - y)

    def area(centre: str, size: Point) -> Area:
        return Area(point(centre) - size / 2, size)

    placed = Placement(complex(right - left, top))
    for key, size in sizes.items():
        placed.nodes[key] = area(graph.get_node(key).attr["pos"], size)
    drawn: dict[str, Any] = {it.attr["id"]: it.attr for it in graph.edges()}
    for number, edge in enumerate(links):
        found = drawn[str(number)]
        label = area(found["lp"], label_size(edge)) if found["lp"] else None
        placed.routes[edge] = Route([point(it) for it in found["pos"].split()], label)
    graph.close()
    return placed
