"""A table's writer whose reject port is linked."""

from tjc.emit.code import targets, tuple_of
from tjc.ir.operators import MAIN, Load, Port
lazy from tjc.emit.python.flow import PythonFlow, Row


def add_row(flow: PythonFlow, load: Load, row: Row, last: bool) -> None:
    assert load.reject
    code, writer, main = flow.code, flow.handles[load], Port(load.id, MAIN, ())
    code.line(f"{writer}.add({tuple_of(row[it.name] for it in load.source.schema)})")
    if load.waits:
        return
    refusal = code.names.fresh("refusal", load.component)
    with code.block(f"if {refusal} := {writer}.refusal()"):
        errors = flow.new_row(load.reject.schema[-2:], load.component)
        code.line(f"{targets(errors.values())} = {refusal}")
        flow.give(load.reject, row | errors, last)
    if flow.plan.is_live(main):
        with code.block("else"):
            flow.give(main, row, last)


def give_settled(flow: PythonFlow, load: Load) -> None:
    for port, rows in flow.settled_rows(load):
        flow.each_row(port, port.schema, f"flow.paced({rows})")
