"""Finds spans: neighbouring columns that only pass from one delimited file to others.

A span travels as one text, in the place of its first column. A lookup holds it as one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tjc.ir import operators as ops
from tjc.ir.expressions import ROW, Field, Literal
from tjc.ir.operators import MAIN, Port
from tjc.ir.types import Schema, has_dynamic
from tjc.planning.columns import Columns
from tjc.planning.plan import FlowPlan, Spans

_SEPARATORS = (",", ";", "|", "\t")  # No number holds one.
_FEWEST_SAVED = 4  # Texts for each row; matching a line costs more than splitting it.

# For each of a port's columns, the column of the file that it copies, if any.
type Origins = dict[str, str | None]


def with_spans(plan: FlowPlan, columns: Columns) -> FlowPlan:
    spans: dict[Port, Spans] = {}
    for scan in plan.operators:
        if isinstance(scan, ops.Scan) and scan.reader == "DelimitedReader":
            for port, found in _spans_of(scan, plan, columns):
                earlier = spans[port].members if port in spans else ()
                spans[port] = replace(found, members=earlier + found.members)

    def shortened(port: Port, held: Schema) -> Schema:
        return spans[port].without_insides(held) if port in spans else held

    return replace(
        plan,
        carried={port: shortened(port, it) for port, it in plan.carried.items()},
        joined={join: shortened(join.lookup, it) for join, it in plan.joined.items()},
        spans=spans,
    )


def _spans_of(
    scan: ops.Scan, plan: FlowPlan, columns: Columns
) -> Iterator[tuple[Port, Spans]]:
    start = Port(scan.id, MAIN, scan.schema)
    if {"decimal_mark", "thousands"} & dict(scan.options).keys():
        return
    unread = {name for name, read in columns.needs.get(start, {}).items() if not read}
    own = {it.name: it.name if it.name in unread else None for it in scan.schema}
    if lookup := plan.only_join(start):  # Its columns need be neighbours only later.
        reached = list(_outputs_reached(lookup[0], lookup[1].alias, own, plan))
    else:
        reached = list(_reached(start, own, plan))
    dialects = set()
    for port, origins in reached:
        for use in plan.uses.get(port, []):
            if dialect := _dialect(use.operator):
                dialects.add(dialect)
            elif use.join or not isinstance(use.operator, ops.Select):
                unread -= set(origins.values())
    runs = _runs(unread, [it for _, it in reached])
    saved = sum(len(run) - 1 for run in runs)
    worthwhile = 1 if lookup else max(_FEWEST_SAVED, len(scan.schema) - saved)
    if len(dialects) != 1 or saved < worthwhile:
        return
    sizes, (dialect,) = {run[0]: len(run) for run in runs}, dialects
    if lookup:
        yield start, Spans(tuple(runs), *dialect)
    for port, origins in reached:
        names = tuple(origins)
        members = tuple(
            names[at : at + sizes[origin]]
            for at, origin in enumerate(origins.values())
            if origin in sizes
        )
        if members:
            yield port, Spans(members, *dialect)


def _reached(
    port: Port, origins: Origins, plan: FlowPlan
) -> Iterator[tuple[Port, Origins]]:
    """Each port that the file's columns come to, through maps and writers."""
    carried = {it.name for it in plan.carried.get(port, ())}
    origins = {
        it.name: origins.get(it.name) if it.name in carried else None
        for it in port.schema
    }
    if not any(origins.values()):
        return
    yield port, origins
    for taker in (use.operator for use in plan.uses.get(port, []) if not use.join):
        if isinstance(taker, ops.Sink):
            yield from _reached(Port(taker.id, MAIN, port.schema), origins, plan)
        elif isinstance(taker, ops.Select):
            yield from _outputs_reached(taker, ROW, origins, plan)
            if taker.reject:
                passed = {c.name: origins.get(c.name) for c in taker.reject.schema[:-2]}
                yield from _reached(taker.reject, passed, plan)


def _outputs_reached(
    select: ops.Select, scope: str, origins: Origins, plan: FlowPlan
) -> Iterator[tuple[Port, Origins]]:
    for output in select.outputs:
        copies = {
            column.name: origins[value.name]
            for column, value in zip(output.port.schema, output.values)
            if isinstance(value, Field) and value.scope == scope
        }
        yield from _reached(output.port, copies, plan)


def _dialect(operator: ops.Operator) -> tuple[str, bool] | None:
    """Its separator, and whether it quotes, if it is a writer that can take spans."""
    if not isinstance(operator, ops.Sink) or operator.writer != "DelimitedWriter":
        return None
    given = {k: it.value for k, it in operator.options if isinstance(it, Literal)}
    separator = str(given.get("separator", ","))
    if separator not in _SEPARATORS or has_dynamic(operator.source.schema):
        return None
    return separator, given.get("quoting") != "raw"


def _runs(unread: set[str], ports: Sequence[Origins]) -> list[tuple[str, ...]]:
    """The columns that stand side by side wherever one of them stands."""
    after: dict[str | None, set[str | None]] = {}
    before: dict[str | None, set[str | None]] = {}
    for origins in ports:
        for left, right in pairwise([None, *origins.values(), None]):
            after.setdefault(left, set()).add(right)
            before.setdefault(right, set()).add(left)
    following = {
        left: right
        for left, (right, *others) in after.items()
        if left in unread and right in unread and not others and before[right] == {left}
    }

    def run_from(name: str | None) -> Iterator[str]:
        while name is not None:
            yield name
            name = following.get(name)

    later = set(following.values())
    return [tuple(run_from(it)) for it in following if it not in later]
