"""Which loops may share a large file among several processes."""

from collections.abc import Iterator

from tjc.ir import operators as ops
from tjc.ir.expressions import Global, Made, Once
from tjc.ir.types import has_dynamic
from tjc.planning.loops import feeding_loop
from tjc.planning.plan import FlowPlan

SKIPPED_ROWS = "SkippedRows"
_WRITERS = ("DelimitedWriter", "DialectWriter", SKIPPED_ROWS)


def fed_by(loop: ops.Operator, plan: FlowPlan) -> list[ops.Consumer]:
    """The operators that work inside a loop."""
    consumers = (it for it in plan.operators if isinstance(it, ops.Consumer))
    return [it for it in consumers if feeding_loop(it, plan.operators) is loop]


def split_obstacle(loop: ops.Operator, plan: FlowPlan) -> tuple[str, str] | None:
    """The first component that keeps a loop in one process, and why."""
    if not isinstance(loop, ops.Scan) or loop.reader != "DelimitedReader":
        return loop.component, "is not a delimited file with declared columns"
    inside = fed_by(loop, plan)
    for operator in (loop, *inside):
        for reason in _obstacles(operator, plan):
            return operator.component, reason
    if all(getattr(it, "writer", SKIPPED_ROWS) == SKIPPED_ROWS for it in inside):
        return loop.component, "leads to no file"
    return None


def _obstacles(operator: ops.Operator, plan: FlowPlan) -> Iterator[str]:
    for port, uses in plan.uses.items():
        for use in uses if port.operator == operator.id else ():
            if use.join or isinstance(use.operator, ops.Union):
                yield "gives its rows to a lookup or a union"
    if isinstance(operator, ops.Select):
        yield from _select_obstacles(operator, plan)
    elif isinstance(operator, ops.Sink):
        if operator.writer not in _WRITERS or has_dynamic(operator.source.schema):
            yield "is not a delimited file with declared columns"
        if "parts" in dict(operator.options):
            yield "writes its file in parts"
    elif not isinstance(operator, ops.Scan):
        yield "needs all its rows in one process"


def _select_obstacles(select: ops.Select, plan: FlowPlan) -> Iterator[str]:
    counted = {key for key, _ in plan.counters}
    if any(join.reload for join in select.joins):
        yield "reloads a lookup for each row"
    if any(value.impure for value in select.expressions):
        yield "uses a routine, or a value that depends on the order of rows"
    for part in (part for value in select.expressions for part in value.walk()):
        if isinstance(part, Once | Made):
            yield "keeps an object from row to row"
        if isinstance(part, Global) and part.name in counted:
            yield f"reads {part.name} while it is counted"
