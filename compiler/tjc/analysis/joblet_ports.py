"""Which of a joblet's components stand for it in its caller's links."""

from collections.abc import Sequence

from tjc.analysis.graph import SUCCESS_PORTS, Edge, Node
from tjc.analysis.joblet_uses import START
from tjc.analysis.subjobs import Layout
from tjc.ir.operators import MAIN
from tjc.syntax import tree

Ports = dict[str, tuple[str, ...]]


def row_ports(stops: Sequence[tree.Stop], kind: str, layout: Layout) -> Ports:
    """The joblet's inputs or outputs. The one without a name is the main one."""
    ports: Ports = {}
    report, places = layout.report, {}
    for stop in stops:
        if stop.component and stop.component.kind.text == kind:
            name = stop.label.text if stop.label else MAIN
            if name == MAIN and name in places:
                message = f"only one {kind} can go without a name"
                report.error(stop.span, message, f"write `name = {kind}()`")
            elif name == "run_if" or name.startswith(("on_component_", "on_subjob_")):
                report.error(stop.span, f"`{name}` names a trigger", "choose another")
            places[name] = stop
            ports[name] = (layout.graph.defined[stop].name,)
    return ports


def trigger_ports(layout: Layout) -> Ports:
    """Success links leave its last subjob, and error links every one but its handlers."""
    starts = [it for it in layout.untriggered() if not _starts_by_itself(it)]
    leaving: dict[Node, list[Edge]] = {start: [] for start in layout.members}
    for edge in layout.graph.edges:
        leaving[_subjob_of(layout.start[edge.source], layout)].append(edge)
    subjobs = list(starts)
    for subjob in subjobs:
        for edge in leaving[subjob]:
            target = layout.start[edge.target]
            if edge.port in (*SUCCESS_PORTS, "synchronize") and target not in subjobs:
                subjobs.append(target)
    last = starts[-1:]
    while last and (
        following := [it for it in leaving[last[0]] if it.port == "on_subjob_ok"]
    ):
        last = [layout.start[following[-1].target]]
    members = [
        node.name
        for start, flow in layout.members.items()
        if _subjob_of(start, layout) in subjobs
        for node in flow
    ]
    return {
        START: tuple(node.name for node in starts),
        **dict.fromkeys(SUCCESS_PORTS, tuple(node.name for node in last)),
        "on_subjob_error": tuple(node.name for node in subjobs),
        "on_component_error": tuple(members),
    }


def _starts_by_itself(node: Node) -> bool:
    return node.kind in ("tPrejob", "tPostjob") or node.kind.endswith("Catcher")


def _subjob_of(start: Node, layout: Layout) -> Node:
    while edge := layout.iterated_by.get(start):
        start = layout.start[edge.source]
    return start
