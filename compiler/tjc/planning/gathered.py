"""The flows between which a loop gathers rows, so that columns can stay text all the way."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from tjc.ir.expressions import ROW, Field
from tjc.ir.jobs import Flow, Job
from tjc.ir.operators import Gather, Gathered, Operator, Output, Select, Sink
from tjc.planning.columns import Columns
from tjc.planning.plan import FlowPlan, Use
from tjc.planning.spans import with_spans


def linked_flows(flow: Flow, job: Job) -> list[Flow]:
    """Each after those that it gathers from; only the flow itself if it has no part."""
    flows = [step.work for step in job.steps if isinstance(step.work, Flow)]
    senders = {
        it.port.operator: each
        for each in flows
        for it in each.operators
        if isinstance(it, Gather)
    }
    order: TopologicalSorter[Flow] = TopologicalSorter()
    for each in flows:
        for it in each.operators:
            if isinstance(it, Gathered):
                order.add(each, senders[it.id])
    linked = list(order.static_order())
    return linked if flow in linked else [flow]


def with_gathered_spans(
    plan: FlowPlan, linked: Sequence[Sequence[Operator]], columns: Columns
) -> FlowPlan:
    """`linked` has each linked flow's operators. Every one's plan finds the same spans."""
    operators = tuple(it for each in linked for it in each)
    quiet = {it.id for each in linked if all(map(_shows_no_row, each)) for it in each}
    gathers = [
        it for it in operators if isinstance(it, Gather) and it.port.operator in quiet
    ]
    copies: dict[Operator, Use] = {it: Use(_as_copy(it)) for it in gathers}
    uses = {
        port: [copies.get(it.operator, it) for it in each]
        for port, each in plan.uses.items()
    }
    whole = with_spans(replace(plan, operators=operators, uses=uses), columns)
    carried, spans = dict(whole.carried), dict(whole.spans)
    for it in gathers:
        if it.source in spans:  # Rows come back as they went, needed or not.
            carried[it.port], spans[it.port] = carried[it.source], spans[it.source]
    return replace(
        whole, operators=plan.operators, uses=plan.uses, carried=carried, spans=spans
    )


def _shows_no_row(operator: Operator) -> bool:
    """A failure shows the gathered row, in which a span would look like one column."""
    if isinstance(operator, Select):
        return not (operator.joins or any(it.may_raise for it in operator.expressions))
    return isinstance(operator, Gather | Gathered | Sink)


def _as_copy(gather: Gather) -> Select:
    values = tuple(Field(it.type, ROW, it.name) for it in gather.source.schema)
    outputs = (Output(gather.port, values),)
    return Select(gather.id, gather.component, gather.source, (), outputs)
