"""A diagram as SVG, which needs no style sheet, script or font file."""

from collections.abc import Iterator
from html import escape

from tjc.api import UsageError
from tjc.tools.review import layout
from tjc.tools.review.diagram import STYLES, Diagram, Edge, Node, Style
from tjc.tools.review.placement import (
    LINE_HEIGHT,
    NAME_SIZE,
    SMALL_SIZE,
    Area,
    Point,
    Route,
    text_width,
)

MOST_PARTS = 2000
_MARGIN = 12
_FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_LINES = {
    "solid": 'stroke-width="1.5"',
    "dashed": 'stroke-width="1.5" stroke-dasharray="6 4"',
    "dotted": 'stroke-width="2.2" stroke-dasharray="0.1 5" stroke-linecap="round"',
    "bold": 'stroke-width="2.4"',
}
# Each points right, to the origin. Those whose names start with `o` are hollow.
_HEADS = {
    "normal": "M0 0L-9-4V4Z",
    "tee": "M0 0L-7-4V4ZM-10-6h-1V6h1Z",
    "odiamond": "M0 0L-6-4.5L-12 0L-6 4.5Z",
    "normalnormal": "M0 0L-7-4V4ZM-7 0L-14-4V4Z",
    "onormal": "M-1 0L-11-5.5V5.5Z",
    "obox": "M-1-4.5h-9v9h9Z",
}


def as_svg(diagram: Diagram) -> str:
    parts = len(diagram.edges) + sum(len(box.nodes) for box in diagram.boxes)
    if parts > MOST_PARTS:
        raise UsageError(
            f"the graph `{diagram.title}` has {parts:,} nodes and links; "
            f"an SVG takes at most {MOST_PARTS:,}, and DOT or Mermaid any number"
        )
    placed = layout.place(diagram)
    used = [it for it in STYLES if any(edge.style is it for edge in diagram.edges)]
    key, key_width = _key(used if used[1:] else [], placed.size.imag + 26)
    width = round(max(placed.size.real, key_width)) + 2 * _MARGIN
    height = round(placed.size.imag) + 2 * _MARGIN + 34 * bool(key)
    lines = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="{SMALL_SIZE}">'
        ),
        f"<title>{escape(diagram.title)}</title>",
        "<defs>",
        *map(_marker, used),
        "</defs>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        f'<g transform="translate({_MARGIN} {_MARGIN})">',
        *(_frame(area) for box, area in placed.boxes.items() if box.title),
        *(_edge(it, placed.routes[it]) for it in diagram.edges),
        *(line for it in diagram.edges for line in _label(it, placed.routes[it])),
        *(_node(it, placed.nodes[it.id]) for box in diagram.boxes for it in box.nodes),
        *key,
        "</g>",
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _rectangle(area: Area, look: str) -> str:
    corner, size = area.corner, area.size
    return (
        f'<rect x="{corner.real:.0f}" y="{corner.imag:.0f}" '
        f'width="{size.real:.0f}" height="{size.imag:.0f}" {look}/>'
    )


def _text(at: Point, text: str, look: str) -> str:
    return f'<text x="{at.real:.0f}" y="{at.imag:.0f}" {look}>{escape(text)}</text>'


def _marker(style: Style) -> str:
    fill = "#fff" if style.head.startswith("o") else style.colour
    return (
        f'<marker id="{style.head}" markerUnits="userSpaceOnUse" orient="auto" '
        f'overflow="visible"><path d="{_HEADS[style.head]}" fill="{fill}" '
        f'stroke="{style.colour}" stroke-width="1.3" stroke-linejoin="round"/></marker>'
    )


def _stroke(path: str, style: Style) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{style.colour}" {_LINES[style.line]} '
        f'stroke-linejoin="round" marker-end="url(#{style.head})"/>'
    )


def _frame(area: Area) -> str:
    return _rectangle(area, 'class="subjob" rx="8" fill="#f1f5fa" stroke="#c5d1e0"')


def _edge(edge: Edge, route: Route) -> str:
    first, *rest = (f"{it.real:.1f} {it.imag:.1f}" for it in route.curve)
    title = escape(edge.label or edge.style.name)
    stroke = _stroke(f"M{first}C{' '.join(rest)}", edge.style)
    return f'<g class="link {edge.style.name}"><title>{title}</title>{stroke}</g>'


def _label(edge: Edge, route: Route) -> Iterator[str]:
    for number, line in enumerate(edge.lines):
        assert route.label
        at = route.label.corner + complex(5, 11 + number * LINE_HEIGHT)
        yield _text(at, line, f'class="label" fill="{edge.style.colour}"')


def _node(node: Node, area: Area) -> str:
    name, detail = node.lines
    stripe = Area(area.corner + complex(4, 6), complex(4, area.size.imag - 12))
    bold = f'font-size="{NAME_SIZE}" font-weight="bold" fill="#1c2733"'
    drawn = (
        f'<g class="node"><title>{escape(f"{node.name} ({node.detail})")}</title>'
        + _rectangle(area, 'rx="6" fill="#fff" stroke="#9aa9bc"')
        + _rectangle(stripe, f'rx="2" fill="{node.colour}"')
        + _text(area.corner + complex(15, 19), name, bold)
        + _text(area.corner + complex(15, 35), detail, 'fill="#55657a"')
        + "</g>"
    )
    return f'<a href="{escape(node.link)}">{drawn}</a>' if node.link else drawn


def _key(styles: list[Style], y: float) -> tuple[list[str], int]:
    """What each kind of line means, and the width that this takes."""
    drawn, x = [], 4
    for style in styles:
        name = _text(complex(x + 48, y + 4), style.name, 'fill="#55657a"')
        drawn.append(_stroke(f"M{x} {y:.0f}h42", style) + name)
        x += 72 + text_width(style.name, SMALL_SIZE)
    return drawn, x
