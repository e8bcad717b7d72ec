"""Which loops may share a large file among several processes."""

from collections.abc import Iterator

from tjc.ir import operators as ops
from tjc.ir.expressions import Call, Expr, Global, Literal, Made, Once, Shared
from tjc.ir.types import Kind, has_dynamic
from tjc.planning.lines import Links
from tjc.planning.loops import feeding_loop, starts_loop
from tjc.planning.plan import FlowPlan
from tjc.planning.units import WIDEST_SUMMED

SKIPPED_ROWS = "SkippedRows"
_WRITERS = ("DelimitedWriter", "DialectWriter", SKIPPED_ROWS)
MERGED_FUNCTIONS = ("count", "sum", "min", "max", "first", "last")


def fed_by(loop: ops.Operator, plan: FlowPlan) -> list[ops.Operator]:
    """The operators that work inside a loop, also past a union that pulls it."""
    consumers = (it for it in plan.operators if isinstance(it, ops.Consumer))
    inside: list[ops.Operator] = [
        it for it in consumers if feeding_loop(it, plan.operators) is loop
    ]
    for (union, _), pulled in plan.pulled.items():
        if pulled is loop:
            inside += [union, *fed_by(union, plan)]
    return inside


def sequence_name(value: Expr) -> str | None:
    """If the value is the next number of a sequence whose name is written out."""
    if isinstance(value, Call) and value.shares is Shared.SEQUENCES:
        name = value.parts[0]
        return str(name.value) if isinstance(name, Literal) else None
    return None


def split_obstacle(loop: ops.Operator, plan: FlowPlan) -> tuple[str, str] | None:
    """The first component that keeps a loop in one process, and why."""
    if not _can_be_cut(loop):
        return loop.component, "is not a delimited file with declared columns"
    inside = fed_by(loop, plan)
    for operator in (loop, *inside):
        for reason in _obstacles(operator, inside, plan):
            return operator.component, reason
    return None if _leaves_rows(loop, plan) else (loop.component, "leads to no file")


def gains_by_parsing_ahead(loop: ops.Operator, plan: FlowPlan) -> bool:
    """Not where a server, the console or other work for each row sets the pace."""
    slow = ops.Load | ops.Print | ops.Iterate | ops.Each
    return (
        _can_be_cut(loop)
        and not any(isinstance(it, slow) for it in fed_by(loop, plan))
        and _leaves_rows(loop, plan)
    )


def _can_be_cut(loop: ops.Operator) -> bool:
    return isinstance(loop, ops.Scan) and loop.reader == "DelimitedReader"


def _leaves_rows(loop: ops.Operator, plan: FlowPlan) -> bool:
    return has_results(loop, plan) or bool(filled_lookups(loop, plan))


def has_results(loop: ops.Operator, plan: FlowPlan) -> bool:
    return any(map(_is_result, fed_by(loop, plan)))


def filled_lookups(loop: ops.Operator, plan: FlowPlan) -> list[ops.Join]:
    inside = fed_by(loop, plan)
    passing = (it for it in inside if isinstance(it, ops.Union) or not starts_loop(it))
    ids = {it.id for it in (loop, *passing)}
    uses = (
        it for port, each in plan.uses.items() if port.operator in ids for it in each
    )
    return [it.join for it in uses if it.join]


def _can_be_sent(join: ops.Join, plan: FlowPlan) -> bool:
    """Whether it has one row for each key, of values that load faster than they parse."""
    written = plan.written[join.lookup]
    held = [it.type for it in plan.joined[join] if it.name not in written]
    kinds = {
        it.kind
        for it in (*held, *(key.type for key in join.lookup_keys + join.row_keys))
    }
    parts = (part for value in join.build for part in value.walk())
    return (
        not (join.keeps_lists or join.reload or join.finder)
        and kinds <= {Kind.STR, Kind.INT, Kind.FLOAT, Kind.BOOL}
        and not any(isinstance(it, Once | Made | Global) or it.impure for it in parts)
    )


def _is_result(operator: ops.Operator) -> bool:
    is_file = isinstance(operator, ops.Sink) and operator.writer != SKIPPED_ROWS
    return is_file or isinstance(operator, ops.Aggregate | ops.Sort)


def _obstacles(
    operator: ops.Operator, inside: list[ops.Operator], plan: FlowPlan
) -> Iterator[str]:
    if isinstance(operator, ops.Aggregate):  # Its rows leave in a later loop.
        yield from _value_obstacles(operator, plan)
        yield from _merge_obstacles(operator, inside)
        return
    if isinstance(operator, ops.Sort) and operator.keys:
        yield from _value_obstacles(operator, plan)
        if not Links.of(plan).sorted_into(operator):
            yield "sorts rows that do not go straight to one plain delimited file"
        return
    for port, uses in plan.uses.items():
        for use in uses if port.operator == operator.id else ():
            if isinstance(use.operator, ops.Union) and not plan.is_pulled(use):
                yield "gives rows that must wait for their turn in a union"
            if use.join and not _can_be_sent(use.join, plan):
                yield "gives its rows to a lookup that cannot be made in parts"
    if isinstance(operator, ops.Select):
        if any(join.reload for join in operator.joins):
            yield "reloads a lookup for each row"
        yield from _value_obstacles(operator, plan)
    elif isinstance(operator, ops.Sink):
        if operator.writer not in _WRITERS or has_dynamic(operator.source.schema):
            yield "is not a delimited file with declared columns"
        if "parts" in dict(operator.options):
            yield "writes its file in parts"
    elif isinstance(operator, ops.Script):
        if not operator.is_stateless:
            yield "has code that may keep state, or act outside its row"
    elif isinstance(operator, ops.Distinct):
        yield from _value_obstacles(operator, plan)
        yield from _sending_obstacles(operator)
        if not Links.of(plan).unique_into(operator):
            yield "keeps rows that do not go straight to a plain delimited file"
    elif not isinstance(operator, ops.Scan | ops.Union):
        yield "needs all its rows in one process"


def _value_obstacles(operator: ops.Operator, plan: FlowPlan) -> Iterator[str]:
    counted = {key for key, _ in plan.counters}
    for part in (part for value in operator.expressions for part in value.walk()):
        if isinstance(part, Call) and part.spelling.impure and not sequence_name(part):
            yield "uses a routine, or a value that depends on the order of rows"
        if isinstance(part, Once | Made):
            yield "keeps an object from row to row"
        if isinstance(part, Global) and part.name in counted:
            yield f"reads {part.name} while it is counted"


def _sending_obstacles(operator: ops.Operator) -> Iterator[str]:
    if any(it.type.kind in (Kind.OBJECT, Kind.LIST) for it in operator.expressions):
        yield "holds objects or lists"


def _merge_obstacles(
    aggregate: ops.Aggregate, inside: list[ops.Operator]
) -> Iterator[str]:
    yield from _sending_obstacles(aggregate)
    repeats_rows = any(it.repeats for it in inside if isinstance(it, ops.Select))
    for measure in aggregate.measures:
        if measure.function not in MERGED_FUNCTIONS:
            yield f"cannot put `{measure.name}` together from parts"
        elif measure.function == "sum" and measure.value:
            kind = measure.value.type
            is_narrow = kind.scale is not None and kind.precision <= WIDEST_SUMMED
            if measure.type.kind is not Kind.INT and (repeats_rows or not is_narrow):
                yield f"has a sum, `{measure.name}`, in which the order may matter"
