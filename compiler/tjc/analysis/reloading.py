"""Finds the components that run again when a tMap reloads a lookup."""

from tjc.analysis.graph import LinkKind, Node
from tjc.analysis.subjobs import Layout
from tjc.components.reloads import RELOADS
from tjc.syntax import tree


def reload_depths(layout: Layout) -> dict[Node, int]:
    """How many reloaded lookups each component is in."""
    depths = dict.fromkeys(layout.start, 0)
    for node in layout.start:
        sources = [
            entry.source
            for entry in node.syntax.block or ()
            if isinstance(entry, tree.Join)
            and any(it.name.text in RELOADS for it in entry.annotations)
        ]
        for edge in node.edges_in(LinkKind.LOOKUP):
            for member in (
                layout.connected(edge.source, [edge]) if edge.stop in sources else ()
            ):
                depths[member] += 1
    return depths
