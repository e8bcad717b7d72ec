"""A diagram in the languages of other tools."""

import re
from collections.abc import Callable, Iterable

from tjc.tools.review.diagram import STYLES, Diagram
from tjc.tools.review.svg import as_svg


def _dot_text(lines: Iterable[str]) -> str:
    # Graphviz reads HTML's entities even in a plain label.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def as_dot(diagram: Diagram) -> str:
    lines = [
        "graph [rankdir=LR, fontname=Helvetica, fontsize=10, labeljust=l]",
        'node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica]',
        "edge [fontname=Helvetica, fontsize=10]",
    ]
    for number, box in enumerate(diagram.boxes, 1):
        lines += [
            f"subgraph cluster_{number} {{",
            f'    graph [label={_dot_text([box.title])}, style=rounded, bgcolor="#f1f5fa"]',
            *(
                f'    {it.id} [label={_dot_text([it.name, it.detail])}, color="{it.colour}"]'
                for it in box.nodes
            ),
            "}",
        ]
    for edge in diagram.edges:
        style = edge.style
        lines.append(
            f"{edge.source} -> {edge.target} [label={_dot_text([edge.label])}, "
            f'style={style.line}, arrowhead={style.head}, color="{style.colour}"]'
        )
    return "\n    ".join([f"digraph {_dot_text([diagram.title])} {{", *lines]) + "\n}\n"


def _mermaid_text(lines: Iterable[str]) -> str:
    """Mermaid reads Markdown, HTML, formulas and icons in a label, but not in entities."""
    unsafe = re.compile(r"[^\w ,()=|]|(?<![^\W_])_|_(?![^\W_])")
    coded = (unsafe.sub(lambda found: f"#{ord(found[0])};", line) for line in lines)
    return f'"{"<br>".join(coded)}"'


def as_mermaid(diagram: Diagram) -> str:
    lines = []
    for number, box in enumerate(diagram.boxes, 1):
        lines += [
            f"subgraph s{number} [{_mermaid_text([box.title])}]",
            *(
                f"    {it.id}[{_mermaid_text([it.name, it.detail])}]"
                for it in box.nodes
            ),
            "end",
        ]
    for edge in diagram.edges:
        label = f"|{_mermaid_text([edge.label])}|" if edge.label else ""
        lines.append(f"{edge.source} {edge.style.mermaid}{label} {edge.target}")
    for style in STYLES:
        own = [str(at) for at, it in enumerate(diagram.edges) if it.style is style]
        lines += [f"linkStyle {','.join(own)} stroke:{style.colour}"] * bool(own)
    return "\n    ".join(["flowchart LR", *lines]) + "\n"


FORMATS: dict[str, Callable[[Diagram], str]] = {
    "svg": as_svg,
    "mermaid": as_mermaid,
    "dot": as_dot,
}
