"""A union as a generator of its inputs' rows, so that what follows is written once."""

from tjc.emit.code import tuple_of
from tjc.ir.operators import Port, Union
from tjc.ir.types import Kind, Schema
lazy from tjc.emit.python.flow import PythonFlow, Row


def prepare(flow: PythonFlow, union: Union) -> None:
    # An object may not survive being written to a file.
    has_objects = any(it.type.kind is Kind.OBJECT for it in flow.carried(union.port))
    for at in range(len(union.sources)):
        if (union, at) not in flow.plan.pulled:
            name = flow.code.names.fresh(f"{union.component}_input_{at + 1}")
            flow.held[union, at] = name
            flow.code.line(f"{name} = {'[]' if has_objects else 'SpooledRows(flow)'}")


def add_row(flow: PythonFlow, union: Union, at: int, row: Row) -> None:
    values = tuple_of(row[column.name] for column in flow.carried(union.port))
    if held := flow.held.get((union, at)):
        flow.code.line(f"{held}.append({values})")
    else:
        flow.code.line(f"yield {values}")
        flow.code.at = None


def takes_whole(flow: PythonFlow, port: Port, columns: Schema) -> bool:
    """Whether a union pulls these very rows, and nothing else needs their columns."""
    uses = flow.plan.uses.get(port, [])
    if len(uses) != 1 or not isinstance(union := uses[0].operator, Union):
        return False
    return (
        flow.plan.is_pulled(uses[0])
        and all(counted != port for _, counted in flow.plan.counters)
        and [it.name for it in columns] == [it.name for it in flow.carried(union.port)]
    )


def give_united(flow: PythonFlow, union: Union) -> None:
    code = flow.code
    name = code.names.fresh(f"{union.component}_rows")
    flow.describe(union.component)
    with code.block(f"def {name}() -> Iterator[tuple[Any, ...]]"):
        for at in range(len(union.sources)):
            if loop := flow.plan.pulled.get((union, at)):
                flow.write_loop(loop)
            else:
                code.line(f"yield from flow.paced({flow.held[union, at]})")
    code.gap()
    flow.each_row(union.port, flow.carried(union.port), f"{name}()", union.component)
