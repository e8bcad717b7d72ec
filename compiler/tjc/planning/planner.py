"""Plans each flow of a job."""

from collections import defaultdict
from dataclasses import replace

from tjc.diagnostics import Report
from tjc.ir.jobs import Flow, Job
from tjc.ir.operators import (
    Consumer,
    Join,
    Load,
    Operator,
    Port,
    Scan,
    Select,
    Sink,
    Union,
)
from tjc.planning.columns import columns_of_flow
from tjc.planning.engines import frame_twin, goes_row_by_row, polars_obstacle
from tjc.planning.gathered import linked_flows, with_gathered_spans
from tjc.planning.loops import order_loops, pulled_loops
from tjc.planning.plan import FlowPlan, Use
from tjc.planning.spark import (
    PARTITIONING,
    driver_reason,
    partitioning_twin,
    spark_obstacle,
)
from tjc.planning.units import columns_in_units

Scopes = dict[Join | None, tuple[list[Operator], list[Operator]]]


def plan_flow(
    flow: Flow, start: str, job: Job, engine: str, report: Report
) -> FlowPlan:
    """`engine` is for a job that names none."""
    engine = job.engine or engine
    # On the others, flows may differ in their engines, so no text passes between them.
    linked = linked_flows(flow, job) if engine == "python" else [flow]
    if obstacle := engine_obstacle(engine, flow, job):
        engine = "python"
        component, reason = obstacle
        message = (
            f"the flow of `{start}` stays on the Python engine: `{component}` {reason}"
        )
        report.note(job.components[component].span, message)
    for operator in flow.operators if engine == "spark" else ():
        if reason := driver_reason(operator):
            name = operator.component
            message = f"all rows of `{name}` pass through Spark's driver: it {reason}"
            report.note(job.components[name].span, message)
    scopes_of = {
        each: _scopes([_fitted(it, engine, each) for it in each.operators], None)
        for each in linked
    }
    operators = [
        it for each in scopes_of.values() for own, _ in each.values() for it in own
    ]
    columns = columns_of_flow(
        operators,
        [port for each in linked for _, port in each.counters],
        engine,
    )
    uses = _uses(operators, job)
    units = columns_in_units(operators, uses) if engine == "python" else {}
    plans: dict[Join, FlowPlan] = {}
    for join, (own, loops) in scopes_of[flow].items():
        pulled = pulled_loops(own)
        names = {it.id for it in own}
        plan = FlowPlan(
            engine,
            tuple(own),
            tuple(it for it in loops if it not in pulled.values()),
            uses,
            tuple(it for it in flow.counters if it[1].operator in names),
            columns.carried,
            columns.written,
            columns.joined,
            frozenset(columns.lets),
            pulled,
            plans,
            units=units,
        )
        if join:
            plans[join] = plan
    outer = [each[None][0] for each in scopes_of.values()]  # Not reloaded lookups.
    return with_gathered_spans(plan, outer, columns) if engine == "python" else plan


def engine_obstacle(engine: str, flow: Flow, job: Job) -> tuple[str, str] | None:
    """The first component that keeps a flow off an engine, and why."""
    if engine == "spark":
        return spark_obstacle(flow, job)
    return polars_obstacle(flow, job) if engine == "polars" else None


def _scopes(operators: list[Operator], join: Join | None) -> Scopes:
    """The operators and loops of each reloaded lookup, innermost first, then the rest."""
    scopes: Scopes = {}
    for operator in reversed(operators):
        for inner in operator.joins if isinstance(operator, Select) else ():
            if inner.reload and inner not in scopes:
                names = inner.reload.components
                scopes |= _scopes(
                    [it for it in operators if it.component in names], inner
                )
                operators = [it for it in operators if it.component not in names]
    return scopes | {join: order_loops(operators)}


def _uses(operators: list[Operator], job: Job) -> dict[Port, list[Use]]:
    uses: dict[Port, list[Use]] = defaultdict(list)
    for operator in operators:
        if isinstance(operator, Consumer):
            uses[operator.source].append(Use(operator))
        for join in operator.joins if isinstance(operator, Select) else ():
            uses[join.lookup].append(Use(operator, join))
        for at, port in enumerate(
            operator.sources if isinstance(operator, Union) else ()
        ):
            uses[port].append(Use(operator, position=at))
    links = [link for link in job.links if not link.is_lookup]
    written = {link.target: at for at, link in enumerate(links)}
    # A union has several links, and each has its own place.
    exact = {(it.source, it.port, it.target): at for at, it in enumerate(links)}
    for port, each in uses.items():
        each.sort(
            key=lambda use: exact.get(
                (port.operator, port.name, use.operator.component),
                written.get(use.operator.component, 0),
            )
        )
    return uses


def _fitted(operator: Operator, engine: str, flow: Flow) -> Operator:
    is_partitioned = engine == "spark" and partitioning_twin(operator)
    if isinstance(operator, Scan | Load) and not is_partitioned:
        options = tuple(it for it in operator.options if it[0] not in PARTITIONING)
        if len(options) < len(operator.options):
            operator = replace(operator, options=options)
    if isinstance(operator, Load) and operator.reject:
        return replace(operator, waits=not goes_row_by_row(flow))
    if engine == "spark" and isinstance(operator, Scan):
        return replace(operator, gives_text=False)
    if engine == "polars" and isinstance(operator, Scan):  # Others' frames hold values.
        return replace(
            operator, gives_text=operator.gives_text and bool(frame_twin(operator))
        )
    # Of a frame's columns only some stay text, which only a frame's writer can tell.
    moves_rows = isinstance(operator, Sink) and not frame_twin(operator)
    if engine == "polars" and isinstance(operator, Sink) and moves_rows:
        return replace(operator, as_text=frozenset())
    return operator
