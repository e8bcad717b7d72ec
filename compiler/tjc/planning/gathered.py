"""The flows between which a loop gathers rows, so that columns can stay text all the way."""

from graphlib import TopologicalSorter

from tjc.ir.jobs import Flow, Job
from tjc.ir.operators import Gather, Gathered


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
