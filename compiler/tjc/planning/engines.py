"""What the Polars engine can run with the Python engine's results."""

from collections.abc import Iterator
from dataclasses import replace

from tjc.ir import operators as ops
from tjc.ir.expressions import Global, Made, Shared
from tjc.ir.jobs import Flow, Job
from tjc.planning.loops import order_loops
from tjc.planning.plan import FlowPlan
from tjc.planning.stretches import (
    OutOfTurn,
    Sharing,
    polars_holds,
    stretches_of,
    unheld_columns,
)

# The readers and writers that have a twin for data frames. The others move rows.
_FRAME_TWINS = {
    "DelimitedReader": "FrameReader",
    "DelimitedWriter": "FrameWriter",
    "DialectWriter": "FrameDialectWriter",
    "ParquetReader": "FrameParquetReader",
    "ParquetWriter": "FrameParquetWriter",
}


def frame_twin(operator: ops.Operator) -> str | None:
    match operator:
        case ops.Scan(databases=types) if "postgresql" in types:
            return "FramePostgreSQLReader"
        case ops.Scan(reader=name) | ops.Sink(writer=name):
            return _FRAME_TWINS.get(name)
    return None


def goes_row_by_row(flow: Flow) -> bool:
    """Whether it could show if a row were not finished before the next is taken."""
    acts = any(
        isinstance(it, ops.Each | ops.Iterate | ops.Script | ops.Generate)
        for it in flow.operators
    )
    return acts or sum(isinstance(it, ops.Print) for it in flow.operators) > 1


def small_readers(plan: FlowPlan, job: Job) -> list[ops.Scan]:
    """If a loop repeats the flow, the readers that tell whether a pass is a small one."""
    sources = [it for it in plan.operators if isinstance(it, ops.Source)]
    scans = [it for it in sources if isinstance(it, ops.Scan)]
    is_repeated = any(
        sources[0].component in inner.components
        for step in job.steps
        for _, inner in step.iterated
    )
    is_sized = all(it.reader == "DelimitedReader" for it in scans) and all(
        isinstance(it, ops.Scan | ops.Values) for it in sources
    )
    has_code = any(isinstance(it, ops.Script) for it in plan.operators)
    return scans if is_repeated and is_sized and not has_code else []


def polars_obstacle(flow: Flow, job: Job) -> tuple[str, str] | None:
    """The first component that keeps a flow off Polars, and why."""
    loads = [it for it in flow.operators if isinstance(it, ops.Load)]
    if loads[1:]:
        return loads[1].component, "and another component store rows in turn"
    if loads and loads[0].reject and goes_row_by_row(flow):
        return loads[0].component, "must accept or refuse each row before the next"
    for operator in flow.operators:
        for reason in (*_obstacles(operator), *_state_obstacles(operator, flow, job)):
            return operator.component, reason
    waiting = [
        replace(it, waits=bool(it.reject)) if isinstance(it, ops.Load) else it
        for it in flow.operators
    ]
    try:
        stretches_of(order_loops(waiting)[0])
    except OutOfTurn as obstacle:
        component, reason = obstacle.args
        return component, reason
    return None


def _obstacles(operator: ops.Operator) -> Iterator[str]:
    parts = (part for value in operator.expressions for part in value.walk())
    if isinstance(operator, ops.Each | ops.Iterate) or any(
        isinstance(part, Made) and part.acts for part in parts
    ):
        yield "acts on each row before the next is taken"
    if isinstance(operator, ops.Generate) or getattr(operator, "streams", False):
        yield "gives its rows one by one"
    if isinstance(operator, ops.Source | ops.Union):
        yield from unheld_columns(operator.schema)
    for join in operator.joins if isinstance(operator, ops.Select) else ():
        if join.reload:
            yield f"reloads `{join.alias}` for each row"
    if isinstance(operator, ops.Keyed | ops.Aggregate):
        for kind in (it.type for it in operator.expressions):
            if not polars_holds(kind):
                yield f"computes a value of type {kind}, which Polars cannot hold exactly"


def _state_obstacles(operator: ops.Operator, flow: Flow, job: Job) -> Iterator[str]:
    if not isinstance(operator, ops.Select | ops.Script | ops.Keyed | ops.Aggregate):
        return
    counted = {key for key, _ in flow.counters}
    for part in (part for value in operator.expressions for part in value.walk()):
        is_any_key = part.shares is Shared.GLOBAL_MAP
        if counted and (
            is_any_key or (isinstance(part, Global) and part.name in counted)
        ):
            yield "reads a number of rows while they are counted"
    code = operator.code if isinstance(operator, ops.Script) else None
    if counted and code and (code.components or "globalMap" in code.job_names):
        yield "has code that may read a number of rows while they are counted"
    recovers = any(it.recover for step in job.steps for it in step.triggers)
    if recovers and any(Sharing(flow.operators).places(operator)):
        # A block is finished in one component before the next can fail on it.
        yield "keeps state, in a job that goes on after a failure"
