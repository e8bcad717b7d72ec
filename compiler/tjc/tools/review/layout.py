"""Places a diagram as a Talend user would: rows run to the right, and triggers down.

Graphviz lays out the inside of each box, and then each group of linked boxes.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from tjc.api import UsageError
from tjc.tools.review.diagram import LOOKUP, Box, Diagram, Edge
from tjc.tools.review.placement import (
    NAME_SIZE,
    SMALL_SIZE,
    Area,
    Placement,
    Point,
    Route,
    label_of,
    label_size,
    run_dot,
    spacer,
    text_width,
)

_NODE_HEIGHT, _PADDING, _GAP, _LANE = 44, 14, 24, 8
_SCREEN = 1150
# Graphviz's time grows with the square of the rows that triggers pass, taken together.
MOST_ROWS_PASSED = 2000

# For each trigger, the corners from one of its components to the edge of that box.
Ways = dict[Edge, list[Point]]


def place(diagram: Diagram) -> Placement:
    home = {node.id: box for box in diagram.boxes for node in box.nodes}
    inside: dict[Box, list[Edge]] = defaultdict(list)
    group = {box: [box] for box in diagram.boxes}
    triggers: list[Edge] = []
    for edge in diagram.edges:
        source, target = home[edge.source], home[edge.target]
        (inside[source] if source is target else triggers).append(edge)
        if group[source] is not group[target]:
            group[source] += group[target]
            group |= dict.fromkeys(group[target], group[source])
    ends = Counter(node for it in triggers for node in (it.source, it.target))
    groups: dict[Box, dict[Box, Placement]] = defaultdict(dict)
    for box in diagram.boxes:
        lanes = max(ends[node.id] for node in box.nodes)
        groups[group[box][0]][box] = _place_box(box, inside[box], lanes)
    return _in_reading_order(
        [
            _Group(
                parts, home, [it for it in triggers if home[it.source] in parts]
            ).place()
            for parts in groups.values()
        ]
    )


def _in_reading_order(groups: Sequence[Placement]) -> Placement:
    whole, at = Placement(), 0j
    for group in groups:
        if at.real and at.real + group.size.real > _SCREEN:
            at = complex(0, whole.size.imag + _GAP)
        whole.take(group, at)
        end = at + group.size
        whole.size = complex(
            max(whole.size.real, end.real), max(whole.size.imag, end.imag)
        )
        at += group.size.real + 2 * _GAP
    return whole


def _place_box(box: Box, edges: Sequence[Edge], lanes: int) -> Placement:
    sizes = {}
    for node in box.nodes:
        name, detail = node.lines
        width = max(text_width(name, NAME_SIZE), text_width(detail, SMALL_SIZE), 70)
        sizes[node.id] = complex(width + 24, _NODE_HEIGHT)
    nodes = {
        key: f'width={it.real / 72} height={it.imag / 72} fixedsize=true label=""'
        for key, it in sizes.items()
    }
    # Heavy links are kept straight, so the main rows read as one line.
    weights = {it: 1 if it.style is LOOKUP else 2 if it.label else 4 for it in edges}
    links = {
        it: f"{it.source} -> {it.target} [weight={weights[it]} {label_of(it)}]"
        for it in edges
    }
    ranksep = 0.52 if box.title else 1.2
    placed = run_dot(f"rankdir=LR nodesep=0.25 ranksep={ranksep}", nodes, sizes, links)
    # With several sources, triggers may have to pass on their left.
    has_several = len(sizes.keys() - {it.target for it in edges}) > 1
    margin = complex(_PADDING, _PADDING) * bool(box.title)
    corner = margin + (_LANE * (lanes + 1) if lanes and has_several else 0)
    framed = Placement(corner + placed.size + margin)
    framed.take(placed, corner)
    return framed


class _Group:
    """Boxes that triggers join, in running order."""

    def __init__(
        self, parts: dict[Box, Placement], home: dict[str, Box], edges: list[Edge]
    ) -> None:
        self.parts, self.home, self.edges = parts, home, edges
        self.names = {box: f"b{number}" for number, box in enumerate(parts)}
        # A lone trigger has its label at its target, where it cannot be another's.
        arriving = Counter(it.target for it in edges)
        self.lone = {home[it.target]: it for it in edges if arriving[it.target] == 1}

    def place(self) -> Placement:
        """Small subjobs read better across the page, if they fit it."""
        parts, home = self.parts, self.home
        is_flat = all(
            it.size.imag <= _NODE_HEIGHT + 2 * _PADDING + 1 for it in parts.values()
        )
        is_tree = len(self.lone) == len(self.edges)
        if (
            is_flat
            and is_tree
            and all(len(home[it.source].nodes) == 1 for it in self.edges)
        ):
            placed = self.across()
            if placed.size.real <= _SCREEN or not self.edges:
                return placed
        return self.downwards()

    def across(self) -> Placement:
        def way(node: str, side: int) -> list[Point]:
            area = self.parts[self.home[node]].nodes[node]
            start = area.centre + side * area.size.real / 2
            return [start, start + side * _PADDING]

        links = {
            it: f"{self.names[self.home[it.source]]}:e -> "
            f"{self.names[self.home[it.target]]}:w"
            for it in self.edges
        }
        ways_out = {it: way(it.source, 1) for it in self.edges}
        ways_in = {it: way(it.target, -1) for it in self.edges}
        labels = {}
        for edge, way_in in ways_in.items():
            size = label_size(edge)
            labels[edge] = Area(way_in[-1] - size - 2j, size)
            way_in.append(way_in[-1] - size.real)
        ranksep = (
            0.15 if len(self.edges) == len({it.source for it in self.edges}) else 0.8
        )
        settings = f"rankdir=LR ranksep={ranksep}"
        return self.joined(settings, {}, links, labels, ways_out, ways_in)

    def downwards(self) -> Placement:
        ways_out, ways_in = self.ways(leaving=True), self.ways(leaving=False)
        rows, home = self.rows(), self.home
        spans = {it: rows[home[it.target]] - rows[home[it.source]] for it in self.edges}
        if sum(spans.values()) > MOST_ROWS_PASSED:
            raise UsageError(
                f"this job's triggers pass more than {MOST_ROWS_PASSED:,} rows of subjobs "
                "in all, which is too many for an SVG; DOT and Mermaid take any number"
            )
        labels = {}
        for edge in self.lone.values():
            size, entry = label_size(edge), ways_in[edge][-1]
            labels[edge] = Area(entry + complex(2, -size.imag - 3), size)
            ways_in[edge].append(entry - complex(0, size.imag + 3))
        ports: dict[Box, set[int]] = defaultdict(set)

        def port(node: str, way: list[Point]) -> str:
            ports[home[node]].add(x := round(way[-1].real / 4) * 4)
            return f"{self.names[home[node]]}:p{x}"

        links = {
            it: f"{port(it.source, ways_out[it])}:s -> {port(it.target, ways_in[it])}:n "
            f"[minlen={spans[it]} {'' if it in labels else label_of(it)}]"
            for it in self.edges
        }
        return self.joined("ranksep=0.4", ports, links, labels, ways_out, ways_in)

    def rows(self) -> dict[Box, int]:
        """Boxes share a row only while it fits a screen."""
        parents: dict[Box, list[Box]] = defaultdict(list)
        for edge in self.edges:
            parents[self.home[edge.target]].append(self.home[edge.source])
        rows: dict[Box, int] = {}
        filled: dict[int, float] = defaultdict(float)
        for box, part in self.parts.items():
            row = max((rows[it] + 1 for it in parents[box]), default=0)
            while filled[row] and filled[row] + part.size.real > _SCREEN:
                row += 1
            rows[box] = row
            filled[row] += part.size.real + _GAP
        return rows

    def ways(self, leaving: bool) -> Ways:
        """To the bottom of the box, or else to its top."""
        shared: dict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            shared[edge.source if leaving else edge.target].append(edge)
        ways, sign = {}, 1 if leaving else -1
        for node, own in shared.items():
            part = self.parts[self.home[node]]
            area, border = part.nodes[node], part.size.imag * leaving
            obstacles = [
                it.corner.real
                for it in part.nodes.values()
                if it.corner.real < area.end.real and area.corner.real < it.end.real
                if sign * (it.centre.imag - area.centre.imag) > 1
            ]
            for number, edge in enumerate(own, 1):
                share = number / (len(own) + 1)
                x = area.corner.real + area.size.real * share
                corners = [complex(x, area.centre.imag + sign * _NODE_HEIGHT / 2)]
                if obstacles:
                    y = area.centre.imag + sign * _NODE_HEIGHT / 2 * share
                    lane = len(own) - number + (1 if leaving else 2.5)
                    x = max(min(area.corner.real, *obstacles) - _LANE * lane, 4)
                    corners = [complex(area.corner.real, y), complex(x, y)]
                ways[edge] = [*corners, complex(x, border)]
        return ways

    def joined(
        self,
        settings: str,
        ports: dict[Box, set[int]],
        links: dict[Edge, str],
        labels: dict[Edge, Area],
        ways_out: Ways,
        ways_in: Ways,
    ) -> Placement:
        """`labels` are placed from their targets' corners, and Graphviz leaves them room."""
        sizes: dict[str, Point] = {}
        corners: dict[Box, Point] = {}
        for box, name in self.names.items():
            size = self.parts[box].size
            label = labels[self.lone[box]] if box in self.lone else Area(0, 0)
            is_beside = label.corner.real < 0
            corners[box] = -label.corner.real if is_beside else -label.corner.imag * 1j
            sizes[name] = corners[box] + complex(
                max(size.real, label.end.real), size.imag
            )
        nodes = {
            name: f"shape=plain label={spacer(sizes[name], ports.get(box, ()))}"
            for box, name in self.names.items()
        }
        outer = run_dot(f"nodesep={_GAP / 72} {settings}", nodes, sizes, links)
        whole = Placement(outer.size)
        for box, name in self.names.items():
            corner = outer.nodes[name].corner + corners[box]
            whole.boxes[box] = Area(corner, self.parts[box].size)
            whole.take(self.parts[box], corner)
        for edge, route in outer.routes.items():
            source, target = (
                whole.boxes[self.home[it]] for it in (edge.source, edge.target)
            )
            first = _straight([it + source.corner for it in ways_out[edge]])
            last = _straight([it + target.corner for it in reversed(ways_in[edge])])
            text = labels[edge].moved(target.corner) if edge in labels else route.label
            whole.routes[edge] = Route([*first, *route.curve[1:-1], *last], text)
        return whole


def _straight(corners: Sequence[Point]) -> list[Point]:
    pieces = (((a + b) / 2, (a + b) / 2, b) for a, b in pairwise(corners))
    return [corners[0], *(point for piece in pieces for point in piece)]
