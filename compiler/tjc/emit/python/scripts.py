"""Users' Python for each row: tPythonRow and tPythonFlex."""

from tjc.emit.code import targets
from tjc.emit.names import is_plain
from tjc.emit.quoting import quote
from tjc.emit.runtime_types import runtime_schema, runtime_type
from tjc.ir.actions import FlexCode
from tjc.ir.operators import Operator, Script, Touched
from tjc.ir.types import Column, Kind
from tjc.planning.loops import feeding_loop
lazy from tjc.emit.python.flow import PythonFlow, Row

# Tests that spare most values a full check, which they would pass unchanged.
_NEEDS_CHECK = {
    Kind.STR: "type({0}) is not str",
    Kind.BOOL: "type({0}) is not bool",
    Kind.DATE: "type({0}) is not date",
    Kind.INT: "(type({0}) is not int or {0}.bit_length() > 63)",
}


def prepare(flow: PythonFlow, script: Script) -> None:
    name, python = script.component, script.code
    if isinstance(python, FlexCode):
        function = flow.code_function(name, python, result="Generator[None, Any, None]")
        made = f"FlexCode(run, {function})"
        flow.code.working_on(name)
    else:
        function = flow.code_function(name, python, ", row: Record, out: Record")
        made = f"RowCode(run, {function})"
    if not script.touched:
        given = ", ".join(quote(column.name) for column in script.source.schema)
        arguments = [made, f"[{given}]", runtime_schema(script.schema)]
        if retyped := [quote(it) for it in script.retyped]:
            arguments.append(f"retyped=[{', '.join(retyped)}]")
        made = f"WholeRows({', '.join(arguments)})"
    flow.handles[script] = flow.code.names.fresh(name)
    flow.code.line(f"{flow.handles[script]} = {made}")
    if isinstance(python, FlexCode):
        flow.check_writes(python)


def run_code(flow: PythonFlow, script: Script, row: Row) -> Row:
    """Gives the row that the code makes."""
    flow.describe(script.component)
    flow.code.working_on(script.component)
    if script.touched:
        made = _with_touched_columns(flow, script, script.touched, row)
    else:
        made = flow.new_row(script.schema, script.component)
        values = ", ".join(_shown(script, row, it.name) for it in script.source.schema)
        flow.code.line(f"{targets(made.values())} = {flow.handles[script]}({values})")
    flow.check_writes(script.code)
    return made


def _shown(script: Script, row: Row, name: str) -> str:
    kinds = {column.name: column.type.kind for column in script.source.schema}
    local = row.get(name, "None")
    return (
        f"{local} or unsigned_zero({local})"
        if kinds.get(name) is Kind.DECIMAL
        else local
    )


def end_scripts(flow: PythonFlow, loop: Operator) -> None:
    for script in flow.plan.operators:
        if (
            isinstance(script, Script)
            and isinstance(script.code, FlexCode)
            and feeding_loop(script, flow.plan.operators) is loop
        ):
            owner = flow.handles[script] + ("" if script.touched else ".code")
            flow.code.working_on(script.component)
            flow.code.line(f"{owner}.run_end()")
            flow.check_writes(script.code)


def _with_touched_columns(
    flow: PythonFlow, script: Script, touched: Touched, row: Row
) -> Row:
    """`row` and `out` hold only the columns that the code names. The rest go by."""
    code, handle = flow.code, flow.handles[script]

    def place(record: str, name: str) -> str:
        return f"{handle}.{record}" + (
            f".{name}" if is_plain(name) else f"[{quote(name)}]"
        )

    named = {"row": touched.of_row, "out": touched.of_out}
    for name in sorted(touched.of_row | touched.of_out):
        places = [place(it, name) for it in named if name in named[it]]
        code.line(" = ".join([*places, _shown(script, row, name)]))
    code.line(f"{handle}.run_python()")
    made = {name: row[name] for name in script.passed if name in row}
    for column in (it for it in script.schema if it.name not in script.passed):
        name, before = column.name, row.get(column.name, "None")
        made[name] = local = code.names.fresh(name, script.component)
        code.line(
            f"{local} = {place('out', name) if name in touched.of_out else before}"
        )
        # A value that the code leaves alone needs no check, if it keeps its type.
        _check(flow, column, local, None if name in script.retyped else row.get(name))
    return made


def _check(flow: PythonFlow, column: Column, local: str, sound: str | None) -> None:
    code, kind = flow.code, column.type
    tests = [_NEEDS_CHECK[kind.kind].format(local)] if kind.kind in _NEEDS_CHECK else []
    tests += [f"{local} is not {sound}"] if sound else []
    tests += [f"{local} is not None"] * kind.optional
    checker = code.constant(f"{kind.kind}_type", runtime_type(kind))
    check = f"{local} = accepted({quote(column.name)}, {checker}, {local})"
    if tests:
        with code.block(f"if {' and '.join(tests)}"):
            code.line(check)
    else:
        code.line(check)
