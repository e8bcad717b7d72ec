"""What the Polars engine can run with the Python engine's results."""

from collections.abc import Iterator, Sequence

from tjc.ir import operators as ops
from tjc.ir.expressions import Expr, Once
from tjc.ir.jobs import Job
from tjc.ir.types import Kind, Type
from tjc.planning.plan import FlowPlan

# The readers and writers that have a twin for data frames. The others move rows.
FRAME_TWINS = {"DelimitedReader": "FrameReader", "DelimitedWriter": "FrameWriter"}
_HELD = (Kind.STR, Kind.FLOAT, Kind.BOOL, Kind.DATE, Kind.DATETIME)


def polars_holds(kind: Type) -> bool:
    if kind.kind is Kind.DECIMAL:
        return kind.scale is not None
    return kind.kind in _HELD or (kind.kind is Kind.INT and kind.bits < 1000)


def small_readers(plan: FlowPlan, job: Job) -> list[ops.Scan]:
    """If a loop repeats the flow, the readers that tell whether a pass is a small one."""
    sources = [it for it in plan.operators if isinstance(it, ops.Source)]
    scans = [it for it in sources if isinstance(it, ops.Scan)]
    is_repeated = any(
        sources[0].component in inner.components
        for step in job.steps
        for _, inner in step.iterated
    )
    is_sized = all(it.reader in FRAME_TWINS for it in scans) and all(
        isinstance(it, ops.Scan | ops.Values) for it in sources
    )
    return scans if is_repeated and is_sized else []


def polars_obstacle(operators: Sequence[ops.Operator]) -> tuple[str, str] | None:
    """The first component that keeps a flow off Polars, and why."""
    in_turn = ((ops.Print, "print"), (ops.Buffer, "buffer"), (ops.Load, "store"))
    for kind, doing in in_turn:
        if several := [
            operator for operator in operators if isinstance(operator, kind)
        ][1:]:
            return several[0].component, f"and another component {doing} rows in turn"
    found = ((it.component, reason) for it in operators for reason in _obstacles(it))
    return next(found, None)


def _obstacles(operator: ops.Operator) -> Iterator[str]:
    if isinstance(operator, ops.Each | ops.Iterate):
        yield "acts on each row before the next is taken"
    if isinstance(operator, ops.Produce) and operator.streams:
        yield "gives its rows one by one"
    if isinstance(operator, ops.Script | ops.Generate):
        yield "runs Python code for each row"
    is_per_row = not isinstance(operator, ops.Source | ops.Writer)
    if is_per_row and any(value.impure for value in operator.expressions):
        yield "uses a routine, sequence(), now() or a random value, which depend on order"
    parts = (part for value in operator.expressions for part in value.walk())
    if is_per_row and any(isinstance(part, Once) for part in parts):
        yield "works on one row at a time"
    schemas = [operator.schema] if isinstance(operator, ops.Source) else []
    if isinstance(operator, ops.Select):
        schemas += [output.port.schema for output in operator.outputs]
        schemas.append(operator.source.schema if operator.is_continuation else ())
        yield from _select_obstacles(operator)
    for column in (column for schema in schemas for column in schema):
        if not polars_holds(column.type):
            yield f"has the column `{column.name}` of type {column.type}, which Polars lacks"
        if column.name[0] in "#^*":
            yield f"has the column `{column.name}`, a name that Polars would misread"
    if isinstance(operator, ops.Keyed | ops.Aggregate):
        yield from _unheld(operator.expressions)


def _select_obstacles(select: ops.Select) -> Iterator[str]:
    lets = [step for step in select.steps if isinstance(step, ops.Let)]
    yield from _unheld([let.value for let in lets])
    if any(isinstance(step, ops.Unnest) for step in select.steps):
        yield "takes a value apart, row by row"
    for join in select.joins:
        if join.reload:
            yield f"reloads `{join.alias}` for each row"
        yield from _unheld([*join.row_keys, *join.lookup_keys])
        if join.residual or join.check or not join.row_keys:
            yield f"joins `{join.alias}` on something other than equal keys"
        if join.match == "all" and (
            select.reject or len(select.joins) > 1 and _has_unmatched(select)
        ):
            yield "combines @all with a reject link, or with other joins and `unmatched`"


def _has_unmatched(select: ops.Select) -> bool:
    return any(output.mode == "unmatched" for output in select.outputs)


def _unheld(values: Sequence[Expr]) -> Iterator[str]:
    for value in values:
        if not polars_holds(value.type):
            yield f"computes a value of type {value.type}, which Polars cannot hold exactly"
