"""Orders a flow's loops, so that each lookup is complete before it is used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from tjc.ir.operators import (
    MAIN,
    Aggregate,
    Consumer,
    Load,
    Operator,
    Port,
    Select,
    Sort,
    Source,
    Union,
)


def starts_loop(operator: Operator) -> bool:
    if isinstance(operator, Load):
        return operator.waits
    return isinstance(operator, Source | Sort | Aggregate | Union)


def feeding_loop(consumer: Consumer, operators: Sequence[Operator]) -> Operator:
    """The operator in whose loop the consumer gets its rows."""
    return _loop_of(consumer.source, operators)


def _loop_of(port: Port, operators: Sequence[Operator]) -> Operator:
    feeder = next(it for it in operators if it.id == port.operator)
    if isinstance(feeder, Consumer) and not starts_loop(feeder):
        return feeding_loop(feeder, operators)
    return feeder


def order_loops(operators: Sequence[Operator]) -> tuple[list[Operator], list[Operator]]:
    """The operators and their loops.

    Where a lookup is made of the very rows that it is joined to, those are held back.
    """
    found = list(operators)
    while True:
        needs, joins = _dependencies(found)
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            cycle = error.args[1]
            waits = set(zip(cycle[1:], cycle))
            waiting = (it for it, loop, lookup in joins if (loop, lookup) in waits)
            # The operators form no cycle, so one of these is not held yet.
            select = next(it for it in waiting if it.source.operator != f"{it.id} held")
            hold = Sort(f"{select.id} held", select.component, select.source, (), ())
            at = found.index(select)
            held = Port(hold.id, MAIN, select.source.schema)
            found[at : at + 1] = hold, replace(select, source=held)
        else:
            return found, _depth_first(needs)


def pulled_loops(operators: Sequence[Operator]) -> dict[tuple[Union, int], Operator]:
    """The loops that nothing but one union waits for, by the first input that each feeds."""
    needs, _ = _dependencies(operators)
    waiting = Counter(loop for earlier in needs.values() for loop in earlier)
    pulled = {}
    for union in (it for it in operators if isinstance(it, Union)):
        loops = [_loop_of(port, operators) for port in union.sources]
        for loop, inputs in Counter(loops).items():
            if waiting[loop] == inputs:
                pulled[union, loops.index(loop)] = loop
    return pulled


Needs = dict[Operator, list[Operator]]


def _dependencies(
    operators: Sequence[Operator],
) -> tuple[Needs, list[tuple[Select, Operator, Operator]]]:
    loop_of: dict[str, Operator] = {}  # The loop in which an operator's rows come out.
    needs: Needs = {}
    joins = []
    for operator in operators:
        fed = (operator.source,) if isinstance(operator, Consumer) else operator.inputs
        feeder = [loop_of[port.operator] for port in fed]
        loop = loop_of[operator.id] = operator if starts_loop(operator) else feeder[0]
        needs.setdefault(loop, feeder)
        if isinstance(operator, Select):
            for join in (it for it in operator.joins if not it.reload):
                needs[loop].append(loop_of[join.lookup.operator])
                joins.append((operator, loop, loop_of[join.lookup.operator]))
    return needs, joins


def _depth_first(needs: Needs) -> list[Operator]:
    """As close to the operators' own order as their needs allow."""
    done: dict[Operator, None] = {}

    def visit(loop: Operator) -> None:
        if loop not in done:
            for earlier in needs[loop]:
                visit(earlier)
            done[loop] = None

    for loop in needs:
        visit(loop)
    return list(done)
