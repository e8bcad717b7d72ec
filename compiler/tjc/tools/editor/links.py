"""The components of a job and their ports."""

from collections.abc import Iterator

from tjc.analysis.graph import ERROR_PORTS, SUCCESS_PORTS, Node
from tjc.analysis.job import JobChecker
from tjc.analysis.joblet_uses import Use
from tjc.ir.operators import MAIN
from tjc.syntax import tree
from tjc.tools.editor import symbols
from tjc.tools.editor.symbols import Role, Symbol

_TRIGGERS = (*SUCCESS_PORTS, *ERROR_PORTS)


def components(job: JobChecker | None, kind: str = "") -> Iterator[Symbol]:
    """Those of the job itself, not the copies of its joblets'."""
    for node in job.graph.defined.values() if job else ():
        if not node.span.uses and kind in ("", node.syntax.kind.text):
            yield symbols.component(node)


def named(job: JobChecker | None, name: tree.Node | None) -> Node | Use | None:
    if not job or not isinstance(name, tree.Name):
        return None
    return job.graph.nodes.get(name.text) or job.graph.uses.get(name.text)


def node_at(job: JobChecker | None, stop: tree.Stop) -> Node | Use | None:
    if not stop.component or not job:
        return named(job, stop.label)
    nodes = job.graph.defined.values()
    return next((it for it in nodes if it.syntax.span == stop.component.span), None)


def columns(job: JobChecker, node: Node | Use, port: str) -> list[Symbol]:
    site = job.sites.get(node) if isinstance(node, Node) else None
    found = site.ports.get(port) if site else None
    return symbols.columns(found.schema) if found else []


def ports(
    job: JobChecker | None, node: Node | Use | None, rows_only: bool
) -> Iterator[Symbol]:
    if node is None or job is None:
        return
    if isinstance(node, Use):
        rows = [*node.syntax.outputs, *node.syntax.inputs]
        triggers = [it for it in _TRIGGERS if it in node.syntax.triggers]
    else:
        rows = node.row_ports
        triggers = [
            *(node.declaration.controls if node.declaration else ()),
            *_TRIGGERS,
        ]
    outputs = {
        entry.name.text: entry.name.span
        for entry in node.syntax.block or ()
        if isinstance(entry, tree.Output) and entry.name
    }
    start = node.span.part(0, 0)
    for name in rows:
        if name != MAIN:
            listed = "\n".join(it.signature for it in columns(job, node, name))
            yield Symbol(name, Role.PORT, listed, "Rows.", outputs.get(name, start))
    if not rows_only:
        yield from (Symbol(it, Role.PORT, span=start) for it in triggers)
