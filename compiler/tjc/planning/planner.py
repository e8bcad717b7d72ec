"""Plans each flow of a job."""

from collections import defaultdict
from dataclasses import replace

from tjc.diagnostics import Report
from tjc.ir.jobs import Flow, Job
from tjc.ir.operators import Consumer, Operator, Port, Select, Sink
from tjc.planning.columns import Columns
from tjc.planning.engines import FRAME_TWINS, polars_obstacle
from tjc.planning.loops import order_loops
from tjc.planning.plan import FlowPlan, Use


def plan_flow(
    flow: Flow, start: str, job: Job, engine: str, report: Report
) -> FlowPlan:
    """`engine` is for a job that names none."""
    engine = job.engine or engine
    if engine == "polars" and (obstacle := polars_obstacle(flow.operators)):
        engine = "python"
        component, reason = obstacle
        message = (
            f"the flow of `{start}` stays on the Python engine: `{component}` {reason}"
        )
        report.note(job.components[component].span, message)
    operators, loops = order_loops([_fitted(it, engine) for it in flow.operators])
    uses: dict[Port, list[Use]] = defaultdict(list)
    for operator in operators:
        if isinstance(operator, Consumer):
            uses[operator.source].append(Use(operator))
        for join in operator.joins if isinstance(operator, Select) else ():
            uses[join.lookup].append(Use(operator, join))
    written = {
        link.target: at for at, link in enumerate(job.links) if not link.is_lookup
    }
    for each in uses.values():
        each.sort(key=lambda use: written[use.operator.component])
    columns = Columns(operators, (port for _, port in flow.counters))
    return FlowPlan(
        engine,
        tuple(operators),
        tuple(loops),
        uses,
        flow.counters,
        columns.carried,
        columns.written,
        columns.joined,
        frozenset(columns.lets),
    )


def _fitted(operator: Operator, engine: str) -> Operator:
    """Of a frame's columns only some stay text, which only a frame's writer can tell."""
    moves_rows = isinstance(operator, Sink) and operator.writer not in FRAME_TWINS
    if engine == "polars" and isinstance(operator, Sink) and moves_rows:
        return replace(operator, as_text=frozenset())
    return operator
